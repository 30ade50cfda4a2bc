"""`preview`: a few of the very frames that `generate` would make, with their labels drawn on."""

import itertools
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ..dataset.layout import plan_chunks
from ..dataset.model_writer import model_info
from ..dataset.reader import Dataset, StoredModel
from ..dataset.shard_reader import CropDataset
from ..listener import SILENT, Listener
from ..machine import usable_cores
from ..recipe.schema import Recipe
from ..report.sheet import contact_sheet
from .gathering import load_assets
from .process import Worker
from .starting import start_for
from .summary import object_table

_FRAMES = 6
_CROPS, _MOST_CROPPED_OBJECTS = 24, 8


def preview(recipe: Recipe, *, listener: Listener = SILENT, worker_command: Sequence[str] | None = None) -> Image.Image:
    with Worker(worker_command) as worker, tempfile.TemporaryDirectory(prefix="posefall-") as folder:
        root, assets, cameras = Path(folder), load_assets(recipe, worker_command), recipe.camera_names
        listener.say(object_table(assets.catalogue))
        items, chunks, views = assets.catalogue.items, plan_chunks(recipe, assets), None
        if recipe.layout.kind == "single":
            chunks = chunks[: min(len(items), _MOST_CROPPED_OBJECTS)]
            chunks = [replace(chunk, scenes=chunk.scenes[: _CROPS // len(chunks)]) for chunk in chunks]
        else:
            scenes = chunks[0].scenes if assets.replayed else range(assets.schedule.counts[chunks[0].split])
            chunks = [replace(chunks[0], scenes=scenes[: _FRAMES // len(cameras)])]
            per_scene = min(_FRAMES // (len(chunks[0].scenes) * len(cameras)), recipe.view_count)
            # From the middle of each stretch of views, which in a fall is more telling than its first instant.
            views = ((np.arange(per_scene) + 0.5) * recipe.view_count / per_scene).astype(int).tolist()
        total, done = sum(len(chunk.scenes) for chunk in chunks) * len(views or [0]) * len(cameras), itertools.count(1)

        def count_frame(scene: int | None) -> None:
            if scene is None:
                listener.progress(next(done), total)

        listener.say(f"Rendering with {start_for(recipe, worker, usable_cores())}")
        listener.progress(0, total)
        worker.call("take", recipe, assets)
        for chunk in chunks:
            worker.call("make_chunk", root, root, chunk, views, on_sign=count_frame)
        models = {item.obj_id: StoredModel(item.obj_id, item.path, model_info(item)) for item in items}
        kind = CropDataset if recipe.layout.kind == "single" else Dataset
        dataset = kind(root, {"cameras": cameras}, models, {chunks[0].split: [root / chunk.place for chunk in chunks]})
        return contact_sheet(list(dataset.frames()), models)
