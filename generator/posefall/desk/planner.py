"""Answers the panel's one question: what does this text, with these edits, make of that scene and view?"""

import itertools
import math
import shutil
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from ..blender.showroom import Showroom
from ..dataset.annotations import info_entry
from ..errors import InputError
from ..geometry.camera import RigCamera
from ..geometry.poses import transform
from ..labels.masks import label_view
from ..labels.window import image_window
from ..models.model import cuboid_edges
from ..picture.backdrops import backdrop_pixels
from ..plan.assets import Assets
from ..plan.cameras import distances_for
from ..plan.placing import spawn_size
from ..plan.randomness import SceneSeed
from ..plan.scene import Scene, View
from ..recipe.controls import controls_for, values_of
from ..recipe.editing import with_edits
from ..recipe.loading import load_recipe
from ..recipe.schema import Recipe
from ..report.overlay import object_color
from ..runner.gathering import load_assets
from ..runner.summary import estimate
from . import guides
from .choosing import RecordingPhysics, scene_at, scene_counts

if TYPE_CHECKING:
    from .server import Office

_FPS, _FRAMES_PER_SETTLING_STEP = 24, 4
_MOST_CAMERAS_DRAWN = 200
# Blender's undo goes back 32 steps, unless the user has set more.
_PREVIEWS_KEPT = 40
_CAMERA_SIZE = 0.07  # of its distance


@dataclass(frozen=True, eq=False)
class _Staged:
    scene: Scene
    frames: np.ndarray  # on the timeline, of each view
    facts: dict[str, Any]


class Planner:
    def __init__(self, office: "Office") -> None:
        self._office, self._physics, self._numbers = office, RecordingPhysics(), itertools.count()
        self._showroom: Showroom | None = None
        self._loaded: tuple[tuple[str, str], Recipe, Assets] | None = None
        self._staged: tuple[tuple[Assets, str, int], _Staged] | None = None
        self._described: list[str] = []

    def plan(
        self, path: str, text: str, edits: dict[str, str], keys: list[str], place: dict[str, Any], afresh: bool
    ) -> None:
        """`place` is split, number, view and camera, each of which is brought into its range."""
        tell = self._office.tell
        if keys != self._described:
            tell(controls=controls_for(keys))
            self._described = keys
        refused = []
        for key, yaml in edits.items():
            try:
                text = with_edits(text, {key: yaml}, path)
            except InputError as error:
                refused.append(error)
        tell(text=text)
        recipe = load_recipe(path, text=text)
        tell(values=values_of(recipe, keys))
        if refused:
            raise refused[0]
        if afresh or not self._loaded or self._loaded[0] != (path, text):
            known = self._loaded[1:] if self._loaded and not afresh else None
            tell(status="Loading models")
            self._loaded = (path, text), recipe, load_assets(recipe, self._office.worker_command, known)
        _, recipe, assets = self._loaded
        counts = scene_counts(recipe, assets)
        split = place["split"] if place["split"] in counts else next(iter(counts))
        number = place["number"] % counts[split]
        if not self._staged or self._staged[0] != (assets, split, number):
            tell(status="Arranging the scene")
            self._staged = None
            self._staged = (assets, split, number), self._stage(recipe, assets, split, number)
        staged = self._staged[1]
        view = place["view"] % len(staged.scene.views)
        camera = place["camera"] % len(staged.scene.views[view].rig)
        place = {"split": split, "number": number, "view": view, "camera": camera}
        tell(preview=staged.facts | {"counts": counts, "place": place} | self._view_facts(staged, view, camera))

    def _stage(self, recipe: Recipe, assets: Assets, split: str, number: int) -> _Staged:
        scene = scene_at(recipe, assets, split, number, self._physics)
        way, falling = self._physics.way, recipe.layout.capture.falling
        poses, shift = np.array([view.world_from_bodies[: way.shape[1]] for view in scene.views]), np.zeros(3)
        if falling and len(way):
            moments, step = np.concatenate([way, poses]), max(round(_FPS / falling.rate), 1)
        else:
            if len(way):
                # The pile was moved over the origin after it had settled, and so is its way there.
                shift[:2] = np.median((poses[0] - way[-1])[:, :2, 3], axis=0)
            moments, step = np.concatenate([way[:-1], poses[:1]]), _FRAMES_PER_SETTLING_STEP
            moments[:-1, :, :3, 3] += shift
        frames = 1 + step * np.arange(len(moments))

        count = next(self._numbers)
        shutil.rmtree(self._office.folder / f"preview{count - _PREVIEWS_KEPT}", ignore_errors=True)
        file = self._office.folder / f"preview{count}" / "scene.blend"
        file.parent.mkdir()
        self._showroom = self._showroom or Showroom(self._office.folder)
        self._showroom.write(scene, moments, frames, falling.rate * step if falling else _FPS, file)
        facts = {
            "file": file,
            "views": len(scene.views),
            "cameras": [
                member.name or ("left" if recipe.camera.stereo_pair else "main") for member in scene.views[0].rig
            ],
            "location": scene.location and scene.location.full_name,
            "estimate": estimate(recipe, assets),
            "objects": [
                {
                    "id": item.obj_id,
                    "name": item.model.name,
                    "size_mm": item.model.size_m * 1000,
                    "symmetry": str(item.model.symmetries),
                }
                for item in assets.catalogue.items
            ],
            **_ranges(recipe, scene, shift),
        }
        return _Staged(scene, np.resize(frames[-len(poses) if falling else -1 :], len(poses)), facts)

    def _view_facts(self, staged: _Staged, index: int, camera: int) -> dict[str, Any]:
        assert self._showroom
        scene, view = staged.scene, staged.scene.views[index]
        member, backdrop = view.rig[camera], None
        if view.backdrop:
            backdrop = staged.facts["file"].with_name(f"backdrop{index}-{camera}.jpg")
            Image.fromarray(backdrop_pixels(view.backdrop, member.camera)).save(backdrop)
        return {
            "frame": staged.frames[index],
            "camera": self._showroom.camera_settings(view, member),
            "distorted": member.camera.distortion is not None,
            "exposure": view.exposure_stops,
            "backdrop": backdrop,
            "rig": transform(scene.blend_from_world, _rig_lines(view)),
            "instances": _instances(scene, view, member),
        }


