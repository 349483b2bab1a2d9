# Each boosting loss over a block of rows: it writes their derivatives and returns the summed loss.
#
# The loops are kept simple enough to vectorise, and sums go in a fixed order of lanes.

from libc.math cimport log

from common.base cimport bits_of, double_of, intp
from criteria.statistics cimport weight_at

cdef enum:
    BLOCK_ROWS = 1024  # rows at most
    LANES = 8

cdef struct RowBlock:
    intp count
    const double* target
    const double* weight  # NULL: all 1
    const double* raw
    double* negative_gradient
    double* hessian
    intp n_outputs        # those three hold this many series
    intp raw_stride       # from one series of `raw` to the next
    intp stride           # and likewise of the derivatives


cdef inline double exponential(double x) noexcept nogil:
    """exp(x) to within a few units in the last place, for x from -700 to 700, with no branch."""
    cdef double shifted = x * 1.4426950408889634 + 6755399441055744.0  # rounds x / ln 2
    cdef double power = shifted - 6755399441055744.0
    cdef double r = x - power * 0.6931471803691238 - power * 1.9082149292705877e-10
    cdef double square = r * r
    cdef double even = 1 + square * (1 / 2.0 + square * (1 / 24.0 + square * (
        1 / 720.0 + square * (1 / 40320.0 + square * (1 / 3628800.0 + square * (1 / 479001600.0)))
    )))
    cdef double odd = 1 + square * (1 / 6.0 + square * (1 / 120.0 + square * (
        1 / 5040.0 + square * (1 / 362880.0 + square * (1 / 39916800.0))
    )))
    return (even + r * odd) * double_of((bits_of(shifted) + 1023) << 52)


cdef inline double clip(double value, double low, double high) noexcept nogil:
    return max(min(value, high), low)


cdef inline double add_up(const double* values, intp count) noexcept nogil:
    cdef double[LANES] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef double total = 0
    cdef intp i, lane
    for i in range(count // LANES):
        for lane in range(LANES):
            sums[lane] += values[i * LANES + lane]
    for i in range(count - count % LANES, count):
        total += values[i]
    for lane in range(LANES):
        total += sums[lane]
    return total


cdef inline double weighted_sum(RowBlock rows, double* losses) noexcept nogil:
    cdef intp i
    for i in range(rows.count):
        losses[i] *= weight_at(rows.weight, i)
    return add_up(losses, rows.count)


cdef inline double huber(RowBlock rows, double delta) noexcept nogil:
    """Twice the Huber loss, so that an infinite delta gives the squared error."""
    cdef double[BLOCK_ROWS] losses
    cdef double residual, clipped
    cdef intp i
    for i in range(rows.count):
        residual = rows.target[i] - rows.raw[i]
        clipped = clip(residual, -delta, delta)
        rows.negative_gradient[i], rows.hessian[i] = clipped, 1
        losses[i] = clipped * (2 * residual - clipped)
    return weighted_sum(rows, losses)


cdef inline double pinball(RowBlock rows, double quantile) noexcept nogil:
    cdef double[BLOCK_ROWS] losses
    cdef double residual
    cdef intp i
    for i in range(rows.count):
        residual = rows.target[i] - rows.raw[i]
        rows.negative_gradient[i] = quantile * (residual > 0) + (quantile - 1) * (residual < 0)
        rows.hessian[i], losses[i] = 1, rows.negative_gradient[i] * residual
    return weighted_sum(rows, losses)


cdef inline double poisson(RowBlock rows) noexcept nogil:
    """Half the deviance."""
    cdef double[BLOCK_ROWS] losses
    cdef double count
    cdef intp i
    for i in range(rows.count):
        rows.hessian[i] = exponential(clip(rows.raw[i], -700, 700))
        rows.negative_gradient[i] = rows.target[i] - rows.hessian[i]
    for i in range(rows.count):
        count = rows.target[i]
        losses[i] = (
            (count * (log(count) - rows.raw[i]) if count > 0 else 0) - rows.negative_gradient[i]
        )
    return weighted_sum(rows, losses)


cdef inline double tweedie(RowBlock rows, double power) noexcept nogil:
    """Half the deviance, but for terms in the target alone. `power` is above 1, and up to 2."""
    cdef double[BLOCK_ROWS] losses
    cdef double raw, observed, expected, one = 1 - power, two = 2 - power
    cdef double slope = 0 if two else 1, inverse = 1 / two if two else 0
    cdef intp i
    for i in range(rows.count):
        raw = clip(rows.raw[i], -700, 700)
        observed, expected = rows.target[i] * exponential(one * raw), exponential(two * raw)
        rows.negative_gradient[i] = observed - expected
        rows.hessian[i] = two * expected - one * observed
        losses[i] = expected * inverse + raw * slope - observed * (1 / one)
    return weighted_sum(rows, losses)


cdef inline double log_loss(RowBlock rows, double* chances) noexcept nogil:
    """The weighted sum of -log(chance). Without weights, one logarithm serves many rows."""
    cdef double total = 0, product = 1
    cdef intp i
    if rows.weight != NULL:
        for i in range(rows.count):
            chances[i] = -log(chances[i])
        return weighted_sum(rows, chances)
    for i in range(rows.count):
        product *= chances[i]  # each is over 1e-105
        if product < 1e-200:
            total, product = total - log(product), 1
    return total - log(product)


cdef inline double logistic(RowBlock rows) noexcept nogil:
    cdef double[BLOCK_ROWS] chances
    cdef double sign, odds, chance
    cdef intp i
    for i in range(rows.count):
        sign = 2 * rows.target[i] - 1
        odds = exponential(clip(-sign * rows.raw[i], -230, 230))
        chances[i] = chance = 1 / (1 + odds)
        rows.negative_gradient[i], rows.hessian[i] = sign * odds * chance, odds * chance * chance
    return log_loss(rows, chances)


cdef inline double softmax(RowBlock rows) noexcept nogil:
    """All classes step at once, which the factor K / (K - 1) on the hessian allows for."""
    cdef double[BLOCK_ROWS] top, scale
    cdef double chance, factor = rows.n_outputs / (rows.n_outputs - 1.0)
    cdef intp i, k, at
    for i in range(rows.count):
        top[i], scale[i] = rows.raw[i], 0
    for k in range(1, rows.n_outputs):
        at = k * rows.raw_stride
        for i in range(rows.count):
            top[i] = max(top[i], rows.raw[at + i])
    for k in range(rows.n_outputs):
        at = k * rows.stride
        for i in range(rows.count):
            rows.negative_gradient[at + i] = chance = exponential(
                max(rows.raw[k * rows.raw_stride + i] - top[i], -230)
            )
            scale[i] += chance
    for i in range(rows.count):
        scale[i] = 1 / scale[i]
    for k in range(rows.n_outputs):
        at = k * rows.stride
        for i in range(rows.count):
            chance = rows.negative_gradient[at + i] * scale[i]
            rows.negative_gradient[at + i], rows.hessian[at + i] = (
                -chance, factor * chance * (1 - chance)
            )
    for i in range(rows.count):
        at = <intp>rows.target[i] * rows.stride + i
        top[i] = -rows.negative_gradient[at]
        rows.negative_gradient[at] += 1
    return log_loss(rows, top)
