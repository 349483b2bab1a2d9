"""Exact Shapley values (SHAP) of any model."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import checks
from ..boosting.links import LOG, SOFTMAX
from ..data import Columns, Feature
from ..description import Description, FittedModel, describe
from ..description.prediction import predict_scores
from ..parallel.memory import free_memory
from ..tree.prediction import as_matrix, count_rows
from .games import Background, games_of

_SURELY_FITS = 2**24  # bytes


@dataclass(frozen=True, eq=False, repr=False)
class ShapValues:
    """What `shap_values` returns. A row's values and its base value add up to the model's output.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_features)
        How far each column moved the output. Interactions have a second axis of features, and
        three or more classes a last axis of classes.
    base_values : ndarray of shape (n_rows,) or (n_rows, n_classes)
        The mean output over the training rows, or over the background.
    feature_names : list of str
        The columns.
    output_names : list of str
        What is explained, such as "log odds of yes"; one for each class, if there are over two.
    data : ndarray of shape (n_rows, n_features)
        The rows as numbers: levels as codes, dates as days, and NaN where missing.
    features : tuple of Feature
        The columns' types. `features[j].decode(data[i, j])` is the value that was given.
    interactions : bool
        Whether `values` holds interactions.

    Examples
    --------
    >>> import sapwood
    >>> tree = sapwood.DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 6, 8])
    >>> found = sapwood.shap_values(tree, [[1, 0]])
    >>> found.base_values.tolist(), found.values.round(6).tolist()
    ([4.0], [[3.0, -1.0]])
    """

    values: np.ndarray
    base_values: np.ndarray
    feature_names: list[str]
    output_names: list[str]
    data: np.ndarray
    features: tuple[Feature, ...]
    interactions: bool

    def __repr__(self) -> str:
        kind = "interactions" if self.interactions else "values"
        return f"<SHAP {kind} of shape {self.values.shape}, for {', '.join(self.output_names)}>"

    def to_shap(self) -> Any:
        """The same for the `shap` package's plots, which must be installed.

        Returns
        -------
        shap.Explanation
            Its `data` holds numbers, and its `display_data` the levels and dates.
        """
        try:
            import shap
        except ImportError as error:
            raise ImportError("to_shap needs the shap package. Run `pip install shap`.") from error
        shown = None
        if any(feature.kind != "number" for feature in self.features):
            shown = np.column_stack(list(map(_shown, self.features, self.data.T)))
        several = len(self.output_names) > 1
        return shap.Explanation(
            self.values,
            self.base_values,
            self.data,
            shown,
            feature_names=self.feature_names,
            output_names=self.output_names if several else None,
        )


def _shown(feature: Feature, numbers: np.ndarray) -> np.ndarray:
    if feature.kind == "number":
        return numbers.astype(object)
    distinct, places = np.unique(numbers, return_inverse=True)
    given = map(feature.decode, distinct)
    return np.array(["missing" if one is None else str(one) for one in given], object)[places]


def shap_values(
    model: FittedModel,
    X: Any,
    *,
    background: Any = None,
    interactions: bool = False,
    n_jobs: int | None = None,
) -> ShapValues:
    """Find how far each column moved each row's prediction: its exact Shapley value.

    A tree or a forest is explained in its prediction or its probabilities, and a booster in its raw
    score, such as the log odds. Of two classes, the second is explained.

    Parameters
    ----------
    model : estimator
        A fitted sapwood model.
    X : path, Table, data frame or array
        The rows to explain, as `predict` takes them.
    background : path, Table, data frame, array or None, default=None
        Rows to compare with, all of which are used. A column that is left out of a coalition then
        takes their values (interventional SHAP). With None it follows the training weight down
        each tree (path-dependent SHAP).
    interactions : bool, default=False
        Give a square for each row: half of each pair's interaction on either side, and on the
        diagonal what is left of the column's value.
    n_jobs : int or None, default=None
        The most threads; -1 means all cores. None takes the model's `n_jobs`.

    Returns
    -------
    ShapValues
        With `values`, `base_values`, `feature_names` and `to_shap()`.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> forest = sapwood.RandomForestRegressor(random_state=0).fit(data, "body_mass_g")
    >>> found = sapwood.shap_values(forest, data)
    >>> found.values.shape
    (344, 7)
    >>> bool(abs(found.base_values + found.values.sum(axis=1) - forest.predict(data)).max() < 1e-9)
    True
    """
    description = describe(model)
    pairs = checks.flag("interactions", interactions)
    others = None if background is None else _encode_background(description, background)
    n_jobs = model.n_jobs if n_jobs is None else n_jobs
    return shap_of_columns(description, description.encode(X), n_jobs, others, pairs)


def _encode_background(model: Description, background: Any) -> Columns:
    try:
        empty = not isinstance(background, str) and hasattr(background, "__len__")
        columns = None if empty and not len(background) else model.encode(background)
    except ValueError as error:
        raise ValueError(f"The background cannot be used: {error}") from error
    if columns is None or not count_rows(columns):
        raise ValueError("The background has no rows. Give it some, or None for the training rows.")
    return columns


def shap_of_columns(
    model: Description,
    columns: Columns,
    n_jobs: int | None = None,
    background: Columns | None = None,
    interactions: bool = False,
) -> ShapValues:
    """`shap_values`, of columns that the model has encoded."""
    scores = range(model.n_scores) if model.n_outputs > 2 else [model.n_scores - 1]
    width = len(model.schema.features)
    values = _zeros((count_rows(columns), *[width] * (1 + interactions), len(scores)), interactions)
    data, bases = _as_data(model, columns), np.empty(len(scores))
    others = Background()
    if background is not None:
        bases[:] = predict_scores(model, background, n_jobs).mean(axis=0)[scores]
    for place, score in enumerate(scores):
        games = games_of(model, score)
        if background is None:
            bases[place] = (
                games.mean / model.divisor
                if model.baseline is None
                else games.mean + model.baseline[score]
            )
        elif not place:
            cells = games.players.extend(_as_data(model, background))
            others = Background(cells, np.full(len(cells), 1 / len(cells)))
        games.add_values(data, others, values[..., place], n_jobs)
    if model.divisor != 1:
        values /= model.divisor
    bases = bases[None].repeat(len(data), axis=0)
    if len(scores) == 1:
        values, bases = values[..., 0], bases[:, 0]
    names, features = list(model.schema.names), model.schema.features
    return ShapValues(values, bases, names, _output_names(model), data, features, interactions)


def _as_data(model: Description, columns: Columns) -> np.ndarray:
    data = as_matrix(columns)
    for place in model.schema.n_levels.nonzero()[0].tolist():
        data[data[:, place] < 0, place] = np.nan
    return data


def _zeros(shape: tuple[int, ...], interactions: bool) -> np.ndarray:
    size = 8 * math.prod(shape)
    try:
        if size < _SURELY_FITS or size < free_memory():
            return np.zeros(shape)
    except (MemoryError, ValueError):
        pass
    raise MemoryError(
        f"The SHAP {'interactions' if interactions else 'values'} of {shape[0]:,} rows and "
        f"{shape[1]:,} columns take {size / 1e9:,.1f} GB, which is more memory than is free. "
        "Explain fewer rows at a time."
    )


def _output_names(model: Description) -> list[str]:
    if model.classes is None:
        return ["log of " * (model.link is LOG) + (model.schema.target or "prediction")]
    kind = "share of votes for" if model.aggregation == "vote" else "probability of"
    if model.link.log_odds:
        kind = "raw score of" if model.link is SOFTMAX else "log odds of"
    return [f"{kind} {name}" for name in model.classes[-1 if model.n_outputs <= 2 else 0 :]]
