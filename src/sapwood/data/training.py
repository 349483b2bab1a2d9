"""The arguments of `fit` and `score`, checked and turned into arrays."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import Any

import numpy as np

from .. import checks
from ..messages import joined, message, parameter, task
from . import targets
from .cells import (
    SECONDS_PER_DAY,
    CellError,
    Coded,
    Column,
    Columns,
    Moments,
    is_missing,
    native,
    no_values,
    take,
)
from .containers.arrays import beyond_float, has_huge_integers
from .limits import check_shape
from .names import is_index
from .notices import counted, notice
from .options import KEPT_OPTIONS, ReadOptions, as_tuple
from .schema import Schema
from .sources import as_source, as_table, positional_names
from .table import Table, column_at, position_of, take_rows
from .types.feature import Feature
from .types.infer import Typed, infer, is_named_id, nearly_all_differ, note_spellings
from .types.infer_long import infer_long, long_quantity
from .types.levels import is_empty

_FEW_CLASSES = 10
_AS_CATEGORY = message("If a column is text, name it in {categorical}.")
_NA_CLASS = message("The target has the class 'NA'. If it means missing, list it in {na_values}.")


@dataclass
class LabelledData:
    columns: Columns
    target: np.ndarray  # int32 class codes, or float64; with an exposure, per unit of that
    sample_weight: np.ndarray | None
    exposure: np.ndarray | None

    @cached_property
    def weight(self) -> np.ndarray | None:
        """Each row's weight in a loss."""
        if self.exposure is None or self.sample_weight is None:
            return self.sample_weight if self.exposure is None else self.exposure
        return self.sample_weight * self.exposure

    def labels(self, rows: np.ndarray) -> "LabelledData":
        """A copy of some rows, without their columns."""
        vectors = self.target, self.sample_weight, self.exposure
        return LabelledData([], *(one if one is None else one.take(rows) for one in vectors))  # type: ignore[arg-type]

    def part(self, rows: np.ndarray) -> "LabelledData":
        """A copy of some rows."""
        every, rows = self.columns, rows.astype(np.intp, copy=False)
        columns = every[rows] if isinstance(every, np.ndarray) else [one[rows] for one in every]
        return replace(self.labels(rows), columns=columns)


@dataclass
class TrainingData(LabelledData):
    schema: Schema
    classes: np.ndarray | None
    groups: np.ndarray | None
    n_rows: int
    cache: dict[Any, Any]  # shared by every fit on the same features and rows of one Table
    kept_rows: np.ndarray | None = None  # their positions in X, if any rows were left out
    times: np.ndarray | None = None  # numbers in the order of the rows' times

    def of_rows(self, rows: np.ndarray) -> "TrainingData":
        """A copy of some rows, with the same features and classes."""
        groups, times = (one if one is None else one[rows] for one in (self.groups, self.times))
        rest: dict[str, Any] = {"groups": groups, "times": times, "cache": {}, "kept_rows": None}
        return replace(self, **vars(self.part(rows)), n_rows=len(rows), **rest)


class _Arguments:
    """The vectors beside X, given as values or as column names, for the rows with a target."""

    def __init__(self, source: Table | np.ndarray, y: Any, weight: Any, classify: bool) -> None:
        self.source = source
        self.used: list[int] = []  # columns of the table that are therefore not features
        self.rows: np.ndarray | None = None  # None when every row is kept
        self.dtype: np.dtype | None = None
        if isinstance(y, str):
            column = targets.with_na_missing(self._named(y, "the target"), classify)
            name: Any = column.name
            if (missing := is_missing(column.cells)).all():
                raise ValueError(f"The target {name!r} has no values; choose another column.")
            if missing.any():
                notice(f"Left out {counted(missing.sum(), 'row')} with no value for {name!r}.")
                self.rows = np.flatnonzero(~missing)
        else:
            column, self.dtype = targets.as_vector(y, "y", len(source))
            name = getattr(y, "name", None)
        self.target = self.kept(column)
        self.target_name = name if isinstance(name, str) and name else None
        self.weight = None if weight is None else targets.weights(self.vector(weight))

    def _named(self, name: str, purpose: str) -> Column:
        table = as_table(self.source)
        self.used.append(position_of(table, name, purpose))
        column = (column_at if purpose == "groups" else _quantity_at)(table, self.used[-1])
        for twin, original in table.origin.repeats.items():
            if original == column.name and twin in table.names:
                text = "Two columns are named {!r} ({}). Rename one, or name it in {drop}; the "
                raise ValueError(message(text + "second is called {!r}.", original, purpose, twin))
        return column

    def kept(self, column: Column) -> Column:
        if self.rows is None:
            return column
        return Column(column.name, take(column.cells, self.rows), column.origin.of_rows(self.rows))

    def vector(self, data: Any, purpose: str = "sample_weight") -> Column:
        if isinstance(data, str):
            return self.kept(self._named(data, parameter(purpose)))
        return self.kept(targets.as_vector(data, purpose, len(self.source))[0])

    def quantities(self, exposure: Any) -> tuple[np.ndarray, np.ndarray | None]:
        """A regression's target, per unit of the exposure if there is one, and that exposure."""
        totals = targets.regression_target(self.target)
        if exposure is None:
            return totals, None
        return targets.rates(self.target, totals, self.vector(exposure, "exposure"))


