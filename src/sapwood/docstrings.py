"""Numpydoc entries that are written once, and composed into the docstrings that need them."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Documented = TypeVar("Documented")
Entries = dict[str, list[str]]  # the lines of each name's entry

_PLACEHOLDER = re.compile(r"(\n *)\{([A-Za-z]\w*(?:, \w+)*)\}(?=\n|$)")


def entries(text: str) -> Entries:
    """Parameters or attributes, as numpydoc writes them but without their defaults."""
    found: Entries = {}
    for line in text.strip().splitlines():
        if line[:1].strip():
            lines = found[line.partition(" : ")[0]] = []
        lines.append(line)
    return found


def choices(name: str, text: str, summaries: Mapping[str, str], other: str = "") -> Entries:
    """The entry of a parameter that takes one of some names, or else a value of type `other`."""
    listed = ", ".join(f'"{choice}"' for choice in summaries)
    head = f"{name} : {{{listed}}}" + (other and f" or {other}")
    items = (f'    - "{choice}": {summary}' for choice, summary in summaries.items())
    return {name: [head, *(f"    {line}" for line in text.splitlines()), "", *items]}


def compose(*tables: Entries) -> Callable[[Documented], Documented]:
    """Replace each docstring line such as `{max_depth, n_jobs}` by those names' entries.

    An entry gets the default that the signature has, so this goes above `@dataclass`, and below
    `@property`. Of two tables with the same name, the later one counts.
    """
    known: Entries = {}
    for table in tables:
        known |= table

    def decorate(owner: Any) -> Any:
        if owner.__doc__ is None:  # as under `python -OO`
            return owner
        parameters = inspect.signature(owner).parameters

        def entry(name: str) -> list[str]:
            head, *body = known[name]
            if name in parameters and parameters[name].default is not inspect.Parameter.empty:
                head += f", default={parameters[name].default!r}"
            return [head, *body]

        def expand(found: re.Match[str]) -> str:
            new_line, names = found.groups()
            return "".join([new_line + new_line.join(entry(name)) for name in names.split(", ")])

        owner.__doc__ = _PLACEHOLDER.sub(expand, owner.__doc__)
        return owner

    return decorate


# How a file is read.
READING = entries("""
path : str, path-like, or list of those
    A CSV, TSV or Parquet file. Text may be compressed (.gz, .bz2, .xz, .zst, .lz4, or a .zip of
    one file). A folder, a glob or a list gives one table of the rows of all its files.
sep : str or None
    The separator, one ASCII character. None takes whichever fits of a comma, a semicolon, a tab,
    a bar and a space.
encoding : str
    The text's encoding, such as "cp1252" or "utf-16". It is never guessed.
decimal : {".", ","} or None
    The decimal mark. Needed only where two readings fit, as in 1,234.
thousands : str or None
    The mark between thousands. Needed only where two readings fit.
header : bool
    False if no line names the columns, which are then "column 1", "column 2" and so on.
skip_rows : int or None
    The number of lines above the header. With None, the header is looked for.
na_values : str, float, iterable of those, or None
    Further values that mean "missing", in any column.
date_format : str or None
    A `strptime` format. Needed only where two readings fit, as in 01/02/2024, or for dates that
    are spelled in an unusual way.
categorical : str or iterable of str
    Columns to treat as categories, whatever they hold.
drop : str or iterable of str
    Columns to leave out.
target : str, iterable of str, or None
    The name of the target column, which tells the header from title lines above it.
""")
