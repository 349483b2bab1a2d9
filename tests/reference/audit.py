"""Check a fitted tree node by node against a brute-force search.

Where the definitions name one split, only that split passes. Where they leave a choice, as
between equally good subsets, any best one does, and the audit follows it down.
"""

import math
from dataclasses import fields

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from . import splits
from .surrogates import LEFT, RIGHT, UNKNOWN, answer, best_surrogates, goes_left, rows_by_node

CLEARLY, ROUNDING = 1e-9, 1e-13  # shares of a node's cost


def assert_identical(one, other):
    """Two fitted trees hold the same bits."""
    for field in fields(one):
        mine, theirs = (np.asarray(getattr(tree, field.name)) for tree in (one, other))
        assert mine.tobytes() == theirs.tobytes(), field.name


def assert_same_splits(one, other):
    """Two fitted trees ask the same questions, and give the same answers to within rounding."""
    for name in ("children_right", "feature", "threshold", "missing_go_to_left"):
        assert_array_equal(getattr(one, name), getattr(other, name), name)
    assert_allclose(one.value, other.value, rtol=1e-9, atol=1e-12)


def encoded(model, X):
    """X as doubles, with level codes for categories and NaN for unknown levels."""
    X = np.array(X, float)
    for x, feature in zip(X.T, model.schema_.features, strict=True):
        if feature.kind == "category":
            codes = {float(level): code for code, level in enumerate(feature.levels)}
            x[:] = [codes.get(value, np.nan) for value in x.tolist()]
    return X


def row_weights(model, y, sample_weight=None):
    """Sample weight times class weight."""
    weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
    factors = getattr(model, "class_weight", None)
    if factors == "balanced":
        labels, counts = np.unique(y[weight > 0], return_counts=True)
        factors = dict(zip(labels.tolist(), counts.mean() / counts, strict=True))
    return weight * [(factors or {}).get(label, 1) for label in y.tolist()]


def assert_routes_by_its_rules(model, X):
    tree, leaves = model.tree_, np.empty(len(X), int)
    coded = encoded(model, X)
    if model.missing == "impute":
        coded = np.where(np.isnan(coded), model.fill_values_, coded)
    for node, rows in enumerate(rows_by_node(tree, coded)):
        leaves[rows] = node
    assert_array_equal(model.apply(X), leaves)
    if tree.is_regression:
        assert_array_equal(model.predict(X), tree.value[leaves, 0, 0])
    else:
        assert_array_equal(model.predict_proba(X), tree.value[leaves, 0])


