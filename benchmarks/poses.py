"""Trains PoseCNN on renders alone, and scores it on held-out scenes and on LINEMOD's photographs, with and without ICP.

POSEFALL_DATA names the folder with real/lm_cat, real/lmo, meshes/ycbv, textures and backgrounds. Run again, it resumes.
"""

import time
from itertools import islice
from pathlib import Path

import click
import numpy as np

import posefall
from measuring import data_option, generated
from posefall.cli.console import ConsoleListener
from posefall.fitting.icp import refined
from posefall.scoring.tables import tables
from posefall.trainers.predictor import Predictor

_TIMED_FRAMES = 30


def timings(predictor: Predictor, dataset: posefall.Dataset) -> str:
    colour_s, icp_s = [], []
    for frame in islice(dataset.frames("test"), _TIMED_FRAMES):
        rgb, depth_m, start = frame.rgb(), frame.depth_m(), time.perf_counter()
        found = predictor.predict(rgb, frame.camera)
        colour_s.append(time.perf_counter() - start)
        for one in found:
            assert one.camera_from_model is not None
            start = time.perf_counter()
            refined(predictor.models[one.obj_id], frame.camera, depth_m, one.camera_from_model, one.mask)
            icp_s.append(time.perf_counter() - start)
    usual_ms, slow_ms = np.quantile(icp_s, (0.5, 0.9)) * 1000
    return f"{np.median(colour_s) * 1000:.0f} ms a picture; ICP {usual_ms:.0f} ms an object, 90% in {slow_ms:.0f}"


@click.command(help=__doc__)
@data_option
@click.option("--out", default="datasets/poses", show_default=True, type=click.Path(path_type=Path))
@click.option("--images", nargs=2, default=(40_000, 8000), show_default=True, help="For YCB and for LINEMOD.")
@click.option("--head", default="centres", show_default=True)
def main(data: Path, out: Path, images: tuple[int, int], head: str) -> None:
    for name, own_images, tests in zip(("ycb", "linemod"), images, ((), ("lm_cat", "lmo")), strict=True):
        dataset = generated(f"{name}_scenes", data, out)
        with ConsoleListener("images") as listener:
            predictor = posefall.train(
                "posecnn", dataset, out / f"{name}_{head}", head=head, images=own_images, listener=listener
            )
        for test in [posefall.open_dataset(data / "real" / one) for one in tests] or [dataset]:
            has_depth = next(test.frames("test")).has_depth
            for refine in (None, "icp")[: 1 + has_depth]:
                print(f"{test.root.name}: {tables(posefall.evaluate(predictor, test, refine=refine))}\n")
            if has_depth:
                print(timings(predictor, test), end="\n\n")


if __name__ == "__main__":
    main()
