"""What every fitted model has: its columns, its trees, and predictions from their sum."""

import copy
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from .._core import node_arrays
from ..data import Columns, LabelledData, Schema, TrainingData, labelled_data, training_data
from ..tree.prediction import Predictor, count_rows, make_predictor, route, slice_rows
from ..tree.structure import Tree
from ..tree.weights import fitted_factors
from .protocol import Estimator

_OUTPUTS_AT_A_TIME = 2**20  # 8 MB


class Model(Estimator):
    """A subclass's `fit` hands its trees to `_adopt_fit`, and then sets its own attributes."""

    # The attributes, beside the schema, classes and trees, that a model file keeps.
    _stored: ClassVar[tuple[str, ...]] = ("class_weight_",)

    categorical_features: Any
    class_weight: Any
    n_jobs: int | None
    schema_: Schema
    classes_: np.ndarray
    class_weight_: np.ndarray | None
    n_features_in_: int
    _trees: list[Tree]

    @property
    def _classifies(self) -> bool:
        return self._estimator_type == "classifier"

    @property
    def _classes(self) -> np.ndarray | None:
        return self.classes_ if self._classifies else None

    @property
    def _leaf_factors(self) -> np.ndarray | None:
        """The class weights that are in the leaves' weights."""
        return self.class_weight_ if self._classifies else None

    def _read(self, X: Any, y: Any, sample_weight: Any, groups: Any = None) -> TrainingData:
        return training_data(
            X,
            y,
            sample_weight,
            groups,
            classify=self._classifies,
            categorical_features=self.categorical_features,
        )

    def _adopt(self, schema: Schema, classes: np.ndarray | None, trees: list[Tree]) -> None:
        """Replace whatever an earlier fit left."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        for name in self._stored:
            vars(self).pop(name, None)
        self.schema_, self._trees, self.n_features_in_ = schema, trees, len(schema.features)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        if classes is not None:
            self.classes_, self.class_weight_ = classes, None

    def _adopt_fit(self, data: TrainingData, trees: list[Tree]) -> None:
        """Take the trees that were grown on `data`."""
        self._adopt(data.schema, data.classes, trees)
        if data.classes is not None:
            self.class_weight_ = fitted_factors(self.class_weight, data)

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise self._not_fitted()

    def _encode(self, X: Any) -> Columns:
        self._require_fit()
        return self.schema_.encode(X, type(self).__name__)

    def _labelled(self, X: Any, y: Any, sample_weight: Any = None) -> LabelledData:
        self._require_fit()
        return labelled_data(
            self.schema_, X, y, sample_weight, classes=self._classes, owner=type(self).__name__
        )

    def _make_predictor(self) -> Predictor:
        return make_predictor(self._trees)

    @property
    def _predictor(self) -> Predictor:
        """Made on first use. It is kept in a slot, so copies and pickles leave it out."""
        predictor = getattr(self, "_cache", None)
        if predictor is None:
            predictor = self._cache = self._make_predictor()
        return predictor

    def _with_threads(self, n_jobs: int) -> "Model":
        twin = copy.copy(self)
        twin.n_jobs, twin._cache = n_jobs, self._predictor
        return twin

    def _leaves(self, columns: Columns) -> np.ndarray:
        out = np.empty((count_rows(columns), len(self._trees)), np.int64)
        return route(self._predictor, columns, out, self.n_jobs)

    def _outputs(self, columns: Columns) -> np.ndarray:
        """One row of class probabilities, or of one prediction, for each row."""
        trees = self._trees
        out = np.zeros((count_rows(columns), trees[0].leaf_values.shape[1]))
        route(self._predictor, columns, out, self.n_jobs)
        if len(trees) > 1:
            out /= len(trees)
        return out

    def _reduce_outputs(
        self, columns: Columns, reduce: Callable[[np.ndarray, slice], np.ndarray]
    ) -> np.ndarray:
        """`reduce(outputs, rows)` for each block of rows, end to end, in one block's memory."""
        n, step = count_rows(columns), _OUTPUTS_AT_A_TIME
        step = max(1, step // len(self.classes_)) if self._classifies else step
        if n <= step:
            return reduce(self._outputs(columns), slice(0, n))
        blocks = (slice(start, start + step) for start in range(0, n, step))
        return np.concatenate([reduce(self._outputs(slice_rows(columns, b)), b) for b in blocks])

    @property
    def n_outputs_(self) -> int:
        self._require_fit()
        return 1

    @property
    def feature_importances_(self) -> np.ndarray:
        """The share of the fall in impurity that each feature's splits bring."""
        self._require_fit()
        return shares(sum(shares(tree.scratch().feature_gains()) for tree in self._trees))

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if "executor" in state:
            state["executor"] = None
        return state


def shares(amounts: Any) -> np.ndarray:
    return amounts / (amounts.sum() or 1)


def score_outputs(
    outputs: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray | None,
    classify: bool,
    rows: np.ndarray | slice = slice(None),
) -> float:
    """Accuracy, or R², over `rows`."""
    target, weight = target[rows], None if weight is None else weight[rows]
    if classify:
        return float(np.average(node_arrays.majorities(outputs)[rows] == target, weights=weight))
    unit = np.abs(target - target[0]).max() or 1.0
    missed = np.average(((target - outputs[rows, 0]) / unit) ** 2, weights=weight)
    shifted = (target - target[0]) / unit
    spread = np.average((shifted - np.average(shifted, weights=weight)) ** 2, weights=weight)
    return float(1 - missed / spread if spread else missed == 0)


class Classifier(Model):
    _estimator_type = "classifier"

    @property
    def n_classes_(self) -> int:
        self._require_fit()
        return len(self.classes_)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row; a tie goes to the first in `classes_`."""
        if type(self).predict_proba is Classifier.predict_proba:
            codes = self._class_codes(self._encode(X))
        else:  # a subclass's own probabilities decide
            codes = node_arrays.majorities(np.ascontiguousarray(self.predict_proba(X), float))
        return self.classes_.take(codes)

    def _class_codes(self, columns: Columns) -> np.ndarray:
        if count_rows(columns) * len(self.classes_) <= _OUTPUTS_AT_A_TIME:  # spares a row's latency
            return node_arrays.majorities(self._outputs(columns))
        return self._reduce_outputs(columns, lambda outputs, _: node_arrays.majorities(outputs))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of each class, in the order of `classes_`."""
        return self._outputs(self._encode(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        data = self._labelled(X, y, sample_weight)
        right = self._class_codes(data.columns) == data.target
        return float(np.average(right, weights=data.weight))


class Regressor(Model):
    _estimator_type = "regressor"

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(self._encode(X))[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: 1 for a perfect fit, and 0 for always predicting the mean."""
        data = self._labelled(X, y, sample_weight)
        return score_outputs(self._outputs(data.columns), data.target, data.weight, False)
