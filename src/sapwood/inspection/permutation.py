"""Permutation importance, on held-out rows or out of bag."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import checks
from .._core.permutation import shuffled_losses
from ..data import Feature, LabelledData, Schema
from ..data.names import find
from ..description import FittedModel
from ..description.prediction import reduce_outputs
from ..forest.bagging import checksum_rows
from ..parallel import count_threads, ordered_map
from ..tree.prediction import as_matrix
from ..tree.pruning import Results
from .scoring import RowLoss, Scorer, resolve_scoring


def permutation_importance(
    model: FittedModel,
    X: Any,
    y: Any,
    *,
    scoring: str | Scorer | None = None,
    n_repeats: int = 5,
    oob: bool = False,
    sample_weight: Any = None,
    exposure: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Results:
    """Measure how far a model's score falls when each column is shuffled.

    Give it rows that the model was not fitted on, or use `oob=True`. Columns that carry the same
    information hide each other.

    Parameters
    ----------
    model : estimator
        A fitted sapwood model.
    X : path, Table, data frame or array
        The rows to score, as `score` takes them.
    y : str or array-like
        Their true values, or the name of that column in `X`.
    scoring : str, callable or None, default=None
        None means "neg_brier_score" for classes and "r2" for a quantity. "neg_log_loss",
        "accuracy", "neg_cost", "neg_mean_squared_error" and "neg_mean_absolute_error" are built in
        too, and other scorers' names need scikit-learn.

        A callable is `scorer(estimator, X, y)`, where higher is better, and also gets
        `sample_weight=` if there are weights. It is given a pandas frame if `X` is one with named
        columns, and otherwise a matrix of numbers, with codes for levels, that its `estimator`
        reads.
    n_repeats : int, default=5
        How often each column is shuffled.
    oob : bool, default=False
        True if `X` and `y` are a bootstrapped forest's training rows, in their order. Each tree is
        then scored on the rows that were out of its bag, and the trees' falls are averaged.
    sample_weight : str, array-like or None, default=None
        Each row's weight in the score, or the name of that column in `X`.
    exposure : str, array-like or None, default=None
        For a model of rates, each row's exposure. None takes the column that had it in training.
    random_state : int, NumPy generator or None, default=0
        The seed of the shuffles. None draws one from NumPy's global generator.
    n_jobs : int or None, default=None
        The most threads; -1 means all cores. None takes the model's `n_jobs`. A callable `scoring`
        is called from one thread only.

    Returns
    -------
    dict
        Its entries are also attributes. `importances` has the fall for each feature and repeat, in
        shape (n_features, n_repeats). `importances_mean` and `importances_std` are taken over the
        repeats, and `feature_names` names the features.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> forest = sapwood.RandomForestClassifier(random_state=0).fit(data, "species")
    >>> found = sapwood.permutation_importance(forest, data, "species", oob=True)
    >>> found.importances.shape
    (7, 5)
    >>> found.feature_names[found.importances_mean.argmax()]
    'bill_length_mm'
    """
    if not hasattr(type(model), "description_"):
        raise TypeError(
            f"permutation_importance needs a sapwood model; got {type(model).__name__}."
        )
    description = model.description_
    repeats, seed = checks.integer("n_repeats", n_repeats, 1), checks.seed(random_state)
    measure = resolve_scoring(scoring, description)
    data = description.labelled(X, y, sample_weight, exposure)
    work = len(data.target) * repeats * description.predictor.steps
    threads = count_threads(model.n_jobs if n_jobs is None else n_jobs, work)
    if not isinstance(measure, RowLoss):
        if description.is_classifier and data.target.min() < 0:
            raise ValueError(f"y has a class that the model lacks, which {scoring!r} cannot score.")
        threads = 1 if callable(scoring) else threads  # the user's code need not be thread-safe
    frame = _frame(description.schema, X, y, data) if callable(scoring) else None
    trial = _Trial(model, data, measure, frame)
    if checks.flag("oob", oob):
        falls = _out_of_bag(trial, repeats, seed, threads)
    else:
        falls = trial.falls(_shuffles(seed, len(data.target), repeats), threads)
    return Results(
        importances_mean=falls.mean(axis=1),
        importances_std=falls.std(axis=1),
        importances=falls,
        feature_names=np.array(description.schema.names, dtype=object),
    )


def _shuffles(seed: int | list[int], n: int, repeats: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return np.column_stack([rng.permutation(n) for _ in range(repeats)])


def _frame(schema: Schema, X: Any, y: Any, data: LabelledData) -> Any:
    """The rows of `X` that are scored, if it is a pandas frame that is matched by name."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(X, pandas.DataFrame):
        return None
    if not (schema.named and any(isinstance(label, str) for label in X.columns)):
        return None
    frame = X[X[y].notna()] if isinstance(y, str) and y in X else X
    return frame if len(frame) == len(data.target) else None


