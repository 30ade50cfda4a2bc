"""Times the add-on without a window: enabling it, and previews of scenes that it has not shown before."""

import os
import statistics
import time
from pathlib import Path
from typing import Any

import bpy  # noqa: F401  (its loading is not the add-on's)
import click

from interfaces import addon
from measuring import seconds
from posefall import bundle

RECIPES = ("quickstart", "falling_things_mixed", "bop_pbr", "bin_picking", "viewpoints")
SCENES = 5


def row(path: Path, operators: Any, session: Any) -> str:
    # Once through, to fill the cache on disk; then with a new desk, which remembers no drop.
    for _ in range(2):
        session.clear()
        opening = seconds(operators.open, filepath=str(path))
        scenes = [seconds(operators.preview, number=number) for number in range(1, SCENES + 1)]
    view = seconds(operators.preview, view=1)
    session.edit("camera.fov", "50", 50)
    edit = seconds(session.wait)
    if session.draft.error:
        raise click.ClickException(session.draft.error)
    others = f"{statistics.median(scenes):.1f}, {max(scenes):.1f}"
    return f"| {path.stem} | {opening:.1f} | {others} | {view:.2f} | {edit:.1f} |"


@click.command(help=__doc__)
@click.argument("recipes", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
def main(recipes: tuple[Path, ...]) -> None:
    start = time.perf_counter()
    with addon() as (operators, session):
        rows = [f"Enabling: {time.perf_counter() - start:.3f} s"]
        rows.append("| recipe | opening | another scene: median, worst | another view | an edit to the camera |")
        rows += [
            row(path, operators, session) for path in recipes or [bundle.RECIPES / f"{one}.yaml" for one in RECIPES]
        ]
    print("\n".join(rows), flush=True)
    os._exit(0)  # Blender's own shutdown is slow


if __name__ == "__main__":
    main()
