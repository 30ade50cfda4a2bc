"""Voting and the losses on exact fields, and PoseCNN on a tiny generated set."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import posefall
from posefall import InputError
from posefall.dataset.annotations import poses_from_entries
from posefall.dataset.coverage import owners_of
from posefall.geometry.camera import Camera
from posefall.geometry.distortion import Distortion
from posefall.geometry.poses import random_rotation, rigid
from still_lifes import CAMERA, DRUM, STAIRS, write_scene
from support import cli, hub_folder, make_recipe

pytestmark = pytest.mark.slow


def discs(shape, rows):
    """The exact fields of (picture, class, x, y, radius) discs, each in front of those before it."""
    classes, directions, log_radii = (
        np.zeros(shape, int),
        np.zeros((*shape, 2), np.float32),
        np.zeros(shape, np.float32),
    )
    owners, places = np.full(shape, -1), np.dstack(np.meshgrid(np.arange(shape[2]), np.arange(shape[1])))
    for k, (picture, kind, *centre, radius) in enumerate(rows):
        offsets = centre - places
        own = np.linalg.norm(offsets, axis=2) < radius
        classes[picture][own], directions[picture][own], log_radii[picture][own] = kind, offsets[own], np.log(radius)
        owners[picture][own] = k
    return classes, directions, log_radii, owners


def voted(classes, directions, log_radii):
    import torch

    from posefall.trainers.posecnn.voting import vote

    fields = (classes, directions.astype(np.float32), log_radii, np.ones_like(log_radii))
    found = vote(*(torch.from_numpy(one) for one in fields))
    table = torch.column_stack([found.pictures, found.classes, found.places, found.log_radii.exp()])
    return table.numpy(), found.owners.numpy()


def test_voting_finds_several_of_a_class_and_centres_that_are_hidden_or_outside():
    rows = [
        *[(0, 1, 20.3, 20.6, 12), (0, 1, 36.5, 24.2, 10), (0, 1, 28.1, 38.4, 11)],
        *[(0, 2, 60.2, 30.7, 14), (0, 3, 57.4, 30.1, 9)],  # the first one's centre is hidden
        *[(1, 2, -5.5, 12.25, 15), (1, 1, 70.4, 64.8, 13)],
    ]
    *fields, true_owners = discs((3, 60, 80), rows)
    table, owners = voted(*fields)
    order = [np.abs(table - row).sum(axis=1).argmin() for row in rows]
    assert len(table) == len(rows)
    assert np.abs(table[order] - rows).max() < 0.05
    assert np.mean(np.append(order, -1)[true_owners] == owners) > 0.998
    assert len(voted(*(one * 0 for one in fields))[0]) == 0


@pytest.mark.parametrize("seed", range(5))
def test_voting_separates_a_heap_of_one_class_under_noise(seed):
    rng = np.random.default_rng(seed)
    rows = [
        (0, 1, *(np.add((x, y), rng.uniform(-3, 3, 2))), rng.uniform(7, 10))
        for x in range(10, 120, 13)
        for y in range(10, 90, 13)
    ]
    classes, directions, log_radii, _ = discs((1, 96, 128), rng.permutation(np.array(rows, object)))
    angles = np.arctan2(directions[..., 1], directions[..., 0]) + rng.normal(0, 0.12, classes.shape)
    angles = np.where(rng.random(classes.shape) < 0.1, rng.uniform(0, 7, classes.shape), angles)
    table, _ = voted(classes, np.stack([np.cos(angles), np.sin(angles)], axis=-1), log_radii)
    gaps = np.linalg.norm(np.array(rows)[:, None, 2:4] - table[:, 2:4], axis=2)
    assert np.mean(gaps.min(axis=1) < 1) > 0.97
    assert len(table) < 1.1 * len(rows)


def test_shape_match_forgives_a_symmetry_and_nothing_else():
    import torch

    from posefall.trainers.posecnn.rotations import matrices, pose_loss, shape_match_loss

    turns = Rotation.from_rotvec([(0, 0, 0), (0, 0, 180), (0, 0, 30)], degrees=True)
    true = Rotation.random(random_state=1)
    estimated = matrices(-3 * torch.tensor((true * turns).as_quat(scalar_first=True)))
    assert np.allclose(estimated, (true * turns).as_matrix())
    half = np.random.default_rng(0).uniform(-1, 1, (200, 3)) * (1, 0.3, 0.5)
    points = torch.tensor(np.vstack([half, half * (-1, -1, 1)])).expand(3, -1, -1)
    plain, matched = (
        pose_loss(estimated, estimated[0], points),
        shape_match_loss(estimated, estimated[0], points, points),
    )
    arms = np.square(half[:, :2]).sum(axis=1).mean()
    assert plain.tolist() == pytest.approx([0, 2 * arms, (1 - np.cos(np.radians(30))) * arms])
    assert matched[:2].tolist() == pytest.approx([0, 0])
    assert 0.005 < matched[2] < plain[2]


@pytest.mark.parametrize("head", ["centres", "coordinates"])
def test_from_exact_fields_come_the_true_poses_under_any_camera(head, tmp_path, backbone):
    """The fields are the training's own targets, so both ends must agree on what they mean."""
    import torch

    from posefall.trainers.posecnn import cells, locator
    from posefall.trainers.scaling import scaled_camera

    rng = np.random.default_rng(0)
    places_m = [(STAIRS, (-0.28, 0.1, 0.7)), (STAIRS, (0.25, -0.15, 0.8)), (DRUM, (0, 0, 0.6))]
    placed = [(key, rigid(random_rotation(rng), place)) for key, place in places_m]
    training = write_scene(tmp_path / "data", [(placed, [])])
    predictor = posefall.train("posecnn", training, tmp_path / "run", split="test", head=head, images=1, batch_size=2)
    network, lens = predictor.finders[STAIRS], Distortion("opencv", (-0.25, 0.08, 0, 0, 0))
    for k, camera in enumerate([CAMERA, Camera(500, 420, 300, 340, 220, 240), replace(CAMERA, distortion=lens)]):
        frame = next(write_scene(tmp_path / str(k), [(placed, [])], camera).frames())
        grid = cells.cell_camera(scaled_camera(network.record.inputs, camera).pinhole)
        true = network.examples(training.models)._targets(
            frame, owners_of(frame, training.models), np.ones(3), grid, np.eye(3)
        )
        own = np.maximum(true["owners"] - 1, 0)
        sizes = true["log_radii"][own, None] - locator._USUAL_LOG_RADIUS
        values = np.dstack([true["centres"][own] - grid.pixel_grid(), sizes, true["coordinates"]] * 3)
        logits = 20 * np.eye(4)[true["classes"][own] * (true["owners"] > 0)]
        fields = locator.Fields(*(torch.tensor(one[None], dtype=torch.float32) for one in (logits, values)))
        network.read = lambda _, fields=fields: (fields, {})
        network.rotations = lambda _, regions, true=true: torch.tensor(true["rotations"])[
            torch.cdist(regions.centres, torch.tensor(true["centres"])[None]).argmin(dim=2)
        ]
        found = predictor.predict(frame.rgb(), camera)
        assert len(found) == 3
        for number, (key, pose) in enumerate(placed):
            one = min(found, key=lambda one: np.abs(one.camera_from_model - pose).max())
            assert (one.obj_id, np.abs(one.camera_from_model - pose).max() < 2e-3) == (key, True)
            assert (one.mask & frame.visible_mask(number)).sum() > 0.8 * (one.mask | frame.visible_mask(number)).sum()


