"""A description says all that a model computes: an exporter needs nothing else."""

import dataclasses
import pickle
import sqlite3

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sapwood
from sapwood.boosting.links import LINKS
from sapwood.description import describe

X = np.random.default_rng(0).normal(size=(200, 3))
AMOUNT = np.exp(X[:, 0]) + X[:, 1] ** 2
TWO, FOUR = AMOUNT > 2, np.digitize(AMOUNT, [1, 2, 3])
FEW = {"n_estimators": 4, "random_state": 0}

CASES = [
    (sapwood.DecisionTreeRegressor(max_depth=4), AMOUNT),
    (sapwood.DecisionTreeClassifierCV(cv=3), FOUR),
    (sapwood.RandomForestRegressor(**FEW), AMOUNT),
    (sapwood.RandomForestClassifier(**FEW, max_depth=3), FOUR),
    (sapwood.RandomForestClassifier(**FEW, max_depth=3, voting="hard"), FOUR),
    (sapwood.GradientBoostingRegressor(**FEW), AMOUNT),
    (sapwood.GradientBoostingRegressor(**FEW, loss="poisson"), AMOUNT),
    (sapwood.GradientBoostingClassifier(**FEW), TWO),
    (sapwood.GradientBoostingClassifier(**FEW), FOUR),
    (sapwood.GradientBoostingClassifier(**FEW), np.zeros(200, int)),
]


def leaf_of(tree, row):
    node = 0
    while tree.is_split[node]:
        left = row[tree.feature[node]] <= tree.threshold[node]
        node = (tree.children_left if left else tree.children_right)[node]
    return np.count_nonzero(~tree.is_split[:node])


def slow_scores(description):
    scores = np.zeros((len(X), description.n_scores))
    if description.baseline is not None:
        scores += description.baseline
    for score in range(description.n_scores):
        for tree, values in description.terms(score):
            scores[:, score] += [values[leaf_of(tree, row)] for row in X]
    return scores / description.divisor


@pytest.mark.parametrize(("model", "y"), CASES)
def test_a_slow_reader_of_the_description_predicts_as_the_model_does(model, y):
    description = describe(model.fit(X, y))
    outputs = description.outputs(slow_scores(description))
    assert outputs.shape == (len(X), description.n_outputs)
    if description.is_classifier:
        assert_allclose(outputs, model.predict_proba(X), rtol=1e-12)
        assert_array_equal(description.classes[description.decide(outputs)], model.predict(X))
    else:
        assert_allclose(outputs[:, 0], model.predict(X), rtol=1e-12)


@pytest.mark.parametrize("link", LINKS.values(), ids=LINKS)
def test_the_forms_of_a_link_agree(link):
    scores = np.array([0.5, -1.25, 0.75] if link.name == "softmax" else [0.5])
    outputs = link.inverse(scores[None])[0]
    assert_allclose(link.forward(outputs), scores)
    database = sqlite3.connect(":memory:")
    database.create_function("EXP", 1, np.exp)
    texts = [f"({score})" for score in scores]
    for output, expected in enumerate(outputs):
        formulas = [link.formula(texts, output, lambda terms: f"({' + '.join(terms)})")]
        formulas += [link.stable_formula(texts, output)] if link.stable_formula else []
        assert_allclose(database.execute(f"SELECT {', '.join(formulas)}").fetchone(), expected)
    database.close()


def test_it_is_frozen_and_follows_the_model():
    model = sapwood.RandomForestClassifier(**FEW).fit(X, TWO)
    first = model.description_
    assert model.description_ is first
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.trees = ()
    assert model.set_params(voting="hard").description_.aggregation == "vote"
    assert model.fit(X, FOUR).description_.n_outputs == 4
    assert (first.aggregation, first.n_outputs) == ("mean", 2)


def test_a_pruned_copy_has_its_own_and_still_pickles():
    model = sapwood.DecisionTreeRegressorCV(cv=3).fit(X, AMOUNT)
    before, pruned = model.predict(X), model.prune(n_leaves=2)
    assert len(set(pickle.loads(pickle.dumps(pruned)).predict(X))) == 2
    assert pruned.training_.sizing.grown is model.training_.sizing.grown
    assert_array_equal(model.predict(X), before)


def test_only_a_fitted_model_has_one():
    with pytest.raises(sapwood.NotFittedError):
        describe(sapwood.GradientBoostingRegressor())
    for other in ("model.sapwood", sapwood.DecisionTreeClassifier):
        with pytest.raises(TypeError, match="Expected a fitted sapwood model"):
            describe(other)
