"""Times `posefall report` on a dataset of 60,000 frames, made by linking one chunk of recipes/bop_pbr.yaml."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

import posefall
from posefall import bundle


@click.command(help=__doc__)
@click.option("--frames", default=60_000, show_default=True)
def main(frames: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = ["scenes=4", "renderer.quality=draft", "output.formats=[bop]"]
        dataset = posefall.generate(posefall.load_recipe(bundle.RECIPES / "bop_pbr.yaml", settings), Path(folder))
        (chunk,), own = dataset.chunks["train"], list(dataset.frames())
        for number in range(1, frames // len(own)):
            chunk.with_name(f"{number:06d}").symlink_to(chunk)
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "posefall", "report", folder], check=True, stdout=subprocess.DEVNULL)
        instances = sum(len(frame.instances) for frame in own) * (frames // len(own))
        print(f"{frames} frames with {instances} instances: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
