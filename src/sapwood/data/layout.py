"""Where the table lies in a delimited file: its separator, header and first rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass

from .names import check_distinct, fold
from .numerals import PLAIN
from .textfile import Record, TextFile, split

SEPARATORS = "\t;|,"  # a comma is the likeliest inside a cell, so it loses ties
HEAD_LINES = 200
_HEAD_CHARACTERS = 1 << 16  # a wide file stops here, once it has shown _FEWEST_LINES
_FEWEST_LINES = 20


@dataclass(frozen=True)
class Layout:
    sep: str
    names: list[str]  # one for each cell of a row; "" where the header gives none
    skip: int  # lines above the first row
    sample: list[list[str]]  # the first rows, column by column
    complete: bool  # the sample is the whole file
    loose_quotes: bool  # spaces come before opening quotes, which Arrow would keep as text


def find_layout(file: TextFile, asked: Sequence[str], usual_sep: str | None = None) -> Layout:
    """Look at the head of a file. The header is the line that names the `asked` columns."""
    skip = file.options.skip_rows
    lines, complete = _head(file, skip or 0)
    wanted = {fold(name) for name in asked}
    text = "".join(lines)
    present = [sep for sep in SEPARATORS if sep in text and sep != usual_sep]
    present += usual_sep or ""
    candidates = []
    for sep in file.options.sep or present or ",":
        if records := list(split(lines, sep, skip or 0)):
            start = 0 if skip is not None else _header(records, wanted)
            candidates.append((_merit(records[start:], wanted), sep, records[start:]))
    if not candidates:
        raise ValueError(f"{file.path} has no header and no rows; check the file and skip_rows.")
    _, sep, ((line, header), *body) = max(candidates, key=lambda candidate: candidate[0])

    first_row = line + len(re.findall(r"\r\n|\r|\n", "\0".join(header)))
    names = [name.strip() for name in header[: _extent(header)]]
    check_distinct(filter(None, names), f"{file.path}, line {line}: ")
    # Rows may end in a separator that the header lacks, or the other way round.
    width = max(len(names), _usual(len(cells) for _, cells in body) if body else 0)
    rows = [cells for _, cells in body if len(cells) == width]
    if any(any(cells[len(header) :]) for cells in rows):
        width, rows = len(header), []
    return Layout(
        sep=sep,
        names=(names + [""] * width)[:width],
        skip=first_row,
        sample=[[cells[index] for cells in rows] for index in range(width)],
        complete=complete,
        loose_quotes=re.search(f'(?m)(^|{re.escape(sep)}) +"', text) is not None,
    )


def _head(file: TextFile, skip: int) -> tuple[list[str], bool]:
    head: list[str] = []
    size = 0
    with closing(file.lines()) as lines:
        for line in lines:
            count = len(head) - skip
            if count >= HEAD_LINES or (count >= _FEWEST_LINES and size > _HEAD_CHARACTERS):
                return head, False
            head.append(line)
            size += len(line)
    return head, True


def _usual(counts: Iterable[int]) -> int:
    return Counter(counts).most_common(1)[0][0]


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last one that holds something."""
    return next((index + 1 for index in reversed(range(len(cells))) if cells[index]), 0)


def _named(cells: list[str], wanted: set[str]) -> int:
    return len(wanted.intersection(map(fold, cells))) if wanted else 0


def _header(records: list[Record], wanted: set[str]) -> int:
    """The first row that names the most wanted columns and reaches as far as the rows do."""
    rows = [cells for _, cells in records]
    extent = _usual(_extent(cells) for cells in reversed(rows))
    merits = [(_named(cells, wanted), _extent(cells) >= extent) for cells in rows]
    start = merits.index(max(merits))
    if start and not merits[start][0] and _like_next(rows[start : start + 2]):
        return start - 1  # that is a row of data, under a header which is too short
    return start


def _like_next(rows: list[list[str]]) -> bool:
    numeric = [[bool(PLAIN["."].fullmatch(cell)) for cell in cells] for cells in rows]
    return any(numeric[0]) and numeric[0] == numeric[-1]


def _merit(records: list[Record], wanted: set[str]) -> tuple[int, bool, int]:
    """How well a separator does: names found, then rows that are as wide as the header."""
    header = records[0][1]
    agreeing = sum(_extent(cells) <= len(header) <= len(cells) + 1 for _, cells in records)
    exact = sum(len(cells) == len(header) for _, cells in records)
    return _named(header, wanted), len(header) > 1, agreeing + exact
