"""The command that labels real video."""

from pathlib import Path
from typing import Any

import click

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("recording", type=_PATH)
@click.option("--poses", type=_PATH, required=True, help="Rough poses in the first frame, as in BOP's scene_gt.json.")
@click.option("--out", type=_PATH, required=True, help="A new dataset, or one that the video is added to.")
@click.option("--models", type=_PATH, help="A dataset, or its models folder. [default: the recording's own]")
@click.option("--calibration", type=_PATH, help="The camera's file, unless there is a scene_camera.json.")
@click.option("--raw", is_flag=True, help="The pictures still have the calibration's distortion.")
@click.option("--depth", type=_PATH, help="Depth images, aligned to the pictures. [default: RECORDING/depth]")
@click.option("--depth-scale", type=float, metavar="MM", help="What one step of those stands for.")
@click.option("--split", type=click.Choice(["train", "val", "test"]), default="test", show_default=True)
@click.option("--scene", type=int, help="Its number in the split. [default: the next]")
def annotate(recording: Path, poses: Path, out: Path, **options: Any) -> None:
    """Label an RGB-D video of a still scene, from rough poses in its first frame."""
    from .. import annotate
    from .console import ConsoleListener

    with ConsoleListener("steps") as listener:
        click.echo(annotate(recording, poses, out, listener=listener, **options).scene)
