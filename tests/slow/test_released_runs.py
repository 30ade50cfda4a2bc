"""tests/released has the runs of each format version that was ever released, and what they then predicted.

Real weights would take many megabytes. So beside its run.json each has only its tensors' shapes, which are filled with
noise, and what `surest` returned for those. They are never made again.
"""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest

import posefall

pytestmark = pytest.mark.slow

RELEASED = Path(__file__).parents[1] / "released"


def noise(name, shape):
    """Of a size that neither dies away nor grows through the layers. RandomState's streams never change."""
    values = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    if len(shape) > 1:
        return values / np.sqrt(np.prod(shape[1:]))
    return 0.1 * values + name.endswith(("weight", "running_var"))


def filled(stored, root):
    from safetensors.numpy import save_file

    shutil.copytree(stored.parent / "models", root / "models")
    record = json.loads(shutil.copyfile(stored / "run.json", root / "run.json").read_text())
    shapes = json.loads((stored / "shapes.json").read_text())
    tensors = {name: np.asarray(noise(name, shape), np.float32) for name, shape in shapes.items()}
    save_file(tensors, root / "weights.safetensors", {"progress": json.dumps(record["progress"])})
    return posefall.load_run(root, device="cpu")


def surest(predictor):
    frame = next(posefall.open_dataset(RELEASED / "frames_v1").frames())
    boxes = None if predictor.finders else [(1, (5, 4, 25, 20))]
    one, *_ = predictor.predict(frame.rgb(), frame.K, min_score=0, boxes=boxes)
    return [one.obj_id, one.score, *one.box, *([] if one.camera_from_model is None else one.camera_from_model[:3].flat)]


@pytest.mark.parametrize("stored", sorted(RELEASED.glob("runs_v*/*/run.json")), ids=lambda path: path.parent.name)
def test_it_opens_and_predicts_as_it_did(stored, tmp_path):
    expected = json.loads(stored.with_name("surest.json").read_text())
    assert surest(filled(stored.parent, tmp_path)) == pytest.approx(expected, abs=0.01, rel=0.01)


def test_each_network_is_among_them():
    from posefall.trainers.record import FORMAT_VERSION
    from posefall.trainers.runs import NETWORKS

    for model, preset in NETWORKS:
        assert (RELEASED / f"runs_v{FORMAT_VERSION}/{model}_{preset}/run.json").is_file()
