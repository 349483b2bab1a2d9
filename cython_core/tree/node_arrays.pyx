"""What a tree's inner nodes hold, worked out from its leaves."""

import numpy as np

cimport numpy as cnp
from libc.math cimport log2
from libc.stdint cimport int32_t, int64_t, uint8_t

from common.base cimport intp
from criteria.row_loss cimport SQUARED_ERROR, find_loss, quantity_loss
from tree.decision cimport Decision, decide, expected_cost, view_decision
from tree.nodes cimport Tree, payload_of, view_tree

cnp.import_array()

NODE = np.dtype([("threshold", "<f8"), ("skip", "<i4"), ("code", "<u4")])
SURROGATE = np.dtype([*NODE.descr, ("agreement", "<f8"), ("adjusted", "<f8")])


def add_up(model, str loss_name):
    """Each node's rows, weight, value and, for regression, impurity: its mean loss by that name.

    The loss must be one whose best prediction is the mean.
    """
    cdef Tree tree = view_tree(model)
    cdef const int32_t[::1] leaf_rows = model.leaf_rows
    cdef const double[::1] leaf_weights = model.leaf_weights
    cdef const double[::1] leaf_variances = model.leaf_variances
    cdef const double[:, ::1] leaf_values = model.leaf_values
    cdef intp at, left, right, leaf, k, width = leaf_values.shape[1]
    cdef bint regression = len(leaf_variances) > 0
    cdef int64_t[::1] rows = np.empty(tree.n_nodes, np.int64)
    cdef double[::1] weight = np.empty(tree.n_nodes)
    cdef double[::1] impurity = np.empty(tree.n_nodes if regression else 0)
    cdef double[:, ::1] value = np.empty((tree.n_nodes, width))
    cdef int loss = find_loss(loss_name)
    cdef double one, other, step, between
    with nogil:
        for at in range(tree.n_nodes - 1, -1, -1):
            if tree.nodes[at].skip < 0:
                leaf = payload_of(&tree.nodes[at])
                rows[at], weight[at] = leaf_rows[leaf], leaf_weights[leaf]
                for k in range(width):
                    value[at, k] = leaf_values[leaf, k]
                if regression:
                    impurity[at] = leaf_variances[leaf]
                continue
            left, right = at + 1, at + 1 + tree.nodes[at].skip
            rows[at], weight[at] = rows[left] + rows[right], weight[left] + weight[right]
            one, other = weight[left] / weight[at], weight[right] / weight[at]
            if regression:
                step = value[right, 0] - value[left, 0]
                value[at, 0] = value[left, 0] + other * step
                if loss == SQUARED_ERROR:  # without the rounding of the mean
                    between = one * other * step * step
                else:
                    between = quantity_loss(loss, value[left, 0], value[at, 0], one, 1)
                    between += quantity_loss(loss, value[right, 0], value[at, 0], other, 1)
                impurity[at] = one * impurity[left] + other * impurity[right] + between
            else:
                for k in range(width):
                    value[at, k] = one * value[left, k] + other * value[right, k]
    return rows.base, weight.base, value.base, impurity.base


def drops(model, const double[::1] amount):
    """Each split's amount less its children's; 0 for leaves."""
    cdef Tree tree = view_tree(model)
    cdef double[::1] drop = np.zeros(tree.n_nodes)
    cdef intp at
    with nogil:
        for at in range(tree.n_nodes):
            if tree.nodes[at].skip >= 0:
                drop[at] = amount[at] - amount[at + 1] - amount[at + 1 + tree.nodes[at].skip]
    return drop.base


def class_impurities(const double[:, ::1] shares, str criterion):
    """Gini, entropy in bits or misclassification, of each row of class shares."""
    cdef double[::1] impurity = np.empty(shares.shape[0])
    cdef bint gini = criterion == "gini", error = criterion == "misclassification"
    if not (gini or error or criterion == "entropy"):
        raise ValueError(f"the core has no impurity {criterion!r}")
    cdef double total, before, share
    cdef intp at, k
    with nogil:
        for at in range(shares.shape[0]):
            total = before = 0
            for k in range(shares.shape[1]):
                share = shares[at, k]
                if gini:
                    total += 2 * share * before
                    before += share
                elif error:  # everything but the largest share, added without cancelling
                    total += min(share, before)
                    before = max(share, before)
                elif 0 < share < 1:
                    total -= share * log2(share)
            impurity[at] = total
    return impurity.base


def decisions(const double[:, ::1] shares, costs=None):
    """The class that each row of shares predicts: the most probable, or the cheapest by `costs`."""
    cdef Decision decision = view_decision(shares.shape[1], costs)
    cdef int64_t[::1] first = np.empty(shares.shape[0], np.int64)
    cdef intp at
    with nogil:
        for at in range(shares.shape[0]):
            first[at] = decide(decision, &shares[at, 0])
    return first.base


def expected_costs(const double[:, ::1] shares, costs):
    """That of each row's decision."""
    cdef Decision decision = view_decision(shares.shape[1], costs)
    cdef double[::1] least = np.empty(shares.shape[0])
    cdef intp at
    with nogil:
        for at in range(shares.shape[0]):
            least[at] = expected_cost(decision, &shares[at, 0], decide(decision, &shares[at, 0]))
    return least.base


def lineage(model):
    """Each node's parent (-1 for the root) and depth."""
    cdef Tree tree = view_tree(model)
    cdef int64_t[::1] parent = np.full(tree.n_nodes, -1), depth = np.zeros(tree.n_nodes, np.int64)
    cdef intp at, right
    for at in range(tree.n_nodes):
        if tree.nodes[at].skip >= 0:
            right = at + 1 + tree.nodes[at].skip
            parent[at + 1] = parent[right] = at
            depth[at + 1] = depth[right] = depth[at] + 1
    return parent.base, depth.base


def paths(const int64_t[::1] parent, const int64_t[::1] leaves, const int64_t[::1] ends):
    """The nodes from the root to each of `leaves`, end to end; path i stops at ends[i]."""
    cdef int64_t[::1] nodes = np.empty(ends[len(ends) - 1] if len(ends) else 0, np.int64)
    cdef intp i, at, place
    with nogil:
        for i in range(leaves.shape[0]):
            at, place = leaves[i], ends[i]
            while at >= 0:
                place -= 1
                nodes[place], at = at, parent[at]
    return nodes.base


def reachable(model, const uint8_t[::1] splits):
    """The nodes that remain when only `splits` keep their children."""
    cdef Tree tree = view_tree(model)
    cdef uint8_t[::1] kept = np.zeros(tree.n_nodes, np.uint8)
    cdef intp at
    kept[0] = 1
    for at in range(tree.n_nodes):
        if kept[at] and splits[at] and tree.nodes[at].skip >= 0:
            kept[at + 1] = kept[at + 1 + tree.nodes[at].skip] = 1
    return kept.base.view(bool)
