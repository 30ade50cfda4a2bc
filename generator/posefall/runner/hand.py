"""One place in a crew: a worker that makes chunks, and is replaced whenever it fails or has grown."""

import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..dataset.claims import discard
from ..dataset.layout import LOG, Chunk
from ..errors import InputError, RunError, WriteError
from ..plan.assets import Assets
from ..recipe.schema import Recipe
from .process import Worker, WorkerDied
from .protocol import Survey
from .starting import start_for
from .watching import Watch, usage

Answer = TypeVar("Answer")
_MOST_STARTS = 4
# Between chunks it is replaced once it holds this much more than after its first.
_GROWTH, _GROWTH_BYTES = 1.3, 300e6


@dataclass(frozen=True, eq=False)
class Job:
    recipe: Recipe
    assets: Assets


@dataclass(frozen=True, eq=False)
class Attempt:
    root: Path
    work: Path
    chunk: Chunk
    number: int  # from 0


@dataclass(frozen=True)
class Failure:
    reason: str
    scene: int | None = None  # the last that was begun
    died: bool = True  # or else it raised an error, and would again
    wanted_memory: bool = False
    is_mistake: bool = False  # the user's


class Hand:
    """Its worker starts at once, so that Blender loads while the caller does something else."""

    job: Job
    _threads: int
    _gpus: slice

    def __init__(self, command: Sequence[str] | None) -> None:
        self._command, self._changing, self._watch = command, threading.Lock(), Watch()
        self._worker: Worker | None = Worker(command)
        self._is_closed = self._is_ready = False
        self._first_bytes, self._log = 0, list[str]()

    def version(self) -> str:
        return self._insisting(lambda worker: worker.call("version"))

    def survey(self) -> Survey:
        return self._insisting(lambda worker: worker.call("survey"))

    def hire(self, job: Job, threads: int, gpus: slice) -> None:
        """On other terms than before, it starts anew."""
        if self._is_ready and (job, threads, gpus) != (self.job, self._threads, self._gpus):
            self._dismiss()
        self.job, self._threads, self._gpus = job, threads, gpus

    @property
    def held_bytes(self) -> int:
        return usage(self._worker)[1] if self._worker else 0

    def get_ready(self) -> str:
        """Returns what will render, in words."""

        def start(worker: Worker) -> str:
            description = start_for(self.job.recipe, worker, self._threads, self._gpus)
            worker.call("take", self.job.recipe, self.job.assets)
            return description

        if not (self._is_ready and self._worker and self._worker.is_alive):
            self._dismiss(unless_fresh=True)
            self._description, self._is_ready = self._insisting(start), True
        return self._description

    def make(self, attempt: Attempt, most_bytes: float, on_frame: Callable[[], None]) -> Failure | None:
        """What no second try could mend, such as a full disk, is raised."""
        self.get_ready()
        worker, scenes, aside = self._present(), list[int](), attempt.work / uuid.uuid4().hex

        def hear(scene: int | None) -> None:
            self._watch.hear()
            on_frame() if scene is None else scenes.append(scene)

        try:
            aside.mkdir()
            with self._watch.over(worker, most_bytes, 2**attempt.number):
                worker.call("make_chunk", attempt.root, aside, attempt.chunk, on_sign=hear)
        except WriteError:
            raise
        except (InputError, RunError) as error:
            self._dismiss()
            complaint, died = self._watch.complaint, isinstance(error, WorkerDied)
            # It is with SIGKILL that the system takes memory back.
            hungry = self._watch.found_too_large or (
                isinstance(error, WorkerDied) and error.was_killed and not complaint
            )
            reason = f"the worker was stopped, since {complaint}" if complaint else str(error)
            return Failure(reason, scenes[-1] if scenes else None, died, hungry, isinstance(error, InputError))
        else:
            size = self.held_bytes
            self._first_bytes = self._first_bytes or size
            if size > _GROWTH * self._first_bytes + _GROWTH_BYTES:
                self._dismiss()
            return None
        finally:
            discard(aside)
            self._write_log(attempt.root)

    def close(self) -> None:
        """From any thread. A call that is under way then ends as if its worker had died."""
        with self._changing:
            self._is_closed = True
            if self._worker:
                self._worker.stop()

    def clean_up(self) -> None:
        self.close()
        self._dismiss()

    def _insisting(self, ask: Callable[[Worker], Answer]) -> Answer:
        for number in range(_MOST_STARTS):
            try:
                with self._watch.over(worker := self._present(), float("inf"), 2**number):
                    return ask(worker)
            except WorkerDied:
                self._dismiss()
                if number + 1 == _MOST_STARTS:
                    raise
        raise AssertionError

    def _present(self) -> Worker:
        with self._changing:
            if self._is_closed:
                raise RunError("the run has ended")
            self._worker = self._worker or Worker(self._command)
            return self._worker

    def _dismiss(self, unless_fresh: bool = False) -> None:
        with self._changing:
            if self._worker and (self._is_ready or not unless_fresh):
                self._worker.stop()
                self._log.append(self._worker.new_words())
                self._worker.close()
                self._worker, self._is_ready, self._first_bytes = None, False, 0

    def _write_log(self, root: Path) -> None:
        words, self._log = "".join(self._log) + (self._worker.new_words() if self._worker else ""), []
        with suppress(OSError), (root / LOG).open("a", encoding="utf-8") as log:
            log.write(words)
