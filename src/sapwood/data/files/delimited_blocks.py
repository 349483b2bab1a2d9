"""Reading a delimited file in blocks.

A block ends with a row of the table, so what is a note or a blank row never depends on where the
file was cut. Each block is parsed as it stands if it can be, and otherwise tidied.
"""

import codecs
import copy
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa

from ..cells import is_missing
from ..options import ReadOptions
from ..types.numerals import parse_number
from .layout import TAIL_LINES, Layout
from .piece import Piece
from .rows import RowParser, Rows, Types, UntidyError
from .textfile import Record, TextFile, records
from .totals import Totals

_CHUNK_BYTES = 1 << 20  # for each thread
_CHUNK_BYTES_PER_COLUMN = 1 << 13  # each column of a chunk has a cost in time and memory
_RETRIES = 32  # each parses one block again
_LONGEST_QUOTE = 1 << 23  # characters over several lines; beyond, it is taken for one left open


class _Cursor:
    """The text that is still to be read, and how many lines and bytes lie above it."""

    def __init__(self, layout: Layout, size: int) -> None:
        self._pieces = layout.file.pieces(layout.head[: layout.skip], size)
        self._returned = b""
        self.n_lines, self.n_bytes = layout.skip, 0

    def take(self) -> bytes:
        """Some whole lines; none at the end."""
        text, self._returned = self._returned or next(self._pieces, b""), b""
        self.n_bytes += len(text)
        return text

    def put_back(self, text: bytes) -> None:
        self._returned = text + self._returned
        self.n_bytes -= len(text)


