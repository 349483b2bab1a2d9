"""Where the table lies in a delimited file: its separator, its header and its rows."""

import copy
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

from ...messages import message, setting
from ..names import fold
from ..notices import counted, notice, quoted
from ..options import NA_MARKS
from ..types.infer import text_kind
from ..types.numerals import PLAIN, is_number
from .textfile import Record, TextFile, records

SEPARATORS = "\t;|,"  # a comma is the likeliest inside a cell, so it loses ties
TAIL_LINES = 40  # longer notes are found line by line
_PROSE = re.compile(r"^[#*(`]|:( |$)|\w+ \w+ \w+")
_NO_HEADER = "this is not a header of {}. If the file has none, use {}; if this is it, use {}."
_RAGGED = "{}. Mend or remove the line, quote cells that hold {!r}, or set {sep} or {skip_rows}."
_EMPTY = "{} has no header and no rows; check it and {skip_rows}."
_QUOTED = re.compile('"[^"]*"')
_TOTAL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt|totale|totaal):?\s*", re.IGNORECASE)


class Layout:
    """What the head of a file shows. The header is the line that names the `asked` columns."""

    def __init__(self, file: TextFile, asked: Sequence[str], usual_sep: str | None) -> None:
        self.file, self._wanted = file, {fold(name) for name in asked}
        self.head = lines = file.head()
        options, self.skips_totals = file.options, True
        self.below: list[Record] = []
        self.n_blank = 0
        present = [sep for sep in SEPARATORS if sep != usual_sep and any(sep in s for s in lines)]
        if not present and all(any(map(is_number, line.split()[1:])) for line in lines[1:]):
            present = [" ", ","]  # spaces that do not just part the words of a single column
        seps = options.sep or "".join(present) + (usual_sep or "") or ","
        tried = (self._split(lines, sep) for sep in seps)
        _, self.sep, titles, table = max(tried, key=lambda each: each[0])
        first, rows = table[0], [record.cells for record in table[options.header :]]
        self.skip = first.line - 1 + options.header * len(first.lines)  # lines above the rows
        width = _usual_width(map(len, rows or [first.cells]))
        header = first.cells if options.header else [f"column {i + 1}" for i in range(width)]
        full = [cells for cells in rows if len(cells) == width]
        # Rows may end in separators that the header lacks, or start with their own names.
        excess = max(map(_extent, full), default=0) - len(header)
        if options.skip_rows is None and (excess > 1 or self._is_data(header, rows)):
            ways = setting("header", False), setting("skip_rows", first.line - 1)
            raise file.error(first.line, message(_NO_HEADER, counted(width, "column"), *ways))
        if titles:
            notice(f"Skipped {counted(titles, 'line')} above the table, before line {first.line}.")
        if excess > 0:
            starts = {cells[0] for cells in full if not re.fullmatch(r"-?\d*\.\d+", cells[0])}
            indexed = 2 < width == len(header) + 1 and len(starts) == len(full)
            header, width = (["", *header], width) if indexed else (header, len(header))
        self._named = _extent(header)
        self.width = width = max(width, self._named)
        self.header = (header + [""] * width)[:width]
        probes = [r for r in records(file.probes(lines), self.sep) if len(r.cells) == width]
        rows += [[*map(str.strip, record.cells)] for record in probes]
        full = [cells for cells in rows if len(cells) == width and any(cells[width > 1 :])]
        marks = NA_MARKS.union(options.na_values)
        columns = zip(*full or [[""] * width], strict=True)
        self.sample = [[c for c in dict.fromkeys(column) if c not in marks] for column in columns]
        text = "".join(line for row in table[1:] + probes for line in row.lines)
        sep, unquoted = re.escape(self.sep), _QUOTED.sub("", text)
        self._spaced = 2 * unquoted.count(self.sep + " ") > unquoted.count(self.sep)
        # Arrow would keep as text a quote that comes after spaces.
        self.loose_quotes = ' "' in text and re.search(f'(?m)(^|{sep}) +"', text) is not None
        # R and others quote all text, and not numbers. A bare NA is then not a word.
        bare = re.findall(f"[^{sep}\r\n]+", unquoted) if '"' in text else []
        words = (cell for cell in bare if cell[0].isalpha() and cell not in marks)
        only_text = '"' in text and (bool(bare) or not re.search(rf'{sep}"(-?\d*\.\d+)?"', text))
        self.quotes_text = only_text and all(re.match("(?i)(true|false|inf)$", w) for w in words)

    def _split(self, lines: list[str], sep: str) -> tuple[tuple[int, ...], str, int, list[Record]]:
        """How well a separator does, the number of titles, and the table from its first line."""
        skip = self.file.options.skip_rows
        split = records(lines[skip:], sep, skip or 0)
        found = [Record(line, [*map(str.strip, cells)], text) for line, cells, text in split]
        if not (found := [record for record in found if any(record.cells)]):
            raise ValueError(message(_EMPTY, self.file.path))
        rows = [record.cells for record in found]
        start = 0 if skip is not None else self._start(rows)
        top = len(rows[start])
        fits = sum((len(r) == top) * 2 or _extent(r) <= top <= len(r) + 1 for r in rows[start:])
        return (len(self._found(rows[start])), top > 1, fits), sep, start, found[start:]

    def _found(self, cells: Iterable[str]) -> set[str]:
        return self._wanted.intersection(map(fold, cells)) if self._wanted else set()

    def _start(self, rows: list[list[str]]) -> int:
        """The first row that names the most wanted columns and reaches as far as the rows do."""
        if not self.file.options.header:
            return [len(cells) for cells in rows].index(_usual_width(map(len, rows)))
        extent = _usual_width(map(_extent, rows))
        names = {c for c in set().union(*self._wanted and rows) if fold(c) in self._wanted}
        merits = [(len(self._found(names.intersection(r))), _extent(r) >= extent) for r in rows]
        start = merits.index(max(merits))
        while start and self._is_data(rows[start], rows[start + 1 :], share=0):
            start -= 1  # the header has fewer names than the rows have values
        return start

    def _is_data(self, row: list[str], below: list[list[str]], share: float = 0.5) -> bool:
        """Whether a row is like those below: in its types or, if all is text, a `share` of it."""
        below = [cells for cells in below if len(cells) == len(row)]
        if len(found := self._found(row)) > 1 or not below:
            return False
        typed, recurs = False, []
        for cell, *column in zip(row, *below, strict=True):
            if cell not in NA_MARKS:
                kind, usual = text_kind(cell), _usual_kind(column)
                typed |= usual != "word"
                recurs.append(cell in column)
                is_asked = kind == "word" and fold(cell) in found and cell not in column
                if is_asked or usual not in ("word", kind):
                    return False
        if typed:
            return all(recurs) or not _are_labels(row) or _are_labels(below[0])
        return sum(recurs) > share * len(row)

    def _is_note(self, record: Record, after_blank: bool) -> bool:
        """Whether a last row is set apart in two ways: by its shape, its words or a blank row."""
        first, *rest = map(str.strip, record.cells)
        cited = first.lower().startswith(("source:", "sources:", "note:", "notes:"))
        apart, ragged = after_blank + cited, len(record.cells) != self.width
        signs = apart + (ragged or not any(rest))
        if not signs or self.width == 1 or first in NA_MARKS:
            return False
        column = [cell for cell in self.sample[0] if cell != first or not any(rest)]
        # Several values make a record, unless they are a label's or the parts of a sentence.
        spaced = not self._spaced and self.sep + " " in _QUOTED.sub("", record.lines[0])
        if first in column or (any(rest) and not (spaced or first[-1] == ":" or ragged * apart)):
            return False
        prose = _PROSE.search(first) and not any(map(_PROSE.search, column))
        might_be_name = not (apart or ragged) and first[0].isalpha() and ":" not in first
        signs += bool(prose and not might_be_name) or _usual_kind(column) != "word"
        return signs > 1 and text_kind(first) == "word"

    def rows(self, tail: Iterable[Record] | None = None) -> Iterator[Record]:
        """The table's rows, or an error that names a line. What follows them is left in `below`."""
        after_blank, empty, self.n_blank, self.below = False, 0, 0, []
        lines = islice(self.file.lines(), self.skip, None)
        for record in tail or records(lines, self.sep, self.skip):
            cells = record.cells
            if len(record.lines) > 1 and record.has_stray_quote(self.sep, self.width):
                problem = 'a quote (") opens and is not closed in its row. Close it or remove it.'
                raise self.file.error(record.line, problem)
            if not any(map(str.strip, cells)) and (self.width > 1 or not cells):
                after_blank, empty = True, empty + (len(cells) > 1)
                continue
            is_note = self._is_note(record, after_blank or bool(self.below))
            self.below.append(record)  # until a row of the table follows
            if not (is_note or (self.skips_totals and is_total(cells))):
                self.n_blank = empty
                yield from map(self._checked, self.below)
                self.below = []
            after_blank = False

    def is_surely_a_row(self, record: Record) -> bool:
        """Whether a line is a row of the table, whatever stands above and below it."""
        cells = record.cells
        whole = len(record.lines) == 1 and len(cells) == self.width and any(map(str.strip, cells))
        return whole and not (self._is_note(record, after_blank=True) or is_total(cells))

    def where(self, row: int, among: Iterable[Record] | None = None) -> str:
        """The line of a row, which is counted from the table's first or `among` some records."""
        try:
            return f"line {next(islice(copy.copy(self).rows(among), row, None)).line}"
        except (OSError, StopIteration):  # the file has changed since it was read
            return f"row {row}"

    def note_skipped(self) -> None:
        """Tell of what `rows` has passed over."""
        if self.n_blank:
            notice(f"Skipped {counted(self.n_blank, 'row')} with nothing but separators.")
        if below := self.below:
            first = f"line {below[0].line}, {quoted(below[0].lines[0].strip())}"
            notice(f"Skipped {counted(len(below), 'line')} below the table, from {first}.")

    def _checked(self, record: Record) -> Record:
        if len(record.cells) < self._named or any(map(str.strip, record.cells[self.width :])):
            problem = f"{counted(len(record.cells), 'cell')} where the header has {self._named}"
            raise self.file.error(record.line, message(_RAGGED, problem, self.sep))
        return record


