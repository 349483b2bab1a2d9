"""Adding up trees by bitmaps gives the same bits as walking them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference.ensembles import fit
from reference.tables import draw

from sapwood.tree.prediction import route

KINDS = "normal", "tied", "extreme", "close"


def compare(model, X):
    summed = model.description_.summed
    start = np.random.default_rng(0).normal(size=(len(X), summed.n_scores))
    walked, found = route(summed.predictor, X, start.copy(), 1), start.copy()
    summed.bitmaps.add_leaves(X, found, 0, 7)
    summed.bitmaps.add_leaves(X, found, 7, len(X))
    assert_array_equal(found, walked)


@pytest.mark.parametrize(
    ("n_classes", "missing", "params"),
    [
        (3, 0, {"max_depth": 5, "n_estimators": 9}),
        (2, 0.1, {"max_depth": 1, "n_estimators": 30}),
        (0, 0.1, {"max_depth": 14, "n_estimators": 3}),  # over 256 leaves
        (0, 0.1, {"max_depth": None, "max_leaf_nodes": 257, "n_estimators": 2}),
        (0, 0, {"min_samples_leaf": 2000, "n_estimators": 5}),  # no split
    ],
)
def test_on_thresholds_and_with_missing_and_unseen_levels(fast_paths, n_classes, missing, params):
    sample = draw(0, 2000, n_classes, KINDS, (3, 70), missing)
    for _ in fast_paths():
        model = fit("GradientBoosting", sample, **params)
        trees, X = model.description_.trees, sample.X.copy()
        cuts = np.concatenate([[np.nan], *(tree.threshold[tree.is_split] for tree in trees)])
        for column in range(X.shape[1]):
            odd = [np.nan, -1, 0, 69, 70, 1e12] if column in sample.categorical else cuts
            X[::2, column] = np.random.default_rng(column).choice(odd, len(X) // 2)
        compare(model, X)


def test_large_batches_take_them_and_single_rows_do_not():
    model = fit("GradientBoosting", draw(0, 500, 2, KINDS), n_estimators=100)
    assert model.description_.summed.bitmaps_pay(10_000)
    assert not model.description_.summed.bitmaps_pay(1)
