# Summed trees in the form that bitmaps.pyx runs. A block of rows has a table of bitmaps, with a bit
# for each row, and every split's test is the XOR of two of them.

cimport numpy as cnp
from libc.stdint cimport int32_t, uint32_t, uint64_t

from common.base cimport bit_length, bits_of, data_of, intp, reserve
from tree.nodes cimport FEATURE, MISSING_LEFT, SUBSET, Node, Tree, payload_of, view_tree

cdef enum:
    NO_ROWS, ALL_ROWS  # the first two bitmaps
    TOGETHER = 4       # trees whose values are added in one pass

# Its bitmaps, from `first` on, are of the rows that have each level; or, for a number, of those
# that are above at least 0, 1, 2 ... of its thresholds. The last is of the rows that are missing.
cdef struct Feature:
    intp index
    bint by_level
    intp first
    intp count  # of bitmaps before the last
    const double* thresholds

cdef struct Split:
    uint32_t[2] right   # the bitmaps whose XOR is the rows that go right
    uint32_t low        # the leaves below it start here,
    uint32_t middle     # those on the right here,
    uint32_t high       # and they stop here

cdef struct BitmapTree:
    const Split* splits  # in preorder
    intp n_leaves
    const double* values  # by the Gray code of the leaf's number

cdef struct Layout:
    intp n_features, n_outputs, n_splits, n_bitmaps, most_leaves
    Feature* features  # those in use
    intp n_used
    int32_t* place_of  # by feature and `by_level`: its place in `features`, plus 1
    BitmapTree* trees  # output by output
    intp per_output    # a multiple of TOGETHER
    int32_t* subsets   # for each: how many levels' bitmaps it joins, and then their places
    intp subsets_size
    intp first_subset  # its bitmap; the others follow


