"""Text and rules, read back as a person would read them, give what predict gives."""

import operator
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import sapwood
from sapwood import explain, export_rules, export_text

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
OPTIONS = [
    {"missing": missing, "splitter": splitter, "max_leaf_nodes": 40}
    for missing in ("separate", "surrogate", "impute")
    for splitter in ("best", "oblique")
]


def values_of(subject, X):
    if subject in X:
        return X[subject]
    total = 0
    for term in subject.replace(" - ", " + -").split(" + "):
        weight, _, name = term.rpartition(" * ")
        if name.startswith("-"):
            weight, name = "-1", name[1:]
        filled = re.fullmatch(r"\((\w+), or (\S+) if missing\)", name)
        total += float(weight or 1) * (X[filled[1]].fillna(float(filled[2])) if filled else X[name])
    return total


def answers(test, X):
    """The rows that pass a test, and those for which it has no answer."""
    if found := re.fullmatch(r"town (not )?in \{(.*?)\}(?:, not \{(.*)\})?", test):
        listed, known = X.town.isin(found[2].split(", ")), X.town.str.fullmatch(r"t\d+", na=False)
        if found[3] is not None:
            known = listed | X.town.isin(found[3].split(", "))
        return known & (listed != bool(found[1])), ~known
    if found := re.fullmatch(r"(.+) is (true|false|missing|not missing|anything)", test):
        values = values_of(found[1], X)
        missing = answers("town in {}", X)[1] if found[1] == "town" else values.isna()
        if found[2] in ("true", "false"):
            return values.eq(found[2] == "true").fillna(False).astype(bool), missing
        return {"missing": missing, "not missing": ~missing, "anything": missing | True}[
            found[2]
        ], missing
    pattern = r"(?:(.+) (<=?) )?(.+) ([<>]=?) (.+)"
    low, low_sign, subject, sign, limit = re.fullmatch(pattern, test).groups()
    values = values_of(subject, X)
    read = float if values.dtype == float else str
    passes = SIGNS[sign](values, read(limit))
    return passes & (low is None or SIGNS[low_sign](read(low), values)), values.isna()


def holds(condition, X):
    if condition.endswith(" or missing)"):
        condition = condition[1:-1]
    test, *fallbacks = condition.removesuffix("]").replace("] [", " [").split(" [if missing: ")
    passes, missing = answers(test.removesuffix(" or missing"), X)
    rescued = missing & bool(fallbacks or test.endswith(" or missing"))
    for fallback in fallbacks:
        *surrogates, default = fallback.split("; else ")
        verdict = default == "yes"
        for surrogate in reversed(surrogates):
            yes, unknown = answers(surrogate, X)
            verdict = np.where(unknown, verdict, yes)
        rescued &= verdict
    return (passes | rescued).to_numpy()


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_each_row_meets_one_rule_which_gives_its_prediction(table, edge_rows, seed, options):
    model = sapwood.DecisionTreeRegressor(**options).fit(*table(seed))
    X, rules = edge_rows(model, seed), export_rules(model, digits=17)
    leaves, predictions = model.apply(X), model.predict(X)
    met = {text: holds(text, X) for text in {text for rule in rules for text in rule.conditions}}
    assert len(rules) == model.get_n_leaves()
    for rule in rules:
        rows = np.all([met[text] for text in rule.conditions], axis=0)
        assert np.array_equal(rows, leaves == rule.node), rule
        assert (predictions[rows] == rule.prediction).all()
    explained = explain(model, X)
    assert [rule.node for rule in explained] == leaves.tolist()
    met |= {t: holds(t, X) for t in {t for rule in explained for t in rule.conditions} - set(met)}
    assert all(met[text][row] for row, rule in enumerate(explained) for text in rule.conditions)


@pytest.mark.parametrize("options", [o for o in OPTIONS if o["missing"] != "surrogate"], ids=str)
def test_following_the_text_leads_to_the_right_leaf(table, edge_rows, options):
    model = sapwood.DecisionTreeRegressor(**options).fit(*table(3))
    X, path = edge_rows(model, 3), [True]
    leaves = model.apply(X)
    for node, line in enumerate(export_text(model, digits=17).splitlines()[1:], 1):
        indent, test, leaf = re.fullmatch(r"(.*?-- )(.*?)( -> \S+)?  \(\d+ row.*", line).groups()
        depth = len(indent) // 4
        path[depth:] = [path[depth - 1] & holds(test, X)]
        assert not leaf or np.array_equal(path[-1], leaves == node), line


