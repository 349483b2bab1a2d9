"""The bars of `verbose=True`."""

import re

import numpy as np
import pytest

import sapwood
from sapwood.tree import presort


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        (sapwood.DecisionTreeRegressor, ["Sorting", "Growing"]),
        (sapwood.DecisionTreeRegressorCV, ["Sorting", "Growing", "Cross-validating"]),
        (sapwood.RandomForestRegressor, ["Sorting", "Growing trees"]),
    ],
)
def test_each_long_step_has_a_bar_with_the_time_left(monkeypatch, capsys, kind, labels):
    monkeypatch.setattr(presort, "_QUICK_CELLS", 0)
    X = np.random.default_rng(0).random((50, 2))
    kind(verbose=True).fit(X, X[:, 0])
    shown = re.findall(r"\r([A-Z][a-z -]+?) +\d+%.*?\| \d\d:\d\d<", capsys.readouterr().err)
    assert list(dict.fromkeys(shown)) == labels
