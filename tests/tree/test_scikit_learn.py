"""The same trees as scikit-learn's, and a place in its tools."""

import pickle

import numpy as np
import pytest
import sklearn
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from reference.audit import assert_identical
from reference.tables import draw, mixed
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import sapwood

KINDS = [
    sapwood.DecisionTreeClassifier,
    sapwood.DecisionTreeRegressor,
    sapwood.DecisionTreeClassifierCV,
    sapwood.DecisionTreeRegressorCV,
]
TASKS = [("squared_error", 0), ("gini", 2), ("gini", 4), ("entropy", 2), ("log_loss", 4)]
every_task = pytest.mark.parametrize(("criterion", "n_classes"), TASKS)


def fit_both(n_classes, **params):
    """Fractional weights and leaves of some size keep two splits from ever tying."""
    sample = draw(2, 1000, n_classes, ("normal",) * 5, weights="fractional")
    sample = sample._replace(X=sample.X.astype(np.float32))
    # Without a least decrease, rounding makes scikit-learn split some pure nodes.
    params = {"min_samples_leaf": 25, "min_impurity_decrease": 1e-12} | params
    ours = sample.fit(**params)
    kind = getattr(sklearn.tree, type(ours).__name__)
    theirs = kind(**params, random_state=0).fit(*sample[:3])
    return sample, ours, theirs


def preorder(tree, node=0):
    children = tree.children_left[node], tree.children_right[node]
    return [node, *(below for child in children if child > 0 for below in preorder(tree, child))]


@every_task
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"max_depth": 3},
        {"min_samples_split": 0.15},
        {"min_samples_leaf": 0.04},
        {"min_weight_fraction_leaf": 0.06},
        {"min_impurity_decrease": 0.004},
        {"max_leaf_nodes": 11},
        {"ccp_alpha": 0.005},
    ],
    ids=str,
)
def test_same_tree(criterion, n_classes, params):
    sample, ours, theirs = fit_both(n_classes, criterion=criterion, **params)
    order = preorder(theirs.tree_)
    for name in ("feature", "threshold", "impurity", "value", "n_node_samples"):
        expected = getattr(theirs.tree_, name)[order]
        assert_allclose(getattr(ours.tree_, name), expected, atol=1e-12, err_msg=name)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert_allclose(ours.predict(sample.X), theirs.predict(sample.X))
    assert ours.score(*sample[:3]) == pytest.approx(theirs.score(*sample[:3]))
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    paths = ours.decision_path(sample.X), theirs.decision_path(sample.X)[:, order]
    assert_array_equal(*(path.toarray() for path in paths))


def test_same_class_weights():
    sample, ours, theirs = fit_both(3, class_weight={0: 0.3, 2: 2.5})
    assert_allclose(ours.predict_proba(sample.X), theirs.predict_proba(sample.X))


@every_task
def test_same_alphas(criterion, n_classes):
    sample, ours, theirs = fit_both(n_classes, criterion=criterion)
    path, expected = (model.cost_complexity_pruning_path(*sample[:3]) for model in (ours, theirs))
    assert_allclose(path.ccp_alphas, expected.ccp_alphas, atol=1e-12)
    assert_allclose(path.impurities, expected.impurities)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_check_estimator(kind):
    results = check_estimator(kind(), on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("kind", KINDS)
def test_pipeline_and_grid_search(kind):
    X = np.random.default_rng(0).normal(size=(150, 3))
    y = (X[:, 0] > 0) + (X[:, 1] > 0) * 2
    grid = {f"{kind.__name__.lower()}__max_depth": [1, 2]}
    search = GridSearchCV(make_pipeline(StandardScaler(), kind()), grid, cv=3).fit(X, y)
    assert search.best_estimator_[-1].max_depth == 2
    assert search.score(X, y) == 1


@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("missing", ["separate", "surrogate", "impute"])
def test_clone_and_pickle(cv, missing):
    sample = mixed(0, 100, 3)
    model = sample.fit(cv, missing=missing, class_weight={0: 2})
    twin, copied = clone(model), pickle.loads(pickle.dumps(model))
    assert twin.get_params() == copied.get_params() == model.get_params()
    assert not hasattr(twin, "classes_")
    assert_identical(twin.fit(sample.X, sample.y).tree_, model.tree_)
    assert_array_equal(copied.predict_proba(sample.X), model.predict_proba(sample.X))


def test_metadata_routing():
    X, y, weight, _ = draw(0, 120, 2, weights="fractional")
    groups, model = np.arange(120) // 10, sapwood.DecisionTreeClassifierCV(cv=3)
    folds = list(GroupKFold(2).split(X, y, groups))
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(ValueError, match="sample_weight"):
            cross_val_score(model, X, y, params={"sample_weight": weight})
        model.set_fit_request(sample_weight=True, groups=True).set_score_request(sample_weight=True)
        params = {"sample_weight": weight, "groups": groups}
        got = cross_validate(model, X, y, cv=GroupKFold(2), params=params, return_estimator=True)
    for (train, test), routed, score in zip(
        folds, got["estimator"], got["test_score"], strict=True
    ):
        plain = clone(model).fit(X[train], y[train], weight[train], groups[train])
        np.testing.assert_equal(routed.cv_results_, plain.cv_results_)
        assert score == plain.score(X[test], y[test], weight[test])
