"""Each row's loss under a model's outputs: a quantity, or a probability for each class."""

import numpy as np

cimport numpy as cnp

from common.base cimport intp
from criteria.row_loss cimport (
    BRIER, COST, ERROR, class_loss, class_prediction, find_loss, quantity_loss,
)
from tree.decision cimport Decision, decide, view_decision

cnp.import_array()


cdef inline double squares_for(int loss, const double* shares, intp width) noexcept nogil:
    cdef double total = 0
    cdef intp k
    for k in range(width if loss == BRIER else 0):
        total += shares[k] * shares[k]
    return total


def quantity_losses(str name, const double[:] predicted, const double[:] target):
    cdef int loss = find_loss(name)
    cdef double[::1] losses = np.empty(len(target))
    cdef intp i
    with nogil:
        for i in range(target.shape[0]):
            losses[i] = quantity_loss(loss, target[i], predicted[i], 1, 1)
    return losses.base


def class_losses(str name, const double[:, ::1] shares, const intp[::1] target, costs=None):
    """`target` holds class numbers, with -1 for a class that the model lacks."""
    cdef int loss = find_loss(name)
    cdef double[::1] losses = np.empty(len(target))
    cdef intp i, width = shares.shape[1]
    cdef Decision decision = view_decision(width, costs)
    cdef const double* row
    with nogil:
        for i in range(target.shape[0]):
            row = &shares[i, 0]
            losses[i] = class_loss(loss, class_prediction(
                decision, row, squares_for(loss, row, width), target[i],
                decide(decision, row) if loss == ERROR or loss == COST else 0,
            ))
    return losses.base


def losses_by_class(str name, const double[:, ::1] shares, costs=None):
    """Each row's loss if it were of each class, and last of one that the model lacks."""
    cdef int loss = find_loss(name)
    cdef intp i, k, first, width = shares.shape[1]
    cdef Decision decision = view_decision(width, costs)
    cdef double[:, ::1] losses = np.empty((len(shares), width + 1))
    cdef const double* row
    cdef double squares
    with nogil:
        for i in range(shares.shape[0]):
            row = &shares[i, 0]
            squares, first = squares_for(loss, row, width), decide(decision, row)
            for k in range(width + 1):
                losses[i, k] = class_loss(loss, class_prediction(decision, row, squares, k, first))
    return losses.base
