"""The scores, and the geometry between a box and a pose. None of it needs PyTorch."""

import sys

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import center_of_mass

from posefall.geometry.camera import Camera
from posefall.geometry.distortion import Distortion
from posefall.geometry.framing import Framing, box_of, clipped, pose_from_box
from posefall.geometry.poses import AXES, random_rotation, rigid, rotation_about, rotation_onto_z, transform
from posefall.geometry.symmetry import from_axes
from posefall.geometry.viewpoint import alike_angles_deg, peak, rotation_from_angles, soft_bins, view_from_model
from posefall.metrics.detection import Found, Truth, coco_precisions, matches, voc_precisions
from posefall.metrics.significance import realism_tests
from posefall.metrics.viewpoint import accuracies, angle_errors_deg
from support import run

CAMERAS = [
    Camera(640, 480, 400, 430, 300, 250),
    Camera(640, 480, 400, 430, 300, 250, Distortion("opencv", (-0.2, 0.04, 0.002, -0.001))),
]


def square(left, side=10):
    return [left, 0, left + side, side]


def picture(found, truth):
    return Found(*map(np.array, zip(*found, strict=True))), Truth(*map(np.array, zip(*truth, strict=True)))


def test_average_precision_of_a_case_worked_by_hand():
    truth = [(1, square(0), False), (1, square(20), False), (1, square(40), False), (1, square(60), True)]
    # A hit, the same again, one on what is excused, a hit at an overlap of 2/3, and another object's.
    found = [(1, square(0), 0.9), (1, square(1), 0.8), (1, square(60), 0.7), (1, square(22), 0.6), (2, square(40), 0.5)]
    pictures = [picture(found, [*truth, (3, square(90), False)])]
    assert matches(*pictures[0]).tolist() == [0, -1, 3, 1, -1]
    assert voc_precisions(pictures) == pytest.approx({1: (1 + 2 / 3) / 3, 3: 0})
    coco = coco_precisions(pictures)
    assert coco[1].mean(axis=1) == pytest.approx([(34 + 33 * 2 / 3) / 101] * 4 + [34 / 101] * 6)
    assert (list(coco), coco[3].max()) == ([1, 3], 0)


def test_finding_nothing_scores_nothing():
    pictures = [
        (
            Found(np.zeros(0, int), np.zeros((0, 4)), np.zeros(0)),
            picture([(1, square(0), 1)], [(1, square(0), False)])[1],
        )
    ]
    assert (voc_precisions(pictures), coco_precisions(pictures)[1].max()) == ({1: 0}, 0)


def test_accuracy_needs_all_three_angles_wraps_and_allows_for_symmetry():
    pose, symmetries = (
        rigid(rotation_from_angles(358, 20, 1), (0, 0, 1)),
        from_axes([(np.array(AXES["z"]), 2)], np.zeros(3)),
    )
    alike = alike_angles_deg(pose, np.zeros(3), "z", symmetries)
    estimates = [(2, 24, 357), (358, 20, 15), (178, 40, 1), (90, 20, 1)]
    scores = accuracies(np.array([angle_errors_deg(np.array(one), alike) for one in estimates]))
    assert [scores[f"accuracy_{n}"] for n in (5, 15, 25)] == [0.25, 0.5, 0.5]
    assert [scores[f"accuracy_{n}_symmetric"] for n in (5, 15, 25)] == [0.25, 0.5, 0.75]
    assert [scores[f"{name}_accuracy"] for name in ("azimuth", "elevation", "inplane")] == [0.5, 0.75, 0.75]


def test_the_t_tests_give_the_papers_figures_on_its_table():
    tests = realism_tests(
        {
            ("low", "real"): [0.584, 0.598, 0.585, 0.593, 0.622, 0.594, 0.667, 0.56, 0.607, 0.605],
            ("low", "synthetic"): [0.605, 0.67, 0.616, 0.636, 0.697, 0.624, 0.692, 0.615, 0.656, 0.654],
            ("high", "real"): [0.631, 0.634, 0.585, 0.603, 0.632, 0.64, 0.576, 0.666, 0.679, 0.626],
            ("high", "synthetic"): [0.734, 0.749, 0.723, 0.678, 0.71, 0.733, 0.666, 0.732, 0.755, 0.733],
        }
    )
    between, low, low_paired, high, _ = tests.values()
    assert between == pytest.approx((-1.8912, 0.0748), abs=1e-4)
    assert (low.t, high.t) == pytest.approx((3.30, 6.86), abs=0.005)
    assert low_paired.t > 2 * low.t


