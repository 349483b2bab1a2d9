"""Which way each column moves a model's prediction, read from its splits alone.

A split is a step in the prediction: the difference of its children's values, times the share of
the rows that meet it. Steps at nearby thresholds are added, so that noise cancels.
"""

from collections import defaultdict

import numpy as np

from ...description import Description
from ...export.wording import Wording, plural
from ...tree.structure import Tree

_SPLITS_A_TREE, _SPLITS_IN_ALL = 255, 50_000  # the heaviest are read
_BINS = 5
_ONE_WAY, _MOSTLY = 0.9, 0.6  # the net movement, as a share of all movement


class _Steps:
    """Each holds an amount for each raw score."""

    def __init__(self, model: Description) -> None:
        self.model = model
        self.cuts: dict[int, list[tuple[float, float, np.ndarray]]] = defaultdict(list)
        self.in_sums: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(model.n_scores))
        self.levels: dict[int, np.ndarray] = {}
        self.used: set[int] = set()

    def add(self, tree: Tree, score: int, most: int) -> None:
        splits, weight = np.flatnonzero(tree.is_split), tree.weighted_n_node_samples
        self.used.update(np.unique(tree.feature[splits]).tolist())
        splits = splits[np.argsort(-weight[splits], kind="stable")[:most]]
        for node in splits.tolist():
            right, rule = tree.children_right[node], tree.rule(node)
            step = (tree.value[right, 0] - tree.value[node + 1, 0]) * weight[node] / weight[0]
            if self.model.aggregation == "sum":
                step = step * (np.arange(self.model.n_scores) == score)
            share = weight[right] / weight[node]
            balance = 4 * share * (1 - share)  # a step at the very edge concerns few rows
            if rule.terms:
                for term in rule.terms:
                    self.used.add(term.feature)
                    self.in_sums[term.feature] += np.sign(term.weight) * step * balance
            elif rule.left_levels:
                shape = self.model.schema.n_levels[rule.feature], self.model.n_scores
                if rule.feature not in self.levels:
                    self.levels[rule.feature] = np.zeros(shape)
                self.levels[rule.feature][list(rule.left_levels)] -= share * step
                self.levels[rule.feature][list(rule.right_levels)] += (1 - share) * step
            elif np.isfinite(rule.threshold):
                self.cuts[rule.feature].append((rule.threshold, weight[node], step * balance))

    def along(self, feature: int) -> np.ndarray:
        """The steps in a few ranges of thresholds, and those of any weighted sums."""
        found = np.zeros((_BINS + 1, self.model.n_scores))
        found[-1] = self.in_sums[feature]
        if cuts := self.cuts[feature]:
            thresholds, weights, steps = map(np.array, zip(*cuts, strict=True))
            ranks = np.unique(thresholds, return_inverse=True)[1]
            mass = np.bincount(ranks, weights)
            middles = (mass.cumsum() - mass / 2) / mass.sum()
            np.add.at(found, (middles * _BINS).astype(int).clip(0, _BINS - 1)[ranks], steps)
        return found


def directions(model: Description, wording: Wording) -> list[str]:
    """A sentence for each feature."""
    steps = _Steps(model)
    most = min(max(_SPLITS_IN_ALL // len(model.trees), 7), _SPLITS_A_TREE)
    for index in range(len(model.trees)):
        steps.add(model.tree(index).scratch(), index % model.n_scores, most)
    return [_sentence(steps, feature, wording) for feature in range(len(wording.features))]


def _sentence(steps: _Steps, feature: int, wording: Wording) -> str:
    model, kind = steps.model, wording.features[feature].kind
    if feature not in steps.used:
        return "In no split"
    amounts = steps.levels[feature] if feature in steps.levels else steps.along(feature)
    if model.n_outputs > 2:  # the class that it moves most
        amounts = amounts - amounts.mean(axis=1, keepdims=True)
        score = int(np.abs(amounts).sum(axis=0).argmax())
    else:
        score = -1
    amounts = amounts[:, score]
    if not amounts.any():
        return "No clear direction"
    subject = wording.target or "the prediction"
    if model.is_classifier:
        subject = f"the chance of {wording.classes[score]}"
    if feature in steps.levels:
        high, low = (_levels_at(feature, amounts == end(amounts), wording) for end in (max, min))
        return f"{high} raises {subject} most; {low} lowers it most"
    net = amounts.sum() / np.abs(amounts).sum()
    if model.directions is not None and model.directions[feature]:
        net = model.directions[feature]
    if abs(net) < _MOSTLY:
        return f"Moves {subject} both ways"
    more = {"boolean": "True", "date": "Later", "datetime": "Later", "time": "Later"}
    verb = "mostly " * bool(abs(net) < _ONE_WAY) + ("raises" if net > 0 else "lowers")
    return f"{more.get(kind, 'Higher')} {verb} {subject}"


def _levels_at(feature: int, flags: np.ndarray, wording: Wording) -> str:
    first, *rest = np.flatnonzero(flags).tolist()
    return wording.levels(feature, [first]) + f" (with {plural(len(rest), 'other')})" * bool(rest)
