# The values of one feature that can reach a node.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from common.base cimport intp
from tree.nodes cimport MISSING_LEFT, OBLIQUE, SUBSET, Node, Tree, table_of

cdef enum:
    OTHER = 63  # the bit of a missing value, and of all levels from this one up

# It may hold more than can really get there, and never holds less.
cdef struct Region:
    double low  # numbers above this, and up to `high`
    double high
    uint64_t levels


cdef inline Region everything() noexcept nogil:
    return Region(-INFINITY, INFINITY, ~<uint64_t>0)


cdef inline bint narrow(Region* region, const Region* side) noexcept nogil:
    """Intersect them. Returns whether anything is left."""
    region.low, region.high = max(region.low, side.low), min(region.high, side.high)
    region.levels &= side.levels
    return region.levels != 0 or region.low < region.high or region.high == -INFINITY


cdef inline void find_sides(const Tree* tree, intp at, Region* sides) noexcept nogil:
    """What a split sends left and right. Surrogates may send its undecided rows either way."""
    cdef const Node* node = tree.nodes + at
    cdef const int32_t* levels = <const int32_t*>table_of(tree, node)
    cdef bint either = (
        tree.surrogate_start != NULL and tree.surrogate_start[at] < tree.surrogate_start[at + 1]
    )
    cdef uint64_t undecided = <uint64_t>1 << OTHER
    cdef intp j
    if node.code & OBLIQUE:
        sides[0] = sides[1] = everything()
        return
    if node.code & SUBSET:
        sides[0] = sides[1] = Region(1, 0, 0)
        for j in range(1, levels[0] + 1):
            sides[levels[j] & 1].levels |= <uint64_t>1 << min(levels[j] >> 1, OTHER)
        undecided |= ~(sides[0].levels | sides[1].levels)
    else:
        sides[0] = Region(-INFINITY, node.threshold, 0)
        sides[1] = Region(node.threshold, INFINITY, 0)
    for j in range(2):
        if either or j == (not node.code & MISSING_LEFT):
            sides[j].levels |= undecided
