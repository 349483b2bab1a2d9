# The two medians about which a node's levels are best divided, for the absolute error.
#
# Ordering levels by their own medians can miss the best subset. But whatever two values the sides
# predict, each level goes to the one that costs it less, so it is enough to search pairs of values.
# The total cost of a pair is a Monge array: the best upper value never falls
# as the lower rises, so divide and conquer finds the best pair. With more than EXACT_LEVELS, only
# some values are tried, which keeps the time at O(n log n).

from libc.math cimport INFINITY

from common.base cimport intp

cdef enum:
    EXACT_LEVELS = 16

cdef struct LevelRow:  # in the order of the targets
    double residual
    double weight
    intp level

# Predicting the target t of row `at` costs a level t · slope + offset, and a constant.
cdef struct Cursor:
    intp at
    double* slopes
    double* offsets

cdef struct PairSearch:
    const LevelRow* rows
    intp n_levels
    intp median, stride  # value i of the search is that of row median + i · stride
    Cursor lower, upper
    double* costs        # per level, at the lower value
    double least
    intp best_lower, best_upper


cdef inline double move_to(const PairSearch* search, Cursor* cursor, intp i) noexcept nogil:
    """Returns the value there."""
    cdef intp goal = search.median + i * search.stride
    cdef const LevelRow* row
    cdef double step
    while cursor.at != goal:
        row = &search.rows[cursor.at + (cursor.at < goal)]
        step = 2 * row.weight if cursor.at < goal else -2 * row.weight
        cursor.slopes[row.level] += step
        cursor.offsets[row.level] -= step * row.residual
        cursor.at += 1 if cursor.at < goal else -1
    return search.rows[goal].residual


cdef inline void set_lower(PairSearch* search, intp i) noexcept nogil:
    cdef double value = move_to(search, &search.lower, i)
    cdef intp j
    for j in range(search.n_levels):
        search.costs[j] = value * search.lower.slopes[j] + search.lower.offsets[j]


cdef inline void search_pairs(
    PairSearch* search, intp first_lower, intp last_lower, intp first_upper, intp last_upper
) noexcept nogil:
    cdef intp i, j, best = first_upper, lower = first_lower + (last_lower - first_lower) // 2
    cdef double value, total, least = INFINITY
    if first_lower > last_lower:
        return
    set_lower(search, lower)
    for i in range(first_upper, last_upper + 1):
        value, total = move_to(search, &search.upper, i), 0
        for j in range(search.n_levels):
            total += min(search.costs[j], value * search.upper.slopes[j] + search.upper.offsets[j])
        if total < least:
            least, best = total, i
    if least < search.least:
        search.least, search.best_lower, search.best_upper = least, lower, best
    search_pairs(search, lower + 1, last_lower, best, last_upper)
    search_pairs(search, first_lower, lower - 1, first_upper, best)


cdef inline void prefer_upper(
    const LevelRow* rows, intp n, intp n_levels, double* work, double* scores
) noexcept nogil:
    """What each level saves, per unit of weight, by the upper median. `work` takes 6 per level."""
    cdef PairSearch search
    cdef double* weights = work + 5 * n_levels
    cdef double value, balance = 0
    cdef intp i, j, median = -1
    for j in range(6 * n_levels):
        work[j] = 0
    for i in range(n):
        weights[rows[i].level] += rows[i].weight
        balance += rows[i].weight
    while balance > 0 and median < n - 1:
        median += 1
        balance -= 2 * rows[median].weight
        work[rows[median].level] += 2 * rows[median].weight
    search.rows, search.n_levels, search.costs = rows, n_levels, work + 4 * n_levels
    search.median, search.stride = median, (n_levels + EXACT_LEVELS - 1) // EXACT_LEVELS
    search.lower = Cursor(median, work, work + n_levels)
    search.upper = Cursor(median, work + 2 * n_levels, work + 3 * n_levels)
    search.least, search.best_lower, search.best_upper = INFINITY, 0, 0
    for j in range(n_levels):
        search.lower.slopes[j] = search.upper.slopes[j] = work[j] - weights[j]
    search_pairs(&search, -(median // search.stride), 0, 0, (n - 1 - median) // search.stride)
    set_lower(&search, search.best_lower)
    value = move_to(&search, &search.upper, search.best_upper)
    for j in range(n_levels):
        scores[j] = search.costs[j] - (value * search.upper.slopes[j] + search.upper.offsets[j])
        scores[j] /= weights[j]
