"""Real faults against real workers."""

import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

import posefall
from posefall import RunError
from posefall.listener import Listener
from support import CHUNKS, cli, contents, run, started, wait_until, write_recipe

pytestmark = pytest.mark.slow


class Notes(Listener):
    def __init__(self):
        self.said, self.counts = [], []

    def say(self, message):
        self.said.append(message)

    def progress(self, done, total):
        self.counts.append((done, total))


def are_gone(processes):
    with suppress(psutil.NoSuchProcess):
        while processes and processes[-1].status() == psutil.STATUS_ZOMBIE:
            processes.pop()
        return not processes
    return are_gone(processes[:-1])


def whole_chunks(out, undisturbed):
    """Each with the mark of that very copy. All that are in place must be whole and right."""
    marks = {}
    for chunk in out.glob("train_pbr/*"):
        assert contents(chunk) == contents(undisturbed / "train_pbr" / chunk.name)
        marks[chunk.name] = (chunk / "chunk.json").stat().st_mtime_ns
    return marks


def test_fifty_kills_at_random_moments_lose_no_chunk_and_leave_no_process(tmp_path, undisturbed):
    rng, kills, rounds = np.random.default_rng(0), 0, 0
    while kills < 50:
        out, kept, code, rounds = tmp_path / f"out{rounds}", {}, None, rounds + 1
        while code != 0:
            with started("generate", write_recipe(tmp_path, **CHUNKS), "--out", out, "--workers", 2) as parent:
                seen = set()
                while parent.poll() is None and kills < 50:
                    time.sleep(rng.uniform(0.1, 4))
                    with suppress(psutil.NoSuchProcess):
                        seen |= {*(workers := parent.children())}
                        victim = workers[rng.integers(len(workers))] if workers and rng.random() < 0.75 else parent
                        victim.kill()
                        kills += 1
                        if victim is parent:
                            break
                assert "Traceback" not in parent.stderr.read()
                code = parent.wait()
            wait_until(lambda seen=seen: are_gone(list(seen)))
            before, kept = kept, whole_chunks(out, undisturbed)
            assert kept.items() >= before.items()
        assert contents(out) == contents(undisturbed)


def test_a_second_command_is_refused_and_ctrl_c_ends_the_first_so_that_it_resumes(tmp_path, undisturbed):
    out = tmp_path / "out"
    arguments = ["generate", write_recipe(tmp_path, **CHUNKS), "--out", out, "--workers", 1]
    with started(*arguments) as parent:
        wait_until((out / "train_pbr/000000").exists)
        workers = parent.children()
        parent.suspend()
        second = cli(*arguments)
        parent.resume()
        parent.send_signal(signal.SIGINT)
        assert "Traceback" not in parent.stderr.read()
    assert (second.returncode, "another run is writing" in second.stderr) == (2, True)
    assert (parent.returncode != 0, are_gone(workers), (out / ".work").exists()) == (True, True, False)
    assert "unfinished" in posefall.verify(out).problems[0]
    assert "Keeping" in cli(*arguments).stderr
    assert contents(out) == contents(undisturbed)


def test_workers_that_fail_are_replaced_and_a_scene_that_always_does_is_named(tmp_path, undisturbed, monkeypatch):
    monkeypatch.setenv("POSEFALL_PATIENCE", "4")
    monkeypatch.setattr("posefall.runner.crew.usable_memory_bytes", lambda: 3e9)
    faults = {"crash-0": "once", "freeze-0": "once", "balloon-0": "once", "leak-1": "once", "error-3": "always"}
    for name, how in faults.items():
        (tmp_path / name).write_text(how)
    recipe, notes, out = posefall.load_recipe(write_recipe(tmp_path, **CHUNKS)), Notes(), tmp_path / "out"
    command = [sys.executable, Path(__file__).with_name("faulty_worker.py"), tmp_path]
    with pytest.raises(RunError, match=r"(?s)1 of 5 chunks kept failing.*train scene 3 \(train_pbr/000003"):
        posefall.generate(recipe, out, workers=1, listener=notes, worker_command=command)
    said, pids = "\n".join(notes.said), dict(line.split() for line in (tmp_path / "pids").read_text().splitlines())
    assert all(words in said for words in ("code -6", "it did nothing", "it grew to", "as planned"))
    assert pids["0"] == pids["1"] != pids["2"]
    assert (len(whole_chunks(out, undisturbed)), notes.counts[-1]) == (4, (4 * 51, 5 * 51))
    assert contents(posefall.generate(recipe, out).root) == contents(undisturbed)


def test_a_full_disk_ends_the_run_at_once_and_it_resumes_when_there_is_room(tmp_path, undisturbed):
    (disk := tmp_path / "disk").mkdir()
    size = sum(path.stat().st_blocks * 512 for path in undisturbed.rglob("*.*"))
    if run("mount", "-t", "tmpfs", "-o", f"size={size // 2}", "tmpfs", disk).returncode:
        pytest.skip("only root can mount a small disk")
    try:
        arguments = ["generate", write_recipe(tmp_path, **CHUNKS), "--out", disk / "out", "--workers", 1]
        result = cli(*arguments)
        assert (result.returncode, "No space left" in result.stderr.splitlines()[-1]) == (1, True)
        assert "again" not in result.stderr
        assert 0 < len(whole_chunks(disk / "out", undisturbed)) < 5
        run("mount", "-o", f"remount,size={2 * size}", disk)
        assert cli(*arguments).returncode == 0
        assert contents(disk / "out") == contents(undisturbed)
    finally:
        run("umount", disk)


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
