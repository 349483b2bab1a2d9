"""Shapley values and interactions as sums over all subsets of the players."""

from itertools import combinations
from math import factorial

import numpy as np


def goes_left(rule, row):
    """None if the rule has no answer."""
    if rule.left_levels or rule.right_levels:
        value = row[rule.feature]
        return value in rule.left_levels if value in rule.left_levels + rule.right_levels else None
    value = row[rule.feature]
    if rule.terms:
        value = sum(
            t.weight * (t.fill if np.isnan(row[t.feature]) else row[t.feature]) for t in rule.terms
        )
    return None if np.isnan(value) else (value <= rule.threshold) != rule.reversed


def child(tree, node, row):
    answers = (goes_left(rule, row) for rule in (tree.rule(node), *tree.surrogate_rules(node)))
    left = next((one for one in answers if one is not None), tree.missing_go_to_left[node])
    return (tree.children_left if left else tree.children_right)[node]


def player(tree, node):
    """The columns that share its value, with the node's number if it is a player of its own."""
    rule = tree.rule(node)
    return (tuple(term.feature for term in rule.terms), node) if rule.terms else ((rule.feature,),)


def worth(tree, values, row, background):
    """The players, and a function from a set of them to the expected value."""
    splits, weight = np.flatnonzero(tree.is_split), tree.weighted_n_node_samples
    players = {node: player(tree, node) for node in splits}
    own = {node: child(tree, node, row) for node in splits}
    others = (
        [None]
        if background is None
        else [{n: child(tree, n, z) for n in splits} for z in background]
    )
    leaves = np.cumsum(~tree.is_split) - 1

    def expect(known, other, node=0):
        if node not in players:
            return values[leaves[node]]
        if players[node] in known or other is not None:
            return expect(known, other, (own if players[node] in known else other)[node])
        children = tree.children_left[node], tree.children_right[node]
        return sum(weight[one] / weight[node] * expect(known, other, one) for one in children)

    return sorted(set(players.values())), lambda known: np.mean([expect(known, z) for z in others])


def interactions(tree, values, row, background=None):
    """A square of the columns, whose rows add up to their Shapley values."""
    players, expect = worth(tree, values, row, background)
    n, square = len(players), np.zeros((len(row), len(row)))
    subsets = [frozenset(one) for size in range(n + 1) for one in combinations(players, size)]
    v = {known: expect(known) for known in subsets}
    for i in players:
        rest = sum(
            factorial(len(s)) * factorial(n - len(s) - 1) / factorial(n) * (v[s | {i}] - v[s])
            for s in subsets
            if i not in s
        )
        for j in (j for j in players if j != i):
            half = sum(
                factorial(len(s))
                * factorial(n - len(s) - 2)
                / (2 * factorial(n - 1))
                * (v[s | {i, j}] - v[s | {i}] - v[s | {j}] + v[s])
                for s in subsets
                if i not in s and j not in s
            )
            square[np.ix_(i[0], j[0])] += half / len(i[0]) / len(j[0])
            rest -= half
        square[i[0], i[0]] += rest / len(i[0])
    return square


def of_model(model, score, row, background=None):
    description = model.description_
    squares = (interactions(*term, row, background) for term in description.terms(score))
    return sum(squares) / description.divisor
