"""The viewpoint paper's training sets and synthetic test sets, for the objects and the camera of a real dataset."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import posefall
from posefall import Dataset, bundle
from posefall.cli.console import ConsoleListener
from posefall.dataset.selection import chosen_scenes, split_chunks


@dataclass(frozen=True)
class PaperData:
    real: Path
    split: str | None
    test_scenes: list[int] | None
    background: dict[str, Any]
    out: Path
    settings: tuple[str, ...]  # for all recipes

    def detection(self, realism: str, frames: int, size: tuple[int, int] | None = None) -> Dataset:
        """At the real set's distances and focal length. A smaller `size` is the middle of its picture."""
        dataset = posefall.open_dataset(self.real)
        split, chunks = split_chunks(dataset, self.split)
        shown = [one for chunk in chosen_scenes(chunks, self.test_scenes) for one in dataset.read_chunk(split, chunk)]
        distances_m = [np.linalg.norm(one.camera_from_model[:3, 3]) for frame in shown for one in frame.instances]
        lens = shown[0].camera
        width, height = size or (lens.width, lens.height)
        camera = {
            "size": [width, height],
            "intrinsics": {"fx": lens.fx, "fy": lens.fy, "cx": (width - 1) / 2, "cy": (height - 1) / 2},
            "sphere": {"distance": np.quantile(distances_m, (0.02, 0.98)).round(3).tolist()},
        }
        keys = {"scenes": frames, "splits": {"train": 1}, "background": self.background, "camera": camera}
        return self._generated(f"detection_{realism}_realism", realism, keys)

    def twin(self, realism: str) -> Dataset:
        layout = {"kind": "replay", "dataset": self.real, "split": self.split, "scenes": self.test_scenes}
        return self._generated(f"detection_{realism}_realism", f"{realism}_twin", {"layout": layout})

    def crops(self, obj_ids: list[int], per_object: int) -> Dataset:
        """Labelled with the true angles alone, as the paper's are, so that a near symmetry can be told apart."""
        keys: dict[str, Any] = {"layout": {"per_object": per_object}, "background": self.background}
        keys["labels"] = {"viewpoint": {"symmetry": False}}
        return self._generated("viewpoints", "crops", keys | {"objects": {"path": self._models, "ids": obj_ids}})

    @property
    def _models(self) -> Path:
        return next(iter(posefall.open_dataset(self.real).models.values())).path.parent

    def _generated(self, parent: str, name: str, keys: dict[str, Any]) -> Dataset:
        text = json.dumps({"extends": bundle.RECIPES / f"{parent}.yaml", "objects": self._models} | keys, default=str)
        with ConsoleListener() as listener:
            return posefall.generate(
                posefall.load_recipe(name, self.settings, text=text), self.out / name, listener=listener
            )
