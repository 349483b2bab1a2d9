"""Small cases whose answers can be worked out on paper."""

import numpy as np
import pandas as pd
import pytest
from reference.tables import Sample

from sapwood import DecisionTreeClassifier, DecisionTreeRegressor

HOURS = [2, 3, 4, 5, 6, 7, 8, 9, 10, 10]
PASSED = [0, 0, 0, 1, 0, 1, 1, 1, 1, 1]


def stump(columns, y, **params):
    return DecisionTreeClassifier(max_depth=1, **params).fit(np.column_stack(columns), y)


def root_gain(model):
    tree = model.tree_
    children = np.average(tree.impurity[1:], weights=tree.weighted_n_node_samples[1:])
    return tree.impurity[0] - children


def test_the_likelihood_split():
    y = [1, 1, 0, 1, 0, 0, 0, 1, 1, 0]
    x1, x2 = [0, 0, 0, 0, 0, 1, 1, 1, 1, 1], [1, 1, 0, 1, 1, 0, 0, 0, 1, 0]
    model = stump([x1, x2], y, criterion="entropy")
    nlls = model.prune(n_leaves=1).nll_, stump([x1], y).nll_, model.nll_
    assert nlls == pytest.approx((6.9315, 6.7301, 5.0040), abs=5e-5)
    assert model.tree_.feature[0] == 1
    assert model.tree_.value[1:, 0, 1] == pytest.approx([1 / 5, 4 / 5])


def test_one_leaf():
    columns, y = [[0] * 10], [1] * 6 + [0] * 4
    assert stump(columns, y).nll_ == pytest.approx(6.7301, abs=5e-5)
    assert stump([[0] * 20], [0, 1] * 10).nll_ == pytest.approx(13.8629, abs=5e-5)
    assert stump(columns, y).tree_.impurity == pytest.approx([0.48])
    assert stump(columns, y, criterion="entropy").tree_.impurity == pytest.approx([0.971], abs=5e-5)


def test_gini_gains():
    gains = [root_gain(stump([np.array(HOURS) > cut], PASSED)) for cut in np.arange(2.5, 7)]
    assert gains == pytest.approx([0.080, 0.180, 0.309, 0.163, 0.320], abs=5e-4)
    assert stump([HOURS], PASSED).tree_.threshold[0] == 6.5


def test_a_category_that_separates_the_classes_wins():
    frame = pd.DataFrame({"hours": HOURS, "prep": np.array(["no", "yes"])[PASSED]})
    model = DecisionTreeClassifier().fit(frame, PASSED)
    assert model.tree_.feature.tolist() == [1, -2, -2]
    assert root_gain(model) == pytest.approx(0.48)
    assert model.feature_importances_.tolist() == [0, 1]


def test_variance():
    model = DecisionTreeRegressor(max_depth=1).fit(np.c_[[1, 2, 3, 7, 8]], [30, 35, 40, 80, 95])
    tree = model.tree_
    assert (tree.impurity[0], tree.threshold[0], root_gain(model)) == pytest.approx((694, 5, 661.5))
    assert tree.value[1:, 0, 0] == pytest.approx([35, 87.5])


def test_misclassification_cannot_tell_what_gini_and_entropy_can():
    y = np.repeat([0, 1], 400)
    a, b = np.repeat([0, 1, 0, 1], [300, 100, 100, 300]), np.repeat([0, 1, 0], [200, 200, 400])
    for column in (a, b):
        assert root_gain(stump([column], y, criterion="misclassification")) == pytest.approx(0.25)
    criteria = "misclassification", "gini", "entropy"
    assert [stump([a, b], y, criterion=name).tree_.feature[0] for name in criteria] == [0, 1, 1]


@pytest.mark.parametrize(
    ("params", "n_leaves"), [({}, 4), ({"min_impurity_decrease": 0.01}, 1), ({"stop": "bic"}, 1)]
)
def test_xor(params, n_leaves):
    model = DecisionTreeClassifier(**params).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert model.get_n_leaves() == n_leaves


def test_tied_links_collapse_together():
    model = DecisionTreeRegressor().fit(np.c_[[0, 1, 2, 3]], [0, 1, 10, 11])
    path = model.pruning_path()
    assert path.ccp_alphas == pytest.approx([0, 0.125, 25])
    assert path.n_leaves.tolist() == [4, 2, 1]
    assert model.prune(n_leaves=3).pruning_path().impurities[0] == pytest.approx(0.125)


@pytest.mark.parametrize("weights", [None, [0.1, 0.2, 0.3]])
def test_a_tie_between_classes_goes_to_the_first(weights):
    y = ["b", "b", "a"] if weights else ["b", "a"]
    model = DecisionTreeClassifier().fit(np.zeros((len(y), 1)), y, weights)
    assert model.predict([[0]]).tolist() == ["a"]


@pytest.mark.parametrize("seed", range(5))
def test_gain_ratio_resists_a_column_of_many_levels(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, 400)
    hints = [y ^ (rng.random(400) < wrong) for wrong in (0.45, 0.45, 0.45, 0.3)]
    sample = Sample(np.column_stack([*hints, rng.integers(0, 150, 400)]), y, None, [4])
    assert sample.fit(criterion="entropy", level_penalty=0).tree_.feature[0] == 4
    assert sample.fit(criterion="gain_ratio", level_penalty=0).tree_.feature[0] == 3


def test_a_perfect_categorical_surrogate_is_kept():
    frame = pd.DataFrame({"x": [1.0, 2, 3, 4, 5], "twin": list("aabbb")})
    model = DecisionTreeClassifier(missing="surrogate").fit(frame, [0, 0, 1, 1, 1])
    (rule,) = model.tree_.surrogate_rules(0)
    assert (rule.feature, rule.agreement, rule.adjusted) == (1, 1, 1)
    assert model.predict(frame.assign(x=np.nan)).tolist() == [0, 0, 1, 1, 1]


def test_imputing_uses_the_training_median_and_mode():
    frame = pd.DataFrame({"x": [1, 2, 4, 100, None], "c": ["b", "a", "b", None, "c"]})
    model = DecisionTreeRegressor(missing="impute").fit(frame, np.arange(5.0))
    features = zip(model.schema_.features, model.fill_values_, strict=True)
    assert [feature.decode(fill) for feature, fill in features] == [3, "b"]
