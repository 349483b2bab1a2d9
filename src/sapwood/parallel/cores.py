"""How many cores this process may use, and how many threads a job gets."""

import math
import os
from contextlib import suppress
from functools import cache
from typing import Any

from .. import checks
from .cgroups import GROUPS, MOUNTS, group_folders
from .scratch import most_threads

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
    return int(min(n_jobs, work / _WORK_PER_THREAD, most_threads()))


def usable_cores() -> int:
    """Those that it may run on, within the CPU quota of its container."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))


@cache
def cpu_quota(groups: str = GROUPS, mounts: str = MOUNTS) -> float:
    """The tightest quota, in cores, on this process's cgroup and those above it."""
    quotas = [math.inf]
    for version, folder in group_folders("cpu", groups, mounts):
        files = ["cpu.max"] if version == 2 else ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        with suppress(OSError, ValueError):  # no such group here, or a quota of "max"
            quota, period = map(int, " ".join((folder / one).read_text() for one in files).split())
            if quota > 0:
                quotas.append(quota / period)
    return min(quotas)
