"""Reading the rows of a delimited file with Arrow.

Columns whose first rows are plain numbers or ISO timestamps are converted by Arrow as it
parses. All others arrive as text, exactly as written, and so does any column that turns out
not to be what it seemed. A clean file is therefore parsed once. At any sign that a file is not
one row to a line, it is checked line by line, and Arrow reads a tidied copy.
"""

import io
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from .arrays import beyond_float
from .arrow import arrow_cells
from .cells import Cells, Coded, Column, Origin, gaps
from .dates import moment_kind
from .layout import Layout, is_total
from .levels import as_coded
from .names import numbered
from .numerals import PADDED, PLAIN, WHOLE, shown_decimal
from .options import GAP_MARKS, ReadOptions
from .textfile import TextFile, csv, records

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(Z|[-+]\d\d:?\d\d)?")
_BLOCK_BYTES = 1 << 22
_BLOCK_BYTES_PER_COLUMN = 1 << 13  # keeps a wide file's chunks from getting tiny
_RELEASE_BYTES = 1 << 29  # above this, freed chunks go back to the system at once
_RETRIES = 2  # columns to give up on one at a time, before giving up on all
_BATCH_COLUMNS = 2_000  # Arrow needs some 15 kB for each column, however short


class DelimitedFile:
    def __init__(
        self, path: str, options: ReadOptions, asked: Sequence[str], usual_sep: str | None = None
    ) -> None:
        self._file = TextFile(path, options)
        self._layout = layout = Layout(self._file, asked, usual_sep)
        self._tidied: Any = None
        self._block = min(max(_BLOCK_BYTES, layout.width * _BLOCK_BYTES_PER_COLUMN), 1 << 28)
        names = [name or (f"column {i + 1}" if i else "") for i, name in enumerate(layout.header)]
        self.names, repeats = numbered(names)
        decimal = options.decimal_mark or shown_decimal(layout.sample)
        self.origin = Origin(options, True, layout.sep, decimal, self._where, repeats)
        self._unsure_points = decimal is None and layout.sep != ","  # 1.234 may be over 1,000

    def read(self, indices: Sequence[int], as_text: Collection[int] = ()) -> dict[int, Cells]:
        """The cells of the columns at `indices`."""
        layout = self._layout
        n_lines, marks, last = self._file.scan()
        self._batch = _BATCH_COLUMNS + 20 * n_lines
        end = next(records([last], layout.sep))
        odd_end = len(end.lines) > 1 or layout.is_note(end.cells) or is_total(end.cells)
        if layout.loose_quotes or "\0" in marks or odd_end:
            self._tidy()
        types = {i: None if i in as_text else self._quick_type(i) for i in indices}
        cells = self._read(types)
        if self._tidied is None:
            blank = _blank_rows(list(cells.values()))
            if ('"' in marks and len(blank) != n_lines - layout.skip) or blank.any():
                cells.clear()
                self._tidy()
                cells = self._read(types)
        if doubtful := [i for i in indices if types[i] and self._needs_text(i, cells[i])]:
            cells |= self._read(dict.fromkeys(doubtful))
        self._tidied = None
        if self._file.regular:
            self._file.held = None
        return cells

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
        if not isinstance(cells, np.ndarray) or not all(map(WHOLE.fullmatch, texts)):
            return False
        if beyond_float(cells) or (self._unsure_points and (cells > np.floor(cells)).any()):
            return True
        width, *others = set(map(len, texts))
        if others or not 1 < width < 20:
            return False
        return bool(0 <= np.nanmin(cells) < 10 ** (width - 1) and np.nanmax(cells) < 10**width)

    def _read(self, types: dict[int, Any]) -> dict[int, Cells]:
        """The cells. Entries of `types` that do not fit are changed to None, for text."""
        cells: dict[int, Cells] = {}
        retries = 0
        while batch := [index for index in types if index not in cells][: self._batch]:
            try:
                columns = self._parse({index: types[index] for index in batch})
            except (pa.ArrowInvalid, UnicodeError) as error:
                misfit = re.search(r"column #(\d+).*conversion error", str(error))
                if misfit and types.get(int(misfit[1])):
                    retries += 1
                    types.update(dict.fromkeys([int(misfit[1])] if retries <= _RETRIES else types))
                elif self._tidied is None:
                    self._tidy()
                else:
                    raise
                continue
            for index in batch:  # each column's chunks are freed as soon as they are joined
                one = arrow_cells(columns.pop(index))
                cells[index] = replace(one, declared=False) if isinstance(one, Coded) else one
        if pa.total_allocated_bytes() > _RELEASE_BYTES:
            pa.default_memory_pool().release_unused()
        return cells

    def _parse(self, types: dict[int, Any]) -> dict[int, Any]:
        layout, tidied, options = self._layout, self._tidied, self.origin.options
        text = pa.dictionary(pa.int32(), pa.string())
        bare_gaps = options.bare_na and layout.quotes_text and not layout.loose_quotes
        with self._file.open() if tidied is None else pa.BufferReader(tidied) as stream:
            table = pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    column_names=[str(index) for index in range(layout.width)],
                    skip_rows=layout.skip if tidied is None else 0,
                    encoding=options.codec if tidied is None else "utf-8",
                    block_size=self._block,
                    use_threads=pa.cpu_count() > 1,  # which Arrow caps by OMP_NUM_THREADS
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=layout.sep, newlines_in_values=tidied is not None
                ),
                pyarrow.csv.ConvertOptions(
                    column_types={str(index): kind or text for index, kind in types.items()},
                    include_columns=[str(index) for index in types],
                    null_values=sorted(GAP_MARKS.union(options.na_values)),
                    strings_can_be_null=bare_gaps,
                    quoted_strings_can_be_null=not bare_gaps,
                    decimal_point=self.origin.decimal or ".",
                ),
            )
        return dict(zip(types, table.columns, strict=True))

    def _tidy(self) -> None:
        """Copy the table's rows to memory, rewriting those that Arrow would not read."""
        layout = self._layout
        text = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
        text.write("\n")  # Arrow refuses an empty file
        writer = csv.writer(text, delimiter=layout.sep)
        for _, cells, lines in layout.rows():
            self._block = max(self._block, 4 * sum(map(len, lines)))  # a row must fit in a block
            if len(cells) == layout.width and not layout.loose_quotes:
                text.writelines(lines)
            else:
                writer.writerow((cells + [""] * layout.width)[: layout.width])
        self._tidied = text.detach().getvalue()

    def _where(self, row: int) -> str:
        try:
            return f"line {next(islice(self._layout.rows(), row, None)).line}"
        except (OSError, StopIteration):  # the file has changed since it was read
            return f"row {row}"


def _blank_rows(columns: list[Cells]) -> np.ndarray:
    """The rows that have no value in any of these columns."""
    blank: Any = True
    for cells in columns:
        blank &= gaps(as_coded(Column("", cells)) if isinstance(cells, Coded) else cells)
        if not blank.any():
            break
    return blank
