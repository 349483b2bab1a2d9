"""Turning rows of delimited text into cells with Arrow, for a whole file or a block of it.

Columns whose sampled rows are plain numbers or ISO timestamps are converted by Arrow as it
parses. All others arrive as text, exactly as written, and so does any column that turns out
not to be what it seemed. Clean text is therefore parsed once. At any sign that it is not one row
to a line, it is checked line by line, and Arrow reads a tidied copy.
"""

import io
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..cells import Cells, Coded, Origin, is_missing, take
from ..containers.arrays import beyond_float
from ..containers.arrow import arrow_cells
from ..names import numbered
from ..options import NA_MARKS
from ..types.dates import moment_kind
from ..types.numerals import PADDED, PLAIN, WHOLE, shown_decimal
from .layout import Layout
from .textfile import Record, csv

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(Z|[-+]\d\d:?\d\d)?")
_RELEASE_BYTES = 1 << 29  # above this, freed chunks go back to the system at once
_BATCH_COLUMNS = 2_000  # Arrow needs some 15 kB for each column, however short

# For each column to read, the type that Arrow converts it to, or None for text.
Types = dict[int, Any]


class Rows(NamedTuple):
    """Text for Arrow to parse."""

    open: Callable[[], Any]
    n_lines: int
    chunk_bytes: int  # what one thread parses at a time; a row must fit
    skip: int = 0  # lines above the rows
    cut: int = 0  # bytes below them
    encoding: str = "utf-8"
    tidied: bool = False
    threads: bool = True


class UntidyError(ValueError):
    """Text cannot be parsed as it stands."""


