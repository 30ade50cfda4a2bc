"""`Mesh` as Blender's mesh data."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ..geometry.color import LINEAR_FROM_BYTE
from ..models.mesh import Mesh, unique_rows
from .material_reading import Look
from .mesh_reading import triangles_by_slot
from .shaders import COLOR_ATTRIBUTE
from .versions import set_corner_normals


def add_triangles(made: Any, corners: np.ndarray) -> None:
    """`corners` has three of the mesh's vertices for each."""
    made.loops.add(len(corners))
    made.polygons.add(len(corners) // 3)
    made.loops.foreach_set("vertex_index", corners.astype(np.int32))
    made.polygons.foreach_set("loop_start", np.arange(0, len(corners), 3, dtype=np.int32))


def make_mesh(mesh: Mesh) -> Any:
    """With one empty slot per material. Blender's importers are never used, so none can turn the axes."""
    made = bpy.data.meshes.new("Posefall")
    count = len(mesh.faces)
    # Cycles keeps one normal per vertex, so a vertex on a sharp edge has to be several.
    kept, corners = unique_rows(np.column_stack([mesh.faces.ravel(), mesh.normals.reshape(-1, 3)]))
    made.vertices.add(len(kept))
    made.vertices.foreach_set("co", mesh.vertices[mesh.faces.ravel()[kept]].astype(np.float32).ravel())
    add_triangles(made, corners)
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


@lru_cache(maxsize=4)
def simplified(mesh: Mesh, most_faces: int) -> Mesh:
    """About the same shape and coordinates, on fewer triangles."""
    if len(mesh.faces) <= most_faces:
        return mesh
    scene = bpy.data.scenes.new("Posefall simplifying")
    # Without its sharp edges, along which it would be in pieces, and near the origin, for single precision.
    centre = mesh.bounds.mean(axis=0)
    whole = replace(mesh, vertices=mesh.vertices - centre, normals=np.ones_like(mesh.normals))
    thing = bpy.data.objects.new("Posefall simplifying", make_mesh(whole))
    try:
        scene.collection.objects.link(thing)
        thing.modifiers.new("fewer", "DECIMATE").ratio = most_faces / len(mesh.faces)
        scene.view_layers[0].update()
        fewer = thing.evaluated_get(scene.view_layers[0].depsgraph).data
        parts = triangles_by_slot(fewer, [Look(color_layer=COLOR_ATTRIBUTE)] * len(mesh.materials))
    finally:
        bpy.data.batch_remove([thing.data, thing, scene])
    parts = [part.where(np.cross(*np.diff(part.points, axis=1).transpose(1, 0, 2)).any(axis=1)) for part in parts]
    points, _, uvs, colors = map(np.concatenate, zip(*parts, strict=True))
    starts = np.cumsum([0, *(len(part.points) for part in parts)])
    return Mesh.from_triangles(points + centre, uvs, colors, starts, mesh.materials)
