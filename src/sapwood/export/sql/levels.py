"""Finding a category's levels in a database column, as `predict` finds them in a table."""

import datetime as dt
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...data.names import fold
from .dialects import Standard

_FIGURES = re.compile(r"[-+.: 0-9]+")


class LevelTests:
    """The tests for sets of one column's levels."""

    def __init__(self, levels: Sequence[Any], column: str, dialect: Standard) -> None:
        self.dialect = dialect
        # What the column may be compared by, and for each level the values that this may have.
        self.subjects: dict[str, list[list[Any]]]
        if not isinstance(levels[0], str):
            integers = all(isinstance(level, int) for level in levels)
            self.subjects = {column if integers else dialect.as_double(column): _numbers(levels)}
        elif all(map(_is_moment, levels)):
            pairs = dialect.moment_levels(column, levels).items()
            self.subjects = {subject: [[one] for one in values] for subject, values in pairs}
        elif all(map(_FIGURES.fullmatch, levels)):  # the column may hold numbers or times
            self.subjects = {column: [[level] for level in levels]}
        else:
            text = dialect.text(column)
            subjects = map(dialect.bytewise, (text, f"LOWER({text})"))
            self.subjects = dict(zip(subjects, _texts(levels), strict=True))

    def among(self, codes: Iterable[int]) -> str:
        """TRUE for these levels, NULL for NULL, and otherwise FALSE."""
        tests, ordered = [], sorted(codes)
        for subject, spellings in self.subjects.items():
            if listed := [self.dialect.literal(one) for code in ordered for one in spellings[code]]:
                tests.append(f"{subject} IN ({', '.join(listed)})")
        return " OR ".join(tests) or "FALSE"

    def code(self) -> str:
        """The level's place in the list, from 1, and NULL for any other value."""
        cases = []
        for subject, spellings in self.subjects.items():
            whens = [
                f"WHEN {self.dialect.literal(one)} THEN {code}"
                for code, listed in enumerate(spellings, 1)
                for one in listed
            ]
            cases += [f"CASE {subject} {' '.join(whens)} END"] * bool(whens)
        return cases[0] if len(cases) == 1 else f"COALESCE({', '.join(cases)})"


def _is_moment(level: str) -> bool:
    """Whether it is spelled as a date or a timestamp is when its column is made categorical."""
    try:
        moment = dt.datetime.fromisoformat(level)
    except ValueError:
        return False
    return moment.tzinfo is None and level in (str(moment), str(moment.date()))


def _numbers(levels: Sequence[Any]) -> list[list[Any]]:
    """Each level and, if it differs, the double that a float32 column holds for it.

    The level of a float32 is its shortest decimal: 0.1, though it widens to 0.10000000149.
    """
    with np.errstate(over="ignore"):
        narrow = np.array([min(max(level, -1e300), 1e300) for level in levels]).astype(np.float32)
    fits = [float(text) == level for text, level in zip(narrow.astype(str), levels, strict=True)]
    known, all_fit = set(levels), all(fits)
    return [
        [level, type(level)(wide)]
        # An integer's twin could be a new code in a column of integers.
        if fit and wide not in known and (all_fit or isinstance(level, float))
        else [level]
        for level, wide, fit in zip(levels, narrow.tolist(), fits, strict=True)
    ]


def _texts(levels: Sequence[str]) -> tuple[list[list[str]], list[list[str]]]:
    """Each level's spellings as written, and in lower case unless that could be another level.

    Engines differ in what they lower beyond ASCII, so a level as written never depends on it.
    """
    keys = [fold(level).replace("i\u0307", "i").replace("ı", "i") for level in levels]
    counts, known = Counter(keys), set(levels)
    written, lowered = [], []
    for level, key in zip(levels, keys, strict=True):
        forms = {unicodedata.normalize(form, level) for form in ("NFC", "NFD")} - known | {level}
        lower = {form.lower() for form in forms} if counts[key] == 1 else set()
        written.append(sorted(form for form in forms if not (form in lower and form.isascii())))
        lowered.append(sorted(lower))
    return written, lowered
