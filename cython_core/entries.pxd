# A sorted list: the rows of one feature, from the highest value down.
#
#     x        = 5   nan   0   7   5   0
#     entries  = row 1 | FIRST row 3, FIRST row 0, row 4          missing = 1, length = 4
#
# Missing rows come first. FIRST marks where a new value begins, so a scan needs no values.
# The rows of the feature's lowest value are left out: a split sends a prefix of the list right
# and everything else left, so an indicator or a mostly-zero column costs only its rare side.

from libc.stdint cimport int32_t, uint32_t, uint64_t

from base cimport Key, Sorters, bit_length, falling_key, intp, sort_keys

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
    const Key* keys, intp count, int shift, Key previous, uint32_t* out
) noexcept nogil:
    """Turn sorted (value << shift | slot) keys into entries. Returns the number of values."""
    cdef intp i, values = 0
    cdef uint32_t differs
    for i in range(count):
        differs = (keys[i] >> shift) != previous
        previous = keys[i] >> shift
        out[i] = <uint32_t>(keys[i] & ((<Key>1 << shift) - 1)) | (differs << 31)
        values += differs
    return values


cdef inline intp sort_values(
    const Sorters* sorters, const double* values, intp count, double lowest,
    uint64_t* keys, Span* span,
) noexcept nogil:
    """Fill `span` with the sorted list of `values`. Returns the number of values listed.

    Each key holds the top bits of a value and its position, so one integer sort orders both.
    """
    cdef int shift = bit_length(count)
    cdef uint64_t key, low = (<uint64_t>1 << shift) - 1, dropped = 0, kept = ~<uint64_t>0
    cdef intp i, listed = 0, missing = 0
    for i in range(count):
        if values[i] != values[i]:
            span.entries[missing] = <uint32_t>i
            missing += 1
        else:
            key = falling_key(values[i])
            keys[listed] = (key & ~low) | <uint64_t>i
            listed += values[i] > lowest
            # A negative number's key holds its bits as they are, a positive one's inverted.
            dropped |= key ^ ((key >> 63) - 1)
    span.length, span.missing = <int32_t>(missing + listed), <int32_t>missing
    sort_keys(sorters, keys, listed)
    cdef uint32_t* out = span.entries + missing
    cdef intp distinct = unpack_keys(keys, listed, shift, kept, out)
    if distinct == listed or not dropped & low:
        return distinct
    return distinct + settle_ties(sorters, values, listed, shift, keys, out)


cdef inline intp settle_ties(
    const Sorters* sorters, const double* values, intp listed, int shift,
    uint64_t* keys, uint32_t* out,
) noexcept nogil:
    """Order the values that only their dropped bits tell apart. Returns how many that adds."""
    cdef uint64_t low = (<uint64_t>1 << shift) - 1
    cdef intp i, start, stop = 0, added = 0
    cdef bint mixed
    while stop < listed:
        start, mixed = stop, False
        stop += 1
        while stop < listed and not out[stop] & FIRST:
            mixed |= values[out[stop]] != values[out[start] & SLOT]
            stop += 1
        if mixed:
            for i in range(start, stop):
                keys[i] = (falling_key(values[out[i] & SLOT]) & low) << shift | (out[i] & SLOT)
            sort_keys(sorters, keys + start, stop - start)
            added += unpack_keys(keys + start, stop - start, shift, ~<uint64_t>0, out + start) - 1
    return added


cdef inline void sort_ranks(
    const Sorters* sorters, const uint32_t* ranks, const uint32_t* rows, intp count,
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
    sort_keys(sorters, keys, listed)
    unpack_keys(keys, listed, shift, <Key>0, span.entries)
    span.length, span.missing = <int32_t>listed, <int32_t>missing
