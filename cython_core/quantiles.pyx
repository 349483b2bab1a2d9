"""Quantiles of the training targets that share a leaf with each row."""

import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint8_t, uint32_t

from base cimport Sorters, find_sorters, intp, sort_keys

cnp.import_array()


def leaf_quantiles(
    const int64_t[:, ::1] leaves, const int64_t[::1] starts, const double[::1] leaf_weights,
    const uint32_t[::1] members, const uint8_t[::1] draws,
    const double[::1] targets, const double[::1] weights, const double[::1] quantiles,
):
    """The least target at which each row's share of weight reaches each of the rising quantiles.

    `leaves` numbers the leaves of all trees in one series. Leaf l holds members[starts[l] :
    starts[l + 1]], which are positions in the rising `targets`, each drawn `draws` times.
    """
    cdef Sorters sorters = find_sorters()
    cdef double[:, ::1] out = np.empty((leaves.shape[0], quantiles.shape[0]))
    cdef double[::1] share = np.zeros(targets.shape[0])
    cdef uint32_t[::1] met = np.empty(targets.shape[0] + 1, np.uint32)
    cdef uint8_t[::1] seen = np.zeros(targets.shape[0], np.uint8)
    cdef intp i, j, q, tree, leaf, member, count
    cdef double below
    for i in range(leaves.shape[0]):
        PyErr_CheckSignals()
        count = q = 0
        below = 0
        for tree in range(leaves.shape[1]):
            leaf = leaves[i, tree]
            for j in range(starts[leaf], starts[leaf + 1]):
                met[count] = member = members[j]
                count += not seen[member]
                seen[member] = 1
                share[member] += draws[j] * weights[member] / leaf_weights[leaf]
        sort_keys(&sorters, &met[0], count)
        for j in range(count):
            below += share[met[j]] / leaves.shape[1]
            share[met[j]], seen[met[j]] = 0, 0
            while q < quantiles.shape[0] and (below >= quantiles[q] - 1e-12 or j == count - 1):
                out[i, q] = targets[met[j]]
                q += 1
    return out.base
