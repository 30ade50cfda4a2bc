"""The mesh files that can be read, and how large they may be."""

GLTF_SUFFIXES = (".glb", ".gltf")
STEP_SUFFIXES = (".step", ".stp")
USD_SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")
BLENDER_SUFFIXES = (".fbx", *USD_SUFFIXES, ".blend")
MESH_SUFFIXES = (".obj", ".ply", ".stl", *GLTF_SUFFIXES, *STEP_SUFFIXES, *BLENDER_SUFFIXES)

MOST_MESH_BYTES = 1_000_000_000
MOST_TRIANGLES = 5_000_000
