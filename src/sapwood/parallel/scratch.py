"""Working within a bound on the process's memory, with scratch files for the rest."""

import os
import re
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np

from .. import checks
from .._core import blocks, tuning
from .._core.worker_threads import WorkerThreads
from ..messages import message
from .memory import free_memory

HAS_SCRATCH = sys.platform == "linux"
LEAST_BOUND = 300_000_000
_MB = 2**20
_ROOM_TO_WORK = 120 * _MB  # beyond what the process already holds
_ROW_BYTES = 32  # that are read at random, and so must stay in memory
_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([KMGT])(B|iB)?", re.IGNORECASE)
_limits: list["_Limit"] = []  # of the work under way, on any thread

if HAS_SCRATCH:
    os.register_at_fork(after_in_child=blocks.after_fork)


class _Limit(NamedTuple):
    high: int  # see State in cython_core/memory/blocks.pyx
    files_high: int
    threads: int


def most_threads() -> int:
    """Each thread has arrays of its own that must stay in memory, so a bound limits them."""
    return min(_limits).threads if _limits else 1024


class Bound(NamedTuple):
    """The most that the process may hold, in bytes. None is what is free when work begins."""

    given: int | None = None

    @classmethod
    def of(cls, memory: Any) -> "Bound":
        """From the user's `memory`."""
        if memory is None:
            return cls()
        if isinstance(memory, str) and (match := _SIZE.fullmatch(memory.strip())):
            base = 1000 if (match[3] or "").upper() == "B" else 1024
            size = int(float(match[1]) * base ** ("KMGT".index(match[2].upper()) + 1))
        elif checks.is_integer(memory) or (isinstance(memory, str) and memory.isdecimal()):
            size = int(memory)
        else:
            raise checks.refuse("memory", memory, "a size such as '2G' or '500M', or bytes")
        if not HAS_SCRATCH:
            raise ValueError(message("{memory} needs Linux. Here the system pages by itself."))
        cls(size).check(0)
        return cls(size)

    def size(self) -> int:
        if self.given is not None:
            return self.given
        return int(min(_held() + 0.9 * free_memory(), 2**60))

    def check(self, n_rows: int) -> None:
        """Refuse a bound within which so many rows would take hours."""
        needed = max(_held() + max(_ROOM_TO_WORK, 64 * _MB + _ROW_BYTES * n_rows), LEAST_BOUND)
        if self.given is not None and self.given < needed:
            text = "{memory} is {} MB, which is too small. {}The process holds {} MB already, "
            rows = f"There are {n_rows:,} rows. " * (n_rows > 0)
            sizes = self.given // 10**6, rows, _held() // 10**6, -(-needed // 10**6)
            raise ValueError(message(text + "and needs at least {} MB.", *sizes))


def _held() -> int:
    """The process's memory, but for what is mapped from files; those of the program count."""
    total, of_files = blocks.resident()
    return total - of_files + min(of_files, 64 * _MB)


def scratch_folder() -> str:
    """TMPDIR if it is set. Otherwise not /tmp, which is often held in memory."""
    if "TMPDIR" in os.environ or not os.access("/var/tmp", os.W_OK | os.X_OK):
        return os.environ.get("TMPDIR") or tempfile.gettempdir()
    return "/var/tmp"


class ScratchError(OSError):
    """A scratch file cannot be made or written."""


def no_room(number: int) -> ScratchError:
    """For the errno of a failure to make or write a scratch file."""
    text = f"Cannot write scratch files in {scratch_folder()}: {os.strerror(number)}. "
    return ScratchError(text + "Free some space there, or set TMPDIR to a folder on another disk.")


def scratch_file() -> IO[bytes]:
    """A file that only this user can open. It has no name, so it goes however the process ends."""
    try:
        return tempfile.TemporaryFile(buffering=0, dir=scratch_folder())
    except OSError as error:
        raise no_room(error.errno or 0) from None


def write_at(file: IO[bytes], data: bytes | memoryview, start: int) -> None:
    """Write all of `data` to a scratch file."""
    rest = memoryview(data)
    try:
        file.seek(start)
        while rest:
            rest = rest[file.write(rest) :]
    except OSError as error:
        raise no_room(error.errno or 0) from None


def mapped(file: IO[bytes]) -> np.ndarray:
    """The bytes of a scratch file, which may then be closed. Few stay in memory under `bounded`.

    Every byte that is used must have been written, or a full disk would end the process.
    """
    size = os.fstat(file.fileno()).st_size
    return np.asarray(blocks.Mapping(file.fileno(), size)) if size else np.empty(0, np.uint8)


@contextmanager
def bounded(bound: Bound, n_rows: int = 0) -> Iterator[None]:
    """Within this, large arrays that the bound has no room for go to scratch files, and a thread
    takes their pages out of memory whenever the process nears it."""
    bound.check(n_rows)
    size, held = bound.size(), _held() - blocks.totals()[0]
    high = size - max(size // 7, 75 * _MB)  # pages come in while that thread waits for a core
    allowance = int(tuning.memory_share * max(high - held - _ROW_BYTES * n_rows, (high - held) / 4))
    least = tuning.least_spilled
    blocks.configure(os.fsencode(scratch_folder()), least, size // 4, allowance, size > 1000 * _MB)
    trimmer, thread = blocks.Trimmer(), WorkerThreads(1)
    before = blocks.use(blocks.ALLOCATOR)
    threads = min(max((high - held) // (16 * _MB + 2 * _ROW_BYTES * n_rows), 1), 1024)
    _limits.append(limit := _Limit(high, 96 * _MB + 8 * n_rows, threads))
    try:
        blocks.limit(*min(_limits)[:2])
        thread.start(trimmer.run)
        yield
    except MemoryError:
        if number := blocks.take_error():
            raise no_room(number) from None
        raise
    finally:
        trimmer.stop()
        blocks.use(before)
        held = blocks.most_held()
        _limits.remove(limit)
        blocks.limit(*min(_limits, default=(0, 0))[:2])
        thread.join()
    if bound.given is not None and held > size:
        text = "The process took {} MB, above {memory}, for what cannot go to scratch files: "
        text += "small arrays, and levels."
        warnings.warn(message(text, held // 10**6), RuntimeWarning, stacklevel=3)
