"""Trains the default models on renders alone, and scores them on LINEMOD's photographs.

POSEFALL_DATA names the folder with real/lm_cat, real/lmo, meshes/ycbv, textures and backgrounds. Run again, it resumes.
"""

from pathlib import Path

import click

import posefall
from measuring import data_option, generated
from posefall.cli.console import ConsoleListener
from posefall.scoring.tables import tables

RECIPES = {"viewpoint": "linemod_viewpoints", "detector": "linemod_scenes"}


@click.command(help=__doc__)
@data_option
@click.option("--out", default="datasets/linemod", show_default=True, type=click.Path(path_type=Path))
@click.option("--minutes", nargs=2, default=(10.0, 20.0), show_default=True, help="For the estimator and the detector.")
def main(data: Path, out: Path, minutes: tuple[float, float]) -> None:
    for (model, name), own_minutes in zip(RECIPES.items(), minutes, strict=True):
        dataset = generated(name, data, out, ["scenes=153"] * (model == "detector"))
        with ConsoleListener("images") as listener:
            posefall.train(model, dataset, out / model, minutes=own_minutes, listener=listener)
    predictor = posefall.load_run(*(out / model for model in RECIPES))
    for name in ("lm_cat", "lmo"):
        print(f"{name}: {tables(posefall.evaluate(predictor, data / 'real' / name))}\n")


if __name__ == "__main__":
    main()
