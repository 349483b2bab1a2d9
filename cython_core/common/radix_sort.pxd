# A radix sort from the top bits down, which fits its digits to the range of the keys in hand.
#
# Up to LARGE keys are scattered over about as many buckets, and then hardly need moving. More are
# first scattered into groups that fit the cache. The keys of doubles of both signs lie in two
# clusters, on either side of the top bit, so the stretch between those is left out of the range.

from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from common.base cimport bit_length, intp, rarely

ctypedef fused Key:
    uint32_t
    uint64_t

cdef enum:
    SMALL = 24        # keys that are left to insertion
    LARGE = 10000
    GROUP = 1000      # keys, unless that makes more than about MAX_GROUPS
    MAX_GROUPS = 256
    DIGIT_BITS = 13
    MAX_DEPTH = 24    # a level takes 4 or more bits off the range, or all but 1/256 of the keys

cdef struct Digits:
    uint64_t[2] base  # by a key's top bit
    int shift
    intp count


cdef inline intp digit_of(const Digits* digits, Key key) noexcept nogil:
    return (key - digits.base[key >> (8 * sizeof(Key) - 1)]) >> digits.shift


cdef inline Digits fit_digits(const Key* keys, intp n) noexcept nogil:
    cdef Key top = <Key>1 << (8 * sizeof(Key) - 1)
    cdef Key least = keys[0], most = keys[0], above = keys[0] ^ top, below = keys[0] ^ top
    cdef intp i
    for i in range(n):
        least, most = min(least, keys[i]), max(most, keys[i])
        above, below = min(above, <Key>(keys[i] ^ top)), max(below, <Key>(keys[i] ^ top))
    cdef uint64_t unused = (above ^ top) - (below ^ top) - 1 if least < top <= most else 0
    cdef uint64_t extent = most - least - unused
    cdef Digits digits
    digits.base[0], digits.base[1] = least, least + unused
    digits.shift = max(bit_length(extent) - min(bit_length(n), DIGIT_BITS), 0)
    digits.count = (extent >> digits.shift) + 1
    return digits


cdef inline void settle(const Key* keys, intp n, Key* out) noexcept nogil:
    """Sort 3 or more keys that lie near their places. `out` may be `keys`.

    One pass without branches moves each key back by up to three places; insertion does the rest.
    """
    cdef Key key, low = 0, middle = 0, high = 0
    cdef intp i, j
    for i in range(n):
        key, high = min(keys[i], high), max(keys[i], high)
        key, middle = min(key, middle), max(key, middle)
        key, low = min(key, low), max(key, low)
        if i >= 3:
            out[i - 3] = key
    out[n - 3], out[n - 2], out[n - 1] = low, middle, high
    for i in range(1, n):
        if rarely(out[i] < out[i - 1]):
            key, j = out[i], i
            while j and key < out[j - 1]:
                out[j] = out[j - 1]
                j -= 1
            out[j] = key


cdef inline intp group_digits(
    uint32_t* counts, intp n_digits, intp n, uint32_t* starts
) noexcept nogil:
    """Replace each digit's count by its group, and find where the groups start and their number."""
    cdef intp digit, size, group = 0, total = 0, held = 0, most = max(n // MAX_GROUPS, GROUP)
    starts[0] = 0
    for digit in range(n_digits):
        size = counts[digit]
        if held and size and held + size > most:
            group, held = group + 1, 0
            starts[group] = <uint32_t>total
        counts[digit], held, total = <uint32_t>group, held + size, total + size
    return group + 1


cdef inline void sort_into(
    Key* keys, Key* spare, Key* out, intp n, uint32_t* counts
) noexcept nogil:
    """`out` is `keys` or `spare`. Deeper levels use the `counts` past this one's."""
    cdef intp i = 1, start = 0, n_groups
    while i < n and keys[i - 1] <= keys[i]:
        i += 1
    if i >= n:
        if out != keys:
            memcpy(out, keys, n * sizeof(Key))
        return
    if n == 2:
        out[0], out[1] = keys[1], keys[0]
        return
    if n <= SMALL:
        settle(keys, n, out)
        return
    cdef Digits digits = fit_digits(keys, n)
    cdef uint32_t* ends = counts + digits.count
    cdef uint32_t* place
    cdef uint32_t size, total = 0, largest = 0
    memset(counts, 0, digits.count * sizeof(uint32_t))
    for i in range(n):
        counts[digit_of(&digits, keys[i])] += 1
    if n > LARGE:
        n_groups = group_digits(counts, digits.count, n, ends)
        for i in range(n):
            place = ends + counts[digit_of(&digits, keys[i])]
            spare[place[0]] = keys[i]
            place[0] += 1
        for i in range(n_groups):
            sort_into(spare + start, keys + start, out + start, ends[i] - start, ends + n_groups)
            start = ends[i]
        return
    for i in range(digits.count):
        size = counts[i]
        counts[i], total, largest = total, total + size, max(largest, size)
    for i in range(n):
        place = counts + digit_of(&digits, keys[i])
        spare[place[0]] = keys[i]
        place[0] += 1
    for i in range(digits.count if largest > SMALL else 0):
        if counts[i] - start > SMALL:
            sort_into(spare + start, keys + start, spare + start, counts[i] - start, ends)
        start = counts[i]
    settle(spare, n, out)


cdef inline bint radix_sort(Key* keys, intp n) noexcept nogil:
    """Returns False, and leaves the keys alone, if there is no memory for a copy of them."""
    cdef intp n_counts = MAX_DEPTH * ((1 << min(bit_length(n), DIGIT_BITS)) + 3 * MAX_GROUPS)
    cdef Key* spare = <Key*>malloc(n * sizeof(Key) + n_counts * sizeof(uint32_t))
    if spare == NULL:
        return False
    sort_into(keys, spare, keys, n, <uint32_t*>(spare + n))
    free(spare)
    return True
