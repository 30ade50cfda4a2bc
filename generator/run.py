"""blender --background --python generator/run.py recipe.yaml [-- OPTIONS] does what `posefall generate` does."""

from __future__ import annotations

import os
import subprocess
import sys
import traceback
from pathlib import Path
from typing import Any

_SCRIPT = Path(__file__).resolve()
_OLDEST_BLENDER = (4, 2)
_AS_WORKER = "--as-worker"


def _our_arguments(argv: list[str]) -> list[str]:
    """Under Blender: all that follows `--`, and before it the recipe, which stands right after this script."""
    end = argv.index("--") if "--" in argv else len(argv)
    after_script = (
        next(k for k, word in enumerate(argv) if word in ("--python", "-P") and Path(argv[k + 1]).resolve() == _SCRIPT)
        + 2
    )
    before = argv[after_script:end]
    # Blender passes over options that it does not know, and a silently ignored --out would be worse than an error.
    strays = [word for word in before if word.split("=")[0] in ("--out", "--set", "--replace", "--workers")]
    if strays:
        print(f"Error: {strays[0]} must come after `--`, or Blender takes it for its own.", file=sys.stderr)
        sys.exit(2)
    return [word for word in before[:1] if not word.startswith("-")] + argv[end + 1 :]


def _hand_over(version: str, arguments: list[str]) -> int:
    from find_python import MISSING, VERSIONS, find_python

    print(f"Blender {version} is older than 4.2, so the bpy wheel renders in its place.", file=sys.stderr, flush=True)
    python = find_python()
    if python is None:
        sys.exit("Error: " + MISSING.format(" or ".join(VERSIONS)))
    return subprocess.call([python, "-I", str(_SCRIPT), *arguments])


def _run(bpy: Any) -> int:
    arguments = _our_arguments(sys.argv) if bpy else sys.argv[1:]
    if bpy and bpy.app.version < _OLDEST_BLENDER:
        return _hand_over(bpy.app.version_string, arguments)

    from packages import package_folder

    sys.path.insert(1, str(package_folder(with_bpy=bpy is None)))
    if arguments == [_AS_WORKER]:
        from posefall.runner.worker import serve

        serve()
    from posefall.cli.main import main

    if bpy:
        worker = [bpy.app.binary_path, "--background", "--factory-startup", "--python", str(_SCRIPT), "--", _AS_WORKER]
    else:
        worker = [sys.executable, "-I", str(_SCRIPT), _AS_WORKER]
    main(["generate", *arguments], worker)
    return 0


if __name__ == "__main__":
    sys.path.insert(0, str(_SCRIPT.parent))
    try:
        code = _run(sys.modules.get("bpy"))
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
        code = 1 if isinstance(stop.code, str) else stop.code or 0
    except BaseException:
        traceback.print_exc()
        code = 1
    # Left to itself, Blender exits with 0 after an exception, and with 1 once it fails to open the recipe as a .blend.
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
