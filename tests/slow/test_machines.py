"""Shards, and a Ray cluster of two nodes on loopback."""

import os
import secrets
import shutil
import socket
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import posefall
from posefall import InputError, bundle
from support import CHUNKS, HOUSEHOLD, cli, contents, make_recipe, started, wait_until, write_recipe

pytestmark = pytest.mark.slow

# Ray would take 127.0.0.1 to mean the machine's outer address.
HOST = "127.0.0.2"
RAY_SETTINGS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}


def test_shards_in_one_folder_at_once_make_the_dataset_of_one_run(tmp_path, undisturbed):
    arguments = ("generate", write_recipe(tmp_path, **CHUNKS), "--out", tmp_path / "out", "--shard")
    with started(*arguments, "1/2") as one, started(*arguments, "2/2") as other:
        said = one.stderr.read() + other.stderr.read()
    assert (one.returncode, other.returncode) == (0, 0), said
    assert contents(tmp_path / "out") == contents(undisturbed)
    assert posefall.verify(tmp_path / "out").problems == []


def test_shards_in_several_folders_merge_into_it(tmp_path, undisturbed):
    recipe = make_recipe(tmp_path, **CHUNKS)
    folders = [posefall.generate(recipe, tmp_path / str(k), shard=f"{k}/2").root for k in range(2)]
    before = [contents(folder) for folder in folders]
    short = cli("merge", folders[0], "--out", tmp_path / "out")
    assert (short.returncode, "2 of 5 chunks are in none" in short.stderr) == (1, True)
    assert cli("merge", *folders, "--out", tmp_path / "out").returncode == 0
    assert [contents(folder) for folder in folders] == before
    assert contents(tmp_path / "out") == contents(posefall.merge(folders, folders[1]).root) == contents(undisturbed)
    manifest = folders[0] / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"seed": 0', '"seed": 1'))
    with pytest.raises(InputError, match=r"not of one run.*seed was"):
        posefall.merge(folders, tmp_path / "other")
    with pytest.raises(InputError, match="late shard"):
        posefall.generate(recipe, folders[0], shard="0/2", replace=True)


@contextmanager
def node(folder, *arguments):
    """With a cache of its own, as another machine has."""
    options = ("--num-cpus=1", "--num-gpus=0", "--object-store-memory=200000000", f"--node-ip-address={HOST}")
    command = [Path(sys.executable).with_name("ray"), "start", "--block", *options, *arguments]
    own, log = (
        {"POSEFALL_CACHE": str(folder), "PYTHONUNBUFFERED": "1", "RAY_worker_niceness": "0"},
        folder.with_suffix(".log"),
    )
    with log.open("w") as file:
        process = psutil.Popen(command, env=os.environ | own, stdout=file, stderr=file)
    try:
        wait_until(lambda: "Ray runtime started" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process
    finally:
        kill_all(process)


def kill_all(process):
    with suppress(psutil.NoSuchProcess):
        for one in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                one.kill()
    process.wait()


def test_a_ray_cluster_gets_the_assets_and_outlives_a_node(tmp_path, monkeypatch):
    own = tmp_path / "own"
    shutil.copytree(HOUSEHOLD, own / "meshes")
    shutil.copytree(bundle.BACKGROUNDS, own / "photos")
    keys = {"objects": own / "meshes/tea_box.obj", "background": {"kind": "photo", "path": own / "photos"}}
    recipe, out = write_recipe(tmp_path, **CHUNKS | keys), tmp_path / "out"
    local = posefall.generate(posefall.load_recipe(recipe), tmp_path / "local").root
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    for name, value in RAY_SETTINGS.items():
        monkeypatch.setenv(name, value)
    arguments = ("generate", recipe, "--out", out, "--ray", f"{HOST}:{port}")
    assert "no Ray cluster answers" in cli(*arguments).stderr
    with ExitStack() as stack:
        head = stack.enter_context(node(tmp_path / "head", "--head", f"--port={port}", "--include-dashboard=false"))
        other = stack.enter_context(node(tmp_path / "other", f"--address={HOST}:{port}"))
        driver = stack.enter_context(started(*arguments))
        assert any("on 2 Ray nodes" in line for line in driver.stderr)
        wait_until((out / "models_eval/models_info.json").exists)
        shutil.rmtree(own)
        # It derives that early in its first chunk.
        wait_until(lambda: any(tmp_path.glob("other/*/collider-*")))
        kill_all(other)
        said = driver.stderr.read()
        assert (driver.wait(), "Ray lost the task" in said) == (0, True), said
        wait_until(lambda: not any("posefall.runner.worker" in one.cmdline() for one in head.children(recursive=True)))
    assert contents(out) == contents(local)
