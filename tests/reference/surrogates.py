"""Surrogate rules by trying every one, and the routing of rows through a fitted tree."""

import numpy as np

from sapwood.tree.rules import Rule

from .splits import thresholds

LEFT, RIGHT, UNKNOWN = 0, 1, -1


def answer(rule, X):
    """LEFT, RIGHT or UNKNOWN for each row of X, whose categories are level codes."""
    x = X[:, rule.feature]
    if rule.left_levels or rule.right_levels:
        known = [np.isin(x, rule.left_levels), np.isin(x, rule.right_levels)]
        return np.select(known, [LEFT, RIGHT], UNKNOWN)
    if rule.terms:
        x = np.zeros(len(X))
        for feature, weight, fill in rule.terms:
            x = x + weight * np.where(np.isnan(X[:, feature]), fill, X[:, feature])
    return np.where(np.isnan(x), UNKNOWN, (x > rule.threshold) != rule.reversed)


def goes_left(tree, node, X):
    side = answer(tree.rule(node), X)
    for rule in tree.surrogate_rules(node):
        side = np.where(side == UNKNOWN, answer(rule, X), side)
    return np.where(side == UNKNOWN, tree.missing_go_to_left[node], side == LEFT)


def rows_by_node(tree, X):
    """The row numbers that pass through each node."""
    rows = {0: np.arange(len(X))}
    for node in np.flatnonzero(tree.children_left >= 0):
        left = goes_left(tree, node, X[rows[node]])
        rows[tree.children_left[node]] = rows[node][left]
        rows[tree.children_right[node]] = rows[node][~left]
    return [rows[node] for node in range(tree.node_count)]


def _numeric_rules(feature, x, side, weight):
    cuts = thresholds(x)
    both = ~np.isnan(x) & (side != UNKNOWN)
    above = x[both] > cuts[:, None]
    allowed = np.minimum(above.sum(axis=1), (~above).sum(axis=1)) >= 2
    agreed = np.column_stack(
        [(above == side[both]) @ weight[both], (above != side[both]) @ weight[both]]
    )[allowed]
    if not agreed.size:
        return None
    cut, flipped = np.argwhere(agreed >= agreed.max() * (1 - 1e-12))[0]
    return Rule(feature, cuts[allowed][cut], reversed=bool(flipped))


def _subset_rule(feature, x, side, weight):
    both = ~np.isnan(x) & (side != UNKNOWN)
    x, lean = x[both], np.where(side == LEFT, weight, -weight)[both]
    rounding = 1e-12 * np.abs(lean).sum()
    levels = np.unique(x).astype(int)
    leans = (x == levels[:, None]) @ lean
    left = np.where(np.abs(leans) > rounding, leans, lean.sum()) > rounding
    if min(np.isin(x, levels[left]).sum(), np.isin(x, levels[~left]).sum()) < 2:
        return None
    return Rule(feature, np.nan, tuple(levels[left].tolist()), tuple(levels[~left].tolist()))


def best_surrogates(primary, X, weight, categorical):
    """The best rule on each other feature that beats the majority, by falling agreement."""
    side = answer(primary, X)
    lighter, heavier = sorted(weight[side == way].sum() for way in (LEFT, RIGHT))
    found = []
    for feature, x in enumerate(X.T):
        search = _subset_rule if feature in categorical else _numeric_rules
        if feature != primary.feature and (rule := search(feature, x, side, weight)):
            agreed = weight[(answer(rule, X) == side) & (side != UNKNOWN)].sum()
            shares = agreed / (lighter + heavier), (agreed - heavier) / lighter
            if shares[1] > 1e-10:
                found.append(rule._replace(agreement=shares[0], adjusted=shares[1]))
    return sorted(found, key=lambda rule: -round(rule.agreement, 11))
