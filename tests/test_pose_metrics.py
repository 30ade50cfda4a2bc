import json
import shutil

import numpy as np
import pytest

import posefall
from posefall import InputError
from posefall.dataset.results import HEADER, Result, result_line
from posefall.geometry.poses import random_rotation, rigid
from posefall.metrics.pose_matching import matched_errors
from posefall.metrics.pose_scores import area_under_curve, toolbox_area
from still_lifes import BLOCK, DRUM, STAIRS, box, nudged, write_scene
from support import cli

# What bop_toolkit's scripts give for `exam`: over all targets, and for the stairs, the block and the drum.
TOOLKIT = {
    "vsd_ar": [0.404423, 0.335294, 0.502941, 0.376667],
    "mssd_ar": [0.567308, 0.588235, 0.647059, 0.472222],
    "mspd_ar": [0.628846, 0.623529, 0.694118, 0.572222],
    "add_recall": [0.538462, 0.470588, 0.647059, 0.5],
    "add_plain_recall": [0.173077, 0.470588, 0.058824, 0.0],
    "adds_recall": [0.615385, 0.705882, 0.647059, 0.5],
    "reprojection_recall": [0.153846, 0.411765, 0.058824, 0.0],
}


def write_exam(root):
    """Heaps before a wall, with holes in their depth; and results that are near, far, doubled or missing."""
    rng, wall = np.random.default_rng(7), (box((-250, -900, 0), (900, 900, 10)), rigid(None, (0, 0, 1.2)))
    frames = [
        (
            [(key, rigid(random_rotation(rng), rng.normal((0, 0, 0.8), 0.09))) for key in (STAIRS, BLOCK, DRUM) * 3],
            [wall],
        )
        for _ in range(6)
    ]
    dataset = write_scene(root, frames, sensor=lambda depth_m: depth_m * (rng.random(depth_m.shape) > 0.05))
    lines = [HEADER]
    for number, (placed, _) in enumerate(frames):
        for key, pose in placed:
            alike = pose @ dataset.models[key].symmetries.motions(17)
            for error in np.exp(rng.uniform(-3.5, 0, rng.choice([0, 1, 1, 1, 1, 2]))):
                guess = nudged(alike[rng.integers(len(alike))], rng, 50 * error, 0.05 * error)
                lines.append(result_line(2, number, Result(key, rng.random(), guess), -1))
    (root / "results.csv").write_text("\n".join(lines) + "\n")
    return root


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    return write_exam(tmp_path_factory.mktemp("exam"))


@pytest.fixture(scope="module")
def scores(exam):
    return posefall.evaluate_results(exam / "results.csv", exam)


def test_recalls_are_the_toolkits(scores):
    for name, wanted in TOOLKIT.items():
        ours = [own[name] for own in (scores, *scores["objects"].values())]
        assert ours == pytest.approx(wanted, abs=1e-5), name
    assert scores["reprojection_curve"][40] > scores["reprojection_curve"][5] == scores["reprojection_recall"]
    assert scores["bop_ar"] == pytest.approx(
        np.mean([TOOLKIT[f"{one}_ar"][0] for one in ("vsd", "mssd", "mspd")]), abs=1e-5
    )


def test_the_command_scores_true_poses_as_perfect_and_icp_mends_others(exam, scores, tmp_path):
    dataset = posefall.open_dataset(exam)
    lines = [
        result_line(2, frame.image_id, Result(one.obj_id, one.info["visib_fract"], one.camera_from_model), 0.1)
        for frame in dataset.frames()
        for one in frame.instances
    ]
    (tmp_path / "true.csv").write_text("\n".join(lines))
    perfect = json.loads(cli("evaluate", tmp_path / "true.csv", "--on", exam, "--json").stdout)
    assert [perfect[key] for key in ("add_recall", "add_auc", "adds_auc", "mssd_ar", "bop_ar")] == pytest.approx(
        [1] * 5
    )
    mended = posefall.evaluate_results(exam / "results.csv", dataset, refine="icp")
    assert mended["add_recall"] > scores["add_recall"] + 0.1


def test_without_depth_a_list_or_visibilities_the_rest_is_the_same(exam, scores, tmp_path):
    bare = shutil.copytree(
        exam, tmp_path / "bare", ignore=shutil.ignore_patterns("depth", "mask*", "*gt_info*", "test_t*")
    )
    others = posefall.evaluate_results(exam / "results.csv", bare)
    assert all(others[key] == scores[key] for key in ("targets", "add_recall", "adds_auc", "mspd_ar"))
    assert ("vsd_ar" in others, others["bop_ar"]) == (
        False,
        pytest.approx((scores["mssd_ar"] + scores["mspd_ar"]) / 2, abs=1e-5),
    )
    with pytest.raises(InputError, match="no ICP without depth"):
        posefall.evaluate_results(exam / "results.csv", bare, refine="icp")


def test_a_file_from_a_spreadsheet_scores_the_same_and_a_bad_one_is_named(exam, scores, tmp_path):
    path, (_, *lines) = tmp_path / "r.csv", (exam / "results.csv").read_text().splitlines()
    quoted = [",".join(f'"{cell}"' for cell in line.split(",")) for line in lines]
    path.write_text(
        "\r\n".join([HEADER, *quoted, "2,0,1,9,0 0 0 0 0 0 0 0 0,0 0 0,1", "", ",,,,,,"]), "utf-8-sig", newline=""
    )
    assert posefall.evaluate_results(path, exam) == scores
    upright = "1 0 0 0 1 0 0 0 1"
    for line, message in {
        f"2,0,1,1,{upright},0 0": "r.csv:1: R has 9 numbers and t has 2",
        f"2,0,1,1,{upright},0 0 nan": "not a number",
        "2,0,1,1,1 0 0 0 1 0 0 0 -1,0 0 800": "not a rotation",
        f"2,0,1,1,{upright},0 0 0.8": "in millimetres",
        f"2,0,4,1,{upright},0 0 800": "poses of object 4",
        f"3,0,1,1,{upright},0 0 800": "image 0 of scene 3",
        f"2;0;1;1;{upright};0 0 800": "1 columns",
    }.items():
        path.write_text(line)
        with pytest.raises(InputError, match=message):
            posefall.evaluate_results(path, exam)


def test_a_sure_estimate_takes_the_nearest_truth_even_if_that_costs_another_its_own():
    errors = np.array([[1.0, 2.0], [0.5, 9.0]])
    taken = matched_errors(lambda row, column: errors[row, column], errors / 2, np.array([1.0, 3.0, 10.0]))
    assert taken.T.tolist() == [[0.5, np.inf], [1, np.inf], [1, 9]]


@pytest.mark.parametrize("seed", range(20))
def test_areas_are_the_integral_and_the_toolboxs_sum(seed):
    errors_m = np.append(np.random.default_rng(seed).exponential(0.05, seed), [0.02, np.inf])
    thresholds_m = np.linspace(0, 0.1, 20_001)[:, None]
    assert area_under_curve(errors_m) == pytest.approx((errors_m < thresholds_m).mean(), abs=1e-4)
    edges_m = np.r_[0, np.sort(errors_m[errors_m <= 0.1]), 0.1]
    heights = np.minimum(np.arange(1, len(edges_m)), len(edges_m) - 2) / len(errors_m)
    assert toolbox_area(errors_m) == pytest.approx(np.diff(edges_m) @ heights / 0.1)
