"""Rows that a round leaves out reach, by their bins, the leaves that their values lead to."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference.ensembles import fit
from reference.tables import draw
from sklearn.metrics import mean_squared_error

from sapwood import GradientBoostingRegressorCV

KINDS = ("normal", "sparse", "sparse", "tied", "close", "extreme", "constant", "indicator")


@pytest.mark.parametrize(("n_rows", "max_bins"), [(800, 4), (800, 700), (40_000, 255)])
def test_training_scores_are_those_of_the_predictions(eager_threads, n_rows, max_bins):
    sample = draw(0, n_rows, 0, KINDS, (5, 300), 0.1)
    params = {"n_estimators": 3, "max_depth": 9, "subsample": 0.1, "level_penalty": 0, "n_jobs": 2}
    model = fit("GradientBoosting", sample, max_bins=max_bins, **params)
    errors = [mean_squared_error(sample.y, stage) for stage in model.staged_predict(sample.X)]
    assert_allclose(model.train_score_, errors, rtol=1e-12)


def test_sums_of_columns_are_worked_out_for_such_rows(monkeypatch):
    monkeypatch.setattr("sapwood.boosting.search.LARGE_ROWS", 1)  # one booster, not an average
    X = draw(0, 1500, 0, ("normal",) * 4, (), 0.05).X
    y = np.nansum(X * [1, -1, 0.5, 0], axis=1)
    model = GradientBoostingRegressorCV(n_estimators=4, subsample=0.3, splitter="oblique").fit(X, y)
    assert len(model.description_.derived.features)
    assert_allclose(model.train_score_[-1], mean_squared_error(y, model.predict(X)), rtol=1e-12)