def training_data(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    time: Any = None,
    *,
    classify: bool,
    categorical_features: Any = "auto",
) -> TrainingData:
    """Decide what each column is. The arguments from `y` to `time` may be column names."""
    source = as_source(X, _names_among(y, sample_weight, groups, exposure, time))
    n_columns = len(source.names) if isinstance(source, Table) else source.shape[1]
    check_shape(len(source), n_columns)
    arguments = _Arguments(source, y, sample_weight, classify)
    exposure_name = exposure if isinstance(exposure, str | None) else ""
    if classify:
        if exposure is not None:
            raise ValueError(message("{exposure} is for counts, and needs {}.", task("regression")))
        classes, target = targets.class_target(arguments.target, arguments.dtype)
        if arguments.rows is not None and classes.dtype.kind == "f" and not beyond_float(classes):
            classes = classes.astype(np.int64)  # only the missing values made them floats
        if classes.dtype == object and arguments.used:
            note_spellings(arguments.target.name, classes.tolist())
            if "NA" in classes and arguments.target.origin.sep:
                notice(_NA_CLASS)
    else:
        classes, (target, exposure) = None, arguments.quantities(exposure)
    if groups is not None:
        groups = targets.group_codes(arguments.vector(groups, "groups"))
    times = None if time is None else targets.times(arguments.vector(time, "time"))

    categorical = _categorical(categorical_features, source, n_columns)
    columns: Columns
    cache: dict[Any, Any] = {}
    if isinstance(source, np.ndarray) and not categorical and not has_huge_integers(source):
        empty = frozenset(i for i in is_missing(source[0]).nonzero()[0] if is_empty(source[:, i]))
        schema = _matrix_schema(n_columns, source.dtype.kind == "b", empty, arguments.target_name)
        columns = native(source)
    else:
        table, by_dtype = as_table(source), categorical_features is not None
        features, columns, cache = _typed_columns(table, arguments, categorical, by_dtype)
        kept: Any = {name: getattr(table.origin.options, name) for name in KEPT_OPTIONS}
        options = ReadOptions(**kept | {"sep": table.origin.sep})
        schema = Schema(features, table.named, arguments.target_name, options)
    schema = schema if exposure is None else replace(schema, exposure=exposure_name)
    labelled = columns, target, arguments.weight, exposure
    n_rows, kept_rows = len(target), arguments.rows
    return TrainingData(*labelled, schema, classes, groups, n_rows, cache, kept_rows, times)


def labelled_data(
    schema: Schema,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    exposure: Any = None,
    *,
    classes: np.ndarray | None,
    owner: str = "the model",
) -> LabelledData:
    """Rows to judge a fitted model on. A label that is not among `classes` gets the code -1.

    The exposure is by default the column that had it in training.
    """
    if exposure is not None and schema.exposure is None:
        raise ValueError(message("{exposure} was given, but the model was fitted without one."))
    if exposure is None and (exposure := schema.exposure) == "":
        text = "The model predicts rates, so the rows need their {exposure}; 1 if y holds rates."
        raise ValueError(message(text))
    source = schema.source(X, _names_among(y, sample_weight, exposure))
    check_shape(len(source), len(schema.features))
    arguments = _Arguments(source, y, sample_weight, classes is not None)
    if classes is None:
        target, exposure = arguments.quantities(exposure)
    kept = source if arguments.rows is None else take_rows(as_table(source), arguments.rows)
    columns = schema.encode_source(kept, owner, arguments.used)
    if classes is not None:
        target = targets.known_class_codes(arguments.target, classes)
    return LabelledData(columns, target, arguments.weight, exposure)


def weighted_columns(
    schema: Schema, X: Any, sample_weight: Any, owner: str
) -> tuple[Columns, np.ndarray | None]:
    """Rows without a target, and their weights, which may be a column of `X`."""
    named = isinstance(sample_weight, str)
    source = schema.source(X, [sample_weight] if named else [])
    check_shape(len(source), len(schema.features))
    if named:
        index = position_of(table := as_table(source), sample_weight, "sample_weight")
        weight = targets.weights(column_at(table, index))
        return schema.encode_source(source, owner, [index]), weight
    if sample_weight is not None:
        column, _ = targets.as_vector(sample_weight, "sample_weight", len(source))
        sample_weight = targets.weights(column)
    return schema.encode_source(source, owner), sample_weight


