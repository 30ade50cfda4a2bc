"""What a worker can do. While Blender traces one batch of frames, threads label it and develop the batch before."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..blender.converting import convert_environment
from ..blender.crop_tracer import CropTracer
from ..blender.engines import blender_program, blender_version, find_gpus
from ..blender.importing import import_model
from ..blender.lights import builtin_maps
from ..blender.meshes import simplified
from ..blender.physics import BulletPhysics
from ..blender.tracer import Shot, Tracer
from ..dataset.chunk_writer import ChunkWriter
from ..dataset.layout import Chunk
from ..dataset.shard_writer import ShardWriter
from ..models.mesh import Mesh
from ..models.reading import MeshFile, Parsed
from ..picture.develop import develop
from ..picture.exposure import Exposure, Tiles
from ..picture.sensor import as_sensed
from ..plan.assets import Assets
from ..plan.compose import compose_scene
from ..plan.crops import CROPS_PER_ROUND, crop_scenes
from ..plan.randomness import SceneSeed
from ..plan.replay import replay_scene
from ..plan.scene import Scene
from ..recipe.schema import Recipe, Renderer
from .protocol import Survey

_MOST_DEVELOPERS = 8
# Two longer batches at once would hold too much light in memory.
_LONGEST_OVERLAPPED_BATCH = 10


class Stopwatch:
    """Seconds per stage. Stages overlap, so they add up to more than the run took."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self._adding = threading.Lock()

    @contextmanager
    def stage(self, name: str, clock: Callable[[], float] = time.perf_counter) -> Iterator[None]:
        start = clock()
        yield
        with self._adding:
            self.seconds.update({name: clock() - start})


class Studio:
    def __init__(self, scratch: Path, on_sign: Callable[[int | None], None]) -> None:
        self._scratch, self._on_sign = scratch, on_sign

    def version(self) -> str:
        return blender_version()

    def survey(self) -> Survey:
        return Survey(blender_program(), find_gpus()[1], len(builtin_maps()))

    def convert_environment(self, path: Path, key: str) -> None:
        """This and `import_model` replace all that Blender holds."""
        convert_environment(path, key, self._scratch)

    def import_model(self, path: Path) -> Parsed:
        return import_model(path)

    def simplify(self, file: MeshFile, most_faces: int) -> Mesh:
        return simplified.__wrapped__(file.mesh, most_faces)

    def start(self, renderer: Renderer, threads: int, crops: bool, gpus: slice = slice(None)) -> str:
        """Returns the engine and device in words. If EEVEE cannot run, this is where the process aborts."""
        self._tracer, self._threads = (CropTracer if crops else Tracer)(renderer, self._scratch, threads, gpus), threads
        return self._tracer.description

    def take(self, recipe: Recipe, assets: Assets) -> None:
        self._recipe, self._assets = recipe, assets

    def make_chunk(self, root: Path, aside: Path, chunk: Chunk, views: Sequence[int] | None = None) -> None:
        """It is written in the folder `aside`. `views` picks some of each scene's views, for a preview."""
        recipe, watch = self._recipe, Stopwatch()
        obj_ids = [item.obj_id for item in self._assets.catalogue.items]
        writer = (
            ChunkWriter(root, aside, chunk, recipe, obj_ids)
            if chunk.obj_id is None
            else ShardWriter(root, aside, chunk, recipe)
        )

        def label(scene: Scene, batch: Sequence[Shot]) -> None:
            with watch.stage("labels_and_files", time.thread_time):
                for shot in batch:
                    writer.add_labels(scene, *shot)

        def finish(scene: Scene, shot: Shot, exposure: Exposure | Tiles) -> None:
            with watch.stage("developing"):
                rgb = self._developed(scene, shot, exposure)
            with watch.stage("labels_and_files", time.thread_time):
                writer.add_picture(scene, *shot, rgb)
            self._on_sign(None)

        earlier: list[Future[None]] = []
        with ThreadPoolExecutor(min(self._threads, _MOST_DEVELOPERS)) as helpers:
            for scene in self._scenes(chunk, watch):
                shots = [
                    (index, member) for index in views or range(len(scene.views)) for member in scene.views[index].rig
                ]
                with watch.stage("tracing"):
                    self._tracer.load(scene)
                for batch in self._tracer.batches(shots):
                    if len(earlier) > _LONGEST_OVERLAPPED_BATCH and chunk.obj_id is None:
                        wait(earlier)
                    jobs = [helpers.submit(label, scene, batch)]
                    with watch.stage("tracing"):
                        exposures = self._tracer.expose(batch)
                    for job in earlier:
                        job.result()
                    earlier = jobs + [
                        helpers.submit(finish, scene, *pair) for pair in zip(batch, exposures, strict=True)
                    ]
                    del exposures
            for job in earlier:
                job.result()
        writer.commit({stage: round(total, 3) for stage, total in watch.seconds.items()})

    def picture(self, scene: Scene, shot: Shot) -> np.ndarray:
        self._tracer.load(scene)
        return self._developed(scene, shot, self._tracer.expose([shot])[0])

    def _developed(self, scene: Scene, shot: Shot, exposure: Exposure | Tiles) -> np.ndarray:
        rgb, seed = (
            develop(exposure, scene, scene.views[shot[0]], shot[1]),
            SceneSeed(self._recipe.seed, scene.split, scene.number),
        )
        return as_sensed(rgb, self._recipe.sensor, seed, shot[0], shot[1].name)

    def _scenes(self, chunk: Chunk, watch: Stopwatch) -> Iterator[Scene]:
        recipe, assets = self._recipe, self._assets
        step = 1 if chunk.obj_id is None else CROPS_PER_ROUND
        for start in range(0, len(chunk.scenes), step):
            numbers = chunk.scenes[start : start + step]
            self._on_sign(numbers[0])
            with watch.stage("layout"):
                if chunk.obj_id is not None:
                    scenes = crop_scenes(recipe, assets, chunk.obj_id, chunk.split, numbers)
                elif recipe.layout.kind == "replay":
                    scenes = [replay_scene(recipe, assets, chunk.split, chunk.number, numbers[0])]
                else:
                    scenes = [compose_scene(recipe, assets, chunk.split, numbers[0], BulletPhysics())]
            yield from scenes
