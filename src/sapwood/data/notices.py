"""Warnings about the data, and the wording that messages share."""

import os
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from types import ModuleType

from ..messages import message, setting

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class DataWarning(UserWarning):
    """The data were used, but something in them deserves a look.

    Rows without a target and columns of ids are left out with this warning, for instance, and a
    level that training did not see is treated as missing.

    Examples
    --------
    >>> import sapwood, warnings
    >>> tree = sapwood.DecisionTreeClassifier().fit([["red"], ["blue"]], [0, 1])
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", sapwood.DataWarning)
    ...     tree.predict([["green"]])
    Traceback (most recent call last):
    sapwood.data.notices.DataWarning: Levels not seen in training are treated as missing: ...
    """


def notice(text: str, category: type[Warning] = DataWarning) -> None:
    """Warn, pointing at the first caller outside sapwood."""
    frame, level = sys._getframe(), 1  # noqa: SLF001 (documented, despite its name)
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)


@cache
def conversion_warning(exceptions: ModuleType | None) -> type[Warning]:
    """A DataWarning that scikit-learn, if its `exceptions` are loaded, also takes for its own."""
    bases = (exceptions.DataConversionWarning,) if exceptions else ()
    return type("DataConversionWarning", (DataWarning, *bases), {})


def listing(items: Sequence[object], limit: int = 8) -> str:
    """The first few items, quoted, and a count of the rest."""
    shown = ", ".join(quoted(item) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def say_which(option: str, one: object, other: object) -> str:
    return message("Say which with {} or {}", setting(option, one), setting(option, other))


def quoted(item: object) -> str:
    """A value as it appears in a one-line message."""
    return repr(item[:57] + "..." if isinstance(item, str) and len(item) > 60 else item)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
