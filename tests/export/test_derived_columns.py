"""Splits on derived columns, as exports write them out."""

import numpy as np
import pytest
from export.test_sql import check, classes
from numpy.testing import assert_array_equal

import sapwood
from sapwood.tree.prediction import make_predictor, route

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
FEW = {"n_estimators": 3, "max_depth": 4, "splitter": "oblique"}


@pytest.fixture
def fitted(table):
    X, y = table(0)
    return sapwood.GradientBoostingRegressorCV(**FEW).fit(X, y)


def test_written_out_trees_send_every_row_the_same_way(fitted, edge_rows):
    model, rows = fitted.description_, edge_rows(fitted, 0)
    rows.loc[::7, "x"], rows.loc[::5, "price"] = np.inf, -np.inf
    trees = [model.tree(index) for index in range(len(model.trees))]
    assert any(tree.is_oblique.any() for tree in trees)
    assert sum(
        tree.is_categorical.sum() - own.is_categorical.sum()
        for tree, own in zip(trees, model.trees, strict=True)
    )
    leaves = np.empty((len(rows), len(trees)), np.int64)
    route(make_predictor(trees), model.encode(rows), leaves, 1)
    assert_array_equal(leaves, fitted.apply(rows))


def test_sql_gives_the_predictions(fitted, table, edge_rows):
    check(fitted, edge_rows(fitted, 0), rtol=1e-12)
    X, y = table(1)
    model = sapwood.GradientBoostingClassifierCV(**FEW).fit(X, classes(y, 3))
    check(model, edge_rows(model, 1), rtol=1e-12, probability_of="b")


def test_text_rules_and_pages_speak_of_the_users_columns(fitted, table, tmp_path):
    X, count = table(2)[0], len(fitted.description_.trees)
    text = "".join(sapwood.export_text(fitted, tree=index) for index in range(count))
    assert "town in" in text and "price" in text
    for index in range(count):
        rules = sapwood.explain(fitted, X, tree=index)
        assert [rule.node for rule in rules] == fitted.apply(X)[:, index].tolist()
    sapwood.report(fitted, tmp_path / "page.html")
    assert "town" in (tmp_path / "page.html").read_text(encoding="utf-8")
