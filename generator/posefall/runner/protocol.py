"""What a parent and its worker say to each other: pickles over the worker's standard input and output."""

import pickle
from dataclasses import dataclass
from typing import IO, Any

# The worker's first line. A Blender executable prints a banner before it.
GREETING = b"posefall worker\n"
SCRATCH_VARIABLE = "POSEFALL_SCRATCH"


@dataclass(frozen=True)
class Sign:
    """Of life, before a request's answer: a scene is begun, or with None a frame is finished."""

    scene: int | None


@dataclass(frozen=True)
class Request:
    """A call to a method of the worker's `Studio`."""

    method: str
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Survey:
    """What the worker's Blender has."""

    program: str
    gpus: list[str]
    environment_maps: int


def send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
