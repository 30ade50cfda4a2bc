"""The mustard bottle's statistics in the two Falling Things recipes, for comparison with that paper's third figure.

The scenes are planned and labelled as `generate` does, but not rendered. POSEFALL_DATA names the folder with
meshes/ycbv.
"""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

import posefall
from measuring import data_option
from posefall import bundle
from posefall.blender.physics import BulletPhysics
from posefall.geometry.poses import invert, transform
from posefall.geometry.viewpoint import angles_deg, view_from_model
from posefall.labels.masks import label_view
from posefall.plan.cast import choose_cast
from posefall.plan.compose import compose_scene
from posefall.plan.randomness import SceneSeed
from posefall.runner.gathering import load_assets

# The azimuth of the scan's label. The paper turned its models to have that at 0.
FRONT_DEG = 159
# Every location five times, as in the paper.
SCENES = 75


def sightings(recipe: posefall.Recipe) -> Iterator[list[float]]:
    """Yaw, pitch, roll, distance, visibility, and the centroid in shares of the picture, from the left camera."""
    assets, camera = load_assets(recipe), recipe.camera.lens.resized(320, 180)
    bottle = next(item for item in assets.catalogue.items if "mustard" in item.model.name)
    casts = (choose_cast(recipe, assets.catalogue, SceneSeed(recipe.seed, "train", k)) for k in range(recipe.scenes))
    numbers = [k for k, cast in enumerate(casts) if any(body.obj_id == bottle.obj_id for body in cast)]
    for number in numbers[:SCENES]:
        scene = compose_scene(recipe, assets, "train", number, BulletPhysics())
        for view in scene.views:
            poses = invert(view.world_from_rig) @ view.world_from_bodies
            meshes = [
                (body.mesh.vertices, body.mesh.faces, pose) for body, pose in zip(scene.bodies, poses, strict=True)
            ]
            labels = label_view(camera, meshes, sum(body.obj_id is not None for body in scene.bodies))
            for k in (k for k, body in enumerate(scene.bodies) if body.obj_id == bottle.obj_id):
                yaw, pitch, roll = angles_deg(view_from_model(poses[k], bottle.model.centre_m))
                centre = transform(poses[k], bottle.model.centre_m)
                visibility = np.count_nonzero(labels.owners == k) / max(labels.silhouettes[k].full_area_px, 1)
                centroid = (camera.project(centre) + 0.5) / (camera.width, camera.height)
                yield [yaw - FRONT_DEG, pitch, roll, float(np.linalg.norm(centre)), visibility, *centroid]


@click.command(help=__doc__)
@data_option
def main(data: Path) -> None:
    for part in ("single", "mixed"):
        recipe = posefall.load_recipe(bundle.RECIPES / f"falling_things_{part}.yaml", [f"objects={data}/meshes/ycbv"])
        rows = np.array(list(sightings(recipe)))
        yaw, pitch, roll, distance_m, visibility, x, y = rows[rows[:, 4] > 0].T
        print(f"{part}: {len(yaw)} sightings of {len(rows)} poses")
        counts = {
            "yaw, in eighths about 0, 45, ...": np.histogram((yaw + 22.5) % 360, 8, (0, 360))[0],
            "pitch, in sixths from -90": np.histogram(pitch, 6, (-90, 90))[0],
            "roll, in eighths about 0, 45, ...": np.histogram((roll + 22.5) % 360, 8, (0, 360))[0],
            "distance under 0.5, to 1.5, over": np.histogram(distance_m, (0, 0.5, 1.5, np.inf))[0],
            "visibility to 25%, to 75%, to 95%, over": np.histogram(visibility, (0, 0.25, 0.75, 0.95, 1))[0],
        }
        for name, parts in counts.items():
            print(f"  {name}: {' '.join(f'{count / len(yaw):.0%}' for count in parts)}")
        print(f"  distance: 98% between {np.quantile(distance_m, 0.01):.2f} and {np.quantile(distance_m, 0.99):.2f} m")
        print(f"  centroid: x {x.mean():.2f} +- {x.std():.2f}, y {y.mean():.2f} +- {y.std():.2f}", flush=True)


if __name__ == "__main__":
    main()
