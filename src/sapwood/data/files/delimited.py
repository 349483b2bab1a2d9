"""Reading the rows of a delimited file with Arrow.

Columns whose sampled rows are plain numbers or ISO timestamps are converted by Arrow as it
parses. All others arrive as text, exactly as written, and so does any column that turns out
not to be what it seemed. A clean file is therefore parsed once. At any sign that a file is not
one row to a line, it is checked line by line, and Arrow reads a tidied copy.
"""

import io
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..cells import CellError, Cells, Coded, Column, Origin, code_objects, is_missing, take
from ..containers.arrays import beyond_float
from ..containers.arrow import arrow_cells
from ..names import numbered
from ..notices import counted, notice, quoted
from ..options import NA_MARKS, ReadOptions
from ..types.conform import conform_quantity
from ..types.dates import moment_kind
from ..types.feature import Feature
from ..types.numerals import PADDED, PLAIN, WHOLE, shown_decimal
from .layout import Layout, is_total
from .textfile import TextFile, csv, records

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(Z|[-+]\d\d:?\d\d)?")
_BLOCK_BYTES = 1 << 22
_BLOCK_BYTES_PER_COLUMN = 1 << 13  # keeps a wide file's chunks from getting tiny
_RELEASE_BYTES = 1 << 29  # above this, freed chunks go back to the system at once
_TAIL_LINES = 40  # longer notes are found line by line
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
        n_lines, marks, tail = self._file.scan(layout.head)
        self._batch = _BATCH_COLUMNS + 20 * n_lines
        n_rows = self._find_end(n_lines, tail)
        if layout.loose_quotes or "\0" in marks or not n_rows:
            self._tidy()
        totals = [record.cells for record in layout.below if is_total(record.cells)]
        summed = [i for row in totals for i, cell in enumerate(row[: layout.width]) if cell]
        types = {i: None if i in as_text else self._quick_type(i) for i in (*indices, *summed)}
        cells = self._read(types)
        if self._tidied is None and not self._drop_blank_rows(cells, n_rows, '"' in marks):
            cells.clear()
            self._tidy()
            cells = self._read(types)
        if self.origin.decimal is None:
            texts = (each.values for each in cells.values() if isinstance(each, Coded))
            self.origin = replace(self.origin, decimal=shown_decimal(texts))
        self._tidied = None
        if totals and not any(self._adds_up(row, cells) for row in totals):
            layout.skips_totals = False
            return self.read(indices, as_text)
        if layout.n_blank:
            notice(f"Skipped {counted(layout.n_blank, 'row')} with nothing but separators.")
        if below := layout.below:
            first = f"line {below[0].line}, {quoted(below[0].lines[0].strip())}"
            notice(f"Skipped {counted(len(below), 'line')} below the table, from {first}.")
        if self._file.regular:
            self._file.held = None
        return cells

    def _find_end(self, n_lines: int, tail: list[bytes]) -> int:
        """Note the bytes below the table and count its lines; 0 if the last ones do not tell."""
        layout, end = self._layout, len(tail)
        while end and not tail[end - 1].strip(b"\r\n" + layout.sep.encode() * (layout.width > 1)):
            end -= 1
        above = n_lines - len(tail)
        start = max(1, end - _TAIL_LINES, layout.skip - above)
        lines = [line.decode(self.origin.options.codec, "replace") for line in tail[start:end]]
        try:
            *_, last = layout.rows(records(lines, layout.sep, above + start))
        except ValueError:
            return 0
        self._cut = sum(map(len, tail[last.line - above :]))
        return last.line - layout.skip if len(last.lines) == 1 else 0

    def _drop_blank_rows(self, cells: dict[int, Cells], n_rows: int, quotes: bool) -> bool:
        """Take the rows of separators out of `cells`. False if they are not one row to a line."""
        layout, blank = self._layout, np.ones(1, bool)
        for c in cells.values():
            empty = isinstance(c, Coded) and c.spread([not v.strip() for v in c.values], True, bool)
            blank = blank & (empty | is_missing(c))
            if not blank.any():
                break
        if blank.any() or (quotes and len(blank) != n_rows):
            is_blank = re.compile(rf'(?:[\s{re.escape(layout.sep)}]|"\s*"(?!"))*').fullmatch
            lines = islice(self._file.lines(), layout.skip, layout.skip + n_rows)
            kept = [layout.width == 1 or not is_blank(s) for s in lines if s[0] not in "\r\n"]
            if len(kept) != len(blank):
                return False
            layout.n_blank, rows = kept.count(False), np.array(kept)
            cells.update((i, take(cells[i], rows)) for i in cells if layout.n_blank)
        return True

    def _adds_up(self, row: list[str], cells: dict[int, Cells]) -> bool:
        """Whether a row holds the sums of more cells than could add up by chance."""
        terms, origin = 0, replace(self.origin, where=str)
        for index, text in enumerate(row):
            with suppress(CellError, KeyError):
                pair = (Column("", each, origin) for each in (code_objects([text]), cells[index]))
                (total,), values = (conform_quantity(Feature(""), column) for column in pair)
                if total and abs(np.nansum(values) - total) <= 1e-3 * abs(total):
                    terms += int(np.sum(abs(values) > 0)) - 1
        return 0 < 2 * terms >= min(len(is_missing(next(iter(cells.values())))), 20)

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
        fixed = not others and 1 < width < 20 and not (cells >= 10**width).any()
        return fixed and bool(0 <= np.fmin.reduce(cells) < 10 ** (width - 1))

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
                if types[index] and self._needs_text(index, one):
                    types[index] = None
                else:
                    cells[index] = replace(one, declared=False) if isinstance(one, Coded) else one
            if len(types) > self._batch or pa.total_allocated_bytes() > _RELEASE_BYTES:
                pa.default_memory_pool().release_unused()
        return cells

    def _parse(self, types: dict[int, Any]) -> dict[int, Any]:
        layout, tidied, options = self._layout, self._tidied, self.origin.options
        text = pa.dictionary(pa.int32(), pa.string())
        bare_nas = options.bare_na and layout.quotes_text and not layout.loose_quotes
        with self._file.open() if tidied is None else pa.BufferReader(tidied) as stream:
            table = pyarrow.csv.read_csv(
                stream.get_stream(0, stream.size() - (self._cut if tidied is None else 0)),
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
                    null_values=sorted(NA_MARKS.union(options.na_values)),
                    strings_can_be_null=bare_nas,
                    quoted_strings_can_be_null=not bare_nas,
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
