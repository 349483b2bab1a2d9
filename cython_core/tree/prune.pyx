"""The sums behind every way of sizing a tree. Each takes a risk or a loss per node."""

import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t

from common.base cimport intp, reserve
from common.heap cimport Item, merge, without_top
from criteria.row_loss cimport (
    BRIER, ERROR, ClassPrediction, class_loss, class_prediction, find_loss, quantity_loss,
)
from tree.decision cimport Decision, view_decision
from tree.nodes cimport Node, Tree, view_tree

cnp.import_array()

# Splits that collapse together. Their priority is their α: gain per split.
cdef struct Link:
    Item item
    double gain
    intp splits


def collapse_alphas(model, const double[::1] gain):
    """The lowest α at which each split is pruned away; 0 for a leaf.

    From the leaves up, a split takes in the links below it that are stronger than it is, since
    they cannot outlast it. What it has then, gain per split, is its α_eff. An ancestor that
    collapses sooner takes it along.
    """
    cdef Tree tree = view_tree(model)
    cdef list keep = []
    cdef double[::1] alpha = np.zeros(tree.n_nodes)
    cdef Link* link = <Link*>reserve(keep, (tree.n_nodes // 2 + 1) * sizeof(Link))
    cdef Item** stack = <Item**>reserve(keep, (tree.n_nodes // 2 + 2) * sizeof(Item*))
    cdef Item* below
    cdef intp at, right, height = 0
    with nogil:
        for at in range(tree.n_nodes - 1, -1, -1):
            if tree.nodes[at].skip < 0:
                stack[height] = NULL
                height += 1
                continue
            height -= 1
            below = merge(stack[height], stack[height - 1])
            link[0] = Link(Item(gain[at], 0, NULL, NULL), gain[at], 1)
            while below != NULL and below.priority > link.item.priority:
                link.gain += (<Link*>below).gain
                link.splits += (<Link*>below).splits
                link.item.priority = link.gain / link.splits
                below = without_top(below)
            alpha[at], link.item.one = link.item.priority, below
            stack[height - 1] = &link.item
            link += 1
        for at in range(tree.n_nodes):
            if tree.nodes[at].skip >= 0:
                right = at + 1 + tree.nodes[at].skip
                alpha[at + 1] = min(alpha[at + 1], alpha[at])
                alpha[right] = min(alpha[right], alpha[at])
    return alpha.base


def splits_worth_keeping(model, const double[::1] loss, const double[::1] price):
    """The splits of the smallest subtree with the least loss at its leaves plus price of splits."""
    cdef Tree tree = view_tree(model)
    cdef double[::1] best = np.array(loss)
    cdef uint8_t[::1] kept = np.zeros(tree.n_nodes, np.uint8)
    cdef double below
    cdef intp at
    for at in range(tree.n_nodes - 1, -1, -1):
        if tree.nodes[at].skip >= 0:
            below = best[at + 1] + best[at + 1 + tree.nodes[at].skip] + price[at]
            if below < best[at] * (1 - 1e-11):
                best[at], kept[at] = below, 1
    return kept.base.view(bool)


cdef class Knapsack:
    """The subtree of least risk plus price of splits, for each number of leaves up to `most`."""

    cdef Tree tree
    cdef object model
    cdef int64_t[::1] start
    cdef int32_t[::1] size, to_left
    cdef double[::1] least

    def __init__(
        self, model, const double[::1] risk, const double[::1] price, const int64_t[::1] depth,
        intp most,
    ):
        cdef Tree tree = view_tree(model)
        cdef intp at, right, total = 0
        self.tree, self.model = tree, model
        self.start = np.zeros(tree.n_nodes, np.int64)
        self.size = np.ones(tree.n_nodes, np.int32)
        for at in range(tree.n_nodes - 1, -1, -1):
            if tree.nodes[at].skip >= 0:
                right = at + 1 + tree.nodes[at].skip
                self.size[at] = max(1, min(self.size[at + 1] + self.size[right], most - depth[at]))
            self.start[at] = total
            total += self.size[at]
        self.least, self.to_left = np.full(total, INFINITY), np.zeros(total, np.int32)
        for at in range(tree.n_nodes - 1, -1, -1):
            self.least[self.start[at]] = risk[at]
            if self.size[at] > 1:
                self.combine(at, price[at])

    cdef int combine(self, intp at, double price) except -1:
        """Place p of a node's table is for p + 1 leaves. Ties give the left child more."""
        cdef intp i, j, left = at + 1, right = at + 1 + self.tree.nodes[at].skip
        cdef const double* ones = &self.least[self.start[left]]
        cdef const double* others = &self.least[self.start[right]]
        cdef double* least = &self.least[self.start[at]] + 1
        cdef int32_t* to_left = &self.to_left[self.start[at]] + 1
        cdef double total
        for i in range(min(self.size[left], self.size[at] - 1) - 1, -1, -1):
            for j in range(min(self.size[right], self.size[at] - 1 - i)):
                total = ones[i] + price + others[j]
                if total * (1 + 1e-12) < least[i + j]:
                    least[i + j], to_left[i + j] = total, <int32_t>(i + 1)
            if i & 255 == 255:
                PyErr_CheckSignals()
        return 0

    @property
    def risks(self):
        """The least risk plus price with 1, 2, 3 ... leaves."""
        return np.array(self.least[self.start[0]:])

    def splits(self, intp leaves):
        """The nodes that are split in the best subtree of that many leaves, or of all it has."""
        cdef list found = [], waiting = [(0, min(leaves, self.size[0]))]
        cdef intp at, share
        while waiting:
            at, leaves = waiting.pop()
            if 1 < leaves <= self.size[at]:
                share = self.to_left[self.start[at] + leaves - 1]
                found.append(at)
                waiting += [(at + 1, share), (at + 1 + self.tree.nodes[at].skip, leaves - share)]
        return np.array(found, np.int64)


def held_out_losses(
    model, const double[:, ::1] value, const int64_t[::1] decisions, const int64_t[::1] leaves,
    const double[::1] target, const double[::1] weight, const double[::1] exposure, str scoring,
    costs, double unit,
):
    """What the rows would lose at each node on their paths: Σ w·loss, Σ w·loss² and Σ w·wrong.

    Without a `model`, a path is its leaf alone. For classes `target` holds class numbers, with -1
    for a label that the tree does not know. A regression's errors are measured in `unit`.
    """
    cdef const Node* nodes = NULL if model is None else view_tree(model).nodes
    cdef Decision decision = view_decision(value.shape[1], costs)
    cdef double[:, ::1] sums = np.zeros((len(value), 3))
    cdef int kind = find_loss(scoring)
    cdef double[::1] squares = np.einsum("ij,ij->i", value, value) if kind == BRIER else None
    cdef double loss, wrong = 0, scale = 1 / unit
    cdef ClassPrediction prediction
    cdef intp i, at, skip
    with nogil:
        for i in range(leaves.shape[0]):
            at = leaves[i] if nodes == NULL else 0
            while True:
                if kind < ERROR:
                    loss = quantity_loss(kind, target[i], value[at, 0], 1, scale)
                else:
                    prediction = class_prediction(
                        decision, &value[at, 0], squares[at] if kind == BRIER else 0,
                        <intp>target[i], decisions[at],
                    )
                    loss, wrong = class_loss(kind, prediction), prediction.wrong
                sums[at, 0] += weight[i] * loss
                sums[at, 1] += weight[i] * exposure[i] * loss * loss
                sums[at, 2] += weight[i] * wrong
                if at == leaves[i]:
                    break
                skip = nodes[at].skip
                at += 1 + (skip & -<intp>(leaves[i] > at + skip))
    return sums.base
