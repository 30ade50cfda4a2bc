"""A crew of Ray tasks. Each drives a worker of its own, which stays for the next task in that process."""

import logging
import socket
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import ray

from ..errors import InputError, RunError, writing
from ..machine import usable_memory_bytes
from ..version import __version__
from .hand import Attempt, Failure, Hand, Job
from .shipping import Parcel, packed, unpacked
from .sizing import worker_bytes

_CORES_PER_TASK = 2
_CONNECTING_S = 10
# A few tasks wait beyond those that can run, which is what makes an autoscaler add nodes.
_QUEUED = 1.5


@dataclass(frozen=True)
class _Terms:
    versions: tuple[str, str]  # Posefall's and Blender's
    threads: int


# In a task's process: by the run's work folder and the task's GPUs, which Ray may change.
_HANDS: dict[str, Hand] = {}


def _make_chunk(parcel: Parcel, terms: _Terms, attempt: Attempt) -> Failure | InputError | RunError | None:
    """Errors come back as values, since Ray would wrap them in a traceback."""
    try:
        if not attempt.work.is_dir():
            raise InputError(f"it cannot see {attempt.root}; --out must be a shared folder, at one path on all nodes")
        if (hand := _HANDS.get(key := f"{attempt.work} {ray.get_gpu_ids()}")) is None:
            while _HANDS:
                _HANDS.popitem()[1].clean_up()
            hand = Hand(None)
            if (versions := (__version__, hand.version())) != terms.versions:
                raise InputError(
                    "it has Posefall {} on Blender {}; install {} on {}".format(*versions, *terms.versions)
                )
            # Ray lets the task see only its own GPU.
            hand.hire(unpacked(parcel, ray.get), terms.threads, slice(None))
            _HANDS[key] = hand
        most_bytes = max(usable_memory_bytes() + hand.held_bytes, 2 * worker_bytes(hand.job.recipe))
        with writing(attempt.root):
            return hand.make(attempt, most_bytes, lambda: None)
    except (InputError, RunError) as error:
        kind = InputError if isinstance(error, InputError) else RunError
        return kind(f"on the node {socket.gethostname()}: {error}")


class RayCrew:
    def __init__(self, address: str, job: Job, blender_version: str) -> None:
        self._was_connected = ray.is_initialized()
        if not self._was_connected:
            _connect(address)
        self._tasks: set[Any] = set()
        try:
            nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
            self._needs = _needs(job, nodes)
            self._terms = _Terms((__version__, blender_version), int(self._needs["CPU"]))
            self._parcel = ray.put(packed(job, ray.put))
        except BaseException:
            self.close()
            raise
        self._task = ray.remote(
            num_cpus=self._needs["CPU"],
            num_gpus=self._needs["GPU"],
            memory=self._needs["memory"],
            max_retries=0,
            max_calls=0,
        )(_make_chunk)
        each = f"{self._needs['CPU']:g} CPU" + " and a GPU" * bool(self._needs["GPU"])
        self.description = f"Blender {blender_version} on {len(nodes)} Ray nodes, with {each} for each chunk"

    @property
    def size(self) -> int:
        cluster = ray.cluster_resources()
        return int(_QUEUED * min(cluster.get(name, 0) // need for name, need in self._needs.items() if need)) + 1

    def submit(self, attempt: Attempt, on_frame: Callable[[], None]) -> Future[Failure | None]:
        task, outcome = self._task.remote(self._parcel, self._terms, attempt), Future[Failure | None]()
        self._tasks.add(task)

        def settle(done: Future) -> None:
            self._tasks.discard(task)
            error = done.exception()
            if isinstance(error, ray.exceptions.RayTaskError):
                outcome.set_exception(
                    RunError(f"a node cannot run Posefall; install the same version on all.\n{error}")
                )
            elif error:
                outcome.set_result(Failure(f"Ray lost the task ({type(error).__name__})"))
            elif isinstance(answer := done.result(), Exception):
                outcome.set_exception(answer)
            else:
                outcome.set_result(answer)

        task.future().add_done_callback(settle)
        return outcome

    def close(self) -> None:
        for task in list(self._tasks):
            ray.cancel(task, force=True)
        self._tasks.clear()
        if not self._was_connected:
            ray.shutdown()


def _connect(address: str) -> None:
    if "://" in address:
        raise InputError(f"--ray {address}: run this on a node of the cluster, with `auto` or the head's HOST:PORT")
    try:
        host, _, port = address.rpartition(":")
        if host:
            # Ray itself would go on trying for minutes.
            socket.create_connection((host.strip("[]"), int(port)), _CONNECTING_S).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except ray.exceptions.AuthenticationError as error:
        raise InputError(f"the Ray cluster at {address} wants its token in ~/.ray/auth_token: {error}") from error
    except (OSError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"no Ray cluster answers at {address} ({error}); start one with `ray start --head`") from error


def _needs(job: Job, nodes: list[dict[str, float]]) -> dict[str, float]:
    """Of one task. On nodes with GPUs it takes one, and its share of the cores."""
    renderer = job.recipe.renderer
    with_gpus = [node for node in nodes if node.get("GPU", 0) >= 1 and renderer.device != "cpu"]
    if renderer.device == "gpu" and not with_gpus:
        raise InputError("no node of the Ray cluster has a GPU; set renderer.device to auto")
    shares = [node["CPU"] // node["GPU"] for node in with_gpus] or [_CORES_PER_TASK, *(node["CPU"] for node in nodes)]
    largest_bytes = max((node.get("memory", 0) for node in with_gpus or nodes), default=float("inf"))
    return {
        "CPU": max(int(min(shares)), 1),
        "GPU": int(bool(with_gpus)),
        "memory": int(min(worker_bytes(job.recipe), largest_bytes)),
    }
