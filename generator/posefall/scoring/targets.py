"""Which frames of a dataset are scored, and which of their instances are to be found."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..dataset.chunk_writer import BOP_LEAST_VISIBLE
from ..dataset.layout import TARGETS
from ..dataset.reader import Dataset, Frame
from ..dataset.selection import chosen_scenes, held_out_chunks, scene_id
from ..dataset.storage import read_json
from ..errors import InputError
from ..listener import Listener


@dataclass(frozen=True, eq=False)
class Exam:
    """The first camera of one split. Where the dataset lists BOP's targets, only the frames in that list."""

    dataset: Dataset
    split: str
    chunks: list[Path]
    listed: dict[tuple[int, int], dict[int, int]] | None  # by scene and image: how many of each object

    @classmethod
    def of(cls, dataset: Dataset, split_name: str | None, scenes: Sequence[int] | None, obj_ids: list[int]) -> "Exam":
        split, chunks = held_out_chunks(dataset, split_name)
        chunks = dataset.with_poses_of(split, chosen_scenes(chunks, scenes), obj_ids)
        if split != "test" or not (path := dataset.root / TARGETS).is_file():
            return cls(dataset, split, chunks, None)
        listed: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
        try:
            for entry in read_json(path):
                listed[int(entry["scene_id"]), int(entry["im_id"])][int(entry["obj_id"])] = int(entry["inst_count"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a list of BOP's targets ({error!r})") from error
        is_about_these = {scene for scene, _ in listed} & set(map(scene_id, chunks))
        return cls(dataset, split, chunks, dict(listed) if is_about_these else None)

    def frames(self, listener: Listener) -> Iterator[tuple[Frame, dict[int, int] | None]]:
        """Each with its listed targets."""
        listener.progress(done := 0, 0)
        for number, chunk in enumerate(self.chunks):
            frames = self.dataset.read_chunk(self.split, chunk, self.dataset.cameras[0], viewpoints=False)
            if self.listed is not None:
                frames = [frame for frame in frames if (scene_id(chunk), frame.image_id) in self.listed]
            expected = done + len(frames) * (len(self.chunks) - number)
            for frame in frames:
                yield frame, None if self.listed is None else self.listed[scene_id(chunk), frame.image_id]
                listener.progress(done := done + 1, expected)


def targets_of(
    frame: Frame, indices: np.ndarray, visibilities: np.ndarray, listed: dict[int, int] | None
) -> dict[int, list[np.ndarray]]:
    """These instances' poses by object: of the most visible, as many as are listed; or else of all that show enough."""
    ranked = [frame.instances[k] for k in indices[np.argsort(-visibilities, kind="stable")]]
    showing = ranked[: np.count_nonzero(visibilities >= BOP_LEAST_VISIBLE)]
    counts = Counter(one.obj_id for one in showing) if listed is None else listed
    poses = {key: [one.camera_from_model for one in ranked if one.obj_id == key][:n] for key, n in counts.items()}
    return {obj_id: own for obj_id, own in poses.items() if own}


def is_icp(refine: str | None) -> bool:
    if refine not in (None, "icp"):
        raise InputError(f"poses are refined by `icp`, and not by {refine!r}")
    return bool(refine)
