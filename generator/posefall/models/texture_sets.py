"""Pictures in a textures folder, grouped into materials as Poly Haven and ambientCG name them."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from .material import Material, read_image

_ROLES = {
    "color": "color|colour|diff|diffuse|albedo|basecolor|col",
    "normal_dx": "normaldx|nor_dx",
    "normal": "normalgl|nor_gl|normal|nor|nrm",
    "roughness": "roughness|rough",
    "unused": "displacement|disp|height|bump|ambientocclusion|ao|arm|metalness|metallic|metal|spec|opacity|emission",
}
_MAP_NAME = re.compile(
    r"(?P<set>.*?)[_\- ](?:" + "|".join(f"(?P<{role}>{words})" for role, words in _ROLES.items()) + r")(?:[_\- ]\d+k)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class TextureSet:
    color: Path
    normal: Path | None = None
    normal_dx: Path | None = None
    roughness: Path | None = None


def group_textures(paths: list[Path]) -> list[TextureSet]:
    """A picture whose name states no role is a colour map by itself."""
    sets: dict[Path, dict[str, Path]] = {}
    plain = []
    for path in paths:
        match = _MAP_NAME.fullmatch(path.stem)
        if match is None:
            plain.append(path)
        elif (role := next(role for role in _ROLES if match[role])) != "unused":
            sets.setdefault(path.parent / match["set"], {}).setdefault(role, path)
    complete = {name: maps for name, maps in sets.items() if "color" in maps}
    # ambientCG puts a preview of each set, named like it, beside its maps.
    previews = {name.parent / name.name.split("_")[0] for name in complete}
    lone = [TextureSet(path) for path in plain if path.with_suffix("") not in previews]
    return [TextureSet(**maps) for maps in complete.values()] + lone


@lru_cache(maxsize=4)
def texture_material(textures: TextureSet) -> Material:
    normal_map = None
    if textures.normal:
        normal_map = read_image(textures.normal)
    elif textures.normal_dx:
        normal_map = read_image(textures.normal_dx) ^ np.array([0, 255, 0], np.uint8)
    return Material(
        color=(1, 1, 1),
        color_map=read_image(textures.color),
        roughness=1.0 if textures.roughness else None,
        finish_map=read_image(textures.roughness) if textures.roughness else None,
        normal_map=normal_map,
    )
