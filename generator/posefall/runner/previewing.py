"""`preview`: a few of the very frames that `generate` would make, with their labels drawn on."""

import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from ..dataset.layout import CameraFiles, Chunk
from ..dataset.model_writer import model_info
from ..dataset.reader import StoredModel, read_frames
from ..plan.assets import load_assets
from ..recipe.schema import Recipe
from ..report.sheet import contact_sheet
from .listener import SILENT, Listener
from .process import Worker, usable_cores
from .starting import start_for
from .summary import object_table

_FRAMES = 6


def preview(recipe: Recipe, *, listener: Listener = SILENT, worker_command: Sequence[str] | None = None) -> Image.Image:
    split, count = next(iter(recipe.splits.counts(recipe.scenes).items()))
    rig = recipe.camera.rig
    chunk = Chunk(split, 0, "preview/000000", range(min(count, _FRAMES // len(rig))))
    per_scene = min(_FRAMES // (len(chunk.scenes) * len(rig)), recipe.view_count)
    # From the middle of each stretch of views, which in a fall is more telling than its first instant.
    views = ((np.arange(per_scene) + 0.5) * recipe.view_count / per_scene).astype(int).tolist()
    total, done = len(chunk.scenes) * per_scene * len(rig), itertools.count(1)
    with Worker(worker_command) as worker, tempfile.TemporaryDirectory(prefix="posefall-") as folder:
        assets = load_assets(recipe)
        listener.say(object_table(assets.catalogue))
        listener.say(f"Rendering with {start_for(recipe, worker, usable_cores())}")
        listener.progress(0, total)
        worker.call("take", recipe, assets)
        worker.call("make_chunk", Path(folder), chunk, views, on_frame=lambda: listener.progress(next(done), total))
        frames = [
            frame for one in rig for frame in read_frames(split, CameraFiles(Path(folder, chunk.folder), one.name))
        ]
        models = {item.obj_id: StoredModel(item.obj_id, item.path, model_info(item)) for item in assets.catalogue.items}
        return contact_sheet(frames, models)
