"""Times the add-on without a window: enabling it, and previews of scenes that it has not shown before."""

import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
import click

REPOSITORY = Path(__file__).resolve().parents[1]
RECIPES = ("quickstart", "falling_things_mixed", "bop_pbr", "bin_picking", "viewpoints")
SCENES = 5


def seconds(work: Callable[..., Any], **arguments: Any) -> float:
    start = time.perf_counter()
    work(**arguments)
    return time.perf_counter() - start


@click.command(help=__doc__)
@click.argument("recipes", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
def main(recipes: tuple[Path, ...]) -> None:
    sys.path.insert(0, str(REPOSITORY))
    rows = [f"Enabling: {seconds(lambda: importlib.import_module('addon').register()):.3f} s"]
    rows.append("| recipe | opening | another scene: median, worst | another view | an edit to the camera |")
    session, ops = sys.modules["addon.session"].session, bpy.ops.posefall
    for path in recipes or [REPOSITORY / "recipes" / f"{name}.yaml" for name in RECIPES]:
        # Once through, to fill the cache on disk; then with a new desk, which remembers no drop.
        for _ in range(2):
            session.clear()
            opening = seconds(ops.open, filepath=str(path))
            scenes = [seconds(ops.preview, number=number) for number in range(1, SCENES + 1)]
        view = seconds(ops.preview, view=1)
        session.edit("camera.fov", "50", 50)
        edit = seconds(session.wait)
        if session.draft.error:
            raise click.ClickException(session.draft.error)
        others = f"{statistics.median(scenes):.1f}, {max(scenes):.1f}"
        rows.append(f"| {path.stem} | {opening:.1f} | {others} | {view:.2f} | {edit:.1f} |")
    sys.modules["addon"].unregister()
    print("\n".join(rows), flush=True)
    os._exit(0)  # Blender's own shutdown is slow


if __name__ == "__main__":
    main()
