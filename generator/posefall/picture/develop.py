"""One picture, from its exposure: clean light times sharp surfaces, then the tone curve and any photograph."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.ndimage import distance_transform_edt

from ..geometry.camera import Camera, RigCamera
from ..geometry.poses import invert
from ..labels.masks import bounding_window
from ..labels.raster import lens_of
from ..labels.window import Window, image_window
from ..models.material import PROBE_GREY
from ..plan.scene import Scene, View
from .backdrops import backdrop_pixels
from .denoiser import cleaned_guides, denoise
from .exposure import Exposure, Light, Patch, Tiles
from .gathering import gathered_light
from .open_light import shade
from .quality import Quality, surface_camera
from .resolving import resolve, spread
from .sharing import pooled_diffuse
from .surfaces import ALBEDO_ONE, NORMAL_ONE, SKY, Geometry, sample_surfaces
from .toning import shown
from .warping import through_lens

_NO_BODY = -2
_MARGIN_PX = 12
_ONE_BODY = np.array([1, 0], np.float32)  # is drawn, and not the sky
_SAMPLES_FOR_CLEAN_GUIDES = 64


def develop(exposure: Exposure | Tiles, scene: Scene, view: View, member: RigCamera) -> np.ndarray:
    """HxWx3 sRGB bytes."""
    pinhole = member.camera.pinhole
    image = image_window(pinhole)
    if isinstance(exposure, Tiles):
        rgba = _lit_crop(exposure, scene, view, pinhole)
    elif exposure.light is None:
        rgba = np.zeros((*image.shape, 4), np.float32)
    else:
        rgba = _lit_surfaces(exposure, exposure.light, scene, view, pinhole)
    for patch in () if isinstance(exposure, Tiles) else exposure.patches:
        rgba[patch.window.within(image)] += _cleaned(patch)
    rgba = through_lens(rgba, member.camera) if member.camera.distortion else rgba
    return shown(rgba, view.exposure_stops, backdrop_pixels(view.backdrop, member.camera) if view.backdrop else None)


def _cleaned(patch: Patch) -> np.ndarray:
    if patch.guides is None:
        return patch.rgba
    guides = patch.guides if patch.samples >= _SAMPLES_FOR_CLEAN_GUIDES else cleaned_guides(*patch.guides)
    rgb = denoise("patch", patch.rgba[..., :3], *guides, "high")
    # The denoiser may spill light to where the patch has nothing.
    return np.dstack([rgb * (patch.rgba[..., 3:] > 0), patch.rgba[..., 3]])


def _lit_crop(tiles: Tiles, scene: Scene, view: View, camera: Camera) -> np.ndarray:
    quality, camera_from_world = tiles.quality, invert(view.world_from_rig)
    fine, albedo = sample_surfaces(camera, scene.bodies, camera_from_world @ view.world_from_bodies)
    coarse = fine.every(quality.pitch, quality.pitch // 2)
    light = gathered_light(tiles, quality.light_camera(camera), view.world_from_rig, coarse)
    if tiles.open_light is None:
        return resolve(light, coarse, fine, albedo, quality.pitch, _ONE_BODY)
    table = tiles.open_light.table(scene.bodies[0].main_finish, camera_from_world[:3, :3])
    shading = partial(shade, fine.bodies, fine.normal, table, lens_of(surface_camera(camera)))
    return resolve(light, coarse, fine, albedo, quality.pitch, _ONE_BODY, shading)


def _lit_surfaces(exposure: Exposure, light: Light, scene: Scene, view: View, camera: Camera) -> np.ndarray:
    quality = light.quality
    fine, albedo = sample_surfaces(camera, scene.bodies, invert(light.world_from_camera) @ view.world_from_bodies)
    coarse = fine.every(quality.pitch, quality.pitch // 2)
    # On an outline, Blender's ray may have met the surface on the other side.
    agreed = np.where(coarse.bodies == SKY, light.depth_m == 0, np.abs(light.depth_m * coarse.nearness - 1) < 0.005)
    # Indexed by body, with the sky last.
    is_matte = np.array([*(not body.shiny for body in scene.bodies), False])
    kept = np.array([*(is_matte[:-1] | (not exposure.by_cycles)), view.backdrop is None], np.float32)
    matte = (is_matte[coarse.bodies] & (light.depth_m > 0))[..., None]
    coarse.bodies[~agreed] = _NO_BODY

    diffuse, rest = pooled_diffuse(light, exposure.others_light), light.rest.astype(np.float32)
    sheen, known = rest.copy(), matte[..., 0] & agreed
    if part := _worth_cleaning(known):
        seen = Geometry(*(np.ascontiguousarray(array[part]) for array in coarse))
        diffuse[part], sheen[part] = _cleaned_light(diffuse[part], rest[part], seen, known[part], quality)
    # Blender saw matte bodies in grey. Shiny ones, which EEVEE draws here too, it saw in their own colour.
    diffuse /= PROBE_GREY
    if not exposure.by_cycles:
        own = albedo[quality.pitch // 2 :: quality.pitch, quality.pitch // 2 :: quality.pitch]
        diffuse = np.where(
            matte, diffuse, light.diffuse / np.maximum(own.mean(axis=2, keepdims=True) / ALBEDO_ONE, 0.01)
        )
    diffuse = (diffuse * light.diffuse_grey[..., None]).astype(np.float32, copy=False)
    return resolve(np.dstack([diffuse, np.where(matte, sheen, rest)]), coarse, fine, albedo, quality.pitch, kept)


def _worth_cleaning(known: np.ndarray) -> tuple[slice, slice] | None:
    """The part that holds matte surfaces, which over a photograph or among metal is seldom all."""
    image = Window(0, 0, *known.shape[::-1])
    box = bounding_window(known, image)
    return box.grown(_MARGIN_PX).clipped(image).within(image) if box else None


def _cleaned_light(
    diffuse: np.ndarray, sheen: np.ndarray, seen: Geometry, known: np.ndarray, quality: Quality
) -> tuple[np.ndarray, np.ndarray]:
    mirrored = _mirror_into_gaps(known)
    flat, normal = np.full(diffuse.shape, 0.8, np.float32), mirrored(seen.normal) / np.float32(NORMAL_ONE)
    diffuse = denoise("diffuse", mirrored(diffuse), flat, normal, quality.denoiser)
    if not quality.half_size_sheen:
        return diffuse, denoise("sheen", mirrored(sheen), flat, normal, quality.denoiser)
    sheen = denoise("sheen", _halved(mirrored(sheen), seen.bodies), flat[::2, ::2], normal[::2, ::2], quality.denoiser)
    return diffuse, spread(sheen, seen.every(2, 0), seen, 2, 0)


def _mirror_into_gaps(known: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Fills an image's other points from across the nearest known one. Left black, they would darken their rims."""
    gaps = np.array(np.nonzero(~known))
    sources = gaps
    if gaps.size:
        nearest = distance_transform_edt(~known, return_distances=False, return_indices=True)[:, ~known]
        across = np.clip(2 * nearest - gaps, 0, np.array(known.shape)[:, None] - 1)
        sources = np.where(known[tuple(across)], across, nearest)

    def filled(image: np.ndarray) -> np.ndarray:
        image = image.copy()
        image[tuple(gaps)] = image[tuple(sources)]
        return image

    return filled


def _halved(values: np.ndarray, bodies: np.ndarray) -> np.ndarray:
    """The mean of each 2x2 block, over the points that are on the same body as its first."""
    sums, first = values[::2, ::2].copy(), bodies[::2, ::2]
    counts = np.ones((*first.shape, 1), np.float32)
    for row, column in ((0, 1), (1, 0), (1, 1)):
        others = bodies[row::2, column::2]
        part = np.s_[: others.shape[0], : others.shape[1]]
        same = (others == first[part])[..., None]
        sums[part] += values[row::2, column::2] * same
        counts[part] += same
    return sums / counts
