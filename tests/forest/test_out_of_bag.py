"""Out-of-bag predictions and permutation importance, against plain recomputation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.ensembles import FAMILIES, fit, make, outputs
from reference.tables import draw, mixed
from sklearn.metrics import accuracy_score, r2_score

import sapwood
from sapwood.inspection.permutation import _shuffles

pytestmark = pytest.mark.filterwarnings("ignore:.*were in every bag")
FOREST = "RandomForest"
WAYS = [{}, {"missing": "surrogate"}, {"missing": "impute"}, {"splitter": "oblique"}]


def reported(forest):
    if hasattr(forest, "classes_"):
        return forest.oob_decision_function_
    return forest.oob_prediction_[:, None]


def check_against_the_bags(forest, sample):
    n, classify = len(sample.y), hasattr(forest, "classes_")
    weight = np.ones(n) if sample.weight is None else sample.weight
    sums, counts, curve = 0, np.zeros(n), []
    for tree, bag in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        out, said = ~np.isin(np.arange(n), bag), outputs(tree, sample.X)
        if getattr(forest, "voting", "") == "hard":
            said = np.eye(said.shape[1])[tree.predict(sample.X)]
        sums, counts = sums + said * out[:, None], counts + out
        known = counts > 0
        means, y = sums[known] / counts[known, None], sample.y[known]
        guess = means.round(12).argmax(axis=1) if classify else means[:, 0]
        curve.append(
            np.average(guess != y if classify else (guess - y) ** 2, weights=weight[known])
        )
    assert np.isnan(reported(forest)[~known]).all()
    assert_allclose(reported(forest)[known], means, atol=1e-12)
    assert_allclose(forest.oob_curve_, curve, rtol=1e-9)
    score = (accuracy_score if classify else r2_score)(y, guess, sample_weight=weight[known])
    assert forest.oob_score_ == pytest.approx(score)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("weights", ["none", "fractional", "zeros"])
@pytest.mark.parametrize("params", [*WAYS, {"max_samples": 0.4}])
def test_out_of_bag_values_follow_from_the_bags(n_classes, weights, params):
    sample = mixed(3, 200, n_classes, weights)
    check_against_the_bags(fit(FOREST, sample, oob_score=True, max_depth=6, **params), sample)


def test_out_of_bag_with_hard_voting():
    sample = mixed(0, 200, 3)
    check_against_the_bags(fit(FOREST, sample, oob_score=True, max_depth=3, voting="hard"), sample)


def test_out_of_bag_over_many_rows_and_threads(eager_threads):
    sample = mixed(0, 40_001, 2)
    forest = fit(FOREST, sample, n_estimators=3, oob_score=True, max_depth=4, n_jobs=2)
    check_against_the_bags(forest, sample)


def test_rows_that_were_never_out_of_bag_are_left_out():
    sample = draw(0, 8, 0, ("normal",))
    sample = sample._replace(y=sample.y + 100)
    with pytest.warns(UserWarning, match="of 8 rows were in every bag"):
        forest = fit(FOREST, sample, n_estimators=2, oob_score=True)
    assert np.isnan(forest.oob_prediction_).any()
    check_against_the_bags(forest, sample)


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_rare_classes_are_out_of_bag_too(class_weight):
    X, y = draw(0, 200, 0).X, np.arange(200) < 4
    forest = make(FOREST, True, n_estimators=40, oob_score=True, class_weight=class_weight)
    assert np.isfinite(forest.fit(X, y).oob_decision_function_[:4]).all()


def shuffled(X, feature, donors):
    X = X.copy()
    X[:, feature] = X[donors, feature]
    return X


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("params", WAYS)
@pytest.mark.parametrize("weights", ["none", "zeros"])
def test_out_of_bag_importance_is_taken_tree_by_tree(n_classes, params, weights):
    sample = mixed(4, 150, n_classes, weights)
    forest = fit(FOREST, sample, n_estimators=4, min_samples_leaf=3, **params)
    weight = np.ones(150) if sample.weight is None else sample.weight
    unit = 1 if n_classes else np.cov(sample.y, aweights=weight, ddof=0)
    expected = np.zeros((4, 2))
    for index, tree in enumerate(forest.estimators_):
        rows = np.setdiff1d(np.flatnonzero(weight), forest.estimators_samples_[index])
        out, donors = sample.take(rows), _shuffles([7, index], len(rows), 2)
        for feature, repeat in np.ndindex(4, 2):
            for sign, X in ((-1, out.X), (1, shuffled(out.X, feature, donors[:, repeat]))):
                truth = out.y[:, None] == forest.classes_ if n_classes else out.y[:, None]
                loss = ((outputs(tree, X) - truth) ** 2).sum(axis=1)
                expected[feature, repeat] += sign * np.average(loss, weights=out.weight) / unit / 4
    found = sapwood.permutation_importance(
        forest, *sample[:2], sample_weight=sample.weight, n_repeats=2, oob=True, random_state=7
    )
    assert_allclose(found.importances, expected, atol=1e-12)


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("family", [*FAMILIES, None])
def test_held_out_importance_is_the_fall_in_score(family, n_classes, eager_threads):
    whole = mixed(5, 300, n_classes, "fractional")
    train, (X, y, weight, _) = whole.take(slice(200)), whole.take(slice(200, None))
    model = fit(family, train) if family else train.fit(missing="surrogate")
    expected = [
        [
            model.score(X, y, weight) - model.score(shuffled(X, feature, donors), y, weight)
            for donors in _shuffles(0, 100, 3).T
        ]
        for feature in range(4)
    ]
    scoring = "accuracy" if n_classes else None
    one, two = (
        sapwood.permutation_importance(
            model, X, y, scoring=scoring, sample_weight=weight, n_repeats=3, n_jobs=n
        )
        for n in (1, 2)
    )
    assert_allclose(one.importances, expected, atol=1e-12)
    assert_allclose(one.importances_mean, np.mean(expected, axis=1), atol=1e-12)
    assert_allclose(one.importances_std, np.std(expected, axis=1), atol=1e-12)
    assert_array_equal(one.importances, two.importances)


def test_noise_of_many_values_ranks_high_only_by_impurity():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"signal": rng.integers(0, 2, 2000), "noise": rng.normal(size=2000)})
    frame["y"] = frame.signal ^ (rng.random(2000) < 0.25)
    forest = make(FOREST, True, n_estimators=30).fit(frame, "y")
    assert forest.feature_importances_[1] > 2 * forest.feature_importances_[0]
    found = sapwood.permutation_importance(forest, frame, "y", oob=True)
    assert list(found.feature_names) == ["signal", "noise"]
    assert found.importances_mean[0] > 0.1
    assert abs(found.importances_mean[1]) < 0.025


def test_out_of_bag_importance_needs_bags_and_the_training_rows():
    sample = draw(0, 60, 0)
    for model in (sample.fit(), fit(FOREST, sample, bootstrap=False)):
        with pytest.raises(ValueError, match="bootstrap=True"):
            sapwood.permutation_importance(model, sample.X, sample.y, oob=True)
    with pytest.raises(ValueError, match="60 training rows"):
        sapwood.permutation_importance(fit(FOREST, sample), sample.X[:9], sample.y[:9], oob=True)
