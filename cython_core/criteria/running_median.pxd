# The weighted median of one side of a cut as its rows are taken out, and what that side gains by
# predicting its own median instead of the node's.
#
# The rows are a linked list in the order of their targets, so taking one out moves the median by a
# step or so. Very uneven weights could make those walks long; past O(n log n) steps in all, a
# segment tree takes over. The gain is summed only over rows between the two medians, so that
# outliers cost no precision.

from libc.stdint cimport INT64_MIN, int32_t, int64_t

from common.base cimport bit_length, bits_of, double_of, intp, rarely
from criteria.statistics cimport Ranked
from simd.simd cimport inlined

cdef struct Link:
    int32_t previous
    int32_t next

cdef struct Segment:
    int64_t weight
    double above  # the weighted residuals over 0
    double below  # and minus those under 0

# Ranks count from 1, between two that stand for the ends.
cdef struct Side:
    const Ranked* ranked
    Link* links
    intp end
    intp median
    int64_t balance  # the weight after the median, less that up to it
    double crossed   # the weighted distance from the node's median, of the rows between the two
    intp steps       # that are left; below 0, the segment tree is in use


cdef inline Side whole_side(
    const Ranked* ranked, intp n, intp median, int64_t balance, Link* links
) noexcept nogil:
    """All of a node's rows. There is room for the segment tree after the links."""
    cdef int32_t i
    for i in range(<int32_t>n + 2):
        links[i] = Link(i - 1, i + 1)
    return Side(ranked, links, n + 1, median, balance, 0, n * bit_length(n))


cdef inline Segment* segments_of(Side side) noexcept nogil:
    return <Segment*>(side.links + side.end + 1)


cdef inline intp width_of(Side side) noexcept nogil:
    return <intp>1 << bit_length(side.end - 1)


cdef inline void add_children(Segment* segments, intp at) noexcept nogil:
    cdef Segment left = segments[2 * at], right = segments[2 * at + 1]
    segments[at] = Segment(
        left.weight + right.weight, left.above + right.above, left.below + right.below
    )


cdef inline void build_segments(Side side) noexcept nogil:
    cdef Segment* segments = segments_of(side)
    cdef intp at, width = width_of(side)
    cdef Ranked row
    for at in range(width):
        segments[width + at] = Segment(0, 0, 0)
    at = side.links[0].next
    while at != side.end:
        row = side.ranked[at]
        segments[width + at] = Segment(row.weight, max(row.weighted, 0), max(-row.weighted, 0))
        at = side.links[at].next
    for at in range(width - 1, 0, -1):
        add_children(segments, at)


cdef inline void clear_segment(Segment* segments, intp at) noexcept nogil:
    segments[at] = Segment(0, 0, 0)
    while at > 1:
        at >>= 1
        add_children(segments, at)


cdef inline Side descend(Side side) noexcept nogil:
    cdef const Segment* segments = segments_of(side)
    cdef intp at = 1, width = width_of(side)
    side.balance, side.crossed = 0, 0
    while at < width:
        at *= 2
        if side.balance + segments[at + 1].weight > segments[at].weight:
            side.balance -= segments[at].weight
            side.crossed += segments[at].above
            at += 1
        else:
            side.balance += segments[at + 1].weight
            side.crossed += segments[at + 1].below
    side.median, side.balance = at - width, side.balance - segments[at].weight
    side.crossed += segments[at].above
    return side


cdef inline int64_t weight_of(const Side* side, intp rank, bint equal) noexcept nogil:
    """With `equal`, here and below a constant, every weight is 1."""
    return 1 if equal else side.ranked[rank].weight


cdef inline inlined take_out(Side* side, intp rank, bint equal) noexcept nogil:
    cdef Link link = side.links[rank]
    cdef int64_t after = <int64_t>(side.median - rank) >> 63
    cdef int64_t signed_bits = bits_of(side.ranked[rank].weighted) ^ (after & INT64_MIN)
    side.links[link.previous].next, side.links[link.next].previous = link.next, link.previous
    side.balance += (weight_of(side, rank, equal) ^ after) - after
    side.crossed -= double_of(signed_bits & ~(signed_bits >> 63))
    side.median = link.previous if rank == side.median else side.median
    if not equal and rarely(side.steps < 0):
        clear_segment(segments_of(side[0]), width_of(side[0]) + rank)


cdef inline bint is_settled(const Side* side, bint equal) noexcept nogil:
    return <size_t>-side.balance < <size_t>(2 * weight_of(side, side.median, equal))


cdef inline inlined step(Side* side, bint equal) noexcept nogil:
    """Move the median by one row if it must, without a branch."""
    cdef intp at = side.median
    cdef Link link = side.links[at]
    cdef int64_t up = -side.balance >> 63
    cdef int64_t down = (side.balance + 2 * weight_of(side, at, equal) - 1) >> 63
    cdef intp passed = at + ((link.next - at) & up)
    side.median = passed + ((link.previous - at) & down)
    side.balance += 2 * (
        (weight_of(side, at, equal) & down) - (weight_of(side, link.next, equal) & up)
    )
    side.crossed += double_of(
        bits_of(side.ranked[passed].weighted) & (up | down) ^ (down & INT64_MIN)
    )


cdef inline Side walk(Side side) noexcept nogil:
    if side.steps < 0:
        return descend(side)
    while not is_settled(&side, False):
        step(&side, False)
        side.steps -= 1
    if side.steps < 0:
        build_segments(side)
    return side


cdef inline inlined settle(Side* side, double unit, bint equal, double* gain) noexcept nogil:
    """Move the median to its place. The side must have a row. Its weights are in `unit`."""
    if equal:
        step(side, True)
        while rarely(not is_settled(side, True)):
            step(side, True)
    else:
        if not rarely(side.steps < 0):
            step(side, False)
        if rarely(side.steps < 0 or not is_settled(side, False)):
            side[0] = walk(side[0])
    gain[0] = side.ranked[side.median].residual * (side.balance * (1 if equal else unit))
    gain[0] += 2 * side.crossed