@pytest.mark.parametrize("loss", [None, "pose"])
def test_the_losses_forgive_an_objects_own_symmetries_unless_told_not_to(loss, tmp_path, backbone):
    import torch

    placed = [(STAIRS, rigid(None, (-0.1, 0, 0.7))), (DRUM, rigid(None, (0.1, 0, 0.6)))]
    training = write_scene(tmp_path / "data", [(placed, [])])
    options = {"split": "test", "objects": [STAIRS, DRUM], "loss": loss, "images": 1, "batch_size": 2}
    network = posefall.train("posecnn", training, tmp_path / "run", **options).finders[DRUM]
    half_turn, both = torch.diag(torch.tensor([1.0, -1, -1])).expand(2, 3, 3), torch.arange(2)
    stairs, drum = network.rotation_losses(half_turn, torch.eye(3).expand(2, 3, 3), both).tolist()
    assert (stairs > 0.3, drum > 0.3) == (True, loss == "pose")
    assert np.allclose(network.shapes.nearest_symmetry(both, half_turn), [np.eye(3), half_turn[1]], atol=0.05)


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder, sphere = tmp_path_factory.mktemp("scenes"), {"elevation": [30, 50], "distance": [0.5, 0.65]}
    keys = {"scenes": 10, "views": 16, "layout": {"kind": "upright", "count": 2}, "background": "ground"}
    camera = {"size": [128, 104], "fov": 40, "sphere": sphere}
    recipe = make_recipe(folder, objects="bundled:household/tea_box.obj", camera=camera, **keys)
    return posefall.generate(recipe, folder / "data")


@pytest.fixture(scope="module")
def run(scenes, backbone):
    result = cli("train", "posecnn", scenes.root, "--out", scenes.root.parent / "run", "--images", 1600)
    assert result.returncode == 0, result.stderr
    return scenes.root.parent / "run"


def test_it_learns_to_find_its_object_and_icp_makes_the_poses_exact(run, scenes, tmp_path):
    plain = posefall.evaluate(posefall.load_run(run), scenes)
    result = cli("evaluate", run, "--on", scenes.root, "--refine", "icp", "--json", "--curves", tmp_path / "a.png")
    refined = json.loads(result.stdout)
    assert min(plain["map50"], plain["adds_auc"]) > 0.6
    assert refined["adds_auc"] > plain["adds_auc"] + 0.05
    assert (tmp_path / "a.png").stat().st_size > 10_000