cdef inline lay_out(Layout* layout, list trees, intp n_outputs, list keep):
    """Fill in a zeroed layout. Tree t adds to output t % n_outputs, and has no other rules than
    thresholds and subsets."""
    cdef list scratch = []
    layout.n_features, layout.n_outputs = trees[0].n_features, n_outputs
    layout.per_output = (len(trees) // n_outputs + TOGETHER - 1) // TOGETHER * TOGETHER
    for tree in trees:
        layout.n_splits += len(tree.nodes) // 2
        layout.most_leaves = max(layout.most_leaves, len(tree.nodes) // 2 + 1)
    layout.features = <Feature*>reserve(keep, 2 * layout.n_features * sizeof(Feature))
    layout.place_of = <int32_t*>reserve(keep, 2 * layout.n_features * sizeof(int32_t), True)
    cdef int32_t* numbers = <int32_t*>reserve(scratch, layout.n_splits * sizeof(int32_t))
    cdef int32_t* owners = <int32_t*>reserve(scratch, (layout.n_splits + 1) * sizeof(int32_t))
    cdef cnp.npy_intp size = layout.n_splits + 1
    cdef cnp.ndarray distinct = cnp.PyArray_EMPTY(1, &size, cnp.NPY_FLOAT64, 0)
    size = list_thresholds(layout, trees, numbers, owners, <double*>cnp.PyArray_DATA(distinct))
    number_bitmaps(layout, distinct[1 : size + 1], owners + 1, keep)
    for size in range(layout.n_splits):
        numbers[size] = owners[numbers[size]] if numbers[size] else 0
    fill_trees(layout, trees, numbers, keep)


cdef inline Feature* feature_of(Layout* layout, uint32_t code) noexcept:
    cdef int32_t* place = &layout.place_of[2 * (code & FEATURE) + (code & SUBSET != 0)]
    if not place[0]:
        layout.features[layout.n_used] = Feature(code & FEATURE, code & SUBSET != 0, 0, 0, NULL)
        layout.n_used += 1
        place[0] = <int32_t>layout.n_used
    return &layout.features[place[0] - 1]


cdef inline intp list_thresholds(
    Layout* layout, list trees, int32_t* numbers, int32_t* owners, double* distinct
) except -1:
    """Number each feature's distinct thresholds from 1, and each split by its own, or else 0."""
    cdef list scratch = []
    cdef int bits = bit_length(layout.n_splits) + 1
    cdef int32_t* seen = <int32_t*>reserve(scratch, sizeof(int32_t) << bits, True)  # a hash table
    cdef intp at, slot, owner, count = 0
    cdef const int32_t* levels
    cdef const Node* node
    cdef Feature* feature
    cdef uint64_t key
    cdef Tree view
    for tree in trees:
        view = view_tree(tree)
        for at in range(view.n_nodes):
            node = &view.nodes[at]
            if node.skip < 0:
                continue
            feature, numbers[0] = feature_of(layout, node.code), 0
            if feature.by_level:
                levels = view.levels + payload_of(node)
                feature.count = max(feature.count, (levels[levels[0]] >> 1) + 1)
                layout.subsets_size += 1 + levels[0]
            else:
                owner = feature - layout.features
                key = bits_of(node.threshold) + owner
                slot = (key ^ key >> 32) * 0x9E3779B97F4A7C15ULL >> (64 - bits)
                while seen[slot] and not (
                    distinct[seen[slot]] == node.threshold and owners[seen[slot]] == owner
                ):
                    slot = (slot + 1) & ((<intp>1 << bits) - 1)
                if not seen[slot]:
                    count, feature.count = count + 1, feature.count + 1
                    seen[slot], owners[count] = <int32_t>count, <int32_t>owner
                    distinct[count] = node.threshold
                numbers[0] = seen[slot]
            numbers += 1
    return count


cdef inline number_bitmaps(Layout* layout, cnp.ndarray distinct, int32_t* owners, list keep):
    """Replace each threshold's owner by the bitmap of the rows above it."""
    cdef const double* values = <double*>cnp.PyArray_DATA(distinct)
    cdef cnp.ndarray order = distinct.argsort()
    cdef const intp* rising = <intp*>cnp.PyArray_DATA(order)
    cdef Feature* feature
    cdef intp i, place
    layout.n_bitmaps = ALL_ROWS + 1
    for i in range(layout.n_used):
        feature = &layout.features[i]
        feature.first = layout.n_bitmaps
        layout.n_bitmaps += feature.count + (1 if feature.by_level else 2)
        feature.count = feature.count if feature.by_level else 1
    cdef double* thresholds = <double*>reserve(keep, layout.n_bitmaps * sizeof(double))
    for i in range(len(distinct)):
        feature = &layout.features[owners[rising[i]]]
        place, feature.thresholds = feature.first + feature.count, thresholds + feature.first
        thresholds[place - 1], owners[rising[i]] = values[rising[i]], <int32_t>place
        feature.count += 1
    layout.first_subset = layout.n_bitmaps


cdef inline fill_trees(Layout* layout, list trees, const int32_t* above, list keep):
    cdef intp n_trees = layout.per_output * layout.n_outputs, index, at, leaf
    cdef Split* split = <Split*>reserve(keep, layout.n_splits * sizeof(Split))
    cdef double* values = <double*>reserve(keep, 8 * (2 * layout.n_splits + len(trees) + 1))
    cdef int32_t* subset = <int32_t*>reserve(keep, layout.subsets_size * sizeof(int32_t))
    cdef uint32_t* highs = <uint32_t*>reserve(keep, 2 * layout.most_leaves * sizeof(uint32_t))
    cdef const double* own
    cdef const Node* node
    cdef Feature* feature
    cdef Tree view
    layout.trees = <BitmapTree*>reserve(keep, n_trees * sizeof(BitmapTree))
    values[0], layout.subsets = -0.0, subset  # which changes no sum, for trees that only fill up
    for index in range(n_trees):
        layout.trees[index] = BitmapTree(NULL, 1, values)
    values += 1
    for index, tree in enumerate(trees):
        view, leaf = view_tree(tree), 0
        highs[0] = <uint32_t>(view.n_nodes // 2 + 1)
        own = <double*>data_of(tree.leaf_values, cnp.NPY_FLOAT64, highs[0])
        at = index % layout.n_outputs * layout.per_output + index // layout.n_outputs
        layout.trees[at] = BitmapTree(split, highs[0], values)
        for at in range(view.n_nodes):
            node = &view.nodes[at]
            if node.skip < 0:
                values[leaf ^ leaf >> 1] = own[payload_of(node)]
                leaf += 1
                continue
            feature = feature_of(layout, node.code)
            split.low, split.middle, split.high = leaf, leaf + node.skip // 2 + 1, highs[at]
            highs[at + 1], highs[at + 1 + node.skip] = split.middle, split.high
            split.right[0], split.right[1] = above[0], feature.first + feature.count
            if feature.by_level:
                subset = list_unusual(view.levels + payload_of(node), node, feature, subset)
                split.right[0], split.right[1] = layout.n_bitmaps, ALL_ROWS
                layout.n_bitmaps += 1
            if node.code & MISSING_LEFT:
                split.right[1] = NO_ROWS
            split, above = split + 1, above + 1
        values += <intp>1 << bit_length(leaf - 1)
    layout.subsets_size = subset - layout.subsets


cdef inline int32_t* list_unusual(
    const int32_t* levels, const Node* node, const Feature* feature, int32_t* subset
) noexcept:
    """List the levels that do not go with the missing values. Returns where the next list goes."""
    cdef intp j, count = 0
    for j in range(1, levels[0] + 1):
        subset[count + 1] = <int32_t>feature.first + (levels[j] >> 1)
        count += (levels[j] & 1) == (node.code & MISSING_LEFT != 0)
    subset[0] = <int32_t>count
    return subset + count + 1
