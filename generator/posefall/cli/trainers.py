"""The commands that train and use models. Each imports PyTorch only when it runs."""

import json
from pathlib import Path
from typing import Any

import click

from ..errors import InputError

_PATH = click.Path(path_type=Path)
_takes_device = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "gpu"], case_sensitive=False),
    default="auto",
    help="By default a GPU, where there is one.",
)
_takes_runs = click.argument("runs", type=_PATH, nargs=-1, required=True, metavar="RUN...")
_takes_refine = click.option(
    "--refine", type=click.Choice(["icp"], case_sensitive=False), help="Refine the poses against depth."
)
_SPLIT_HELP = "[default: test, or else val]"


def _ids(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    words = (text or "").strip("[] ").replace(",", " ").split()
    if text is not None and not (words and all(word.isdecimal() for word in words)):
        raise click.BadParameter("give numbers with commas between them, as in 5,8,18")
    return [int(word) for word in words] or None


@click.command()
@click.argument("model", type=click.Choice(["detector", "viewpoint", "posecnn"], case_sensitive=False))
@click.argument("dataset", type=_PATH)
@click.option("--out", type=_PATH, required=True, help="The run's folder.")
@click.option("--preset", type=click.Choice(["fast", "paper"], case_sensitive=False), default="fast", show_default=True)
@click.option(
    "--head",
    type=click.Choice(["centres", "coordinates"], case_sensitive=False),
    help="PoseCNN's own, or object coordinates with PnP. [default: centres]",
)
@click.option(
    "--loss",
    type=click.Choice(["pose", "shape"], case_sensitive=False),
    help="PoseCNN's on rotations. [default: shape for symmetric objects, and pose for the others]",
)
@click.option("--minutes", type=float, help="Fit the schedule to this time.")
@click.option("--images", type=int, help="Fit the schedule to this many training images.")
@click.option("--objects", metavar="IDS", callback=_ids, help="Such as 5,8,18. [default: all]")
@click.option("--split", default="train", show_default=True)
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--backbone", metavar="NAME", help="A timm model on Hugging Face, or a folder that holds one.")
@click.option("--batch-size", type=int, help="For each process. [default: by the model and the device]")
@_takes_device
@click.option("--replace", is_flag=True, help="Start afresh in a folder that holds a run.")
def train(model: str, dataset: Path, out: Path, **options: Any) -> None:
    """Train or resume a detector, a viewpoint estimator or PoseCNN."""
    from .. import train
    from .console import ConsoleListener

    with ConsoleListener("images") as listener:
        train(model, dataset, out, listener=listener, **options)
    click.echo(out)


@click.command()
@_takes_runs
@click.option("--on", "dataset", type=_PATH, required=True, help="A labelled dataset.")
@click.option("--split", help=_SPLIT_HELP)
@click.option("--scenes", metavar="IDS", callback=_ids, help="Such as 2,3,4. [default: all]")
@_takes_refine
@click.option("--json", "as_json", is_flag=True, help="One JSON object in place of the tables.")
@click.option("--curves", type=_PATH, help="Draw precision and accuracy curves to this .png, .svg or .pdf.")
@_takes_device
def evaluate(
    runs: tuple[Path, ...],
    dataset: Path,
    split: str | None,
    scenes: list[int] | None,
    refine: str | None,
    as_json: bool,
    curves: Path | None,
    device: str,
) -> None:
    """Score a run, several that work together, or a results file in BOP's CSV format."""
    if curves and curves.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--curves {curves}: name a .png, .svg or .pdf file")
    from ..scoring.tables import tables
    from .console import ConsoleListener

    if curves:
        from ..trainers.curves import draw_curves
    with ConsoleListener() as listener:
        if any(run.is_file() or run.suffix.lower() == ".csv" for run in runs):
            if len(runs) > 1 or runs[0].suffix.lower() not in (".csv", ".txt", ""):
                raise InputError(f"name runs' folders, or one .csv file of results, and not {' '.join(map(str, runs))}")
            from .. import evaluate_results

            scores = evaluate_results(runs[0], dataset, split, scenes, listener, refine=refine)
        else:
            from .. import evaluate, load_run

            scores = evaluate(load_run(*runs, device=device), dataset, split, scenes, listener, refine=refine)
    click.echo(json.dumps(scores) if as_json else tables(scores))
    if curves:
        try:
            curves.parent.mkdir(parents=True, exist_ok=True)
            draw_curves(scores, curves)
        except OSError as error:
            raise InputError(f"cannot write {curves}: {error.strerror}; choose another --curves") from error


@click.command()
@_takes_runs
@click.option("--on", "images", type=_PATH, required=True, help="A picture, a folder, a glob or a dataset.")
@click.option("--out", type=_PATH, required=True)
@click.option("--calibration", type=_PATH, help="The camera's file.")
@click.option("--raw", is_flag=True, help="The pictures still have the calibration's distortion.")
@click.option(
    "--depth", type=_PATH, help="Depth images, aligned to the pictures and named like them. Implies --refine."
)
@click.option("--depth-scale", type=float, metavar="MM", help="What one step of those stands for.")
@_takes_refine
@click.option("--split", help=f"Of a dataset. {_SPLIT_HELP}")
@click.option(
    "--frame",
    type=click.Choice(["model", "file"], case_sensitive=False),
    default="model",
    help="Poses of the dataset's model, or of your mesh file as it is.",
)
@click.option("--min-score", type=click.FloatRange(0, 1), default=0.6, show_default=True)
@_takes_device
def predict(runs: tuple[Path, ...], images: Path, out: Path, device: str, **options: Any) -> None:
    """Find objects and their poses in photographs, and draw them."""
    if stray := next((run for run in runs if run.is_file()), None):
        raise InputError(f"{stray} is a file, and a run is a folder; if a glob for --on gave it, put that in quotes")
    from .. import load_run
    from ..trainers.predicting import predict_files
    from .console import ConsoleListener

    with ConsoleListener("pictures") as listener:
        predict_files(load_run(*runs, device=device), images, out, listener=listener, **options)
    click.echo(out)
