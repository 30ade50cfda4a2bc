"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from ..errors import InputError, RunError
from ..version import __version__
from . import annotating, trainers

_PROBLEMS_SHOWN = 30
_PATH = click.Path(path_type=Path)


def main(arguments: Sequence[str] | None = None, worker_command: Sequence[str] | None = None) -> None:
    """Always ends in SystemExit: 0 for success, 2 for the user's mistake, 1 for a failed run."""
    try:
        commands.main(arguments, prog_name="posefall", obj=worker_command)
    except (InputError, RunError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)


@click.group(
    commands=[trainers.train, trainers.evaluate, trainers.predict, annotating.annotate],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def commands() -> None:
    """Training data for object detection and 6D pose, from 3D models and a YAML recipe."""


def _choice(*words: str) -> click.Choice:
    return click.Choice(words, case_sensitive=False)


def _takes_recipe(command: Callable[..., Any]) -> Callable[..., Any]:
    text = "Override a recipe key, as in camera.size=[320,240]. Repeatable."
    command = click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help=text)(command)
    return click.argument("recipe", type=_PATH)(command)


@commands.command()
@click.argument("template", default="quickstart")
@click.option("--objects", type=_PATH, help="Your meshes: a file, a folder or a glob.")
@click.option("--calibration", type=_PATH, multiple=True, help="Your camera's file; twice for a stereo pair's two.")
@click.option("--out", type=_PATH, default="recipe.yaml", show_default=True)
@click.pass_obj
def init(
    worker_command: Sequence[str] | None, template: str, objects: Path | None, calibration: tuple[Path, ...], out: Path
) -> None:
    """Write a first recipe."""
    from ..runner.initializing import init
    from .console import ConsoleListener

    init(template, out, objects, calibration, listener=ConsoleListener(), worker_command=worker_command)
    click.echo(out)
    click.echo(f"Next: look through it, then posefall preview {out}, then posefall generate {out}", err=True)


@commands.command()
@_takes_recipe
@click.pass_obj
def check(worker_command: Sequence[str] | None, recipe: Path, settings: tuple[str, ...]) -> None:
    """Validate a recipe, list its objects, estimate time and disk."""
    from ..recipe.loading import load_recipe
    from ..runner.gathering import load_assets
    from ..runner.summary import estimate, location_list, object_table

    loaded = load_recipe(recipe, settings)
    assets = load_assets(loaded, worker_command)
    click.echo(
        "\n\n".join(filter(None, [object_table(assets.catalogue), location_list(assets), estimate(loaded, assets)]))
    )


@commands.command()
@_takes_recipe
@click.option("--out", type=_PATH, default="preview.png", show_default=True)
@click.pass_obj
def preview(worker_command: Sequence[str] | None, recipe: Path, settings: tuple[str, ...], out: Path) -> None:
    """Render a contact sheet with masks, boxes and pose axes."""
    from .. import load_recipe, preview
    from .console import ConsoleListener

    if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"--out {out}: name a .png or .jpg file")
    with ConsoleListener() as listener:
        sheet = preview(load_recipe(recipe, settings), listener=listener, worker_command=worker_command)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        sheet.save(out)
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}; choose another --out") from error
    click.echo(out)


@commands.command()
@_takes_recipe
@click.option("--out", type=_PATH, help="[default: datasets/<the recipe's name>]")
@click.option("--replace", is_flag=True, help="Start afresh in a folder that holds a Posefall dataset.")
@click.option("--workers", type=click.IntRange(min=1), help="Blender processes. [default: by cores, memory and GPUs]")
@click.option("--shard", metavar="I/N", help="Make only this share of the chunks.")
@click.option("--ray", metavar="ADDRESS", help="Run on this Ray cluster, such as `auto`. --out must be shared.")
@click.pass_obj
def generate(
    worker_command: Sequence[str] | None,
    /,
    recipe: Path,
    settings: tuple[str, ...],
    out: Path | None,
    **options: Any,
) -> None:
    """Make, resume or grow a dataset."""
    from .. import generate, load_recipe
    from .console import ConsoleListener

    loaded = load_recipe(recipe, settings)
    with ConsoleListener() as listener:
        dataset = generate(loaded, out, listener=listener, worker_command=worker_command, **options)
    click.echo(dataset.root)


