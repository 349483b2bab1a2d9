"""costs decide the class everywhere, and leave the probabilities alone."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.tables import mixed
from sklearn.model_selection import KFold

import sapwood

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
COSTS = np.array([[0, 1, 4.0], [2.5, 0, 1], [7, 0.5, 0]])
MODELS = {
    "DecisionTreeClassifier": {"min_samples_leaf": 10},
    "RandomForestClassifier": {"n_estimators": 30, "voting": "hard", "oob_score": True},
    "GradientBoostingClassifier": {"n_estimators": 10},
}


def cheapest(probabilities, costs):
    return (probabilities @ costs).round(12).argmin(axis=1)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_only_the_decision_changes(name, n_classes):
    (X, y, weight, _), costs = mixed(0, 300, n_classes, "fractional"), COSTS[:n_classes, :n_classes]
    plain, model = (
        getattr(sapwood, name)(costs=given, random_state=0, **MODELS[name]).fit(X, y, weight)
        for given in (None, costs)
    )
    predicted = model.predict(X)
    assert_array_equal(model.predict_proba(X), plain.predict_proba(X))
    assert_array_equal(predicted, cheapest(plain.predict_proba(X), costs))
    assert (predicted != plain.predict(X)).any()
    assert model.score(X, y) == pytest.approx(np.mean(predicted == y))
    if hasattr(model, "staged_predict"):
        assert_array_equal(list(model.staged_predict(X))[-1], predicted)
    if hasattr(model, "oob_score_"):
        decided = cheapest(model.oob_decision_function_, costs)
        assert model.oob_score_ == pytest.approx(np.average(decided == y, weights=weight))
        assert model.oob_curve_[-1] == pytest.approx(np.average(costs[y, decided], weights=weight))


def test_every_way_to_give_them():
    X, y = np.arange(6.0)[:, None], list("abcabc")
    matrix = [[0, 1, 1], [5, 0, 5], [1, 1, 0]]
    frame = pd.DataFrame(matrix, list("abc"), list("abc")).iloc[::-1, [1, 0, 2]]
    for given in (matrix, frame, {"b": 5}, pd.Series({"b": 5}), {"b": {"a": 5, "c": 5}}):
        assert sapwood.DecisionTreeClassifier(costs=given).fit(X, y).costs_.tolist() == matrix


def test_a_tie_goes_to_the_first_class():
    model = sapwood.DecisionTreeClassifier(costs={"b": 3}).fit([[0]] * 4, list("aaab"))
    assert model.predict([[0]]).tolist() == ["a"]


@pytest.mark.parametrize("weights", ["none", "fractional"])
def test_a_sized_tree_is_grown_by_altered_priors_and_keeps_the_observed_shares(weights):
    sample = mixed(1, 400, 3, weights)
    model = sample.fit(cv=3, costs=COSTS)
    weighted = sample.fit(class_weight=dict(enumerate(COSTS.sum(axis=1))))
    assert_array_equal(model.training_.sizing.grown.threshold, weighted.tree_.threshold)
    leaves, weight = model.apply(sample.X), np.ones(400) if weights == "none" else sample.weight
    counts = (leaves == leaves[:, None]) @ (np.eye(3)[sample.y] * weight[:, None])
    assert_allclose(model.predict_proba(sample.X), counts / counts.sum(axis=1, keepdims=True))
    path = model.pruning_path()
    for alpha, risk in zip(path.ccp_alphas, path.impurities, strict=True):
        predicted = model.prune(alpha=alpha).predict(sample.X)
        assert np.average(COSTS[sample.y, predicted], weights=weight) == pytest.approx(risk)


def test_cross_validation_scores_the_cost():
    sample = mixed(2, 300, 3)
    folds = list(KFold(3).split(sample.X))
    results = sample.fit(cv=folds, search="leaves", max_leaves=8, costs=COSTS).cv_results_
    predicted = np.empty((8, 300), int)
    for train, test in folds:
        grown = sample.take(train).fit(cv=2, costs=COSTS)
        predicted[:, test] = [grown.prune(n_leaves=n).predict(sample.X[test]) for n in range(1, 9)]
    assert_allclose(results["cv_loss"], COSTS[sample.y, predicted].mean(axis=1))
    assert_allclose(results["cv_error"], (predicted != sample.y).mean(axis=1))


def test_pruning_on_validation_rows_lowers_their_cost():
    X, y = [[0]] * 10 + [[1]] * 10, [0] * 17 + [1] * 3
    tree = sapwood.DecisionTreeClassifier(costs={1: 5}).fit(X, y)
    assert tree.prune(validation=(X, y)).predict([[0], [1]]).tolist() == [0, 1]


def test_importance_follows_the_decision():
    X, y = np.repeat([[0], [1]], 50, axis=0), [0] * 85 + [1] * 15
    for costs, matters in ((None, False), ({1: 5}, True)):
        tree = sapwood.DecisionTreeClassifier(costs=costs).fit(X, y)
        for scoring in ("accuracy", "neg_cost"):
            found = sapwood.permutation_importance(tree, X, y, scoring=scoring)
            assert (found.importances_mean[0] > 0) == matters


def test_text_and_rules_give_the_cheapest_class(tmp_path):
    X, y = [[0]] * 10 + [[1]] * 10, ["good"] * 17 + ["bad"] * 3
    tree = sapwood.DecisionTreeClassifier(costs={"bad": 5}).fit(X, y)
    text = sapwood.export_text(tree)
    assert "-> bad  (10 rows, 30% bad)" in text
    assert "A mistake costs 5 for bad taken for good, and otherwise 1.\n" in text
    assert [rule.prediction for rule in sapwood.export_rules(tree)] == ["good", "bad"]
    sapwood.report(tree, tmp_path / "page.html")
    assert "Mean cost by number of leaves" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("name", [*MODELS, "DecisionTreeClassifierCV"])
@pytest.mark.parametrize(
    ("costs", "cause"),
    [
        ({"Bad": 5}, "'Bad', which is not a class of the target. The classes are 'bad', 'good'"),
        ({"bad": {"fair": 2}}, "'fair', which is not a class"),
        ({"bad": -1}, r"costs must be a number in \[0, inf\); got -1"),
        ({"bad": np.nan}, "got nan"),
        ({"bad": 0}, "every mistake on a true 'bad' cost 0"),
        ([[0, 1], [5, 2]], "2 for predicting 'good' rightly"),
        ([1, 5], "a square matrix for the classes 'bad', 'good'"),
        ([[0, 1], [5]], "a square matrix"),
        ("balanced", "a dict by class"),
    ],
)
def test_bad_costs_name_their_cause(name, costs, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(sapwood, name)(costs=costs).fit(np.arange(20.0)[:, None], ["good", "bad"] * 10)
