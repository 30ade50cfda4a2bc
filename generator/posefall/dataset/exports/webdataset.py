"""BOP's form of WebDataset: tars in which each frame's files lie together."""

import json
import tarfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ...labels.window import image_window
from ...machine import usable_cores
from ..annotations import info_entry, lens_entries, pose_entries
from ..coverage import drawn_labels, measured_depth_m, owners_of
from ..reader import Frame
from ..run_lengths import run_lengths
from ..selection import scene_id
from ..storage import reading
from .files import Content, Format, Source, all_sources, color_file, depth_png

_FRAMES_PER_SHARD, _FRAMES_AT_ONCE = 1000, 50


class WebDataset(Format):
    def top_files(self, frame_counts: dict[str, int]) -> Iterator[tuple[str, Content]]:
        # A key has no room for a split's type, or for a camera.
        folders: dict[str, list[Source]] = defaultdict(list)
        for split, chunk, camera in all_sources(self.dataset):
            kind = chunk.parent.name if chunk.parent.name.startswith(split) else split
            folders[f"{kind}_{camera}" if camera else kind].append((split, chunk, camera))
        for folder, sources in folders.items():
            frames = (frame for source in sources for frame in self.dataset.read_chunk(*source, viewpoints=False))
            shards: dict[str, int] = {}
            for number, first in enumerate(frames):
                own = chain([first], islice(frames, _FRAMES_PER_SHARD - 1))
                yield f"{folder}/shard-{number:06d}.tar", self._tar(own, number, shards)
            yield f"{folder}/key_to_shard.json", json.dumps(shards).encode()

    def _tar(self, frames: Iterator[Frame], number: int, shards: dict[str, int]) -> Iterator[bytes]:
        with ThreadPoolExecutor(usable_cores()) as pool:
            while some := list(islice(frames, _FRAMES_AT_ONCE)):
                for frame, members in zip(some, pool.map(self._members, some), strict=True):
                    shards[key := f"{scene_id(frame.files.chunk):06d}_{frame.image_id:06d}"] = number
                    for suffix, content in members.items():
                        (entry := tarfile.TarInfo(f"{key}.{suffix}")).size = len(content)
                        yield entry.tobuf(tarfile.USTAR_FORMAT) + content + bytes(-len(content) % tarfile.BLOCKSIZE)
        yield bytes(2 * tarfile.BLOCKSIZE)

    def _members(self, frame: Frame) -> dict[str, bytes]:
        camera = lens_entries(frame.camera) | {"depth_scale": frame.depth_scale}
        camera |= {} if frame.camera_from_world is None else pose_entries(frame.camera_from_world, "w2c")
        truths = [{"obj_id": one.obj_id, **pose_entries(one.camera_from_model, "m2c")} for one in frame.instances]
        tables = {"camera": camera, "gt": truths} | self._coverage(frame)
        suffix, picture = color_file(frame)
        images = {f"rgb{suffix}": picture} | (
            {"depth.png": depth_png(frame, frame.depth_scale)} if frame.has_depth else {}
        )
        members = {f"{name}.json": json.dumps(table).encode() for name, table in tables.items()}
        return dict(sorted((members | {name: _bytes(content) for name, content in images.items()}).items()))

    def _coverage(self, frame: Frame) -> dict[str, Any]:
        """The dataset's own masks and visibilities, and what it lacks from its models."""
        image, infos, count = image_window(frame.camera), [one.info for one in frame.instances], len(frame.instances)
        wholes: Iterable[np.ndarray] = map(frame.whole_mask, range(count))
        visibles: Iterable[np.ndarray] = map(frame.visible_mask, range(count))
        if not (all(infos) and all(frame.files.folder(kind).is_dir() for kind in ("mask", "mask_visib"))):
            drawn = drawn_labels(frame, self.dataset.models, depth_m := measured_depth_m(frame))
            owners, wholes = owners_of(frame, self.dataset.models, drawn), []
            for k, silhouette in enumerate(drawn.silhouettes):
                part = silhouette.window.within(image)
                wholes.append(whole := np.zeros(image.shape, bool))
                whole[part] = silhouette.nearness > 0
                infos[k] = infos[k] or info_entry(silhouette, owners[part] == k, depth_m[part])
            visibles = (owners == k for k in range(count))
        wholes_runs, visibles_runs = (
            {k: run_lengths(mask, image, *image.shape) for k, mask in enumerate(masks)} for masks in (wholes, visibles)
        )
        return {"gt_info": infos, "mask": wholes_runs, "mask_visib": visibles_runs}


def _bytes(content: bytes | Path) -> bytes:
    if isinstance(content, bytes):
        return content
    with reading(content):
        return content.read_bytes()
