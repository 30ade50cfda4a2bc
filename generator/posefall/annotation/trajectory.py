"""All cameras and objects at once, by sparse least squares."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial.transform import Rotation

from ..fitting.normal_equations import motion
from ..fitting.scan import Surfels
from ..geometry.poses import invert
from .constraints import Body

_SLACKS_M = (0.004, 0.002, 0.001, *[0] * 7)
# As if each pose were held in place by a point or so, which keeps still what nothing else decides.
DAMPING = np.array([0.001] * 3 + [0.5] * 3)


@dataclass
class Station:
    """What is kept of one frame."""

    world_from_camera: np.ndarray
    surfels: list[Surfels]  # near each object
    # From the scene's shape: an earlier station, this one's pose in that one's frame, and the 6x6 weight of that.
    link: tuple[int, np.ndarray, np.ndarray] | None = None
    is_tracked: bool = True


@dataclass
class Trajectory:
    """The world's origin is among the objects, and all small turns are about it."""

    bodies: list[Body]
    world_from_models: list[np.ndarray]
    stations: list[Station] = field(default_factory=list)

    def optimise(self) -> None:
        for slack_m in _SLACKS_M:
            steps = self._steps(slack_m)
            moves = [motion(step, np.zeros(3)) for step in steps]
            self.world_from_models = [move @ pose for move, pose in zip(moves, self.world_from_models, strict=False)]
            for station, move in zip(self.stations, moves[len(self.bodies) :], strict=True):
                station.world_from_camera = move @ station.world_from_camera

    def _steps(self, slack_m: float) -> np.ndarray:
        """The objects' and then the cameras'. Each system is about the difference of two of them."""
        pairs, systems, first = [], [], len(self.bodies)
        for number, station in enumerate(self.stations, first):
            for k, (body, seen) in enumerate(zip(self.bodies, station.surfels, strict=True)):
                pairs.append((number, k))
                systems.append(body.system(seen, station.world_from_camera, self.world_from_models[k], slack_m))
            if station.link:
                earlier, earlier_from_camera, weight = station.link
                way = self.stations[earlier].world_from_camera @ earlier_from_camera @ invert(station.world_from_camera)
                pairs.append((number, first + earlier))
                systems.append(
                    np.c_[weight, weight @ np.append(Rotation.from_matrix(way[:3, :3]).as_rotvec(), way[:3, 3])]
                )
        stack, count = np.array(systems), first + len(self.stations)
        signs = sparse.coo_array((np.tile([1, -1], len(pairs)), (np.arange(len(pairs)).repeat(2), np.ravel(pairs))))
        differences = sparse.kron(signs, np.eye(6), "csr")
        weights = sparse.bsr_array((stack[:, :, :6], np.arange(len(stack)), np.arange(len(stack) + 1)))
        normal = differences.T @ weights @ differences + sparse.diags_array(np.tile(DAMPING, count))
        # The default ordering would take the objects first, and so join every frame to every other.
        factors = splu(normal.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return factors.solve(differences.T @ stack[:, :, 6].ravel()).reshape(count, 6)
