"""The sorted lists, by each sort, against a plain sort of the values."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference.audit import assert_identical
from reference.tables import NUMBERS

from sapwood import RandomForestRegressor
from sapwood._core import tuning
from sapwood._core.builds import RUNNABLE
from sapwood._core.thread_pool import ThreadPool
from sapwood.data import training_data
from sapwood.tree.presort import ROW, prepare

COLUMNS = NUMBERS | {
    "every magnitude": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-300, 300, n),
    "nested clusters": lambda rng, n: 1 + rng.random(n) * 2.0 ** -rng.integers(0, 50, n),
    "halving": lambda rng, n: 1 + rng.random(n) * 2.0 ** (-4 * rng.geometric(0.02, n).clip(0, 12)),
    "one outlier": lambda rng, n: np.append(1e6 + rng.random(n - 1), -1e300),
    "rising": lambda rng, n: np.arange(n) / 3,
    "falling": lambda rng, n: -np.arange(n) / 3,
    "missing": lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
}


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
@pytest.mark.parametrize("numpy_sorts", [False, True])
@pytest.mark.parametrize("n", [9, 24, 25, 300, 10_000, 10_001, 300_000])
def test_lists_fall_by_value_and_then_rise_by_row(monkeypatch, n, numpy_sorts):
    monkeypatch.setattr(tuning, "numpy_sorts", numpy_sorts)
    rng = np.random.default_rng(n)
    X = np.column_stack([make(rng, n) for make in COLUMNS.values()]).astype(float)
    with ThreadPool() as pool:
        prepared = prepare(training_data(X, np.zeros(n), None, None, classify=False), pool)
    for name, x, entries, sizes in zip(COLUMNS, X.T, prepared.order, prepared.sizes, strict=True):
        rows = np.lexsort((-x, ~np.isnan(x)))
        assert_array_equal(entries[: sizes[0]] & ROW, rows[x[rows] != np.nanmin(x)], name)


@pytest.mark.parametrize("n", [9, 16, 17, 100, 1000, 2049, 4097, 9000])
def test_lists_sorted_on_demand_give_the_carried_lists_forest(monkeypatch, n):
    rng = np.random.default_rng(n)
    X, y = rng.normal(size=(n, 4)).round(3), rng.normal(size=n)
    forest = RandomForestRegressor(1, max_features=2, bootstrap=False, random_state=0)
    carried = forest.fit(X, y).estimators_[0].tree_
    monkeypatch.setattr(tuning, "carry_ratio", 0)
    for build in RUNNABLE:
        monkeypatch.setattr(tuning, "simd", build)
        assert_identical(forest.fit(X, y).estimators_[0].tree_, carried)
