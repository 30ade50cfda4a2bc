"""What the add-on has done in a process of its own, which then ends."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..blender.extracting import write_background, write_models
from ..dataset.opening import open_dataset
from ..listener import Listener
from ..machine import usable_cores
from ..recipe.controls import short_path
from ..recipe.loading import load_recipe
from ..recipe.rewriting import data_of
from ..recipe.schema import Recipe
from ..report.page import write_report
from ..runner import generating
from ..runner.gathering import load_assets
from ..runner.studio import Studio
from .choosing import RecordingPhysics, scene_at
from .pictures import pictures_of

if TYPE_CHECKING:
    from .server import Office

_LOCATION, _BACKGROUND = "3D cursor", "background.blend"


def render(office: "Office", path: str, text: str, place: dict[str, Any], engine: str) -> None:
    recipe = load_recipe(path, [f"renderer.engine={engine}"], text=text)
    assets, studio = load_assets(recipe, office.worker_command), Studio(office.folder, lambda scene: None)
    scene = scene_at(recipe, assets, place["split"], place["number"], RecordingPhysics())
    view = scene.views[place["view"]]
    office.tell(status=studio.start(recipe.renderer, usable_cores(), recipe.layout.kind == "single"))
    studio.take(recipe, assets)
    member = view.rig[place["camera"]]
    pictures = pictures_of(scene, view, member, studio.picture(scene, (place["view"], member)), recipe.labels.viewpoint)
    for name, picture in pictures.items():
        picture.save(office.folder / f"{name}.png", compress_level=1)
    office.tell(pictures={name: office.folder / f"{name}.png" for name in pictures})


def generate(office: "Office", path: str, out: str, replace: bool) -> None:
    class Teller(Listener):
        def progress(self, frames_done: int, frames_total: int) -> None:
            office.tell(progress=[frames_done, frames_total])

    if hasattr(os, "nice"):
        os.nice(10)  # so that the user's Blender keeps its share of the cores
    generating.generate(
        load_recipe(path), out, replace=replace, listener=Teller(), worker_command=office.worker_command
    )


def report(office: "Office", out: str) -> None:
    office.tell(report=write_report(open_dataset(out)))


def take_models(office: "Office", path: str, text: str, snapshot: str, scene: str, names: list[str]) -> None:
    folder = _assets_folder(path)
    files = write_models(Path(snapshot), scene, names, folder / "models")
    if (folder / _BACKGROUND).exists():
        write_background(folder / _BACKGROUND, None, folder / _BACKGROUND, names, None)
    entries = [{"path": short_path(file, folder.parent), "name": name} for name, file in files.items()]
    # Taken again, an object keeps its id, its material and the like.
    written = data_of(text, path).get("objects")
    earlier = [entry for entry in (written if isinstance(written, list) else [written]) if isinstance(entry, dict)]
    entries = [entry | next((old for old in earlier if old.get("path") == entry["path"]), {}) for entry in entries]
    office.tell(edits={"objects": json.dumps(entries, ensure_ascii=False)})


def take_background(office: "Office", path: str, text: str, snapshot: str, scene: str) -> None:
    folder = _assets_folder(path)
    write_background(
        Path(snapshot), scene, folder / _BACKGROUND, _taken_models(load_recipe(path, text=text), folder), _LOCATION
    )
    entry = {"kind": "blend", "path": short_path(folder / _BACKGROUND, folder.parent), "locations": [_LOCATION]}
    office.tell(edits={"background": json.dumps(entry, ensure_ascii=False)})


def _assets_folder(recipe: str) -> Path:
    return Path(recipe).with_name(f"{Path(recipe).stem}_assets")


def _taken_models(recipe: Recipe, folder: Path) -> list[str]:
    return [entry.name for entry in recipe.objects if entry.name and entry.path[0].is_relative_to(folder)]
