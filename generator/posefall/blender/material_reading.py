"""Blender's node trees as `Material`, where they say no more than it can hold."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from ..geometry.color import srgb_from_linear, to_bytes
from ..models.material import LONGEST_TEXTURE_PX, Material

_PLAIN = Material(color=(0.8, 0.8, 0.8), roughness=0.5)
_EXTRA_LAYERS = ("Coat Weight", "Sheen Weight", "Subsurface Weight", "Transmission Weight")


class _Beyond(Exception):
    """The tree does something that `Material` cannot."""


@dataclass
class Look:
    material: Material = _PLAIN
    # All its pictures are laid on by one UV layer, with None for the one that renders, and one 2x3 mapping.
    mappings: set[tuple[str | None, tuple[float, ...]]] = field(default_factory=set)
    color_layer: str | None = None
    opaque: np.ndarray | None = None  # where a cut-out such as a leaf has substance; rows from the bottom


def nodes_of(tree: Any) -> Iterator[Any]:
    """Those that an output depends on, inside groups too."""
    nodes = [node for node in tree.nodes if node.type.startswith(("OUTPUT", "GROUP_OUTPUT"))] if tree else []
    for node in nodes:
        feeding = (link.from_node for socket in node.inputs for link in socket.links)
        nodes += [other for other in dict.fromkeys(feeding) if other not in nodes]
        yield node
        yield from nodes_of(node.node_tree if node.type == "GROUP" else None)


def output_of(material: Any) -> Any:
    return material.node_tree.get_output_node("CYCLES") if material and material.node_tree else None


class MaterialReader:
    def __init__(self) -> None:
        self._pixels: dict[Any, np.ndarray] = {}
        self._looks: dict[Any, Look | None] = {None: Look()}

    def look(self, material: Any) -> Look | None:
        """None for metal, glass, glow and anything procedural."""
        if material not in self._looks:
            try:
                self._looks[material] = self._read(material)
            except _Beyond:
                self._looks[material] = None
        return self._looks[material]

    def _read(self, material: Any) -> Look:
        output, look = output_of(material), Look()
        if output is None:
            return Look(Material(color=tuple(material.diffuse_color[:3]), roughness=material.roughness))
        shader = _source(output.inputs["Surface"])
        if shader is None or output.inputs["Displacement"].is_linked or output.inputs["Volume"].is_linked:
            raise _Beyond
        if shader.node.type == "MIX_SHADER":
            shader = self._unmixed(shader.node, look)
        inputs, keys = shader.node.inputs, dict[str, Any](color=(1.0, 1.0, 1.0), roughness=1.0, specular=0.0)
        if shader.node.type == "BSDF_PRINCIPLED":
            glows = _number(inputs["Emission Strength"]) and any(_number(inputs["Emission Color"])[:3])
            if glows or any(_number(inputs[name]) for name in _EXTRA_LAYERS):
                raise _Beyond
            keys |= {"metallic": _number(inputs["Metallic"]), "specular": _number(inputs["Specular IOR Level"])}
            if rough := _source(inputs["Roughness"]):
                keys["finish_map"] = np.repeat(self._picture(rough, look)[..., 1:2], 3, axis=2)
                keys["finish_map"][..., 2] = 255
            else:
                keys["roughness"] = inputs["Roughness"].default_value
            if alpha := _source(inputs["Alpha"]):
                look.opaque = self._opaque(alpha, look)
            elif inputs["Alpha"].default_value < 0.5:
                look.opaque = np.zeros((1, 1), bool)
        elif shader.node.type != "BSDF_DIFFUSE":
            raise _Beyond
        self._multiply_in(inputs[0], keys, look)
        if bumps := _source(inputs["Normal"]):
            node, source = bumps.node, bumps.node.type == "NORMAL_MAP" and _source(bumps.node.inputs["Color"])
            if not source or node.space != "TANGENT":
                raise _Beyond
            keys["normal_map"] = self._picture(source, look)[..., :3].copy()
            tilts = (keys["normal_map"][..., :2] - np.float32(127.5)) * _number(node.inputs["Strength"]) + 128
            keys["normal_map"][..., :2] = np.clip(tilts, 0, 255)
        look.material = Material(**keys)
        if look.material.shiny or len(look.mappings) > 1:
            raise _Beyond
        return look

    def _opaque(self, source: Any, look: Look) -> np.ndarray:
        return self._picture(source, look)[::-1, :, 3 if source.name == "Alpha" else 1] > 127

    def _unmixed(self, mix: Any, look: Look) -> Any:
        """The other way to make a cut-out: a picture that chooses between a surface and nothing."""
        factor, *shaders = map(_source, mix.inputs)
        clear = [bool(shader) and shader.node.type == "BSDF_TRANSPARENT" for shader in shaders]
        if not factor or not all(shaders) or sum(clear) != 1:
            raise _Beyond
        look.opaque = self._opaque(factor, look) == clear[0]
        return shaders[clear[0]]

    def _multiply_in(self, socket: Any, keys: dict[str, Any], look: Look) -> None:
        source = _source(socket)
        node = source and source.node
        if node is None or node.type == "RGB":
            keys["color"] = tuple(np.multiply(keys["color"], (source or socket).default_value[:3]).tolist())
        elif node.type == "TEX_IMAGE" and source.name == "Color" and "color_map" not in keys:
            if not node.image or not (node.image.is_float or node.image.colorspace_settings.name == "sRGB"):
                raise _Beyond
            keys["color_map"] = self._picture(source, look, srgb=True)[..., :3].copy()
        elif node.type == "VERTEX_COLOR" and source.name == "Color" and look.color_layer is None:
            keys["vertex_colors"], look.color_layer = True, node.layer_name
        elif node.type in ("MIX", "MIX_RGB") and node.blend_type == "MULTIPLY":
            factor, *colors = (one for one in node.inputs if one.enabled)
            if _number(factor) != 1 or any(one.type != "RGBA" for one in colors):
                raise _Beyond
            for one in colors:
                self._multiply_in(one, keys, look)
        else:
            raise _Beyond

    def _picture(self, source: Any, look: Look, srgb: bool = False) -> np.ndarray:
        """RGBA bytes, top row first."""
        node = source.node
        if node.type != "TEX_IMAGE" or not node.image or node.image.source not in ("FILE", "GENERATED"):
            raise _Beyond
        if node.projection != "FLAT" or node.extension != "REPEAT" or not all(node.image.size):
            raise _Beyond
        look.mappings.add(_mapping(_source(node.inputs["Vector"])))
        image = node.image
        if image not in self._pixels:
            values = np.empty((image.size[1], image.size[0], image.channels), np.float32)
            if image.channels != 4:
                raise _Beyond
            image.pixels.foreach_get(values.ravel())
            if srgb and image.is_float:
                values[..., :3] = srgb_from_linear(values[..., :3])
            # Band by band, since Pillow would otherwise blacken what is transparent.
            bands = Image.fromarray(to_bytes(values[::-1])).split()
            for band in bands:
                band.thumbnail((LONGEST_TEXTURE_PX, LONGEST_TEXTURE_PX), Image.Resampling.LANCZOS)
            self._pixels[image] = np.dstack([np.asarray(band) for band in bands])
        return self._pixels[image]


def _source(socket: Any) -> Any:
    """The output that feeds an input, or None."""
    link = next((link for link in socket.links if not link.is_muted), None)
    if link and link.from_node.type == "REROUTE":
        return _source(link.from_node.inputs[0])
    if link and link.from_node.mute:
        raise _Beyond
    return link and link.from_socket


def _number(socket: Any) -> Any:
    if _source(socket):
        raise _Beyond
    return socket.default_value


def _mapping(source: Any) -> tuple[str | None, tuple[float, ...]]:
    node = source and source.node
    if node is None or (node.type == "TEX_COORD" and source.name == "UV") or node.type == "UVMAP":
        return getattr(node, "uv_map", None) or None, (1, 0, 0, 0, 1, 0)
    if node.type != "MAPPING" or node.vector_type != "POINT" or not _source(node.inputs["Vector"]):
        raise _Beyond
    shift, turn, scale = (_number(node.inputs[name]) for name in ("Location", "Rotation", "Scale"))
    layer, inner = _mapping(_source(node.inputs["Vector"]))
    matrix = np.array(turn.to_matrix())[:2, :2] * scale[:2] @ np.reshape(inner, (2, 3))
    matrix[:, 2] += shift[:2]
    return layer, tuple(matrix.ravel().tolist())
