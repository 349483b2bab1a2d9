# Sorting integer keys without the GIL, by whichever sort is fastest for their number.

cimport numpy as cnp
from libc.stdint cimport uint32_t
from libc.stdlib cimport qsort

from common.base cimport intp
from common.bitonic_sort cimport BITONIC_KEYS, bitonic_sort
from common.radix_sort cimport Key, radix_sort
from simd.simd cimport LANES

cdef extern from "common/machine.h" nogil:
    ctypedef int (*Sorter)(void*, intp, void*) noexcept nogil
    Sorter numpy_sorter(int type)


cdef inline Sorter find_sorter(bint from_numpy) noexcept:
    """A sort of 64-bit keys that beats the radix sort, or NULL. See Tuning.numpy_sorts."""
    return numpy_sorter(cnp.NPY_UINT64) if from_numpy else NULL


cdef inline int compare_keys(const Key* one, const Key* other) noexcept nogil:
    return (one[0] > other[0]) - (one[0] < other[0])


ctypedef int (*Comparison)(const void*, const void*) noexcept nogil


cdef inline void sort_many(Key* keys, intp count) noexcept nogil:
    if not radix_sort(keys, count):
        qsort(keys, count, sizeof(Key), <Comparison>compare_keys[Key])


cdef inline void sort_few(Key* keys, intp count) noexcept nogil:
    """Up to 8 keys. They are all different, so each one's place is the number below it."""
    cdef Key[8] given
    cdef intp i, j, place
    for i in range(count):
        given[i] = keys[i]
    for i in range(count):
        place = 0
        for j in range(count):
            place += given[j] < given[i]
        keys[place] = given[i]


cdef inline void sort_narrow(uint32_t* keys, intp count) noexcept nogil:
    if count <= 8:
        sort_few(keys, count)
    elif LANES > 1 and count <= BITONIC_KEYS * LANES // 16:
        bitonic_sort(keys, count)
    else:
        sort_many(keys, count)


cdef inline void sort_keys(Sorter sorter, Key* keys, intp count) noexcept nogil:
    if Key is uint32_t:
        sort_narrow(keys, count)
    elif count <= 8:
        sort_few(keys, count)
    elif sorter != NULL:
        sorter(keys, count, NULL)
    else:
        sort_many(keys, count)
