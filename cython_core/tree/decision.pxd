# The class that is predicted from some probabilities, and what that costs.

cimport numpy as cnp
from libc.math cimport INFINITY

from common.base cimport data_of, intp

cdef struct Decision:
    intp n_classes
    const double* costs  # by true class and then predicted class; NULL if every mistake costs 1


cdef inline Decision view_decision(intp n_classes, object costs) except *:
    return Decision(n_classes, <double*>data_of(costs, cnp.NPY_FLOAT64, n_classes * n_classes))


cdef inline intp majority(const double* shares, intp n_classes) noexcept nogil:
    """The first class whose share is the largest, to within rounding."""
    cdef intp k, best = 0
    cdef double min_share = shares[0] * (1 + 1e-12)
    for k in range(1, n_classes):
        best += (k - best) & -<intp>(shares[k] > min_share)
        min_share = max(min_share, shares[k] * (1 + 1e-12))
    return best


cdef inline double expected_cost(
    Decision decision, const double* shares, intp predicted
) noexcept nogil:
    cdef double total = 0
    cdef intp k
    for k in range(decision.n_classes):
        total += shares[k] * cost_of(decision, k, predicted)
    return total


cdef inline intp decide(Decision decision, const double* shares) noexcept nogil:
    """The first class whose expected cost is the least, to within rounding."""
    cdef intp k, best = 0
    cdef double cost, least = INFINITY
    if decision.costs == NULL:
        return majority(shares, decision.n_classes)
    for k in range(decision.n_classes):
        cost = expected_cost(decision, shares, k)
        best += (k - best) & -<intp>(cost * (1 + 1e-12) < least)
        least = min(least, cost)
    return best


cdef inline double cost_of(Decision decision, intp actual, intp predicted) noexcept nogil:
    """A class that the model lacks is always mistaken, at a cost of 1."""
    if decision.costs == NULL or not 0 <= actual < decision.n_classes:
        return actual != predicted
    return decision.costs[actual * decision.n_classes + predicted]
