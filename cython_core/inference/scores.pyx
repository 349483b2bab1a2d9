"""Each row's loss under a model's outputs: a quantity, or a probability for each class."""

import numpy as np

from common.base cimport intp
from criteria.row_loss cimport BRIER, ERROR, ClassPrediction, class_loss, find_loss, quantity_loss
from tree.nodes cimport majority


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


def class_losses(str name, const double[:, ::1] shares, const intp[::1] target):
    """`target` holds class numbers, with -1 for a class that the model lacks."""
    cdef int loss = find_loss(name)
    cdef double[::1] losses = np.empty(len(target))
    cdef intp i, width = shares.shape[1]
    cdef const double* row
    with nogil:
        for i in range(target.shape[0]):
            row = &shares[i, 0]
            losses[i] = class_loss(loss, ClassPrediction(
                row[target[i]] if 0 <= target[i] < width else 0, squares_for(loss, row, width),
                loss == ERROR and majority(row, width) != target[i],
            ))
    return losses.base


def losses_by_class(str name, const double[:, ::1] shares):
    """Each row's loss if it were of each class, and last of one that the model lacks."""
    cdef int loss = find_loss(name)
    cdef intp i, k, first, width = shares.shape[1]
    cdef double[:, ::1] losses = np.empty((len(shares), width + 1))
    cdef double squares
    with nogil:
        for i in range(shares.shape[0]):
            squares, first = squares_for(loss, &shares[i, 0], width), majority(&shares[i, 0], width)
            for k in range(width + 1):
                losses[i, k] = class_loss(
                    loss, ClassPrediction(shares[i, k] if k < width else 0, squares, first != k)
                )
    return losses.base
