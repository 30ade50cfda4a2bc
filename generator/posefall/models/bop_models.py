"""BOP's models folder: numbered PLY files in millimetres, beside a models_info.json."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry.poses import nearest_rigid, rescaled
from ..geometry.symmetry import Symmetries

INFO_NAME = "models_info.json"


def model_file_name(obj_id: int) -> str:
    return f"obj_{obj_id:06d}.ply"


def models_folder(dataset: Path) -> Path | None:
    """T-LESS has no plain `models`."""
    return next((dataset / name for name in ("models", "models_cad") if (dataset / name / INFO_NAME).is_file()), None)


def bop_id(path: Path) -> int | None:
    """The object id of a file that lies in a BOP models folder."""
    match = re.fullmatch(r"obj_(\d+)\.ply", path.name)
    return int(match[1]) if match and (path.parent / INFO_NAME).is_file() else None


def read_info(folder: Path) -> dict[int, dict[str, Any]]:
    path = folder / INFO_NAME
    try:
        info = {int(obj_id): dict(entry) for obj_id, entry in json.loads(path.read_bytes()).items()}
        for entry in info.values():
            read_symmetries(entry)
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{path} is not a valid BOP models file ({error}); restore it") from error
    return info


def read_symmetries(entry: dict[str, Any]) -> Symmetries:
    discrete = [np.array(motion, float).reshape(4, 4) for motion in entry.get("symmetries_discrete", [])]
    return Symmetries(
        tuple(rescaled(nearest_rigid(motion), 0.001) for motion in discrete),
        tuple(
            (np.array(turn["axis"], float).reshape(3), np.array(turn["offset"], float).reshape(3) / 1000)
            for turn in entry.get("symmetries_continuous", [])
        ),
    )


def symmetry_entries(symmetries: Symmetries) -> dict[str, Any]:
    def rounded(values: np.ndarray) -> list[float]:
        return (values.round(9) + 0.0).ravel().tolist()

    entries = {
        "symmetries_discrete": [rounded(rescaled(motion, 1000)) for motion in symmetries.discrete],
        "symmetries_continuous": [
            {"axis": rounded(axis), "offset": rounded(point * 1000)} for axis, point in symmetries.continuous
        ],
    }
    return {key: value for key, value in entries.items() if value}
