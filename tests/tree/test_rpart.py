"""Results recorded from R's rpart, in the folder that SAPWOOD_RPART_DIR names."""

import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import sapwood

FOLDER = os.environ.get("SAPWOOD_RPART_DIR")
TABLES = ["stagec", "housevotes", "glass", "survey", "airquality", "cusummary"]
CRITERIA = {"gini": "gini", "information": "entropy", "anova": "squared_error"}

pytestmark = pytest.mark.skipif(not FOLDER, reason="needs rpart's results in SAPWOOD_RPART_DIR")


class Case:
    def __init__(self, name):
        self.known = known = json.loads(Path(FOLDER, f"{name}.json").read_text())
        self.path = Path(FOLDER, f"{name}.csv")
        self.frames = {
            which: pd.read_csv(Path(FOLDER, name + suffix), keep_default_na=False, na_values=[""])
            for which, suffix in (("train", ".csv"), ("blanked", ".blanked.csv"))
        }
        self.nodes = {node["id"]: node for node in known["nodes"]}
        self.root = self.nodes[1]
        self.classifies = known["task"] != "regression"
        self.model = self.fit("")
        self.pairs = list(self._pair(0, 1))

    def fit(self, suffix, **params):
        known, controls, frame = self.known, self.known["controls"], self.frames["train"]
        kind = "DecisionTreeClassifier" if self.classifies else "DecisionTreeRegressor"
        model = getattr(sapwood, kind + suffix)(
            criterion=CRITERIA[controls["split"]],
            min_samples_split=controls["minsplit"],
            min_samples_leaf=controls["minbucket"],
            max_depth=controls["maxdepth"],
            min_impurity_decrease=1e-12,  # rpart makes no split of zero gain
            level_penalty=0,
            missing="surrogate",
            ccp_risk="error" if self.classifies else "impurity",
            categorical_features=known["categorical"],
            **params,
        )
        weight = frame[known["weight_column"]] if known["weight_column"] else None
        return model.fit(frame[known["predictors"]], frame[known["target"]], weight)

    def describe(self, rule):
        """A rule's variable, and what goes left and right, in rpart's terms."""
        feature = self.model.schema_.features[rule.feature]
        if feature.kind == "category":
            sides = rule.left_levels, rule.right_levels
            return feature.name, [{feature.levels[code] for code in side} for side in sides]
        sides = [(sign, round(rule.threshold, 9)) for sign in ("<", ">=")]
        return feature.name, sides[::-1] if rule.reversed else sides

    def _pair(self, node, number):
        """Our node, rpart's, and whether their left and right are the other way round."""
        tree, theirs = self.model.tree_, self.nodes[number]
        if theirs["leaf"] or not tree.is_split[node]:
            yield node, theirs, False
            return
        swapped = self.describe(tree.rule(node)) != describe(theirs["split"], False)
        yield node, theirs, swapped
        yield from self._pair(tree.children_left[node], 2 * number + swapped)
        yield from self._pair(tree.children_right[node], 2 * number + 1 - swapped)


def describe(rule, swapped):
    if "threshold" in rule:
        signs = ("<", ">=") if rule["left_if"] == "<" else (">=", "<")
        sides = [(sign, round(rule["threshold"], 9)) for sign in signs]
    else:
        sides = [set(rule["left_levels"]), set(rule["right_levels"])]
    return rule["variable"], sides[::-1] if swapped else sides


@pytest.fixture(scope="module", params=TABLES)
def case(request):
    return Case(request.param)


def test_tree(case):
    tree = case.model.tree_
    risk = tree.risk(case.model.ccp_risk) * case.root["weight"]
    assert tree.node_count == len(case.nodes)
    for node, theirs, swapped in case.pairs:
        assert tree.is_split[node] != theirs["leaf"]
        assert tree.n_node_samples[node] == theirs["n"]
        assert tree.weighted_n_node_samples[node] == pytest.approx(theirs["weight"])
        assert risk[node] == pytest.approx(theirs["risk"], rel=1e-9, abs=1e-9)
        if not theirs["leaf"]:
            assert case.describe(tree.rule(node)) == describe(theirs["split"], swapped)
            if theirs["default"]:
                assert tree.missing_go_to_left[node] == ((theirs["default"] == "left") != swapped)


def test_surrogates(case):
    for node, theirs, swapped in case.pairs:
        if theirs["leaf"] or theirs["factor_rule_matters"]:
            continue
        ours = case.model.tree_.surrogate_rules(node)
        for mine, rule in zip(ours, theirs["surrogates"], strict=True):
            assert mine.agreement == pytest.approx(rule["agreement"], abs=1e-9)
            assert mine.adjusted == pytest.approx(rule["adjusted"], abs=1e-9)
            if not rule["order_tied"]:
                assert case.describe(mine)[0] == rule["variable"]
            if not (rule["order_tied"] or rule["rule_tied"]):
                assert case.describe(mine) == describe(rule, swapped)