def _rig_lines(view: View) -> np.ndarray:
    return guides.rig_lines(view.rig, view.world_from_rig, _CAMERA_SIZE * math.hypot(*view.world_from_rig[:3, 3]))


def _ranges(recipe: Recipe, scene: Scene, shift: np.ndarray) -> dict[str, Any]:
    """The guides, in Blender's coordinates; and the values of what the recipe leaves to be fitted."""
    lines = {"cameras": np.concatenate([_rig_lines(view) for view in scene.views[:_MOST_CAMERAS_DRAWN]])}
    fitted: dict[str, list[float]] = {}
    models = [body.model for body in scene.bodies if body.model]
    models = models[: len(models) - bool(recipe.layout.container)]
    if recipe.layout.staged and not recipe.camera.pose:
        moments = np.array([view.world_from_bodies[: len(models)] for view in scene.views])
        distance = distances_for(recipe.camera, models[: scene.labelled or len(models)], moments)
        lines["sphere"] = guides.sphere_lines(recipe.camera.sphere, distance)
        fitted["camera.sphere.distance"] = [distance.low, distance.high]
    # In a container they are poured over all of its floor.
    if recipe.layout.staged and models and (recipe.layout.spawn.radius or not recipe.layout.container):
        radius_m, height_m = spawn_size(
            recipe.layout, models, SceneSeed(recipe.seed, scene.split, scene.number).generator("layout")
        )
        lines["spawn"] = guides.cylinder_lines(radius_m, height_m * (recipe.layout.kind != "upright")) + shift
        fitted |= {"layout.spawn.radius": [radius_m] * 2, "layout.spawn.height": [height_m] * 2}
    return {
        "guides": {name: transform(scene.blend_from_world, own).round(5) for name, own in lines.items()},
        "fitted": fitted,
        "origin": scene.blend_from_world[:3, 3],
        "reach": max(np.linalg.norm(view.world_from_rig[:3, 3]) for view in scene.views),
    }


def _instances(scene: Scene, view: View, member: RigCamera) -> list[dict[str, Any]]:
    labels, found = label_view(member.camera, scene.meshes_in(view, member), scene.labelled), []
    for index, (body, silhouette) in enumerate(zip(scene.bodies, labels.silhouettes, strict=False)):
        assert body.model
        assert body.obj_id is not None
        part = silhouette.window.within(image_window(member.camera))
        found.append(
            {
                "name": body.model.name,
                "color": np.divide(object_color(body.obj_id), 255),
                "box": cuboid_edges(body.model.bounds_m).round(5),
                "visibility": info_entry(silhouette, labels.owners[part] == index, labels.depth_m[part])["visib_fract"],
            }
        )
    return found
