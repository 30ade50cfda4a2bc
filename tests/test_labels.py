import numpy as np
import pytest
import trimesh
from pycocotools import mask as coco_mask

from posefall.dataset.annotations import info_entry, stored_depth
from posefall.dataset.run_lengths import compressed, run_lengths
from posefall.geometry.camera import NEAR_M, Camera
from posefall.geometry.poses import random_rotation, rigid
from posefall.labels.masks import draw_silhouette, label_view
from posefall.labels.window import Window
from posefall.models.mesh import Mesh

UNIT = Camera(20, 10, 1, 1, 0, 0)


def square(left, top, right, bottom, z):
    """For UNIT, with its corners at these pixel positions."""
    corners = np.array([[left, top, 1], [right, top, 1], [right, bottom, 1], [left, bottom, 1]], float) * z
    return corners, np.array([[0, 1, 2], [0, 2, 3]], np.int32), rigid()


def cast_rays(camera, triangles):
    """Each pixel's depth by solving for every triangle's intersection, which shares nothing with the rasteriser."""
    pixels = np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), axis=-1)
    rays, depth = camera.unproject(pixels), np.full(pixels.shape[:2], np.inf)
    for a, b, c in triangles:
        system = np.stack(np.broadcast_arrays(rays, a - b, a - c), axis=-1)
        z, u, v = np.moveaxis(np.linalg.inv(system) @ a, -1, 0)
        depth = np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (z >= NEAR_M), np.minimum(depth, z), depth)
    return np.where(np.isfinite(depth), depth, 0)


@pytest.mark.parametrize("seed", range(15))
def test_depth_and_masks_equal_ray_casting_also_across_the_near_plane(seed):
    rng = np.random.default_rng(seed)
    camera = Camera(40, 56, *rng.uniform(20, 60, 2), *rng.uniform(5, 35, 2))
    groups = (rng.normal(size=(3, 4, 3, 3)) + np.array([0, 0, 1.2])) * rng.choice([0.005, 0.3])
    meshes = [(group.reshape(-1, 3), np.arange(12, dtype=np.int32).reshape(4, 3), rigid()) for group in groups]
    labels = label_view(camera, meshes, labelled=2)
    depth = cast_rays(camera, groups.reshape(-1, 3, 3))
    assert np.allclose(labels.depth_m, depth, rtol=1e-5)
    for index, silhouette in enumerate(labels.silhouettes):
        alone = cast_rays(camera, groups[index])
        assert np.count_nonzero(silhouette.nearness) == np.count_nonzero(alone)
        assert np.array_equal(labels.owners == index, (alone > 0) & (alone == depth))


def test_pixel_centres_are_at_whole_numbers_and_boxes_follow_bop():
    labels = label_view(UNIT, [square(2.25, 2.25, 5.25, 5.25, 1), square(-4.5, 0.5, 3.5, 3.5, 2)], labelled=2)
    assert np.argwhere(labels.owners == 0)[[0, -1]].tolist() == [[3, 3], [5, 5]]
    behind, part = labels.silhouettes[1], labels.silhouettes[1].window.within(Window(0, 0, 20, 10))
    assert behind.nearness.shape == (5, 5), "an object costs its own box, and not the picture"
    assert info_entry(behind, labels.owners[part] == 1, labels.depth_m[part]) == {
        "bbox_obj": [-4, 1, 7, 2],
        "bbox_visib": [0, 1, 3, 2],
        "px_count_all": 24,
        "px_count_valid": 12,
        "px_count_visib": 11,
        "visib_fract": 11 / 24,
    }


def test_a_sheet_a_tenth_of_a_millimetre_in_front_hides_what_is_behind():
    labels = label_view(UNIT, [square(0.5, 0.5, 9.5, 9.5, 1.0001), square(4.5, 0.5, 9.5, 9.5, 1)], labelled=2)
    assert np.bincount(labels.owners.ravel() + 1).tolist() == [119, 36, 45]


def test_depth_scale_grows_for_objects_but_far_scenery_is_zero():
    labels = label_view(UNIT, [square(0.5, 0.5, 3.5, 3.5, 9), square(-1, -1, 30, 30, 50)], labelled=1)
    levels, scale_mm = stored_depth(labels)
    assert (levels[2, 2] * scale_mm, levels[8, 8], scale_mm) == (9000, 0, 0.2)


@pytest.mark.parametrize("seed", range(20))
def test_run_lengths_equal_those_of_pycocotools(seed):
    rng = np.random.default_rng(seed)
    window = Window(0, 0, 7, 5) if seed % 2 else Window(2, 1, 7, 5)
    full = np.zeros((5, 7), np.uint8, order="F")
    full[window.within(Window(0, 0, 7, 5))] = mask = rng.random(window.shape) < seed / 19
    assert compressed(run_lengths(mask, window, 5, 7))["counts"] == coco_mask.encode(full)["counts"].decode()


@pytest.mark.parametrize("seed", range(8))
def test_leaving_out_a_solids_back_faces_changes_nothing(seed):
    rng, camera = np.random.default_rng(seed), Camera.from_fov(80, 60, 70)
    ring, ball = trimesh.creation.torus(0.1, 0.04), trimesh.creation.icosphere(1, 0.03).apply_translation((0, 0, 0.1))
    mesh = Mesh.from_triangles((ring + ball).triangles)
    # The first few have the camera in or beside it.
    pose = rigid(random_rotation(rng), (0, 0, 0.04 * seed)) @ rigid(translation=(-0.1, 0, 0))
    both, fronts = (draw_silhouette(camera, mesh.vertices, mesh.faces, pose, solid) for solid in (False, mesh.is_solid))
    assert mesh.is_solid
    assert both.nearness.any()
    assert np.allclose(both.nearness, fronts.nearness, rtol=1e-6)
    assert not Mesh.from_triangles(ring.triangles[1:]).is_solid
    assert not Mesh.from_triangles(np.concatenate([ring.triangles, ball.triangles[:, ::-1]])).is_solid
