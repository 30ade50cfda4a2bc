from contextlib import closing

import pytest

from posefall import machine
from posefall.dataset.layout import plan_chunks
from posefall.runner import crew
from posefall.runner.gathering import load_assets
from posefall.runner.hand import Hand, Job
from posefall.runner.protocol import Survey
from posefall.runner.sizing import best_count
from support import CHUNKS, make_recipe


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/job/step", {"job/cpu.max": "50000 100000", "job/step/cpu.max": "max 100000", "job/memory.max": "4000"}),
        (
            "3:cpu,cpuacct:/docker/1\n2:memory:/docker/1",
            {
                "cpu/cpu.cfs_quota_us": "100000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "4000",
            },
        ),
    ],
)
def test_a_control_groups_limits_count(tmp_path, monkeypatch, groups, files):
    for name, text in (
        {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": groups}
    ).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_ROOT", tmp_path)
    assert (machine.usable_cores(), machine.usable_memory_bytes()) == (1, 4000)


def test_workers_are_as_many_as_can_be_kept_busy_and_fit():
    assert best_count([4] * 1000, cores=16, most=99) == 16
    assert best_count([4] * 1000, cores=16, most=5) == 5
    assert best_count([4] * 3, cores=64, most=99) == 3
    # One long chunk and a short one would leave a core idle.
    assert best_count([9, 1], cores=2, most=99) == 1
    assert best_count([], cores=2, most=0) == 1


def test_each_gpu_gets_a_worker_of_its_own_and_a_share_of_the_cores(tmp_path, monkeypatch):
    """The workers are real, and only the machine's description is not."""
    hired, cards = [], ["first card", "second card"]
    monkeypatch.setattr(crew, "usable_cores", lambda: 8)
    monkeypatch.setattr(crew, "usable_memory_bytes", lambda: 64e9)
    monkeypatch.setattr(Hand, "survey", lambda _: Survey("", cards, 0))
    hire = Hand.hire
    monkeypatch.setattr(Hand, "hire", lambda *terms: (hired.append((terms[2], cards[terms[3]])), hire(*terms)))
    job = Job(recipe := make_recipe(tmp_path, **CHUNKS), load_assets(recipe))
    with closing(crew.LocalCrew(Hand(None), None)) as local:
        assert local.assemble(job, plan_chunks(recipe, job.assets), None).endswith("share first card, second card")
    assert hired == [(4, cards[:1]), (4, cards[1:])]
