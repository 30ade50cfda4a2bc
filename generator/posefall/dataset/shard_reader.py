"""Reads a dataset of crops. Each crop is a frame with one instance, a camera of its own and no depth."""

import io
import json
import tarfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import InputError
from .annotations import poses_from_entries
from .layout import CameraFiles
from .reader import Dataset, Frame, Instance
from .storage import read_mask, reading

_VIEWPOINT_KEYS = ("azimuth", "elevation", "inplane", "elevation_azimuth_bins", "inplane_bins")


@dataclass(frozen=True, eq=False)
class Crop(Frame):
    """Its `rgb_path` is the tar's, followed by the member's name."""

    picture_file: bytes = field(repr=False)
    mask_file: bytes = field(repr=False)

    @property
    def has_masks(self) -> bool:
        return True

    def picture(self) -> Image.Image:
        return Image.open(io.BytesIO(self.picture_file))

    def depth_m(self) -> np.ndarray:
        raise InputError(f"{self.rgb_path} is a crop, and crops have no depth")

    def whole_mask(self, index: int = 0) -> np.ndarray:
        return read_mask(self.rgb_path.with_suffix(".mask.png"), self.mask_file)

    visible_mask = whole_mask


def shard_object(shard: Path) -> int:
    return int(shard.name.split("_")[1])


class CropDataset(Dataset):
    def may_show(self, chunk: Path, obj_ids: list[int]) -> bool:
        return shard_object(chunk) in obj_ids

    def read_chunk(self, split: str, chunk: Path, camera: str = "", viewpoints: bool = True) -> list[Frame]:
        samples: dict[str, dict[str, bytes]] = defaultdict(dict)
        with reading(chunk):
            content = chunk.read_bytes()
            with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as tar:
                for entry in tar:
                    key, _, suffix = entry.name.partition(".")
                    samples[key][suffix] = content[entry.offset_data : entry.offset_data + entry.size]
        try:
            return [_crop(split, chunk, key, members) for key, members in samples.items()]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{chunk}: a crop's files are missing or malformed ({error!r})") from error


def _crop(split: str, shard: Path, key: str, members: dict[str, bytes]) -> Crop:
    label, kind = json.loads(members["json"]), "png" if "png" in members else "jpg"
    left, top, width, height = label["bbox"]
    box, area = [left, top, width - 1, height - 1], label["area"]
    info = {"bbox_obj": box, "bbox_visib": box, "px_count_all": area, "px_count_visib": area, "visib_fract": 1.0}
    viewpoint = {name: label[name] for name in _VIEWPOINT_KEYS}
    instance = Instance(int(label["obj_id"]), poses_from_entries([label], "m2c")[0], info, viewpoint)
    place = (CameraFiles(shard), int(key.partition("_")[2]), shard / f"{key}.{kind}")
    K = np.array(label["cam_K"], float).reshape(3, 3)
    return Crop(split, *place, K, 1, None, [instance], members[kind], members["mask.png"])
