"""Drops, simulated by Blender's rigid bodies in a scene of their own."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..geometry.poses import nearest_rigid, rescaled, rigid
from ..models.collision import Collider, colliders_of, is_crowd
from ..models.model import Model
from .meshes import add_triangles

_GRAVITY_M_S2 = 9.81
# Bullet is tuned for bodies about one unit across, so every drop is scaled to that, and time with it: a screw and a
# crate are then the same problem. Gravity is weak because Bullet puts still bodies to sleep only after two seconds.
_GRAVITY_UNITS_S2 = 4.0
_SETTLING_FRAME_S = 0.5
_MOST_SETTLING_FRAMES = 120
_STILL_UNITS = 0.004
# How far nine bodies in ten, and all, may still move in two frames.
_TREMBLING_UNITS, _CALMING_FRAMES = (0.05, 0.3), 3
# Bullet multiplies the two bodies' values. More than this makes resting bodies walk.
_FRICTION = 0.6


class _Tuning(NamedTuple):
    linear_damping: float
    angular_damping: float
    steps_per_s: int


# Where only the end matters, bodies fall as if through water, which allows longer steps.
_SETTLING = _Tuning(0.4, 0.55, 80)
_POURING, _CALMING = _Tuning(0.65, 0.7, 44), _Tuning(0.97, 0.99, 120)
_FALLING = _Tuning(0.01, 0.1, 240)


class BulletPhysics:
    def settle(
        self, models: Sequence[Model], world_from_models: np.ndarray, ground: np.ndarray | None
    ) -> np.ndarray | None:
        radii, units_per_m = np.array([one.radius_m for one in colliders_of(models)]), _units_per_m(models)
        crowded, trajectory = is_crowd(models), [world_from_models]
        tuning = _POURING if crowded else _SETTLING
        with _simulation(
            models, world_from_models, ground, _SETTLING_FRAME_S, _MOST_SETTLING_FRAMES, tuning
        ) as moments:
            for poses in moments:
                change = np.abs(poses - trajectory[max(len(trajectory) - 2, 0)])
                trajectory.append(poses)
                moved = (change[:, :3, 3].max(axis=1) + change[:, :3, :3].max(axis=(1, 2)) * radii) * units_per_m
                if len(trajectory) > 5 and moved.max() < _STILL_UNITS:
                    return np.array(trajectory)
                # A large pile trembles for ever, so once nothing falls it is brought to rest.
                if len(trajectory) > 5 and crowded and (np.quantile(moved, (0.9, 1)) < _TREMBLING_UNITS).all():
                    break
            else:
                return None
        with _simulation(models, trajectory[-1], ground, _SETTLING_FRAME_S, _CALMING_FRAMES, _CALMING) as moments:
            return np.array([*trajectory, *moments])

    def fall(
        self,
        models: Sequence[Model],
        world_from_models: np.ndarray,
        step_s: float,
        steps: int,
        ground: np.ndarray | None,
    ) -> np.ndarray:
        frame_s = step_s * math.sqrt(_GRAVITY_M_S2 * _units_per_m(models) / _GRAVITY_UNITS_S2)
        # Blender's frames cannot be arbitrarily long.
        frames_per_step = math.ceil(frame_s)
        frames = steps * frames_per_step
        with _simulation(models, world_from_models, ground, frame_s / frames_per_step, frames, _FALLING) as moments:
            return np.array(list(islice(moments, frames_per_step - 1, None, frames_per_step)))


def _units_per_m(models: Sequence[Model]) -> float:
    radii = [collider.radius_m for collider in colliders_of(models)]
    return 0.5 / math.sqrt(np.median(radii) * min(radii))


@contextmanager
def _simulation(
    models: Sequence[Model], start: np.ndarray, ground: np.ndarray | None, frame_s: float, frames: int, tuning: _Tuning
) -> Iterator[Iterator[np.ndarray]]:
    """Yields `world_from_model`, frame by frame."""
    colliders = colliders_of(models)
    units_per_m = _units_per_m(models)
    scene = bpy.data.scenes.new("Posefall drop")
    made: list[Any] = []
    try:
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            bpy.ops.rigidbody.world_add()
            world = scene.rigidbody_world
            world.collection = bpy.data.collections.new("Posefall bodies")
            made.append(world.collection)
            scene.gravity = (0, 0, -_GRAVITY_UNITS_S2)
            scene.render.fps, scene.render.fps_base = 1, frame_s
            scene.frame_end = world.point_cache.frame_end = frames + 1
            world.substeps_per_frame = math.ceil(frame_s * tuning.steps_per_s)
            world.solver_iterations = 20
            bodies = _add_bodies(scene, colliders, start, ground, units_per_m, tuning, made)

            def moments() -> Iterator[np.ndarray]:
                scene.frame_set(1)
                for frame in range(2, frames + 2):
                    scene.frame_set(frame)
                    graph = scene.view_layers[0].depsgraph
                    poses = [nearest_rigid(np.array(body.evaluated_get(graph).matrix_world)) for body in bodies]
                    yield np.array(
                        [
                            rescaled(pose, 1 / units_per_m) @ rigid(translation=-collider.centre_of_mass)
                            for pose, collider in zip(poses, colliders, strict=True)
                        ]
                    )

            yield moments()
    finally:
        # The scene first: as its simulation ends it reaches into its bodies, and crashes if they are gone.
        bpy.data.scenes.remove(scene)
        bpy.data.batch_remove(made)


def _add_bodies(
    scene: Any,
    colliders: list[Collider],
    start: np.ndarray,
    ground: np.ndarray | None,
    units_per_m: float,
    tuning: _Tuning,
    made: list[Any],
) -> list[Any]:
    shapes: list[tuple[Any, str, float]] = []

    def add(points: np.ndarray, shape: str, margin: float) -> Any:
        mesh = bpy.data.meshes.new("Posefall collider")
        mesh.vertices.add(len(points))
        mesh.vertices.foreach_set("co", points.astype(np.float32).ravel())
        # Numbered, because the order of bodies decides where they land.
        thing = bpy.data.objects.new(f"Posefall body {len(shapes):06d}", mesh)
        made.extend([thing, mesh])
        scene.collection.objects.link(thing)
        scene.rigidbody_world.collection.objects.link(thing)
        shapes.append((thing, shape, margin))
        return thing

    if ground is None:
        half = 60 + 2 * np.abs(start[:, :3, 3]).max() * units_per_m
        floor = add(np.array([[-half, -half, -10], [half, half, 10]]), "BOX", 0.04)
        floor.location.z = -10
    else:
        floor = add(
            ground.reshape(-1, 3) * units_per_m, "MESH", min(one.tolerance_m for one in colliders) * units_per_m / 2
        )
        add_triangles(floor.data, np.arange(3 * len(ground)))
        floor.data.update(calc_edges=True)
    bodies, children = [], []
    for collider, pose in zip(colliders, start, strict=True):
        # The margin lies outside the pieces, and makes up for the part of the mesh that does.
        margin = 0.75 * collider.tolerance_m * units_per_m
        pieces = [(piece - collider.centre_of_mass) * units_per_m for piece in collider.pieces]
        body = add(np.concatenate(pieces), "CONVEX_HULL" if len(pieces) == 1 else "COMPOUND", margin)
        body.matrix_world = rescaled(pose @ rigid(translation=collider.centre_of_mass), units_per_m).T.tolist()
        for piece in pieces if len(pieces) > 1 else []:
            children.append((add(piece, "CONVEX_HULL", margin), body))
        bodies.append(body)
    # Evaluating the scene gives every member of the collection its rigid body, far faster than an operator each.
    scene.frame_set(1)
    for thing, shape, margin in shapes:
        settings = thing.rigid_body
        settings.collision_shape, settings.mesh_source = shape, "BASE"
        settings.use_margin, settings.collision_margin = True, margin
        settings.friction = _FRICTION
        settings.linear_damping, settings.angular_damping = tuning.linear_damping, tuning.angular_damping
        settings.use_deactivation = True
        settings.deactivate_linear_velocity, settings.deactivate_angular_velocity = 0.05, 0.1
    floor.rigid_body.type = "PASSIVE"
    # Only now that their parents are compounds: before, each would depend on the simulation that it is part of.
    for child, parent in children:
        child.parent = parent
    return bodies
