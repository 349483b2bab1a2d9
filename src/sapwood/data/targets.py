"""The vectors beside the features: targets, weights, exposure, groups and times."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from ..messages import message, task
from .cells import CellError, Coded, Column, Moments, code_array, is_missing
from .containers.arrays import array_cells, as_array, beyond_float
from .containers.frames import series_cells
from .limits import MAX_TARGET, check_classes
from .notices import conversion_warning, counted, listing, notice, quoted
from .options import NA_MARKS
from .types.conform import BOOLEANS, are_booleans, conform_quantity, filled_text
from .types.feature import Feature
from .types.infer import infer
from .types.levels import LevelIndex, as_coded, canonical, code_numbers, sort_values
from .types.numerals import PLAIN, are_codes, is_number, usual_unit, without_na_numbers


def as_vector(data: Any, name: str, n_rows: int) -> tuple[Column, np.dtype | None]:
    """A vector that was passed as an argument, and its dtype if it was an array."""
    if (cells := series_cells(data)) is not None:
        column, dtype, length = Column(name, cells), None, len(data)
    else:
        array = as_array(data)
        if name == "y" and array.shape[1:] == (1,):
            notice(
                "A column-vector y was passed when a 1d array was expected. "
                "Change its shape to (n_samples,), for example with ravel().",
                conversion_warning(sys.modules.get("sklearn.exceptions")),
            )
            array = array[:, 0]
        if name in ("sample_weight", "exposure") and array.ndim == 0:
            array = np.full(n_rows, array)
        if array.ndim != 1:
            raise ValueError(f"{name} should be a 1d array, got one of shape {array.shape}.")
        column, dtype, length = Column(name, array_cells(array)), array.dtype, len(array)
    if length != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {n_rows:,} and {name} has {length:,}."
        )
    return column, dtype


def with_na_missing(column: Column, classify: bool) -> Column:
    """A table's target column, in which every cell that means "missing" is a missing value."""
    cells = column.cells
    if isinstance(cells, np.ndarray):
        return replace(column, cells=without_na_numbers(column, cells))
    if isinstance(cells, Moments):
        return column
    if column.origin.untyped or column.origin.options.na_values:
        coded = as_coded(column)
    else:  # a frame's labels are returned by predict exactly as they came
        coded = cells.recoded([value if str(value).strip() else None for value in cells.values])
    filled = [str(value) for value in coded.values if value not in NA_MARKS]
    if not classify or (column.origin.untyped and filled and all(map(_is_not_word, filled))):
        coded = coded.recoded([None if value in NA_MARKS else value for value in coded.values])
    return replace(column, cells=coded)


def _is_not_word(text: str) -> bool:
    return text.lower() in BOOLEANS or is_number(text)


def _refuse_missing(column: Column) -> None:
    if (missing := is_missing(column.cells)).any():
        raise column.error(int(missing.argmax()), "the value is NaN or missing", "Remove the row")


def _floats(column: Column) -> np.ndarray:
    texts = filled_text(as_coded(column)).values if isinstance(column.cells, Coded) else []
    return np.ascontiguousarray(conform_quantity(Feature("", unit=usual_unit(texts)), column), "f8")


def regression_target(column: Column) -> np.ndarray:
    try:
        values = _floats(column)
    except CellError as error:
        remedy = message("If the target holds labels, use {}.", task("classification"))
        raise CellError(*error.args, remedy) from None
    if len(values) and not -MAX_TARGET <= values.min() <= values.max() <= MAX_TARGET:
        _refuse_missing(replace(column, cells=values))
        row = int((np.abs(values) > MAX_TARGET).argmax())
        problem = f"{values[row]} is infinite or beyond ±{MAX_TARGET}"
        raise column.error(row, problem, "Remove or rescale it")
    return values


def weights(column: Column) -> np.ndarray:
    values = _floats(column)
    if len(values) and not 0 <= values.min() <= values.max() < np.inf:
        row = int((~(values >= 0) | np.isinf(values)).argmax())
        raise column.error(row, f"the weight is {values[row]}", "Make it finite and not negative")
    if not values.any():
        raise ValueError("Every sample weight is zero; at least one must be positive.")
    return values


