"""Gives a dataset's exports to Ultralytics and FiftyOne. `make test-consumers` runs it, in an environment of theirs."""

import json
import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image

root = Path(sys.argv[1]).resolve()
os.environ |= {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(root.parent), "FIFTYONE_DO_NOT_TRACK": "true"}
coco = json.loads((root / "coco/train.json").read_text())
counted = [one for one in coco["annotations"] if not one["iscrowd"]]


def train_with_ultralytics():
    """It drops an image with a bad label after a mere warning, so what it has loaded is counted."""
    from ultralytics import YOLO, utils

    # Or else it would download a font, for plots that are not drawn.
    (utils.USER_CONFIG_DIR / "Arial.ttf").touch()
    for folder, network in (("yolo", "yolo11n"), ("yolo_segment", "yolo11n-seg"), ("yolo_pose", "yolo11n-pose")):
        model = YOLO(f"{network}.yaml")
        options = {"epochs": 1, "imgsz": 160, "batch": 4, "workers": 0, "plots": False, "pretrained": False}
        model.train(data=root / folder / "data.yaml", project=root.parent / "runs", device="cpu", amp=False, **options)
        labels = model.trainer.train_loader.dataset.labels
        assert (len(labels), sum(len(one["cls"]) for one in labels)) == (len(coco["images"]), len(counted))
        assert list(model.names.values()) == [one["name"] for one in coco["categories"]]
        assert np.isfinite(model.trainer.loss.item())


def load_with_fiftyone():
    import fiftyone

    names = {one["id"]: one["file_name"] for one in coco["images"]}
    for folder, least_overlap in (("coco", 1), ("coco_polygons", 0.98)):
        dataset = fiftyone.Dataset.from_dir(
            dataset_type=fiftyone.types.COCODetectionDataset,
            data_path=str(root),
            labels_path=str(root / folder / "train.json"),
            label_types=["detections", "segmentations"],
        )
        assert (len(dataset), dataset.count("detections.detections")) == (len(names), len(coco["annotations"]))
        for sample in dataset:
            picture = Path(sample.filepath)
            for one in sample.segmentations.detections if sample.segmentations else ():
                masks = picture.parent.with_name("mask_visib")
                true = np.array(Image.open(masks / f"{picture.stem}_{one.gt_index:06d}.png")) > 0
                left, top, width, height = np.rint(np.array(one.bounding_box) * np.tile(true.shape[::-1], 2)).astype(
                    int
                )
                inside = true[top : top + height, left : left + width]
                assert inside.sum() == true.sum()
                assert (inside & one.mask).sum() >= least_overlap * (inside | one.mask).sum()
    dataset = fiftyone.Dataset.from_dir(
        dataset_type=fiftyone.types.YOLOv5Dataset, yaml_path=str(root / "yolo/data.yaml"), split="train"
    )
    assert (len(dataset), dataset.count("ground_truth.detections")) == (len(names), len(counted))


load_with_fiftyone()
train_with_ultralytics()
print("FiftyOne and Ultralytics read all of it.")
