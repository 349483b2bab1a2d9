"""The classes' shares in a tree's nodes: as observed where that is known, and else as weighted."""

from typing import NamedTuple

import numpy as np

from ..tree.structure import Tree
from .wording import percent


def _counts(tree: Tree, factors: np.ndarray | None) -> np.ndarray | None:
    """Each node's rows of each class, if undoing the class `factors` gives whole rows back.

    It does not if rows had weights of their own, or were drawn more than once for a forest.
    """
    counts = tree.weighted_n_node_samples[:, None]
    if not tree.is_regression:
        counts = counts * tree.value[:, 0]
    if factors is not None:
        counts = counts / np.where(factors > 0, factors, 1)
    whole = np.rint(counts)
    fits = np.allclose(counts, whole, 1e-9, 1e-6) and (whole.sum(1) == tree.n_node_samples).all()
    return whole if fits else None


def is_weighted(tree: Tree) -> bool:
    """Whether the tree's own means and shares differ from those of its rows."""
    return _counts(tree, None) is None


class Shares(NamedTuple):
    """For some nodes. The texts are about the class that each node predicts."""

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


def shares_of(tree: Tree, nodes: np.ndarray, factors: np.ndarray | None) -> Shares:
    """`factors` are the class weights that the tree was grown with."""

    def spelled(mix: np.ndarray) -> list[str]:
        own = mix[np.arange(len(nodes)), tree.majority[nodes]]
        distinct, inverse = np.unique(own, return_inverse=True)
        texts = [percent(share) for share in distinct.tolist()]
        return [texts[index] for index in inverse.tolist()]

    values = tree.value[nodes, 0]
    if not is_weighted(tree):
        return Shares(values, spelled(values), None)
    counts = None if factors is None else _counts(tree, factors)
    if counts is None:
        return Shares(values, None, spelled(values))
    mix = counts[nodes] / tree.n_node_samples[nodes, None]
    return Shares(mix, spelled(mix), spelled(values))
