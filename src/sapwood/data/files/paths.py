"""The files that a path, a folder, a glob or a list of those stands for."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from ..notices import counted, listing, notice

Paths: TypeAlias = "str | os.PathLike[str] | Sequence[str | os.PathLike[str]]"

_DATA = re.compile(r"(?i).*\.(csv|tsv|parquet|pq)(\.(gz|bz2|xz|zst|lz4|zip))?", re.DOTALL)
_WILDCARD = re.compile(r"[*?[]")


class Files(tuple[str, ...]):
    """Paths in the order of their rows, which need no more looking for."""


def names_files(data: Any) -> bool:
    """Whether `data` is a path or a list of them. A list of other words is a mistake for rows."""
    if isinstance(data, str | os.PathLike):
        return True
    if not (isinstance(data, list | tuple) and data and isinstance(data[0], str | os.PathLike)):
        return False
    first = data[0]
    marked = not isinstance(first, str) or re.search(r"[/\\*]|\.[a-z]", first)
    is_path = marked or os.path.exists(first)
    return bool(is_path) and all(isinstance(one, str | os.PathLike) for one in data)


def natural(path: str) -> tuple[Any, ...]:
    """A key that puts part-2 before part-10, in any locale."""
    pieces = enumerate(re.split("([0-9]+)", path.replace(os.sep, "\0")))
    return [int(piece) if place % 2 else piece for place, piece in pieces], path


def find_files(paths: Paths) -> Files:
    """A list keeps its order; the files of a folder or a glob are in natural order."""
    if isinstance(paths, Files):
        return paths
    given = [paths] if isinstance(paths, str | bytes | os.PathLike) else paths
    names = [os.path.expanduser(os.fsdecode(one)) for one in given]
    if len(names) > 1:  # as a shell expands folder/*
        names = [name for name in names if not _is_marker(name)]
    found = [file for name in names for file in _expanded(name)]
    if not found:
        raise ValueError("The list of files names no CSV or Parquet file.")
    filled = [file for file in found if not os.path.isfile(file) or os.path.getsize(file)]
    return Files(filled or found[:1])  # writers leave a file of no bytes for a part without rows


def _expanded(name: str) -> list[str]:
    if os.path.isdir(name):
        found = _tables(name, sorted(_walk(name), key=natural))
        if not found:
            raise ValueError(f"{name} is a folder with no CSV or Parquet file in it.")
        return found
    if os.path.lexists(name) or not _WILDCARD.search(name):
        return [name]
    root = name
    while not os.path.isdir(root or "."):  # a folder that exists is no pattern, whatever its name
        if root == (root := os.path.dirname(root)):
            break
    matches = glob.glob(glob.escape(root) + name[len(root) :], recursive=True)
    shown = (one for one in matches if not any(map(_is_marker, one[len(root) :].split(os.sep))))
    files = {file for one in shown for file in (_walk(one) if os.path.isdir(one) else [one])}
    if not files:
        raise FileNotFoundError(f"No such file, and none that matches: {name}. Check the path.")
    found = sorted(files, key=natural)
    return _tables(name, found) if name.endswith(("*", os.sep)) else found


def _walk(folder: str) -> Iterator[str]:
    names = os.listdir(folder)
    if "_delta_log" in names:
        text = "is a Delta table, whose folder also holds rows that were deleted. Export it first."
        raise ValueError(f"{folder} {text}")
    for path in (os.path.join(folder, name) for name in names if not _is_marker(name)):
        yield from _walk(path) if os.path.isdir(path) else [path]


def _is_marker(path: str) -> bool:
    """Whether it is hidden, or a writer's own, as _SUCCESS and _temporary are."""
    name = os.path.basename(path)
    own = name.startswith("_") and not (_DATA.fullmatch(name) or "=" in name)
    return own or name.endswith(".crc") or (name.startswith(".") and name not in (".", ".."))


def _tables(place: str, files: list[str]) -> list[str]:
    """Those that are named as tables are, if any is."""
    tables = [file for file in files if _DATA.fullmatch(file)] or files
    if others := sorted(map(os.path.basename, set(files).difference(tables))):
        count = counted(len(others), "file")
        notice(f"Skipped {count} in {place} not named as CSV, TSV or Parquet: {listing(others)}.")
    return tables
