"""Whether time and memory for each frame stay flat: over one long run, and on large datasets made by linking chunks."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import psutil

import posefall
from posefall.listener import Listener

RECIPE = {
    "views": 25,
    "splits": {"train": 1},
    "objects": ["bundled:household/tea_box.obj", "bundled:parts/nut.stl"],
    "layout": {"count": 2},
    "camera": {"size": [64, 48]},
    "renderer": {"quality": "draft"},
}
_STRETCHES, _SCENES_PER_CHUNK = 5, 4


class Diary(Listener):
    def __init__(self) -> None:
        self._last = time.perf_counter(), 0.0
        self._peak_bytes = 0

    def progress(self, frames_done: int, frames_total: int) -> None:
        if frames_done % 10 == 0:
            family = [psutil.Process(), *psutil.Process().children()]
            self._peak_bytes = max(self._peak_bytes, sum(one.memory_info().rss for one in family))
        if frames_done % (stretch := frames_total // _STRETCHES) == 0:
            now = time.perf_counter(), sum(sum(one.cpu_times()[:2]) for one in family)
            wall_ms, cpu_ms = (1000 * (new - old) / stretch for new, old in zip(now, self._last, strict=True))
            if frames_done:
                megabytes = self._peak_bytes / 1e6
                print(f"to frame {frames_done}: {wall_ms:.1f} ms a frame, {cpu_ms:.1f} of a core, {megabytes:.0f} MB")
            self._last, self._peak_bytes = now, 0


def linked(source: Path, root: Path, frames: int) -> None:
    """An unfinished dataset whose chunks are all the source's, over and over."""
    manifest, count = json.loads((source / "manifest.json").read_text()), frames // 100
    chunks = sorted(source.glob("train_pbr/*"))
    (root / "train_pbr").mkdir(parents=True)
    for name in ("models", "models_eval"):
        shutil.copytree(source / name, root / name)
    for number in range(count):
        (root / f"train_pbr/{number:06d}").symlink_to(chunks[number % len(chunks)].absolute())
    manifest["chunks"] = {f"train_pbr/{number:06d}": _SCENES_PER_CHUNK for number in range(count)}
    manifest["recipe"]["scenes"] = _SCENES_PER_CHUNK * count
    (root / "manifest.json").write_text(json.dumps(manifest | {"complete": False}))


def measure(title: str, frames: int, *arguments: object) -> None:
    start, command = time.perf_counter(), [sys.executable, "-m", "posefall", *map(str, arguments)]
    # By looking, since the system's own peak for a child starts from its parent's.
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        peak_bytes, cpu_s = 0, 0.0
        while process.poll() is None:
            peak_bytes, cpu_s = max(peak_bytes, process.memory_info().rss), sum(process.cpu_times()[:2])
            time.sleep(0.1)
    if process.returncode:
        raise click.ClickException(f"{' '.join(command)} failed")
    wall_ms, cpu_ms = (1000 * one / frames for one in (time.perf_counter() - start, cpu_s))
    print(f"{frames} frames, {title}: {wall_ms:.2f} ms a frame, {cpu_ms:.2f} of a core, {peak_bytes / 1e6:.0f} MB")


@click.command(help=__doc__)
@click.option("--frames", default=5000, show_default=True, help="To render; a multiple of 500.")
@click.option("--sizes", default=(10_000, 100_000), multiple=True, show_default=True)
@click.option("--formats", default=("yolo", "webdataset", "coco"), multiple=True, show_default=True)
def main(frames: int, sizes: tuple[int, ...], formats: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        recipe = posefall.load_recipe("scale", [f"scenes={frames // 25}"], text=json.dumps(RECIPE))
        source = posefall.generate(recipe, Path(folder, "source"), workers=1, listener=Diary()).root
        for size in sizes:
            linked(source, root := Path(folder, str(size)), size)
            measure("finishing", size, "merge", root, "--out", root)
            measure("verify", size, "verify", root, "--if-changed")
            measure("verify again", size, "verify", root, "--if-changed")
            for name in formats:
                measure(name, size, "export", root, "--format", name, *["--masks", "polygons"] * (name == "coco"))
            shutil.rmtree(root)


if __name__ == "__main__":
    main()
