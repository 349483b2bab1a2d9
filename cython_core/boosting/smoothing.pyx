"""Shrinking each split of a boosted tree by as much as chance could explain it."""

cimport numpy as cnp

from common.base cimport intp, reserve
from tree.nodes cimport Tree, payload_of, view_tree

cnp.import_array()

cdef struct Sums:
    double gradient
    double hessian
    double step
    double smoothed


def smooth_steps(model, double[::1] steps, const double[::1] hessians, double l2, double noise):
    """Change the leaves' Newton `steps` in place.

    From the root down, a child moves from its parent's step towards its own by the share
    gain / (gain + noise) of their difference.
    """
    cdef Tree tree = view_tree(model)
    cdef list keep = []
    cdef Sums* nodes = <Sums*>reserve(keep, tree.n_nodes * sizeof(Sums))
    cdef Sums* node
    cdef Sums* left
    cdef Sums* right
    cdef double gain
    cdef intp at, leaf
    for at in range(tree.n_nodes - 1, -1, -1):
        node = nodes + at
        if tree.nodes[at].skip < 0:
            leaf = payload_of(&tree.nodes[at])
            node.gradient, node.hessian = steps[leaf] * (hessians[leaf] + l2), hessians[leaf]
        else:
            left, right = node + 1, node + 1 + tree.nodes[at].skip
            node.gradient = left.gradient + right.gradient
            node.hessian = left.hessian + right.hessian
        node.step = node.smoothed = node.gradient / (node.hessian + l2)
    for at in range(tree.n_nodes):
        node = nodes + at
        if tree.nodes[at].skip < 0:
            steps[payload_of(&tree.nodes[at])] = node.smoothed
            continue
        left, right = node + 1, node + 1 + tree.nodes[at].skip
        gain = left.gradient * left.step + right.gradient * right.step - node.gradient * node.step
        gain = gain / (gain + noise) if gain > 0 else 0
        left.smoothed = node.smoothed + gain * (left.step - node.step)
        right.smoothed = node.smoothed + gain * (right.step - node.step)
