"""The viewpoint paper's first experiment: detectors trained at low and at high realism, and scored on real photographs
and on their synthetic twins, over repeated runs, with t-tests.

The defaults are the paper's sizes, on real/lmo and backgrounds in POSEFALL_DATA. The paper's own split of
T-LESS is `--scene` 2, 3, 4 and 11 and `--background-scene` 1 and 5 to 10. Run again, it resumes.
"""

from pathlib import Path
from statistics import mean, stdev

import click

import posefall
from paper_data import PaperData
from posefall.cli.console import ConsoleListener
from posefall.metrics.significance import realism_tests

FOLDER = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.option("--data", envvar="POSEFALL_DATA", type=FOLDER)
@click.option("--real", type=FOLDER, help="Another BOP dataset.")
@click.option("--split")
@click.option("--scene", "scenes", type=int, multiple=True, help="To test on; by default all. Repeatable.")
@click.option("--backgrounds", type=FOLDER, help="Other photographs.")
@click.option("--background-scene", "background_scenes", type=int, multiple=True, help="Or these, objects covered.")
@click.option("--out", default="datasets/realism", show_default=True, type=click.Path(path_type=Path))
@click.option("--frames", default=5000, show_default=True)
@click.option("--size", nargs=2, type=int, help="Of the training pictures, at the real focal length.")
@click.option("--runs", default=10, type=click.IntRange(min=2), show_default=True)
@click.option("--preset", default="paper", show_default=True)
@click.option("--images", type=int, help="To train each run on; by default the preset's.")
@click.option("--set", "settings", multiple=True, help="For all recipes.")
def main(
    data: Path | None,
    real: Path | None,
    split: str | None,
    scenes: tuple[int, ...],
    backgrounds: Path | None,
    background_scenes: tuple[int, ...],
    out: Path,
    frames: int,
    size: tuple[int, int] | None,
    runs: int,
    preset: str,
    images: int | None,
    settings: tuple[str, ...],
) -> None:
    if not (real := real or (data and data / "real/lmo")):
        raise click.UsageError("give --real, or set POSEFALL_DATA")
    photos = backgrounds or (data / "backgrounds" if data else "bundled:backgrounds")
    source = {"dataset": real, "split": split, "scenes": background_scenes} if background_scenes else {"path": photos}
    paper = PaperData(real, split, list(scenes) or None, {"kind": "photo", **source}, out, settings)
    scores: dict[tuple[str, str], list[float]] = {}
    for realism in ("low", "high"):
        training, twin = paper.detection(realism, frames, size), paper.twin(realism)
        for seed in range(runs):
            with ConsoleListener("images") as listener:
                run = out / "runs" / f"{realism}_{seed}"
                detector = posefall.train(
                    "detector", training, run, preset=preset, images=images, seed=seed, listener=listener
                )
            on_photographs = posefall.evaluate(detector, real, split, paper.test_scenes)
            scores.setdefault((realism, "real"), []).append(on_photographs["voc_map"])
            scores.setdefault((realism, "synthetic"), []).append(posefall.evaluate(detector, twin)["voc_map"])
    print("| realism | test pictures | VOC mAP | each run |")
    for (realism, kind), own in scores.items():
        print(f"| {realism} | {kind} | {mean(own):.3f} ± {stdev(own):.3f} | {', '.join(f'{one:.3f}' for one in own)} |")
    print("\n| test | t | p |")
    for title, (t, p) in realism_tests(scores).items():
        print(f"| {title} | {t:.2f} | {p:.4f} |")


if __name__ == "__main__":
    main()
