"""Several files of one format as the parts of one table."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate, takewhile
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from ...messages import joined, message, message_of, parameter
from ..cells import Cells, Coded
from ..names import find, require
from ..notices import DataWarning, listing, notice
from .delimited_blocks import DelimitedBlocks
from .formats import Stamp, identify, naming_damage
from .parquet import ParquetFile
from .piece import Piece

Part = tuple[ParquetFile | DelimitedBlocks, list[str]]  # and its columns, without void ones

_KEY = re.compile("([^=]+)=(.*)")
_WHOLE = re.compile("0|-?[1-9][0-9]{0,14}")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Parts:
    """Has the columns of the first file, and then one for each key of folders named key=value.

    Beside the first, one file is open at a time. The files may differ in the columns to `drop`
    or, with `only_asked`, in those that are not `asked` for.
    """

    def __init__(
        self,
        paths: Sequence[str],
        open_part: Callable[[str], Part],
        asked: Sequence[str],
        drop: Sequence[str],
        only_asked: bool,
    ) -> None:
        self._paths, self._open_part, self._drop = paths, open_part, None if only_asked else drop
        kinds = {identify(path)[1]: path for path in paths}
        if len(kinds) > 1:
            raise ValueError(
                f"{kinds[True]} is Parquet and {kinds[False]} is text. "
                "The files of one table must have one format."
            )
        self._stamps = [Stamp(path) for path in paths]
        self._told: set[str] = set()
        with self._naming(paths[0]):
            self._first = file, self._own = open_part(paths[0])
        self.origin, self._shows_decimal = file.origin, paths[0]
        self._keys = _keys(paths, asked, self._own)
        self.names = [*self._own, *self._keys]
        found = zip(drop, find(drop, self.names), strict=True)
        self._unseen = [*dict.fromkeys(name for name, place in found if place is None)]
        self.names += self._unseen  # to be dropped, so a later file must have them
        self._as_text: set[int] = set()
        self._whole = {
            key: not self.origin.untyped and all(_WHOLE.fullmatch(one or "0") for one in values)
            for key, values in self._keys.items()
        }

    @property
    def n_text_columns(self) -> int:
        """How many columns are read as text so far."""
        return len(self._as_text)

    def read_as_text(self, indices: Iterable[int]) -> None:
        self._as_text.update(indices)

    def has_open_decimal(self, index: int) -> bool:
        """Whether the first file leaves it to other cells what a column's mark means."""
        file, _ = self._first
        own = index < len(self._own)
        return own and file.has_open_decimal(file.names.index(self._own[index]))

    def note_skipped(self) -> None:
        """Each file has told of its own."""

    def pieces(self, indices: Sequence[int], keep: Sequence[int], size: int) -> Iterator[Piece]:
        """As those of one file. A column that is text in one is text in all that follow."""
        ends = [0, *accumulate(stamp.size + 1 for stamp in self._stamps)]
        own, kept = ([i for i in each if i < len(self._own)] for each in (indices, keep))
        for number, path in enumerate(self._paths):
            with self._stamps[number].unchanged(), naming_damage(path):
                file, places = self._open(number, {*own, *kept})
                if isinstance(file, DelimitedBlocks):
                    file.read_as_text(places[i] for i in own if i in self._as_text)
                wanted = [places[i] for i in own] or [0], [places[i] for i in kept]
                for piece in file.pieces(*wanted, size):
                    self._stamps[number].check()
                    cells = {i: piece.cells[places[i]] for i in own}
                    if self.origin.untyped:
                        self._as_text.update(i for i in own if isinstance(cells[i], Coded))
                    arrays, count = dict(zip(kept, piece.kept, strict=True)), piece.n_rows
                    yield Piece(
                        count,
                        {
                            i: cells[i] if i in cells else self._key(i, number, count)
                            for i in indices
                        },
                        [arrays[i] if i in arrays else self._kept(i, number, count) for i in keep],
                        partial(_where, piece.where, path),
                        (ends[number] + piece.done * (ends[number + 1] - ends[number])) / ends[-1],
                    )
                with self._naming(path):
                    file.note_skipped()
        require(self._unseen, [*self._own, *self._keys], parameter("drop"))

    def _open(
        self, number: int, needed: set[int]
    ) -> tuple[ParquetFile | DelimitedBlocks, dict[int, int]]:
        """A file, and where it has each of the columns."""
        path, first = self._paths[number], self._paths[0]
        with self._naming(path):
            file, names = self._open_part(path) if number else self._first
        found = find(self._own, names)
        absent = [i for i, place in enumerate(found) if place is None]
        lacks, adds = [self._own[i] for i in absent if i in needed], []
        if self._drop is not None:
            known = {*found, *find(self._drop, names)}
            adds = [name for place, name in enumerate(names) if place not in known]
        seen = zip(self._unseen, find(self._unseen, names), strict=True)
        self._unseen = [name for name, place in seen if place is None]
        if lacks or adds:
            ways = [f"lacks {listing(lacks)}"] * bool(lacks) + [f"adds {listing(adds)}"] * bool(
                adds
            )
            text = "The files' columns differ: beside {}, {} {}. Mend them, or use {drop}."
            raise ValueError(message(text, first, path, " and ".join(ways)))
        if mark := file.origin.decimal:
            if not self.origin.decimal:
                self.origin, self._shows_decimal = replace(self.origin, decimal=mark), path
            elif mark != self.origin.decimal:
                raise ValueError(
                    f"{self._shows_decimal} has the decimal mark {self.origin.decimal!r} and "
                    f"{path} has {mark!r}. Save the files of one table in one way."
                )
        at = {name: place for place, name in enumerate(file.names)}
        return file, {i: at[names[place]] for i, place in enumerate(found) if place is not None}

    def _key(self, index: int, number: int, n_rows: int) -> Cells:
        """Among Parquet files, whole numbers are numbers; among text files, all is text."""
        value = self._keys[self.names[index]][number]
        if self._whole[self.names[index]]:
            return np.full(n_rows, np.nan if value is None else int(value))
        values = [] if value is None else [value]
        return Coded(np.full(n_rows, len(values) - 1, np.int32), values)

    def _kept(self, index: int, number: int, n_rows: int) -> object:
        return pa.repeat(self._keys[self.names[index]][number] or "", n_rows)

    @contextmanager
    def _naming(self, path: str) -> Iterator[None]:
        """Notices from within name the file, and are given in one pass only."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", DataWarning)
            yield
        for one in caught:
            assert isinstance(one.message, Warning)
            if (text := joined([path, message_of(one.message)], ": ")) not in self._told:
                self._told.add(text)
                notice(text, one.category)


def _where(where: Callable[[int], str], path: str, row: int) -> str:
    return f"{where(row)} of {path}"


def _keys(
    paths: Sequence[str], asked: Sequence[str], own: list[str]
) -> dict[str, list[str | None]]:
    """Each key's value for each file. One that all files lie under counts only if `asked` for."""
    folders = [os.path.dirname(os.path.abspath(path)).split(os.sep) for path in paths]
    shared = len([*takewhile(lambda names: len({*names}) == 1, zip(*folders, strict=False))])
    found = [_pairs(one) for one in folders]
    keys = dict.fromkeys(key for one in folders for key in _pairs(one[shared:]))
    keys |= dict.fromkeys(key for key in found[0] if key in asked)
    columns: dict[str, list[str | None]] = {}
    for key in (key for key in keys if key not in own):
        has = {key in pairs: path for pairs, path in zip(found, paths, strict=True)}
        if False in has:
            raise ValueError(
                f"The files' columns differ: {has[True]} has {key!r} from the name of a folder, "
                f"and {has[False]} lies in no such folder."
            )
        columns[key] = [None if pairs[key] in ("", _NO_VALUE) else pairs[key] for pairs in found]
    return columns


def _pairs(folders: list[str]) -> dict[str, str]:
    return {unquote(pair[1]): unquote(pair[2]) for pair in map(_KEY.fullmatch, folders) if pair}


def has_keys(path: str, asked: Sequence[str]) -> bool:
    """Whether the folders above a single file may hold a column that is `asked` for."""
    return "=" in path and bool(_keys([path], asked, []))