@dataclass
class _Trial:
    """A model, rows to score it on, and the score."""

    model: FittedModel
    data: LabelledData
    measure: RowLoss | Scorer
    frame: Any  # the same rows as the user gave them, or None

    def falls(self, donors: np.ndarray, threads: int) -> np.ndarray:
        """Per feature and repeat, when row i takes its value from row donors[i, repeat]."""
        model, repeats = self.model.description_, donors.shape[1]
        if self.frame is None:
            used = np.flatnonzero(
                model.by_feature(np.array(model.predictor.features_used))
            ).tolist()
        else:  # the scorer may read any column itself
            used = model.schema.used
        items = [(feature, repeat) for feature in used for repeat in range(repeats)]

        def start(_: object) -> Callable[[tuple[int, int]], float]:
            score = self._on_matrix() if self.frame is None else self._on_frame()
            return lambda item: score(item[0], donors[:, item[1]] if item[1] >= 0 else ...)

        unshuffled = (model.schema.used[0], -1)
        before, *scores = ordered_map(start, [unshuffled, *items], threads)
        falls = np.zeros((len(model.schema.features), repeats))
        falls[used] = before - np.reshape(scores, (-1, repeats))
        return falls

    def _on_matrix(self) -> Callable[[int, Any], float]:
        description, matrix = self.model.description_, as_matrix(self.data.columns)
        if not isinstance(self.measure, RowLoss):  # to read the matrix as it is, NaN and all
            numbers = (Feature(name, empty=True) for name in description.schema.names)
            description = description.with_schema(Schema(tuple(numbers)))
        model = self.model.with_description(description, 1)

        def score(feature: int, donors: Any) -> float:
            original = matrix[:, feature].copy()
            matrix[:, feature] = original[donors]
            result = self._score(model, matrix)
            matrix[:, feature] = original
            return result

        return score

    def _on_frame(self) -> Callable[[int, Any], float]:
        places = find(self.model.description_.schema.names, list(map(str, self.frame.columns)))

        def score(feature: int, donors: Any) -> float:
            frame, values = self.frame.copy(deep=False), self.frame.iloc[:, places[feature]].array
            frame.isetitem(places[feature], values if donors is ... else values.take(donors))
            return self._score(self.model, frame)

        return score

    @cached_property
    def _unit(self) -> float:
        assert isinstance(self.measure, RowLoss)
        return self.measure.unit(self.data.target, self.data.weight)

    def _score(self, model: FittedModel, X: Any) -> float:
        measure, target, weight = self.measure, self.data.target, self.data.weight
        description = model.description_
        if isinstance(measure, RowLoss):
            losses = reduce_outputs(
                description, X, model.n_jobs, lambda out, rows: measure.of_rows(out, target[rows])
            )
            return -float(np.average(losses, weights=weight)) / self._unit
        y = target if description.classes is None else description.classes.take(target)
        return float(measure(model, X, y, **({} if weight is None else {"sample_weight": weight})))

    def of_tree(self, index: int, rows: np.ndarray) -> "_Trial":
        """One tree of the forest, on some of the rows."""
        forest, data = self.model.description_, self.data
        model = self.model.with_description(replace(forest, trees=(forest.trees[index],)), 1)
        weight = None if data.weight is None else data.weight[rows]
        part = LabelledData(as_matrix(data.columns, rows), data.target[rows], weight, None)
        frame = None if self.frame is None else self.frame.iloc[rows]
        return replace(self, model=model, data=part, frame=frame)


def _out_of_bag(trial: _Trial, repeats: int, seed: int, threads: int) -> np.ndarray:
    model, data, measure = trial.model.description_, trial.data, trial.measure
    bags = trial.model.training_.bags
    if bags is None or not bags.size:
        raise ValueError("oob=True needs a forest that was grown with bootstrap=True.")
    if len(data.target) != bags.n_rows:
        raise ValueError(
            f"oob=True needs the forest's {bags.n_rows:,} training rows; got {len(data.target):,}."
        )
    if bags.checksum not in (None, checksum_rows(data.columns, data.target)):
        raise ValueError("oob=True needs the forest's training rows, in their order.")
    weight = np.ones(bags.n_rows) if data.weight is None else data.weight.copy()
    weight[bags.weightless] = 0
    target = data.target.astype(float)
    if model.classes is not None:
        target[target < 0] = len(model.classes)
    unit = measure.unit(target, weight) if isinstance(measure, RowLoss) else 1.0

    def fall(index: int) -> np.ndarray | None:
        rows, tree = np.flatnonzero(bags.draw(index)[0] == 0), model.trees[index]
        rows = rows[weight[rows] > 0]
        if not len(rows):
            return None
        donors = _shuffles([seed, index], len(rows), repeats)
        if not isinstance(measure, RowLoss):
            falls = trial.of_tree(index, rows).falls(donors, 1)
            return None if np.isnan(falls).any() else falls  # such as an AUC of one class
        rise = shuffled_losses(
            tree,
            measure.table(tree.leaf_values),
            as_matrix(data.columns, rows),
            target[rows],
            weight[rows] / weight[rows].sum(),
            donors,
            None if measure.by_class else measure.name,
        )
        return rise / unit

    falls = ordered_map(lambda _: fall, range(len(model.trees)), threads)
    if all(one is None for one in falls):
        raise ValueError("No tree has rows out of its bag that can be scored; grow more trees.")
    return np.mean([one for one in falls if one is not None], axis=0)
