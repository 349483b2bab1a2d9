"""Where the table lies in a delimited file: its separator, its header and its rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice, pairwise

from .dates import moment_kind
from .names import fold
from .notices import counted, notice, quoted
from .numerals import PLAIN, is_number
from .options import GAP_MARKS
from .textfile import Record, TextFile, csv, records

SEPARATORS = "\t;|,"  # a comma is the likeliest inside a cell, so it loses ties
_HEAD_LINES = 200
_PROSE = re.compile(r"^[#*(]|:( |$)|\w+ \w+ \w+")

Rows = list[list[str]]


class Layout:
    """What the head of a file shows. The header is the line that names the `asked` columns."""

    def __init__(self, file: TextFile, asked: Sequence[str], usual_sep: str | None) -> None:
        self.file, self._wanted = file, {fold(name) for name in asked}
        options, lines = file.options, _head(file)
        present = [sep for sep in SEPARATORS if sep != usual_sep and any(sep in s for s in lines)]
        seps = options.sep or [*(present or [" "] * _is_spaced(lines)), usual_sep or ","]
        tried = [self._split(lines, sep) for sep in seps]
        _, self.sep, titles, table = max(tried, key=lambda each: each[0])
        rows, first = [record.cells for record in table], table[0]
        width = _usual_width(map(len, rows[1:] or rows))
        header = first.cells if options.header else [f"column {i + 1}" for i in range(width)]
        if options.header and options.skip_rows is None and self._lacks_header(rows, width):
            raise file.error(
                first.line,
                f"this is not a header that names {counted(width, 'column')}. If the file has "
                f"none, use header=False; if this is it, use skip_rows={first.line - 1}.",
            )
        if titles:
            notice(f"Skipped {counted(titles, 'line')} above the table, before line {first.line}.")
        self.skip = first.line - 1 + options.header * len(first.lines)  # lines above the rows
        rows = rows[options.header :]
        full = [cells for cells in rows if len(cells) == width]
        # Rows may end in a separator that the header lacks, or start with their own names.
        if any(any(cells[len(header) :]) for cells in full):
            starts = {cells[0] for cells in full if not re.fullmatch(r"-?\d*\.\d+", cells[0])}
            indexed = 2 < width == len(header) + 1 and len(starts) == len(full)
            header, width = (["", *header], width) if indexed else (header, len(header))
        self._named = _extent(header)
        self.width = max(width, self._named)
        self.header = (header + [""] * self.width)[: self.width]
        full = [
            cells for cells in rows if len(cells) == self.width and any(cells[self.width > 1 :])
        ]
        self.sample = [[cells[index] for cells in full] for index in range(self.width)]
        text, sep = "".join(line for record in table for line in record.lines), re.escape(self.sep)
        # Arrow would keep as text a quote that comes after spaces.
        self.loose_quotes = re.search(f'(?m)(^|{sep}) +"', text) is not None
        # R and others quote all text, so that a bare NA is not a word.
        bare = re.split(f"[{sep}\r\n]", re.sub('"[^"]*"', "", text))
        words = (cell for cell in bare if cell[:1].isalpha() and _kind(cell) == "word")
        self.quotes_text = '"' in text and all(w.lower() in ("true", "false") for w in words)
        if not any(bare) and re.search(r'"[-\d.]+"', text):
            self.quotes_text = False  # numbers are quoted too, and so are their gaps

    def _split(self, lines: list[str], sep: str) -> tuple[tuple[int, ...], str, int, list[Record]]:
        """How well a separator does, the number of titles, and the table from its first line."""
        options = self.file.options
        trimmed = (
            record._replace(cells=[cell.strip() for cell in record.cells])
            for record in records(lines, sep, options.skip_rows or 0)
        )
        found = [record for record in trimmed if any(record.cells)]
        if not found:
            raise ValueError(f"{self.file.path} has no header and no rows; check it and skip_rows.")
        rows = [record.cells for record in found]
        start = 0 if options.skip_rows is not None else self._start(rows)
        top = rows[start]
        fits = sum(_extent(row) <= len(top) <= len(row) + 1 for row in rows[start:])
        fits += sum(len(row) == len(top) for row in rows[start:])
        return (len(self._found(top)), len(top) > 1, fits), sep, start, found[start:]

    def _found(self, cells: list[str]) -> set[str]:
        return self._wanted.intersection(map(fold, cells)) if self._wanted else set()

    def _start(self, rows: Rows) -> int:
        """The first row that names the most wanted columns and reaches as far as the rows do."""
        if not self.file.options.header:
            return [len(cells) for cells in rows].index(_usual_width(map(len, rows)))
        extent = _usual_width(map(_extent, rows))
        merits = [(len(self._found(cells)), _extent(cells) >= extent) for cells in rows]
        start = merits.index(max(merits))
        while start and self._is_data(rows[start], rows[start + 1 :]):
            start -= 1  # the header has fewer names than the rows have values
        return start

    def _lacks_header(self, rows: Rows, width: int) -> bool:
        if _extent(rows[0]) < width // 2 and len(rows[0]) < width - 1 and not self._found(rows[0]):
            return True  # a title, directly above values
        return self._is_data(rows[0], rows[1:])

    def _is_data(self, row: list[str], below: Rows) -> bool:
        """Whether a row is like those below it, and so is not their header."""
        below = [cells for cells in below if len(cells) == len(row)]
        if len(found := self._found(row)) > 1 or not below:
            return False
        typed, recurs = False, []
        for cell, *column in zip(row, *below, strict=True):
            if (kind := _kind(cell)) is None:
                continue
            usual = _usual_kind(column) or "word"
            if usual not in ("word", kind) or (
                kind == "word" and fold(cell) in found - {*map(fold, column)}
            ):
                return False
            typed |= usual != "word"
            recurs.append(cell in column)
        if typed:
            return all(recurs) or not _are_labels(row) or _are_labels(below[0])
        return 2 * sum(recurs) > len(row)

    def is_note(self, cells: list[str], after_blank: bool = True) -> bool:
        """Whether a last row is set apart in two ways: by its shape, its words or a blank row."""
        signs = after_blank + (len(cells) != self.width or not any(cells[1:]))
        if not signs or self.width == 1 or _kind(first := "".join(cells[:1]).strip()) != "word":
            return False
        column = [cell for cell in self.sample[0] if cell != first]
        prose = _PROSE.search(first) and not any(map(_PROSE.search, column))
        return signs == 2 or bool(prose) or _usual_kind(column) not in (None, "word")

    def rows(self) -> Iterator[Record]:
        """Every row of the table, line by line, or an error that names a line."""
        notes: list[Record] = []
        after_blank, empty, skipped = False, 0, 0
        for record in records(self.file.lines(), self.sep, self.skip):
            cells = record.cells
            if len(record.lines) > 1:
                self._check_quotes(record)
            if not any(map(str.strip, cells)) and (self.width > 1 or not cells):
                after_blank, empty = True, empty + (len(cells) > 1)
                continue
            notes.append(record)  # until a row of the table follows
            if not self.is_note(cells, after_blank or len(notes) > 1):
                yield from map(self._checked, notes)
                notes, skipped = [], empty
            after_blank = False
        if skipped:
            notice(f"Skipped {counted(skipped, 'row')} with nothing but separators.")
        if notes:
            first = f"line {notes[0].line}, {quoted(notes[0].cells[0])}"
            notice(f"Skipped {counted(len(notes), 'line')} below the table, from {first}.")

    def _checked(self, record: Record) -> Record:
        if len(record.cells) < self._named or any(map(str.strip, record.cells[self.width :])):
            raise self.file.error(
                record.line,
                f"{counted(len(record.cells), 'cell')} where the header has {self._named}. Mend "
                f"or remove the line, quote cells that hold {self.sep!r}, or set sep or skip_rows.",
            )
        return record

    def _check_quotes(self, record: Record) -> None:
        """Refuse a quote that is never closed, or that only a stray one in a later row closes."""
        lines = [line.strip("\r\n").split(self.sep) for line in record.lines if line.strip()]
        rows = sum(len(cells) == self.width > 1 for cells in lines)
        stray = rows > 0.8 * len(lines) and ('"' in lines[0] or rows * (self.width - 1) >= 10)
        try:
            next(csv.reader(record.lines, delimiter=self.sep, skipinitialspace=True, strict=True))
        except csv.Error:
            stray = True
        if stray:
            problem = 'a quote (") opens and is not closed in its row. Close it or remove it.'
            raise self.file.error(record.line, problem)


def _head(file: TextFile) -> list[str]:
    """The first lines; fewer if they are long."""
    with closing(file.lines()) as lines:
        head, size = list(islice(lines, file.options.skip_rows or 0)), 0
        for count, line in enumerate(islice(lines, _HEAD_LINES)):
            if count > 4 and count * size > 1 << 23:
                break
            head.append(line)
            size += len(line)
    return head


def _is_spaced(lines: list[str]) -> bool:
    """Whether spaces separate a table's cells, and not just the words of its only column."""
    return all(len(cells) > 1 and any(map(is_number, cells)) for cells in map(str.split, lines[1:]))


def _usual_width(widths: Iterable[int]) -> int:
    """The width of the rows that hold the most cells between them."""
    counts = Counter(widths)
    return max(counts, key=lambda width: width * counts[width])


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last one that holds something."""
    return next((index + 1 for index in reversed(range(len(cells))) if cells[index]), 0)


def _kind(cell: str) -> str | None:
    if cell in GAP_MARKS:
        return None
    return "number" if is_number(cell) else moment_kind(cell) or "word"


def _usual_kind(column: list[str]) -> str | None:
    kinds = list(islice(filter(None, map(_kind, column)), 20))
    return max(kinds, key=kinds.count, default=None)


def _are_labels(cells: list[str]) -> bool:
    """Whether a row's numbers could name columns, as 0, 1, 2 or years or wavelengths do."""
    numbers = [float(cell) for cell in cells if PLAIN["."].fullmatch(cell)]
    if not numbers or any(a >= b for a, b in pairwise(numbers)):
        return False
    counting = len(numbers) > 1 and numbers == list(range(len(numbers)))
    return counting or len(numbers) > 5 or 1900 <= numbers[0] <= numbers[-1] <= 2100
