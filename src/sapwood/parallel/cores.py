"""How many cores this process may use, and how many threads a job gets."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from .. import checks

_WORK_PER_THREAD = 50_000  # cells or steps; a thread costs more to start than fewer would take


def count_threads(n_jobs: Any, work: float = float("inf")) -> int:
    """How many threads `n_jobs` means here, for a job of that many cells or steps."""
    if n_jobs is not None and not (checks.is_integer(n_jobs) and n_jobs):
        raise checks.refuse("n_jobs", n_jobs, "None or a whole number other than 0")
    if work < 2 * _WORK_PER_THREAD:
        return 1
    if n_jobs is None or n_jobs < 0:
        cores = usable_cores()
        cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        if n_jobs is None and cap.isdigit() and int(cap):
            cores = min(cores, int(cap))
        n_jobs = max(1, cores + 1 + (n_jobs or -1))
    return int(min(n_jobs, work / _WORK_PER_THREAD, 1024))


def usable_cores() -> int:
    """Those that it may run on, within the CPU quota of its container."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))


@cache
def cpu_quota(groups: str = "/proc/self/cgroup", mounts: str = "/sys/fs/cgroup") -> float:
    """The tightest quota, in cores, on this process's cgroup and those above it.

    A container may see its own group at the top of the mount, under none of the host's path.
    """
    try:
        lines = os.fsdecode(Path(groups).read_bytes()).splitlines()
    except OSError:
        return math.inf
    quotas = [math.inf]
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if not controllers:  # version 2
            tops, files = {""}, ["cpu.max"]
        elif "cpu" in controllers.split(","):
            tops, files = {"cpu", controllers}, ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        group = Path(path.lstrip("/"))
        for folder in (Path(mounts, top, at) for top in tops for at in (group, *group.parents)):
            with suppress(OSError, ValueError):  # no such group here, or a quota of "max"
                words = " ".join((folder / name).read_text() for name in files).split()
                quota, period = map(int, words)
                if quota > 0:
                    quotas.append(quota / period)
    return min(quotas)
