"""Trains each model on a tiny generated set. The backbones come from Hugging Face."""

import csv
import json
import pickle
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

import posefall
from posefall import InputError
from posefall.dataset.annotations import poses_from_entries
from posefall.geometry.poses import transform
from support import HOUSEHOLD, REPOSITORY, cli, hub_folder, make_recipe, run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("backbone")]

BOX, MUG = 1, 2
OBJECTS = ["bundled:household/tea_box.obj", "bundled:household/mug.obj"]
SPHERE = {"elevation": [25, 45], "roll": [-10, 10], "distance": [0.5, 0.7]}


def generated(folder, **keys):
    return posefall.generate(make_recipe(folder, **keys), folder / "data")


@pytest.fixture(scope="module")
def crops(tmp_path_factory):
    keys = {"layout": {"kind": "single", "per_object": 1024}, "output": {"crop": {"size": 64}}}
    return generated(tmp_path_factory.mktemp("crops"), objects=OBJECTS[0], camera={"sphere": SPHERE}, **keys)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    keys = {"scenes": 12, "views": 16, "layout": {"kind": "upright", "count": "all"}, "background": "photo"}
    camera = {"size": [128, 104], "fov": 40, "sphere": SPHERE}
    return generated(tmp_path_factory.mktemp("scenes"), objects=OBJECTS, camera=camera, **keys)


@pytest.fixture(scope="module")
def estimator(crops, backbone):
    posefall.train("viewpoint", crops, crops.root.parent / "run", images=2000)
    return crops.root.parent / "run"


@pytest.fixture(scope="module")
def detector(scenes, backbone):
    posefall.train("detector", scenes, scenes.root.parent / "run", images=900)
    return scenes.root.parent / "run"


def weights(root):
    from safetensors.torch import load_file

    return load_file(root / "weights.safetensors")


def test_both_learn_and_work_in_sequence(detector, estimator, scenes, tmp_path):
    result = cli("evaluate", detector, estimator, "--on", scenes.root, "--json", "--curves", tmp_path / "curves.png")
    scores = json.loads(result.stdout)
    assert (scores["split"], scores["frames"], list(scores["objects"])) == ("val", 16, ["1", "2"])
    assert min(scores["map50"], scores["voc_map"], scores["detected_share"]) > 0.7
    assert min(scores["accuracy_25"], scores["detected_accuracy_25"]) > 0.6
    assert "accuracy_25" not in scores["objects"][str(MUG)]
    refined = posefall.evaluate(posefall.load_run(detector, estimator), scenes, refine="icp")
    assert refined["add_auc"] > scores["add_auc"] + 0.05 > 0.4
    assert (tmp_path / "curves.png").stat().st_size > 10_000

    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    curves = EventAccumulator(str(estimator / "curves")).Reload()
    losses = [point.value for point in curves.Scalars("loss/elevation_azimuth")]
    assert losses[-1] < losses[0] - 0.5
    assert len(curves.Scalars("validation/accuracy_25_symmetric")) == 5
    assert not (estimator / "checkpoint.safetensors").exists()


def test_poses_are_the_same_from_files_from_a_dataset_and_from_an_array(detector, estimator, scenes, tmp_path):
    frames = list(scenes.frames("val"))
    arguments = ("--on", frames[0].rgb_path.parent, "--calibration", scenes.root / "camera.json", "--frame", "file")
    assert cli("predict", detector, estimator, *arguments, "--out", tmp_path / "files").returncode == 0
    assert cli("predict", detector, estimator, "--on", scenes.root, "--out", tmp_path / "set").returncode == 0
    of_files, of_set = (json.loads((tmp_path / name / "predictions.json").read_text()) for name in ("files", "set"))
    rows = list(csv.DictReader((tmp_path / "set/results.csv").read_text().splitlines()))
    predictor, errors_m = posefall.load_run(detector, estimator), []
    file_corners_m = (
        trimesh.load_mesh(HOUSEHOLD / "tea_box.obj").vertices
        * {"m": 1, "mm": 0.001}[scenes.models[BOX].info["file_unit"]]
    )
    for frame in frames:
        if box := next((one for one in predictor.predict(frame.rgb(), frame.K) if one.obj_id == BOX), None):
            truth = next(one.camera_from_model for one in frame.instances if one.obj_id == BOX)
            errors_m.append(np.linalg.norm(box.camera_from_model[:3, 3] - truth[:3, 3]))
            entries = [
                next(one for one in own[frame.rgb_path.name] if one["obj_id"] == BOX) for own in (of_files, of_set)
            ]
            file_pose, pose = poses_from_entries(entries, "m2c")
            assert np.allclose(pose, box.camera_from_model, atol=1e-4)
            placed = transform(file_pose, file_corners_m), transform(pose, scenes.models[BOX].geometry[0])
            assert np.allclose(*([one.min(axis=0), one.max(axis=0)] for one in placed), atol=1e-4)
            row = next(row for row in rows if int(row["im_id"]) == frame.image_id)
            assert np.allclose(np.array(row["t"].split(), float), 1000 * pose[:3, 3])
    assert len(errors_m) > 10
    assert np.median(errors_m) < 0.06
    name = next(name for name, found in of_set.items() if any("azimuth" in one for one in found))
    assert all(Image.open(tmp_path / "set" / folder / name).width >= 128 for folder in ("contours", "viewpoints"))
    assert {"scene_id", "image_id", "category_id", "bbox", "score", "time"} == set(
        json.loads((tmp_path / "set/detections.json").read_text())[0]
    )


