"""PLY in all its dialects. Trimesh's reader takes neither faces of mixed sizes nor several textures."""

import re
import warnings
from dataclasses import dataclass, field

import numpy as np

from ..compiled import kernel
from ..geometry.color import to_bytes
from ..geometry.polygons import triangulated

_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"float": "f4", "double": "f8"},
}
_ENCODINGS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_UV_NAMES = (("texture_u", "texture_v"), ("u", "v"), ("s", "t"), ("texture_s", "texture_t"))
_COLOR_NAMES = (("red", "green", "blue"), ("diffuse_red", "diffuse_green", "diffuse_blue"), ("r", "g", "b"))
_LONGEST_HEADER = 1 << 20


@dataclass(frozen=True, eq=False)
class Ply:
    """Per triangle, or per corner of one."""

    triangles: np.ndarray
    uvs: np.ndarray | None
    colors: np.ndarray | None
    texture_numbers: np.ndarray
    textures: list[str]


@dataclass
class _Element:
    rows: int
    # Each property's type, and that of its length if it is a list.
    types: dict[str, tuple[np.dtype, np.dtype | None]] = field(default_factory=dict)
    # Lists are laid end to end.
    values: dict[str, np.ndarray] = field(default_factory=dict)
    lengths: dict[str, np.ndarray] = field(default_factory=dict)

    def columns(self, *choices: tuple[str, ...]) -> np.ndarray | None:
        found = next((names for names in choices if set(names) <= set(self.values)), None)
        return None if found is None else np.column_stack([self.values[name] for name in found])


def read_ply(content: bytes) -> Ply:
    """Raises ValueError, with the cause."""
    end = re.search(rb"end_header[ \t]*\r?\n", content[:_LONGEST_HEADER])
    if end is None:
        raise ValueError("it has no header that ends with `end_header`")
    encoding, elements, textures = _header(content[: end.start()].decode("utf-8-sig", errors="replace"))
    _fill(elements, content[end.end() :], encoding)
    vertex, face = elements.get("vertex", _Element(0)), elements.get("face", _Element(0))
    vertices = vertex.columns(("x", "y", "z"))
    name = next((name for name in ("vertex_indices", "vertex_index") if name in face.lengths), None)
    if vertices is None or name is None:
        return Ply(np.empty((0, 3, 3)), None, None, np.empty(0, int), [])
    indices, counts = face.values[name].astype(int), face.lengths[name]
    if ((indices < 0) | (indices >= len(vertices))).any():
        raise ValueError(f"a face refers to a vertex beyond the {len(vertices)} that there are")
    corners = triangulated(vertices[indices], counts)
    faces, owners = indices[corners], np.repeat(np.arange(face.rows), np.maximum(counts - 2, 0))

    uvs = vertex.columns(*_UV_NAMES)
    uvs = None if uvs is None else uvs[faces]
    if np.array_equal(face.lengths.get("texcoord", ()), 2 * counts):
        uvs = face.values["texcoord"].reshape(-1, 2)[corners]
    colors = vertex.columns(*_COLOR_NAMES)
    if colors is not None:
        colors = _color_bytes(colors)[faces]
    elif (colors := face.columns(*_COLOR_NAMES)) is not None:
        colors = np.repeat(_color_bytes(colors)[owners, None], 3, axis=1)
    numbers = face.values["texnumber"][owners] if "texnumber" in face.values else np.zeros(len(faces), int)
    return Ply(vertices[faces].astype(float), uvs, colors, numbers, textures)


def _color_bytes(colors: np.ndarray) -> np.ndarray:
    white = 65535 if colors.max(initial=0) > 255 else 255 if colors.dtype.kind != "f" or colors.max() > 1 else 1
    return to_bytes(colors / white)


def _header(text: str) -> tuple[str, dict[str, _Element], list[str]]:
    encoding, elements, textures, element = "", {}, [], _Element(0)
    for line in text.splitlines():
        try:
            match line.split():
                case ["format", name, _]:
                    encoding = _ENCODINGS[name]
                case ["element", name, rows] if rows.isdecimal():
                    element = elements[name] = _Element(int(rows))
                case ["property", "list", length, kind, name]:
                    element.types[name] = np.dtype(_TYPES.get(kind, kind)), np.dtype(_TYPES.get(length, length))
                case ["property", kind, name]:
                    element.types[name] = np.dtype(_TYPES.get(kind, kind)), None
                case ["comment", word, _, *_] if word.lower() == "texturefile":
                    textures.append(line.split(None, 2)[2].strip())
                case ["element" | "property", *_]:
                    raise KeyError(line)
        except (KeyError, TypeError):
            raise ValueError(f"its header has the line `{line[:80]}`") from None
    if not encoding:
        raise ValueError("its header has no `format`")
    return encoding, elements, textures


def _fill(elements: dict[str, _Element], body: bytes, encoding: str) -> None:
    """Text is read as one run of numbers, in which a value takes one place as in binary it takes a few bytes."""
    is_text = encoding == "="
    with warnings.catch_warnings(action="ignore"):
        units = np.fromstring(body, sep=" ") if is_text else np.frombuffer(body, np.uint8)
    start = 0
    for name, element in elements.items():
        widths = [
            [0 if kind is None else 1 if is_text else kind.itemsize for kind in pair] for pair in element.types.values()
        ]
        if not widths:
            continue
        if element.rows <= len(units):
            places, lengths, start = _walk(units, start, element.rows, np.array(widths), encoding == ">")
        if element.rows > len(units) or start > len(units):
            plural = {"vertex": "vertices"}.get(name, f"{name}s")
            raise ValueError(f"it ends before the last of its {element.rows} {plural}")
        for k, (key, (kind, length_kind)) in enumerate(element.types.items()):
            at = places[k]
            if length_kind is not None:
                counts = element.lengths[key] = lengths[k]
                at = np.repeat(at - (counts.cumsum() - counts) * widths[k][0], counts)
                at += np.arange(len(at)) * widths[k][0]
            if is_text:
                element.values[key] = units[at] if kind.kind == "f" else units[at].astype(int)
            else:
                # A view with a value at every byte, since a row's values need not be aligned.
                shape = max(len(body) - kind.itemsize + 1, 0)
                element.values[key] = np.ndarray(shape, encoding + kind.str[1:], body, strides=(1,))[at].astype(kind)


@kernel
def _walk(
    units: np.ndarray, at: int, rows: int, widths: np.ndarray, big_endian: bool
) -> tuple[np.ndarray, np.ndarray, int]:
    """Where each property of each row starts, its length, and where the element ends: past `units` if it is cut off."""
    places, lengths = np.empty((len(widths), rows), np.int64), np.ones((len(widths), rows), np.int64)
    for row in range(rows):
        for k in range(len(widths)):
            width, length_width = widths[k]
            if length_width:
                length = 0.0
                for place in range(min(length_width, len(units) - at)):
                    length += units[at + place] * 256.0 ** (length_width - 1 - place if big_endian else place)
                if not 0 <= length <= len(units):
                    return places, lengths, len(units) + 1
                lengths[k, row] = length
            places[k, row] = at + length_width
            at += length_width + lengths[k, row] * width
    return places, lengths, at
