"""How much memory this process may still take."""

import math
import re
from contextlib import suppress
from pathlib import Path

from .cgroups import GROUPS, MOUNTS, group_folders

_FILES = {  # by the version of cgroups: the limit, what is in use, and the part that can be freed
    1: ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
    2: ("memory.max", "memory.current", "inactive_file"),
}


def free_memory(groups: str = GROUPS, mounts: str = MOUNTS, info: str = "/proc/meminfo") -> float:
    """In bytes, on the machine and in its container. Infinite where the system does not say."""
    free = [math.inf]
    with suppress(OSError):
        free += [1024 * size for size in _entries(Path(info), "MemAvailable:")]
    for version, folder in group_folders("memory", groups, mounts):
        with suppress(OSError, ValueError):  # no such group here, or a limit of "max"
            limit, used, cache = _FILES[version]
            room = int((folder / limit).read_text()) - int((folder / used).read_text())
            free.append(room + sum(_entries(folder / "memory.stat", cache)))
    return min(free)


def _entries(path: Path, name: str) -> list[int]:
    return [int(size) for size in re.findall(rf"^{name} +(\d+)", path.read_text(), re.MULTILINE)]
