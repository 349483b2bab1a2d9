"""Predictions as CSV, in which only the cells that need quotes have them."""

import re
from collections.abc import Sequence
from typing import Any

import click

from ..data.types.numerals import parse_number
from . import arrays

_FORMULA = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")
_SPECIAL = ',;"\t\r\n'  # some spreadsheets part cells at a semicolon or a tab


def inert(label: str) -> str:
    """The label, behind an apostrophe if a spreadsheet would run it as a formula."""
    if not _FORMULA.match(label) or label in ("+", "-"):
        return label
    is_number = label[0] in "+-" and any(parse_number(label, mark) is not None for mark in ".,")
    return label if is_number else "'" + label


def csv_header(names: Sequence[str]) -> bytes:
    return csv_rows(names, [arrays.texts([inert(name)]) for name in names])


def csv_rows(names: Sequence[str], columns: Sequence[Any]) -> bytes:
    """The lines for some Arrow arrays. A null is an empty cell."""
    import pyarrow as pa
    import pyarrow.csv

    columns = list(map(_writable, names, columns))
    special = list(map(_has_special, columns))
    if any(special):
        return _quoted_rows(columns, special)
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    pyarrow.csv.write_csv(pa.RecordBatch.from_arrays(columns, list(names)), sink, options)
    return sink.getvalue().to_pybytes()


def _writable(name: str, column: Any) -> Any:
    """Numbers, text, or codes of text."""
    import pyarrow as pa

    plain = (pa.float64(), pa.string(), pa.dictionary(pa.int32(), pa.string()))
    try:
        return column if column.type in plain else column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        problem = f"--keep {name!r} has the type {column.type}, which CSV cannot hold"
        raise click.UsageError(f"{problem}; write Parquet, with -o FILE.parquet.") from None


def _has_special(column: Any) -> bool:
    """Whether any cell may need quotes."""
    buffers = getattr(column, "dictionary", column).buffers()
    text = buffers[2].to_pybytes() if len(buffers) > 2 and buffers[2] else b""
    return any(mark in text for mark in _SPECIAL.encode())


def _quoted_rows(columns: list[Any], special: list[bool]) -> bytes:
    """Arrow's writer quotes either all text or none."""
    import pyarrow as pa
    import pyarrow.compute as pc

    nothing, quote, comma, newline = arrays.texts(["", '"', ",", "\n"])
    cells = [pc.coalesce(column.cast(pa.string()), nothing) for column in columns]
    for index in (index for index, found in enumerate(special) if found):
        doubled = pc.replace_substring(cells[index], '"', '""')
        quoted = pc.binary_join_element_wise(quote, doubled, quote, nothing)
        cells[index] = pc.if_else(
            pc.match_substring_regex(doubled, f"[{_SPECIAL}]"), quoted, doubled
        )
    cells[-1] = pc.binary_join_element_wise(cells[-1], newline, nothing)
    lines = pc.binary_join_element_wise(*cells, comma)
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()].to_pybytes()
