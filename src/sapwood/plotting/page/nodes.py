"""Every node of a tree as the page's script reads it: in words, and as tests to route a case by."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from ...export.conditions import Condition, Splits
from ...export.shares import statistic
from ...export.wording import Wording
from ...tree.rules import Rule
from ...tree.structure import Tree
from ..cards import class_shares

_WORTH_FOLDING = 20  # characters of a list of levels


class Numbered(dict[Any, int]):
    """Numbers things as they come, so that the page holds each once."""

    def number(self, item: Hashable) -> int:
        return self.setdefault(item, len(self))


def outcomes(tree: Tree, wording: Wording, texts: Numbered) -> list[list[int]]:
    """Each node's prediction, and what qualifies it."""
    nodes = np.arange(tree.node_count)
    if tree.is_regression:
        name = statistic(tree, wording.model)
        details = ["" if name == "mean" else name] * len(nodes)
    else:
        details = class_shares(tree, nodes, wording)
    pairs = zip(wording.predictions(tree, nodes), details, strict=True)
    return [[texts.number(label), texts.number(detail)] for label, detail in pairs]


def _test(rule: Rule) -> dict[str, Any]:
    """JSON has no infinity, but a script reads the word."""
    if rule.left_levels or rule.right_levels:
        return {"column": rule.feature, "sides": [rule.left_levels, rule.right_levels]}
    finite = math.isfinite(rule.threshold)
    cut = rule.threshold if finite else "-" * (rule.threshold < 0) + "Infinity"
    if rule.terms:
        terms = [(t.feature, t.weight, None if math.isnan(t.fill) else t.fill) for t in rule.terms]
        return {"terms": terms, "cut": cut}
    return {"column": rule.feature, "cut": cut} | ({"reversed": 1} if rule.reversed else {})


def describe_nodes(tree: Tree, exact: Wording, brief: Wording, texts: Numbered) -> dict[str, Any]:
    """Lists with an item for each node. A text is its number among `texts`.

    `step` is the test that leads to a node. `clause` is that test merged with the earlier ones of
    the same `key`, in brief and in full, so a rule is the last clause of each key on its path.
    """
    count, right = tree.node_count, tree.children_right.tolist()
    splits, keys = Splits(tree, surrogates=False), Numbered()
    step, key = [0] * count, [0] * count
    clause: list[list[int]] = [[]] * count
    tests: list[list[dict[str, Any]]] = [[]] * count
    with_surrogates = Splits(tree)
    waiting: list[tuple[int, dict[object, Condition]]] = [(0, {})]
    while waiting:
        node, path = waiting.pop()
        if right[node] < 0:
            continue
        tests[node] = [_test(rule) for rule in (tree.rule(node), *tree.surrogate_rules(node))]
        sides = zip(splits.sides(node), with_surrogates.sides(node), strict=True)
        for child, (side, whole) in zip((node + 1, right[node]), sides, strict=True):
            both = path[side.key].merged(side) if side.key in path else side
            step[child], key[child] = texts.number(exact.condition(whole)), keys.number(side.key)
            short, full = (one.condition(both, among_others=True) for one in (brief, exact))
            short = short if len(full) > len(short) + _WORTH_FOLDING else full
            clause[child] = [texts.number(short), texts.number(full)]
            waiting.append((child, {**path, side.key: both}))
    return {
        "right": right,
        "rows": tree.n_node_samples.tolist(),
        "missingLeft": tree.missing_go_to_left.astype(int).tolist(),
        "tests": tests,
        "step": step,
        "key": key,
        "clause": clause,
        "outcome": outcomes(tree, exact, texts),
    }


def describe_columns(nodes: dict[str, Any], wording: Wording) -> dict[int, dict[str, Any]]:
    """The columns that any test reads, for the form. Those that more rows meet rank first."""
    ranks = Numbered()
    for node in np.argsort(nodes["rows"], kind="stable")[::-1].tolist():
        for test in nodes["tests"][node]:
            for place, *_ in test.get("terms") or [[test["column"]]]:
                ranks.number(place)
    return {
        place: {
            "name": wording.names[place],
            "kind": wording.features[place].kind,
            "levels": list(map(wording.label, wording.features[place].levels)),
            "rank": rank,
        }
        for place, rank in ranks.items()
    }
