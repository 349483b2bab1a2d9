"""Writing a file so that it is either whole or as it was, and paths that name descriptors."""

import errno
import io
import os
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

_DESCRIPTOR_FOLDERS = ("/dev/fd", "/proc/self/fd", "/proc/thread-self/fd")
_STANDARD_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
_MOST_LINKS = 40


def descriptor(path: "str | os.PathLike[str]") -> int | None:
    """The descriptor of this process that a path such as /dev/stdout or /dev/fd/3 stands for.

    Linux would open such a path afresh: at the file's start, and not at all for a socket.
    """
    step = os.path.expanduser(path)
    if os.name == "nt":  # which has no such paths, so the three usual names are given their meaning
        return _STANDARD_STREAMS.get(step)
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(step)
        folders = map(os.path.realpath, _DESCRIPTOR_FOLDERS)  # resolved only if it comes to them
        if name.isdecimal() and os.path.lexists(step) and os.path.realpath(folder) in folders:
            return int(name)
        if not os.path.islink(step):
            break
        step = os.path.join(folder, os.readlink(step))
    return None


class _Waiting(io.RawIOBase):
    """Reads a descriptor that does not block as if it did. Other processes may share its mode."""

    def __init__(self, number: int) -> None:
        self.number = number

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        select.select([self.number], [], [])
        return os.readv(self.number, [buffer])


def open_input(source: str | int) -> BinaryIO:
    """A file by its name, or a descriptor from where it stands. The descriptor is left open."""
    if isinstance(source, int) and os.name == "posix" and not os.get_blocking(source):
        return io.BufferedReader(_Waiting(source))
    return open(source, "rb", closefd=not isinstance(source, int))


def _check_replaceable(target: str) -> None:
    """Windows replaces no file that is read-only or open elsewhere. Find that out first."""
    if os.name == "nt" and os.path.exists(target):
        if not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is read-only", target)
        os.replace(target, target)  # changes nothing, and fails if the file is open


@contextmanager
def replacing(path: "str | os.PathLike[str]") -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only when the block ends without an error.

    A descriptor, a pipe or a device cannot be replaced, and is written to as it stands.
    """
    path = os.path.expanduser(path)
    if (number := descriptor(path)) is not None:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()  # what was printed earlier comes first
        with open(number, "wb", closefd=False) as file:
            yield file
        return
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as file:
            yield file
        return
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".sapwood-{os.urandom(6).hex()}.tmp")
    try:
        _check_replaceable(target)
        with open(temporary, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(temporary, os.stat(target).st_mode & 0o777)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        if error.filename in (temporary, target):
            raise OSError(error.errno, error.strerror, path) from None
        raise
    finally:
        with suppress(OSError):
            os.remove(temporary)
