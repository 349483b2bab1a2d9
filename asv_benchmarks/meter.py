"""The time and peak memory of one call or of one whole process."""

import ctypes
import gc
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

# A child's peak starts at its parent's size, so a bare interpreter starts the one that we measure.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def reset_peak() -> int | None:
    """Give back freed memory and forget the peak. Returns the bytes in use, on Linux only."""
    gc.collect()
    if "pyarrow" in sys.modules:
        sys.modules["pyarrow"].default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return status_bytes("VmRSS")


def of_call(run: Callable[[], object], *, memory: bool) -> tuple[float, int | None]:
    """Seconds and, if asked for, the peak bytes above those in use at the start."""
    before = reset_peak() if memory else None
    start = time.perf_counter()
    _output = run()  # held, so that freeing it is not timed
    seconds = time.perf_counter() - start
    return seconds, None if before is None else max(0, status_bytes("VmHWM") - before)


def of_process(command: list[str]) -> tuple[float, int]:
    """Seconds and peak bytes."""
    seconds, peak = subprocess.check_output(
        [sys.executable, "-IS", "-c", LAUNCHER, *command]
    ).split()
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024)
