"""The ensembles in place of scikit-learn's."""

import pytest
from reference.ensembles import FAMILIES, make
from sklearn import datasets, ensemble, tree
from sklearn.model_selection import train_test_split
from sklearn.utils.estimator_checks import check_estimator

import sapwood

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("classify", [False, True])
def test_check_estimator(family, classify):
    reason = "a bag draws rows, and the penalty is measured in rows, so repeats are not weights"
    expected = {"check_sample_weight_equivalence_on_dense_data": reason}
    results = check_estimator(
        make(family, classify, n_estimators=20), expected_failed_checks=expected, on_fail=None
    )
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("DecisionTreeClassifier", {"ccp_alpha": 0.02}),
        (
            "RandomForestClassifier",
            {"n_estimators": 300, "max_features": "sqrt", "oob_score": True, "n_jobs": -1},
        ),
        (
            "GradientBoostingClassifier",
            {"n_estimators": 200, "learning_rate": 0.05, "max_depth": 3, "subsample": 0.8},
        ),
    ],
)
def test_only_the_import_changes(name, params):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, random_state=0, test_size=0.5)
    ours, theirs = (
        getattr(module, name)(random_state=42, **params).fit(X, y).score(X_test, y_test)
        for module in (sapwood, tree if "Tree" in name else ensemble)
    )
    assert ours > theirs - 0.02
