"""The viewpoint paper's table II and figure 8, from T-LESS in BOP's layout.

The defaults are the paper's, and need a GPU and days. Run again, it resumes.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any

import click
import numpy as np
from matplotlib.figure import Figure

import posefall
from paper_data import PaperData
from posefall.cli.console import ConsoleListener
from posefall.trainers.curves import accuracy_chart

OBJECTS, TEST_SCENES, BACKGROUND_SCENES = [5, 8, 18], [2, 3, 4, 11], [1, 5, 6, 7, 8, 9, 10]
ROWS = ("accuracy_5", "accuracy_15", "accuracy_25", "azimuth_accuracy", "elevation_accuracy", "inplane_accuracy")


def print_table(results: dict[str, list[dict[str, Any]]]) -> None:
    print("| object | metric | synthetic | real | synthetic, symmetry-aware | real, symmetry-aware |")
    for obj_id in map(str, OBJECTS):
        for row in ROWS:
            cells = [
                [one["objects"][obj_id][row + suffix] for one in results[kind]]
                for suffix in ("", "_symmetric")
                for kind in ("synthetic", "real")
            ]
            print(
                f"| {obj_id} | {row} | " + " | ".join(f"{np.mean(own):.3f} ± {np.std(own):.3f}" for own in cells) + " |"
            )


def draw_figure(results: dict[str, list[dict[str, Any]]], path: Path) -> None:
    figure = Figure((11, 4.5), layout="constrained")
    for axes, (suffix, title) in zip(
        figure.subplots(1, 2), (("", "plain"), ("_symmetric", "symmetry-aware")), strict=True
    ):
        curves = {
            f"{kind} pictures, {boxes} boxes": np.mean(found, axis=0).tolist()
            for kind, own in results.items()
            for prefix, boxes in (("", "true"), ("detected_", "detected"))
            if (found := [one[key] for one in own if (key := f"{prefix}accuracy_curve{suffix}") in one])
        }
        accuracy_chart(axes, curves)
        axes.set_title(title)
    figure.savefig(path, dpi=120)


@click.command(help=__doc__)
@click.argument("tless", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--split", default="test_primesense", show_default=True)
@click.option("--out", default="datasets/tless", show_default=True, type=click.Path(path_type=Path))
@click.option("--frames", default=5000, show_default=True, help="For the detector.")
@click.option("--crops", default=1_000_000, show_default=True, help="Of each object.")
@click.option("--runs", default=5, type=click.IntRange(min=1), show_default=True)
@click.option("--preset", default="paper", show_default=True)
@click.option("--images", type=int, help="To train each run on; by default the preset's.")
@click.option("--set", "settings", multiple=True, help="For all recipes.")
def main(
    tless: Path,
    split: str,
    out: Path,
    frames: int,
    crops: int,
    runs: int,
    preset: str,
    images: int | None,
    settings: tuple[str, ...],
) -> None:
    background = {"kind": "photo", "dataset": tless, "split": split, "scenes": BACKGROUND_SCENES}
    paper = PaperData(tless, split, TEST_SCENES, background, out, settings)
    twin, views, results = paper.twin("low"), paper.crops(OBJECTS, crops), defaultdict(list)

    def trained(model: str, dataset: posefall.Dataset, seed: int) -> Path:
        with ConsoleListener("images") as listener:
            run = out / "runs" / f"{model}_{seed}"
            posefall.train(model, dataset, run, preset=preset, images=images, seed=seed, listener=listener)
        return run

    detector = trained("detector", paper.detection("low", frames), 0)
    for seed in range(runs):
        predictor = posefall.load_run(detector, trained("viewpoint", views, seed))
        results["real"].append(posefall.evaluate(predictor, tless, split, TEST_SCENES))
        results["synthetic"].append(posefall.evaluate(predictor, twin))
    print_table(results)
    draw_figure(results, out / "figure_8.png")
    print(f"\nFigure 8 is {out / 'figure_8.png'}")


if __name__ == "__main__":
    main()
