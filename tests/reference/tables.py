"""Seeded tables with awkward columns, targets and weights."""

from typing import NamedTuple

import numpy as np

import sapwood

EXTREMES = [-np.inf, -1e308, -1.0, -5e-324, -0.0, 0.0, 5e-324, 1.0, 1e308, 1.7e308, np.inf]
NUMBERS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "tied": lambda rng, n: rng.integers(-3, 4, n),
    "rounded": lambda rng, n: rng.normal(size=n).round(1),
    "indicator": lambda rng, n: rng.random(n) < rng.choice([0.05, 0.5, 0.9]),
    "sparse": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.15),
    "counts": lambda rng, n: rng.poisson(0.3, n),
    "close": lambda rng, n: 1 + rng.integers(0, 40, n) * 2.0**-52,
    "extreme": lambda rng, n: rng.choice(EXTREMES, n),
    "constant": lambda rng, n: np.full(n, 2.5),
}
WEIGHTS = {
    "none": lambda rng, n: None,
    "whole": lambda rng, n: rng.integers(1, 5, n).astype(float),
    "large": lambda rng, n: rng.integers(1, 2000, n).astype(float),
    "tenths": lambda rng, n: rng.integers(1, 4, n) / 10,
    "fractional": lambda rng, n: rng.uniform(0.05, 3, n),
    "zeros": lambda rng, n: np.r_[1.0, rng.integers(0, 3, n - 1)],
}


class Sample(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray | None
    categorical: list[int]

    def fit(self, cv=None, **params):
        """The estimator that suits the target, fitted; the cross-validated one if given `cv`."""
        name = "DecisionTreeRegressor" if self.y.dtype == float else "DecisionTreeClassifier"
        if cv is not None:
            name, params = name + "CV", params | {"cv": cv}
        model = getattr(sapwood, name)(categorical_features=self.categorical, **params)
        return model.fit(self.X, self.y, self.weight)

    def take(self, rows):
        weight = None if self.weight is None else self.weight[rows]
        return Sample(self.X[rows], self.y[rows], weight, self.categorical)


def _classes(signal, count):
    return np.searchsorted(np.quantile(signal, np.arange(1, count) / count), signal)


def draw(
    seed, n_rows, n_classes, kinds=("normal",) * 3, levels=(), missing_share=0.0, weights="none"
):
    """Numeric columns of `kinds` and categories of `levels` levels, in a random order.

    The target depends on them all. With no classes it is a quantity, for odd seeds a rounded one.
    """
    rng = np.random.default_rng(seed)
    columns = [NUMBERS[kind](rng, n_rows) for kind in kinds]
    columns += [rng.integers(0, count, n_rows) for count in levels]
    order = rng.permutation(len(columns))
    X = np.column_stack(columns).astype(float)[:, order]
    signal = rng.normal(size=n_rows)
    for x in X.T:
        rank = np.unique(x, return_inverse=True)[1]
        signal += np.sin(rank / (rank.max() + 1) * rng.uniform(2, 9))
        x[rng.random(n_rows) < missing_share * rng.choice([0, 1, 1, 2])] = np.nan
    y = _classes(signal, n_classes) if n_classes else signal.round() if seed % 2 else signal
    categorical = np.flatnonzero(order >= len(kinds)).tolist()
    return Sample(X, y, WEIGHTS[weights](rng, n_rows), categorical)


def mixed(seed, n_rows, n_classes, weights="none", missing_share=0.1):
    """A small table with a little of everything."""
    return draw(
        seed, n_rows, n_classes, ("normal", "rounded", "tied"), (4,), missing_share, weights
    )


def slanted(sample):
    """The sample with a target that follows the sum of its numeric columns."""
    numbers = np.delete(sample.X, sample.categorical, axis=1)
    signal = np.nan_to_num(numbers).clip(-3, 3).sum(axis=1) + sample.y / sample.y.std() / 2
    regression = sample.y.dtype == float
    return sample._replace(y=signal if regression else _classes(signal, sample.y.max() + 1))
