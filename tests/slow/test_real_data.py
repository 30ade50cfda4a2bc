import json

import numpy as np
import pytest

import posefall
from contacts import measure
from posefall.labels.masks import draw_silhouette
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
