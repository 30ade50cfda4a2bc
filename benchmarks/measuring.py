"""Runs commands as a user does, and scores pictures."""

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import click
import numpy as np

import posefall
from posefall.cli.console import ConsoleListener

POSEFALL = (sys.executable, "-m", "posefall")
data_option = click.option(
    "--data", envvar="POSEFALL_DATA", required=True, type=click.Path(exists=True, resolve_path=True, path_type=Path)
)


def psnr(pictures: list[np.ndarray], truths: list[np.ndarray]) -> float:
    errors = [np.square(one - truth.astype(float)).mean() for one, truth in zip(pictures, truths, strict=True)]
    return float(np.mean(10 * np.log10(255**2 / np.array(errors))))


def placed_recipe(name: str, data: Path, work: Path) -> Path:
    """A copy of the recipe of that name beside this file, among links to what `data` holds, where its paths lead."""
    work.mkdir(parents=True, exist_ok=True)
    for folder in data.iterdir():
        if not (work / folder.name).exists():
            (work / folder.name).symlink_to(folder)
    (recipe := work / f"{name}.yaml").write_bytes(Path(__file__).with_name(f"{name}.yaml").read_bytes())
    return recipe


def generated(name: str, data: Path, out: Path, settings: Iterable[str] = ()) -> posefall.Dataset:
    with ConsoleListener() as listener:
        recipe = posefall.load_recipe(placed_recipe(name, data, out), list(settings))
        return posefall.generate(recipe, out / name, listener=listener)


def seconds(work: Callable[..., object], **arguments: object) -> float:
    start = time.perf_counter()
    work(**arguments)
    return time.perf_counter() - start


def timed(command: Sequence[str | Path]) -> tuple[float, int]:
    """Seconds from its start to its exit, and the peak memory of its largest process."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        said = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{' '.join(map(str, command))}:\n{said}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def peer_timings(command: str, *arguments: str | Path, first_key: str) -> dict[str, float]:
    """The last line of JSON that it prints and that begins with that key."""
    # BlenderProc on the bpy wheel can crash while it exits, after all its work is done.
    printed = subprocess.run([*shlex.split(command), *arguments], capture_output=True, text=True, check=False)
    if not (lines := [line for line in printed.stdout.splitlines() if line.startswith(f'{{"{first_key}"')]):
        raise click.ClickException(f"the peer printed no timings:\n{printed.stderr[-2000:]}")
    return json.loads(lines[-1])


def set_options(settings: Iterable[str]) -> list[str]:
    return [word for setting in settings for word in ("--set", setting)]


def timed_generate(recipe: Path, out: Path, settings: Iterable[str]) -> tuple[float, int, posefall.Dataset]:
    return *timed([*POSEFALL, "generate", recipe, "--out", out, *set_options(settings)]), posefall.open_dataset(out)
