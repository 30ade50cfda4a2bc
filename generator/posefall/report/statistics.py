"""A dataset's instances as columns of numbers. Only tables are read, and a sample of the pictures."""

from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..dataset.reader import Dataset, Frame, StoredModel
from ..dataset.shard_reader import CropDataset
from ..dataset.storage import reading
from ..errors import InputError
from ..geometry.viewpoint import angles_deg, view_from_model
from ..machine import usable_cores

_MOST_SHARDS = 40
_SAMPLED_PICTURES = 400
# Cells of equal area: so many along the sine of the elevation, and so many around.
COVERAGE_CELLS = (6, 12)
_MOST_DIRECTIONS = 100_000
# A row has an instance's object, split, visibility, lens in shares of the picture (fx, fy, cx, cy), and pose.
_NO_ROWS = np.empty((0, 23))


@dataclass(frozen=True, eq=False)
class Sightings:
    """One object's instances, from the first camera. All but `poses` and the splits' counts leave out the unseen."""

    model: StoredModel
    poses: int
    by_split: Counter[str]
    visibility: np.ndarray  # NaN where the dataset does not say
    angles_deg: np.ndarray  # x3: yaw and roll from -180 to 180, with pitch between them
    distance_m: np.ndarray
    centroid: np.ndarray  # x2, in shares of the picture
    coverage: np.ndarray  # counts in COVERAGE_CELLS, with the views that look alike


@dataclass(eq=False)
class Statistics:
    frames: Counter[str] = field(default_factory=Counter)  # by split, of one camera
    empty_frames: int = 0
    objects: dict[int, Sightings] = field(default_factory=dict)
    sample: list[Frame] = field(default_factory=list)  # spread evenly, and all readable
    greys: np.ndarray = field(default_factory=lambda: np.empty(0))  # the sample's mean levels, from 0 to 255
    unreadable: list[str] = field(default_factory=list)


def gather_statistics(dataset: Dataset) -> Statistics:
    found, chunks = Statistics(), _chosen_chunks(dataset)
    rows: dict[int, list[np.ndarray]] = defaultdict(list)
    for number, (split, chunk) in enumerate(chunks):
        frames = dataset.read_chunk(split, chunk, dataset.cameras[0], viewpoints=False)
        share = (number + 1) * _SAMPLED_PICTURES // len(chunks) - number * _SAMPLED_PICTURES // len(chunks)
        # Golden-ratio steps, so that the sample does not keep to one moment of every fall.
        picked = (np.arange(share) + (0.618034 * (np.arange(share) + number) % 1)) * len(frames) // max(share, 1)
        found.sample += [frames[k] for k in np.unique(picked.astype(int)) if frames]
        found.frames[split] += len(frames)
        table, empty = _table(frames, dataset.splits.index(split))
        found.empty_frames += empty
        for obj_id in np.unique(table[:, 0]):
            rows[int(obj_id)].append(table[table[:, 0] == obj_id])
    if not found.sample:
        raise InputError(f"{dataset.root} has no frames; name a dataset with a train, val or test folder")
    for obj_id in sorted({*dataset.models, *rows}):
        model = dataset.models.get(obj_id) or StoredModel(obj_id, Path(f"object {obj_id}"), {})
        found.objects[obj_id] = _sightings(model, np.concatenate(rows.pop(obj_id, [_NO_ROWS])), dataset.splits)
    with ThreadPoolExecutor(usable_cores()) as pool:
        greys = list(pool.map(_mean_grey, found.sample))
    found.unreadable = [grey for grey in greys if isinstance(grey, str)]
    found.sample = [frame for frame, grey in zip(found.sample, greys, strict=True) if not isinstance(grey, str)]
    found.greys = np.array([grey for grey in greys if not isinstance(grey, str)])
    return found


def _chosen_chunks(dataset: Dataset) -> list[tuple[str, Path]]:
    """All of them, but of crops, which come by the million, the first few of each object and split."""
    chunks = [(split, chunk) for split, own in dataset.chunks.items() for chunk in own]
    if not isinstance(dataset, CropDataset):
        return chunks
    each = max(_MOST_SHARDS // max(len(dataset.models) * len(dataset.splits), 1), 1)
    return [(split, shard) for split, shard in chunks if int(shard.stem.rpartition("_")[2]) < each]


def _table(frames: list[Frame], split: int) -> tuple[np.ndarray, int]:
    """Also returns the number of frames that show no object."""
    instances = [instance for frame in frames for instance in frame.instances]
    if not instances:
        return _NO_ROWS, len(frames)
    owners = np.repeat(np.arange(len(frames)), [len(frame.instances) for frame in frames])
    try:
        size = np.array([frames[0].camera.width, frames[0].camera.height])
    except InputError:
        size = np.full(2, np.nan)
    K = np.array([frame.K for frame in frames])
    lenses = np.hstack([K[:, [0, 1], [0, 1]] / size, (K[:, :2, 2] + 0.5) / size])
    visibility = np.array([(one.info or {}).get("visib_fract") for one in instances], float)
    poses = np.array([one.camera_from_model for one in instances]).reshape(-1, 16)
    table = np.column_stack(
        [[one.obj_id for one in instances], np.full(len(owners), split), visibility, lenses[owners], poses]
    )
    return table, len(frames) - len(np.unique(owners[visibility != 0]))


def _sightings(model: StoredModel, table: np.ndarray, splits: list[str]) -> Sightings:
    seen = table[(table[:, 2] != 0) & np.isfinite(table[:, 7:]).all(axis=1)]
    poses = seen[:, 7:].reshape(-1, 4, 4)
    centre = model.centre_m if model.has_bounds else np.zeros(3)
    centres, turns = poses[:, :3, :3] @ centre + poses[:, :3, 3], view_from_model(poses, centre)
    with np.errstate(divide="ignore", invalid="ignore"):
        centroid = centres[:, :2] / centres[:, 2:] * seen[:, 3:5] + seen[:, 5:7]
    alike = model.symmetries.rotations
    few = turns[:: len(turns) * len(alike) // _MOST_DIRECTIONS + 1]
    azimuth, elevation, _ = angles_deg(few[:, None] @ alike, model.up).reshape(-1, 3).T
    coverage, *_ = np.histogram2d(
        np.sin(np.radians(elevation)), (azimuth + 180) % 360, COVERAGE_CELLS, [(-1, 1), (0, 360)]
    )
    by_split = Counter({split: int(np.count_nonzero(seen[:, 1] == k)) for k, split in enumerate(splits)})
    angles = (angles_deg(turns, model.up) + 180) % 360 - 180
    return Sightings(
        model, len(table), by_split, seen[:, 2], angles, np.linalg.norm(centres, axis=1), centroid, coverage
    )


def _mean_grey(frame: Frame) -> float | str:
    """Or why there is none."""
    try:
        with reading(frame.rgb_path), frame.picture() as image:
            image.draft("L", (64, 64))
            return float(np.asarray(image.convert("L") if image.mode in ("L", "RGB") else frame.rgb()).mean())
    except InputError as error:
        return str(error)
