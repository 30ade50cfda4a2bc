import json
import os
import re
import sys

import jsonschema
import numpy as np
import pytest
from PIL import Image
from ruamel.yaml import YAML

import posefall
from posefall import bundle
from posefall.recipe.publishing import json_schema, reference
from posefall.runner.gathering import load_assets
from support import BOTH_CAMERAS, PARTS, REPOSITORY, cli, run, write_recipe


def test_init_check_generate_verify(tmp_path):
    assert cli("init", "--objects", PARTS, cwd=tmp_path).stdout == "recipe.yaml\n"
    assert cli("init", cwd=tmp_path).returncode == 2
    small = ["--set", "scenes=1", "--set", "views=1", "--set", "camera.size=[160,120]"]
    checked = cli("check", "recipe.yaml", *small, cwd=tmp_path)
    assert re.search(r"3 +gear +\d\d\.\d x \d\d\.\d x 12\.0 +mm +.*about z.* \(found\)", checked.stdout)
    assert "1 frames of 160x120" in checked.stdout
    # Every Python of the run, workers too, ends as soon as it turns to a network.
    (tmp_path / "offline").mkdir()
    hook = "lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') and os._exit(9)"
    (tmp_path / "offline/sitecustomize.py").write_text(f"import os, sys; sys.addaudithook({hook})")
    path = os.pathsep.join(filter(None, [str(tmp_path / "offline"), os.environ.get("PYTHONPATH")]))
    made = cli("generate", "recipe.yaml", *small, cwd=tmp_path, PYTHONPATH=path)
    assert (made.returncode, made.stdout) == (0, "datasets/recipe\n")
    assert re.search(r"3 +gear +\d\d\.\d x \d\d\.\d x 12\.0 +mm", made.stderr)
    assert re.search(r"Rendering with Blender \d.*Cycles on ", made.stderr)
    assert len(made.stderr.splitlines()) < 12
    assert cli("verify", "datasets/recipe", cwd=tmp_path).returncode == 0


def test_a_mistake_exits_2_with_one_message_and_leaves_nothing(tmp_path):
    result = cli("generate", write_recipe(tmp_path, objects="nowhere.obj"), "--out", tmp_path / "out")
    assert (result.returncode, result.stdout) == (2, "")
    assert re.fullmatch(r"Error: .*recipe.yaml, line 4: objects.path: .*nowhere.obj does not exist.*\n", result.stderr)
    assert not (tmp_path / "out").exists()


def test_eevee_without_opengl_says_so_before_any_work(tmp_path):
    recipe = write_recipe(tmp_path, renderer={"engine": "eevee"})
    result = cli("generate", recipe, "--out", tmp_path / "out", __EGL_VENDOR_LIBRARY_FILENAMES=tmp_path / "none.json")
    assert result.returncode == 1
    assert re.search("EEVEE cannot start.*libegl1.*renderer.engine to cycles", result.stderr)
    assert not (tmp_path / "out").exists()


def test_asking_for_a_gpu_that_is_not_there_is_refused(tmp_path):
    hidden = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}
    result = cli("generate", write_recipe(tmp_path), "--set", "renderer.device=gpu", cwd=tmp_path, **hidden)
    assert result.returncode == 2
    assert "renderer.device: Cycles finds no GPU" in result.stderr


def test_preview_draws_labels_on_the_frames_that_generate_makes(tmp_path):
    recipe = write_recipe(tmp_path, views=1, camera={"size": [560, 200]})
    assert cli("preview", recipe, cwd=tmp_path).stdout == "preview.png\n"
    sheet = np.array(Image.open(tmp_path / "preview.png"))
    (frame,) = posefall.generate(posefall.load_recipe(recipe), tmp_path / "out").frames()
    assert np.array_equal(sheet[:200], frame.rgb())
    drawn = (sheet[-200:] != sheet[:200]).any(axis=2)
    assert drawn[frame.visible_mask(0)].mean() > 0.9
    assert drawn.mean() < 0.6
    assert {(255, 48, 48), (48, 224, 48), (48, 112, 255)} <= set(map(tuple, sheet[-200:].reshape(-1, 3).tolist()))


def test_doctor(tmp_path):
    result = cli("doctor")
    assert result.returncode == 0
    assert {"Blender", "Cycles", "EEVEE", "Denoiser"} <= set(re.findall(r"^ok +(\w+)", result.stdout, re.MULTILINE))
    assert ("llvmpipe" in result.stdout) == ("a software driver" in result.stdout)
    (tmp_path / "file").touch()
    assert re.search("FAIL +Cache .*POSEFALL_CACHE", cli("doctor", POSEFALL_CACHE=tmp_path / "file").stdout)


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import posefall.cli.main", "bpy numba numpy torch"),
        ("import posefall.runner.gathering, posefall.runner.summary", "numba scipy.spatial scipy.sparse trimesh"),
        ("import posefall; posefall.generate, posefall.verify", "bpy torch trimesh"),
        ("import posefall.picture.develop", "bpy torch"),
    ],
)
def test_heavy_packages_load_only_where_they_are_needed(code, absent):
    loaded = run(sys.executable, "-c", f"{code}; import sys; print(*sys.modules)").stdout.split()
    assert "posefall" in loaded
    assert not set(absent.split()) & set(loaded)


@pytest.mark.parametrize("path", sorted(bundle.RECIPES.glob("*.yaml")), ids=lambda path: path.name)
def test_every_shipped_recipe_loads_with_its_assets(path):
    assert load_assets(posefall.load_recipe(path)).catalogue.items


def test_the_reference_and_the_schema_are_those_of_the_code():
    assert (REPOSITORY / "docs/reference.md").read_text(encoding="utf-8") == reference(), "run `make docs`"
    assert json.loads((REPOSITORY / "docs/recipe.schema.json").read_text()) == json.loads(cli("schema").stdout)
    assert not re.search(r"\|  \|$", reference(), re.MULTILINE), "a key has no description"


def test_the_schema_takes_what_posefall_takes_and_no_misspelt_key():
    validator = jsonschema.Draft202012Validator(json.loads(json_schema()))
    short = {
        "objects": "parts",
        "background": "ground",
        "camera": {"distortion": [0.1, 0, 0, 0]},
        "labels": {"keypoints": "cuboid"},
    }
    for recipe in (short, BOTH_CAMERAS, *map(YAML(typ="safe").load, bundle.RECIPES.glob("*.yaml"))):
        validator.validate(recipe)
    for wrong in (
        {"sceens": 3},
        {"camera": {"fov": "wide"}},
        {"layout": {"count": {"gauss": [1, 2]}}},
        {"objects": [{"unti": "m"}]},
    ):
        assert not validator.is_valid(wrong)
