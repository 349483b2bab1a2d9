# Each boosting loss over a stretch of rows: it writes their slopes and returns the summed loss.

from libc.math cimport exp, log

from base cimport intp
from state cimport weight_at

# A row's negative gradient and its hessian, before weighting.
cdef struct Slope:
    double descent
    double curvature

cdef struct Stretch:
    intp count
    const double* target
    const double* weight  # NULL: all 1
    const double* raw
    Slope* slopes
    intp n_outputs        # raw and slopes hold this many series, `stride` apart
    intp stride


cdef inline double huber(Stretch rows, double delta) noexcept nogil:
    """Twice the Huber loss, so that an infinite delta gives the squared error."""
    cdef double residual, clipped, total = 0
    cdef intp i
    for i in range(rows.count):
        residual = rows.target[i] - rows.raw[i]
        clipped = max(min(residual, delta), -delta)
        rows.slopes[i] = Slope(clipped, 1)
        total += weight_at(rows.weight, i) * clipped * (2 * residual - clipped)
    return total


cdef inline double pinball(Stretch rows, double quantile) noexcept nogil:
    cdef double residual, total = 0
    cdef intp i
    for i in range(rows.count):
        residual = rows.target[i] - rows.raw[i]
        rows.slopes[i] = Slope(quantile * (residual > 0) + (quantile - 1) * (residual < 0), 1)
        total += weight_at(rows.weight, i) * rows.slopes[i].descent * residual
    return total


cdef inline double poisson(Stretch rows) noexcept nogil:
    """Half the deviance."""
    cdef double mean, count, total = 0
    cdef intp i
    for i in range(rows.count):
        mean, count = exp(rows.raw[i]), rows.target[i]
        rows.slopes[i] = Slope(count - mean, mean)
        total += weight_at(rows.weight, i) * (
            mean - count + (count * (log(count) - rows.raw[i]) if count > 0 else 0)
        )
    return total


cdef struct Surprise:  # a running sum of -log(p), with one logarithm for many rows
    double total
    double product


cdef inline void add_surprise(Surprise* sum, Stretch rows, intp i, double chance) noexcept nogil:
    if rows.weight != NULL:
        sum.total -= rows.weight[i] * log(max(chance, 1e-100))
        return
    sum.product *= max(chance, 1e-100)
    if sum.product < 1e-200:
        sum.total, sum.product = sum.total - log(sum.product), 1


cdef inline double logistic(Stretch rows) noexcept nogil:
    cdef Surprise surprise = Surprise(0, 1)
    cdef double sign, odds, right
    cdef intp i
    for i in range(rows.count):
        rows.slopes[i].descent = exp(min((1 - 2 * rows.target[i]) * rows.raw[i], 230))
    for i in range(rows.count):
        sign, odds = 2 * rows.target[i] - 1, rows.slopes[i].descent
        right = 1 / (1 + odds)
        rows.slopes[i] = Slope(sign * odds * right, odds * right * right)
        add_surprise(&surprise, rows, i, right)
    return surprise.total - log(surprise.product)


cdef inline double softmax(Stretch rows) noexcept nogil:
    """All classes step at once, which the factor K / (K - 1) on the hessian allows for."""
    cdef Surprise surprise = Surprise(0, 1)
    cdef double top, total, chance, factor = rows.n_outputs / (rows.n_outputs - 1.0)
    cdef Slope* slope
    cdef intp i, k, label
    for i in range(rows.count):
        top, total, label = rows.raw[i], 0, <intp>rows.target[i]
        for k in range(rows.n_outputs):
            top = max(top, rows.raw[k * rows.stride + i])
        for k in range(rows.n_outputs):
            rows.slopes[k * rows.stride + i].descent = exp(rows.raw[k * rows.stride + i] - top)
            total += rows.slopes[k * rows.stride + i].descent
        total = 1 / total
        for k in range(rows.n_outputs):
            slope = &rows.slopes[k * rows.stride + i]
            chance = slope.descent * total
            slope[0] = Slope(-chance, factor * chance * (1 - chance))
        slope = &rows.slopes[label * rows.stride + i]
        add_surprise(&surprise, rows, i, -slope.descent)
        slope.descent += 1
    return surprise.total - log(surprise.product)
