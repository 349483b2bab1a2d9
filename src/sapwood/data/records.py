"""Records, as a service receives them: a dict for each row, with the columns' names as keys."""

import datetime as dt
import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from math import nan
from typing import Any

import numpy as np

from .cells import SECONDS_PER_DAY, Cells, Origin, code_objects
from .containers.arrays import object_cells
from .names import find
from .notices import listing, quoted
from .options import ReadOptions
from .table import Table
from .types.dates import EPOCH
from .types.feature import Feature

Records = Sequence[Mapping[Any, Any]]
Reader = Callable[[Any], float]  # it raises one of _UNUSUAL for a value that it does not know

_UNUSUAL = KeyError, TypeError, ValueError, OverflowError
_ORIGIN = Origin(where="record {}".format)
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d{3}|\.\d{6})?(?:Z|[-+]\d\d:\d\d)?)?", re.ASCII
)
_KEEP_ISO = None, "%d/%m/%Y", "%m/%d/%Y"  # formats under which an ISO date means the usual
_EPOCH_IN_UTC = EPOCH.replace(tzinfo=dt.timezone.utc)


def as_records(data: Any) -> Records | None:
    """A dict or a list of dicts as a list of them, or None for anything else."""
    # One of SciPy's sparse formats is a dict too.
    if type(data) is dict or (isinstance(data, Mapping) and not hasattr(data, "shape")):
        return (data,)
    if not (isinstance(data, list | tuple) and data and isinstance(data[0], Mapping)):
        return None
    for row, record in enumerate(data):
        if type(record) is not dict and not isinstance(record, Mapping):
            raise TypeError(f"Record {row} is a {type(record).__name__}, and not a dict.")
    return data


def records_table(records: Records) -> Table:
    """With a column for each key that any record has."""
    keys = list(dict.fromkeys(key for record in records for key in record))

    def cells(index: int) -> Cells:
        rows = enumerate(records)
        return _cells(keys[index], [_values(one, row, [keys[index]])[0] for row, one in rows])

    return Table(list(map(str, keys)), len(records), cells, _ORIGIN)


def _cells(key: Any, values: list[Any]) -> Cells:
    try:
        return object_cells(code_objects(values))
    except TypeError:
        raise TypeError(
            f"The key {quoted(key)} holds a list or the like. A record has one value for each key; "
            "for several rows, give a list of records or a data frame."
        ) from None


def _alone(name: str, values: list[Any]) -> Table:
    return Table([name], len(values), lambda _: _cells(name, values), _ORIGIN)


def _values(record: Mapping[Any, Any], row: int, names: list[Any]) -> list[Any]:
    """Keys are matched as the names of columns are."""
    if all(map(record.__contains__, names)):
        return [record[name] for name in names]
    keys, values = list(map(str, record)), list(record.values())
    places = find(list(map(str, names)), keys)
    if absent := [str(name) for name, place in zip(names, places, strict=True) if place is None]:
        spare = sorted(set(keys) - set(names))
        near = [found for name in absent for found in difflib.get_close_matches(name, spare, 1)]
        hint = f"Is {listing(near)} misspelt?" if near else "For a missing value, give None."
        raise ValueError(f"Record {row} has no key {listing(absent)}. {hint}")
    return [values[place] for place in places if place is not None]


class RecordEncoder:
    """Reads the usual values directly. A column with any other goes to `conform`, which is given
    its place and a table of it alone, and so is read exactly as that of a data frame is."""

    def __init__(
        self,
        features: Sequence[Feature],
        options: ReadOptions,
        conform: Callable[[int, Table], np.ndarray],
    ) -> None:
        self.width, self.conform = len(features), conform
        self.places = [place for place, feature in enumerate(features) if not feature.left_out]
        self.names = [features[place].name for place in self.places]
        self.readers = [_reader(features[place], options) for place in self.places]

    def encode(self, records: Records) -> np.ndarray:
        """A row of doubles for each record."""
        if len(records) == 1 and type(record := records[0]) is dict:
            try:  # spares a row's latency
                row = [read(record[name]) for name, read in zip(self.names, self.readers)]  # noqa: B905
                return self._widened(np.array([row], float))
            except _UNUSUAL:
                pass
        rows = [_values(record, row, self.names) for row, record in enumerate(records)]
        matrix = np.empty((len(rows), len(self.names)))
        for index, values in enumerate(zip(*rows, strict=True)):
            try:
                matrix[:, index] = list(map(self.readers[index], values))
            except _UNUSUAL:
                table = _alone(self.names[index], list(values))
                matrix[:, index] = self.conform(self.places[index], table)
        return self._widened(matrix)

    def _widened(self, matrix: np.ndarray) -> np.ndarray:
        if len(self.places) == self.width:
            return matrix
        wide = np.full((len(matrix), self.width), nan)
        wide[:, self.places] = matrix
        return wide


def _reader(feature: Feature, options: ReadOptions) -> Reader:
    known: dict[Any, float] = {None: -1.0 if feature.kind == "category" else nan}
    if feature.empty:
        return lambda _: nan
    if feature.levels:
        return (
            known | {level: float(code) for code, level in enumerate(feature.levels)}
        ).__getitem__
    marks = {*options.na_values, *options.na_numbers}
    if feature.kind == "boolean" and not marks & {0, 1, "True", "False"}:
        return (known | {False: 0.0, True: 1.0}).__getitem__
    if feature.kind == "number":
        read = _number
    elif feature.kind in ("date", "datetime") and feature.date_format in _KEEP_ISO:
        read = _days if feature.kind == "date" else _seconds
    else:
        return known.__getitem__
    return (lambda value: known[value] if value in marks else read(value)) if marks else read


def _number(value: Any) -> float:
    if type(value) is float:
        return value
    if type(value) is int or isinstance(value, float):
        return float(value)
    if value is None:
        return nan
    raise TypeError


def _seconds(value: Any) -> float:
    if type(value) is str and _ISO.fullmatch(value):
        value = dt.datetime.fromisoformat(value)
    if type(value) is dt.datetime:
        return (value - (EPOCH if value.tzinfo is None else _EPOCH_IN_UTC)).total_seconds()
    if type(value) is dt.date:
        return (value - EPOCH.date()).total_seconds()
    if value is None:
        return nan
    raise TypeError


def _days(value: Any) -> float:
    return _seconds(value) / SECONDS_PER_DAY
