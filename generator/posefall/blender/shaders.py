"""`Material` as Blender's nodes."""

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ..models.material import PROBE_GREY, Material
from .nodes import add_node, multiplied
from .versions import HAS_METALLIC_NODE, emptied_node_tree

COLOR_ATTRIBUTE = "Color"
# The share of light that a dielectric's sheen reflects, averaged over directions, at a `specular` of 1.
_SHEEN = 0.1

# Pixels, and whether they are sRGB, to a Blender image.
ImageOf = Callable[[np.ndarray, bool], Any]


def make_material(material: Material, image_of: ImageOf, light_only: bool, cycles: bool, mirrored: bool) -> Any:
    """With `light_only`, the camera sees the material as plain grey, and other rays as purely diffuse.

    Unless it may be `mirrored` in metal or seen through glass, where it would be too dark without its sheen.
    """
    made = bpy.data.materials.new("Posefall")
    tree = emptied_node_tree(made)

    def texture(pixels: np.ndarray, srgb: bool) -> Any:
        return add_node(tree, "TexImage", image=image_of(pixels, srgb)).outputs["Color"]

    color = add_node(tree, "CombineXYZ", dict(enumerate(material.color or (1, 1, 1)))).outputs[0]
    if material.color_map is not None:
        color = multiplied(tree, color, texture(material.color_map, True))
    if material.vertex_colors:
        color = multiplied(tree, color, add_node(tree, "VertexColor", layer_name=COLOR_ATTRIBUTE).outputs["Color"])
    inputs: dict[str | int, Any] = {
        "Base Color": color,
        "Roughness": material.roughness,
        "Metallic": material.metallic,
        "Transmission Weight": material.transmission,
        "Specular IOR Level": material.specular,
        # Nothing is anisotropic, but left unlinked this is worked out at every hit.
        "Tangent": add_node(tree, "CombineXYZ", {0: 1}).outputs[0],
    }
    if material.finish_map is not None:
        channels = add_node(tree, "SeparateColor", {0: texture(material.finish_map, False)}).outputs
        for name, channel in (("Roughness", channels[1]), ("Metallic", channels[2])):
            if inputs[name]:
                inputs[name] = add_node(tree, "Math", {0: channel, 1: inputs[name]}, operation="MULTIPLY").outputs[0]
    if material.normal_map is not None:
        inputs["Normal"] = add_node(tree, "NormalMap", {"Color": texture(material.normal_map, False)}).outputs[0]

    def switched(ray: str, usual: Any, for_that_ray: Any) -> Any:
        is_ray = add_node(tree, "LightPath").outputs[f"Is {ray} Ray"]
        return add_node(tree, "MixShader", {0: is_ray, 1: usual, 2: for_that_ray}).outputs[0]

    if light_only:
        probe = add_node(tree, "BsdfPrincipled", inputs | {"Base Color": (*[PROBE_GREY] * 3, 1)}).outputs[0]
        # Sheen seen from another surface would be a caustic, and those are off.
        left = (1 - _SHEEN * material.specular) * (1 - material.metallic)
        if mirrored:
            bounced = add_node(tree, "BsdfPrincipled", inputs)
        else:
            bounced = add_node(tree, "BsdfDiffuse", {"Color": multiplied(tree, color, (left,) * 3)})
        shader = switched("Camera", bounced.outputs[0], probe) if cycles else probe
    elif cycles and HAS_METALLIC_NODE and inputs["Metallic"] == 1:
        # The same picture, a tenth sooner.
        metal = {name: inputs[name] for name in inputs.keys() & {"Base Color", "Roughness", "Normal", "Tangent"}}
        shader = add_node(tree, "BsdfMetallic", metal | {"Edge Tint": (1,) * 4}, distribution="MULTI_GGX").outputs[0]
    else:
        shader = add_node(tree, "BsdfPrincipled", inputs).outputs[0]
    if material.transmission > 0 and cycles:
        # Light goes straight through to the floor. Tracing it as caustics would speckle the whole picture.
        passed = multiplied(tree, color, (0.95 * material.transmission,) * 3)
        shader = switched("Shadow", shader, add_node(tree, "BsdfTransparent", {"Color": passed}).outputs[0])
    made.use_raytrace_refraction = material.transmission > 0
    add_node(tree, "OutputMaterial", {"Surface": shader})
    return made
