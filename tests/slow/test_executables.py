"""The command line under real Blender executables. POSEFALL_BLENDER and POSEFALL_OLD_BLENDER name them."""

import os

import pytest

import posefall
from support import REPOSITORY, contents, psnr, run, write_recipe

pytestmark = pytest.mark.slow


def blender(variable, *arguments):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name a Blender executable")
    return run(os.environ[variable], "--background", "--python", "generator/run.py", *arguments, cwd=REPOSITORY)


def test_a_recent_blender_renders_and_installs_its_packages_once(tmp_path):
    recipe = write_recipe(tmp_path, layout={"kind": "upright", "count": 3}, renderer={})
    first = blender("POSEFALL_BLENDER", recipe, "--", "--out", tmp_path / "out")
    assert first.returncode == 0, first.stderr
    assert f"Installing Posefall's Python packages into {os.environ['POSEFALL_CACHE']}" in first.stderr
    version = run(os.environ["POSEFALL_BLENDER"], "--version").stdout.split("Blender ")[1].split()[0]
    assert f"Rendering with Blender {version}" in first.stderr
    assert posefall.verify(tmp_path / "out").problems == []
    wheel = posefall.generate(posefall.load_recipe(recipe), tmp_path / "wheel")
    for ours, theirs in zip(posefall.open_dataset(tmp_path / "out").frames(), wheel.frames(), strict=True):
        assert psnr(ours.rgb(), theirs.rgb()) > 30
    masks = [
        {name: digest for name, digest in contents(root).items() if "mask" in name}
        for root in (wheel.root, tmp_path / "out")
    ]
    assert masks[0] == masks[1]

    settings = ["--set", "renderer.engine=eevee", "--set", "layout={kind: drop}"]
    second = blender("POSEFALL_BLENDER", "--", recipe, "--out", tmp_path / "eevee", *settings)
    assert second.returncode == 0, second.stderr
    assert "Installing" not in second.stderr
    assert posefall.verify(tmp_path / "eevee").problems == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.yaml"], "cannot read the recipe"),
        (["r.yaml", "--out", "x"], "must come after `--`"),
        ([], "Missing argument"),
    ],
)
def test_mistakes_exit_with_2(arguments, message):
    result = blender("POSEFALL_BLENDER", *arguments)
    assert result.returncode == 2
    assert message in result.stderr


def test_an_old_blender_hands_the_job_to_the_wheel(tmp_path):
    result = blender("POSEFALL_OLD_BLENDER", write_recipe(tmp_path), "--", "--out", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    assert "older than 4.2, so the bpy wheel renders in its place" in result.stderr
    assert posefall.verify(tmp_path / "out").problems == []
    assert blender("POSEFALL_OLD_BLENDER", "nowhere.yaml").returncode == 2


@pytest.mark.parametrize(
    ("name", "settings"),
    [("falling_things_mixed", ["scenes=2", "camera.size=[96,54]"]), ("viewpoints", ["layout.per_object=4"])],
)
def test_a_recent_blender_reads_environments_and_tiles_crops(tmp_path, name, settings):
    options = [word for setting in settings for word in ("--set", setting)]
    result = blender("POSEFALL_BLENDER", f"recipes/{name}.yaml", "--", "--out", tmp_path, *options)
    assert result.returncode == 0, result.stderr
    assert posefall.verify(tmp_path).problems == []