def test_the_peak_of_soft_bins_is_their_angle_even_beside_another():
    rng = np.random.default_rng(0)
    for _ in range(100):
        angles = rng.uniform((0, -65, 0), (360, 65, 360))
        joint, inplane = soft_bins(angles, 10, 7)
        rival = soft_bins(angles + np.array([180, 0, 0]), 10, 7)[0]
        row, column = peak((joint + 0.5 * rival).reshape(18, 36), 2) * 10
        found = np.array([column, row - 90, peak(inplane[None], 2)[1] * 10])
        assert np.abs((found - angles + 180) % 360 - 180).max() < 0.1
        assert peak(inplane[None], 0)[1] == pytest.approx(angles[2] // 10 + 0.5)


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_box_and_a_viewpoint_give_the_pose_back_even_where_the_picture_cuts_it(camera):
    rng, cut = np.random.default_rng(1), 0
    for _ in range(40):
        hull = rng.normal(size=(30, 3)) * (0.04, 0.02, 0.01) + (0.1, 0, 0)
        centre, rotation = (hull.min(axis=0) + hull.max(axis=0)) / 2, random_rotation(rng)
        place = camera.unproject(rng.uniform((0, 120), (640, 360)), rng.uniform(0.4, 1.5))
        pose = rigid(rotation, place - rotation @ centre)
        whole = box_of(camera, transform(pose, hull))
        box = clipped(whole, camera.width, camera.height)
        cut += (box != whole).any()
        found = pose_from_box(camera, box, view_from_model(pose, centre), hull, centre)
        assert np.abs(found - pose).max() < 2e-3
    assert cut


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_crop_shows_the_same_wherever_in_the_picture_the_viewpoint_is_the_same(camera):
    """Three dots on a ring, which has the same box however it is turned."""
    ring = rotation_about(AXES["z"], np.arange(0, 360, 2)) @ (0.08, 0, 0)
    dots = np.array([(0.05, 0, 0), (0, -0.04, 0.03), (-0.03, 0.03, -0.03)])
    seen = []
    for pixel in ((300, 250), (90, 90), (540, 380), (520, 100)):
        ray = camera.unproject(np.array(pixel))
        pose = rigid(rotation_onto_z(ray).T, 0.7 * ray / np.linalg.norm(ray))
        offsets = camera.pixel_grid()[:, :, None] - camera.project(transform(pose, dots))
        rgb = Image.fromarray((255 * np.exp(-(offsets**2).sum(axis=3) / 8)).astype(np.uint8))
        crop = Framing(camera, box_of(camera, transform(pose, ring)), 64, 0.1).cut(rgb)
        seen.append([center_of_mass(crop[..., channel].astype(float)) for channel in range(3)])
    expected = dots[:, 1::-1] / (0.7 + dots[:, 2:]) / (0.08 / 0.7 * 1.2) * 32 + 31.5
    assert np.abs(seen[0] - expected).max() < 0.15
    # Far off the axis the box is a little loose, which may shrink and shift what is seen but must not turn or shear it.
    sides, true_sides = np.diff(seen, axis=1) @ (1, 1j), np.diff(expected, axis=0) @ (1, 1j)
    assert np.abs(np.angle(sides / true_sides, deg=True)).max() < 1
    assert np.abs(np.abs(sides / true_sides) - 1).max() < 0.2


def test_without_pytorch_the_trainers_say_how_to_get_it(tmp_path):
    program = "import sys; sys.modules['torch'] = None; from posefall.cli.main import main; main()"
    result = run(sys.executable, "-c", program, "train", "detector", tmp_path, "--out", tmp_path / "run")
    assert (result.returncode, '".[train]"' in result.stderr) == (2, True)