@pytest.fixture
def steps():
    X = pd.DataFrame({"dose": [0.001, 0.003, 0.005, 0.007, 0.011, 0.013]})
    return sapwood.DecisionTreeClassifier().fit(X, ["low", "low", "mid", "high", "high", "high"])


def test_a_small_tree_in_full(steps):
    assert export_text(steps, feature_names=["mg"], class_names=["H", "L", "M"]) == (
        "all rows  (6 rows, 50% H)\n"
        "|-- mg <= 0.006  (3 rows, 67% L)\n"
        "|   |-- mg <= 0.004 -> L  (2 rows, 100%)\n"
        "|   `-- mg > 0.004 -> M  (1 row, 100%)\n"
        "`-- mg > 0.006 -> H  (3 rows, 100%)\n"
        "In a column that had no gaps in training, a missing value takes the branch with more "
        "rows, or the second on a tie.\n"
    )


def test_bounds_on_a_column_are_merged(steps):
    rules = export_rules(steps)
    assert rules[1][:6] == (3, ("0.004 < dose <= 0.006",), "mid", (0, 0, 1), 1, 1 / 6)
    assert "  if 0.004 < dose <= 0.006\nthen mid  (probability 100%; 1 row, 17% of all)" in str(
        rules
    )
    assert pd.DataFrame(rules).rows.tolist() == [2, 1, 3]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_gaps_are_mentioned_only_where_training_had_some(table, edge_rows, options):
    X, y = table(0, missing=0)
    model = sapwood.DecisionTreeRegressor(**options).fit(X.assign(x=table(0)[0].x), y)
    tests = {text for rule in export_rules(model) for text in rule.conditions}
    tests |= set(export_text(model).splitlines())
    assert all(re.search(r"\bx\b", text) for text in tests if "or missing" in text)
    new = edge_rows(model, 0)
    explained, rules = explain(model, new), export_rules(model, show_missing=True, digits=17)
    met = {t: holds(t, new) for t in {t for rule in explained + rules for t in rule.conditions}}
    assert all(met[text][row] for row, rule in enumerate(explained) for text in rule.conditions)
    assert (sum(np.all([met[t] for t in rule.conditions], axis=0) for rule in rules) == 1).all()
    assert not rules.note


@pytest.mark.parametrize(
    ("options", "weight", "note", "predicted"),
    [
        ({}, None, "takes the branch with more rows.", 0),
        ({}, [1, 1, 1, 9], "takes the branch with more weight.", 1),
        ({"missing": "impute"}, None, "counts as the column's median or commonest level.", 0),
    ],
)
def test_where_other_gaps_go_is_said_once(options, weight, note, predicted, tmp_path):
    model = sapwood.DecisionTreeRegressor(**options).fit([[1], [2], [3], [4]], [0, 0, 0, 1], weight)
    sapwood.save(model, tmp_path / "model")
    for text in (export_text(model), str(export_rules(sapwood.load(tmp_path / "model")))):
        assert text.count("missing") == 1 and text.endswith(f"a missing value {note}\n")
    assert model.predict([[np.nan]]) == predicted


def test_or_is_bracketed_beside_and():
    X = [[0, 0], [0, 1], [np.nan, 0], [np.nan, 1], [1, 0], [1, 1]]
    model = sapwood.DecisionTreeRegressor().fit(X, [0, 1, 0, 1, 9, 9])
    assert "  if (x0 <= 0.5 or missing)\n and x1 > 0.5\n" in str(export_rules(model))
    assert export_rules(model, max_depth=1)[0].conditions == ("x0 <= 0.5 or missing",)


def test_thresholds_are_short_and_send_every_short_number_as_the_model_does():
    model = sapwood.DecisionTreeRegressor().fit([[11], [11.01]], [0, 1])
    assert [rule.conditions for rule in export_rules(model)] == [
        ("x0 < 11.005",),
        ("x0 >= 11.005",),
    ]
    assert "x0 <= 11.004999999999999" in export_text(model, digits=17)
    X = pd.DataFrame({"x": np.arange(-600, 2400) / 100})
    model = sapwood.DecisionTreeRegressor().fit(X[::20], np.arange(150))
    assert not re.search(r"999|0000", export_text(model))
    leaves = model.apply(X)
    for rule in export_rules(model):
        assert np.array_equal(holds(*rule.conditions, X), leaves == rule.node), rule


