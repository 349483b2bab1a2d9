# Growing a tree whose rows lie elsewhere. Context.store then stands in for the slots: it is told
# each split, and supplies the histograms. See src/sapwood/boosting/distributed/growing.py.
#
# A node is named by its first slot and its number of rows.

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from common.base cimport data_of, intp
from criteria.statistics cimport GradientPair, count_of
from grower.state cimport Context, OpenNode
from splitters.histogram cimport add_histogram, counts_of


cdef inline intp bins_in(const Context* context, intp column) noexcept nogil:
    return context.bins.starts[column + 1] - context.bins.starts[column]


cdef inline void keep_sides(
    const Context* context, OpenNode* node, intp column, const uint8_t* sides
) noexcept nogil:
    """Note the side of each bin of the split's column. An empty bin may have none yet."""
    cdef const GradientPair* bins = node.histogram + context.bins.starts[column]
    cdef intp i
    node.column = column
    for i in range(bins_in(context, column)):
        node.bin_sides[i] = sides[i] if bins[i].weight else 0


cdef inline intp count_left(const Context* context, const OpenNode* node) noexcept nogil:
    cdef const GradientPair* bins = node.histogram + context.bins.starts[node.column]
    cdef const int64_t* counts = counts_of(context, node, bins)
    cdef intp i, n_left = node.stats.n
    for i in range(bins_in(context, node.column)):
        if node.bin_sides[i]:
            n_left -= count_of(&context.targets, bins[i].weight) if counts == NULL else counts[i]
    return n_left


cdef inline int read_histogram(const Context* context, OpenNode* node, histogram) except -1:
    memcpy(
        node.histogram, data_of(histogram, cnp.NPY_INT64, 2 * context.bins.size),
        context.bins.size * sizeof(GradientPair),
    )
    return 0


cdef inline int fetch_root(const Context* context, OpenNode* root) except -1 with gil:
    """Fill in its histogram. Returns whether its rows' gradients differ."""
    histogram, mixed = (<object>context.store).root()
    read_histogram(context, root, histogram)
    return mixed


cdef inline int fetch_children(
    const Context* context, OpenNode* left, OpenNode* right, bint* is_open
) except -1 with gil:
    """`left` holds the parent's split and histogram, and `is_open` a flag for each child.

    A child is closed if its rows' gradients are all the same, or if the store has not counted it.
    """
    found = (<object>context.store).divide(
        left.start, left.stats.n, right.stats.n, left.column,
        (<char*>left.bin_sides)[:bins_in(context, left.column)], is_open[0] or is_open[1],
    )
    if found is None:
        is_open[0] = is_open[1] = False
        return 0
    histogram, left_mixed, right_mixed = found
    is_open[0], is_open[1] = is_open[0] and left_mixed, is_open[1] and right_mixed
    if left.stats.n < right.stats.n:
        left.histogram, right.histogram = right.histogram, left.histogram
        left, right = right, left
    read_histogram(context, right, histogram)
    add_histogram(&context.bins, left.histogram, right.histogram, True)
    return 0