def test_another_focal_length_finds_the_same_and_an_unknown_one_gives_no_pose(detector, estimator, scenes, tmp_path):
    from posefall.trainers.predicting import predict_files

    predictor, frame = posefall.load_run(detector, estimator), next(scenes.frames("val"))
    large = Image.fromarray(frame.rgb()).resize((384, 312), Image.Resampling.LANCZOS)
    near, *_ = predictor.predict(frame.rgb(), frame.K)
    same = next(
        one for one in predictor.predict(np.array(large), frame.camera.resized(384, 312)) if one.obj_id == near.obj_id
    )
    assert np.abs(same.box / 3 - near.box).max() < 2
    large.save(tmp_path / "a photo.png")
    predict_files(predictor, tmp_path, tmp_path, min_score=0.02)
    predict_files(predictor, tmp_path, tmp_path, min_score=0.02)
    (found,) = json.loads((tmp_path / "predictions.json").read_text()).values()
    assert found
    assert not any("cam_t_m2c" in one for one in found)


def test_a_dataset_without_masks_depth_or_info_is_scored_and_trained_on(estimator, scenes, tmp_path):
    bare = shutil.copytree(
        scenes.root, tmp_path / "bare", ignore=shutil.ignore_patterns("mask*", "depth", "*gt_*", "manifest.json")
    )
    predictor = posefall.load_run(estimator)
    own, whole = posefall.evaluate(predictor, bare), posefall.evaluate(predictor, scenes)
    # Only VSD needs depth.
    assert {key for key in whole if own.get(key) != whole[key]} == {"vsd_ar", "bop_ar", "objects"}
    trained = posefall.train("viewpoint", bare, tmp_path / "run", images=64, objects=[MUG])
    assert list(posefall.evaluate(trained, bare)["objects"]) == [str(MUG)]

    mesh = trimesh.load_mesh(bare / "models/obj_000001.ply")
    mesh.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0))).export(
        bare / "models/obj_000001.ply"
    )
    with pytest.raises(InputError, match="object 1 is not the same"):
        posefall.evaluate(predictor, bare)


def test_a_killed_training_resumes_and_keeps_to_its_minutes(crops, tmp_path):
    command = ("train", "viewpoint", crops.root, "--out", tmp_path, "--minutes", 0.3)
    with subprocess.Popen([sys.executable, "-m", "posefall", *map(str, command)]) as process:
        while (
            not (tmp_path / "run.json").exists()
            or not json.loads((tmp_path / "run.json").read_text())["progress"]["images"]
        ):
            assert process.poll() is None
            time.sleep(0.1)
        time.sleep(1)
        with pytest.raises(InputError, match="another run is writing"):
            posefall.train("viewpoint", crops, tmp_path, minutes=0.3)
        process.kill()
    before = posefall.load_run(tmp_path).estimators[BOX].record.progress
    assert 0 < before.share < 1
    with pytest.raises(InputError, match="seed was 0 and is now 1"):
        posefall.train("viewpoint", crops, tmp_path, minutes=0.3, seed=1)
    assert f"resuming at {before.share:.0%}" in cli(*command).stderr
    after = json.loads((tmp_path / "run.json").read_text())["progress"]
    assert (after["share"], after["images"] > before.images, after["seconds"] > 17) == (1, True, True)


