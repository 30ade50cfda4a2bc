"""The workers of this machine."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from ..dataset.layout import Chunk
from ..machine import usable_cores, usable_memory_bytes
from .hand import Attempt, Failure, Hand, Job
from .sizing import best_count, worker_bytes

# So much of the memory is theirs.
_MEMORY_SHARE = 0.9


class LocalCrew:
    def __init__(self, first: Hand, command: Sequence[str] | None) -> None:
        self._hands, self._command = [first], command
        self._free: queue.SimpleQueue[Hand] = queue.SimpleQueue()
        self._drivers: ThreadPoolExecutor | None = None
        self.size, self._counting = 1, threading.Lock()

    def assemble(self, job: Job, chunks: list[Chunk], wanted: int | None) -> str:
        """One worker for each GPU, or else as many as suit the cores and fit the memory. Returns that in words."""
        renderer, cores, first = job.recipe.renderer, usable_cores(), self._hands[0]
        self._memory_bytes, self._usual_bytes = _MEMORY_SHARE * usable_memory_bytes(), worker_bytes(job.recipe)
        names = first.survey().gpus if renderer.engine == "cycles" and renderer.device != "cpu" else []
        gpus, room = len(names), int(self._memory_bytes / self._usual_bytes)
        # EEVEE's software driver takes all cores by itself, and OpenGL cannot be told which GPU to use.
        fitting = (
            1
            if renderer.engine == "eevee"
            else min(gpus, room) or best_count([len(one.scenes) for one in chunks], cores, room)
        )
        self.size = max(min(wanted or fitting, len(chunks)), 1)
        self._hands += [Hand(self._command) for _ in range(self.size - 1)]
        self._job, self._gpus, self._on_duty = job, gpus, self.size
        for hand in self._hands:
            self._hire(hand)
            self._free.put(hand)
        self._drivers = ThreadPoolExecutor(self.size)
        shared = f", which share {', '.join(names)}" * (gpus > 1)
        return first.get_ready() + f", in {self.size} workers{shared}" * (self.size > 1)

    def _hire(self, hand: Hand) -> None:
        """With its share of the cores and of the GPUs."""
        number, sharing = self._hands.index(hand), max(min(self._gpus, len(self._hands)), 1)
        hand.hire(self._job, max(usable_cores() // self.size, 1), slice(number % sharing, None, sharing))

    def submit(self, attempt: Attempt, on_frame: Callable[[], None]) -> Future[Failure | None]:
        assert self._drivers
        return self._drivers.submit(self._make, attempt, on_frame)

    def _make(self, attempt: Attempt, on_frame: Callable[[], None]) -> Failure | None:
        self._hire(hand := self._free.get_nowait())
        # Workers seldom peak together, so each may have more than its share.
        most_bytes = max(self._memory_bytes * min(1.5 / (size := self.size), 1), 2 * self._usual_bytes)
        failure = hand.make(attempt, most_bytes, on_frame)
        with self._counting:
            # A chunk that runs out of memory again gets more, unless another has seen to that meanwhile.
            if failure and failure.wanted_memory and attempt.number and self.size == size:
                self.size = max(size * 2 // 3, 1)
            if self._on_duty > self.size:
                self._on_duty -= 1
                hand.clean_up()
            else:
                self._free.put(hand)
        return failure

    def close(self) -> None:
        for hand in self._hands:
            hand.close()
        if self._drivers:
            self._drivers.shutdown(cancel_futures=True)
        for hand in self._hands:
            hand.clean_up()
