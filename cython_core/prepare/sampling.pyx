"""Random draws that depend on the seed alone, so that a saved forest can draw its bags again."""

import numpy as np

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from common.base cimport intp, next_random, random_below


def spawn_seed(uint64_t seed, uint64_t position):
    """The seed of the tree or round at that position."""
    cdef uint64_t state = next_random(&seed) + position * 0xD1342543DE82EF95ULL
    return next_random(&state)


def draw_bag(uint64_t seed, intp n, intp size, const double[::1] odds):
    """How often each of n rows comes up in `size` draws, and the rows that do.

    `odds`, unless empty, holds each row's chance beside that of the likeliest row.
    No row may expect more than a few draws.
    """
    cdef uint8_t[::1] counts = np.zeros(n, np.uint8)
    cdef uint32_t[::1] rows = np.empty(n + 1, np.uint32)
    cdef intp _, i, kept = 0
    with nogil:
        for _ in range(size):
            i = random_below(&seed, n)
            while odds.shape[0] and (next_random(&seed) >> 11) * 2.0**-53 >= odds[i]:
                i = random_below(&seed, n)
            counts[i] += 1
        for i in range(n):
            rows[kept] = <uint32_t>i
            kept += counts[i] > 0
    return counts.base, rows.base[:kept]


def draw_subset(uint64_t seed, intp n, intp size):
    """`size` of n rows without replacement, and the others; both rising."""
    cdef uint32_t[::1] chosen = np.empty(size + 1, np.uint32)
    cdef uint32_t[::1] others = np.empty(n - size + 1, np.uint32)
    cdef intp i, kept = 0
    with nogil:
        for i in range(n):
            chosen[kept] = others[i - kept] = <uint32_t>i
            kept += random_below(&seed, n - i) < size - kept
    return chosen.base[:size], others.base[:n - size]
