"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path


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
