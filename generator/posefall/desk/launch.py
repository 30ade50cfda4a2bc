"""How a desk or one of its workers is started, and the script that it then runs."""

import os
import sys
import traceback
from pathlib import Path


def command(blender: str, role: str) -> list[str]:
    """`blender` is the executable, and empty under the bpy wheel. `role` is desk or worker."""
    start = [blender, "--background", "--factory-startup", "--python"] if blender else [sys.executable, "-P"]
    return [*start, __file__, "--", blender, role]


def _run(blender: str, role: str) -> None:
    # Where Blender installed the add-on's wheels, Posefall among them.
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    if role == "worker":
        from posefall.runner.worker import serve

        serve()
    from posefall.desk.server import serve as serve_desk

    serve_desk(command(blender, "worker"))


if __name__ == "__main__":
    try:
        _run(*sys.argv[-2:])
    except BaseException:
        traceback.print_exc()
    # Left to itself, Blender exits with 0 after an exception.
    os._exit(1)
