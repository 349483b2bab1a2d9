"""Sizing by AIC, BIC and MDL. docs/sizing.md has the formulas."""

import math
from collections.abc import Callable

import numpy as np

from .._core import node_arrays, prune
from .criteria import CRITERIA
from .gains import level_charges, split_gains
from .rules import oblique_heads, payloads
from .structure import Tree

# Given each node's negative log-likelihood and each split's price, the splits to keep.
Chooser = Callable[[Tree, np.ndarray, np.ndarray], np.ndarray]


def training_nll(tree: Tree) -> float:
    """In nats. A Gaussian's or Laplace's is at the scale of the residuals.

    Where the criterion fixes the scale, it is the excess over a leaf for every row.
    """
    weight = tree.weighted_n_node_samples[0]
    risk = tree.risk("entropy")
    left = risk[~tree.is_split].sum()
    if not tree.is_regression:
        return float(weight * left * math.log(2))
    if nll_at_mean_loss := CRITERIA[tree.criterion].nll_at_mean_loss:
        return float(weight * nll_at_mean_loss(_floored(left, risk[0])))
    return float(weight * left)


def _floored(loss: float, root_loss: float) -> float:
    """A perfect fit is only known to within rounding."""
    return max(loss, 1e-30 * root_loss, 1e-305)


def leaf_price(criterion: str, n_rows: int, n_classes: int) -> float:
    parameters = n_classes - 1 if n_classes else 1
    return parameters * (1 if criterion == "aic" else math.log(n_rows) / 2)


def _pricer(tree: Tree, criterion: str, distinct: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from each node's negative log-likelihood to each split's price."""
    rows = tree.n_node_samples
    n_classes = 0 if tree.is_regression else int(tree.n_classes[0])
    prices = np.full(tree.node_count, float(leaf_price(criterion, rows[0], n_classes)))
    # An oblique split has a free weight for each term after the first.
    terms = oblique_heads(tree.terms, tree.nodes[tree.is_oblique])[0]
    prices[tree.is_oblique] += (terms - 1) * leaf_price(criterion, rows[0], 0)
    candidates, choice = np.zeros(tree.node_count), 0.0
    if criterion == "mdl":
        values = np.where(tree.is_oblique, rows, distinct[np.maximum(tree.feature, 0)])
        candidates = np.log(np.maximum(np.minimum(rows, values) - 1, 1))
        levels = np.maximum(tree.levels[payloads(tree.nodes[tree.is_categorical])], 2) - 1
        candidates[tree.is_categorical] = levels * math.log(2) + np.log1p(-(0.5**levels))
        choice = math.log(int((distinct >= 0).sum()) or 1)  # of a feature that is not left out
        candidates[tree.is_oblique] += (terms - 1) * choice

    def price(nll: np.ndarray) -> np.ndarray:
        """The level penalty and MDL both pay for the search among subsets: the higher is due."""
        charges = level_charges(tree, split_gains(tree, nll))
        return prices + (np.maximum(charges, candidates) + choice)

    return price


def criterion_value(tree: Tree, criterion: str, distinct: np.ndarray, exposure: float) -> float:
    """The tree's own negative log-likelihood, with the weights scaled to mean 1, and its price."""
    n, risk = tree.n_node_samples[0], tree.risk("entropy") * exposure
    nats, record = 1.0 if tree.is_regression else math.log(2), CRITERIA[tree.criterion]
    if record.nll_at_mean_loss:
        nats = record.nats_a_row / _floored(risk[~tree.is_split].sum(), risk[0])
    prices = _pricer(tree, criterion, distinct)(n * risk * nats)[tree.is_split].sum()
    root = leaf_price(criterion, n, 0 if tree.is_regression else int(tree.n_classes[0]))
    nll = training_nll(tree) * n * exposure / tree.weighted_n_node_samples[0]
    return float(nll + root + prices)


def _regression_nll(
    tree: Tree, choose: Chooser, distinct: np.ndarray, exposure: float
) -> np.ndarray:
    """At the mean loss of the tree that MDL chooses at that same scale.

    Starting from the root's, it falls until the choice stops changing. Holding it fixed is what
    keeps the likelihood from running away towards a leaf for every row.
    """
    n, risk, criterion = tree.n_node_samples[0], tree.risk() * exposure, CRITERIA[tree.criterion]
    price = _pricer(tree, "mdl", distinct)
    scale = max(_floored(risk[0] * n / max(n - 1, 1), risk[0]), criterion.least_mean_loss)
    while True:
        nll = n * risk / (scale / criterion.nats_a_row)
        splits = choose(tree, nll, price(nll))
        leaves = node_arrays.reachable(tree, splits.view(np.uint8)) & ~splits
        following = _floored(risk[leaves].sum() * n / max(n - leaves.sum(), 1), risk[0])
        following = max(following, criterion.least_mean_loss)
        if not following < scale * (1 - 1e-9):
            return nll
        scale = following


def _size(
    tree: Tree, criterion: str, distinct: np.ndarray, exposure: float, choose: Chooser
) -> Tree:
    if tree.is_regression:
        nll = _regression_nll(tree, choose, distinct, exposure)
    else:  # with the weights scaled to mean 1
        nll = tree.n_node_samples[0] * tree.risk("entropy") * math.log(2)
    return tree.cut(choose(tree, nll, _pricer(tree, criterion, distinct)(nll)))


def _splits_that_pay(tree: Tree, nll: np.ndarray, prices: np.ndarray) -> np.ndarray:
    return split_gains(tree, nll) > prices


def prune_by(tree: Tree, criterion: str, distinct: np.ndarray, exposure: float) -> Tree:
    """The subtree with the lowest criterion.

    `distinct` counts each feature's training values, and `exposure` is a row's mean one, or 1.
    """
    return _size(tree, criterion, distinct, exposure, prune.splits_worth_keeping)


def search_forward(tree: Tree, criterion: str, distinct: np.ndarray, exposure: float) -> Tree:
    """The tree that making one paying split at a time arrives at.

    The criterion is a sum over nodes, so the order of the splits does not matter: each branch
    ends at its first split that does not pay.
    """
    return _size(tree, criterion, distinct, exposure, _splits_that_pay)
