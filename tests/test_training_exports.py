"""YOLO, COCO and WebDataset, from a generated dataset and from a copy that is as bare as real ones are."""

import io
import json
import shutil
from functools import reduce

import numpy as np
import pytest
import webdataset
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from ruamel.yaml import YAML
from scipy.ndimage import gaussian_filter

import posefall
from posefall import InputError
from posefall.dataset.outlines import bridged, outlines
from posefall.dataset.run_lengths import run_lengths
from posefall.geometry.poses import transform
from posefall.labels.window import Window
from support import cli, contents


@pytest.fixture(scope="module", params=["generated", "bare"])
def source(request, dataset, tmp_path_factory):
    if request.param == "generated":
        return dataset
    left_out = shutil.ignore_patterns("mask*", "*gt_info*", "*gt_coco*", "manifest.json", "coco")
    return posefall.open_dataset(
        shutil.copytree(dataset.root, tmp_path_factory.mktemp("bare") / "set", ignore=left_out)
    )


def filled(rings, shape):
    return (
        coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects([np.ravel(one).tolist() for one in rings], *shape))) > 0
    )


def inside(ring, shape):
    """By the even-odd rule, at the pixels' centres."""
    (x0, y0), (x1, y1) = ring.T[..., None, None], np.roll(ring, -1, axis=0).T[..., None, None]
    y, x = np.indices(shape) + 0.5
    return (((y0 <= y) != (y1 <= y)) & (((x1 - x0) * (y - y0) - (x - x0) * (y1 - y0)) * (y1 - y0) > 0)).sum(
        axis=0
    ) % 2 > 0


def is_alike(source, mask, true):
    """Without masks, what hides an object is known from depth alone, to 15 mm."""
    return (
        np.array_equal(mask, true) if source.manifest else (mask >= true).all() and mask.sum() < 1.3 * true.sum() + 200
    )


@pytest.mark.parametrize("seed", range(30))
def test_outlines_hold_exactly_a_masks_pixels_with_its_holes_and_islands(seed):
    mask = gaussian_filter(np.random.default_rng(seed).normal(size=(24, 31)), seed % 3) > 0
    rings = outlines(run_lengths(mask, Window(0, 0, 31, 24), 24, 31))
    assert np.array_equal(inside(reduce(bridged, rings), mask.shape), mask)
    assert np.array_equal(filled(rings, mask.shape), mask)
    assert (np.vstack(rings).min() >= 0, (np.vstack(rings) <= (31, 24)).all()) == (True, True)


@pytest.mark.parametrize("masks", ["rle", "polygons"])
def test_coco_gives_back_the_masks(source, dataset, tmp_path, masks):
    coco = COCO(posefall.export(source, "coco", tmp_path, masks=masks) / "train.json")
    for image, frame in zip(coco.dataset["images"], dataset.frames("train"), strict=True):
        assert dataset.root / image["file_name"] == frame.rgb_path
        entries = {entry["gt_index"]: entry for entry in coco.imgToAnns[image["id"]]}
        assert entries.keys() >= {k for k, one in enumerate(frame.instances) if one.info["px_count_visib"]}
        for k, entry in entries.items():
            assert isinstance(entry["segmentation"], list) == (masks == "polygons" and not entry["iscrowd"])
            assert is_alike(source, mask := coco.annToMask(entry) > 0, frame.visible_mask(k))
            assert (entry["area"], entry["bbox"]) == (mask.sum(), coco_mask.toBbox(coco.annToRLE(entry)).tolist())


@pytest.mark.parametrize("task", ["detect", "segment", "pose"])
def test_yolo_rows_are_the_visible_instances(dataset, tmp_path, task):
    result = cli("export", dataset.root, "--format", "yolo", "--task", task, "--out", tmp_path)
    settings, size = YAML(typ="safe").load(tmp_path / "data.yaml"), np.array([200, 260])
    assert (result.returncode, settings["val"], settings["names"][3], settings["obj_ids"][3]) == (
        0,
        ["val/000000/images"],
        "nut",
        9,
    )
    for frame in dataset.frames("train"):
        stem = f"000000_{frame.image_id:06d}" + "_right" * bool(frame.files.camera)
        assert (tmp_path / f"train/000000/images/{stem}.jpg").samefile(frame.rgb_path)
        rows = [
            np.array(line.split(), float)
            for line in (tmp_path / f"train/000000/labels/{stem}.txt").read_text().splitlines()
        ]
        seen = [(k, one) for k, one in enumerate(frame.instances) if one.info["visib_fract"] >= 0.1]
        for row, (k, one) in zip(rows, seen, strict=True):
            assert settings["obj_ids"][int(row[0])] == one.obj_id
            if task == "segment":
                assert np.array_equal(inside(row[1:].reshape(-1, 2) * size, size[::-1]), frame.visible_mask(k))
                continue
            corners = [(row[1:3] + side * row[3:5] / 2) * size for side in (-1, 1)]
            pixels = np.argwhere(frame.visible_mask(k))[:, ::-1]
            assert np.allclose(corners, [pixels.min(axis=0), pixels.max(axis=0) + 1], atol=1e-3)
            if task == "pose":
                points = row[5:].reshape(settings["kpt_shape"])
                centre = (
                    frame.camera.project(transform(one.camera_from_model, dataset.models[one.obj_id].centre_m)) + 0.5
                )
                assert np.allclose(points[8, :2] * size, centre * ((centre >= 0) & (centre < size)).all(), atol=1e-3)
                assert ((points[:, :2] >= 0) & (points[:, :2] <= 1)).all()


