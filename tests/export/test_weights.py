"""Printed counts and shares are the observed ones, and a weighted figure says so."""

import re

import numpy as np
import pandas as pd
import pytest

import sapwood
from sapwood.cli import main
from sapwood.export.selection import view
from sapwood.plotting.cards import make_cards, picture_wording
from sapwood.plotting.notebook import notebook_html

# 28% are bad: 4 of the 60 with x = 0, and 24 of the 40 with x = 1.
X = pd.DataFrame({"x": [0] * 60 + [1] * 40})
Y = np.repeat(["bad", "good", "bad", "good"], [4, 56, 24, 16])
FIVE = np.where(Y == "bad", 5, 1)


def fit(weight=None, **options):
    return sapwood.DecisionTreeClassifier(**options).fit(X, Y, weight)


def facts(model, **options):
    return re.findall(r"\((.*)\)", sapwood.export_text(model, **options))


def test_text_with_class_weights(tmp_path):
    sapwood.save(fit(class_weight={"bad": 5}), tmp_path / "m")
    assert facts(sapwood.load(tmp_path / "m")) == [
        "100 rows, 28% bad, weighted 66%",
        "60 rows, 7% bad, weighted 26%",
        "40 rows, 60% bad, weighted 88%",
    ]


@pytest.mark.parametrize("kind", [sapwood.DecisionTreeClassifier, sapwood.DecisionTreeClassifierCV])
@pytest.mark.parametrize("weights", ["balanced", {"a": 0.1, "b": 7.3}, {"c": 1e6}])
def test_every_leafs_share_is_that_of_its_rows(table, kind, weights):
    rows, y = table(0)
    y = np.array(["a", "b", "c"])[np.digitize(y, [-1, 0.3])]
    model = kind(class_weight=weights, min_samples_leaf=9).fit(rows, y)
    leaves = model.apply(rows)
    for rule in sapwood.export_rules(model):
        here = y[leaves == rule.node]
        assert (rule.rows, rule.share) == (len(here), len(here) / len(y))
        assert f"observed {(here == rule.prediction).mean():.0%}, weighted" in rule.outcome


def test_row_weights_are_labelled():
    assert facts(fit(FIVE))[:2] == ["100 rows, weighted 34% good", "60 rows, weighted 74% good"]
    assert facts(fit(FIVE, class_weight={"good": 5}))[0] == "100 rows, weighted 72% good"
    rule = sapwood.export_rules(fit(FIVE))[0]
    assert rule.outcome == "good  (weighted 74% good; 60 rows, 60% of all)"
    model = sapwood.DecisionTreeRegressor().fit(X, Y == "bad", FIVE)
    assert facts(model)[:2] == ["100 rows, weighted mean 0.660377", "60 rows, weighted"]
    assert "weighted mean" in sapwood.export_rules(model)[0].outcome
    assert sapwood.export_graphviz(model).count("weighted") == 3


def test_weights_that_change_nothing_are_not_mentioned():
    assert facts(fit(np.ones(100))) == facts(fit(class_weight={"bad": 1})) == facts(fit())
    assert facts(fit(np.arange(100) >= 4))[0] == "96 rows, 25% bad"


def test_a_forests_tree():
    model = sapwood.RandomForestClassifier(2, class_weight={"bad": 5}, random_state=0)
    assert re.fullmatch(r"\d+ rows, weighted \d+% good", facts(model.fit(X, Y), tree=0)[0])
    model.set_params(bootstrap=False).fit(X, Y)
    assert facts(model, tree=0)[0] == "100 rows, 28% bad, weighted 66%"


def test_draws_are_not_taken_for_class_weights():
    """Two rows of a and one of b, at two draws a class, look like one of a doubled and two of b."""
    model = sapwood.RandomForestClassifier(60, class_weight={"a": 2}, random_state=0)
    y = np.array(list("aabb"))
    model.fit(np.zeros((4, 1)), y)
    for index, drawn in enumerate(model.estimators_samples_):
        rows = np.unique(drawn)
        share = (y[drawn] == "b").mean()
        expected = f"{'weighted ' * (len(rows) < len(drawn))}{share:.0%} b"
        rival = expected.replace(f"{share:.0%} b", f"{1 - share:.0%} a")
        for (fact,) in (facts(model, tree=index), facts(model.estimators_[index])):
            assert fact.split(", ", 1)[1] in (expected, rival)


def test_pictures(tmp_path):
    model = fit(class_weight={"bad": 5})
    root, _, right = make_cards(view(model.tree_), picture_wording(model.description_))
    assert [share for share, _ in root.bar] == [0.28, 0.72]
    assert (right.details, right.share) == (["60% bad", "weighted 88%", "40 rows"], 0.4)
    assert "bars show weighted" not in notebook_html(model)
    assert "bars show weighted" in notebook_html(fit(FIVE))
    sapwood.report(model, tmp_path / "page")
    page = (tmp_path / "page").read_text("utf-8")
    assert '"60% bad, weighted 88%"' in page
    assert "Weighted error rate" in page


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--class-weight bad=5", ["28% bad, weighted 66%", "are weighted", "the class weights"]),
        ("--weights w", ["weighted 34% good", "are weighted", "with the row weights"]),
        ("--weights w --size none", ["with the row weights"]),
        ("--weights w --model forest", ["are weighted", "with the row weights"]),
        ("--class-weight balanced --model forest", ["100 trees.\n", "out of bag: accuracy"]),
    ],
)
def test_the_summary_of_fit(tmp_path, capsys, flags, expected):
    X.assign(y=Y, w=FIVE).to_csv(tmp_path / "t.csv", index=False)
    assert main(["fit", str(tmp_path / "t.csv"), "--target", "y", *flags.split()]) == 0
    out = capsys.readouterr().out
    assert all(text in out for text in expected), out
