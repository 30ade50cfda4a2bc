"""Where the rig is in each view: on a sphere or fixed, and never under the floor or inside an object."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import RunError
from ..geometry.camera import NEAR_M
from ..geometry.convex import distance
from ..geometry.poses import invert, look_at, nearest_rigid, rigid, rotation_about, transform
from ..geometry.sphere import direction, fibonacci_lattice, grid_lattice
from ..models.collision import colliders_of
from ..models.model import Model
from ..recipe.cameras import CameraSpec, FixedPose, Sphere
from ..recipe.distributions import Distribution, uniform
from .terrain import Terrain

_CLEARANCE_M = 2 * NEAR_M
# Among scenery a blocked camera is drawn again, and in a cramped place nearer each time.
_DRAWS_BEFORE_NEARING, _MOST_DRAWS = 60, 200


def place_rig(
    spec: CameraSpec,
    models: Sequence[Model],
    labelled: int,
    world_from_models: np.ndarray,
    has_floor: bool,
    terrain: Terrain | None,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """`world_from_rig` for each view. The first `labelled` models are the ones to frame."""
    if spec.pose:
        return [_lifted(spec, _jittered(spec.pose, rng), has_floor) for _ in world_from_models]
    sphere = spec.sphere
    subjects = models[: labelled or len(models)]
    distances = distances_for(spec, subjects, world_from_models)

    def rig_at(across: float, upward: float, poses: np.ndarray, nearing: float = 1) -> np.ndarray:
        azimuth_deg, elevation_deg = sphere.azimuth.quantile(across), elevation_at(sphere, upward)
        distance_m, roll_deg = nearing * distances.draw(rng), sphere.roll.draw(rng)
        target = np.zeros(3)
        if sphere.aim == "objects" and subjects:
            target[2] = max(np.median(_centres(subjects, poses)[:, 2]), 0)
        while True:
            eye = distance_m * direction(azimuth_deg, elevation_deg)
            eye[2] = max(eye[2], _CLEARANCE_M) if has_floor else eye[2]
            # Objects that are still high up in their fall must not turn the camera to the sky.
            rig = look_at(eye, np.minimum(target, distance_m / 3), roll_deg, azimuth_deg)
            rig = _lifted(spec, rig, has_floor)
            if not _inside_something(spec, rig, models, poses):
                return rig
            distance_m *= 1.05

    rigs = []
    for (across, upward), poses in zip(lattice(sphere, len(world_from_models), rng), world_from_models, strict=True):
        rig, draws = rig_at(across, upward, poses), 0
        while terrain and not all(terrain.sees(eye, 2 * _CLEARANCE_M) for eye in eyes(spec, rig)):
            if (draws := draws + 1) > _MOST_DRAWS:
                raise RunError(f"no camera can see {terrain.name} past the scenery; move it, or widen camera.sphere")
            rig = rig_at(rng.random(), rng.random(), poses, 0.98 ** max(draws - _DRAWS_BEFORE_NEARING, 0))
        rigs.append(rig)
    return rigs


def distances_for(spec: CameraSpec, subjects: Sequence[Model], world_from_models: np.ndarray) -> Distribution:
    # In a fall, where they are closest together: not while they tower at the start, nor once some have rolled away.
    fits = (_fitted_distance(spec, subjects, poses) for poses in np.unique(world_from_models, axis=0))
    return spec.sphere.distance or min(fits, key=lambda fit: fit.high)


def eyes(spec: CameraSpec, world_from_rig: np.ndarray) -> np.ndarray:
    return np.array([transform(world_from_rig, member.rig_from_camera[:3, 3]) for member in spec.members])


def lattice(sphere: Sphere, views: int, rng: np.random.Generator) -> np.ndarray:
    """Shares of the azimuth and elevation ranges."""
    if sphere.sampling == "fibonacci":
        return fibonacci_lattice(views)
    if sphere.sampling == "grid":
        return grid_lattice(views, *(angle.high - angle.low for angle in (sphere.azimuth, sphere.elevation)))
    # From a generator of its own, so that more views leave the first ones as they were.
    return rng.spawn(1)[0].random((views, 2))


def elevation_at(sphere: Sphere, share: float) -> float:
    elevation = sphere.elevation
    if sphere.sampling in ("random", "fibonacci") and elevation.kind == "uniform":
        low, high = math.sin(math.radians(elevation.low)), math.sin(math.radians(elevation.high))
        return math.degrees(math.asin(low + share * (high - low)))
    return elevation.quantile(share)


def _centres(models: Sequence[Model], poses: np.ndarray) -> np.ndarray:
    return np.array([transform(pose, model.centre_m) for model, pose in zip(models, poses, strict=False)])


def _fitted_distance(spec: CameraSpec, models: Sequence[Model], poses: np.ndarray) -> Distribution:
    """From where the objects overfill the picture a little to where they fill half of it."""
    if not models:
        return uniform(0.5, 1.5)
    centres = _centres(models, poses)
    offsets = np.linalg.norm(centres - (0, 0, np.median(centres[:, 2])), axis=1)
    # A stray that rolled far away does not count.
    radius_m = np.quantile(offsets + [model.diagonal_m / 2 for model in models], 0.75)
    lens = spec.lens
    half_view = math.atan(math.sqrt(lens.width / lens.fx * lens.height / lens.fy) / 2)
    filling_m = max(radius_m / math.sin(half_view), radius_m + 2 * _CLEARANCE_M)
    # The largest object fits across the picture's shorter side.
    narrow_view = math.atan(min(lens.width / lens.fx, lens.height / lens.fy) / 2)
    filling_m = max(filling_m, 0.6 * max(model.diagonal_m for model in models) / math.sin(narrow_view))
    if spec.stereo_pair:
        # Any nearer, and the second camera would look past the objects.
        filling_m = max(
            filling_m, 3 * float(np.linalg.norm(spec.stereo_pair[1].rig_from_camera[:3, 3])) * lens.fx / lens.width
        )
    return uniform(0.8 * filling_m, 1.4 * filling_m)


def _jittered(pose: FixedPose, rng: np.random.Generator) -> np.ndarray:
    towards, axis = rng.normal(size=(2, 3))
    shift = towards / np.linalg.norm(towards) * pose.jitter.position * rng.random() ** (1 / 3)
    turn = rotation_about(axis, pose.jitter.angle * rng.random() ** (1 / 3))
    return nearest_rigid(np.array(pose.world_from_camera)) @ rigid(turn, shift)


def _lifted(spec: CameraSpec, world_from_rig: np.ndarray, has_floor: bool) -> np.ndarray:
    lift_m = max(_CLEARANCE_M - eyes(spec, world_from_rig)[:, 2].min(), 0) if has_floor else 0
    return rigid(translation=(0, 0, lift_m)) @ world_from_rig


def _inside_something(spec: CameraSpec, world_from_rig: np.ndarray, models: Sequence[Model], poses: np.ndarray) -> bool:
    centres = _centres(models, poses).reshape(-1, 3)
    reach_m = np.array([model.diagonal_m / 2 + _CLEARANCE_M for model in models])
    return any(
        distance(transform(invert(poses[k]), eye)[None], colliders_of(models)[k].points) < _CLEARANCE_M
        for eye in eyes(spec, world_from_rig)
        for k in np.flatnonzero(np.linalg.norm(centres - eye, axis=1) < reach_m)
    )
