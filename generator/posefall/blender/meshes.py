"""`Mesh` as Blender's mesh data."""

from typing import Any

import bpy
import numpy as np

from ..geometry.color import LINEAR_FROM_BYTE
from ..models.mesh import Mesh, unique_rows
from .shaders import COLOR_ATTRIBUTE
from .versions import set_corner_normals


def make_mesh(mesh: Mesh) -> Any:
    """With one empty slot per material. Blender's importers are never used, so none can turn the axes."""
    made = bpy.data.meshes.new("Posefall")
    count = len(mesh.faces)
    # Cycles keeps one normal per vertex, so a vertex on a sharp edge has to be several.
    kept, corners = unique_rows(np.column_stack([mesh.faces.ravel(), mesh.normals.reshape(-1, 3)]))
    made.vertices.add(len(kept))
    made.loops.add(3 * count)
    made.polygons.add(count)
    made.vertices.foreach_set("co", mesh.vertices[mesh.faces.ravel()[kept]].astype(np.float32).ravel())
    made.loops.foreach_set("vertex_index", corners.astype(np.int32))
    made.polygons.foreach_set("loop_start", np.arange(0, 3 * count, 3, dtype=np.int32))
    for _ in mesh.materials:
        made.materials.append(None)
    slots = np.repeat(np.arange(len(mesh.materials), dtype=np.int32), np.diff(mesh.material_starts))
    made.polygons.foreach_set("material_index", slots)
    made.uv_layers.new(do_init=False).uv.foreach_set("vector", mesh.uvs.ravel())
    if any(material.vertex_colors for material in mesh.materials):
        rgba = np.ones((count, 3, 4), np.float32)
        rgba[..., :3] = LINEAR_FROM_BYTE[mesh.colors]
        made.color_attributes.new(COLOR_ATTRIBUTE, "FLOAT_COLOR", "CORNER").data.foreach_set("color", rgba.ravel())
    made.update(calc_edges=True)
    made.shade_smooth()
    set_corner_normals(made, mesh.normals.reshape(-1, 3))
    return made