def rates(target: Column, totals: np.ndarray, column: Column) -> tuple[np.ndarray, np.ndarray]:
    """The `totals` of the `target` per unit of the exposure in `column`, and that exposure."""
    exposure = _floats(column)
    if not 0 < exposure.min() <= exposure.max() < np.inf:
        row = int((~(exposure > 0) | np.isinf(exposure)).argmax())
        raise column.error(row, f"the exposure is {exposure[row]:g}", "Make it finite and above 0")
    if totals.min() < 0:
        row = int((totals < 0).argmax())
        raise target.error(row, f"the total is {totals[row]:g}", "Make it 0 or more")
    if (beyond := totals > MAX_TARGET * np.minimum(exposure, 1)).any():
        raise column.error(int(beyond.argmax()), "the exposure is too small", "Rescale it")
    return totals / exposure, exposure


def group_codes(column: Column) -> np.ndarray:
    coded = canonical(as_coded(column), column.origin.untyped)
    _refuse_missing(replace(column, cells=coded))
    return coded.codes


def times(column: Column) -> np.ndarray:
    """Numbers in the order of a column's dates, numbers or ordered levels."""
    feature, values = infer(column)
    if feature.kind == "category":
        text = "{time} needs dates or numbers, but {!r} holds labels, such as {}."
        raise ValueError(message(text, column.name, quoted(feature.levels[0])))
    if (missing := np.isnan(values)).any():
        raise column.error(
            int(missing.argmax()), "the time is missing", "Fill it in or remove the row"
        )
    return values


def labels(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct labels, and each row's code."""
    _refuse_missing(column)
    cells = column.cells
    if isinstance(cells, np.ndarray):
        values, codes = code_array(cells)
        if column.origin.untyped and not fractional(values).any() and not beyond_float(values):
            values = values.astype(np.int64)  # a file's numbers are all read as floats
        return values, codes
    coded = cells if isinstance(cells, Coded) else as_coded(column)
    if coded.ordered:
        coded = replace(coded, ordered=False).compacted()
    if column.origin.untyped:
        coded = _typed_labels(column, coded)
    is_text = {isinstance(value, str) for value in coded.values}
    if len(is_text) > 1:
        raise ValueError("Unknown label type: the target mixes text and numbers. Use one of them.")
    coded = sort_values(coded)
    return np.array(coded.values, dtype=object if True in is_text else None), coded.codes


def _typed_labels(column: Column, coded: Coded) -> Coded:
    if are_booleans(coded):
        return coded.recoded([text.lower() == "true" for text in coded.values])
    coded = canonical(coded, untyped=True)
    texts = [value for value in coded.values if isinstance(value, str)]
    # Numbers in another spelling are a quantity; a few such as 01 or 5% are labels as written.
    spelled = len(texts) > 20 or all(map(PLAIN[","].fullmatch, texts))
    if texts and spelled and all(map(_is_not_word, texts)) and not are_codes(coded):
        return canonical(code_numbers(_floats(replace(column, cells=coded))), untyped=False)
    return coded


def fractional(classes: np.ndarray) -> np.ndarray:
    """Which labels are floats that are not whole numbers."""
    if classes.dtype.kind != "f":
        return np.zeros(len(classes), bool)
    return np.isinf(classes) | (classes != np.floor(classes))


def class_target(column: Column, dtype: np.dtype | None) -> tuple[np.ndarray, np.ndarray]:
    """As `labels`, refusing what cannot be classes. `dtype` is that of the user's array."""
    classes, codes = labels(column)
    if fractional(classes).any():
        row = int(fractional(classes).take(codes).argmax())
        value, place = quoted(classes[codes[row]].item()), column.origin.where(row)
        text = "Unknown label type: continuous. The target has {} at {}. Use {}, or give the "
        raise ValueError(message(text + "classes as text.", value, place, task("regression")))
    check_classes(len(classes), len(codes))
    if dtype is not None and dtype.kind in "USTM":
        classes = classes.astype(dtype)
    return classes, codes


def known_class_codes(column: Column, classes: np.ndarray) -> np.ndarray:
    """Each row's position in `classes`, or -1."""
    _refuse_missing(column)
    coded = column.cells if isinstance(column.cells, Coded) else as_coded(column)
    known = classes.astype(str) if classes.dtype.kind in "SM" else classes
    codes = coded.spread(LevelIndex(known.tolist()).codes(coded.values), -1, np.int32)
    if len(unseen := coded.codes[codes < 0]):
        notice(
            f"Found {counted(len(unseen), 'row')} of a class not seen in training: "
            f"{listing([coded.values[code] for code in np.unique(unseen)])}. "
            f"The model's classes are {listing(known.tolist())}."
        )
    return codes
