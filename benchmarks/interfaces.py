"""The four ways to generate, each as a function of a recipe's file and a folder that returns the seconds it took."""

import importlib
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click

import posefall
from measuring import POSEFALL, seconds, timed

REPOSITORY = Path(__file__).resolve().parents[1]
Interface = Callable[[Path, Path], float]


def command_line(recipe: Path, out: Path) -> float:
    return timed([*POSEFALL, "generate", recipe, "--out", out])[0]


def python(recipe: Path, out: Path) -> float:
    return seconds(lambda: posefall.generate(posefall.load_recipe(recipe), out))


def executable(blender: str, recipe: Path, out: Path) -> float:
    return timed([blender, "--background", "--python", REPOSITORY / "generator/run.py", recipe, "--", "--out", out])[0]


@contextmanager
def addon() -> Iterator[tuple[Any, Any]]:
    """Its operators and its session, enabled without a window."""
    import bpy

    sys.path.insert(0, str(REPOSITORY))
    (module := importlib.import_module("addon")).register()
    try:
        yield bpy.ops.posefall, sys.modules["addon.session"].session
    finally:
        module.unregister()


def panel(recipe: Path, out: Path) -> float:
    """From the press of Generate."""
    with addon() as (operators, session):
        operators.open(filepath=str(recipe))
        session.wait()
        session.out, start = str(out), time.perf_counter()
        operators.generate()
        session.wait()
        if error := session.jobs["generate"].said.get("error"):
            raise click.ClickException(error)
        return time.perf_counter() - start


def all_interfaces(blender: str | None) -> dict[str, Interface]:
    own: dict[str, Interface] = {"command": command_line, "python": python, "panel": panel}
    return own | ({"blender": partial(executable, blender)} if blender else {})
