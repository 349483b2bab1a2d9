# A bitonic sorting network for 32-bit keys, a vector at a time.
#
# Every comparison puts the lower key first. The keys past the end would be the highest and never
# move, so the comparisons with them are left out, and the length need not be a power of two.

from libc.stdint cimport uint32_t

from common.base cimport intp
from simd.simd cimport (
    LANES, Ints, blend, higher, inlined, load, load_first, lower, spread, store, store_first,
    swap_lanes,
)

cdef enum:
    BITONIC_KEYS = 4096  # the most that it takes; with narrow vectors the radix sort wins sooner


cdef inline inlined order_lanes(Ints* keys, int distance, unsigned upper) noexcept nogil:
    """Compare each lane i with lane i ^ `distance`. The `upper` lanes take the higher keys."""
    cdef Ints others = swap_lanes(keys[0], distance)
    if distance < LANES:
        keys[0] = blend(upper, higher(keys[0], others), lower(keys[0], others))


cdef inline inlined sort_lanes(Ints* keys) noexcept nogil:
    order_lanes(keys, 1, 0xAAAA)
    order_lanes(keys, 3, 0xCCCC)
    order_lanes(keys, 1, 0xAAAA)
    if LANES >= 8:
        order_lanes(keys, 7, 0xF0F0)
        merge_lanes(keys, 4)
    if LANES >= 16:
        order_lanes(keys, 15, 0xFF00)
        merge_lanes(keys, 8)


cdef inline inlined merge_lanes(Ints* keys, int length) noexcept nogil:
    """Sort each run of `length` lanes, which must be bitonic."""
    if length > 8:
        order_lanes(keys, 8, 0xFF00)
    if length > 4:
        order_lanes(keys, 4, 0xF0F0)
    order_lanes(keys, 2, 0xCCCC)
    order_lanes(keys, 1, 0xAAAA)


cdef inline inlined order_vectors(Ints* low, Ints* high, int mirror) noexcept nogil:
    cdef Ints one = low[0], other = swap_lanes(high[0], mirror)
    low[0], high[0] = lower(one, other), swap_lanes(higher(one, other), mirror)


cdef inline void bitonic_sort(uint32_t* keys, intp count) noexcept nogil:
    cdef Ints[BITONIC_KEYS / LANES] vectors
    cdef intp i, distance, half = 1, last = (count - 1) // LANES
    for i in range(last):
        vectors[i] = load(keys + i * LANES)
    vectors[last] = load_first(keys + last * LANES, count - last * LANES, spread(0xFFFFFFFFU))
    for i in range(last + 1):
        sort_lanes(&vectors[i])
    while half <= last:  # merge sorted runs of `half` vectors
        i = half
        while i <= last:
            order_vectors(&vectors[i ^ (2 * half - 1)], &vectors[i], LANES - 1)
            i = (i + 1) | half
        distance = half >> 1
        while distance:
            i = distance
            while i <= last:
                order_vectors(&vectors[i - distance], &vectors[i], 0)
                i = (i + 1) | distance
            distance >>= 1
        for i in range(last + 1):
            merge_lanes(&vectors[i], LANES)
        half *= 2
    for i in range(last):
        store(keys + i * LANES, vectors[i])
    store_first(keys + last * LANES, count - last * LANES, vectors[last])
