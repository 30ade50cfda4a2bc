"""Follows the camera from frame to frame."""

from collections.abc import Callable, Iterator, Sequence
from itertools import repeat

import numpy as np

from ..dataset.reader import StoredModel
from ..fitting.icp import refined
from ..fitting.normal_equations import motion
from ..fitting.scan import Scan, Surfels
from ..geometry.poses import invert, rigid, transform
from .constraints import SCENE_WEIGHT, Body, scene_system
from .placing import is_held, overall_verdict, placed
from .trajectory import DAMPING, Station, Trajectory
from .verdict import Verdict, judged

_SLACKS_M = np.append(np.geomspace(0.04, 0.002, 10), [0, 0])
_SCENE_POINTS = 2500
_SECOND_LOOKS, _KEPT_SLACK_M = 5, 0.008


class Tracker:
    def __init__(self, scan: Scan, rough: Sequence[tuple[StoredModel, np.ndarray]]) -> None:
        self._models = [model for model, _ in rough]
        bodies = {model: Body(model) for model in self._models}
        poses = [placed(model, [(scan, np.eye(4))], pose) for model, pose in rough]
        centres_m = [transform(pose, model.pivot_m) for model, pose in zip(self._models, poses, strict=True)]
        world_from_camera = rigid(None, -np.mean(centres_m, axis=0))
        self.trajectory = Trajectory(
            [bodies[model] for model in self._models], [world_from_camera @ one for one in poses]
        )
        self.trajectory.stations.append(
            Station(world_from_camera, self._surfels(scan, world_from_camera, _KEPT_SLACK_M))
        )
        self._rough = [world_from_camera @ pose for _, pose in rough]
        # The last frame whose pose is trusted, and the camera's move up to it.
        self._last, self._last_scan, self._move = 0, scan, np.eye(4)

    def camera_from_models(self, world_from_camera: np.ndarray) -> list[np.ndarray]:
        return [invert(world_from_camera) @ pose for pose in self.trajectory.world_from_models]

    def verdict(self, scan: Scan, world_from_camera: np.ndarray) -> Verdict:
        return judged(scan, self._models, self.camera_from_models(world_from_camera))

    def add(self, scan: Scan) -> None:
        stations, seen = self.trajectory.stations, scan.sample(np.array([0, 0, np.inf, np.inf]), _SCENE_POINTS)
        world_from_last, tried = stations[self._last].world_from_camera, []
        wanted = 0.7 * self.verdict(self._last_scan, world_from_last).merit.sum()
        for start in self._starts(scan, world_from_last):
            pose, scene = self._aligned(scan, seen, start, world_from_last)
            tried.append((verdict := self.verdict(scan, pose), pose, scene))
            if verdict.is_confirmed and verdict.merit.sum() >= wanted:
                break
        verdict, pose, scene = max(tried, key=lambda one: (one[0].is_confirmed, one[0].merit.sum()))
        # The shifts' part of a system adds up to its points' weights.
        is_bridged = verdict.is_silent and np.trace(scene[3:, 3:]) > SCENE_WEIGHT / 2
        if not (verdict.is_confirmed or is_bridged):
            # It says nothing about the objects, and the next frame starts from the last good one.
            stations.append(Station(pose, [seen.where(slice(0))] * len(self._models), is_tracked=False))
            self._move = np.eye(4)
            return
        self._move = invert(world_from_last) @ pose
        # The link is the scene's own word, without the objects' share in the pose.
        own = motion(np.linalg.solve(scene[:, :6] + np.diag(DAMPING), scene[:, 6]), np.zeros(3)) @ pose
        link = (self._last, invert(world_from_last) @ own, scene[:, :6])
        stations.append(Station(pose, self._surfels(scan, pose, _KEPT_SLACK_M), link))
        self._last, self._last_scan = len(stations) - 1, scan

    def finish(self, scan_of: Callable[[int], Scan]) -> list[bool]:
        """Optimises all poses together, and says for each object whether depth holds it in its place.

        `scan_of` reads a frame again.
        """
        stations, poses, moved = self.trajectory.stations, self.trajectory.world_from_models, False
        tracked = [number for number, station in enumerate(stations) if station.is_tracked]
        chosen = {tracked[k] for k in np.linspace(0, len(tracked) - 1, _SECOND_LOOKS).astype(int)}
        looks = [(scan_of(number), invert(stations[number].world_from_camera)) for number in sorted(chosen)]
        # An object that the first frame shows badly may fit better as other frames have it.
        for k, model in enumerate(self._models):
            if not overall_verdict(model, looks, poses[k]).is_plain[0]:
                better = placed(model, looks, self._rough[k], poses[k])
                poses[k], moved = better, moved or better is not poses[k]
        for number in tracked if moved else ():
            station = stations[number]
            station.surfels = self._surfels(scan_of(number), station.world_from_camera, _KEPT_SLACK_M)
        self.trajectory.optimise()
        looks = [
            (scan, invert(stations[k].world_from_camera)) for (scan, _), k in zip(looks, sorted(chosen), strict=True)
        ]
        return [is_held(*one) for one in zip(self._models, repeat(looks), self.trajectory.world_from_models)]

    def _starts(self, scan: Scan, world_from_last: np.ndarray) -> Iterator[np.ndarray]:
        """The likeliest first. After a jump, any one object that ICP finds again places the camera."""
        yield world_from_last @ self._move
        yield world_from_last
        lying = zip(
            self._models, self.trajectory.world_from_models, self.camera_from_models(world_from_last), strict=True
        )
        for model, world_from_model, pose in sorted(lying, key=lambda one: -one[0].radius_m)[:_SECOND_LOOKS]:
            yield world_from_model @ invert(refined(model, scan.camera, scan.depth_m, pose).camera_from_model)

    def _surfels(self, scan: Scan, world_from_camera: np.ndarray, slack_m: float) -> list[Surfels]:
        poses = self.camera_from_models(world_from_camera)
        return [
            body.surfels_near(scan, pose, slack_m) for body, pose in zip(self.trajectory.bodies, poses, strict=True)
        ]

    def _aligned(
        self, scan: Scan, seen: Surfels, pose: np.ndarray, world_from_last: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """With the scene's system there."""
        for number, slack_m in enumerate(_SLACKS_M):
            if not number % 6:
                near = [one.where(slice(None, None, 3)) for one in self._surfels(scan, pose, slack_m)]
            system = scene_system(seen, pose, self._last_scan, world_from_last, slack_m)
            for body, own, place in zip(self.trajectory.bodies, near, self.trajectory.world_from_models, strict=True):
                system += body.system(own, pose, place, min(slack_m, body.model.radius_m / 2))
            pose = motion(np.linalg.solve(system[:, :6] + np.diag(DAMPING), system[:, 6]), np.zeros(3)) @ pose
        return pose, scene_system(seen, pose, self._last_scan, world_from_last, 0)
