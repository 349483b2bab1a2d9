# Stable partition of a node's slots, and of each of its sorted lists.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from common.base cimport intp
from common.sorted_list cimport CLASS, FIRST, RIGHT, SLOT, Span
from grower.state cimport OpenNode, ThreadScratch
from simd.simd cimport (
    LANES, Ints, as_integer, blend, compress, count_before, count_bits, count_byte_bits, first_bits,
    inlined, lane_numbers, load, load_first, look_up, nonzero_bits, spread, store, store_first,
    top_bits, with_top_bits,
)

# Where each of a node's slots goes: RIGHT and CLASS bits and the new slot, or condensed.
cdef struct Moves:
    const uint32_t* table
    bint condensed
    intp n_left
    intp n_right

# A list on its way to two.
cdef struct Partition:
    uint32_t* left
    uint32_t* right
    unsigned left_carry   # a FIRST bit that the side's next entry is owed
    unsigned right_carry
    int32_t left_values
    int32_t right_values


cdef inline inlined move_block(
    const OpenNode* node, intp start, intp count, uint32_t* spare, uint32_t* move, intp* n_right
) noexcept nogil:
    """`count` is LANES, as a constant, for all but the last block."""
    cdef uint32_t* rows = node.slots.rows + start
    cdef unsigned rights = nonzero_bits(node.slots.sides + start, count)
    cdef Ints block = load(rows) if count == LANES else load_first(rows, count, spread(0))
    cdef Ints places = count_before(rights) + spread(n_right[0])
    places = blend(rights, places | spread(RIGHT), lane_numbers() + spread(start) - places)
    store(spare + n_right[0], compress(block, rights))
    block = compress(block, rights ^ first_bits(LANES))
    if count == LANES:
        store(rows - n_right[0], block)
        if move != NULL:
            store(move + start, places)
    else:
        store_first(rows - n_right[0], count, block)
        if move != NULL:
            store_first(move + start, count, places)
    n_right[0] += count_bits(rights)


cdef inline intp move_rows(
    ThreadScratch* scratch, const OpenNode* node, uint32_t* move
) noexcept nogil:
    """Move the rows by their sides, and fill `move` unless it is NULL. Returns the left count."""
    cdef intp start = 0, n_right = 0, n = node.stats.n
    while start + LANES <= n:
        move_block(node, start, LANES, scratch.spare, move, &n_right)
        start += LANES
    if start < n:
        move_block(node, start, n - start, scratch.spare, move, &n_right)
    memcpy(node.slots.rows + n - n_right, scratch.spare, n_right * sizeof(uint32_t))
    return n - n_right


cdef inline void condense_moves(const uint8_t* side, intp n, uint32_t* table) noexcept nogil:
    """An eighth the size, to stay in cache: for each 8 slots, their sides as bits, and above
    those the number of earlier slots that go right. Entries then keep their own CLASS bits."""
    cdef uint32_t word, rights = 0
    cdef intp i, j
    for i in range((n + 7) >> 3):
        word = rights << 8
        for j in range(min(8, n - 8 * i)):
            word |= <uint32_t>side[8 * i + j] << j
            rights += side[8 * i + j]
        table[i] = word


cdef inline void keep_class_bits(uint32_t* move, intp count, const uint16_t* label) noexcept nogil:
    """`label` is by old slot. With two classes in all, a row's label never changes."""
    cdef intp i
    for i in range(count):
        move[i] |= <uint32_t>label[i] << 30


cdef inline void add_class_bits(
    uint32_t* move, intp count, const uint16_t* label, intp n_left
) noexcept nogil:
    """`label` is by new slot, with the right child's from `n_left` on."""
    cdef intp i
    for i in range(count):
        move[i] |= (<uint32_t>label[(move[i] & SLOT) + (n_left & -<intp>(move[i] >> 31))] & 1) << 30