def is_total(cells: list[str]) -> bool:
    """Whether a row starts with a label such as Total, and goes on with numbers."""
    filled = filter(None, map(str.strip, cells))
    return bool(_TOTAL.fullmatch(next(filled, ""))) and any(map(is_number, filled))


def _usual_width(widths: Iterable[int]) -> int:
    """The width of the rows that hold the most cells between them."""
    counts = Counter(widths)
    return max(counts, key=lambda width: width * counts[width])


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last one that holds something."""
    return len(cells) if all(cells[-1:]) else bytes(map(bool, cells)).rfind(1) + 1


def _usual_kind(column: list[str]) -> str:
    kinds = [*islice((text_kind(cell) for cell in column if cell not in NA_MARKS), 20)]
    return max(kinds, key=kinds.count, default="word")


def _are_labels(cells: list[str]) -> bool:
    """Whether a row's numbers could name columns, as 0, 1, 2 or years or wavelengths do."""
    numbers = [float(cell) for cell in cells if PLAIN["."].fullmatch(cell)]
    if not numbers or any(a >= b for a, b in pairwise(numbers)):
        return False
    counting = len(numbers) > 1 and numbers == list(range(len(numbers)))
    return counting or len(numbers) > 5 or 1900 <= numbers[0] <= numbers[-1] <= 2100
