"""What the user said about how a file is written."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from .. import checks
from ..messages import message

_NA_WORDS = ("na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "<na>", "#n/a", "#na")

# These mean "missing" among numbers, dates and booleans. In a text column they are levels.
NA_MARKS = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "\\N", "NaN", "NaT"}
    | {case(word) for word in _NA_WORDS for case in (str.lower, str.upper, str.title)}
)


def as_tuple(items: Any) -> tuple[Any, ...]:
    """An option that takes several values, given none, one or several."""
    if items is None:
        return ()
    return tuple(items) if isinstance(items, Iterable) and not isinstance(items, str) else (items,)


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table` that describe the text; see there for their meaning."""

    sep: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    thousands: str | None = None
    skip_rows: int | None = None
    na_values: tuple[str, ...] = ()
    date_format: str | None = None
    header: bool = True
    bare_na: bool = True  # False for a model that learned R's bare NA as a level

    def updated(self, **given: Any) -> "ReadOptions":
        """These options, changed by those that a user gave. `na_values` add up."""
        if given.get("sep") == "\\t":
            given["sep"] = "\t"
        more = (str(value).strip() for value in as_tuple(given.pop("na_values", None)))
        return replace(self, na_values=(*self.na_values, *more), **given)

    def __post_init__(self) -> None:
        sep, thousands, skip, form = self.sep, self.thousands, self.skip_rows, self.date_format
        if sep is not None and not (_is_mark(sep) and sep.isascii() and sep not in '"\r\n'):
            raise checks.refuse("sep", sep, "one ASCII character, such as ';'")
        if thousands is not None and (not _is_mark(thousands) or thousands == self.decimal):
            raise checks.refuse("thousands", thousands, message("one character unlike {decimal}"))
        if form is not None and "%" not in str(form):
            raise checks.refuse("date_format", form, "like '%d/%m/%Y'")
        checks.one_of("decimal", self.decimal, (".", ",", None))
        checks.integer("skip_rows", 0 if skip is None else skip, 0)
        object.__setattr__(self, "header", checks.flag("header", self.header))
        try:
            "".encode(self.encoding)
        except (LookupError, TypeError):
            common = "common ones are utf-8, cp1252 and utf-16"
            raise ValueError(f"Unknown encoding {self.encoding!r}; {common}.") from None

    @property
    def codec(self) -> str:
        """The standard name of the encoding."""
        return codecs.lookup(self.encoding).name.removesuffix("-sig")

    @cached_property
    def decimal_mark(self) -> str | None:
        """The decimal mark that `decimal` names or `thousands` implies."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")

    @cached_property
    def na_numbers(self) -> list[float]:
        """The `na_values` that are numbers, so that -999 also covers -999.0."""
        return [float(text) for text in self.na_values if re.fullmatch(r"-?\d+\.?\d*", text)]


KEPT_OPTIONS = ("sep", "encoding", "na_values", "header", "bare_na")  # by a model
TEXT_OPTIONS = {each.name: each.type for each in fields(ReadOptions) if each.name != "bare_na"}


def _is_mark(text: object) -> bool:
    return isinstance(text, str) and len(text) == 1 and not text.isalnum()
