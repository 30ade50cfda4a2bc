"""`init`: a first recipe, with what the user's files turn out to be written into it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..listener import SILENT, Listener
from ..models.bop_models import bop_id
from ..models.catalogue import mesh_files
from ..models.entries import unit_of
from ..models.reading import Blender, open_mesh_file
from ..recipe.calibration import read_calibration
from ..recipe.editing import with_edits
from ..recipe.rewriting import data_of
from ..recipe.templates import quoted_path, template_text, with_section, write_new
from .helper import helping_blender

# More files than this are listed by their folder.
_MOST_LISTED = 200
# The length of the parts that a template's bin is made for.
_BINNED_M = 0.09


def init(
    template: str,
    out: Path,
    objects: Path | None = None,
    calibration: Sequence[Path] = (),
    *,
    listener: Listener = SILENT,
    worker_command: Sequence[str] | None = None,
) -> None:
    """Copy a shipped recipe, comments and all, with the user's objects and camera in place of its own."""
    text = template_text(template)
    if calibration:
        cameras = read_calibration(tuple(calibration), False, None, 1)
        names = [quoted_path(path, out) for path in calibration]
        lines = [f"calibration: {names[0] if len(names) == 1 else '[' + ', '.join(names) + ']'}"]
        lines += ["images: rectified  # or raw, if your pictures still have the lens's distortion"]
        text = with_section(
            text, "camera", lines, dropping=("size", "fov", "intrinsics", *["stereo"] * (len(cameras) > 1))
        )
    if objects is not None:
        with helping_blender(worker_command) as blender:
            template_data = data_of(text, template)
            entries, lengths_m = _entries(objects, out, _common_material(template_data), blender, listener)
        text = with_section(text, "objects", entries)
        text = with_edits(text, _fitted_bin(template_data, lengths_m), str(out))
    write_new(out, text)


def _common_material(template: dict[str, Any]) -> str:
    """As a further key of an entry, if the template has one named material for all."""
    match template.get("objects"):
        case [{"material": str(material)}]:
            return f", material: {material}"
    return ""


def _fitted_bin(template: dict[str, Any], lengths_m: list[float]) -> dict[str, str]:
    """Edits that scale a template's bin and its camera's place, for parts much unlike those that they were made for."""
    container, scale = template.get("layout", {}).get("container"), max(lengths_m, default=_BINNED_M) / _BINNED_M
    if not container or 0.5 < scale < 1.6:
        return {}
    pose, scale = template["camera"]["pose"], float(f"{scale:.1g}")
    rows = [[*row[:3], round(row[3] * scale, 6)] for row in pose["world_from_camera"][:3]]
    return {
        "layout.container.size": str([round(side * scale, 6) for side in container["size"]]),
        "camera.pose.world_from_camera": str([*rows, [0, 0, 0, 1]]),
        "camera.pose.jitter.position": f"{pose['jitter']['position'] * scale:.6f}",
    }


def _entries(
    objects: Path, out: Path, more: str, blender: Blender, listener: Listener
) -> tuple[list[str], list[float]]:
    """One for each file, with its id, so that a file which is added later renumbers none; and their lengths."""
    paths = mesh_files([objects.absolute()])
    if len(paths) > _MOST_LISTED or any(map(bop_id, paths)):
        return [f"- {{path: {quoted_path(objects, out)}{more}}}"], []
    lines, lengths_m = [], []
    for obj_id, path in enumerate(paths, 1):
        source = open_mesh_file(path, blender, simplify=True)
        size = np.ptp(source.mesh.bounds, axis=0)
        written = quoted_path(path if objects.is_absolute() else Path(os.path.relpath(path)), out)
        unit = unit_of(source, float(size.max()), None)
        if unit is None:
            listener.say(f"{path.name} is {size.max():.3g} units long; add its `unit` in {out}")
            note = f"{' x '.join(f'{side:.3g}' for side in size)} of what? Add `unit`: m, cm, mm or in"
        else:
            note = " x ".join(f"{side * unit.metres * 1000:.1f}" for side in size) + " mm"
            note += ", inferred" if unit.inferred else f", from the file's own unit, {unit.name}"
            lengths_m.append(float(size.max()) * unit.metres)
        # A file's own unit is not repeated, since it may be another when the part is exported again.
        stated = f", unit: {unit.name}" if unit and unit.inferred else ""
        lines.append(f"- {{path: {written}, id: {obj_id}{stated}{more}}}  # {note}")
    return lines, lengths_m