def test_with_two_classes_every_node_shows_the_rarer_ones_share():
    X, y = [[0]] * 4 + [[1]] * 5, ["no"] * 3 + ["yes"] * 5 + ["no"]
    model = sapwood.DecisionTreeClassifier().fit(X, y)
    assert re.findall(r"\d+% \w+\)", export_text(model)) == ["44% no)", "75% no)", "20% no)"]
    assert export_rules(model)[1].outcome.startswith("yes  (probability 20% no; 5 rows")


def test_surrogates_are_listed_with_their_agreement(table):
    model = sapwood.DecisionTreeRegressor(missing="surrogate", max_depth=1).fit(*table(0))
    agreements = [f"{rule.agreement:.3f}" for rule in model.tree_.surrogate_rules(0)]
    assert agreements and re.findall(r"agreement (\S+)\)", export_text(model)) == agreements
    assert "agreement" not in export_text(model, surrogates=False)


@pytest.mark.parametrize(
    "limits", [{"max_depth": 0}, {"max_leaves": 7}, {"max_leaves": 5, "max_depth": 3}]
)
def test_what_is_cut_off_is_counted(table, limits):
    model = sapwood.DecisionTreeRegressor().fit(*table(0))
    text, rules = export_text(model, **limits), export_rules(model, **limits)
    hidden = [int(count) for count in re.findall(r"(\d+) leaves not shown", text)]
    assert sum(hidden) + text.count(" -> ") == model.get_n_leaves()
    assert len(hidden) + text.count(" -> ") == len(rules) == limits.get("max_leaves", 1)
    assert sum(rule.rows for rule in rules) == 200


def test_max_leaves_shows_the_best_subtree_of_that_size(table):
    model = sapwood.DecisionTreeRegressor().fit(*table(1))
    shown, pruned = export_rules(model, max_leaves=9), export_rules(model.prune(n_leaves=9))
    assert [rule.conditions for rule in shown] == [rule.conditions for rule in pruned]


def test_long_lists_of_levels_can_be_cut():
    X = pd.DataFrame({"town": [f"t{code:02}" for code in range(20)] * 5})
    model = sapwood.DecisionTreeClassifier().fit(X, np.arange(100) % 2)
    assert "town in {t01, t03 and 8 more}" in export_text(model, max_levels=2)


def test_a_chain_3000_deep_prints():
    X = np.arange(3001.0)[:, None].repeat(2, axis=1)
    for missing in ("separate", "surrogate"):
        model = sapwood.DecisionTreeClassifier(missing=missing).fit(X, np.arange(3001) % 2)
        assert model.get_depth() == 3000
        assert export_text(model, surrogates=False).count(" -> ") == 3001
        assert max(len(str(rule)) for rule in export_rules(model)) < 250


def test_names_levels_and_classes_stay_as_written(nasty):
    X, y = nasty
    model = sapwood.DecisionTreeClassifier().fit(X, y)
    for text in (export_text(model), str(export_rules(model))):
        assert all(label in text for label in y) and X.columns[3] + " <= 0.5" in text
    renamed = export_text(model, class_names=[f"two\nlines\x1b{k}" for k in model.classes_])
    assert "two\\nlines\\x1b" in renamed and renamed.count("\n") == model.tree_.node_count + 1


def test_a_tree_of_one_leaf():
    model = sapwood.DecisionTreeRegressor().fit([[1], [2]], [5, 5])
    assert export_text(model) == "all rows -> 5  (2 rows)\n"
    assert str(explain(model, [[3]])) == "always 5  (2 rows, 100% of all)\n"


def test_an_ensemble_needs_the_number_of_a_tree(table):
    X, y = table(0)
    forest = sapwood.RandomForestRegressor(3, max_depth=2).fit(X, y)
    with pytest.raises(ValueError, match="tree=0 to tree=2"):
        export_text(forest)
    assert export_text(forest, tree=2) == export_text(forest.estimators_[2])
    assert [rule.node for rule in explain(forest, X, tree=1)] == forest.apply(X)[:, 1].tolist()


def test_bad_input_is_named(steps):
    with pytest.raises(sapwood.NotFittedError):
        export_text(sapwood.DecisionTreeClassifier())
    with pytest.raises(TypeError, match="fitted sapwood model; got str"):
        export_rules("model.sapwood")
    with pytest.raises(ValueError, match="class_names must be a list of 3 names"):
        export_text(steps, class_names=["a"])
    with pytest.raises(ValueError, match="max_leaves"):
        export_text(steps, max_leaves=0)


def test_the_import_is_light():
    code = (
        "import sys, sapwood.export; print({'matplotlib', 'pyarrow', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
