import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import posefall
from support import cli, contents, write_recipe

pytestmark = pytest.mark.slow

THREE_CHUNKS = {"scenes": 3, "views": 51, "camera": {"size": [48, 32]}}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    return contents(posefall.generate(posefall.load_recipe(write_recipe(folder, **THREE_CHUNKS)), folder / "out").root)


@pytest.mark.parametrize(
    ("victim", "how"), [("parent", signal.SIGKILL), ("parent", signal.SIGINT), ("worker", signal.SIGKILL)]
)
def test_an_interrupted_run_leaves_no_process_and_resumes(tmp_path, undisturbed, victim, how):
    arguments = ["generate", write_recipe(tmp_path, **THREE_CHUNKS), "--out", tmp_path / "out"]

    def heed_interrupts():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [sys.executable, "-m", "posefall", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_interrupts) as parent:
        wait_until((tmp_path / "out/.work/train_pbr-000001/rgb/000003.jpg").exists)
        (worker,) = [
            int(path.parent.name) for path in Path("/proc").glob("[0-9]*/stat") if _parent_of(path) == parent.pid
        ]
        os.kill(parent.pid if victim == "parent" else worker, how)
        assert "Traceback" not in parent.stderr.read()
    assert parent.returncode != 0
    wait_until(lambda: not is_running(worker))
    assert "unfinished" in posefall.verify(tmp_path / "out").problems[0]
    assert "Keeping 1 finished chunk" in cli(*arguments).stderr
    assert contents(tmp_path / "out") == undisturbed


def _parent_of(stat):
    try:
        return int(stat.read_text().rsplit(")")[-1].split()[1])
    except OSError:
        return None


def test_a_write_that_fails_ends_the_run_with_its_cause(tmp_path):
    def no_large_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    recipe = write_recipe(tmp_path)
    assert cli("check", recipe).returncode == 0
    command = [sys.executable, "-m", "posefall", "generate", recipe, "--out", tmp_path / "out"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=no_large_files)
    assert result.returncode == 1
    assert "Error: cannot write" in result.stderr
    assert "Traceback" not in result.stderr
