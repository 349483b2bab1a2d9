"""Quantiles of the training targets that share a leaf with each row."""

import numpy as np

from . import tuning

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from common.base cimport intp, prefetch
from common.sorting cimport Sorter, find_sorter, sort_keys

cnp.import_array()

cdef double SLACK = 1e-12  # what a sum of shares may fall short by, from rounding

cdef enum:
    SEARCH_COST = 24  # of searching one leaf for one quantile, in targets merged


cdef inline intp first_above(const uint32_t* ranks, intp start, intp stop, intp rank) noexcept:
    while start < stop:
        if ranks[(start + stop) // 2] <= rank:
            start = (start + stop) // 2 + 1
        else:
            stop = (start + stop) // 2
    return start


@cython.final
cdef class LeafTargets:
    """The distribution of the target in each leaf, worked out when a row first reaches it.

    The leaves of all trees are numbered in one series. Leaf l holds the training rows
    rows[starts[l] : starts[l + 1]], each drawn `draws` times. A training row has a weight, and the
    rank of its target among the rising, distinct `targets`.
    """

    cdef const int64_t[::1] starts
    cdef const uint32_t[::1] rows
    cdef const uint8_t[::1] draws
    cdef const intp[::1] row_ranks
    cdef const double[::1] weights, targets
    cdef Sorter sorter
    # From a leaf's start on: its `lengths` distinct ranks, rising, and its share up to each
    cdef uint32_t[::1] lengths, ranks
    cdef double[::1] shares
    # Scratch
    cdef uint64_t[::1] keys
    cdef uint32_t[::1] met
    cdef uint8_t[::1] seen
    cdef double[::1] merged

    def __init__(self, starts, rows, draws, row_ranks, weights, targets):
        self.starts, self.rows, self.draws = starts, rows, draws
        self.row_ranks, self.weights, self.targets = row_ranks, weights, targets
        self.sorter = find_sorter(tuning.numpy_sorts)
        self.lengths = np.zeros(len(starts) - 1, np.uint32)
        self.ranks, self.shares = np.empty(len(rows), np.uint32), np.empty(len(rows))
        self.keys = np.empty(np.diff(starts).max() + 1, np.uint64)
        self.met = np.empty(len(targets) + 1, np.uint32)
        self.seen, self.merged = np.zeros(len(targets), np.uint8), np.zeros(len(targets))

    cdef void describe(self, intp leaf) noexcept:
        cdef intp start = self.starts[leaf], count = self.starts[leaf + 1] - start
        cdef intp i, member, stop = start
        cdef double total = 0
        if count == 1:
            self.ranks[start], self.shares[start] = self.row_ranks[self.rows[start]], 1
            self.lengths[leaf] = 1
            return
        for i in range(count):
            self.keys[i] = <uint64_t>self.row_ranks[self.rows[start + i]] << 32 | i
        sort_keys(self.sorter, &self.keys[0], count)
        for i in range(count):
            member = start + <uint32_t>self.keys[i]
            total += self.draws[member] * self.weights[self.rows[member]]
            stop += i == 0 or self.keys[i] >> 32 != self.keys[i - 1] >> 32
            self.ranks[stop - 1], self.shares[stop - 1] = self.keys[i] >> 32, total
        for i in range(start, stop):
            self.shares[i] /= total
        self.lengths[leaf] = <uint32_t>(stop - start)

    cdef void merge(
        self, const int64_t* leaves, intp n_trees, const double* wanted, intp n_wanted, double* out
    ) noexcept:
        """Pool the leaves' targets, and read off every quantile."""
        cdef intp j, tree, start, rank, count = 0, q = 0
        cdef double below
        for tree in range(n_trees):
            start, below = self.starts[leaves[tree]], 0
            for j in range(start, start + self.lengths[leaves[tree]]):
                self.met[count] = rank = self.ranks[j]
                count += not self.seen[rank]
                self.seen[rank] = 1
                self.merged[rank] += self.shares[j] - below
                below = self.shares[j]
        sort_keys(self.sorter, &self.met[0], count)
        below = 0
        for j in range(count):
            rank = self.met[j]
            below += self.merged[rank] / n_trees
            self.merged[rank], self.seen[rank] = 0, 0
            while q < n_wanted and (below >= wanted[q] - SLACK or j == count - 1):
                out[q] = self.targets[rank]
                q += 1

    cdef double search(self, const int64_t* leaves, intp n_trees, double quantile) noexcept:
        """Bisect the targets for one quantile, in time that hardly grows with the leaves."""
        cdef intp tree, start, stop, middle, low = 0, high = self.targets.shape[0] - 1
        cdef double below
        while low < high:
            middle, below = (low + high) // 2, 0
            for tree in range(n_trees):
                start = self.starts[leaves[tree]]
                stop = first_above(
                    &self.ranks[0], start, start + self.lengths[leaves[tree]], middle
                )
                below += self.shares[stop - 1] if stop > start else 0
            if below > 0 and below / n_trees >= quantile - SLACK:
                high = middle
            else:
                low = middle + 1
        return self.targets[low]

    def quantiles(self, const int64_t[:, ::1] leaves, const double[::1] wanted):
        """The least target at which each row's share of weight reaches each rising quantile."""
        cdef intp n_trees = leaves.shape[1], n_wanted = wanted.shape[0], i, q, tree, leaf, count
        cdef double[:, ::1] out = np.empty((leaves.shape[0], n_wanted))
        cdef uint8_t[::1] reached = np.zeros(self.lengths.shape[0], np.uint8)
        for i in range(leaves.shape[0]):
            for tree in range(n_trees):
                reached[leaves[i, tree]] = 1
        for leaf in range(reached.shape[0]):  # in the order in which they lie in memory
            if reached[leaf] and not self.lengths[leaf]:
                self.describe(leaf)
                if self.starts[leaf + 1] - self.starts[leaf] > 1000:
                    PyErr_CheckSignals()
        for i in range(leaves.shape[0] if n_wanted else 0):
            PyErr_CheckSignals()
            count = 0
            for tree in range(n_trees):
                leaf = leaves[i, tree]
                count += self.lengths[leaf]
                prefetch(&self.ranks[0] + self.starts[leaf])
                prefetch(&self.shares[0] + self.starts[leaf])
            if count <= SEARCH_COST * n_trees * n_wanted:
                self.merge(&leaves[i, 0], n_trees, &wanted[0], n_wanted, &out[i, 0])
            else:
                for q in range(n_wanted):
                    out[i, q] = self.search(&leaves[i, 0], n_trees, wanted[q])
        return out.base
