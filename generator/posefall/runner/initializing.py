"""`init`: a first recipe, with what the user's files turn out to be written into it."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..models.bop_models import bop_id
from ..models.catalogue import mesh_files
from ..models.entries import unit_of
from ..models.model import METRES_PER_UNIT
from ..models.reading import Blender, open_mesh_file
from ..recipe.calibration import read_calibration
from ..recipe.templates import quoted_path, template_text, with_section, write_new
from .helper import helping_blender
from .listener import SILENT, Listener

# More files than this are listed by their folder.
_MOST_LISTED = 200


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
        cameras = read_calibration(tuple(calibration), False, (960, 540), 1)
        names = [quoted_path(path, out) for path in calibration]
        lines = [f"calibration: {names[0] if len(names) == 1 else '[' + ', '.join(names) + ']'}"]
        lines += ["images: rectified  # or raw, if your pictures still have the lens's distortion"]
        text = with_section(
            text, "camera", lines, dropping=("size", "fov", "intrinsics", *["stereo"] * (len(cameras) > 1))
        )
    if objects is not None:
        with helping_blender(worker_command) as blender:
            text = with_section(text, "objects", _entries(objects, out, blender, listener))
    write_new(out, text)


def _entries(objects: Path, out: Path, blender: Blender, listener: Listener) -> list[str]:
    """One for each file, with its id, so that a file which is added later renumbers none."""
    paths = mesh_files([objects.absolute()])
    if len(paths) > _MOST_LISTED or any(map(bop_id, paths)):
        return [f"- path: {quoted_path(objects, out)}"]
    lines = []
    for obj_id, path in enumerate(paths, 1):
        source = open_mesh_file(path, blender, simplify=True)
        size = np.ptp(source.mesh.bounds, axis=0)
        written = quoted_path(path if objects.is_absolute() else Path(os.path.relpath(path)), out)
        unit = unit_of(source, float(size.max()), None)
        if unit is None:
            listener.say(f"{path.name} is {size.max():.3g} units long; add its `unit` in {out}")
            note = f"{' x '.join(f'{side:.3g}' for side in size)} of what? Add `unit`: m, cm, mm or in"
        else:
            note = (
                " x ".join(f"{side * unit.metres * 1000:.1f}" for side in size) + " mm" + ", inferred" * unit.inferred
            )
        stated = f", unit: {unit.name}" if unit and unit.name in METRES_PER_UNIT else ""
        lines.append(f"- {{path: {written}, id: {obj_id}{stated}}}  # {note}")
    return lines
