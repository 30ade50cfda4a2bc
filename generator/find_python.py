"""Prints the path of a Python for which Blender publishes a wheel. The Makefile and run.py both ask here."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Iterator

VERSIONS = ("3.11", "3.13")
# ensurepip, because Debian's Python can make no environment without its python3-venv package.
_PROBE = "import sys, ensurepip; print('%d.%d' % sys.version_info[:2])"
MISSING = "Posefall needs Python {} with its venv module. Install one (on Debian or Ubuntu: python3.11-venv)."


def _candidates(version: str) -> Iterator[str | None]:
    yield shutil.which(f"python{version}")
    yield sys.executable
    yield shutil.which("python3")
    yield shutil.which("python")
    home = Path.home()
    yield from map(str, Path(os.environ.get("PYENV_ROOT", home / ".pyenv")).glob(f"versions/{version}.*/bin/python"))
    yield from map(str, home.glob(f".local/share/uv/python/cpython-{version}.*/bin/python"))
    yield from (f"{folder}/python{version}" for folder in ("/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"))


def find_python(versions: tuple[str, ...] = VERSIONS) -> str | None:
    for version in versions:
        for python in filter(None, _candidates(version)):
            if os.access(python, os.X_OK):
                answer = subprocess.run([python, "-I", "-c", _PROBE], capture_output=True, text=True)
                if answer.stdout.strip() == version:
                    return python
    return None


if __name__ == "__main__":
    wanted = tuple(sys.argv[1:]) or VERSIONS
    print(find_python(wanted) or sys.exit(MISSING.format(" or ".join(wanted))))