@commands.command()
@click.argument("folders", type=_PATH, nargs=-1, required=True, metavar="FOLDER...")
@click.option("--out", type=_PATH, required=True, help="A new folder, or one of those.")
def merge(folders: tuple[Path, ...], out: Path) -> None:
    """Join the folders that the shards of one run wrote."""
    from .. import merge
    from .console import ConsoleListener

    with ConsoleListener("chunks") as listener:
        click.echo(merge(folders, out, listener).root)


@commands.command()
@click.argument("dataset", type=_PATH)
@click.option("--if-changed", is_flag=True, help="Not if it passed with this option, and no file was touched since.")
def verify(dataset: Path, if_changed: bool) -> None:
    """Check that labels, files and pixels agree; exit 1 if not."""
    from ..dataset.verify import stamp

    before = stamp.fingerprint(dataset) if if_changed and (dataset / "manifest.json").is_file() else None
    if before and stamp.is_stamped(dataset, before):
        click.echo("OK: unchanged since it was verified.")
        return
    from .. import verify
    from .console import ConsoleListener

    with ConsoleListener() as listener:
        verdict = verify(dataset, listener.progress)
    for problem in verdict.problems[:_PROBLEMS_SHOWN]:
        click.echo(problem)
    if count := len(verdict.problems):
        click.echo(f"FAILED: {count} problem{'s' * (count > 1)}")
        sys.exit(1)
    if before:
        stamp.stamp(dataset, before)
    click.echo(
        f"OK: {verdict.frames} frames with {verdict.instances} instances. "
        f"Edges lie on the masks in {verdict.frames_on_edges} of the {verdict.frames_with_edges} that show an outline."
    )
    if verdict.dark_frames:
        click.echo(f"{verdict.dark_frames} of them are very dark; `posefall report` names one.", err=True)


@commands.command()
@click.argument("dataset", type=_PATH)
@click.option("--out", type=_PATH, help="[default: report.html in a generated dataset, else in this folder]")
def report(dataset: Path, out: Path | None) -> None:
    """Write one HTML page of pictures, statistics and warnings."""
    from .. import open_dataset, write_report

    click.echo(write_report(open_dataset(dataset), out))


@commands.command()
@click.argument("dataset", type=_PATH)
@click.option("--format", "name", type=_choice("yolo", "coco", "webdataset", "fat", "ycbv"), required=True)
@click.option("--task", type=_choice("detect", "segment", "pose"), help="For yolo. [default: detect]")
@click.option("--masks", type=_choice("rle", "polygons", "both"), help="For coco. [default: rle]")
@click.option("--boxes", type=_choice("visible", "whole"), help="For both. [default: visible]")
@click.option("--min-visibility", type=float, help="For both. [default: 0.1]")
@click.option("--out", type=_PATH, help="[default: FORMAT in a generated dataset, else DATASET_FORMAT here]")
def export(dataset: Path, name: str, out: Path | None, **options: Any) -> None:
    """Write a dataset in another format. The options of a generated one default to its recipe's."""
    from .. import export, open_dataset
    from .console import ConsoleListener

    with ConsoleListener() as listener:
        folder = export(open_dataset(dataset), name, out, listener, **options)
    click.echo(folder)


@commands.command()
@click.option("--markdown", is_flag=True, help="The reference page instead.")
def schema(markdown: bool) -> None:
    """Print the recipe's JSON Schema, for editors."""
    from ..recipe.publishing import json_schema, reference

    click.echo(reference() if markdown else json_schema(), nl=False)


@commands.command()
@click.pass_obj
def doctor(worker_command: Sequence[str] | None) -> None:
    """Say what works on this machine, and how to fix the rest."""
    from ..runner.diagnosis import diagnose

    failed = False
    for finding in diagnose(worker_command):
        click.echo(f"{finding.state:5} {finding.subject:9} {finding.detail}")
        failed |= finding.state == "FAIL"
    sys.exit(int(failed))
