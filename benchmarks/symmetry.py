"""PoseCNN's analysis of its two losses: trains on a plain block with each, and counts the errors of rotation.

The block looks the same after a half turn, so an error of 180 degrees is as good as none. Run again, it resumes.
"""

import json
from pathlib import Path
from typing import Any

import click
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

import posefall
from posefall.cli.console import ConsoleListener

RECIPE = {
    "scenes": 75,
    "views": 16,
    "splits": {"train": 0.8, "test": 0.2},
    # No symmetry is stated, since ShapeMatch-Loss is to need none.
    "objects": {"path": "block.stl", "unit": "mm", "symmetry": "none", "material": {"color": [0.7, 0.4, 0.15]}},
    "distractors": None,
    "layout": {"kind": "upright", "count": 1},
    "background": "ground",
    "camera": {"size": [96, 96], "fov": 25, "sphere": {"elevation": [25, 50], "distance": [0.5, 0.6]}},
    "renderer": {"quality": "draft"},
}
_EDGES_DEG, _NEAR_DEG = np.arange(0, 181, 20), 20


@click.command(help=__doc__)
@click.option("--out", default="datasets/symmetry", show_default=True, type=click.Path(path_type=Path))
@click.option("--images", default=5000, show_default=True)
@click.option(
    "--backbone", default="timm/resnet18.tv_in1k", show_default=True, help="The paper's is timm/vgg16.tv_in1k."
)
def main(out: Path, images: int, backbone: str) -> None:
    out.mkdir(parents=True, exist_ok=True)
    trimesh.creation.box((160, 70, 45)).export(out / "block.stl")
    with ConsoleListener() as listener:
        dataset = posefall.generate(
            posefall.load_recipe(out / "block", text=json.dumps(RECIPE)), out / "block", listener=listener
        )
    print("loss ", *(f"{edge:>4}" for edge in _EDGES_DEG[1:]), f" within {_NEAR_DEG} degrees of 0 or 180")
    for loss in ("shape", "pose"):
        with ConsoleListener("images") as listener:
            options: dict[str, Any] = {"preset": "paper", "loss": loss, "backbone": backbone}
            predictor = posefall.train(
                "posecnn", dataset, out / loss, images=images, batch_size=4, listener=listener, **options
            )
        turns = [
            one.camera_from_model[:3, :3].T @ frame.instances[0].camera_from_model[:3, :3]
            for frame in dataset.frames("test")
            for one in predictor.predict(frame.rgb(), frame.camera, min_score=0)[:1]
            if one.camera_from_model is not None
        ]
        errors_deg = np.degrees(Rotation.from_matrix(turns).magnitude())
        near = np.mean(np.minimum(errors_deg, 180 - errors_deg) < _NEAR_DEG)
        print(f"{loss:5}", *(f"{count:>4}" for count in np.histogram(errors_deg, _EDGES_DEG)[0]), f" {near:.2f}")


if __name__ == "__main__":
    main()
