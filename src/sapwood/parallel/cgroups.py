"""Where Linux keeps the limits of a container."""

import os
from collections.abc import Iterator
from pathlib import Path

GROUPS, MOUNTS = "/proc/self/cgroup", "/sys/fs/cgroup"


def group_folders(controller: str, groups: str, mounts: str) -> Iterator[tuple[int, Path]]:
    """Where this process's cgroup and those above it may be, each with the version of cgroups.

    A container may see its own group at the top of the mount, under none of the host's path.
    """
    try:
        lines = os.fsdecode(Path(groups).read_bytes()).splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for top in {controller, controllers} if controllers else {""}:
            for at in (group, *group.parents):
                yield 1 if controllers else 2, Path(mounts, top, at)
