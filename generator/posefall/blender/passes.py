"""Renders, and hands back the passes as arrays."""

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from .versions import pass_name

_MULTI_PART = 0x1000


def render_passes(scene: Any, scratch: Path) -> dict[str, np.ndarray]:
    """HxWxC floats by pass name, top row first."""
    # An uncompressed file is the fastest way out of Blender; the compositor takes several times as long.
    path = scratch / "passes.exr"
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True, scene=scene.name)
    planes: dict[str, dict[str, np.ndarray]] = {}
    for name, plane in _channels(path.read_bytes()):
        _, layer, letter = name.rsplit(".", 2)
        planes.setdefault(pass_name(layer), {})[letter] = plane
    path.unlink()
    passes = {name: np.dstack([found[k] for k in "RGBAXYZ" if k in found]) for name, found in planes.items()}
    # A single NaN would spread through the denoiser.
    return {name: array if np.isfinite(array.sum()) else np.nan_to_num(array) for name, array in passes.items()}


def _channels(exr: bytes) -> Iterator[tuple[str, np.ndarray]]:
    """Of an uncompressed 32-bit EXR in scan lines.

    No library will do: the OpenEXR wheel crashes in a Blender executable, whose own copy takes over its symbols, and
    distributions' Blenders have no OpenImageIO module.
    """
    file = io.BytesIO(exr)

    def word() -> str:
        return b"".join(iter(lambda: file.read(1), b"\0")).decode()

    multi_part = bool(struct.unpack("<2i", file.read(8))[1] & _MULTI_PART)
    headers: list[dict[str, bytes]] = []
    while multi_part or not headers:
        header = {}
        for attribute in iter(word, ""):
            word()
            header[attribute] = file.read(int.from_bytes(file.read(4), "little"))
        if not header:
            break
        headers.append(header)
    for header in headers:
        names, listing = [], header["channels"]
        while listing != b"\0":
            name, _, rest = listing.partition(b"\0")
            names.append(name.decode())
            listing = rest[16:]
        left, top, right, bottom = struct.unpack("<4i", header["dataWindow"])
        # Each line holds its part's number, its own, and its size, and then every channel's values in turn.
        starts = np.frombuffer(file.read(8 * (bottom - top + 1)), "<i8") + 8 + 4 * multi_part
        lines = np.array([np.frombuffer(exr, "<f4", len(names) * (right - left + 1), start) for start in starts])
        yield from zip(names, np.split(lines, len(names), axis=1), strict=True)
