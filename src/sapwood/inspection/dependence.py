"""Partial dependence: how the mean prediction moves with one column or two."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import checks
from ..data import Columns, Schema
from ..data.names import find
from ..data.notices import listing
from ..data.training import weighted_columns
from ..description import Description, FittedModel, describe
from ..tree.pruning import Results
from .grid import check_percentiles, default_grid, given_grid, in_own_terms
from .grid_means import grid_means

MAX_GRID_CELLS = 2**24  # points times outputs


def partial_dependence(
    model: FittedModel,
    X: Any,
    features: Any,
    *,
    sample_weight: Any = None,
    response_method: str = "auto",
    percentiles: tuple[float, float] = (0.05, 0.95),
    grid_resolution: int = 100,
    custom_values: Mapping[Any, Any] | None = None,
    n_jobs: int | None = None,
) -> Results:
    """Find the mean prediction over the rows, with a column set to each value of a grid in turn.

    The mean is exact: it is what `predict` or `predict_proba` would give for the changed rows.
    Where columns depend on each other, some of those rows are unlike any that the model has seen.

    Parameters
    ----------
    model : estimator
        A fitted sapwood model.
    X : path, Table, data frame or array
        The rows to average over, as `predict` takes them. They also give the grid.
    features : str, int, or a list of one or two
        The columns, by name or by position among the model's features.
    sample_weight : str, array-like or None, default=None
        Each row's weight in the mean, or the name of that column in `X`.
    response_method : {"auto", "predict_proba", "decision_function"}, default="auto"
        What is averaged. "auto" is the probability of a class, or the predicted quantity.
        "decision_function" is a booster's raw score: log odds, or the log of a rate.
    percentiles : tuple of float, default=(0.05, 0.95)
        Where the grid of a number or date starts and ends. If both fall on one value, as in a
        column that is nearly all zeros, the grid spans the whole column.
    grid_resolution : int, default=100
        The number of evenly spaced values. A column with fewer distinct values than this gets
        those, and a category gets every level that is in `X`.
    custom_values : dict or None, default=None
        For a column's name or position, the values to use in place of that grid.
    n_jobs : int or None, default=None
        The most threads; -1 means all cores. None takes the model's `n_jobs`.

    Returns
    -------
    dict
        Its entries are also attributes. `average` has an axis for the outputs, and then one for
        each column's grid. A quantity has one output, two classes have the second's, and more
        have one each. `grid_values` has each column's grid: numbers, levels, booleans or dates.
        If the column has gaps in `X`, its last value is a missing one: NaN, NaT or None.
        `grid_numbers` has the same as the trees read them, with NaN for the missing value, and
        `feature_names` names the columns.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> forest = sapwood.RandomForestRegressor(random_state=0).fit(data, "body_mass_g")
    >>> effect = sapwood.partial_dependence(forest, data, "sex")
    >>> effect.grid_values[0].tolist(), effect.average.shape
    (['female', 'male', None], (1, 3))
    >>> bool(effect.average[0, 1] > effect.average[0, 0])
    True
    """
    description = describe(model)
    schema = description.schema
    places = places_of(schema, features)
    if not isinstance(custom_values, Mapping | None):
        raise checks.refuse("custom_values", custom_values, "a dict from columns to values")
    grids = {
        (place := places_of(schema, [key])[0]): given_grid(schema, place, values)
        for key, values in (custom_values or {}).items()
    }
    columns, weight = weighted_columns(schema, X, sample_weight, description.name)
    return dependence_of_columns(
        description,
        columns,
        places,
        weight=weight,
        response_method=response_method,
        percentiles=percentiles,
        grid_resolution=grid_resolution,
        grids=grids,
        n_jobs=model.n_jobs if n_jobs is None else n_jobs,
    )


def places_of(schema: Schema, features: Any) -> list[int]:
    """The positions of one or two columns that a user gave by name or position."""
    items = (
        list(features) if np.iterable(features) and not isinstance(features, str) else [features]
    )
    places, count = [], len(schema.features)
    for item in items:
        if isinstance(item, str):
            if (place := find([item], schema.names)[0]) is None:
                own = listing(schema.names, 20)
                raise ValueError(f"The model has no column {item!r}; its columns are {own}.")
        elif checks.is_integer(item) and 0 <= item < count:
            place = int(item)
        else:
            raise checks.refuse("features", item, f"names, or positions from 0 to {count - 1}")
        if schema.features[place].left_out:
            raise ValueError(f"Column {schema.names[place]!r} was left out of the model.")
        places.append(place)
    if not 1 <= len(set(places)) == len(places) <= 2:
        raise checks.refuse("features", features, "one column, or two different ones")
    return places


def dependence_of_columns(
    model: Description,
    columns: Columns,
    places: Sequence[int],
    *,
    weight: np.ndarray | None = None,
    response_method: str = "auto",
    percentiles: tuple[float, float] = (0.05, 0.95),
    grid_resolution: int = 100,
    grids: Mapping[int, np.ndarray] | None = None,
    n_jobs: int | None = None,
) -> Results:
    """As `partial_dependence`, for encoded columns. Any `grids` are in the core's numbers."""
    methods = ["auto", *["predict_proba"] * model.is_classifier]
    methods += ["decision_function"] * (model.aggregation == "sum")
    raw = checks.one_of("response_method", response_method, methods) == "decision_function"
    resolution = checks.integer("grid_resolution", grid_resolution, 2, MAX_GRID_CELLS)
    ends, features = check_percentiles(percentiles), [model.schema.features[p] for p in places]
    by_column = columns.T if isinstance(columns, np.ndarray) else columns
    axes = [
        grids[place]
        if grids and place in grids
        else default_grid(feature, by_column[place], resolution, ends)
        for place, feature in zip(places, features, strict=True)
    ]
    shape = [len(axis) for axis in axes]
    if np.prod(shape) * model.n_outputs > MAX_GRID_CELLS:
        raise ValueError(
            f"A grid of {' × '.join(map('{:,}'.format, shape))} values is too large. "
            "Lower grid_resolution, or choose some levels with custom_values."
        )
    means = np.moveaxis(grid_means(model, columns, places, axes, weight, raw, n_jobs), -1, 0)
    return Results(
        average=np.ascontiguousarray(means[1:] if len(means) == 2 else means),
        grid_values=list(map(in_own_terms, features, axes)),
        grid_numbers=axes,
        feature_names=[feature.name for feature in features],
    )
