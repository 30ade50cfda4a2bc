"""Runs `generate` as a user does, and scores pictures."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import click
import numpy as np

import posefall
from posefall.cli.console import ConsoleListener


def psnr(pictures: list[np.ndarray], truths: list[np.ndarray]) -> float:
    errors = [np.square(one - truth.astype(float)).mean() for one, truth in zip(pictures, truths, strict=True)]
    return float(np.mean(10 * np.log10(255**2 / np.array(errors))))


def generated(name: str, data: Path, out: Path, settings: Iterable[str] = ()) -> posefall.Dataset:
    """From the recipe of that name beside this file, whose paths are within `data`."""
    text = Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8")
    with ConsoleListener() as listener:
        return posefall.generate(
            posefall.load_recipe(data / name, list(settings), text=text), out / name, listener=listener
        )


def timed_generate(recipe: Path, out: Path, settings: Iterable[str]) -> tuple[float, int, posefall.Dataset]:
    """The whole command's seconds, from Python's start to its exit, and the peak memory of its largest process."""
    options = [word for setting in settings for word in ("--set", setting)]
    start = time.perf_counter()
    command = [sys.executable, "-m", "posefall", "generate", str(recipe), "--out", str(out), *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        said = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(said)
    return time.perf_counter() - start, usage.ru_maxrss * 1024, posefall.open_dataset(out)
