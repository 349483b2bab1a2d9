# A sorted list: the rows of one feature, from the highest value down.
#
#     x        = 5   nan   0   7   5   0
#     entries  = row 1 | FIRST row 3, FIRST row 0, row 4          missing = 1, length = 4
#
# Missing rows come first. FIRST marks where a new value begins, so a scan needs no values.
# The rows of the feature's lowest value are left out: a split sends a prefix of the list right
# and everything else left, so an indicator or a mostly-zero column costs only its rare side.

from libc.stdint cimport int32_t, uint32_t, uint64_t

from common.base cimport bit_length, bits_of, falling_key, intp
from common.radix_sort cimport Key
from common.sorting cimport Sorter, sort_keys

cdef extern from *:
    """
    #define FIRST 0x80000000u
    #define RIGHT 0x80000000u
    #define CLASS 0x40000000u
    #define SLOT 0x3FFFFFFFu
    #define LOWEST 0xFFFFFFFFu
    """
    const uint32_t FIRST   # in an entry
    const uint32_t RIGHT   # in a move: the row goes to the right child
    const uint32_t CLASS   # in both, where a node has two classes: the row's class
    const uint32_t SLOT    # in both: the row's position in its node
    const uint32_t LOWEST  # the rank of rows that are left out; missing rows have rank 0

cdef struct Span:
    uint32_t* entries
    int32_t length
    int32_t missing


cdef inline intp unpack_keys(
    const Key* keys, intp count, int shift, bint has_missing, uint32_t* out
) noexcept nogil:
    """Turn sorted (value << shift | slot) keys into entries. Returns the number of values.

    With `has_missing`, the value 0 stands for missing.
    """
    cdef Key low = (<Key>1 << shift) - 1
    cdef uint32_t differs, values
    cdef intp i
    if not count:
        return 0
    values = not has_missing or keys[0] > low
    out[0] = <uint32_t>(keys[0] & low) | values << 31
    for i in range(1, count):
        differs = (keys[i] ^ keys[i - 1]) > low
        out[i] = <uint32_t>(keys[i] & low) | differs << 31
        values += differs
    return values


cdef inline intp sort_values(
    Sorter sorter, const double* values, intp count, double lowest,
    uint64_t* keys, Span* span,
) noexcept nogil:
    """Fill `span` with the sorted list of `values`. Returns the number of values listed.

    Each key holds the top bits of a value and its position, so one integer sort orders both.
    """
    cdef int shift = bit_length(count)
    cdef uint64_t known, low = (<uint64_t>1 << shift) - 1, dropped = 0
    cdef intp i, listed = 0, present = 0, n_sorted = count
    for i in range(count):
        known = -<uint64_t>(values[i] == values[i])
        keys[i] = (falling_key(values[i]) & ~low & known) | <uint64_t>i
        dropped |= bits_of(values[i]) & known
        present += known & 1
        listed += values[i] != lowest
    if listed < count - count // 4:  # otherwise it is cheaper to sort the lowest to the end
        n_sorted = 0
        for i in range(count):
            keys[n_sorted] = keys[i]
            n_sorted += values[i] != lowest
    span.length, span.missing = <int32_t>listed, <int32_t>(count - present)
    sort_keys(sorter, keys, n_sorted)
    cdef intp distinct = unpack_keys(keys, n_sorted, shift, True, span.entries)
    cdef intp body = n_sorted - span.missing
    if distinct < body and dropped & low:
        distinct += settle_ties(sorter, values, body, shift, keys, span.entries + span.missing)
    return distinct - (n_sorted > listed)


cdef inline intp settle_ties(
    Sorter sorter, const double* values, intp count, int shift,
    uint64_t* keys, uint32_t* out,
) noexcept nogil:
    """Order the values that only their dropped bits tell apart. Returns how many that adds."""
    cdef uint64_t low = (<uint64_t>1 << shift) - 1
    cdef intp i, start, stop = 0, added = 0
    cdef bint mixed
    while stop < count:
        while stop + 5 < count and (
            out[stop + 1] & out[stop + 2] & out[stop + 3] & out[stop + 4] & FIRST
        ):
            stop += 4
        start, mixed = stop, False
        stop += 1
        while stop < count and not out[stop] & FIRST:
            mixed |= values[out[stop]] != values[out[start] & SLOT]
            stop += 1
        if mixed:
            for i in range(start, stop):
                keys[i] = (falling_key(values[out[i] & SLOT]) & low) << shift | (out[i] & SLOT)
            sort_keys(sorter, keys + start, stop - start)
            added += unpack_keys(keys + start, stop - start, shift, False, out + start) - 1
    return added


cdef inline void sort_ranks(
    Sorter sorter, const uint32_t* ranks, const uint32_t* rows, intp count,
    Key* keys, Span* span,
) noexcept nogil:
    """Fill `span` with the sorted list of `rows`, from their ranks in the one sort."""
    cdef int shift = bit_length(count - 1)
    cdef intp i, listed = 0, missing = 0
    cdef uint32_t rank
    for i in range(count):
        rank = ranks[rows[i]]
        keys[listed] = <Key>rank << shift | <Key>i
        listed += rank != LOWEST
        missing += rank == 0
    sort_keys(sorter, keys, listed)
    unpack_keys(keys, listed, shift, True, span.entries)
    span.length, span.missing = <int32_t>listed, <int32_t>missing
