"""The columns that moved each row's prediction most."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..data import Columns, Feature
from ..description import Description
from ..inspection.shap import shap_of_columns
from . import arrays

# Digits of a row's largest amount. Sums in another order differ far below, so neither the amounts
# nor their ranks depend on which rows were explained together.
_DIGITS = 6
_NOISE = 1e-12  # of the base value


class Reasons:
    """For each of the first `count` ranks: a column's name, its value in the row, and its amount.

    `shown` makes text fit for the output.
    """

    def __init__(self, model: Description, count: int, shown: Callable[[str], str]) -> None:
        self._model, self._shown = model, shown
        self._count = min(count, len(model.schema.used))
        ranks = range(1, self._count + 1)
        self.names = [f"reason_{n}{part}" for n in ranks for part in ("", "_value", "_amount")]
        self._features = arrays.texts([*map(shown, model.schema.names)])
        self._are_numbers = np.array([one.kind == "number" for one in model.schema.features])

    def columns(
        self, columns: Columns, decided: np.ndarray | None, n_jobs: int | None
    ) -> list[Any]:
        """As Arrow arrays, for rows whose classes, if any, are `decided`."""
        found = shap_of_columns(self._model, columns, n_jobs)
        amounts, rows = found.values, np.arange(len(found.values))
        if decided is not None and amounts.ndim == 3:
            amounts = amounts[rows, :, decided]
        elif decided is not None:  # of two classes, the second was explained
            amounts = np.where(decided[:, None] == self._model.n_outputs - 1, amounts, -amounts)
        amounts = _rounded(amounts, _NOISE * np.abs(found.base_values[0]).max())
        merits, result = np.abs(amounts) if decided is None else amounts.copy(), []
        for _ in range(self._count):
            best = merits.argmax(axis=1)
            places = np.where(merits[rows, best] > 0, best, -1)
            merits[rows, best] = 0
            result += [
                arrays.coded(places, self._features),
                self._values(places, found.data[rows, best]),
                arrays.numbers(amounts[rows, best], places >= 0),
            ]
        return result

    def _values(self, places: np.ndarray, data: np.ndarray) -> Any:
        """As text, each row's value of the feature at its place."""
        import pyarrow as pa

        codes, words = np.full(len(places), -1), ["missing"]
        missing = np.isnan(data)
        codes[missing & (places >= 0)] = 0
        filled = ~missing & (places >= 0)
        plain = filled & self._are_numbers[places]
        for place in np.unique(places[filled & ~plain]).tolist():
            rows = filled & (places == place)
            distinct, found = np.unique(data[rows], return_inverse=True)
            codes[rows] = len(words) + found
            words += self._words(self._model.schema.features[place], distinct)
        codes[plain] = len(words) + np.arange(plain.sum())
        figures = arrays.numbers(data[plain]).cast(pa.string())
        return arrays.coded(codes, pa.concat_arrays([arrays.texts(words), figures]))

    def _words(self, feature: Feature, values: np.ndarray) -> list[str]:
        return [self._shown(str(feature.decode(value))) for value in values.tolist()]


def _rounded(amounts: np.ndarray, noise: float) -> np.ndarray:
    largest = np.abs(amounts).max(axis=1, keepdims=True)
    digits = _DIGITS - 1 - np.floor(np.log10(np.maximum(largest, 1e-290)))
    # Powers of ten are exact only above 1, and an exact one gives the shortest digits.
    up, down = 10 ** np.maximum(digits, 0), 10 ** np.maximum(-digits, 0)
    return np.where(largest > noise, np.rint(amounts * up / down) * down / up, 0)
