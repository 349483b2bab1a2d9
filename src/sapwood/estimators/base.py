"""What every estimator has: a fitted state, its description, and predictions from that."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from ..data import LabelledData, Schema, TrainingData, training_data
from ..description import Description, Training
from ..description.metrics import compare, r_squared
from ..description.prediction import predict_codes, predict_leaves, predict_outputs
from ..docstrings import compose
from ..tree.costs import cost_matrix
from ..tree.criteria import CRITERIA
from ..tree.gains import feature_gains
from ..tree.monotonic import directions_for
from ..tree.presort import complete_features
from ..tree.structure import Tree
from ..tree.weights import fitted_factors
from .protocol import Estimator
from .shared_docs import DATA, NEW_ROWS

M = TypeVar("M", bound="Model")


class Model(Estimator):
    """A subclass's `fit` hands its trees to `_adopt_fit`, and then sets its own attributes.

    The members marked "Internal" are for sapwood's other layers, and may change in any release.
    """

    # Internal: the attributes, beside the schema, classes and trees, that a model file keeps.
    stored_attributes: ClassVar[tuple[str, ...]] = (
        "class_weight_",
        "costs_",
        "monotonic_cst_",
        "_complete",
        "_scores",
    )

    categorical_features: Any
    class_weight: Any
    costs: Any
    monotonic_cst: Any
    n_jobs: int | None
    schema_: Schema
    classes_: np.ndarray
    class_weight_: np.ndarray | None
    costs_: np.ndarray | None
    monotonic_cst_: np.ndarray | None
    n_features_in_: int
    fill_values_: np.ndarray  # only with missing="impute"
    _trees: list[Tree]

    @property
    def _classifies(self) -> bool:
        return self._estimator_type == "classifier"

    @property
    def _classes(self) -> np.ndarray | None:
        return self.classes_ if self._classifies else None

    def _read(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any = None,
        exposure: Any = None,
        time: Any = None,
    ) -> TrainingData:
        return training_data(
            X,
            y,
            sample_weight,
            groups,
            exposure,
            time,
            classify=self._classifies,
            categorical_features=self.categorical_features,
        )

    def restore_fit(
        self,
        schema: Schema,
        classes: np.ndarray | None,
        trees: Sequence[Tree],
        state: Mapping[str, Any],
    ) -> None:
        """Internal: replace any earlier fit. Of `state`, the `stored_attributes` are taken."""
        own = vars(self)  # quicker than __setattr__, which would drop the cache for each name
        for name in [name for name in own if name[-1] == "_" or name in self.stored_attributes]:
            del own[name]
        own.update(schema_=schema, _trees=list(trees), n_features_in_=len(schema.features))
        own.update(monotonic_cst_=None)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        if classes is not None:
            own.update(classes_=classes, class_weight_=None, costs_=None)
        own.update({name: state[name] for name in self.stored_attributes if name in state})
        object.__setattr__(self, "_cache", None)

    def fitted_state(self) -> dict[str, Any]:
        """Internal: the `stored_attributes` that this fit has, by name."""
        return {name: vars(self)[name] for name in self.stored_attributes if name in vars(self)}

    def _adopt_fit(self, data: TrainingData, trees: list[Tree]) -> None:
        """Take the trees that were grown on `data`."""
        self.restore_fit(data.schema, data.classes, trees, {"_complete": complete_features(data)})
        if self.monotonic_cst is not None:
            self.monotonic_cst_ = directions_for(self.monotonic_cst, data)
        if data.classes is not None and self.class_weight is not None:
            self.class_weight_ = fitted_factors(self.class_weight, data)
        if data.classes is not None and self.costs is not None:
            self.costs_ = cost_matrix(self.costs, data.classes)

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise self._not_fitted()

    def _describe(self) -> Description:
        """A subclass replaces the fields in which it differs from a single tree."""
        return Description(
            name=type(self).__name__,
            schema=self.schema_,
            classes=self._classes,
            trees=tuple(self._trees),
            class_weights=self.class_weight_ if self._classifies else None,
            costs=self.costs_ if self._classifies else None,
            directions=self.monotonic_cst_,
            complete=vars(self).get("_complete"),
            imputed="fill_values_" in vars(self),
            power=CRITERIA[self._trees[0].criterion].power,
        )

    @property
    def description_(self) -> Description:
        """Internal: what the model computes, as prediction and the exporters read it."""
        description = getattr(self, "_cache", None)  # a slot, so copies and pickles leave it out
        if description is None:
            self._require_fit()
            description = self._cache = self._describe()
        return description

    @property
    def training_(self) -> Training:
        """Internal: what the fit found out beside the model."""
        self._require_fit()
        scores = vars(self).get("_scores")
        return self._training()._replace(scores=scores and tuple(scores))

    def _keep_scores(self, outputs: np.ndarray, rows: LabelledData) -> None:
        """Of held-out rows. A model keeps no targets, so these cannot be worked out later."""
        if len(outputs) and (rows.weight is None or rows.weight.any()):
            with np.errstate(all="ignore"):
                vars(self)["_scores"] = list(compare(self.description_, outputs, rows))

    def _training(self) -> Training:
        return Training()

    def with_description(self: M, description: Description, n_jobs: int | None) -> M:
        """Internal: a copy, given this model's own description with other trees or schema."""
        twin = copy.copy(self)
        vars(twin).update(n_jobs=n_jobs, schema_=description.schema, _trees=list(description.trees))
        object.__setattr__(twin, "_cache", description)
        return twin

    def _leaves(self, X: Any) -> np.ndarray:
        model = self.description_
        return predict_leaves(model, model.encode(X), self.n_jobs)

    @property
    def n_outputs_(self) -> int:
        """The number of targets, which is always 1."""
        self._require_fit()
        return 1

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the fall in impurity, averaged over the trees.

        An oblique split's columns share equally. A column with many values collects gain even
        when it is noise, so trust `sapwood.permutation_importance` more.
        """
        self._require_fit()
        return shares(sum(shares(feature_gains(tree.scratch())) for tree in self._trees))

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if "executor" in state:
            state["executor"] = None
        return state


def shares(amounts: Any) -> np.ndarray:
    return amounts / (amounts.sum() or 1)


class Classifier(Model):
    _estimator_type = "classifier"

    @property
    def n_classes_(self) -> int:
        """The number of classes seen in `fit`."""
        self._require_fit()
        return len(self.classes_)

    @compose(NEW_ROWS)
    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row or, with `costs`, that of least expected cost.

        A tie goes to the first in `classes_`.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows,)
            Values from `classes_`.
        """
        model = self.description_
        if type(self).predict_proba is Classifier.predict_proba:
            codes = predict_codes(model, model.schema.encode(X, model.name), self.n_jobs)
        else:  # a subclass's own probabilities decide
            codes = model.decide(np.ascontiguousarray(self.predict_proba(X), float))
        return self.classes_.take(codes)

    @compose(NEW_ROWS)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probability of each class.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The columns are in the order of `classes_`, and each row adds up to 1.

        Examples
        --------
        >>> import sapwood
        >>> tree = sapwood.DecisionTreeClassifier().fit([[0], [0], [1]], ["no", "yes", "yes"])
        >>> tree.predict_proba([[0], [1]]).tolist()
        [[0.5, 0.5], [0.0, 1.0]]
        """
        model = self.description_
        return predict_outputs(model, model.schema.encode(X, model.name), self.n_jobs)

    @compose(NEW_ROWS)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The natural logarithm of `predict_proba`.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            -inf where the probability is 0.
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @compose(DATA, NEW_ROWS)
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on some rows.

        Parameters
        ----------
        {X, y, sample_weight}

        Returns
        -------
        float
            The share of the weight whose class is predicted. `class_weight` plays no part.
        """
        data = self.description_.labelled(X, y, sample_weight)
        right = predict_codes(self.description_, data.columns, self.n_jobs) == data.target
        return float(np.average(right, weights=data.weight))


class Regressor(Model):
    _estimator_type = "regressor"

    @compose(NEW_ROWS)
    def predict(self, X: Any) -> np.ndarray:
        """The predicted target of each row.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_rows,)
            The predictions, as floats: per unit of exposure, if the fit had one.
        """
        model = self.description_
        return predict_outputs(model, model.schema.encode(X, model.name), self.n_jobs)[:, 0]

    @compose(DATA, NEW_ROWS)
    def score(self, X: Any, y: Any, sample_weight: Any = None, *, exposure: Any = None) -> float:
        """The coefficient of determination, R², on some rows.

        Parameters
        ----------
        {X, y, sample_weight, exposure}

        Returns
        -------
        float
            1 for a perfect fit, 0 for always predicting these rows' mean, and less for worse.
            With an exposure it is that of the rates, weighted by the exposure.
        """
        data = self.description_.labelled(X, y, sample_weight, exposure)
        outputs = predict_outputs(self.description_, data.columns, self.n_jobs)
        return r_squared(outputs[:, 0], data.target, data.weight)
