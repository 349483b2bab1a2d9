"""What every model shares: its parameters, its cache, and labels in blocks."""

import copy
import pickle
import tracemalloc
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

import sapwood
from sapwood._core.thread_pool import ThreadPool
from sapwood.cli.evaluate import evaluate
from sapwood.data import training_data
from sapwood.description import prediction
from sapwood.tree.presort import prepare

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
y = np.digitize(X.a + rng.normal(size=300), [-0.5, 0.5])


def agreed(model, path):
    """The predictions, which the SQL and the saved file must give too."""
    predicted = model.predict(X)
    sapwood.save(model, path)
    assert_array_equal(sapwood.load(path).predict(X), predicted)
    rows = pytest.importorskip("duckdb").from_df(X).select(sapwood.export_sql(model, "duckdb"))
    assert_allclose(np.ravel(rows.fetchall()), predicted)
    return predicted


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        (sapwood.RandomForestClassifier(5, max_depth=2, random_state=0), "voting", "hard"),
        (sapwood.DecisionTreeClassifier(max_depth=3), "classes_", np.array([7, 8, 9])),
        (sapwood.GradientBoostingRegressor(n_estimators=5), "baseline_", np.array([3.0])),
        (sapwood.GradientBoostingRegressor(n_estimators=5), "link_", "log"),
    ],
)
def test_what_is_set_after_a_prediction_counts_everywhere(model, name, value, tmp_path):
    before = agreed(model.fit(X, y), tmp_path / "model")
    old = getattr(model, name)
    setattr(model, name, value)
    assert (agreed(model, tmp_path / "model") != before).any()
    setattr(model, name, old)
    assert_array_equal(model.predict(X), before)


def test_parameters_of_the_fit_do_not_change_a_fitted_model(tmp_path):
    model = sapwood.GradientBoostingRegressor(n_estimators=5).fit(X, y)
    before = model.predict(X)
    model.learning_rate, model.n_estimators, model.loss = 1.0, 2, "poisson"
    assert_array_equal(agreed(model, tmp_path / "model"), before)


def test_a_tree_cannot_be_written_to(tmp_path):
    model = sapwood.DecisionTreeRegressor(max_depth=3, missing="surrogate").fit(X, y)
    before = model.predict(X)
    member = sapwood.RandomForestRegressor(2).fit(X, y).estimators_[0]
    copies = copy.deepcopy(model), pickle.loads(pickle.dumps(model)), model.prune(n_leaves=3)
    names = ["value", "threshold", "feature", "children_left", "impurity", "n_node_samples"]
    names += [field.name for field in fields(model.tree_)][2:]
    for tree in (one.tree_ for one in (model, member, *copies)):
        for name in names:
            with pytest.raises(ValueError, match="read-only"):
                getattr(tree, name)[...] = 0
            with pytest.raises(AttributeError, match="cannot assign"):
                setattr(tree, name, getattr(tree, name).copy())
    assert_array_equal(agreed(model, tmp_path / "model"), before)


class Shallow(sapwood.DecisionTreeClassifier):
    def __init__(self, depth=2, scaler=None):
        super().__init__(max_depth=depth)
        self.depth, self.scaler = depth, scaler


class Passing(sapwood.RandomForestClassifier):
    def __init__(self, note="", **rest):
        super().__init__(max_depth=2, **rest)
        self.note = note


class Bare(sapwood.DecisionTreeClassifier):
    def __init__(self, max_depth=1):
        self.max_depth = max_depth


def test_a_subclass_has_the_parameters_of_its_init():
    twin = clone(Shallow(3).fit(X, y))
    assert twin.get_params() == {"depth": 3, "scaler": None}
    assert (repr(twin), repr(Shallow())) == ("Shallow(depth=3)", "Shallow()")
    assert twin.fit(X, y).get_depth() == 3
    assert len(twin.cost_complexity_pruning_path(X, y).ccp_alphas) > 1
    with pytest.raises(ValueError, match="Valid parameters are: depth, scaler"):
        twin.set_params(max_depth=1)


