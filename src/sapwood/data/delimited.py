"""Reading the rows of a delimited file with Arrow.

Columns whose first rows are plain numbers or ISO timestamps are converted by Arrow as it
parses. All others arrive as text, exactly as written, and so does any column that turns out
not to be what it seemed. A clean file is therefore parsed once.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from .arrays import beyond_float
from .arrow import arrow_cells, holds_line_break
from .cells import Cells, Coded, Origin, gaps, take
from .dates import moment_kind
from .layout import find_layout
from .notices import counted, notice
from .numerals import PADDED, PLAIN, WHOLE, shown_decimal
from .options import GAP_MARKS, ReadOptions
from .textfile import Record, TextFile

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(Z|[-+]\d\d:?\d\d)?")
_BLOCK_BYTES = 1 << 22
_BLOCK_BYTES_PER_COLUMN = 1 << 13  # keeps a wide file's chunks from getting tiny
_RELEASE_BYTES = 1 << 29  # above this, freed chunks go back to the system at once
_RETRIES = 2  # columns to give up on one at a time, before giving up on all


class DelimitedFile:
    def __init__(
        self, path: str, options: ReadOptions, asked: Sequence[str], usual_sep: str | None = None
    ) -> None:
        self._file = TextFile(path, options)
        self._layout = layout = find_layout(self._file, asked, usual_sep)
        self._tidied: bytes | None = None
        self._gap_marks = GAP_MARKS.union(options.na_values)
        self.names = layout.names
        decimal = options.decimal_mark or shown_decimal(layout.sample)
        self.origin = Origin(options, True, layout.sep, decimal, self._where)

    def read(self, indices: Sequence[int], as_text: Collection[int] = ()) -> dict[int, Cells]:
        """The cells of the columns at `indices`, without rows that are only separators."""
        if self._layout.loose_quotes:
            self._tidy()
        types = {i: None if i in as_text else self._quick_type(i) for i in indices}
        cells = self._read(types)
        if doubtful := [i for i in indices if types[i] and self._needs_text(i, cells[i])]:
            cells |= self._read(dict.fromkeys(doubtful))
        if (blank := self._blank_rows(list(cells.values()))) is not None:
            for index in indices:
                cells[index] = take(cells[index], ~blank)
        self._tidied = None
        return cells

    def _filled(self, index: int) -> list[str]:
        return [text for text in self._layout.sample[index] if text not in self._gap_marks]

    def _points_are_unsure(self) -> bool:
        """Whether 1.234 might be a thousand and more in this file."""
        return self.origin.decimal is None and self.origin.sep != ","

    def _quick_type(self, index: int) -> Any:
        """The type that Arrow can convert a column to without losing anything, if any."""
        import pyarrow as pa

        texts, origin = self._filled(index), self.origin
        date_format = origin.options.date_format
        if (
            self._layout.complete
            or not texts
            or (date_format and moment_kind(texts[0], date_format))
        ):
            return None
        if all(map(PLAIN[origin.decimal or "."].fullmatch, texts)):
            unsure = self._points_are_unsure() and "." in "".join(texts)
            return None if unsure or any(map(PADDED.fullmatch, texts)) else pa.float64()
        if all(stamps := [_TIMESTAMP.fullmatch(text) for text in texts]):
            return pa.timestamp("us", "UTC" if stamps[0] and stamps[0][1] else None)
        return None

    def _needs_text(self, index: int, cells: Cells) -> bool:
        """Whether whole numbers may have lost digits, leading zeros or a thousands mark."""
        texts = self._filled(index)
        if not isinstance(cells, np.ndarray) or not all(map(WHOLE.fullmatch, texts)):
            return False
        if self._points_are_unsure() and (cells > np.floor(cells)).any():
            return True
        width = len(texts[0])
        fixed_width = 2 < width < 20 and all(len(text) == width for text in texts)
        return beyond_float(cells) or (fixed_width and 0 <= np.nanmin(cells) < 10 ** (width - 1))

    def _read(self, types: dict[int, Any]) -> dict[int, Cells]:
        import pyarrow as pa

        columns = self._parse(types)
        cells = {}
        for index in types:  # each column's chunks are freed as soon as they are joined
            column = arrow_cells(columns.pop(index))
            cells[index] = replace(column, declared=False) if isinstance(column, Coded) else column
        if pa.total_allocated_bytes() > _RELEASE_BYTES:
            pa.default_memory_pool().release_unused()
        return cells

    def _parse(self, types: dict[int, Any]) -> dict[int, Any]:
        """Arrow's columns. Entries of `types` that do not fit are changed to None, for text."""
        import pyarrow as pa

        retries = 0
        while True:
            try:
                columns = self._parse_once(types)
            except (pa.ArrowInvalid, UnicodeError) as error:
                misfit = re.search(r"column #(\d+).*conversion error", str(error))
                if misfit and types.get(int(misfit[1])):
                    retries += 1
                    types.update(dict.fromkeys([int(misfit[1])] if retries <= _RETRIES else types))
                    continue
                if self._tidied is not None:
                    reason = str(error).splitlines()[0]
                    raise ValueError(f"{self._file.path} cannot be read: {reason}") from None
            else:
                texts = (column for index, column in columns.items() if not types.get(index))
                if self._tidied is not None or not any(map(holds_line_break, texts)):
                    return columns
                del columns
            self._tidy()

    def _parse_once(self, types: dict[int, Any], blanks: bool = False) -> dict[int, Any]:
        import pyarrow as pa
        import pyarrow.csv

        layout, tidied = self._layout, self._tidied
        width = len(layout.names)
        text = pa.string() if blanks else pa.dictionary(pa.int32(), pa.string())
        chosen = {index: kind or text for index, kind in types.items()}
        # An unclosed quote in a column that nobody asked for would swallow rows unnoticed.
        for index in set(range(width)) - set(types):
            if index == width - 1 or not all(map(PLAIN["."].fullmatch, self._filled(index))):
                chosen[index] = pa.binary()
        with self._file.open() if tidied is None else pa.BufferReader(tidied) as stream:
            table = pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    column_names=[str(index) for index in range(width)],
                    skip_rows=layout.skip if tidied is None else 1,
                    encoding=self.origin.options.codec if tidied is None else "utf-8",
                    block_size=min(max(_BLOCK_BYTES, width * _BLOCK_BYTES_PER_COLUMN), 1 << 28),
                    use_threads=pa.cpu_count() > 1,  # which Arrow caps by OMP_NUM_THREADS
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=layout.sep, newlines_in_values=tidied is not None
                ),
                pyarrow.csv.ConvertOptions(
                    column_types={str(index): kind for index, kind in chosen.items()},
                    include_columns=[str(index) for index in chosen],
                    null_values=sorted(self._gap_marks),
                    decimal_point=self.origin.decimal or ".",
                ),
            )
        return dict(zip(chosen, table.columns, strict=True))

    def _rows(self) -> Iterator[Record]:
        """Every row that is not blank, cut to the table's width, or an error naming a line."""
        width = len(self.names)
        named = max(index + 1 for index, name in enumerate(self.names) if name)
        for line, cells in self._file.records(self._layout.sep, self._layout.skip):
            if not any(cells) and not (width == 1 and cells):
                continue
            if len(cells) < named or any(cells[width:]):
                raise self._file.error(
                    line,
                    f"{counted(len(cells), 'cell')} where the header has {named}. Complete or "
                    f"remove the line, quote cells that hold {self._layout.sep!r}, or set sep "
                    "or skip_rows.",
                )
            yield line, (cells + [""] * (width - len(cells)))[:width]

    def _tidy(self) -> None:
        """Check the file line by line, and rewrite it in memory in the form that Arrow reads."""
        buffer = io.BytesIO()
        text = io.TextIOWrapper(buffer, "utf-8", newline="")
        writer = csv.writer(text, delimiter=self._layout.sep)
        writer.writerow(range(len(self.names)))
        writer.writerows(cells for _, cells in self._rows())
        text.flush()
        self._tidied = buffer.getvalue()

    def _blank_rows(self, columns: list[Cells]) -> np.ndarray | None:
        """The rows that hold nothing but separators, if there are any."""
        if len(self.names) == 1 or self._tidied is not None:
            return None
        blank: Any = True
        for cells in columns:
            if isinstance(cells, Coded):
                blank &= cells.spread([not text.strip() for text in cells.values], True, bool)
            else:
                blank &= gaps(cells)
            if not blank.any():
                return None
        import pyarrow.compute as pc

        # The columns that were read cannot tell an empty cell from NA, nor speak for the others.
        everything = dict.fromkeys(range(len(self.names)))
        for column in self._parse_once(everything, blanks=True).values():
            blank &= arrow_cells(pc.binary_length(pc.utf8_trim_whitespace(column))) == 0
        if (blank[:-1] > blank[1:]).any():
            notice(f"Skipped {counted(blank.sum(), 'row')} with nothing but separators.")
        return blank

    def _where(self, row: int) -> str:
        try:
            line, _ = next(islice(self._rows(), row, None))
        except (OSError, StopIteration):  # the file has changed since it was read
            return f"row {row}"
        return f"line {line}"
