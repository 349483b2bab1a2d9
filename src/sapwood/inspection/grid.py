"""The values of a column at which its effect is measured."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import checks
from ..data import Feature, Schema

_DTYPES = {"date": "M8[D]", "datetime": "M8[us]", "duration": "m8[us]"}


def check_percentiles(percentiles: Any) -> tuple[float, float]:
    if np.shape(percentiles) == (2,):
        low, high = (checks.number("percentiles", one, 0, 1) for one in percentiles)
        if low < high:
            return low, high
    raise checks.refuse("percentiles", percentiles, "two rising numbers from 0 to 1")


def _with_nan(feature: Feature, column: np.ndarray) -> np.ndarray:
    numbers = column.astype(float)
    return np.where(numbers < 0, np.nan, numbers) if feature.kind == "category" else numbers


def default_grid(
    feature: Feature, column: np.ndarray, resolution: int, percentiles: tuple[float, float]
) -> np.ndarray:
    """The core's numbers, rising, and then NaN if the column has gaps."""
    numbers = _with_nan(feature, column)
    known = np.sort(numbers[~np.isnan(numbers)])
    grid, finite = np.unique(known), known[np.isfinite(known)]
    if not feature.levels and len(grid) >= resolution and len(finite):
        # Cunnane's plotting positions, which scikit-learn uses.
        ranks = (len(finite) + 0.2) * np.array(percentiles) - 0.6
        low, high = np.interp(ranks, np.arange(len(finite)), finite)
        low, high = (low, high) if low < high else finite[[0, -1]]
        grid = np.linspace(low, high, resolution)
        if feature.kind != "number":  # days or seconds, which are whole unless the column's are not
            grid = np.round(grid, 0 if (finite % 1 == 0).all() else 6)
        grid = np.unique(grid)
    return np.append(grid, np.nan) if len(known) < len(numbers) else grid


def given_grid(schema: Schema, place: int, values: Any) -> np.ndarray:
    """The core's numbers for a user's values of one feature."""
    if np.ndim(values) != 1 or not len(values):
        raise checks.refuse("custom_values", values, "a list of values for each column")
    feature = schema.features[place]
    cells = values if isinstance(values, np.ndarray) else np.array(list(values), object)
    encoded = replace(schema, features=(feature,), named=False).encode(cells[:, None])
    return _with_nan(feature, encoded[:, 0] if isinstance(encoded, np.ndarray) else encoded[0])


def in_own_terms(feature: Feature, numbers: np.ndarray) -> np.ndarray:
    """A grid as its user would write it. A gap is NaN, NaT or None, as suits the dtype."""
    if feature.kind == "number":
        return numbers.copy()
    values = np.fromiter(map(feature.decode, numbers), object, len(numbers))
    if feature.kind in _DTYPES and not any(isinstance(value, float) for value in values):
        return values.astype(_DTYPES[feature.kind])
    return values
