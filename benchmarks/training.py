"""Trains a model on a GPU, and prints its rate, how busy the GPU was, and its scores there and on the CPU."""

import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import numpy as np

import posefall
from posefall.listener import Listener
from posefall.trainers.runs import read_record

_BUSY = ["nvidia-smi", "--id=0", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=250"]
_WARM_UP = 0.25


class Watch(Listener):
    """From the end of the warm-up, in which loaders start and cuDNN tries its kernels, to the last step."""

    def __init__(self) -> None:
        self.marks: list[tuple[float, int]] = []
        self.sampler: subprocess.Popen | None = None

    def progress(self, frames_done: int, frames_total: int) -> None:
        if frames_done > _WARM_UP * frames_total:
            self.marks.append((time.monotonic(), frames_done))
            self.sampler = self.sampler or subprocess.Popen(_BUSY, stdout=subprocess.PIPE, text=True)
        if self.sampler and frames_done >= frames_total:
            self.sampler.terminate()


@click.command(help=__doc__)
@click.argument("model")
@click.argument("dataset", type=click.Path(exists=True, path_type=Path))
@click.option("--minutes", default=1.0, show_default=True)
@click.option("--preset", default="fast", show_default=True)
@click.option("--backbone")
@click.option("--batch-size", type=int)
@click.option("--on", type=click.Path(exists=True, path_type=Path), help="A dataset to score it on with both devices.")
def main(model: str, dataset: Path, on: Path | None, **options: Any) -> None:
    with tempfile.TemporaryDirectory() as out:
        posefall.train(model, dataset, out, device="gpu", listener=(watch := Watch()), **options)
        assert watch.sampler
        busy = np.array(watch.sampler.communicate()[0].split(), float).mean()
        (seconds, images), progress = np.subtract(watch.marks[-1], watch.marks[0]), read_record(Path(out)).progress
        waiting = progress.loading_seconds / progress.stepping_seconds
        print(f"{model} {options['preset']} on {progress.device}: {images / seconds:.0f} images a second")
        print(f"The GPU was busy {busy:.0f}% of the time, and {waiting:.0%} went on waiting for batches")
        if on:
            gpu, cpu = (posefall.evaluate(posefall.load_run(out, device=device), on) for device in ("gpu", "cpu"))
            for name in (name for name, score in gpu.items() if isinstance(score, float)):
                print(f"{name}: {gpu[name]:.4f} on the GPU, {cpu[name]:.4f} on the CPU")


if __name__ == "__main__":
    main()
