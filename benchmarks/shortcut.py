"""Whether `standard` costs accuracy: trains detectors on the same frames from it and from plain path tracing, and
scores them on Occluded LINEMOD's photographs.

POSEFALL_DATA names the folder with real/lmo, meshes/ycbv, textures and backgrounds. Run again, it resumes.
"""

from pathlib import Path
from statistics import mean, stdev

import click
from scipy.stats import ttest_ind

import posefall
from measuring import data_option, generated
from posefall.cli.console import ConsoleListener

SMALL = [
    "scenes=18",
    "splits={train: 1}",
    "camera.size=[192,160]",
    "camera.intrinsics={fx: 340, fy: 340, cx: 95.5, cy: 79.5}",
]
RENDERERS = {"standard": "renderer.quality=standard", "traced": "renderer.samples=50"}
SCORES = ("map50", "map")


@click.command(help=__doc__)
@data_option
@click.option("--out", default="datasets/shortcut", show_default=True, type=click.Path(path_type=Path))
@click.option("--runs", default=5, type=click.IntRange(min=2), show_default=True)
@click.option("--images", default=20_000, show_default=True)
def main(data: Path, out: Path, runs: int, images: int) -> None:
    results: dict[str, list[dict]] = {name: [] for name in RENDERERS}
    for name, setting in RENDERERS.items():
        dataset = generated("linemod_scenes", data, out / name, [*SMALL, setting])
        for seed in range(runs):
            with ConsoleListener("images") as listener:
                run = out / name / f"run_{seed}"
                detector = posefall.train("detector", dataset, run, images=images, seed=seed, listener=listener)
            results[name].append(posefall.evaluate(detector, data / "real/lmo"))
    print(f"| score | {' | '.join(RENDERERS)} | p |")
    for score in SCORES:
        sides = [[result[score] for result in own] for own in results.values()]
        cells = " | ".join(f"{mean(side):.3f} ± {stdev(side):.3f}" for side in sides)
        print(f"| {score} | {cells} | {ttest_ind(*sides).pvalue:.2f} |")


if __name__ == "__main__":
    main()
