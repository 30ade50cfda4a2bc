"""Lines for the viewport, as Nx2x3 in the world: where cameras and objects may be, and where they are."""

import numpy as np

from ..geometry.camera import RigCamera
from ..geometry.poses import transform
from ..geometry.sphere import direction
from ..recipe.cameras import Sphere
from ..recipe.distributions import Distribution

_STEP_DEG, _DEG_BETWEEN_LINES = 5, 30


def _path(points: np.ndarray) -> np.ndarray:
    return np.stack([points[:-1], points[1:]], axis=1)


def _spaced(angle: Distribution, most_deg: float) -> np.ndarray:
    return np.linspace(angle.low, angle.high, int(np.ceil((angle.high - angle.low) / most_deg)) + 1)


def sphere_lines(sphere: Sphere, distance: Distribution) -> np.ndarray:
    """A net over the farthest shell, the outline of the nearest, and struts between them."""
    azimuths, elevations = (_spaced(angle, _DEG_BETWEEN_LINES) for angle in (sphere.azimuth, sphere.elevation))
    rings = [_path(np.array([direction(a, e) for a in _spaced(sphere.azimuth, _STEP_DEG)])) for e in elevations]
    arcs = [_path(np.array([direction(a, e) for e in _spaced(sphere.elevation, _STEP_DEG)])) for a in azimuths]
    has_ends = np.ptp(azimuths) < 360
    near = [rings[0], rings[-1], *[arcs[0], arcs[-1]] * int(has_ends)]
    struts = np.array([direction(a, e) for a in azimuths for e in elevations[[0, -1]]])[:, None]
    far = np.concatenate([*rings, *arcs]) * distance.high
    return np.concatenate([far, np.concatenate(near) * distance.low, struts * [[distance.low], [distance.high]]])


def cylinder_lines(radius_m: float, height_m: float) -> np.ndarray:
    ring = np.array([direction(azimuth, 0) for azimuth in range(0, 361, _STEP_DEG)]) * radius_m
    top = ring + np.array([0, 0, height_m])
    return np.concatenate([_path(ring), _path(top), np.stack([ring, top], axis=1)[:: 45 // _STEP_DEG]])


def rig_lines(rig: tuple[RigCamera, ...], world_from_rig: np.ndarray, depth_m: float) -> np.ndarray:
    """Each camera's pyramid, with a peak on its upper side, and a line to it from the first camera."""
    lines = []
    for member in rig:
        camera = member.camera.without_distortion()
        shares = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0), (0.5, -0.25), (1, 0)])
        rim = camera.unproject(shares * (camera.width, camera.height) - 0.5, depth_m)
        own = np.concatenate([_path(rim), np.stack([rim[:4], 0 * rim[:4]], axis=1)])
        lines += [transform(member.rig_from_camera, own), np.array([[(0, 0, 0), member.rig_from_camera[:3, 3]]])]
    return transform(world_from_rig, np.concatenate(lines))
