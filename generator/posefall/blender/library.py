"""The part of an environment that stays Blender's own: its world, its lamps, and objects with materials beyond ours."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from .freezing import Frozen
from .material_reading import nodes_of, output_of
from .nodes import add_node


def write_library(path: Path, objects: list[Any], world: Any) -> None:
    for material in {material for thing in objects if thing.visible_camera for material in thing.data.materials} - {
        None
    }:
        _make_opaque_to_camera(material)
    scene = bpy.data.scenes.new("Posefall environment")
    scene.world = world
    for thing in objects:
        scene.collection.objects.link(thing)
    bpy.data.libraries.write(str(path), {scene}, path_remap="ABSOLUTE")


def make_still(owners: Iterable[Any], scale: float) -> None:
    """Takes out what could move a surface, or change with the frame, after the geometry was read."""
    for owner in owners:
        groups = [node.node_tree for node in nodes_of(owner.node_tree) if node.type == "GROUP"]
        for block in filter(None, [owner, owner.node_tree, *groups]):
            block.animation_data_clear()
        if isinstance(owner, bpy.types.Material):
            owner.displacement_method = "BUMP"
        elif isinstance(owner, bpy.types.World):
            for link in output_of(owner).inputs["Volume"].links if output_of(owner) else ():
                owner.node_tree.links.remove(link)
        elif owner.type != "SUN":
            # Scaled to metres with all else, a lamp must be as much weaker as it is nearer.
            owner.energy *= scale**2


def as_object(thing: Frozen, number: int) -> Any:
    data, pose = thing.data, thing.blend_from_thing
    axes = pose[:3, :3] / np.linalg.norm(pose[:3, :3], axis=0)
    # An object's own matrix cannot hold the shear that a stretched parent gives it.
    if isinstance(data, bpy.types.Mesh) and not np.allclose(axes.T @ axes, np.eye(3), atol=1e-5):
        data, pose = data.copy(), np.eye(4)
        data.transform(Matrix(thing.blend_from_thing.tolist()))
    made = bpy.data.objects.new(f"Posefall scenery {number:07d}", data)
    made.matrix_world = pose.T.tolist()
    for name in ("color", "pass_index", "visible_shadow", "visible_diffuse", "visible_glossy"):
        setattr(made, name, getattr(thing.original, name))
    made.visible_camera = thing.seen
    return made


def _make_opaque_to_camera(material: Any) -> None:
    """What the labels count as hidden must not show through. Light passes as it did."""
    material.use_backface_culling = False
    for node in list(nodes_of(material.node_tree)):
        tree = node.id_data
        if node.type not in ("BSDF_PRINCIPLED", "BSDF_TRANSPARENT"):
            continue
        is_camera = add_node(tree, "LightPath").outputs["Is Camera Ray"]
        if node.type == "BSDF_TRANSPARENT":
            targets = [link.to_socket for link in node.outputs[0].links]
            mix = add_node(
                tree, "MixShader", {0: is_camera, 1: node.outputs[0], 2: add_node(tree, "BsdfDiffuse").outputs[0]}
            )
            for target in targets:
                tree.links.new(mix.outputs[0], target)
        elif (alpha := node.inputs["Alpha"]).is_linked or alpha.default_value < 1:
            value = alpha.links[0].from_socket if alpha.is_linked else alpha.default_value
            tree.links.new(add_node(tree, "Math", {0: is_camera, 1: value}, operation="MAXIMUM").outputs[0], alpha)
