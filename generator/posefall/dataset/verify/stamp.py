"""A note in a dataset that it was verified, which holds until any of its files is touched."""

from contextlib import suppress
from pathlib import Path

from ...version import __version__
from ..layout import LOCK, LOG, REPORT
from ..touches import folder_digest

_NAME = ".verified"
_NO_DATA = (_NAME, LOCK, LOG, REPORT)


def fingerprint(root: Path) -> str:
    return f"{__version__} {folder_digest(root, _NO_DATA)}"


def is_stamped(root: Path, now: str) -> bool:
    return (root / _NAME).is_file() and (root / _NAME).read_bytes() == now.encode()


def stamp(root: Path, before_verifying: str) -> None:
    with suppress(OSError):  # a dataset may be read-only
        (root / _NAME).write_bytes(before_verifying.encode())
