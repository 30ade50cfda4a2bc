"""`generate`: make the chunks that are missing."""

import queue
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path

from ..cores import usable_cores
from ..dataset.chunk_writer import chunk_record
from ..dataset.finishing import finish_dataset
from ..dataset.folder import check_folder, check_inputs_survive, claimed
from ..dataset.layout import LOG, Chunk, plan_chunks
from ..dataset.manifest import new_manifest
from ..dataset.model_writer import write_models
from ..dataset.reader import Dataset
from ..errors import RunError
from ..listener import SILENT, Listener
from ..plan.assets import Assets
from ..recipe.schema import Recipe
from .gathering import load_assets
from .process import Worker
from .starting import start_for
from .summary import location_list, object_table


def generate(
    recipe: Recipe,
    out: str | Path | None = None,
    *,
    replace: bool = False,
    workers: int = 1,
    listener: Listener = SILENT,
    worker_command: Sequence[str] | None = None,
) -> Dataset:
    """Make, resume or grow the dataset in `out`, by default `datasets/<the recipe's name>`.

    `worker_command` starts a worker under a Blender executable; without it, workers run on the bpy wheel.
    """
    root = Path("datasets", recipe.name) if out is None else Path(out)
    with ExitStack() as stack:
        crew = [stack.enter_context(Worker(worker_command))]
        assets = load_assets(recipe, worker_command)
        listener.say("\n".join(filter(None, [object_table(assets.catalogue), location_list(assets)])))
        manifest = new_manifest(recipe, assets, root, crew[0].call("version"))
        check_folder(root, manifest, replace)
        if replace:
            check_inputs_survive(root, assets.paths)
        chunks = plan_chunks(recipe, assets)
        count = max(min(workers, len(chunks)), 1)
        crew += [stack.enter_context(Worker(worker_command)) for _ in range(count - 1)]
        descriptions = [start_for(recipe, worker, max(usable_cores() // count, 1)) for worker in crew]
        listener.say(f"Rendering with {descriptions[0]}")
        try:
            with claimed(root, manifest, replace):
                missing = [c for c in chunks if chunk_record(root, c)["scenes"] < len(c.scenes)]
                if kept := len(chunks) - len(missing):
                    listener.say(f"Keeping {kept} finished chunk{'s' * (kept > 1)} in {root}")
                _make_chunks(recipe, assets, root, missing, crew, listener)
                return finish_dataset(root, recipe, manifest, chunks)
        except OSError as error:
            raise RunError(f"cannot write {error.filename or root}: {error.strerror or error}") from error


def _make_chunks(
    recipe: Recipe, assets: Assets, root: Path, chunks: list[Chunk], crew: list[Worker], listener: Listener
) -> None:
    waiting: queue.SimpleQueue[Chunk] = queue.SimpleQueue()
    for chunk in chunks:
        waiting.put(chunk)
    total = sum(len(chunk.scenes) for chunk in chunks) * recipe.view_count * len(recipe.camera_names)
    done, counting = 0, threading.Lock()

    def count_frame() -> None:
        nonlocal done
        with counting:
            done += 1
            listener.progress(done, total)

    def drive(worker: Worker) -> None:
        worker.call("take", recipe, assets)
        with suppress(queue.Empty):
            while True:
                worker.call("make_chunk", root.absolute(), waiting.get_nowait(), on_frame=count_frame)

    listener.progress(0, total)
    with ThreadPoolExecutor(len(crew)) as drivers:
        try:
            jobs = [drivers.submit(drive, worker) for worker in crew]
            write_models(root, assets.catalogue.items)
            for job in wait(jobs, return_when=FIRST_EXCEPTION).done:
                job.result()
        finally:
            # Also after Ctrl-C or another worker's failure, which is what lets the drivers end.
            for worker in crew:
                worker.stop()
            with suppress(OSError), (root / LOG).open("a", encoding="utf-8") as log:
                log.writelines(worker.log() for worker in crew)
