# An upper bound on the absolute error's gain, from counts of rows alone.
#
# Moving a side's prediction away from the node's median pays for as long as more of its weight lies
# ahead than behind. That lead only falls along the way, so over a stretch of targets the side gains
# at most its lead at the start times the stretch's length. The starts of a few stretches divide
# the rows into bins, which the estimate counts as it does classes.

from libc.math cimport pow, sqrt
from libc.stdint cimport uint16_t

from common.base cimport intp
from criteria.statistics cimport Ranked

cdef enum:
    STRETCHES = 7  # on each side of the median


cdef inline intp find_stretches(
    const Ranked* ranked, intp n, intp median, intp way, intp* starts, double* lengths
) noexcept nogil:
    """Upwards if `way` is 1 and downwards if -1: the first rank ahead at each start, and the
    length, with the sign of `way`. Returns their number. The first ones are the shortest."""
    cdef intp count = 0, end = n + 1 if way > 0 else 0, at = median + (way > 0)
    cdef double room = way * (end - at), reach = sqrt(<double>n) / 2, value = 0
    cdef double growth = pow(max(0.65 * room / reach, 1), 1.0 / (STRETCHES - 3)) if n > 40 else 1.3
    cdef intp last
    reach = reach if n > 40 else 1.6
    while True:
        while at != end and ranked[at].residual == value:
            at += way
        if at == end:
            return count
        last = median + way * <intp>(reach if count < STRETCHES - 2 else 0.92 * room)
        if count == STRETCHES - 1 or way * last >= way * end:
            last = end - way
        last = last if way * last > way * at else at
        starts[count], lengths[count] = at, ranked[last].residual - value
        value, at, count, reach = ranked[last].residual, last + way, count + 1, reach * growth


cdef inline intp bin_ranks(
    const Ranked* ranked, intp n, intp median, uint16_t* bins, double* lengths
) noexcept nogil:
    """Fill in the bin of each rank, less 1, and the length of the stretch that starts above each
    bin but the last. Returns the number of bins."""
    cdef intp[2 * STRETCHES + 1] firsts
    cdef intp i, k, below = find_stretches(ranked, n, median, -1, firsts, lengths)
    for k in range(below // 2):
        i = below - 1 - k
        firsts[k], firsts[i], lengths[k], lengths[i] = firsts[i], firsts[k], lengths[i], lengths[k]
    cdef intp count = below + find_stretches(ranked, n, median, 1, firsts + below, lengths + below)
    cdef intp start = 0, stop
    firsts[count] = n + 1
    for k in range(count + 1):
        stop = firsts[k] - (k >= below)
        for i in range(start, stop):
            bins[i] = <uint16_t>k
        start = stop
    return count + 1
