"""Data files of either format as blocks of rows, in any number of passes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...messages import parameter
from ..cells import CellError, Cells, Coded
from ..names import require
from ..options import ReadOptions
from ..table import Table
from ..types.feature import Feature
from ..types.numerals import with_shown_decimal
from ..types.spellings import Spellings
from .delimited_blocks import DelimitedBlocks
from .formats import (
    ChangedError,
    Stamp,
    choose_columns,
    identify,
    is_void,
    naming_damage,
    no_rows,
    unnamed,
)
from .parquet import ParquetFile
from .parts import Part, Parts, has_keys
from .paths import Files, Paths, find_files
from .piece import Piece
from .totals import Totals

BLOCK_BYTES = 1 << 22


class Block(NamedTuple):
    """Some rows of a file."""

    table: Table  # whose origin names their true lines
    kept: list[Any]  # Arrow arrays: text as it was written, or a Parquet file's own types
    done: float  # the share of the file that has been read; 1 only if nothing follows


class BlockFile:
    """Iterating gives the rows that `formats.load` would, in blocks of about `BLOCK_BYTES`.

    The arguments are those of `load`, and the columns to `keep` untouched beside the table's.
    Several files give their rows one after another.
    Every pass cuts the same blocks, none of which is empty; the first whole one gives the notices.
    A column that arrived as numbers is text from the first block in which it does not fit, and in
    all later passes. What rests on a whole column is settled by `survey`.
    """

    def __init__(
        self,
        paths: Paths,
        options: ReadOptions,
        asked: Sequence[str] = (),
        as_text: Sequence[str] = (),
        drop: Sequence[str] = (),
        only_asked: bool = False,
        usual_sep: str | None = None,
        keep: Sequence[str] = (),
        is_part: bool = False,
    ) -> None:
        files = find_files(paths)
        self.path, parquet = identify(files[0])
        self._told, named, self._stamp = False, [*asked, *keep], Stamp(self.path)
        self._file: ParquetFile | DelimitedBlocks | Parts
        with self._stamp.unchanged(), naming_damage(self.path):
            if not is_part and (len(files) > 1 or has_keys(self.path, named)):
                open_part = partial(self._part, options, named, usual_sep)
                self._file = Parts(files, open_part, named, drop, only_asked)
            elif parquet:
                self._file = ParquetFile(self.path, options, named, usual_sep)
            else:
                self._file = DelimitedBlocks(self.path, options, named, usual_sep, self._are_sums)
        names, only = self._file.names, asked if only_asked else None
        self._indices, text = choose_columns(self.path, names, only, as_text, drop)
        self.categorical = frozenset(names[index] for index in text)
        self._keep = require([*dict.fromkeys(keep)], names, parameter("keep"))
        self.origin = replace(self._file.origin, where=self._where)  # of the rows of all blocks
        self.read_as_text(as_text)
        void = self._void([] if only_asked else unnamed(names, self._indices))
        self._indices = [index for index in self._indices if index not in void] or self._indices
        self.names = [names[index] for index in self._indices]
        self.kept_names = [names[index] for index in self._keep]
        self._open_decimals: dict[int, bool] = {}

    @classmethod
    def _part(cls, options: ReadOptions, asked: Sequence[str], sep: str | None, path: str) -> Part:
        part = cls(Files([path]), options, asked, usual_sep=sep, is_part=True)
        assert not isinstance(part._file, Parts)
        return part._file, part.names

    def read_as_text(self, names: Sequence[str]) -> None:
        """Have Arrow convert none of these columns."""
        if not isinstance(self._file, ParquetFile):
            self._file.read_as_text(require(names, self._file.names, parameter("categorical")))

    def defer_padding(self) -> None:
        """Leave it to `padded` whether a single file's numbers are codes, such as 007."""
        if isinstance(self._file, DelimitedBlocks):
            self._file.defer_padding()

    def padded(self) -> list[int]:
        """After a whole pass, the positions of the columns to read as text for their zeros."""
        found = self._file.padded() if isinstance(self._file, DelimitedBlocks) else []
        return [at for at, index in enumerate(self._indices) if index in found]

    def __iter__(self) -> Iterator[Block]:
        return self.blocks(range(len(self.names)))

    def blocks(self, positions: Sequence[int], size: int | None = None) -> Iterator[Block]:
        """A pass over the columns at some positions, `size` bytes a time."""
        piece, indices = None, [self._indices[at] for at in positions]
        names = [self.names[at] for at in positions]
        for piece in self._pieces(indices, self._keep, size):
            cells = [piece.cells[index] for index in indices]
            origin = replace(self.origin, where=piece.where)
            table = Table(names, piece.n_rows, cells.__getitem__, origin)
            yield Block(table, piece.kept, piece.done)
        if not self._told:
            self._told = True
            self._file.note_skipped()
        if piece is None:
            raise no_rows(self.path)

    def may_be_misread(self, position: int, cells: Cells) -> bool:
        """Whether Arrow took a mark for the decimal one, which other cells could contradict."""
        if not isinstance(cells, np.ndarray):
            return False
        if position not in self._open_decimals:
            self._open_decimals[position] = self._file.has_open_decimal(self._indices[position])
        return self._open_decimals[position] and bool((cells > np.floor(cells)).any())

    def survey(self, features: Mapping[int, Feature], options: ReadOptions) -> dict[int, Spellings]:
        """Read the whole file for how the columns at some positions spell their features.

        No column changes its form afterwards, and `origin` has the decimal mark of the whole file.
        """
        known = {self._indices[position]: feature for position, feature in features.items()}
        found = self._survey(dict.fromkeys(self._indices, Feature("")) | known, options)
        self.origin = with_shown_decimal(self.origin, (one.texts for one in found.values()))
        return {position: found[self._indices[position]] for position in features}

    def _survey(self, features: dict[int, Feature], options: ReadOptions) -> dict[int, Spellings]:
        while True:
            found = {index: Spellings(feature, options) for index, feature in features.items()}
            start, forms = 0, set()
            for piece in self._pieces([*features]):
                for index, cells in piece.cells.items():
                    # Levels matter only in that they may show the file's decimal mark.
                    if not (
                        features[index].levels and self.origin.decimal and isinstance(cells, Coded)
                    ):
                        found[index].add(cells, start)
                start += piece.n_rows
                forms.add(self._file.n_text_columns)
            if len(forms) <= 1:
                return found

    def _pieces(
        self, indices: Sequence[int], keep: Sequence[int] = (), size: int | None = None
    ) -> Iterator[Piece]:
        with self._stamp.unchanged(), naming_damage(self.path):
            for piece in self._file.pieces(indices, keep, size or BLOCK_BYTES):
                self._stamp.check()
                yield piece
        if not self.origin.decimal:  # a later file may have shown it
            self.origin = replace(self.origin, decimal=self._file.origin.decimal)

    def _void(self, indices: list[int]) -> list[int]:
        for piece in self._pieces(indices) if indices else ():
            if not (indices := [index for index in indices if is_void(piece.cells[index])]):
                break
        return indices

    def _are_sums(self, totals: Totals) -> bool:
        features = dict.fromkeys((*self._indices, *totals.columns), Feature(""))
        found = self._survey(features, self.origin.options)
        origin, summed = with_shown_decimal(self.origin, (one.texts for one in found.values())), []
        for index in totals.columns:
            with suppress(CellError):
                found[index].check("", replace(origin, where=str))
                summed.append(index)
        pieces = self._pieces(summed) if summed else ()
        blocks = ({i: found[i].completed(piece.cells[i]) for i in summed} for piece in pieces)
        return totals.add_up(blocks, origin)

    def _where(self, row: int) -> str:
        left = row
        with suppress(ChangedError):
            for piece in self._pieces(self._indices[:1]):
                if left < piece.n_rows:
                    return piece.where(left)
                left -= piece.n_rows
        return f"row {row}"  # the file has changed since it was read
