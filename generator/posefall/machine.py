"""The cores and memory that this process may really use: in a container or a Slurm job, less than the machine has."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_ROOT = Path("/")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = (*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"))
    return min([cores, *(math.ceil(quota / period) for quota, period in quotas)])


def usable_memory_bytes() -> int:
    limits = (*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes"))
    return min([psutil.virtual_memory().available, *(limit for (limit,) in limits)])


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for this process's control group and each above it. Version 2 has no controller."""
    groups = _ROOT / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, path = line.split(":", 2)
        for group in (Path(path), *Path(path).parents) if controller in controllers.split(",") else ():
            folder = _ROOT / "sys/fs/cgroup" / controller / group.relative_to("/")
            # No limit is written as `max` or -1.
            with suppress(OSError, ValueError):
                if min(numbers := [int(word) for name in names for word in (folder / name).read_text().split()]) > 0:
                    yield numbers
