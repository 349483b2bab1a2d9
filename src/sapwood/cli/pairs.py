"""The flags that give a number for each of some classes or columns, such as `yes=5,no=1`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import click
import numpy as np

from ..data.notices import listing
from ..data.types.levels import LevelIndex

_Finder = Callable[[str], Any]  # what a name stands for, or None


def _pairs(texts: Sequence[str], find: _Finder, usage: str) -> Iterator[tuple[Any, float]]:
    """A name may hold commas if it has a flag to itself."""
    for text in texts:
        whole = find(text.rpartition("=")[0].strip()) is not None
        for pair in [text] if whole else text.split(","):
            name, _, number = pair.rpartition("=")
            try:
                found, value = find(name.strip()), float(number)
            except ValueError:
                found = None
            if found is None:
                raise click.UsageError(usage.replace("{pair}", repr(pair), 1))
            yield found, value


def _class_finder(classes: np.ndarray) -> _Finder:
    labels = classes.tolist()
    index = LevelIndex(labels)

    def find(name: str) -> Any:
        with suppress(ValueError):
            if (code := index.codes([name])[0]) >= 0:
                return labels[code]
        return None

    return find


def class_named(name: str, classes: np.ndarray) -> Any:
    """The class that a user typed, which may be a number or a boolean, or else the name itself."""
    return name if (label := _class_finder(classes)(name)) is None else label


def class_weights(text: str, classes: np.ndarray) -> dict[Any, float]:
    usage = (
        f"--class-weight takes CLASS=NUMBER, not {{pair}}; classes: {listing(classes.tolist())}."
    )
    return dict(_pairs([text], _class_finder(classes), usage))


def costs(texts: Sequence[str], classes: np.ndarray) -> dict[Any, dict[Any, float]]:
    """`bad=5` is for every mistake on a true bad, and `bad:fair=2` for one of them."""
    labels, find_class = classes.tolist(), _class_finder(classes)

    def find(name: str) -> tuple[Any, list[Any]] | None:
        if (true := find_class(name)) is not None:
            return true, [label for label in labels if label != true]
        true, _, predicted = map(find_class, map(str.strip, name.partition(":")))
        return None if true is None or predicted is None else (true, [predicted])

    usage = "--costs takes CLASS=NUMBER or TRUE:PREDICTED=NUMBER, not {pair}; "
    found: dict[Any, dict[Any, float]] = {}
    for (true, predicted), cost in _pairs(texts, find, f"{usage}classes: {listing(labels)}."):
        found.setdefault(true, {}).update(dict.fromkeys(predicted, cost))
    return found


def directions(texts: Sequence[str], names: Sequence[str]) -> dict[str, Any]:
    usage = f"--monotonic takes COLUMN=1 or COLUMN=-1, not {{pair}}; features: {listing(names)}."
    pairs = _pairs(texts, lambda name: name if name in names else None, usage)
    return {name: int(value) if value.is_integer() else value for name, value in pairs}
