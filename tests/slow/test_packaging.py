import shutil
import sys

import pytest

from support import REPOSITORY, run

pytestmark = pytest.mark.slow


def succeed(*command, **options):
    result = run(*command, PYTHONPATH="", **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_installed_from_a_wheel_or_a_git_url_it_works_outside_the_checkout(tmp_path):
    # A repository of the working tree as it is, which is gone before anything runs.
    source = tmp_path / "source"
    shutil.copytree(REPOSITORY, source, ignore=shutil.ignore_patterns(".*", "datasets", "dist", "runs", "__pycache__"))
    for step in ("init -q", "add .", "-c user.name=test -c user.email=test@localhost commit -qm test"):
        succeed("git", *step.split(), cwd=source)
    succeed(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source)
    succeed(sys.executable, "-m", "venv", tmp_path / "venv")
    pip, posefall = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/posefall"

    for number, origin in enumerate([*(tmp_path / "dist").glob("*.whl"), f"git+{source.as_uri()}"]):
        succeed(pip, "install", "-c", source / "generator/constraints.txt", origin)
        hidden = source.rename(tmp_path / "hidden")
        work = tmp_path / f"work{number}"
        work.mkdir()
        succeed(posefall, "init", cwd=work)
        succeed(posefall, "generate", "recipe.yaml", "--set", "scenes=1", "--set", "camera.size=[160,120]", cwd=work)
        assert succeed(posefall, "verify", "datasets/recipe", cwd=work).startswith("OK: 4 frames")
        assert "torch" not in succeed(pip, "list")
        succeed(pip, "uninstall", "--yes", "posefall")
        hidden.rename(source)
    assert number == 1