cdef inline inlined find_moves(
    const Moves* moves, bint condensed, Ints block, const uint32_t* stored, Ints* found
) noexcept nogil:
    cdef const int32_t* table = <const int32_t*>moves.table
    if not condensed:
        look_up(table, moves.n_left + moves.n_right, block, stored, SLOT, 0, found)
        return
    cdef Ints words, place = block & spread(7)
    look_up(table, 0, block, stored, SLOT, 3, &words)
    cdef Ints below = words & ((spread(1) << place) - spread(1))
    cdef Ints rights = count_byte_bits(below) + (words >> spread(8))
    found[0] = blend(
        top_bits(words << (spread(31) - place)), rights | block & spread(CLASS) | spread(RIGHT),
        (block & spread(~FIRST)) - rights,
    )


cdef inline inlined partition_block(
    Partition* to, Ints block, Ints moved, intp count, bint last
) noexcept nogil:
    """The additions carry a FIRST bit across one side's lanes, to the next lane of the other."""
    cdef unsigned live = first_bits(count), firsts = as_integer(top_bits(block))
    cdef unsigned rights = as_integer(top_bits(moved) & live), lefts = rights ^ live
    cdef unsigned past_rights = rights + (firsts & rights) + to.left_carry
    cdef unsigned past_lefts = lefts + (firsts & lefts) + to.right_carry
    cdef intp n_right = count_bits(rights), n_left = count - n_right
    to.left_carry, to.right_carry = past_rights >> LANES, past_lefts >> LANES
    firsts = as_integer(firsts | past_rights & lefts | past_lefts & rights)
    to.left_values += count_bits(firsts & lefts)
    to.right_values += count_bits(firsts & rights)
    moved = with_top_bits(moved & spread(~RIGHT), firsts)
    if last:  # what follows may be another thread's
        store_first(to.left, n_left, compress(moved, lefts))
        store_first(to.right, n_right, compress(moved, rights))
    else:
        store(to.left, compress(moved, lefts))
        store(to.right, compress(moved, rights))
    to.left += n_left
    to.right += n_right


cdef inline inlined partition_blocks(
    Partition* to, const uint32_t* entries, intp length, Moves moves, bint condensed
) noexcept nogil:
    cdef Ints block, moved
    while length > LANES:
        block = load(entries)
        find_moves(&moves, condensed, block, entries, &moved)
        partition_block(to, block, moved, LANES, False)
        entries, length = entries + LANES, length - LANES
    block = load_first(entries, length, spread(0))
    find_moves(&moves, condensed, block, NULL, &moved)
    partition_block(to, block, moved, length, True)


cdef inline Partition split_list(
    const uint32_t* entries, intp length, const Moves* moves, uint32_t* left, uint32_t* right
) noexcept nogil:
    """Rename entries by `moves` and partition them, without a branch. `left` may be `entries`.

    A FIRST bit passes to the next entry of each side, so each keeps its own value boundaries.
    """
    cdef Partition to = Partition(left, right, 0, 0, 0, 0)
    if LANES > 1 and moves.condensed:
        partition_blocks(&to, entries, length, moves[0], True)
    else:
        partition_blocks(&to, entries, length, moves[0], False)
    return to


cdef inline void drop_if_constant(Span* span, intp values, intp n) noexcept nogil:
    if span.length == n and values + (span.missing > 0) == 1:
        span.length = span.missing = 0


cdef inline void split_span(
    ThreadScratch* scratch, Span span, const Moves* moves, uint32_t* out, Span* left, Span* right
) noexcept nogil:
    """Write the left child's list at `out` and, unless `right` is NULL, the right's after it."""
    cdef intp n = moves.n_left + moves.n_right, missing = 0
    cdef uint32_t* spare = scratch.spare
    # One vector is read whole before it is written, so a short, full list needs no copy.
    cdef bint direct = n <= LANES and span.length == n and not span.missing
    if direct:
        spare = out + moves.n_left
    elif span.missing:
        missing = split_list(span.entries, span.missing, moves, out, spare).left - out
    cdef Partition parts = split_list(
        span.entries + span.missing, span.length - span.missing, moves,
        out + missing, spare + span.missing - missing,
    )
    left[0] = Span(out, <int32_t>(parts.left - out), <int32_t>missing)
    if right != NULL:
        right[0] = Span(out + left.length, span.length - left.length, span.missing - left.missing)
        if not direct:
            memcpy(right.entries, spare, right.length * sizeof(uint32_t))
        drop_if_constant(right, parts.right_values, moves.n_right)
    drop_if_constant(left, parts.left_values, moves.n_left)
