"""Prediction with many summed trees, by testing each split on a bitmap of 512 rows at once.

Trees share most of their thresholds, so each test's bitmap is made once for a block of rows. The
rows that end in a given leaf or beyond it then follow from two bitmaps made before. Bit b of the
Gray code of a leaf's number flips at the leaves whose lowest set bit is b, so XOR gathers each
row's code. A split costs about as much for the block as walking it costs for four rows.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from common.base cimport bit_length, intp, reserve
from common.columns cimport Column, copy_cells, view_columns
from inference.bitmap_layout cimport ALL_ROWS, TOGETHER, BitmapTree, Feature, Layout, Split, lay_out
from simd.simd cimport LANES, Ints, inlined, load, spread, store

cnp.import_array()

cdef enum:
    BYTES = 64  # of a bitmap. Row r is bit r // BYTES of byte r % BYTES
    BLOCK = 8 * BYTES
    VECTOR = 4 * LANES  # bytes
    ROWS_AT_A_TIME = 128  # whose cells stay in the cache from one feature to the next

cdef struct Bitmap:
    uint8_t[BYTES] bytes


cdef inline void rank_values(
    const double* values, intp n, const double* thresholds, intp count, int32_t* ranks
) noexcept nogil:
    """The number of thresholds below each value, by eight binary searches abreast."""
    cdef const double* place[8]
    cdef intp i, j, half, left
    for i in range(0, n, 8):
        for j in range(8):
            place[j] = thresholds
        left = count
        while left > 1:
            half = left >> 1
            for j in range(8):
                place[j] += half & -<intp>(place[j][half] < values[i + j])
            left -= half
        for j in range(8):
            ranks[i + j] = <int32_t>(place[j] - thresholds + (place[j][0] < values[i + j]))


cdef inline void mark_rows(
    const Feature* feature, const double* values, intp first_row, intp n, Bitmap* bitmaps
) noexcept nogil:
    """Put each row in the bitmap of its rank or level."""
    cdef int32_t[ROWS_AT_A_TIME] ranks
    cdef int32_t last = <int32_t>feature.count
    cdef intp i, row
    if feature.by_level:
        for i in range(n):
            ranks[i] = <int32_t>(values[i] if 0 <= values[i] < last else last)
    else:
        rank_values(values, n, feature.thresholds, last - 1, ranks)
        for i in range(n):
            ranks[i] = last if values[i] != values[i] else ranks[i]
    bitmaps += feature.first
    for i in range(n):
        row = first_row + i
        bitmaps[ranks[i]].bytes[row % BYTES] |= 1 << (row // BYTES)


cdef inline void* vector(const Bitmap* bitmap, intp at) noexcept nogil:
    return <void*>(bitmap.bytes + at * VECTOR)


cdef inline inlined flip(Ints* sums, const Bitmap* bitmap, Bitmap* out) noexcept nogil:
    """XOR a bitmap into `sums`, which stay in registers, and write them out."""
    cdef intp at
    for at in range(BYTES // VECTOR):
        sums[at] = sums[at] ^ load(vector(bitmap, at))
        store(vector(out, at), sums[at])


cdef void fill_bitmaps(
    const Layout* layout, const Column* source, intp start, intp count, double* cells,
    Bitmap* bitmaps,
) noexcept nogil:
    cdef const int32_t* subset = layout.subsets
    cdef const Feature* feature
    cdef Ints[16] sums  # enough for vectors of one lane
    cdef intp i, j, n, done = 0
    memset(bitmaps, 0, layout.n_bitmaps * sizeof(Bitmap))
    memset(&bitmaps[ALL_ROWS], 255, sizeof(Bitmap))
    while done < count:
        n = min(ROWS_AT_A_TIME, count - done)
        for i in range(layout.n_used):
            feature = &layout.features[i]
            copy_cells(&source[feature.index], start + done, NULL, n, cells, 1)
            mark_rows(feature, cells, done, n, bitmaps)
        done += n
    for i in range(layout.n_used):
        feature = &layout.features[i]
        memset(sums, 0, BYTES)
        for j in range(0 if feature.by_level else feature.count - 1, 0, -1):
            flip(sums, &bitmaps[feature.first + j], &bitmaps[feature.first + j])
    for i in range(layout.first_subset, layout.n_bitmaps):
        memset(sums, 0, BYTES)
        for j in range(1, subset[0] + 1):
            flip(sums, &bitmaps[subset[j]], &bitmaps[i])
        subset += subset[0] + 1


cdef inline inlined swap_bits(Ints* bits, int distance, uint32_t mask) noexcept nogil:
    """One of the three steps that transpose 8 by 8 bits, at each byte of eight vectors."""
    cdef Ints moved
    cdef int i
    for i in range(8):
        if not i & distance:
            moved = (bits[i] >> spread(distance) ^ bits[i + distance]) & spread(mask)
            bits[i + distance] = bits[i + distance] ^ moved
            bits[i] = bits[i] ^ moved << spread(distance)


cdef inline inlined gather_codes(
    const Bitmap* beyond, intp n_leaves, int lowest, uint8_t* codes
) noexcept nogil:
    """Eight bits of each row's code, from the `lowest` on."""
    cdef Ints[8] bits
    cdef intp at, bit, leaf
    for at in range(BYTES // VECTOR):
        for bit in range(8):
            bits[bit], leaf = spread(0), 1 << (lowest + bit)
            while leaf < n_leaves:
                bits[bit] = bits[bit] ^ load(vector(&beyond[leaf], at))
                leaf += 2 << (lowest + bit)
        swap_bits(bits, 1, 0x55555555)
        swap_bits(bits, 2, 0x33333333)
        swap_bits(bits, 4, 0x0F0F0F0F)
        for bit in range(8):
            store(codes + bit * BYTES + at * VECTOR, bits[bit])


cdef inline void find_leaves(
    const BitmapTree* tree, const Bitmap* bitmaps, Bitmap* beyond, uint16_t* codes
) noexcept nogil:
    """`beyond[l]` becomes the rows that end in leaf l or a later one."""
    cdef uint8_t[BLOCK] part
    cdef Split split
    cdef Ints right
    cdef intp i, at, n_leaves = tree.n_leaves
    memset(&beyond[n_leaves], 0, sizeof(Bitmap))
    for i in range(n_leaves - 1):
        split = tree.splits[i]
        for at in range(BYTES // VECTOR):
            right = load(vector(&bitmaps[split.right[0]], at))
            right = right ^ load(vector(&bitmaps[split.right[1]], at))
            right = right & load(vector(&beyond[split.low], at))
            store(vector(&beyond[split.middle], at), right | load(vector(&beyond[split.high], at)))
    gather_codes(beyond, n_leaves, 0, part)
    for i in range(BLOCK):
        codes[i] = part[i]
    if bit_length(n_leaves - 1) > 8:
        gather_codes(beyond, n_leaves, 8, part)
        for i in range(BLOCK):
            codes[i] |= <uint16_t>part[i] << 8


cdef void add_trees(
    const BitmapTree* trees, const Bitmap* bitmaps, Bitmap* beyond, intp count, double* sums
) noexcept nogil:
    """Add TOGETHER trees, in their order."""
    cdef uint16_t[TOGETHER][BLOCK] codes
    cdef const double* values[TOGETHER]
    cdef double total
    cdef intp i, j
    for j in range(TOGETHER):
        find_leaves(&trees[j], bitmaps, beyond, codes[j])
        values[j] = trees[j].values
    for i in range(count):
        total = sums[i]
        for j in range(TOGETHER):
            total += values[j][codes[j][i]]
        sums[i] = total


@cython.final
cdef class BitmapPredictor:
    """Tree t adds to output t % n_outputs. None has surrogates, oblique splits or over 65,536
    leaves. It never changes once made, so any number of threads may use it."""

    cdef Layout layout
    cdef list keep

    def __init__(self, list trees, intp n_outputs):
        self.keep = []
        lay_out(&self.layout, trees, n_outputs, self.keep)

    def cycles(self, intp n_rows):
        """About what each of so many rows costs."""
        cdef const Layout* layout = &self.layout
        cdef intp n_trees = layout.per_output * layout.n_outputs
        cdef double block = (
            8 * layout.n_splits + 7 * layout.n_bitmaps + 3 * layout.subsets_size + 150 * n_trees
        )
        return block * 32 / VECTOR / min(n_rows, BLOCK) + n_trees + 14 * layout.n_used

    def add_leaves(self, columns, double[:, ::1] out, intp start, intp stop):
        """As Predictor.route with a float64 `out`."""
        cdef list keep = []
        cdef const Layout* layout = &self.layout
        cdef const Column* source = view_columns(columns, layout.n_features, keep)
        cdef Bitmap* bitmaps = <Bitmap*>reserve(keep, layout.n_bitmaps * sizeof(Bitmap))
        cdef Bitmap* beyond = <Bitmap*>reserve(keep, (layout.most_leaves + 1) * sizeof(Bitmap))
        cdef double[::1] sums = np.empty(BLOCK), cells = np.zeros(ROWS_AT_A_TIME)
        cdef intp i, k, count
        memset(beyond, 255, sizeof(Bitmap))
        with nogil:
            while start < stop:
                count = min(BLOCK, stop - start)
                fill_bitmaps(layout, source, start, count, &cells[0], bitmaps)
                for k in range(layout.n_outputs):
                    for i in range(count):
                        sums[i] = out[start + i, k]
                    for i in range(layout.per_output // TOGETHER):
                        add_trees(
                            &layout.trees[k * layout.per_output + i * TOGETHER], bitmaps, beyond,
                            count, &sums[0],
                        )
                    for i in range(count):
                        out[start + i, k] = sums[i]
                start += count