class Audit:
    def __init__(self, model, X, y, sample_weight=None):
        self.model, self.tree = model, model.tree_
        kinds = [feature.kind for feature in model.schema_.features]
        self.categorical = {j for j, kind in enumerate(kinds) if kind == "category"}
        X, weight = encoded(model, X), row_weights(model, y, sample_weight)
        if model.missing == "impute":
            X = self._filled(X, np.ones(len(y)) if sample_weight is None else sample_weight)
        self.n_classes = len(getattr(model, "classes_", ()))
        y = np.searchsorted(model.classes_, y) if self.n_classes else y
        self.X, self.y, self.weight = X[weight > 0], y[weight > 0], weight[weight > 0]
        self.rows = rows_by_node(self.tree, self.X)
        self.min_split, self.min_leaf = (
            limit if isinstance(limit, int) else math.ceil(limit * len(self.y))
            for limit in (model.min_samples_split, model.min_samples_leaf)
        )
        self.min_weight = model.min_weight_fraction_leaf * weight.sum() * (1 - ROUNDING)
        self.min_gain = model.min_impurity_decrease * weight.sum()

    def _filled(self, X, weight):
        for feature, (x, fill) in enumerate(zip(X.T, self.model.fill_values_, strict=True)):
            if not (total := weight[~np.isnan(x)].sum() * (1 + CLEARLY)):
                continue
            if feature in self.categorical:
                most = max(weight[x == level].sum() for level in np.unique(x))
                assert weight[x == fill].sum() >= most * (1 - CLEARLY), "not the mode"
            else:
                assert not np.isnan(fill)
                assert max(weight[x < fill].sum(), weight[x > fill].sum()) <= total / 2
        return np.where(np.isnan(X), self.model.fill_values_, X)

    def _sums(self, rows):
        return splits.row_sums(
            self.y[rows], self.weight[rows], self.n_classes, self.model.criterion
        )

    def _cost(self, rows):
        return splits.cost(self._sums(rows).sum(axis=0), self.model.criterion)

    def _searched(self, rows, feature):
        """The rows that a feature's splits are scored on."""
        if self.model.missing == "surrogate":
            return rows[~np.isnan(self.X[rows, feature])]
        return rows

    def value(self, rows):
        if self.n_classes:
            return self._sums(rows).sum(axis=0) / self.weight[rows].sum()
        return [np.average(self.y[rows], weights=self.weight[rows])]

    def residuals(self, rows):
        return splits.residuals(self.y[rows], self.weight[rows], self.n_classes)

    def splits_of(self, feature, rows):
        column = feature, self.X[rows, feature], self._sums(rows)
        limits = self.model.criterion, self.min_leaf, self.min_weight
        return splits.candidates(*column, feature in self.categorical, *limits)

    def charged(self, node, feature):
        if feature not in self.categorical:
            return 0
        rows = self.rows[node]
        residuals = self.residuals(rows)
        used = np.isin(rows, self._searched(rows, feature))
        penalty = 2 if self.model.level_penalty == "auto" else self.model.level_penalty
        return splits.charged_share(self.X[rows[used], feature], residuals[used], penalty)

    def candidates(self, node):
        rows, found = self.rows[node], []
        deepest = self.tree.depth[node] == self.model.max_depth
        if deepest or len(rows) < self.min_split or len(set(self.y[rows].tolist())) == 1:
            return found
        for feature in range(self.X.shape[1]):
            used = self._searched(rows, feature)
            if len(used) and (kept := 1 - self.charged(node, feature)) > 0:
                allowed = self.splits_of(feature, used)
                found += [split._replace(gain=split.gain * kept) for split in allowed]
        return found

    def gain(self, node):
        """Of the split that the tree made, less the charge for its levels."""
        rows = self._searched(self.rows[node], self.tree.feature[node])
        left = goes_left(self.tree, node, self.X[rows])
        for side in (rows[left], rows[~left]):
            assert len(side) >= self.min_leaf
            assert self.weight[side].sum() >= self.min_weight * (1 - CLEARLY)
        gain = self._cost(rows) - self._cost(rows[left]) - self._cost(rows[~left])
        return gain * (1 - self.charged(node, self.tree.feature[node]))

    def check_statistics(self):
        tree, expected = self.tree, []
        for rows in self.rows:
            weight = self.weight[rows].sum()
            expected.append([weight, self._cost(rows) / weight, *self.value(rows)])
        assert_array_equal(tree.n_node_samples, [len(rows) for rows in self.rows])
        got = np.column_stack([tree.weighted_n_node_samples, tree.impurity, tree.value[:, 0]])
        assert_allclose(got, expected, rtol=1e-9, atol=1e-11)
        subsets = np.flatnonzero(tree.is_categorical)
        charged = [self.charged(node, tree.feature[node]) for node in subsets]
        assert_allclose(tree.charges, charged, atol=1e-9)

    def _by_ratio(self, found, rounding):
        """The split with the best gain ratio among those of at least average gain."""
        candidates = []
        for feature in sorted({split.feature for split in found}):
            own = [split for split in found if split.feature == feature]
            best = max(split.gain for split in own)
            candidates.append(next(split for split in own if split.gain >= best - rounding))
        average = np.mean([split.gain for split in candidates])
        candidates = [split for split in candidates if split.gain >= average - rounding]
        best = max(split.gain / split.spread for split in candidates)
        return next(split for split in candidates if (split.gain + rounding) / split.spread >= best)

    def check_choice(self, node):
        found, scale = self.candidates(node), self._cost(self.rows[node])
        if found and self.model.criterion == "gain_ratio":
            found = [self._by_ratio(found, CLEARLY * scale)]
        best = max((split.gain for split in found), default=-np.inf)
        if not self.tree.is_split[node]:
            assert not found or (self.min_gain and best < self.min_gain + CLEARLY * scale), node
            return
        rule, gain = self.tree.rule(node), self.gain(node)
        assert scale > 0 and len(self.rows[node]) >= self.min_split
        assert self.tree.depth[node] != self.model.max_depth
        assert gain >= max(best, self.min_gain) - CLEARLY * scale, (node, rule)
        tied = [split for split in found if split.gain >= gain - ROUNDING * scale]
        if rule.feature in self.categorical:
            assert not tied or tied[0].feature >= rule.feature, (node, rule, tied[0])
            x = self.X[self.rows[node], rule.feature]
            assert sorted(rule.left_levels + rule.right_levels) == sorted(set(x[~np.isnan(x)]))
        else:
            assert tied and tied[0][:2] == rule[:2], (node, rule, tied[:1])

    def check_missing_values(self, node):
        rule, rows = self.tree.rule(node), self.rows[node]
        X, weight = self.X[rows], self.weight[rows]
        side = answer(rule, X)
        filled = UNKNOWN
        if self.model.missing == "impute":
            (filled,) = answer(rule, self.model.fill_values_[None])
        if filled != UNKNOWN:
            assert self.tree.missing_go_to_left[node] == (filled == LEFT), node
        elif self.model.missing == "surrogate" or UNKNOWN not in side:
            heavier_left = weight[side == LEFT].sum() > weight[side == RIGHT].sum() * (1 + 1e-12)
            assert self.tree.missing_go_to_left[node] == heavier_left, node
        expected = []
        if self.model.missing == "surrogate":
            expected = best_surrogates(rule, X, weight, self.categorical)
        got, expected = self.tree.surrogate_rules(node), expected[: self.model.max_surrogates]
        assert [one.feature for one in got] == [one.feature for one in expected], node
        for mine, theirs in zip(got, expected, strict=True):
            np.testing.assert_equal(mine[:6], theirs[:6])
            assert_allclose(mine[6:], theirs[6:], atol=1e-9)

    def check(self):
        self.check_statistics()
        for node in range(self.tree.node_count):
            self.check_choice(node)
            if self.tree.is_split[node]:
                self.check_missing_values(node)
