"""What differs between the supported Blenders, 4.2 to 5.2."""

from typing import Any

import bpy
import numpy as np

_FIVE = bpy.app.version >= (5, 0)

EEVEE = "BLENDER_EEVEE" if _FIVE else "BLENDER_EEVEE_NEXT"
HAS_METALLIC_NODE = bpy.app.version >= (4, 3)


def emptied_node_tree(owner: Any) -> Any:
    """Of a material or a world."""
    if not _FIVE:
        owner.use_nodes = True
    owner.node_tree.nodes.clear()
    return owner.node_tree


def set_corner_normals(mesh: Any, normals: np.ndarray) -> None:
    if bpy.app.version >= (4, 5):
        mesh.attributes.new("custom_normal", "FLOAT_VECTOR", "CORNER").data.foreach_set("vector", normals.ravel())
    else:
        mesh.normals_split_custom_set(normals)


def new_curve(thing: Any, name: str, index: int) -> Any:
    """In the object's action."""
    action = thing.animation_data.action
    if bpy.app.version >= (4, 4):
        return action.fcurve_ensure_for_datablock(thing, name, index=index)
    return action.fcurves.new(name, index=index)


def write_multilayer_exr(image_settings: Any) -> None:
    if _FIVE:
        image_settings.media_type = "MULTI_LAYER_IMAGE"
    image_settings.file_format = "OPEN_EXR_MULTILAYER"
    image_settings.exr_codec = "NONE"
    image_settings.color_depth = "32"


def pass_name(name: str) -> str:
    """Blender 5's name for a render pass, given any version's."""
    short = {"DiffDir": "Diffuse Direct", "DiffInd": "Diffuse Indirect", "DiffCol": "Diffuse Color"}
    return short.get(name, name)
