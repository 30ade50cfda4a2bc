"""Blender's node trees as `Material`, where they say no more than it can hold."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from ..geometry.color import srgb_from_linear, to_bytes
from ..models.material import LONGEST_TEXTURE_PX, Material

_PLAIN = Material(color=(0.8, 0.8, 0.8), roughness=0.5)
_EXTRA_LAYERS = ("Coat Weight", "Sheen Weight", "Subsurface Weight")
# What each shader is, where it has no input that says so.
_SHADERS: dict[str, dict[str, Any]] = {
    "BSDF_PRINCIPLED": {},
    "BSDF_DIFFUSE": {"specular": 0.0},
    "BSDF_GLOSSY": {"metallic": 1.0},
    "BSDF_GLASS": {"transmission": 1.0},
}
_FINISH_CHANNELS = {"roughness": 1, "metallic": 2}


class _Beyond(Exception):
    """The tree does something that `Material` cannot."""


@dataclass
class Look:
    material: Material = _PLAIN
    # All its pictures are laid on by one UV layer, with None for the one that renders, and one 2x3 mapping.
    mapping: tuple[str | None, tuple[float, ...]] | None = None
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


def images_of(owners: Iterable[Any]) -> list[Any]:
    """Those that these materials, lamps and worlds show, each once."""
    images = (getattr(node, "image", None) for owner in owners for node in nodes_of(owner.node_tree))
    return list(dict.fromkeys(filter(None, images)))


def output_of(material: Any) -> Any:
    return material.node_tree.get_output_node("CYCLES") if material and material.node_tree else None


class MaterialReader:
    def __init__(self, exact: bool) -> None:
        """Unless `exact`, metal and glass are read too, and all but the colour is let go where it cannot be read."""
        self._exact = exact
        self._pixels: dict[Any, np.ndarray] = {}
        self._looks: dict[Any, Look | None] = {None: Look()}

    def look(self, material: Any) -> Look | None:
        """None for what cannot be read."""
        if material not in self._looks:
            try:
                self._looks[material] = self._read(material)
            except _Beyond:
                self._looks[material] = None
        return self._looks[material]

    def _detail(self) -> AbstractContextManager:
        return nullcontext() if self._exact else suppress(_Beyond)

    def _read(self, material: Any) -> Look:
        output, look = output_of(material), Look()
        if output is None:
            return Look(Material(color=tuple(material.diffuse_color[:3]), roughness=material.roughness))
        shader = _source(output.inputs["Surface"])
        if shader and shader.node.type == "MIX_SHADER":
            shader = self._unmixed(shader.node, look)
        if shader is None or shader.node.type not in _SHADERS:
            raise _Beyond
        inputs, keys = shader.node.inputs, {"color": (1.0, 1.0, 1.0), "roughness": 1.0, **_SHADERS[shader.node.type]}
        self._multiply_in(inputs[0], keys, look)
        if shader.node.type != "BSDF_DIFFUSE":
            self._add_finish(inputs, keys, look)
        with self._detail():
            self._add_normal_map(inputs, keys, look)
        look.material = Material(**keys)
        with self._detail():
            if shader.node.type == "BSDF_PRINCIPLED":
                self._check_principled(inputs, look)
            if look.material.shiny or output.inputs["Displacement"].is_linked or output.inputs["Volume"].is_linked:
                raise _Beyond
        return look

    def _add_finish(self, inputs: Any, keys: dict[str, Any], look: Look) -> None:
        numbers = {
            "roughness": "Roughness",
            "metallic": "Metallic",
            "specular": "Specular IOR Level",
            "transmission": "Transmission Weight",
        }
        for key, name in numbers.items():
            keys |= {key: min(max(inputs[name].default_value, 0), 1)} if name in inputs else {}
            with self._detail():
                if source := name in inputs and _source(inputs[name]):
                    if key not in _FINISH_CHANNELS:
                        raise _Beyond
                    grey = Image.fromarray(self._grey(source, look))
                    finish = keys.setdefault("finish_map", np.full((grey.height, grey.width, 3), 255, np.uint8))
                    finish[..., _FINISH_CHANNELS[key]], keys[key] = grey.resize(finish.shape[1::-1]), 1.0

    def _add_normal_map(self, inputs: Any, keys: dict[str, Any], look: Look) -> None:
        if not (bumps := _source(inputs["Normal"])):
            return
        if bumps.node.type != "NORMAL_MAP" or bumps.node.space != "TANGENT":
            raise _Beyond
        if source := _source(bumps.node.inputs["Color"]):
            pixels = self._picture(source, look)[..., :3].copy()
            tilts = (pixels[..., :2] - np.float32(127.5)) * _number(bumps.node.inputs["Strength"]) + 128
            pixels[..., :2], keys["normal_map"] = np.clip(tilts, 0, 255), pixels

    def _check_principled(self, inputs: Any, look: Look) -> None:
        glows = _number(inputs["Emission Strength"]) and any(_number(inputs["Emission Color"])[:3])
        if glows or any(_number(inputs[name]) for name in _EXTRA_LAYERS):
            raise _Beyond
        if alpha := _source(inputs["Alpha"]):
            look.opaque = self._opaque(alpha, look)
        elif inputs["Alpha"].default_value < 0.5:
            look.opaque = np.zeros((1, 1), bool)

    def _grey(self, source: Any, look: Look) -> np.ndarray:
        """A picture, its alpha, or one of its channels."""
        if (
            source.node.type == "SEPARATE_COLOR"
            and source.node.mode == "RGB"
            and (whole := _source(source.node.inputs[0]))
        ):
            return self._picture(whole, look)[..., list(source.node.outputs).index(source)]
        return self._picture(source, look)[..., 3 if source.name == "Alpha" else 1]

    def _opaque(self, source: Any, look: Look) -> np.ndarray:
        return self._grey(source, look)[::-1] > 127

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
        elif node.type in ("VERTEX_COLOR", "ATTRIBUTE") and source.name == "Color" and look.color_layer is None:
            if getattr(node, "attribute_type", "GEOMETRY") != "GEOMETRY":
                raise _Beyond
            keys["vertex_colors"], look.color_layer = (
                True,
                getattr(node, "layer_name", None) or getattr(node, "attribute_name", ""),
            )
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
        if node.projection != "FLAT" or (self._exact and node.extension != "REPEAT") or not all(node.image.size):
            raise _Beyond
        mapping = _mapping(_source(node.inputs["Vector"]))
        if look.mapping not in (None, mapping):
            raise _Beyond
        look.mapping = mapping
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
