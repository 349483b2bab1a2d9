"""The classes' shares in a tree's nodes: as observed where that is known, and else as weighted."""

from typing import NamedTuple

import numpy as np

from ..description import Description
from ..tree.criteria import CRITERIA
from ..tree.structure import Tree
from .wording import percent

_CELLS_AT_A_TIME = 2**18


def _counts(weights: np.ndarray, shares: np.ndarray, factors: np.ndarray | None) -> np.ndarray:
    """Each node's weight of each class, with the class `factors` undone."""
    counts = weights[:, None] * shares
    return counts if factors is None else counts / np.where(factors > 0, factors, 1)


def _gives_rows(tree: Tree, factors: np.ndarray | None) -> bool:
    """Whether undoing the class `factors` gives each leaf's rows back.

    It does not if rows had weights of their own, or were drawn more than once for a forest.
    """
    shares = np.ones((tree.n_leaves, 1)) if tree.is_regression else tree.leaf_values
    step = max(1, _CELLS_AT_A_TIME // shares.shape[1])
    for start in range(0, tree.n_leaves, step):
        part = slice(start, start + step)
        counts = _counts(tree.leaf_weights[part], shares[part], factors)
        whole = np.rint(counts)
        if (whole.sum(1) != tree.leaf_rows[part]).any():
            return False
        if not (np.abs(counts - whole) <= 1e-6 + 1e-9 * whole).all():
            return False
    return True


def is_weighted(tree: Tree, model: Description) -> bool:
    """Whether weights make the tree's means and shares differ from those of its rows."""
    if model.schema.exposure is not None:  # rates are observed ones
        return False
    if model.directions is not None:  # pooled leaves have shares that no count of rows gives
        return not np.allclose(tree.leaf_weights, tree.leaf_rows, 1e-9, 0)
    return not _gives_rows(tree, None)


def statistic(tree: Tree, model: Description) -> str:
    """What a regression tree's values are, such as "mean" or "weighted median"."""
    name = "rate" if model.schema.exposure is not None else CRITERIA[tree.criterion].statistic
    return "weighted " * is_weighted(tree, model) + name


class Shares(NamedTuple):
    """For some nodes. The texts are about the class that each node predicts, or one for all."""

    mix: np.ndarray  # each class's share: the observed one, if `observed` is there
    observed: list[str] | None
    weighted: list[str] | None  # None if there were no weights

    def texts(self, suffixes: list[str] | None = None) -> list[str]:
        """Such as "28%", "weighted 66%" or "28%, weighted 66%", with a suffix after the first."""
        labelled = self.weighted and [f"weighted {share}" for share in self.weighted]
        texts = self.observed or labelled or []
        if suffixes:
            texts = list(map(str.__add__, texts, suffixes))
        return list(map("{}, {}".format, texts, labelled)) if self.observed and labelled else texts


def common_class(model: Description) -> int | None:
    """The class whose share every node shows, so that nodes compare: the rarer of two.

    Where they are about even it is the second, so that rounding does not decide.
    """
    if model.n_outputs != 2:
        return None
    first, second = _counts(np.ones(1), model.constant[None], model.class_weights)[0]
    return 0 if first < 0.98 * second else 1


def shares_of(tree: Tree, nodes: np.ndarray, model: Description, of: int | None = None) -> Shares:
    factors = model.class_weights
    predicted = tree.decisions(model.costs)[nodes] if of is None else of

    def spelled(mix: np.ndarray) -> list[str]:
        own = mix[np.arange(len(nodes)), predicted]
        own = np.where((own >= 0.01) & (own <= 0.99), np.rint(100 * own) / 100, own)
        distinct, inverse = np.unique(own, return_inverse=True)  # few, once they are rounded
        texts = [percent(share) for share in distinct.tolist()]
        return [texts[index] for index in inverse.tolist()]

    values = tree.values_at(nodes)
    if not is_weighted(tree, model):
        return Shares(values, spelled(values), None)
    if factors is None or not _gives_rows(tree, factors):
        return Shares(values, None, spelled(values))
    counts = np.rint(_counts(tree.weighted_n_node_samples[nodes], values, factors))
    mix = counts / tree.n_node_samples[nodes, None]
    return Shares(mix, spelled(mix), spelled(values))
