"""Permutation importance, on held-out rows or out of bag."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import checks
from .._core import summary
from .._core.shuffle import shuffled_losses
from ..data import LabelledData
from ..model import Model, score_outputs
from ..parallel import count_threads, ordered_map
from ..tree.prediction import as_matrix
from ..tree.pruning import Results
from .bagging import Bags


def permutation_importance(
    model: Model,
    X: Any,
    y: Any,
    *,
    n_repeats: int = 5,
    oob: bool = False,
    sample_weight: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Results:
    """How far the model's score (accuracy or R²) falls when each column is shuffled.

    With `oob=True`, `X` and `y` are a forest's training data, and each tree is judged on the rows
    that were out of its bag. Returns `importances` (features by repeats), `importances_mean`,
    `importances_std` and `feature_names`.
    """
    if not isinstance(model, Model):
        raise TypeError(
            f"permutation_importance needs a sapwood model; got {type(model).__name__}."
        )
    repeats, seed = checks.whole("n_repeats", n_repeats, 1), checks.seed(random_state)
    data = model._labelled(X, y, sample_weight)
    work = len(data.target) * repeats * model._router.steps
    threads = count_threads(model.n_jobs if n_jobs is None else n_jobs, work)
    find = _out_of_bag if checks.flag("oob", oob) else _held_out
    falls = find(model, data, repeats, seed, threads)
    return Results(
        importances_mean=falls.mean(axis=1),
        importances_std=falls.std(axis=1),
        importances=falls,
        feature_names=np.array(model.schema_.names, dtype=object),
    )


def _shuffles(seed: int | list[int], n: int, repeats: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.permutation(n) for _ in range(repeats)])


def _held_out(
    model: Model, data: LabelledData, repeats: int, seed: int, threads: int
) -> np.ndarray:
    donors = _shuffles(seed, len(data.target), repeats)
    serial = model._with_threads(1)

    def score(matrix: np.ndarray) -> float:
        return score_outputs(serial._outputs(matrix), data.target, data.weight, model._classifies)

    def start(_: object) -> Callable[[tuple[int, int]], float]:
        matrix = as_matrix(data.columns)

        def shuffled(item: tuple[int, int]) -> float:
            feature, repeat = item
            original = matrix[:, feature].copy()
            matrix[:, feature] = original[donors[:, repeat]]
            result = score(matrix)
            matrix[:, feature] = original
            return result

        return shuffled

    used = np.flatnonzero(model._router.features_used).tolist()
    items = [(feature, repeat) for feature in used for repeat in range(repeats)]
    scores = np.reshape(ordered_map(start, items, threads), (-1, repeats))
    falls = np.zeros((model.n_features_in_, repeats))
    falls[used] = score(as_matrix(data.columns)) - scores
    return falls


def _out_of_bag(
    model: Model, data: LabelledData, repeats: int, seed: int, threads: int
) -> np.ndarray:
    bags: Bags | None = vars(model).get("_bags")
    if bags is None or not bags.size:
        raise ValueError("oob=True needs a forest that was grown with bootstrap=True.")
    if len(data.target) != bags.n_rows:
        raise ValueError(
            f"oob=True needs the forest's {bags.n_rows:,} training rows; got {len(data.target):,}."
        )
    weight = np.ones(bags.n_rows) if data.weight is None else data.weight.copy()
    weight[bags.weightless] = 0
    target, spread = data.target.astype(float), 1.0
    if not model._classifies:  # R² is the squared error over the variance of all rows
        spread = np.average((target - np.average(target, weights=weight)) ** 2, weights=weight) or 1

    def fall(index: int) -> np.ndarray | None:
        rows, tree = np.flatnonzero(bags.draw(index)[0] == 0), model._trees[index]
        rows = rows[weight[rows] > 0]
        if not len(rows):
            return None
        values = tree.leaf_values
        predictions = summary.majorities(values) if model._classifies else values[:, 0]
        rise = shuffled_losses(
            tree,
            predictions.astype(float),
            as_matrix(data.columns, rows),
            target[rows],
            weight[rows] / weight[rows].sum(),
            _shuffles([seed, index], len(rows), repeats),
            model._classifies,
        )
        return rise / spread

    falls = ordered_map(lambda _: fall, range(len(model._trees)), threads)
    if all(one is None for one in falls):
        raise ValueError("No row was out of any bag; grow more trees.")
    return np.mean([one for one in falls if one is not None], axis=0)
