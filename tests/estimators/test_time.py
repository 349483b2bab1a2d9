"""Folds in the order of time."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import sapwood
from sapwood.data import training_data
from sapwood.tree.folds import make_folds

MODELS = [name for name in sapwood.__all__ if name.endswith("CV")]


def drifting(n=900):
    """The target depends on the month alone, and `x` tells the month."""
    rng = np.random.default_rng(0)
    month = rng.integers(0, 40, n)
    day = np.datetime64("2020-01-01") + (30 * month).astype("m8[D]")
    return pd.DataFrame(
        {"day": day, "x": month + rng.random(n), "y": rng.integers(0, 2, 40)[month]}
    )


@pytest.mark.parametrize("seed", range(30))
def test_no_fold_is_scored_on_a_row_as_early_as_one_it_trains_on(seed):
    rng = np.random.default_rng(seed)
    n, count = rng.integers(2, 200), int(rng.integers(2, 12))
    time = np.append([-1, 0], rng.geometric(rng.uniform(0.01, 0.9), n - 2))[rng.permutation(n)]
    data = training_data(np.zeros((n, 1)), np.zeros(n), time=time, classify=False)
    folds = make_folds(count, 1, data, 0)
    assert 1 <= len(folds) <= count
    for fold in folds:
        assert_array_equal(fold.given_train, np.flatnonzero(time < time[fold.test].min()))
    scored = np.sort(np.concatenate([fold.test for fold in folds]))
    assert_array_equal(scored, np.flatnonzero(time >= time[scored].min()))


@pytest.mark.parametrize("name", MODELS)
def test_later_rows_show_what_random_folds_hide(name):
    frame, kind = drifting(), getattr(sapwood, name)
    random = kind().fit(frame.drop(columns="day"), "y")
    later = kind().fit(frame, "y", time="day")
    assert min(later.cv_results_["cv_loss"]) > 3 * min(random.cv_results_["cv_loss"])
    assert list(later.feature_names_in_) == ["x"]
    assert len(later.predict(frame)) == len(frame)


def test_dates_text_and_numbers_give_the_same_folds():
    frame = drifting()
    kinds = frame.day, frame.day.astype(str), frame.day.to_numpy().astype(np.int64)
    fits = [sapwood.DecisionTreeRegressorCV().fit(frame[["x"]], frame.y, time=t) for t in kinds]
    for fit in fits[1:]:
        assert_array_equal(fit.cv_results_["cv_loss"], fits[0].cv_results_["cv_loss"])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("params", "arguments", "words"),
    [
        ({}, {"time": [1, 2, None, 4]}, "row 2.*the time is missing"),
        ({}, {"time": [np.nan] * 4}, "the time is missing"),
        ({}, {"time": [7] * 4}, "time has one value"),
        ({}, {"time": ["a", "b", "a", "b"]}, "needs dates or numbers"),
        ({}, {"time": [1, 2, 3]}, "inconsistent numbers"),
        ({}, {"time": [1, 2, 3, 4], "groups": [1, 1, 2, 2]}, "groups"),
        ({"cv": [([0, 1], [2, 3])]}, {"time": [1, 2, 3, 4]}, "cv"),
    ],
)
def test_mistakes_are_named(name, params, arguments, words):
    with pytest.raises(ValueError, match=words):
        getattr(sapwood, name)(**params).fit([[0], [1], [2], [3]], [0, 1, 0, 1], **arguments)