def test_webdataset_reads_every_frame_back(source, dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("posefall.dataset.exports.webdataset._FRAMES_PER_SHARD", 3)
    folder = posefall.export(source, "webdataset", tmp_path) / "train_pbr_right"
    samples = webdataset.WebDataset(sorted(map(str, folder.glob("shard-*.tar"))), shardshuffle=False)
    assert list(json.loads((folder / "key_to_shard.json").read_text()).values()) == [0, 0, 0, 1]
    for sample, frame in zip(samples, dataset.frames("train", "right"), strict=True):
        tables = {
            name: json.loads(sample[f"{name}.json"]) for name in ("camera", "gt", "gt_info", "mask", "mask_visib")
        }
        assert (sample["__key__"], sample["rgb.jpg"]) == (f"000000_{frame.image_id:06d}", frame.rgb_path.read_bytes())
        depth_mm = np.array(Image.open(io.BytesIO(sample["depth.png"]))) * tables["camera"]["depth_scale"]
        assert np.allclose(depth_mm, frame.depth_m() * 1000)
        assert tables["gt"] == json.loads(frame.files.table("scene_gt").read_text())[str(frame.image_id)]
        for k, one in enumerate(frame.instances):
            whole, visible = (
                coco_mask.decode(coco_mask.frPyObjects(tables[kind][str(k)], 260, 200)) > 0
                for kind in ("mask", "mask_visib")
            )
            assert np.array_equal(whole, frame.whole_mask(k))
            assert is_alike(source, visible, frame.visible_mask(k))
            assert tables["gt_info"][k]["px_count_all"] == one.info["px_count_all"]


def test_coco_takes_whole_boxes_and_masks_and_another_least_visibility(dataset, source, tmp_path):
    folder = posefall.export(source, "coco", tmp_path, masks="both", boxes="whole", min_visibility=0.9)
    coco, frames = COCO(folder / "train.json"), list(dataset.frames("train"))
    assert {entry["iscrowd"] for entry in coco.anns.values()} == {0, 1}
    for entry in coco.anns.values():
        whole = frames[entry["image_id"] - 1].whole_mask(entry["gt_index"])
        assert is_alike(source, coco_mask.decode(entry["segmentation_whole"]) > 0, whole)
        assert entry["bbox"] == coco_mask.toBbox(entry["segmentation_whole"]).tolist()
        assert entry["iscrowd"] == (entry["visibility"] < 0.9)


def test_options_get_folders_of_their_own_and_a_second_export_writes_nothing(dataset, tmp_path):
    copy = posefall.open_dataset(shutil.copytree(dataset.root, tmp_path / "set"))
    jobs = [("coco", {}), ("coco", {"masks": "polygons"}), ("yolo", {"task": "pose"}), ("webdataset", {})]
    folders = [posefall.export(copy, name, **options) for name, options in jobs]
    assert [one.name for one in folders] == ["coco", "coco_polygons", "yolo_pose", "webdataset"]
    assert contents(copy.root).items() >= contents(dataset.root).items()
    written = {path: path.stat().st_mtime_ns for folder in folders[1:] for path in folder.rglob("[!.]*.*")}
    for name, options in jobs:
        posefall.export(copy, name, **options)
    assert written == {path: path.stat().st_mtime_ns for path in written}
    posefall.export(copy, "yolo", folders[2], task="detect")
    assert "kpt_shape" not in (folders[2] / "data.yaml").read_text()
    assert len(next(folders[2].glob("train/*/labels/*")).read_text().splitlines()[0].split()) == 5
    with pytest.raises(InputError, match="--task is for yolo"):
        posefall.export(copy, "coco", task="pose")
    with pytest.raises(InputError, match="min_visibility"):
        posefall.export(copy, "coco", min_visibility=2)
