"""Whether two meshes under one id are the same object in the same frame, which a pose needs to mean anything."""

from collections import Counter

import numpy as np
import trimesh
from scipy.spatial import cKDTree

from ..dataset.reader import StoredModel
from ..errors import InputError

_SAMPLES = 20_000
# In diagonals. They allow for a scan beside a CAD model, and for a simplified mesh.
_BOX_TOLERANCE, _SURFACE_TOLERANCE = 0.03, 0.025
_TWIN_M = 5e-5


def check_same_mesh(ours: StoredModel, theirs: StoredModel) -> None:
    if all(map(np.array_equal, ours.geometry, theirs.geometry)):
        return
    samples = [
        trimesh.sample.sample_surface(trimesh.Trimesh(*one.geometry, process=False), _SAMPLES, seed=0)[0]
        for one in (ours, theirs)
    ]
    boxes = [np.array([one.geometry[0].min(axis=0), one.geometry[0].max(axis=0)]) for one in (ours, theirs)]
    diagonal_m = np.linalg.norm(np.ptp(boxes[0], axis=0))
    box_gap_m = np.abs(boxes[0] - boxes[1]).max()
    # One of them may have inner faces that the other lacks.
    surface_gap_m = min(np.quantile(cKDTree(a).query(b[::10])[0], 0.95) for a, b in (samples, samples[::-1]))
    if box_gap_m > _BOX_TOLERANCE * diagonal_m or surface_gap_m > _SURFACE_TOLERANCE * diagonal_m:
        raise InputError(
            f"object {ours.obj_id} is not the same in {ours.path} and {theirs.path}: the meshes are "
            f"{max(box_gap_m, surface_gap_m) * 1000:.1f} mm apart. Train on these very models, ids and origins"
        )


def twin_ids(ours: dict[int, StoredModel], theirs: dict[int, StoredModel]) -> dict[int, int]:
    """For each of our ids, theirs for the very same mesh, where that leaves no doubt."""
    pairs = [(a, b) for a in ours for b in theirs if theirs[b].path.is_file() and _is_twin(ours[a], theirs[b])]
    ones, others = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    return {a: b for a, b in pairs if ones[a] == others[b] == 1}


def _is_twin(one: StoredModel, other: StoredModel) -> bool:
    return np.allclose(one.bounds_m, other.bounds_m, atol=_TWIN_M) and all(
        cKDTree(a.geometry[0]).query(b.geometry[0])[0].max() < _TWIN_M for a, b in ((one, other), (other, one))
    )
