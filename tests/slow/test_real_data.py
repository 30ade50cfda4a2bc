import json
import shutil

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.io import loadmat

import posefall
from contacts import measure
from posefall.geometry.poses import random_rotation
from posefall.labels.masks import draw_silhouette
from posefall.models.mesh import Mesh
from posefall.models.symmetry_search import find_symmetries
from support import make_recipe, plan

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("models", "count"), [("meshes/ycbv", 21), ("meshes/tless", 10), ("real/lmo/models", 8)])
def test_real_meshes_rest_and_verify(real_data, tmp_path, models, count):
    backgrounds = [
        {"kind": "room", "textures": real_data / "textures"},
        {"kind": "ground", "textures": real_data / "textures"},
        {"kind": "photo", "path": real_data / "backgrounds"},
    ]
    recipe = make_recipe(
        tmp_path,
        scenes=4,
        objects=real_data / models,
        layout={"count": "all"},
        distractors={},
        background=backgrounds,
        lights={"hdri": {"path": real_data / "hdri"}},
        camera={"size": [480, 360]},
        renderer={},
    )
    dataset = posefall.generate(recipe, tmp_path / "out")
    verdict = posefall.verify(dataset.root)
    assert (verdict.problems, verdict.instances, verdict.frames_with_edges) == ([], 8 * count, 8)
    deepest_m, gaps_m = measure(plan(recipe))
    assert deepest_m < 0.001
    assert gaps_m.max() < 0.0015
    if (source := real_data / models / "models_info.json").exists():
        for obj_id, published in json.loads(source.read_text()).items():
            ours = dataset.models[int(obj_id)].info
            assert ours["diameter"] == pytest.approx(published["diameter"], abs=0.01)
            assert ours.get("symmetries_continuous") == published.get("symmetries_continuous")
            assert np.allclose(ours.get("symmetries_discrete", []), published.get("symmetries_discrete", []), atol=0.01)


def test_a_real_datasets_poses_land_on_its_measured_depth(real_data):
    dataset = posefall.open_dataset(real_data / "real/lm_cat")
    errors_m = []
    for frame in list(dataset.frames("test"))[::10]:
        (cat,) = frame.instances
        drawn = draw_silhouette(frame.camera, *dataset.models[cat.obj_id].geometry, cat.camera_from_model)
        measured = frame.depth_m()[drawn.window.top : drawn.window.bottom, drawn.window.left : drawn.window.right]
        errors_m.append(np.median(np.abs(measured[drawn.nearness > 0] - 1 / drawn.nearness[drawn.nearness > 0])))
    assert np.median(errors_m) < 0.01


def test_replayed_models_sit_on_the_real_objects(real_data, tmp_path):
    """The objects are each of one colour, so the photograph is more even under a mask than beside it."""
    (tmp_path / "twin.yaml").write_text(
        json.dumps({"layout": {"kind": "replay", "dataset": str(real_data / "real/lmo"), "images": [3, 27, 39, 58]}})
    )
    twin = posefall.generate(posefall.load_recipe(tmp_path / "twin.yaml"), tmp_path / "twin")
    real = {frame.image_id: frame for frame in posefall.open_dataset(real_data / "real/lmo").frames()}
    shifts, scores = [(0, 0), (5, 0), (-5, 0), (0, 5), (0, -5)], []
    for frame in twin.frames():
        photo = real[frame.image_id]
        for index, (ours, theirs) in enumerate(zip(frame.instances, photo.instances, strict=True)):
            assert np.allclose(ours.info["bbox_obj"], theirs.info["bbox_obj"], atol=3)
            if theirs.info["visib_fract"] > 0.8:
                mask = frame.visible_mask(index)
                scores.append([np.roll(photo.rgb(), shift, (0, 1))[mask].std(axis=0).sum() for shift in shifts])
    assert len(scores) > 10
    assert np.mean(scores, axis=0).argmin() == 0


def test_real_ycb_video_frames_follow_the_conventions_that_are_written(real_data, tmp_path):
    """The published frames, read and exported again with the scanned models moved into their frame."""
    source = shutil.copytree(real_data / "real/ycbv_frames", tmp_path / "real")
    for name, entry in json.loads((real_data / "meshes/ycbv/to_ycbv_frame.json").read_text()).items():
        (source / "models" / name).mkdir(parents=True)
        mesh = trimesh.load_mesh(real_data / "meshes/ycbv" / name / "textured.obj", skip_materials=True)
        mesh.apply_translation(entry["translate_to_ycbv_m"]).export(
            source / "models" / name / "textured.obj", include_texture=False
        )
    again = posefall.export(posefall.open_dataset(source), "ycbv", tmp_path / "again") / "data/0000"
    for stem in ("000001", "000002"):
        ours, theirs = (loadmat(folder / f"{stem}-meta.mat") for folder in (again, source))
        for key in (
            "cls_indexes",
            "poses",
            "center",
            "intrinsic_matrix",
            "factor_depth",
            "rotation_translation_matrix",
        ):
            assert (ours[key].shape, ours[key].dtype) == (theirs[key].shape, theirs[key].dtype)
            assert np.allclose(ours[key], theirs[key])
        on_objects = ours["vertmap"].any(axis=2) & theirs["vertmap"].any(axis=2)
        assert on_objects.sum() > 0.95 * theirs["vertmap"].any(axis=2).sum()
        assert np.median(np.linalg.norm(ours["vertmap"] - theirs["vertmap"], axis=2)[on_objects]) < 0.002
        boxes = [np.loadtxt(folder / f"{stem}-box.txt", usecols=(1, 2, 3, 4)) for folder in (again, source)]
        assert np.abs(boxes[0] - boxes[1]).max() < 4
        for kind in ("label", "depth"):
            assert np.array_equal(
                *(np.asarray(Image.open(folder / f"{stem}-{kind}.png")) for folder in (again, source))
            )


@pytest.mark.parametrize("name", ["lmo", "lm_cat", "ycbv_frames"])
def test_real_datasets_get_a_report(real_data, tmp_path, name):
    page = posefall.write_report(posefall.open_dataset(real_data / "real" / name), tmp_path / "report.html").read_text()
    assert all(part in page for part in ('id="show-masks"', "Uncovered viewpoints", "Pitch (elevation)"))


def test_the_search_finds_tless_published_symmetries_however_a_mesh_is_turned(real_data):
    folder = real_data / "meshes/tless"
    for obj_id, info in json.loads((folder / "models_info.json").read_text()).items():
        turn = random_rotation(np.random.default_rng(int(obj_id)))
        triangles = trimesh.load_mesh(folder / f"obj_{int(obj_id):06d}.ply").triangles / 1000
        found = find_symmetries(Mesh.from_triangles(triangles @ turn.T), with_colors=True)
        axes = [one["axis"] for one in info.get("symmetries_continuous", ())]
        rotations = np.reshape(info.get("symmetries_discrete", ()), (-1, 4, 4))[:, :3, :3]
        assert (len(found.continuous), len(found.discrete)) == (len(axes), len(rotations)), obj_id
        for (axis, _), published in zip(found.continuous, axes, strict=True):
            assert abs(axis @ turn @ published) > 0.999, obj_id
        for motion, published in zip(found.discrete, rotations, strict=True):
            assert np.allclose(turn.T @ motion[:3, :3] @ turn, published, atol=0.06), obj_id