@pytest.mark.parametrize("which", ["train", "blanked"])
def test_predictions(case, which):
    known = case.known["predictions"][which]
    predict = case.model.predict_proba if case.classifies else case.model.predict
    flagged = [row for rows in known["depends_on"].values() for row in rows]
    got, expected = predict(case.frames[which]), np.array(known["value"])
    assert_allclose(np.delete(got, flagged, 0), np.delete(expected, flagged, 0), atol=1e-9)


def test_exact_path(case):
    path, known = case.model.pruning_path(), pd.DataFrame(case.known["exact_path"][::-1])
    assert path.n_leaves.tolist() == known.leaves.tolist()
    assert_allclose(path.ccp_alphas * case.root["weight"], known.alpha, rtol=1e-9)
    assert_allclose(path.impurities * case.root["weight"], known.risk, rtol=1e-9)


@pytest.mark.parametrize("rule", ["min", "1se"])
def test_cross_validation(case, rule):
    fold = np.arange(case.known["n_rows"]) % 5
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]
    scoring = "error" if case.classifies else "squared_error"
    model = case.fit("CV", cv=folds, scoring=scoring, rule=rule)
    known, results = pd.DataFrame(case.known["exact_path"]), model.cv_results_
    assert results["n_leaves"].tolist() == known.leaves.tolist()
    assert model.n_leaves_ == case.known["cv"]["exact"][f"leaves_{rule}"]
    if case.known["tie_free"]["cv"]:
        relative = case.root["weight"] / case.root["risk"]
        assert_allclose(results["cv_loss"] * relative, known.xerror_le, rtol=1e-8)
        # rpart counts a row of weight w as w rows; here weights are scaled to mean 1.
        relative *= np.sqrt(case.known["n_rows"] / case.root["weight"])
        assert_allclose(results["cv_se"] * relative, known.xstd_le, rtol=1e-8)


SUMMARY = """
library(rpart)
rows <- read.csv("{path}", na.strings = "", check.names = FALSE)
for (name in c({factors})) rows[[name]] <- factor(rows[[name]])
limits <- rpart.control(cp = -1, xval = 0, minsplit = {minsplit}, minbucket = {minbucket},
                        maxdepth = {maxdepth}, maxcompete = 99)
fit <- rpart({target} ~ ., rows[c({columns})], weights = {weights}, {method}, control = limits)
inner <- fit$frame[fit$frame$var != "<leaf>", ]
sizes <- 1 + inner$ncompete + inner$nsurrogate
splits <- data.frame(node = rep(rownames(inner), sizes), name = rownames(fit$splits),
                     fit$splits, row.names = NULL)
splits <- splits[sequence(sizes) <= rep(1 + inner$ncompete, sizes), ]
splits$importance <- fit$variable.importance[splits$name]
write.csv(splits, row.names = FALSE)
"""


def rparts_splits(case):
    known, split = case.known, case.known["controls"]["split"]
    script = SUMMARY.format(
        path=case.path.as_posix(),
        factors=", ".join(map(repr, known["categorical"] + [known["target"]] * case.classifies)),
        columns=", ".join(map(repr, [known["target"], *known["predictors"]])),
        target=known["target"],
        weights=f"rows${known['weight_column']}" if known["weight_column"] else "NULL",
        method=f"parms = list(split = '{split}')" if case.classifies else "method = 'anova'",
        **{name: known["controls"][name] for name in ("minsplit", "minbucket", "maxdepth")},
    )
    done = subprocess.run(["Rscript", "-"], input=script, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout))


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with rpart")
def test_summary(case):
    known, frame, splits = case.known, case.frames["train"], rparts_splits(case)
    weight = known["weight_column"]
    found = sapwood.summary(
        case.model, frame, known["target"], sample_weight=weight, max_competitors=None
    )
    unit = np.log(2) if case.model.criterion == "entropy" else 1  # rpart's is in nats
    importance = splits.groupby("name").importance.first().fillna(0)
    for node, theirs, _ in case.pairs:
        if theirs["leaf"]:
            continue
        ours = {
            one.feature: one for one in (found.nodes[node].split, *found.nodes[node].competitors)
        }
        listed = splits[(splits.node == theirs["id"]) & (splits.improve > 1e-12)]
        assert set(ours) == set(listed.name)
        for _, row in listed.iterrows():
            mine = ours[row["name"]]
            assert (mine.gain * unit if case.classifies else mine.share) == pytest.approx(
                row.improve
            )
            assert theirs["n"] - mine.missing == row["count"]
            assert abs(row.ncat) > 1 or mine.rule.threshold == pytest.approx(row["index"])
        if theirs["factor_rule_matters"]:  # rpart drops a category that agrees too well
            for rule in theirs["surrogates"]:
                importance[rule["variable"]] -= theirs["split"]["gain"] * rule["adjusted"]
            for one in found.nodes[node].surrogates:
                importance[one.feature] += theirs["split"]["gain"] * one.adjusted
    assert_allclose(pd.Series(found.importance)[importance.index] * unit, importance, atol=1e-9)
