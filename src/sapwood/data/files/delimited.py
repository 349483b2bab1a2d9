"""Reading a delimited file whole."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from ..cells import Cells, Coded
from ..options import ReadOptions
from ..types.numerals import with_shown_decimal
from .layout import TAIL_LINES, Layout
from .rows import RowParser, Rows, Types, UntidyError
from .textfile import TextFile, records
from .totals import Totals

_CHUNK_BYTES = 1 << 22
_CHUNK_BYTES_PER_COLUMN = 1 << 13  # keeps a wide file's chunks from getting tiny
_RETRIES = 2  # each parses the file again


class DelimitedFile:
    def __init__(
        self, path: str, options: ReadOptions, asked: Sequence[str], usual_sep: str | None = None
    ) -> None:
        self._file = TextFile(path, options)
        self._layout = layout = Layout(self._file, asked, usual_sep)
        self._parser = RowParser(layout, _RETRIES)
        self._chunk = min(max(_CHUNK_BYTES, layout.width * _CHUNK_BYTES_PER_COLUMN), 1 << 28)
        self.names, self.origin = self._parser.names, self._parser.origin

    def read(self, indices: Sequence[int], as_text: Collection[int] = ()) -> dict[int, Cells]:
        """The cells of the columns at `indices`."""
        layout = self._layout
        n_lines, marks, tail = self._file.scan(layout.head)
        n_rows, cut = self._find_end(n_lines, tail)
        untidy = layout.loose_quotes or "\0" in marks or not n_rows
        rows = Rows(
            self._file.open, n_lines, self._chunk, layout.skip, cut, self.origin.options.codec
        )
        rows = self._tidy() if untidy else rows
        totals = Totals(layout)
        types = self._parser.first_types((*indices, *totals.columns), as_text)
        cells = self._read(rows, types, n_rows, '"' in marks)
        texts = (each.values for each in cells.values() if isinstance(each, Coded))
        self.origin = with_shown_decimal(self.origin, texts)
        if totals.columns and not totals.add_up([cells], self.origin):
            layout.skips_totals = False
            del rows, cells
            return self.read(indices, as_text)
        layout.note_skipped()
        if self._file.regular:
            self._file.held = None
        return cells

    def _find_end(self, n_lines: int, tail: list[bytes]) -> tuple[int, int]:
        """The table's lines, or 0 if the last ones do not tell; and the bytes below it."""
        layout, end = self._layout, len(tail)
        while end and not tail[end - 1].strip(b"\r\n" + layout.sep.encode() * (layout.width > 1)):
            end -= 1
        above = n_lines - len(tail)
        start = max(1, end - TAIL_LINES, layout.skip - above)
        lines = [line.decode(self.origin.options.codec, "replace") for line in tail[start:end]]
        try:
            *_, last = layout.rows(records(lines, layout.sep, above + start))
        except ValueError:
            return 0, 0
        cut = sum(map(len, tail[last.line - above :]))
        return last.line - layout.skip if len(last.lines) == 1 else 0, cut

    def _read(self, rows: Rows, types: Types, n_rows: int, quotes: bool) -> dict[int, Cells]:
        if not rows.tidied:
            with suppress(UntidyError):
                cells, _ = self._parser.read(rows, types)
                blank = self._parser.drop_blank_rows(cells, self._lines(n_rows), n_rows, quotes)
                self._layout.n_blank = len(blank)
                return cells
            cells = {}  # frees them
            rows = self._tidy()
        return self._parser.read(rows, types)[0]

    def _lines(self, count: int) -> Iterator[str]:
        yield from islice(self._file.lines(), self._layout.skip, self._layout.skip + count)

    def _tidy(self) -> Rows:
        return self._parser.tidy(self._layout.rows(), self._chunk)
