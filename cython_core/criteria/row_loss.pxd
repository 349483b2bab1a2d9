# What one prediction loses: in pruning, cross-validation, out-of-bag curves and importances.

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, log

from common.base cimport intp
from tree.decision cimport Decision, cost_of

cdef enum:
    SQUARED_ERROR, ABSOLUTE_ERROR, POISSON
    ERROR, COST, BRIER, LOG_LOSS  # those for classes come last

cdef struct ClassPrediction:
    double share    # the probability of the true class
    double squares  # for the Brier score: the sum of all classes' squared probabilities
    bint wrong      # the predicted class is not the true one
    double cost     # of that


cdef inline int find_loss(str name) except -1:
    """The names are those of src/sapwood/tree/criteria.py."""
    return {
        "squared_error": SQUARED_ERROR,
        "absolute_error": ABSOLUTE_ERROR,
        "poisson": POISSON,
        "error": ERROR,
        "cost": COST,
        "brier": BRIER,
        "log_loss": LOG_LOSS,
    }[name]


cdef inline double half_deviance(double x) noexcept nogil:
    """Of a count of 1 + x about a mean of 1: (1 + x) ln(1 + x) - x. Near 0, by its series."""
    cdef double ratio = 1 + x
    if fabs(x) < 0.02:
        return x * x * (1 / 2.0 - x * (1 / 6.0 - x * (1 / 12.0 - x * (1 / 20.0 - x * (
            1 / 30.0 - x * (1 / 42.0 - x * (1 / 56.0 - x * (1 / 72.0)))
        )))))
    return ratio * log(ratio) - (ratio - 1) if ratio > 0 else 1


cdef inline double quantity_loss(
    int loss, double target, double value, double weight, double scale
) noexcept nogil:
    """Times `weight`, of a target and a prediction that are first multiplied by `scale`."""
    cdef double miss = (target - value) * scale
    if loss == SQUARED_ERROR:
        return miss * (miss * weight)
    if loss == POISSON:  # a rate of 0 has the floor that a probability has
        value = max(value, DBL_EPSILON * target)
        return value * scale * weight * half_deviance((target - value) / value) if value else 0
    return fabs(miss) * weight


cdef inline ClassPrediction class_prediction(
    Decision decision, const double* shares, double squares, intp actual, intp predicted
) noexcept nogil:
    """`actual` may be a class that the model lacks."""
    return ClassPrediction(
        shares[actual] if 0 <= actual < decision.n_classes else 0, squares, actual != predicted,
        cost_of(decision, actual, predicted),
    )


cdef inline double class_loss(int loss, ClassPrediction prediction) noexcept nogil:
    if loss == BRIER:
        return max(1 - 2 * prediction.share + prediction.squares, 0)
    if loss == LOG_LOSS:
        return 0 - log(max(prediction.share, DBL_EPSILON))
    return prediction.cost if loss == COST else prediction.wrong
