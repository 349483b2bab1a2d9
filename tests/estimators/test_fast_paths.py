"""Threads, vector code and the way lists are sorted never change a bit."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference.ensembles import FAMILIES, bits, fit, outputs
from reference.tables import NUMBERS, draw

from sapwood._core import tuning


def awkward(n_rows, n_classes, weights):
    return draw(n_classes, n_rows, n_classes, ("normal", *NUMBERS), (3, 20, 300), 0.08, weights)


@pytest.mark.filterwarnings("ignore:.*were in every bag")
@pytest.mark.parametrize("weights", ["none", "fractional", "zeros"])
@pytest.mark.parametrize(
    ("n_classes", "params"),
    [
        (0, {}),
        (0, {"missing": "impute", "max_features": 1, "min_samples_leaf": 5}),
        (0, {"splitter": "oblique", "max_depth": 5}),
        (2, {}),
        (2, {"criterion": "entropy", "max_leaf_nodes": 30, "max_features": None}),
        (2, {"missing": "surrogate", "max_depth": 6}),
        (5, {"class_weight": "balanced_subsample"}),
        (3, {"criterion": "gain_ratio", "max_samples": 0.5}),
    ],
)
def test_forests(fast_paths, monkeypatch, n_classes, params, weights):
    sample, first = awkward(700, n_classes, weights), None
    for n_jobs in fast_paths():
        for carry_ratio in (np.inf, 0):
            monkeypatch.setattr(tuning, "carry_ratio", carry_ratio)
            model = fit(
                FAMILIES[0], sample, n_estimators=3, oob_score=True, n_jobs=n_jobs, **params
            )
            found = bits(model), model.oob_curve_.tobytes(), outputs(model, sample.X).tobytes()
            first = first or found
            assert found == first, (n_jobs, tuning)


@pytest.mark.parametrize("max_bins", [255, None])
@pytest.mark.parametrize(
    ("n_classes", "weights", "params"),
    [
        (0, "none", {}),
        (0, "fractional", {"loss": "huber", "subsample": 0.7, "max_features": 0.5}),
        (2, "none", {"max_depth": None, "max_leaf_nodes": 20, "min_samples_leaf": 10}),
        (3, "zeros", {"n_iter_no_change": 2}),
    ],
)
def test_boosting(fast_paths, n_classes, weights, params, max_bins):
    sample, first = awkward(9000, n_classes, weights), None
    for n_jobs in fast_paths():
        model = fit(FAMILIES[1], sample, n_estimators=2, max_bins=max_bins, n_jobs=n_jobs, **params)
        found = bits(model), model.train_score_.tobytes(), model.validation_score_.tobytes()
        first = first or found
        assert found == first, (n_jobs, tuning)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize(("levels", "missing"), [((), 0), ((), 0.1), ((9,), 0.1)])
def test_a_row_predicts_the_same_alone_and_in_a_batch(family, n_classes, levels, missing):
    sample = draw(0, 300, n_classes, ("normal", "tied", "extreme"), levels, missing)
    model = fit(family, sample, n_estimators=19)
    alone = np.vstack([outputs(model, row[None]) for row in sample.X[:41]])
    batch = np.tile(sample.X[:41], (200, 1))
    for n_jobs, X in ((1, batch), (2, batch), (2, np.asfortranarray(batch))):
        assert_array_equal(outputs(model.set_params(n_jobs=n_jobs), X), np.tile(alone, (200, 1)))
