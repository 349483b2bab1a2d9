# Stable partition of a node's slots, and of each of its sorted lists.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from common.base cimport intp
from common.sorted_list cimport FIRST, RIGHT, SLOT, Span
from grower.state cimport OpenNode, ThreadScratch

cdef extern from "simd/avx512.h" nogil:
    ctypedef struct ListCounts:
        int32_t left
        int32_t left_values
        int32_t right_values
    const bint VECTOR
    intp move_rows_vector(
        uint32_t* rows, const uint8_t* side, intp n, uint32_t* spare, uint32_t* move
    )
    ListCounts split_list_vector(
        const uint32_t* entries, int64_t length, const uint32_t* move, bint condensed,
        int64_t n_slots, uint32_t* left, uint32_t* right,
    )

# Where each of a node's slots goes: RIGHT and CLASS bits and the new slot, or condensed.
cdef struct Moves:
    const uint32_t* table
    bint condensed
    intp n_left
    intp n_right


cdef inline intp move_rows(
    ThreadScratch* scratch, const OpenNode* node, uint32_t* move
) noexcept nogil:
    """Move the rows by their sides, and fill `move` unless it is NULL. Returns the left count."""
    cdef uint32_t* rows = node.slots.rows
    cdef uint32_t* spare = scratch.spare
    cdef const uint8_t* side = node.slots.sides
    cdef uint32_t row, goes
    cdef intp i, left = 0, right = 0
    if VECTOR:
        right = move_rows_vector(rows, side, node.stats.n, spare, move)
        left = node.stats.n - right
    for i in range(0 if VECTOR else node.stats.n):
        row, goes = rows[i], side[i]
        rows[left] = spare[right] = row
        if move != NULL:
            move[i] = <uint32_t>left ^ ((<uint32_t>(left ^ right) ^ RIGHT) & -goes)
        right += goes
        left = i + 1 - right
    memcpy(rows + left, spare, right * sizeof(uint32_t))
    return left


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


cdef inline ListCounts split_list(
    const uint32_t* entries, intp length, const Moves* moves, uint32_t* left, uint32_t* right
) noexcept nogil:
    """Rename entries by `moves` and partition them, without a branch. `left` may be `entries`.

    A FIRST bit passes to the next entry of each side, so each keeps its own value boundaries.
    """
    cdef const uint32_t* move = moves.table
    cdef intp n_slots = moves.n_left + moves.n_right
    if VECTOR and moves.condensed:
        return split_list_vector(entries, length, move, True, n_slots, left, right)
    if VECTOR:
        return split_list_vector(entries, length, move, False, n_slots, left, right)
    cdef uint32_t entry, goes, left_first = 0, right_first = 0, left_values = 0, right_values = 0
    cdef intp i, n_left = 0
    for i in range(length):
        entry = move[entries[i] & SLOT]
        goes = <uint32_t>(<int32_t>entry >> 31)
        left_first |= entries[i] & FIRST
        right_first |= entries[i] & FIRST
        entry &= ~RIGHT
        left[n_left] = entry | left_first
        right[i - n_left] = entry | right_first
        n_left += goes + 1
        left_values += (left_first & ~goes) >> 31
        right_values += (right_first & goes) >> 31
        left_first &= goes
        right_first &= ~goes
    return ListCounts(<int32_t>n_left, left_values, right_values)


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
    cdef bint direct = VECTOR and n <= 16 and span.length == n and not span.missing
    if direct:
        spare = out + moves.n_left
    elif span.missing:
        missing = split_list(span.entries, span.missing, moves, out, spare).left
    cdef ListCounts counts = split_list(
        span.entries + span.missing, span.length - span.missing, moves,
        out + missing, spare + span.missing - missing,
    )
    left[0] = Span(out, <int32_t>(missing + counts.left), <int32_t>missing)
    if right != NULL:
        right[0] = Span(out + left.length, span.length - left.length, span.missing - left.missing)
        if not direct:
            memcpy(right.entries, spare, right.length * sizeof(uint32_t))
        drop_if_constant(right, counts.right_values, moves.n_right)
    drop_if_constant(left, counts.left_values, moves.n_left)