class RowParser:
    """Reads any rows of one file alike. After `retries` columns that misfit, all are text."""

    def __init__(self, layout: Layout, retries: int) -> None:
        self._layout, self._retries, options = layout, retries, layout.file.options
        names = [name or (f"column {i + 1}" if i else "") for i, name in enumerate(layout.header)]
        self.names, repeats = numbered(names)
        decimal = options.decimal_mark or shown_decimal(layout.sample)
        self.origin = Origin(options, True, layout.sep, decimal, layout.where, repeats)
        self._unsure_points = decimal is None and layout.sep != ","  # 1.234 may be over 1,000
        # If set, columns of one width leave their extremes here, to be judged after all blocks.
        self.ranges: dict[int, np.ndarray] | None = None
        self._bare_nas = options.bare_na and layout.quotes_text and not layout.loose_quotes

    def _quick_type(self, index: int) -> Any:
        """The type that Arrow can convert a column to without losing anything, if any."""
        texts, date_format = self._layout.sample[index], self.origin.options.date_format
        if not texts or (date_format and moment_kind(texts[0], date_format)):
            return None
        if all(map(PLAIN[self.origin.decimal or "."].fullmatch, texts)):
            unsure = self._unsure_points and "." in "".join(texts)
            return None if unsure or any(map(PADDED.fullmatch, texts)) else pa.float64()
        if all(stamps := [_TIMESTAMP.fullmatch(text) for text in texts]):
            return pa.timestamp("us", "UTC" if stamps[0] and stamps[0][1] else None)
        return None

    def _needs_text(self, index: int, cells: Cells) -> bool:
        """Whether whole numbers may have lost digits, leading zeros or a thousands mark."""
        texts = self._layout.sample[index]
        if not (isinstance(cells, np.ndarray) and len(cells) and all(map(WHOLE.fullmatch, texts))):
            return False
        if beyond_float(cells) or (self._unsure_points and (cells > np.floor(cells)).any()):
            return True
        width, *others = set(map(len, texts))
        if others or not 1 < width < 20:
            return False
        if self.ranges is not None:
            cells = np.append(cells, self.ranges.get(index, ()))
            self.ranges[index] = np.array([np.fmin.reduce(cells), np.fmax.reduce(cells)])
        return self.ranges is None and self.lacks_zeros(index, cells)

    def lacks_zeros(self, index: int, numbers: np.ndarray) -> bool:
        """Whether a column of one width has a shorter number, and no longer one."""
        width = len(self._layout.sample[index][0])
        return bool(
            0 <= np.fmin.reduce(numbers) < 10 ** (width - 1) and not (numbers >= 10**width).any()
        )

    def read(
        self, rows: Rows, types: Types, keep: Sequence[int] = ()
    ) -> tuple[dict[int, Cells], list[Any]]:
        """The cells, and as Arrow arrays the text of the columns to `keep`.

        Entries of `types` that do not fit are changed to None.
        """
        cells: dict[int, Cells] = {}
        kept: dict[int, Any] = {}
        retries, most = 0, _BATCH_COLUMNS + 20 * rows.n_lines
        spare = [index for index in keep if index not in types and not self._bare_nas]
        while batch := [index for index in types if index not in cells][:most]:
            wanted = {index: types[index] for index in batch} | dict.fromkeys(spare, pa.string())
            try:
                columns = self._parse(rows, wanted, self._bare_nas)
            except UntidyError as error:
                misfit = re.search(r"column #(\d+).*conversion error", str(error))
                if not (misfit and types.get(int(misfit[1]))):
                    raise
                retries += 1
                types.update(dict.fromkeys([int(misfit[1])] if retries <= self._retries else types))
                continue
            kept |= {index: columns.pop(index) for index in spare}
            for index in batch:  # each column's chunks are freed as soon as they are joined
                one = arrow_cells(columns.pop(index))
                if types[index] and self._needs_text(index, one):
                    types[index] = None
                else:
                    cells[index] = replace(one, declared=False) if isinstance(one, Coded) else one
            if len(types) > most or pa.total_allocated_bytes() > _RELEASE_BYTES:
                pa.default_memory_pool().release_unused()
        if again := [index for index in keep if index not in kept]:
            kept |= self._parse(rows, dict.fromkeys(again, pa.string()), bare_nas=False)
        return cells, [kept[index] for index in keep]

    def _parse(self, rows: Rows, types: Types, bare_nas: bool) -> dict[int, Any]:
        text = pa.dictionary(pa.int32(), pa.string())
        how = (
            pyarrow.csv.ReadOptions(
                column_names=[str(index) for index in range(self._layout.width)],
                skip_rows=rows.skip,
                encoding=rows.encoding,
                block_size=rows.chunk_bytes,
                use_threads=rows.threads and pa.cpu_count() > 1,  # capped by OMP_NUM_THREADS
            ),
            pyarrow.csv.ParseOptions(delimiter=self._layout.sep, newlines_in_values=rows.tidied),
            pyarrow.csv.ConvertOptions(
                column_types={str(index): kind or text for index, kind in types.items()},
                include_columns=[str(index) for index in types],
                null_values=sorted(NA_MARKS.union(self.origin.options.na_values)),
                strings_can_be_null=bare_nas,
                quoted_strings_can_be_null=not bare_nas,
                decimal_point=self.origin.decimal or ".",
            ),
        )
        try:
            with rows.open() as stream:
                table = pyarrow.csv.read_csv(stream.get_stream(0, stream.size() - rows.cut), *how)
        except (pa.ArrowInvalid, UnicodeError) as error:
            raise UntidyError(str(error)) from error
        return dict(zip(types, table.columns, strict=True))

    def drop_blank_rows(
        self, cells: dict[int, Cells], lines: Iterable[str], n_lines: int, quotes: bool
    ) -> np.ndarray:
        """Take the rows of separators out of `cells`, and give the places that they had.

        `lines` are looked at only in doubt. If they are not one to a row, that is an UntidyError.
        """
        layout, blank = self._layout, np.ones(1, bool)
        for c in cells.values():
            empty = isinstance(c, Coded) and c.spread([not v.strip() for v in c.values], True, bool)
            blank = blank & (empty | is_missing(c))
            if not blank.any():
                break
        if blank.any() or (quotes and len(blank) != n_lines):
            is_blank = re.compile(rf'(?:[\s{re.escape(layout.sep)}]|"\s*"(?!"))*').fullmatch
            filled = [layout.width == 1 or not is_blank(s) for s in lines if s[0] not in "\r\n"]
            if len(filled) != len(blank):
                raise UntidyError
            if (blank := ~np.array(filled, bool)).any():
                cells.update((i, take(cells[i], ~blank)) for i in cells)
        return np.flatnonzero(blank)

    def tidy(self, records: Iterable[Record], chunk_bytes: int) -> Rows:
        """Copy rows to memory, rewriting those that Arrow would not read."""
        layout, count = self._layout, 0
        text = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
        text.write("\n")  # Arrow refuses an empty file
        writer = csv.writer(text, delimiter=layout.sep)
        for _, cells, lines in records:
            chunk_bytes, count = max(chunk_bytes, 4 * sum(map(len, lines))), count + 1
            if len(cells) == layout.width and not layout.loose_quotes:
                text.writelines(lines)
            else:
                writer.writerow((cells + [""] * layout.width)[: layout.width])
        opened = partial(pa.BufferReader, text.detach().getvalue())
        return Rows(opened, count, chunk_bytes, tidied=True)

    def first_types(self, indices: Iterable[int], as_text: Collection[int] = ()) -> Types:
        """The types to try for some columns."""
        return {index: None if index in as_text else self._quick_type(index) for index in indices}
