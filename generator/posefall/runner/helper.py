"""A Blender for reading files, which is started only if one of them needs it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..models.reading import Blender
from .process import Worker, WorkerDied


@contextmanager
def helping_blender(worker_command: Sequence[str] | None) -> Iterator[Blender]:
    """Opening a user's file replaces all that a Blender holds, so this is never one that renders."""
    with ExitStack() as stack:
        worker = cache(lambda: stack.enter_context(Worker(worker_command)))

        def call(method: str, *arguments: Any) -> Any:
            try:
                return worker().call(method, *arguments)
            except WorkerDied as error:
                if not arguments or not isinstance(arguments[0], Path):
                    raise
                raise InputError(f"{arguments[0]} cannot be read, and may be damaged. {error}") from None

        yield call
