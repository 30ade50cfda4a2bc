"""Hands chunks to a crew until each is made or has failed too often."""

import queue
import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Protocol

from ..dataset.layout import LOG, Chunk
from ..errors import InputError, RunError
from ..listener import Listener
from .hand import Attempt, Failure

_MOST_DEATHS, _MOST_ERRORS = 4, 2
# With so many chunks given up and none ever made, the fault is not in the scenes.
_MOST_AT_FIRST = 5
_LOOK_EVERY_S, _MOST_LISTED = 5, 10


class Crew(Protocol):
    @property
    def size(self) -> int:
        """How many chunks it takes at once. That may change."""

    def submit(self, attempt: Attempt, on_frame: Callable[[], None]) -> Future[Failure | None]: ...

    def close(self) -> None:
        """Ends what is under way. It may be called again."""


class Supervisor:
    def __init__(self, crew: Crew, root: Path, work: Path, frames_per_scene: int, listener: Listener) -> None:
        self._crew, self._root, self._work, self._listener = crew, root.absolute(), work.absolute(), listener
        self._frames_per_scene, self._counting = frames_per_scene, threading.Lock()
        self._counted: Counter[str] = Counter()
        self._done = self._total = 0
        self._ended: queue.SimpleQueue[Future[Failure | None]] = queue.SimpleQueue()

    def make(self, chunks: list[Chunk], has_worked: bool, meanwhile: Callable[[], None]) -> None:
        """Raises at the end if any was given up. `has_worked` says whether the recipe has ever given a chunk."""
        waiting = deque(Attempt(self._root, self._work, chunk, 0) for chunk in chunks)
        running: dict[Future[Failure | None], Attempt] = {}
        given_up: list[str] = []
        self._total = sum(len(chunk.scenes) for chunk in chunks) * self._frames_per_scene
        self._listener.progress(0, self._total)
        self._hand_out(waiting, running)
        meanwhile()
        while running:
            for future in self._next_ended():
                attempt, failure = running.pop(future), future.result()
                chunk = attempt.chunk
                self._count(chunk, 0 if failure else len(chunk.scenes) * self._frames_per_scene)
                if not failure:
                    has_worked = True
                    continue
                if failure.is_mistake and not has_worked:
                    raise InputError(failure.reason)
                words = f"{_place_in_words(chunk, failure.scene)}: {failure.reason}"
                if attempt.number + 1 < (_MOST_DEATHS if failure.died else _MOST_ERRORS):
                    first_line = words.splitlines()[0].removesuffix(" Its last words:")
                    self._listener.say(f"Trying again after a failure in {first_line}")
                    waiting.appendleft(Attempt(self._root, self._work, chunk, attempt.number + 1))
                    continue
                self._listener.say(f"Giving up on {words}")
                given_up.append(_place_in_words(chunk, failure.scene))
                if len(given_up) == _MOST_AT_FIRST and not has_worked:
                    raise RunError(
                        f"the first {len(given_up)} chunks all failed, so the run stops. The last was {words}"
                    )
            self._hand_out(waiting, running)
        if given_up:
            listed = given_up[:_MOST_LISTED] + ["and more"] * (len(given_up) > _MOST_LISTED)
            heading = f"{len(given_up)} of {len(chunks)} chunks kept failing, and the others are made."
            advice = f"The same command tries these again, and {self._root / LOG} may say more:"
            raise RunError("\n  ".join([f"{heading} {advice}", *listed]))

    def _hand_out(self, waiting: deque[Attempt], running: dict[Future[Failure | None], Attempt]) -> None:
        while waiting and len(running) < self._crew.size:
            attempt = waiting.popleft()
            future = self._crew.submit(attempt, partial(self._count, attempt.chunk, None))
            running[future] = attempt
            future.add_done_callback(self._ended.put)

    def _next_ended(self) -> list[Future[Failure | None]]:
        """One, or none for now. Ctrl-C can break the lock that `futures.wait` sleeps on, but not this queue's."""
        try:
            return [self._ended.get(timeout=_LOOK_EVERY_S)]
        except queue.Empty:
            return []

    def _count(self, chunk: Chunk, frames: int | None) -> None:
        """How many of the chunk's frames are done; None is one more."""
        with self._counting:
            if gained := 1 if frames is None else frames - self._counted[chunk.place]:
                self._counted[chunk.place] += gained
                self._done += gained
                self._listener.progress(self._done, self._total)


def _place_in_words(chunk: Chunk, scene: int | None) -> str:
    unit = "scene" if chunk.obj_id is None else "crop"
    span = f"{chunk.place}, which has {unit}s {chunk.scenes[0]} to {chunk.scenes[-1]}"
    return span if scene is None else f"{chunk.split} {unit} {scene} ({span})"
