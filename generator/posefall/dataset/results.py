"""BOP's results file: a line of CSV for each estimated pose."""

import csv
import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..geometry.poses import is_rigid, rigid
from .annotations import pose_entries
from .storage import reading

HEADER = "scene_id,im_id,obj_id,score,R,t,time"
_ROUNDING = 0.02


class Result(NamedTuple):
    obj_id: int
    score: float
    camera_from_model: np.ndarray


def result_line(scene_id: int, image_id: int, result: Result, seconds: float) -> str:
    rotation, shift = (" ".join(map(str, part)) for part in pose_entries(result.camera_from_model, "m2c").values())
    return f"{scene_id},{image_id},{result.obj_id},{result.score:.5f},{rotation},{shift},{seconds}"


def read_results(path: Path) -> tuple[dict[tuple[int, int], list[Result]], int]:
    """By scene and image; and how many lines hold no pose, as where a method has failed.

    The header and the times may be missing.
    """
    results: dict[tuple[int, int], list[Result]] = defaultdict(list)
    failed: list[int] = []
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file, skipinitialspace=True)
        try:
            for row in rows:
                if any(row := [cell.strip() for cell in row]) and row[:6] != HEADER.split(",")[:6]:
                    place, result = _parsed(row)
                    pose = result.camera_from_model
                    if np.isfinite(pose).all() and is_rigid(pose, _ROUNDING) and not math.isnan(result.score):
                        results[place].append(result)
                    else:
                        failed.append(rows.line_num)
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}:{rows.line_num}: {error}; a line of BOP's results is `{HEADER}`") from error
    if len(failed) > sum(map(len, results.values())):
        raise InputError(f"{path}:{failed[0]}: as in most lines, R is not a rotation, or a value is not a number")
    return dict(results), len(failed)


def _parsed(row: list[str]) -> tuple[tuple[int, int], Result]:
    if len(row) not in (6, 7):
        raise ValueError(f"it has {len(row)} columns")
    rotation, shift_mm = (np.array(cell.split(), float) for cell in row[4:6])
    if (len(rotation), len(shift_mm)) != (9, 3):
        raise ValueError(f"R has {len(rotation)} numbers and t has {len(shift_mm)}, in place of 9 and 3")
    return (int(row[0]), int(row[1])), Result(
        int(row[2]), float(row[3]), rigid(rotation.reshape(3, 3), shift_mm / 1000)
    )