def test_a_parameter_may_be_an_estimator():
    model = Shallow().set_params(scaler__with_mean=False, scaler=StandardScaler().fit(X))
    assert clone(model).get_params()["scaler__with_mean"] is False
    assert not hasattr(clone(model).scaler, "scale_")


def test_keywords_that_are_passed_on_survive_a_clone():
    twin = clone(Passing("mine", n_estimators=3))
    assert repr(twin) == "Passing(max_depth=2, n_estimators=3, note='mine')"
    assert len(twin.fit(X, y).estimators_) == 3


def test_a_subclass_need_not_call_its_parents_init(tmp_path):
    best = GridSearchCV(Bare(), {"max_depth": [2]}, cv=2).fit(X, y).best_estimator_
    expected = sapwood.DecisionTreeClassifier(max_depth=2).fit(X, y).predict(X)
    assert_array_equal(agreed(best, tmp_path / "model"), expected)


def test_predict_follows_a_subclasss_probabilities():
    class Fond(sapwood.DecisionTreeClassifier):
        def predict_proba(self, X):
            return super().predict_proba(X) + np.array([0, 0, 2])

    assert_array_equal(Fond().fit(X, y).predict(X), 2)


@pytest.mark.parametrize(
    "model",
    [
        sapwood.DecisionTreeClassifier(),
        sapwood.RandomForestClassifier(3, voting="hard"),
        sapwood.GradientBoostingClassifier(n_estimators=1, max_depth=1),
    ],
    ids=repr,
)
def test_labels_of_many_classes_are_found_in_blocks(model, monkeypatch, tmp_path):
    model.fit(pd.DataFrame({"x": np.arange(600.0)}), np.arange(600) // 3)
    rows = pd.DataFrame({"x": np.linspace(0, 600, 10_001)})
    labels, weight, shares = np.arange(10_001) // 51, 1 + rows.x, model.predict_proba(rows)
    expected = np.argmax(shares >= shares.max(axis=1, keepdims=True) / (1 + 1e-12), axis=1)
    sapwood.save(model, tmp_path / "model")
    rows.assign(y=labels).to_parquet(tmp_path / "rows.parquet")
    command = [str(tmp_path / "model"), str(tmp_path / "rows.parquet"), "--target", "y"]
    whole = CliRunner().invoke(evaluate, command).output
    monkeypatch.setattr(prediction, "_OUTPUTS_AT_A_TIME", 40_000)
    tracemalloc.start()
    try:
        assert_array_equal(model.predict(rows), expected)
        assert model.score(rows, labels, weight) == np.average(expected == labels, weights=weight)
        assert CliRunner().invoke(evaluate, command).output == whole
        assert tracemalloc.get_traced_memory()[1] < shares.nbytes / 3
    finally:
        tracemalloc.stop()
    assert "Scored 10,001 rows" in whole


class IntpOnly(np.ndarray):
    """NumPy casts other indices through a buffer, and crashes if it cannot allocate that."""

    def _checked(self, key):
        assert not isinstance(key, np.ndarray) or key.dtype in (np.intp, bool)
        return key

    def __getitem__(self, key):
        return super().__getitem__(self._checked(key))

    def __setitem__(self, key, value):
        super().__setitem__(self._checked(key), value)


def test_sorted_lists_are_never_used_as_indices(monkeypatch):
    data = training_data([[1.0], [5], [np.nan], [2], [2]], range(5), classify=False)
    with ThreadPool(1) as pool:
        prepared = prepare(data, pool)
        assert prepared.imputed(np.array([1.0, 9, 1, 1, 1]).view(IntpOnly), pool).fill == [5]
    zeros = np.zeros
    monkeypatch.setattr(np, "zeros", lambda *given: zeros(*given).view(IntpOnly))
    assert prepared.count_distinct(np.array([0, 3, 4], np.uint32)) == [2]
