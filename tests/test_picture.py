"""The fast route against plain path tracing of the same scene."""

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.ndimage import binary_dilation, median_filter

import posefall
from posefall.geometry.camera import Camera
from posefall.geometry.poses import rigid
from posefall.picture.exposure import Light
from posefall.picture.quality import QUALITIES
from posefall.picture.sharing import pooled_diffuse
from support import HOUSEHOLD, PARTS, make_recipe, psnr


def pictures(folder, renderer, **keys):
    recipe = make_recipe(folder, views=1, renderer=renderer, output={"image": "png"}, **keys)
    return list(posefall.generate(recipe, folder / "out", replace=True).frames())


def test_matte_surfaces_match_plain_path_tracing(tmp_path):
    ball = trimesh.creation.icosphere(3, 0.04)
    ball.visual.vertex_colors = np.where(ball.vertices[:, :1] > 0, [220, 40, 30, 255], [20, 90, 200, 255])
    ball.export(tmp_path / "ball.ply")
    (tmp_path / "floor").mkdir()
    ripples = np.sin(np.arange(256) / 256 * 16 * np.pi) * np.ones((256, 1))
    Image.fromarray(np.uint8(np.dstack([128 + 30 * ripples, 128 + 20 * ripples.T, 249 + 0 * ripples]))).save(
        tmp_path / "floor/a_nor_gl.png"
    )
    Image.fromarray(np.random.default_rng(0).integers(90, 200, (32, 32, 3), np.uint8)).save(
        tmp_path / "floor/a_diff.png"
    )
    scene = {
        "objects": [HOUSEHOLD / "cereal_box.obj", HOUSEHOLD / "mug.obj", "ball.ply"],
        "layout": {"kind": "upright", "count": "all"},
        "background": {"kind": "ground", "textures": "floor", "tile": 1.5},
        "lights": {"hdri": None, "ambient": 0.3, "lamps": {"count": 1}},
        "camera": {"size": [192, 144], "sphere": {"elevation": 50}},
    }
    truth = pictures(tmp_path, {"samples": 96}, **scene)[0].rgb()
    scores = [psnr(pictures(tmp_path, {"quality": name}, **scene)[0].rgb(), truth) for name in QUALITIES]
    assert scores == sorted(scores)
    assert np.greater(scores, [32, 37, 41]).all()


@pytest.mark.parametrize("material", ["chrome", "glass"])
@pytest.mark.slow
def test_metal_and_glass_get_their_samples_and_show_no_speckle(tmp_path, material):
    scene = {
        "objects": [{"path": PARTS / "flange.stl", "material": material}, HOUSEHOLD / "tuna_tin.obj"],
        "layout": {"kind": "upright", "count": "all"},
        "camera": {"size": [192, 144], "sphere": {"elevation": 40}},
    }
    truth, few = (pictures(tmp_path, {"samples": samples}, **scene)[0].rgb() for samples in (96, 2))
    (frame,) = pictures(tmp_path, {}, **scene)
    own = frame.visible_mask(0)
    assert own.sum() > 500
    assert truth[own].mean() > 0.5 * truth.mean(), "too few bounces make them black"
    assert psnr(frame.rgb()[own], truth[own]) > max(psnr(few[own], truth[own]) + 2, 26)
    around = ~binary_dilation(own, iterations=2)
    assert psnr(frame.rgb()[around], truth[around]) > 35
    error = frame.rgb().mean(axis=2) - truth.mean(axis=2)
    assert np.mean(error - median_filter(error, 3) > 30) < 0.001


@pytest.mark.parametrize("engine", ["cycles", "eevee"])
def test_a_lamp_has_its_stated_strength_and_casts_shadows(tmp_path, engine):
    """A floor of albedo 0.8 under a lamp of strength 0.5 at 30 degrees, one stop up, comes out at 0.4."""
    Image.new("RGB", (8, 8), (231, 231, 231)).save(tmp_path / "floor.png")
    lamps = {"count": 1, "strength": 0.5, "elevation": 30, "azimuth": 90, "distance": 5, "angle": 0, "kelvin": 6500}
    (frame,) = pictures(
        tmp_path,
        {"engine": engine},
        background={"kind": "ground", "textures": "floor.png", "roughness": 1},
        lights={"hdri": None, "lamps": lamps, "exposure": 1},
        camera={"size": [64, 48], "sphere": {"elevation": 60, "azimuth": 0, "distance": 0.6}},
    )
    assert np.median(frame.rgb(), axis=(0, 1)) == pytest.approx([170] * 3, abs=7)
    floor = ~np.any([frame.visible_mask(index) for index in range(3)], axis=0)
    assert np.mean(frame.rgb()[floor] < 90) > 0.01


def test_light_is_shared_only_between_views_of_the_same_point():
    def wall(depth_m, shift_m, radiance, facing=-127):
        ones = np.ones((10, 20), np.float32)
        normal = np.int8(ones[..., None] * (0, 0, facing))
        diffuse = np.dstack([ones * radiance] * 3)
        pose = rigid(translation=(shift_m, 0, 0))
        return Light(
            Camera(20, 10, 100, 100, 9.5, 4.5),
            pose,
            QUALITIES["standard"],
            ones * depth_m,
            normal,
            diffuse,
            ones,
            diffuse,
        )

    pooled = pooled_diffuse(wall(1, 0, 1), [wall(1, 0.05, 3), wall(1.2, 0, 100), wall(1, 0, 100, facing=127)])
    assert pooled[3, :, 0].tolist() == [1] * 5 + [2] * 15
