"""One picture, from its exposure: clean light times sharp surfaces, then the tone curve and any photograph."""

from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt

from ..geometry.camera import Camera, RigCamera
from ..geometry.color import LINEAR_FROM_BYTE, srgb_from_linear, to_bytes
from ..geometry.poses import invert
from ..labels.raster import image_window
from ..models.material import PROBE_GREY, read_image
from ..plan.scene import Backdrop, Scene, View
from .denoiser import denoise
from .exposure import Exposure, Light, Patch
from .resolving import resolve, spread
from .sharing import pooled_diffuse
from .surfaces import ALBEDO_ONE, NORMAL_ONE, SKY, sample_surfaces

# Below this, radiance is shown as it is, so that textures keep their colours. Above, it rolls off towards white.
_KNEE = 0.5
_LEVELS = 16383
_BYTE_FROM_LEVEL = to_bytes(srgb_from_linear(np.arange(_LEVELS + 1) / _LEVELS))
_NO_BODY = -2
_SAMPLES_FOR_CLEAN_GUIDES = 64


def develop(exposure: Exposure, scene: Scene, view: View, member: RigCamera) -> np.ndarray:
    """HxWx3 sRGB bytes."""
    image = image_window(member.camera)
    if exposure.light is None:
        rgba = np.zeros((*image.shape, 4), np.float32)
    else:
        rgba = _lit_surfaces(exposure, exposure.light, scene, view, member.camera)
    for patch in exposure.patches:
        rgba[patch.window.within(image)] += _cleaned(patch)
    radiance = np.maximum(rgba[..., :3], 0) * np.float32(2**view.exposure_stops)
    if view.backdrop is None:
        shown = _rolled_off(radiance)
    else:
        # Mixed in linear light and after the tone curve, so the photograph stays as it is and edges get no fringe.
        alpha = np.clip(rgba[..., 3:], 0, 1)
        shown = _rolled_off(radiance / np.maximum(alpha, 1e-3)) * alpha
        shown += LINEAR_FROM_BYTE[_photograph(view.backdrop, member.camera)] * (1 - alpha)
    return _BYTE_FROM_LEVEL.take((shown * _LEVELS + 0.5).astype(np.uint16), mode="clip")


def _rolled_off(radiance: np.ndarray) -> np.ndarray:
    excess = np.maximum(radiance - _KNEE, 0)
    return np.minimum(radiance, _KNEE) + excess / (1 + excess / (1 - _KNEE))


def _cleaned(patch: Patch) -> np.ndarray:
    if patch.guides is None:
        return patch.rgba
    clean_guides = patch.samples >= _SAMPLES_FOR_CLEAN_GUIDES
    rgb = denoise("patch", patch.rgba[..., :3], *patch.guides, "high" if clean_guides else "balanced", clean_guides)
    # The denoiser may spill light to where the patch has nothing.
    return np.dstack([rgb * (patch.rgba[..., 3:] > 0), patch.rgba[..., 3]])


def _lit_surfaces(exposure: Exposure, light: Light, scene: Scene, view: View, camera: Camera) -> np.ndarray:
    quality = light.quality
    fine, albedo = sample_surfaces(camera, scene.bodies, invert(light.world_from_camera) @ view.world_from_bodies)
    coarse = fine.every(quality.pitch, quality.pitch // 2)
    # On an outline, Blender's ray may have met the surface on the other side.
    agreed = np.where(coarse.bodies == SKY, light.depth_m == 0, np.abs(light.depth_m * coarse.nearness - 1) < 0.005)
    # Indexed by body, with the sky last.
    is_matte = np.array([*(not body.shiny for body in scene.bodies), False])
    kept = np.array([*(is_matte[:-1] | (not exposure.shiny_in_patches)), view.backdrop is None], np.float32)
    matte = (is_matte[coarse.bodies] & (light.depth_m > 0))[..., None]
    coarse.bodies[~agreed] = _NO_BODY

    mirrored = _mirror_into_gaps(matte[..., 0] & agreed)
    flat, normal = np.full(light.diffuse.shape, 0.8, np.float32), mirrored(coarse.normal) / np.float32(NORMAL_ONE)
    diffuse = denoise("diffuse", mirrored(pooled_diffuse(light, exposure.others_light)), flat, normal, quality.denoiser)
    # Blender saw matte bodies in grey. Shiny ones, which EEVEE draws here too, it saw in their own colour.
    first = quality.pitch // 2
    own_grey = albedo[first :: quality.pitch, first :: quality.pitch] @ np.full((3, 1), 1 / 3 / ALBEDO_ONE, np.float32)
    diffuse = (
        np.where(matte, diffuse / PROBE_GREY, light.diffuse / np.maximum(own_grey, 0.01))
        * light.diffuse_grey[..., None]
    )
    rest = light.rest.astype(np.float32)
    sheen = mirrored(rest)
    if quality.half_size_sheen:
        half = coarse.every(2, 0)
        sheen = denoise("sheen", _halved(sheen, coarse.bodies), flat[::2, ::2], normal[::2, ::2], quality.denoiser)
        sheen = spread(sheen, half, coarse, 2, 0)
    else:
        sheen = denoise("sheen", sheen, flat, normal, quality.denoiser)
    return resolve(np.dstack([diffuse, np.where(matte, sheen, rest)]), coarse, fine, albedo, quality.pitch, kept)


def _mirror_into_gaps(known: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Fills an image's other points from across the nearest known one. Left black, they would darken their rims."""
    gaps = np.array(np.nonzero(~known))
    sources = gaps
    if gaps.size and known.any():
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


def _photograph(backdrop: Backdrop, camera: Camera) -> np.ndarray:
    photo = Image.fromarray(read_image(backdrop.path, 3 * max(camera.width, camera.height)))
    scale = backdrop.zoom * min(photo.width / camera.width, photo.height / camera.height)
    width, height = camera.width * scale, camera.height * scale
    left, top = backdrop.shift[0] * (photo.width - width), backdrop.shift[1] * (photo.height - height)
    box = (left, top, min(left + width, photo.width), min(top + height, photo.height))
    return np.asarray(photo.resize((camera.width, camera.height), Image.Resampling.BICUBIC, box))
