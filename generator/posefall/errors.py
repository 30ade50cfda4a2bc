"""The two ways in which Posefall fails on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """The user's mistake. The message names the cause and the remedy; the command line exits with 2."""


class RunError(Exception):
    """A sound job that could not be finished; the command line exits with 1."""


class WriteError(RunError):
    """Such as a full disk, which no second try would mend."""


@contextmanager
def writing(place: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(f"cannot write {error.filename or place}: {error.strerror or error}") from error