def test_a_resumed_optimiser_takes_the_step_that_it_would_have_taken(estimator, tmp_path):
    import torch

    from posefall.trainers import loop, runs

    def step(network, stage):
        for parameter in (one for group in stage.optimizer.param_groups for one in group["params"]):
            parameter.grad = parameter.detach().sin()
        stage.optimizer.step()

    root = shutil.copytree(estimator, tmp_path / "run")
    first = runs.open_run(root).network.to(memory_format=torch.channels_last)
    loop.restore(stage := first.stages(32)[0], 0, {})
    step(first, stage)
    (root / runs.WEIGHTS).unlink()
    first.record.progress.share = 0.5
    runs.save(root, first, loop.stored_state(stage, 0))
    resumed = runs.open_run(root)
    second = resumed.network.to(memory_format=torch.channels_last)
    loop.restore(again := second.stages(32)[0], 0, resumed.optimizer_state)
    step(first, stage)
    step(second, again)
    assert all(map(torch.equal, first.parameters(), second.parameters()))


@pytest.mark.parametrize(
    ("model", "preset"),
    [("viewpoint", "fast"), ("detector", "fast"), ("detector", "paper"), ("posecnn", "fast"), ("posecnn", "paper")],
)
def test_a_step_in_half_precision_from_a_loaders_process_has_the_losses_of_a_plain_one(scenes, tmp_path, model, preset):
    """What a GPU does, as far as a CPU can show it."""
    import torch

    from posefall.trainers import loading, runs

    posefall.train(model, scenes, tmp_path, preset=preset, images=1, batch_size=2, backbone="timm/resnet18.tv_in1k")
    network, losses = runs.open_run(tmp_path).network.train(), []
    stream = loading.Batches(loading.Source.of(scenes, "train", [BOX, MUG]), network.examples(scenes.models), 4, (0,))
    sent = pickle.loads(pickle.dumps(stream))
    batch = next(iter(torch.utils.data.DataLoader(sent, batch_size=None, num_workers=1)))
    for is_half in (False, True):
        torch.manual_seed(0)
        with torch.autocast("cpu", torch.bfloat16, enabled=is_half):
            losses.append(sum(network(batch).values()).item())
    assert losses[1] != losses[0]
    assert losses[1] == pytest.approx(losses[0], rel=0.1)


