"""A column that is left out keeps its place, and changes nothing else."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.feature_selection import SelectFromModel

import sapwood

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("ignore:Left out column")

KEPT = [1, 2, 4, 5]
MODELS = [
    sapwood.DecisionTreeRegressor(max_features=0.5, random_state=0, missing="surrogate"),
    sapwood.DecisionTreeRegressor(splitter="oblique", missing="impute", stop="mdl"),
    sapwood.DecisionTreeRegressorCV(splitter="oblique", missing="surrogate"),
    sapwood.RandomForestRegressor(10, random_state=0, oob_score=True, missing="impute"),
    sapwood.GradientBoostingRegressor(
        n_estimators=20, max_features=0.5, subsample=0.7, n_iter_no_change=3, random_state=0
    ),
]


@pytest.fixture(scope="module")
def sample():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 300))
    kind = rng.choice(list("pqr"), 300)
    y = 3 * a + b + (kind == "q")
    columns = {"Unnamed: 0": range(300), "noise": noise, "a": a}
    columns |= {
        "id": [f"r{row}" for row in range(300)],
        "kind": kind,
        "b": np.where(b > 2, np.nan, b),
    }
    return pd.DataFrame(columns), y


@pytest.mark.filterwarnings("ignore:.*in every bag")
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_model_is_the_one_without_the_column(model, sample, tmp_path):
    X, y = sample
    narrow = X.iloc[:, KEPT]
    without, fitted = model.__sklearn_clone__().fit(narrow, y), model.__sklearn_clone__().fit(X, y)
    sapwood.save(fitted, tmp_path / "model")
    narrow.to_csv(tmp_path / "narrow.csv", index=False)
    for one in (fitted, sapwood.load(tmp_path / "model")):
        assert (list(one.feature_names_in_), one.n_features_in_) == (list(X), 6)
        for rows in (X, narrow, X.to_numpy(), narrow.to_numpy(), tmp_path / "narrow.csv"):
            assert_array_equal(one.predict(rows), without.predict(narrow))
        expected = np.insert(without.feature_importances_, [0, 2], 0)
        assert one.feature_importances_ == pytest.approx(expected, rel=1e-12, abs=0)
        assert sapwood.export_sql(one) == sapwood.export_sql(without)
    falls = [sapwood.permutation_importance(m, narrow, y).importances for m in (fitted, without)]
    assert_array_equal(falls[0], np.insert(falls[1], [0, 2], 0, axis=0))
    if hasattr(without, "fill_values_"):
        assert_array_equal(fitted.fill_values_, np.insert(without.fill_values_, [0, 2], np.nan))


def test_positions_are_those_of_X(sample):
    X, y = sample
    tree = sapwood.DecisionTreeRegressor(max_depth=3)
    assert list(SelectFromModel(tree, max_features=1).fit(X, y).get_feature_names_out()) == ["a"]
    assert X.columns[tree.fit(X, y).tree_.feature[0]] == "a"
    assert sapwood.export_text(tree, feature_names=X.columns) == sapwood.export_text(tree)


def test_a_table_of_ids_alone_is_refused(sample):
    with pytest.raises(ValueError, match="0 feature"):
        sapwood.DecisionTreeRegressor().fit(sample[0][["id"]], sample[1])
