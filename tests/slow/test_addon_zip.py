"""The add-on as users get it: built, installed, and used in a Blender executable's window."""

import json
import os
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pytest
from addon.settings import KEYS

import posefall
from support import REPOSITORY, plan, run, write_recipe

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    result = run(sys.executable, "-P", REPOSITORY / "addon/build.py", "--out", tmp_path_factory.mktemp("dist"))
    assert result.returncode == 0, result.stderr
    return Path(result.stdout.splitlines()[-1])


def test_the_zip_has_wheels_for_both_pythons_and_never_numpy(built):
    with zipfile.ZipFile(built) as archive:
        wheels = tomllib.loads(archive.read("blender_manifest.toml").decode())["wheels"]
    names = [Path(wheel).name.split("-") for wheel in wheels]
    assert {python for name, _, python, *_ in names if name == "numba"} == {"cp311", "cp313"}
    assert {name for name, *_ in names} & {"posefall", "numpy", "torch", "bpy"} == {"posefall"}


def test_the_wheels_blender_takes_those_of_its_own_python(built, tmp_path, monkeypatch):
    monkeypatch.setenv("BLENDER_USER_EXTENSIONS", str(tmp_path))
    program = f"""
import bpy, os
bpy.ops.extensions.package_install_files(filepath={str(built)!r}, repo="user_default", enable_on_install=True)
bpy.ops.posefall.open(filepath={str(write_recipe(tmp_path))!r})
print(bpy.context.scene.name, flush=True)
os._exit(0)
"""
    result = run(sys.executable, "-c", program)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines()[-1] == "Posefall"
    tags = {path.name.split(".")[1].split("-x86")[0] for path in tmp_path.rglob("*.cpython-*.so")}
    assert tags == {sys.implementation.cache_tag}


def test_an_executable_installs_it_and_previews_renders_and_generates_in_a_window(built, tmp_path, monkeypatch):
    blender = os.environ.get("POSEFALL_BLENDER")
    if not (blender and shutil.which("xvfb-run")):
        pytest.skip("it needs POSEFALL_BLENDER and xvfb-run")
    monkeypatch.delenv("BLENDER_USER_EXTENSIONS")
    monkeypatch.setenv("BLENDER_USER_RESOURCES", str(tmp_path))
    installed = run(blender, "--command", "extension", "install-file", "--repo", "user_default", "--enable", built)
    assert installed.returncode == 0, installed.stderr
    recipe = write_recipe(tmp_path, layout={"kind": "upright", "count": 3})
    script = Path(__file__).with_name("in_window.py")
    result = run("xvfb-run", "-a", "-s", "-screen 0 1280x1024x24", blender, "--python", script, "--", tmp_path)
    assert (result.returncode, "Traceback" in result.stdout + result.stderr) == (0, False), (
        result.stdout + result.stderr
    )
    found = json.loads((tmp_path / "found.json").read_text())
    assert np.allclose(
        found.pop("positions"), plan(posefall.load_recipe(recipe)).views[0].world_from_bodies[:, :3, 3], atol=1e-6
    )
    assert "camera.sphere.elevation: reaches below the floor" in found.pop("mistake")
    assert found == {"error": "", "picture": ["Posefall all"], "drawn": len(KEYS) - 1, "scenes": 1, "new areas": 0}
    assert b"posefall_state" not in (tmp_path / "mine.blend").read_bytes()
    assert posefall.verify(tmp_path / "datasets/recipe").problems == []
