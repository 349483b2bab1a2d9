# Sorting integer keys without the GIL, by whichever sort is fastest for their number.

cimport numpy as cnp
from libc.stdint cimport uint32_t

from common.base cimport intp
from common.radix_sort cimport Key, radix_sort

cdef extern from "common/machine.h" nogil:
    ctypedef int (*Sorter)(void*, intp, void*) noexcept nogil
    Sorter numpy_sorter(int type)

cdef struct Sorters:  # for keys of 32 and of 64 bits
    Sorter narrow
    Sorter wide
    intp narrow_radix  # from this many keys, the radix sort is used
    intp wide_radix


cdef inline Sorters find_sorters(tuple radix_from) except *:
    """`radix_from` is Tuning.radix_from."""
    cdef Sorters found = Sorters(
        numpy_sorter(cnp.NPY_UINT32), numpy_sorter(cnp.NPY_UINT64), radix_from[0], radix_from[1]
    )
    if found.narrow == NULL or found.wide == NULL:
        raise ImportError("this NumPy does not offer its integer sorts to C extensions")
    return found


cdef inline void sort_keys(const Sorters* sorters, Key* keys, intp count) noexcept nogil:
    cdef Key[8] given
    cdef intp i, j, place
    if count <= 8:  # keys are all different, so each one's place is the number below it
        for i in range(count):
            given[i] = keys[i]
        for i in range(count):
            place = 0
            for j in range(count):
                place += given[j] < given[i]
            keys[place] = given[i]
    elif Key is uint32_t:
        if count < sorters.narrow_radix or not radix_sort(keys, count):
            sorters.narrow(keys, count, NULL)
    elif count < sorters.wide_radix or not radix_sort(keys, count):
        sorters.wide(keys, count, NULL)
