# The primitives that vector kernels are written in. A vector has LANES lanes, and a set of lanes is
# an integer with a bit for each. Cython takes Ints and Floats for numbers, and leaves their
# arithmetic to the C compiler; both sides of an operator must be vectors.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

cdef extern from "simd/simd.h" nogil:
    ctypedef void inlined "INLINED void"  # for a function whose constant arguments must fold
    ctypedef unsigned long long Ints      # unsigned, of 32 bits
    ctypedef double Floats                # of 32 bits
    ctypedef unsigned Mask                # a set of lanes, in the form that comparisons give
    enum:
        LANES
        SMALL_TABLE  # the most items that `look_up_small` takes

    Ints load(const void* source)
    Ints load_first(const void* source, int64_t count, Ints rest)  # reads nothing past `count`
    Floats load_floats(const float* source)
    void store(void* target, Ints values)
    void store_first(void* target, int64_t count, Ints values)  # writes nothing past `count`
    Ints lane_numbers()
    Ints spread(uint32_t value)
    Floats spread_float(float value)
    Floats to_floats(Ints values)  # as signed numbers
    Ints as_ints(Floats values)    # the same bits
    Floats as_floats(Ints values)
    Ints where_equal(Ints values, Ints one, Ints other)  # and 0 in the other lanes

    unsigned first_bits(int64_t count)
    unsigned top_bits(Ints values)
    unsigned equal_bits(Ints one, Ints other)
    unsigned nonzero_bits(const uint8_t* source, int64_t count)  # of bytes; may read LANES
    unsigned as_integer(unsigned bits)
    int count_bits(unsigned bits)

    Ints with_top_bits(Ints values, unsigned bits)  # sets the top bit of those lanes
    Ints blend(unsigned bits, Ints chosen, Ints rest)
    Ints compress(Ints values, unsigned bits)  # those lanes first, in order
    Ints count_before(unsigned bits)           # the set bits below each lane's own
    Ints count_byte_bits(Ints values)          # of values under 256
    Ints prefix_sum(Ints values)               # each lane's own included
    Ints spread_last(Ints values)
    Ints swap_lanes(Ints values, int distance)  # each lane i with lane i ^ distance, a constant
    Ints lower(Ints one, Ints other)
    Ints higher(Ints one, Ints other)

    Ints look_up_small(const int32_t* table, int64_t size, Ints places)  # reads SMALL_TABLE items
    Ints gather(const int32_t* table, const uint32_t* places, uint32_t mask, int shift)
    Floats permute(Floats values, Ints places)

    Floats quotient(Floats one, Floats other)  # to 14 bits or more
    Floats larger(Floats one, Floats other)
    float largest(Floats values)
    Mask top_mask(Ints values)
    Mask at_most(Mask lanes, Ints values, Ints limit)
    Floats larger_where(Mask lanes, Floats one, Floats other)  # `one` in the other lanes


cdef inline Floats logarithm(Floats values) noexcept nogil:
    """To within 4e-6 of its size. That of 0 is finite."""
    cdef Ints exponents = (as_ints(values) + spread(0x4AFB0D)) >> spread(23)  # rounds at √2
    exponents = exponents - spread(127)
    cdef Floats one = spread_float(1), rest = as_floats(as_ints(values) - (exponents << spread(23)))
    cdef Floats z = (rest - one) / (rest + one), square = z * z
    cdef Floats series = spread_float(2.0 / 3) + square * spread_float(0.4)
    return to_floats(exponents) * spread_float(0.69314718) + z * (spread_float(2) + square * series)


cdef inline inlined look_up(
    const int32_t* table, int64_t size, Ints block, const uint32_t* stored, uint32_t mask,
    int shift, Ints* found,
) noexcept nogil:
    """table[(block & mask) >> shift]. `stored` is where the block lies in memory, or NULL.

    `mask` keeps the low bits, and `size` is 0 if there is a shift.
    """
    cdef uint32_t[LANES] copy
    if 0 < size <= SMALL_TABLE:
        found[0] = look_up_small(table, size, block)
        return
    if stored == NULL:
        store(copy, block)
        stored = copy
    found[0] = gather(table, stored, mask, shift)
