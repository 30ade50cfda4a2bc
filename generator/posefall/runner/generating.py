"""`generate`: make the chunks that are missing."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path

from ..dataset.claims import WHOLE, Shard, claimed, turn
from ..dataset.finishing import finish_dataset, is_finished
from ..dataset.folder import check_folder, check_inputs_survive
from ..dataset.layout import Chunk, plan_chunks
from ..dataset.manifest import new_manifest, own_manifest
from ..dataset.model_writer import write_models
from ..dataset.opening import open_dataset
from ..dataset.progress import missing_places, stored_scenes
from ..dataset.reader import Dataset
from ..errors import InputError, writing
from ..listener import SILENT, Listener
from ..recipe.schema import Recipe
from .crew import LocalCrew
from .gathering import load_assets
from .hand import Hand, Job
from .summary import location_list, object_table
from .supervising import Crew, Supervisor
from .watching import patience_s


def generate(
    recipe: Recipe,
    out: str | Path | None = None,
    *,
    replace: bool = False,
    workers: int | None = None,
    shard: str | None = None,
    ray: str | None = None,
    listener: Listener = SILENT,
    worker_command: Sequence[str] | None = None,
) -> Dataset:
    """Make, resume or grow the dataset in `out`, by default `datasets/<the recipe's name>`.

    `shard` is "I/N", and `ray` a cluster's address. `worker_command` starts a worker under a Blender executable;
    without it, workers run on the bpy wheel.
    """
    root, share = Path("datasets", recipe.name) if out is None else Path(out), Shard.parse(shard) if shard else WHOLE
    _check_options(replace, workers, share, ray)
    with ExitStack() as stack:

        def first_hand() -> Hand:
            stack.callback((hand := Hand(worker_command)).clean_up)
            return hand

        # Blender loads while the assets do, unless there is likely to be nothing for it to do.
        first = first_hand() if replace or not own_manifest(root).get("complete") else None
        job = Job(recipe, load_assets(recipe, worker_command))
        listener.say("\n".join(filter(None, [object_table(job.assets.catalogue), location_list(job.assets)])))
        manifest = new_manifest(recipe, job.assets, root)
        check_folder(root, manifest, replace)
        if replace:
            check_inputs_survive(root, job.assets.paths)
        elif is_finished(root, manifest):
            listener.say(f"{root} is already finished")
            return open_dataset(root)
        first, chunks = first or first_hand(), share.share_of(plan_chunks(recipe, job.assets))
        manifest["versions"]["blender"] = first.version()
        # Before the folder is touched, since an engine may not start.
        crew: Crew
        if ray:
            from .cluster import RayCrew

            first.clean_up()
            crew = cluster = stack.enter_context(closing(RayCrew(ray, job, manifest["versions"]["blender"])))
            description = cluster.description
        else:
            crew = local = stack.enter_context(closing(LocalCrew(first, worker_command)))
            description = local.assemble(job, chunks if replace else _missing(root, chunks), workers)
        listener.say(f"Rendering with {description}")
        with writing(root), claimed(root, manifest, replace, share) as work:
            missing = _missing(root, chunks)
            if kept := len(chunks) - len(missing):
                listener.say(f"Keeping {kept} finished chunk{'s' * (kept > 1)} in {root}")

            def add_models() -> None:
                with turn(root):
                    write_models(root, job.assets.catalogue.items)

            try:
                frames_per_scene = recipe.view_count * len(recipe.camera_names)
                Supervisor(crew, root, work, frames_per_scene, listener).make(missing, bool(kept), add_models)
            finally:
                # Also after Ctrl-C, and before the folder is given up.
                crew.close()
            with turn(root):
                if left := len(missing_places(root, manifest)):
                    listener.say(f"This shard is done. {root} still lacks {left} of {len(manifest['chunks'])} chunks.")
                elif not is_finished(root, manifest):
                    finish_dataset(root, manifest)
            return open_dataset(root)


def _missing(root: Path, chunks: list[Chunk]) -> list[Chunk]:
    return [chunk for chunk in chunks if stored_scenes(root / chunk.place) != len(chunk.scenes)]


def _check_options(replace: bool, workers: int | None, share: Shard, ray: str | None) -> None:
    patience_s()
    if replace and share != WHOLE:
        raise InputError("with --replace a late shard would delete the others' work; empty the folder first instead")
    if workers is not None and (ray or workers < 1):
        raise InputError("--workers is at least 1, and does not go with --ray, where the cluster's resources decide")
    if ray and not find_spec("ray"):
        raise InputError('--ray needs Ray; run `pip install ".[cluster]"` in Posefall\'s folder')
