"""What `sapwood predict` computes for each row."""

from collections.abc import Callable, Sequence
from typing import Any

import click
import numpy as np

from ..data import Columns
from ..description.prediction import predict_outputs
from ..estimators.base import Model
from ..estimators.forest import RandomForestRegressor
from . import arrays
from .reasons import Reasons

_CELLS_AT_A_TIME = 500_000


class PredictionColumns:
    """`prediction`, then `p_<class>` for each class or `q_<quantile>` for each, then the reasons.

    With `shown`, labels are text and pass through it. Without, they keep their type.
    """

    def __init__(
        self,
        model: Model,
        quantiles: Sequence[float],
        n_reasons: int,
        shown: Callable[[str], str] | None,
    ) -> None:
        self._model, self._n_jobs = model.description_, model.n_jobs
        classes = self._model.classes
        labels = [] if classes is None else classes.astype(str).tolist()
        if classes is not None and classes.dtype.kind in "biuf" and not shown:
            self._labels = arrays.numbers(classes)
        else:
            self._labels = arrays.texts([*map(shown or str, labels)])
        self.names = ["prediction", *(f"p_{label}" for label in labels)]
        self._quantiles = self._reasons = None
        if quantiles:
            if not isinstance(model, RandomForestRegressor):
                raise click.UsageError(
                    f"--quantiles needs a regression forest, and this is a {self._model.name}. "
                    "Fit one with --model forest."
                )
            self._quantiles = model.quantile_predictor(quantiles)
            self.names += [f"q_{np.format_float_positional(q, trim='-')}" for q in quantiles]
        explained = 0
        if n_reasons:
            self._reasons = Reasons(self._model, n_reasons, shown or str)
            self.names += self._reasons.names
            scores = self._model.n_scores if self._model.n_outputs > 2 else 1
            explained = len(self._model.schema.features) * (scores + 3) // 4
        self.rows_at_a_time = max(1, _CELLS_AT_A_TIME // (len(self.names) + explained))

    def compute(self, columns: Columns) -> list[Any]:
        """An Arrow array for each of the `names`."""
        outputs, decided = predict_outputs(self._model, columns, self._n_jobs), None
        result = [arrays.numbers(column) for column in outputs.T]
        if self._model.is_classifier:
            decided = self._model.decide(outputs)
            result.insert(0, arrays.coded(decided, self._labels))
        if self._quantiles:
            result += map(arrays.numbers, self._quantiles(columns).T)
        if self._reasons:
            result += self._reasons.columns(columns, decided, self._n_jobs)
        return result
