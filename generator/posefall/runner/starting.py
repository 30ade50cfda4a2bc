"""Gets a worker's engine going, or says why it cannot run."""

from ..errors import InputError, RunError
from ..recipe.schema import Recipe, Renderer
from .process import Worker, WorkerDied


def start_engine(
    worker: Worker, renderer: Renderer, threads: int, crops: bool = False, gpus: slice = slice(None)
) -> str:
    """Returns what will render, in words."""
    version = worker.call("version")
    try:
        return f"Blender {version}, {worker.call('start', renderer, threads, crops, gpus)}"
    except WorkerDied as error:
        if renderer.engine != "eevee" or error.was_killed:
            raise
        raise RunError(
            "EEVEE cannot start, because it finds no working OpenGL. Install a graphics driver (without a GPU, on "
            "Debian or Ubuntu: apt-get install libegl1 libegl-mesa0 libgl1-mesa-dri), or set renderer.engine to "
            f"cycles. Blender said:\n{error.last_words}"
        ) from None


def start_for(recipe: Recipe, worker: Worker, threads: int, gpus: slice = slice(None)) -> str:
    try:
        return start_engine(worker, recipe.renderer, threads, recipe.layout.kind == "single", gpus)
    except InputError as error:
        raise recipe.mistake(("renderer", "device"), str(error)) from None
