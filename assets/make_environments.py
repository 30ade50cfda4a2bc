"""Makes assets/environments, and from them the pictures in assets/backgrounds."""

import json
import tempfile
from pathlib import Path

from PIL import Image

import posefall
from posefall import bundle
from sets import forest, kitchen, temple
from sets.building import Set

# Two views of every location. A recipe must be able to place an object, but these scenes all but never do.
_BACKGROUNDS = {
    "scenes": 15,
    "views": 2,
    "splits": {"train": 1},
    "objects": {"path": "bundled:parts/nut.stl", "unit": "mm"},
    "layout": {"count": {"choice": [0] * 999 + [1]}},
    "distractors": None,
    "background": {"kind": "blend", "light": [0.7, 1.2]},
    "lights": {"lamps": None},
    "camera": {"size": [640, 480], "sphere": {"azimuth": [-70, 70], "elevation": [10, 45], "distance": [0.9, 2]}},
}


def make_environments(scratch: Path) -> None:
    for name, module in (("kitchen", kitchen), ("temple", temple), ("forest", forest)):
        place = Set(scratch)
        module.build(place)
        place.save(bundle.ENVIRONMENTS / f"{name}.blend")


def make_backgrounds(scratch: Path) -> None:
    (scratch / "recipe.yaml").write_text(json.dumps(_BACKGROUNDS))
    dataset = posefall.generate(posefall.load_recipe(scratch / "recipe.yaml"), scratch / "views")
    for frame in dataset.frames():
        if not frame.instances:
            Image.fromarray(frame.rgb()).save(
                bundle.BACKGROUNDS / f"{frame.image_id:02d}.jpg", quality=80, optimize=True
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make_environments(Path(folder))
        make_backgrounds(Path(folder))