def test_poses_with_depth_are_the_same_from_files_from_a_dataset_and_from_arrays(run, scenes, tmp_path):
    from posefall.trainers.predicting import predict_files

    frames, predictor = list(scenes.frames("val")), posefall.load_run(run)
    chunk = frames[0].files.chunk
    files = ("--on", chunk / "rgb", "--calibration", scenes.root / "camera.json", "--depth", chunk / "depth")
    assert cli("predict", run, *files, "--depth-scale", 0.1, "--out", tmp_path / "files").returncode == 0
    predict_files(predictor, scenes.root, tmp_path / "set", refine="icp")
    of_files, of_set = (json.loads((tmp_path / name / "predictions.json").read_text()) for name in ("files", "set"))
    assert sum(map(len, of_set.values())) > len(frames)
    for frame in frames:
        poses = [one.camera_from_model for one in predictor.predict(frame.rgb(), frame.K, frame.depth_m())]
        for written in (of_files, of_set):
            assert np.allclose(
                poses_from_entries(written[frame.rgb_path.name], "m2c"), np.reshape(poses, (-1, 4, 4)), atol=1e-3
            )
    assert posefall.evaluate_results(tmp_path / "set/results.csv", scenes)["adds_auc"] > 0.6

    rgb, depth_m = frames[0].rgb(), frames[0].depth_m()
    for depth, message in (
        (depth_m.astype(np.uint16), "floats in metres"),
        (depth_m * 1000, "beyond 50 m"),
        (depth_m[::2], "align"),
    ):
        with pytest.raises(InputError, match=message):
            predictor.predict(rgb, frames[0].K, depth)
    for options, message in (({"refine": "icp"}, "--depth"), ({"depth": chunk / "depth"}, "--depth-scale")):
        with pytest.raises(InputError, match=message):
            predict_files(predictor, chunk / "rgb", tmp_path / "none", **options)


def test_a_dataset_may_have_the_same_mesh_under_another_id(run, scenes, tmp_path):
    from posefall.trainers.predicting import predict_files

    frames, predictor = list(scenes.frames("val")), posefall.load_run(run)
    renumbered = posefall.open_dataset(
        shutil.copytree(scenes.root, tmp_path / "set", ignore=lambda *_: ["train_pbr", "manifest.json"])
    )
    for path in [*renumbered.root.glob("models*/obj_000001.ply")]:
        path.rename(path.with_name("obj_000006.ply"))
    for path in [*renumbered.root.glob("models*/*.json"), *renumbered.root.glob("val_pbr/*/scene_gt.json")]:
        path.write_text(path.read_text().replace('"obj_id": 1', '"obj_id": 6').replace('"1": {', '"6": {'))
    theirs, ours = posefall.evaluate(predictor, renumbered.root), posefall.evaluate(predictor, scenes)
    assert theirs["objects"] == {"6": ours["objects"]["1"]}
    predict_files(predictor, renumbered.root, tmp_path / "found")
    assert posefall.evaluate_results(tmp_path / "found/results.csv", renumbered.root)["adds_auc"] > 0.5
    (tmp_path / "found/contours/mine.txt").touch()
    predict_files(predictor, frames[0].rgb_path, tmp_path / "found")
    assert {path.name for path in (tmp_path / "found/contours").iterdir()} == {frames[0].rgb_path.name, "mine.txt"}


def test_a_picture_at_another_focal_length_gives_the_same_poses(run, scenes):
    predictor, frame = posefall.load_run(run), next(scenes.frames("val"))
    stretched = np.array(Image.fromarray(frame.rgb()).resize((384, 260), Image.Resampling.LANCZOS))
    usual, *_ = predictor.predict(frame.rgb(), frame.K, min_score=0.3)
    others = predictor.predict(stretched, frame.camera.resized(384, 260).K, min_score=0.3)
    assert min(np.linalg.norm((one.camera_from_model - usual.camera_from_model)[:3, 3]) for one in others) < 0.01


def test_the_papers_network_learns_and_starts_from_vggs_dense_layers(scenes, tmp_path, backbone):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    from posefall.trainers.posecnn.paper import PaperLocator

    predictor = posefall.train("posecnn", scenes, tmp_path, preset="paper", images=500, backbone=backbone)
    losses = [point.value for point in EventAccumulator(str(tmp_path / "curves")).Reload().Scalars("loss/directions")]
    assert losses[-1] < 0.8 * losses[0]
    record = predictor.finders[1].record
    record.backbone, weights = PaperLocator.starting_weights(hub_folder("timm/vgg16.tv_in1k"))
    (network := PaperLocator(record, scenes.models)).start_from(weights)
    assert network.fc1.weight.equal(weights["fc1.weight"])
    assert round(sum(one.numel() for one in network.parameters()), -6) == 134_000_000
