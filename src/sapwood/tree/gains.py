"""What a fitted tree's splits gain."""

from collections.abc import Iterable

import numpy as np

from .structure import Tree


def split_gains(tree: Tree, risk: np.ndarray) -> np.ndarray:
    """What each split lowers a risk by, with what is only rounding set to 0."""
    gain = tree.drop_at_splits(risk)
    gain[gain <= 1e-12 * risk] = 0
    return gain


def level_charges(tree: Tree, gains: np.ndarray) -> np.ndarray:
    """The part of each split's gain that `level_penalty` puts down to noise."""
    charges = np.zeros(tree.node_count)
    if tree.charges.any():
        charges[tree.is_categorical] = tree.charges * gains[tree.is_categorical]
    return charges


def feature_gains(tree: Tree) -> np.ndarray:
    """The impurity that each feature removes. An oblique split's terms share it equally."""
    gain = split_gains(tree, tree.risk())
    plain = tree.is_split & ~tree.is_oblique
    totals = np.bincount(tree.feature[plain], gain[plain], tree.n_features).astype(float)
    for node in np.flatnonzero(tree.is_oblique).tolist():
        features = [term.feature for term in tree.rule(node).terms]
        totals[features] += gain[node] / len(features)
    return totals


def summed_gains(trees: Iterable[Tree]) -> np.ndarray:
    """What each feature gains in boosted trees, of which each counts by its weight."""
    return np.sum([feature_gains(tree) * tree.leaf_weights.sum() for tree in trees], axis=0)
