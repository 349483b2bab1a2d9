# Small tools that every kernel uses.

cimport numpy as cnp
from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

ctypedef Py_ssize_t intp

cdef extern from "common/machine.h" nogil:
    int64_t atomic_get(int64_t* place)
    void atomic_set(int64_t* place, int64_t value)
    int64_t atomic_add(int64_t* place, int64_t value)
    bint atomic_swap_if(int64_t* place, int64_t old, int64_t new)
    bint rarely(bint condition)
    void prefetch(const void* place)
    int bit_length(uint64_t value)
    int lowest_bit(uint64_t value)
    void add_two(void* base, size_t offset, const void* source)
    void add_doubles(double* cells, double first, double second)
    ctypedef double Four  # Cython leaves its arithmetic to the C compiler
    Four spread_four(double value)
    double sum_of_four(Four values)
    void relax()
    void keep_loops_apart()
    const bint IS_CHECKED


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline double double_of(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline uint64_t falling_key(double value) noexcept nogil:
    """An integer that rises as `value` falls. Adding zero makes -0.0 and 0.0 one value."""
    cdef uint64_t bits = bits_of(value + 0.0)
    return bits ^ (<uint64_t>(~(<int64_t>bits >> 63)) >> 1)


cdef inline double value_of_key(uint64_t key) noexcept nogil:
    return double_of(key ^ (<uint64_t>(~(<int64_t>key >> 63)) >> 1))


cdef inline double midpoint(double lower, double upper) noexcept nogil:
    """The threshold between two adjacent values: lower <= threshold < upper."""
    cdef double middle = lower / 2 + upper / 2
    return middle if isfinite(middle) and lower <= middle < upper else lower


cdef inline uint64_t next_random(uint64_t* state) noexcept nogil:
    """One step of the SplitMix64 generator."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = state[0]
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline intp random_below(uint64_t* state, intp limit) noexcept nogil:
    return <intp>(((next_random(state) >> 32) * <uint64_t>limit) >> 32)


cdef inline void* reserve(list keep, intp size, bint zeroed=False) except NULL:
    """Memory that lives as long as `keep`, aligned to a cache line.

    NumPy provides it, which brings huge pages and MemoryError, and leaves nothing to free.
    """
    cdef cnp.npy_intp length = size + (0 if IS_CHECKED else 128)
    cdef cnp.ndarray block = (
        cnp.PyArray_ZEROS(1, &length, cnp.NPY_UINT8, 0) if zeroed
        else cnp.PyArray_EMPTY(1, &length, cnp.NPY_UINT8, 0)
    )
    keep.append(block)
    cdef size_t address = <size_t>cnp.PyArray_DATA(block)
    return <void*>(address if IS_CHECKED else (address + 63) & ~(<size_t>63))


cdef inline void* data_of(object array, int type, intp length) except? NULL:
    """The data of a contiguous array of at least `length` items, or NULL for None."""
    if array is None:
        return NULL
    if not (
        cnp.PyArray_Check(array)
        and cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), type)
        and cnp.PyArray_SIZE(array) >= length
    ):
        raise ValueError("the core was given an array of the wrong type, layout or size")
    return cnp.PyArray_DATA(array)