def suggests_classes(table: Table, target: str) -> bool:
    """Whether a column holds text, booleans or a few whole numbers that repeat."""
    index = position_of(table, target, "the target")
    column = targets.with_na_missing(_quantity_at(table, index), classify=True)
    cells = take(column.cells, np.flatnonzero(~is_missing(column.cells)))
    if column.name in table.categorical or getattr(cells, "declared", False) or is_empty(cells):
        return True
    # Among many numbers, a stray word is a fault in a quantity and not one more class.
    many = isinstance(cells, Coded) and len(cells.values) > _FEW_CLASSES
    if many and infer(column)[0].kind == "number":
        return False
    classes, codes = targets.labels(replace(column, cells=cells))
    if classes.dtype.kind in "Ob":
        return True
    few = len(classes) <= min(_FEW_CLASSES, max(2, len(codes) // 2))
    return few and not targets.fractional(classes).any()


def _quantity_at(table: Table, index: int) -> Column:
    """A column beside the features. If it has very many texts, it comes as what they spell."""
    name, key = table.names[index], ("quantity", index)
    if index in table.long_texts and key not in table.memo:
        table.memo[key] = long_quantity(name, table.long_texts[index], table.origin)
    if not (found := table.memo.get(key)):
        return column_at(table, index)
    kind, values = found[0].kind, found[1]
    if kind == "date":
        kind, values = "datetime", values * SECONDS_PER_DAY
    return Column(name, values if kind == "number" else Moments(kind, values), table.origin)


def _names_among(y: Any, *others: Any) -> list[str]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    return [argument for argument in (y, *others) if isinstance(argument, str)]


def _categorical(chosen: Any, source: Table | np.ndarray, n_columns: int) -> frozenset[int]:
    """The positions in X of the columns that `categorical_features` adds."""
    if chosen is None or (isinstance(chosen, str) and chosen in ("auto", "from_dtype")):
        return frozenset()
    items = as_tuple(chosen)
    if len(items) == n_columns and all(isinstance(item, bool | np.bool_) for item in items):
        return frozenset(index for index, item in enumerate(items) if item)
    name, table = "categorical_features", as_table(source)
    wanted = f"'auto', 'from_dtype', None, column names, or indices from 0 to {n_columns - 1}"
    for item in items:
        if not (isinstance(item, str) or (checks.is_integer(item) and 0 <= item < n_columns)):
            raise checks.refuse(name, item, wanted)
    return frozenset(position_of(table, i, name) if isinstance(i, str) else int(i) for i in items)


@lru_cache(maxsize=8)
def _matrix_schema(width: int, boolean: bool, empty: frozenset[int], target: str | None) -> Schema:
    kind, names = "boolean" if boolean else "number", enumerate(positional_names(width))
    return Schema(tuple(Feature(name, kind, empty=i in empty) for i, name in names), False, target)


def _typed_columns(
    table: Table, arguments: _Arguments, categorical: frozenset[int], by_dtype: bool
) -> tuple[tuple[Feature, ...], list[np.ndarray], dict[Any, Any]]:
    rows = None if arguments.rows is None else sha256(arguments.rows.data).digest()
    key = (frozenset(arguments.used), categorical, rows, by_dtype)
    memo = table.memo if table.reused or key in table.memo else {}
    if key not in memo:
        blank = no_values(len(is_missing(arguments.target.cells)))
        typed, errors = [], []
        for index, name in enumerate(table.names):
            try:
                if index not in arguments.used:
                    chosen = index in categorical or name in table.categorical
                    found = _infer_one(table, arguments, index, chosen, by_dtype)
                    typed.append(found or (Feature(name, left_out=True), blank))
            except CellError as error:
                errors.append(error.args)
        if errors:
            problems, remedies = zip(*errors, strict=True)
            raise ValueError(joined([*problems, *dict.fromkeys(remedies), _AS_CATEGORY], " "))
        check_shape(len(table), sum(not feature.left_out for feature, _ in typed))
        if table.origin.sep:  # a file's row labels are not a column of X
            typed = [(f, values) for f, values in typed if f.name or not f.left_out]
        memo[key] = tuple(f for f, _ in typed), [values for _, values in typed], {}
    return memo[key]


def _infer_one(
    table: Table, arguments: _Arguments, index: int, categorical: bool, by_dtype: bool
) -> Typed | None:
    """The column's feature and values, or None if it is left out."""
    if is_index(table.names[index]) and not categorical:
        notice(f"Left out column {index + 1}, which has no name and is taken for an index.")
        return None
    name, long = table.names[index], table.long_texts.get(index)
    if long is None or categorical or long.like.declared:
        long, column = None, arguments.kept(column_at(table, index))
        cells = column.cells
        if not by_dtype and isinstance(cells, Coded) and str not in map(type, cells.values):
            column = replace(column, cells=Coded(cells.codes, cells.values))
        declared = categorical or getattr(column.cells, "declared", False) or not table.named
    else:
        rows, origin, declared = arguments.rows, table.origin, False
        long = long.of_rows(rows)
        column = Column(name, long.like, origin if rows is None else origin.of_rows(rows))
    if not declared and is_named_id(column):
        notice(f"Left out column {name!r}, which is an id. To keep it, rename it.")
        return None
    found = infer(column, categorical) if long is None else infer_long(name, long, column.origin)
    if not found or (not declared and nearly_all_differ(len(found[0].levels), found[1])):
        cause = "which is different in almost every row. To keep it, name it in {categorical}."
        notice(message("Left out column {!r}, " + cause, name))
        return None
    feature, values = found
    if feature.kind == "category":
        note_spellings(feature.name, feature.levels)
    return feature, values
