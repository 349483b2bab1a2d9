"""Finding the column that a name means."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import count

from ..messages import message
from .notices import listing, notice

_INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__")
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--", "\u200b\ufeff")


def fold(text: str) -> str:
    """Text without the differences of case, spacing and typography that people overlook."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(text.split()).casefold()


def is_index(name: str) -> bool:
    """Whether this is what a table's row numbers are called once they are saved."""
    return _INDEX_NAME.fullmatch(name) is not None


def find(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """The position of each wanted name: an exact match, or else the only loose one."""
    exact = {name: index for index, name in enumerate(names)}
    absent = [name for name in wanted if name not in exact]
    loose: dict[str, list[int]] = {}
    for name in exact.keys() - set(wanted) if absent else ():
        loose.setdefault(fold(name), []).append(exact[name])
    for name in absent:
        if len(fitting := loose.pop(fold(name), [])) == 1:
            exact[name] = fitting[0]
    return [exact.get(name) for name in wanted]


def require(wanted: Sequence[str], names: Sequence[str], purpose: str) -> list[int]:
    """As `find`, but every name must be there."""
    found = find(wanted, names)
    if absent := [name for name, index in zip(wanted, found, strict=True) if index is None]:
        text = "No column {} ({}); the columns are {}. Check the spelling or, if those are not "
        text += "the file's columns, {sep} and {skip_rows}."
        raise ValueError(message(text, listing(absent), purpose, listing(names, 20)))
    return [index for index in found if index is not None]


def numbered(names: list[str]) -> tuple[list[str], dict[str, str]]:
    """Names made distinct as pandas does it (x, x.1, x.2), and the original of each new one."""
    if len(taken := set(names)) == len(names):
        return names, {}
    numbers, distinct = {name: count() for name in taken}, []
    for name in names:
        spellings = (f"{name}.{n}" if n else name for n in numbers[name])
        distinct.append(next(new for new in spellings if new == name or new not in taken))
    repeats = {new: name for new, name in zip(distinct, names, strict=True) if new != name}
    notice(f"Columns that repeat a name are numbered: {listing(list(repeats))}.")
    return distinct, repeats