def test_two_processes_under_torchrun_make_one_run(crops, tmp_path):
    torchrun = (sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1")
    result = run(*torchrun, "-m", "posefall", "train", "viewpoint", crops.root, "--out", tmp_path, "--images", 128)
    assert result.returncode == 0, result.stderr
    progress = json.loads((tmp_path / "run.json").read_text())["progress"]
    assert (progress["images"], progress["share"], progress["device"][:4]) == (128, 1, "2 x ")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_mistakes_are_named_nothing_is_lost_and_no_code_runs(estimator, detector, crops, scenes, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/results.csv").write_text("mine")
    for arguments, options, message in [
        (("viewpoint", crops, tmp_path / "mine"), {}, "holds something other"),
        (("detector", crops, tmp_path / "a"), {}, "a detector needs scenes"),
        (("viewpoint", crops, tmp_path / "a"), {"objects": [9]}, "has no object 9"),
        (("viewpoint", crops, tmp_path / "a"), {"minutes": float("nan")}, "minutes: "),
        (("viewpoint", crops, estimator), {"replace": True, "backbone": tmp_path / "mine"}, "cannot load the backbone"),
        (("viewpoint", scenes, estimator), {"images": 2000, "objects": [BOX]}, "trained on other data"),
    ]:
        with pytest.raises(InputError, match=message):
            posefall.train(*arguments, **options)
    result = cli("predict", detector, "--on", scenes.root, "--out", tmp_path / "mine")
    assert (result.returncode, (tmp_path / "mine/results.csv").read_text()) == (2, "mine")
    with pytest.raises(InputError, match="needs boxes"):
        posefall.load_run(estimator).predict(np.zeros((8, 8, 3), np.uint8), np.eye(3))

    root = shutil.copytree(estimator, tmp_path / "run")
    (root / "weights.safetensors").write_bytes(pickle.dumps(Trap(tmp_path / "sprung")))
    with pytest.raises(InputError, match="is damaged"):
        posefall.load_run(root)
    (root / "run.json").write_text((root / "run.json").read_text().replace('"resnet18"', f'"local-dir:{tmp_path}"'))
    with pytest.raises(InputError, match="no architecture"):
        posefall.load_run(root)
    assert not (tmp_path / "sprung").exists()


def test_the_papers_estimator_learns_in_its_top_layers_alone(crops, tmp_path):
    from posefall.trainers.backbones import pretrained

    hub_folder("timm/vgg16.tv_in1k")
    predictor = posefall.train("viewpoint", crops, tmp_path, preset="paper", images=1280)
    assert posefall.evaluate(predictor, crops)["accuracy_25"] > 0.28  # twice what guessing gives
    before, after = pretrained("timm/vgg16.tv_in1k")[1], weights(tmp_path)
    convolutions = [one for name, one in before.items() if name.endswith("weight")]
    unchanged = [any(one.shape == other.shape and one.equal(other) for other in after.values()) for one in convolutions]
    assert unchanged == [True] * 7 + [False] * 6


def test_the_papers_detector_learns_from_a_backbone_in_a_folder(scenes, tmp_path):
    folder = hub_folder("timm/resnet18.tv_in1k")
    predictor = posefall.train("detector", scenes, tmp_path, preset="paper", images=120, backbone=folder)
    assert posefall.evaluate(predictor, scenes)["map50"] > 0.15


def test_the_papers_detector_starts_from_coco_weights_where_torchvision_has_them(scenes, tmp_path, monkeypatch):
    import torch
    from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights, fasterrcnn_resnet50_fpn

    from posefall.trainers.runs import open_run

    # Random numbers in their place, in torchvision's own cache.
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    stand_in = fasterrcnn_resnet50_fpn(weights_backbone=None).state_dict()
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    torch.save(stand_in, tmp_path / "hub/checkpoints" / FasterRCNN_ResNet50_FPN_Weights.COCO_V1.url.rpartition("/")[2])
    posefall.train("detector", scenes, tmp_path / "run", preset="paper", images=1)
    network = open_run(tmp_path / "run").network
    assert network.record.backbone.started_from == "torchvision's COCO weights"
    assert network.state_dict()["backbone.body.layer1.0.conv1.weight"].equal(
        stand_in["backbone.body.layer1.0.conv1.weight"]
    )
    for name in ("backbone.fpn.layer_blocks.0.0.weight", "rpn.head.conv.0.0.weight", "roi_heads.box_head.fc7.weight"):
        assert torch.allclose(network.state_dict()[f"rcnn.{name}"], stand_in[name], atol=3e-3)


def test_the_papers_experiments_run_on_a_stand_in_for_tless(tmp_path):
    objects = [
        {"path": f"bundled:parts/{name}.stl", "id": key, "material": "plastic"}
        for key, name in ((5, "nut"), (8, "bracket"), (18, "pulley"))
    ]
    keys = {"scenes": 1, "views": 2, "splits": {"test": 1}, "layout": {"kind": "upright", "count": "all"}}
    tless = generated(
        tmp_path, objects=objects, camera={"size": [96, 72], "sphere": {"distance": 0.5, "elevation": 70}}, **keys
    ).root
    for scene in range(1, 12):
        shutil.copytree(tless / "test_pbr/000000", tless / f"test_primesense/{scene:06d}")
    shutil.rmtree(tless / "test_pbr")
    (tless / "models").rename(tless / "models_cad")
    (tless / "manifest.json").unlink()
    tiny = ("--frames", 2, "--preset", "fast", "--images", 32, "--runs", 2, "--set", "renderer.quality=draft")

    result = run(
        sys.executable, REPOSITORY / "benchmarks/tless.py", tless, "--crops", 12, *tiny, "--out", tmp_path / "a"
    )
    assert result.stdout.count(" ± ") == 3 * 6 * 4, result.stderr
    assert Image.open(tmp_path / "a/figure_8.png").width > 1000
    for scene in range(2, 12):
        shutil.rmtree(tless / f"test_primesense/{scene:06d}")
    result = run(sys.executable, REPOSITORY / "benchmarks/realism.py", "--real", tless, *tiny, "--out", tmp_path / "b")
    assert (result.stdout.count(" ± "), result.stdout.count("paired")) == (4, 4), result.stderr


@pytest.mark.parametrize("masks", ["rle", "polygons"])
def test_torchvision_reads_the_coco_export(dataset, tmp_path, masks):
    from torchvision.datasets import CocoDetection, wrap_dataset_for_transforms_v2
    from torchvision.ops import masks_to_boxes

    path = posefall.export(dataset, "coco", tmp_path, masks=masks) / "train.json"
    loaded = wrap_dataset_for_transforms_v2(CocoDetection(dataset.root, path), ["boxes", "labels", "masks"])
    for (image, target), frame in zip(loaded, dataset.frames("train"), strict=True):
        seen = [k for k, one in enumerate(frame.instances) if one.info["px_count_visib"]]
        assert np.array_equal(image, frame.rgb())
        assert target["labels"].tolist() == [frame.instances[k].obj_id for k in seen]
        assert np.array_equal(target["masks"], [frame.visible_mask(k) for k in seen])
        assert np.array_equal(target["boxes"], masks_to_boxes(target["masks"]).numpy() + np.array([0, 0, 1, 1]))