class DelimitedBlocks:
    """`are_sums` is asked once, at the table's end, if rows below it are labelled as totals."""

    def __init__(
        self,
        path: str,
        options: ReadOptions,
        asked: Sequence[str],
        usual_sep: str | None,
        are_sums: Callable[[Totals], bool],
    ) -> None:
        self._file = TextFile(path, options, spill=True)
        self._layout = Layout(self._file, asked, usual_sep)
        self._parser = RowParser(self._layout, _RETRIES)
        self.names, self.origin = self._parser.names, self._parser.origin
        self._types: Types = {}  # a column that once needed text stays text
        self._are_sums = are_sums
        self._ends_in_sums: bool | None = None
        with self._file.open() as stream:
            per_letter = len("..".encode(options.codec)) - len(".".encode(options.codec))
            self._size = stream.size() / per_letter

    @property
    def n_text_columns(self) -> int:
        """How many columns are read as text so far."""
        return sum(kind is None for kind in self._types.values())

    def read_as_text(self, indices: Iterable[int]) -> None:
        self._types |= dict.fromkeys(indices)

    def defer_padding(self) -> None:
        """From now on, no single block decides that numbers are padded with zeros."""
        self._parser.ranges = {}

    def padded(self) -> list[int]:
        """The columns that are still read as numbers, and that the blocks so far show to be."""
        ranges = (self._parser.ranges or {}).items()
        return [i for i, ends in ranges if self._types[i] and self._parser.lacks_zeros(i, ends)]

    def pieces(self, indices: Sequence[int], keep: Sequence[int], size: int) -> Iterator[Piece]:
        """The columns at `indices` as cells and those to `keep` as text, `size` bytes a time."""
        layout = copy.copy(self._layout)  # another pass may begin within this one
        new = [index for index in indices if index not in self._types]
        self._types |= self._parser.first_types(new)
        cursor, n_blank, below = _Cursor(layout, size), 0, []
        while text := cursor.take():
            types = {index: self._types[index] for index in indices}
            piece = self._as_it_stands(layout, cursor, text, types, keep)
            piece = piece or self._tidied(layout, cursor, text, types, keep)
            self._types |= {index: None for index in types if types[index] is None}
            n_blank, below = n_blank + layout.n_blank, layout.below
            if piece.n_rows:
                yield piece
        self._layout.n_blank, self._layout.below = n_blank, below

    def note_skipped(self) -> None:
        """Tell of what the last whole pass has passed over."""
        self._layout.note_skipped()

    def has_open_decimal(self, index: int) -> bool:
        """Whether a column's sample, such as 7 and 1.234, leaves its decimal mark open."""
        marked = [text for text in self._layout.sample[index] if "." in text or "," in text]
        readings = (parse_number(text, mark) for text in marked for mark in ".,")
        return not self.origin.options.decimal_mark and None not in readings

    def _as_it_stands(
        self, layout: Layout, cursor: _Cursor, text: bytes, types: Types, keep: Sequence[int]
    ) -> Piece | None:
        """The rows of `text` up to the last sure one, if they are one to a line."""
        # Arrow would drop a byte-order mark, wherever in the file the block began.
        untidy = layout.loose_quotes or b"\0" in text or text.startswith(codecs.BOM_UTF8)
        if untidy or not (end := _last_row_end(layout, text)):
            return None
        text, rest, above = text[:end], text[end:], cursor.n_lines
        n_lines = _count_lines(text)
        lines = partial(self._lines, text, above)
        with suppress(UntidyError):
            rows = self._chunked(Rows(partial(pa.BufferReader, text), n_lines, _CHUNK_BYTES), end)
            cells, kept = self._parser.read(rows, types, keep)
            blank = self._parser.drop_blank_rows(cells, lines(), n_lines, b'"' in text)
            n_rows = len(is_missing(next(iter(cells.values()))))
            if len(blank):
                places = np.delete(np.arange(n_rows + len(blank)), blank)
                taken = pa.Array.from_buffers(pa.int64(), n_rows, [None, pa.py_buffer(places)])
                kept = [array.take(taken) for array in kept]
            cursor.put_back(rest)
            cursor.n_lines += n_lines
            layout.n_blank, layout.below = len(blank), []

            def where(row: int) -> str:
                return layout.where(row, records(lines(), layout.sep, above))

            return Piece(n_rows, cells, kept, where, self._done(cursor))
        return None

    def _tidied(
        self, layout: Layout, cursor: _Cursor, text: bytes, types: Types, keep: Sequence[int]
    ) -> Piece:
        """The rows of `text`, and as many more as it takes to end with a row."""
        above, seen, starts = cursor.n_lines, [text], list[int]()
        last_line = above + _count_lines(text)

        def lines() -> Iterator[str]:
            n_above = above
            while seen[-1]:
                yield from self._lines(seen[-1], n_above)
                n_above += _count_lines(seen[-1])
                seen.append(cursor.take())

        def checked() -> Iterator[Record]:
            for record in layout.rows(records(lines(), layout.sep, above, _LONGEST_QUOTE)):
                starts.append(record.line)
                yield record
                end = record.line + len(record.lines) - 1
                if end >= last_line and record is layout.below[-1]:
                    cursor.put_back(b"".join(b"".join(seen).splitlines(True)[end - above :]))
                    cursor.n_lines = end
                    layout.below.clear()
                    return

        rows = self._chunked(self._parser.tidy(checked(), _CHUNK_BYTES), len(text))
        if layout.below and (totals := Totals(layout)).columns:
            if self._ends_in_sums is None:
                self._ends_in_sums = True  # for the passes that find out
                self._ends_in_sums = self._are_sums(totals)
            if layout.skips_totals and not self._ends_in_sums:
                layout.skips_totals = False
                cursor.put_back(b"".join(seen[1:]))
                return self._tidied(layout, cursor, text, types, keep)
        cells, kept = self._parser.read(rows, types, keep)
        return Piece(len(starts), cells, kept, lambda i: f"line {starts[i]}", self._done(cursor))

    def _chunked(self, rows: Rows, size: int) -> Rows:
        """Shared among threads, unless they would have too little each."""
        chunk = max(rows.chunk_bytes, self._layout.width * _CHUNK_BYTES_PER_COLUMN)
        shared = pa.cpu_count() > 1 and chunk < size
        return rows._replace(chunk_bytes=chunk if shared else max(chunk, size + 1), threads=shared)

    def _lines(self, text: bytes, above: int) -> Iterator[str]:
        return self._file.decoded(io.BytesIO(text), skip=above)

    def _done(self, cursor: _Cursor) -> float:
        cursor.put_back(more := cursor.take())
        return min(0.999, cursor.n_bytes / self._size) if more else 1.0


def _count_lines(text: bytes) -> int:
    codes = np.frombuffer(text, np.uint8)
    ends = codes == ord("\n")
    if b"\r" in text:
        ends[:-1] |= (codes[:-1] == ord("\r")) & ~ends[1:]
    return int(np.count_nonzero(ends[:-1])) + bool(text)


def _last_row_end(layout: Layout, text: bytes) -> int:
    """Where the last line ends that is surely a row; 0 if none near the end is."""
    end = len(text)
    for _ in range(TAIL_LINES):
        last = max(0, end - 1 - text.endswith(b"\r\n", 0, end))
        start = text.rfind(b"\n", 0, last) + 1
        start = text.rfind(b"\r", start, last) + 1 or start
        line = text[start:end].decode(errors="replace")
        if not end or layout.is_surely_a_row(next(records([line], layout.sep))):
            return end
        end = start
    return 0
