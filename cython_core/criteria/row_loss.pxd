# What one prediction loses: in pruning, cross-validation, out-of-bag curves and importances.

from libc.math cimport fabs, log

cdef enum:
    SQUARED_ERROR, ABSOLUTE_ERROR, ERROR, BRIER, LOG_LOSS

cdef struct ClassPrediction:
    double share    # the probability of the true class
    double squares  # for the Brier score: the sum of all classes' squared probabilities
    bint wrong      # the predicted class is not the true one


cdef inline int find_loss(str name) except -1:
    """The names are those of src/sapwood/tree/criteria.py."""
    return {
        "squared_error": SQUARED_ERROR,
        "absolute_error": ABSOLUTE_ERROR,
        "error": ERROR,
        "brier": BRIER,
        "log_loss": LOG_LOSS,
    }[name]


cdef inline double quantity_loss(
    int loss, double target, double value, double weight, double scale
) noexcept nogil:
    """Times `weight`, of a target and a prediction that are first multiplied by `scale`."""
    cdef double miss = (target - value) * scale
    if loss == SQUARED_ERROR:
        return miss * (miss * weight)
    return fabs(miss) * weight


cdef inline double class_loss(int loss, ClassPrediction prediction) noexcept nogil:
    if loss == BRIER:
        return max(1 - 2 * prediction.share + prediction.squares, 0)
    if loss == LOG_LOSS:
        return 0 - log(max(prediction.share, 2.220446049250313e-16))
    return prediction.wrong
