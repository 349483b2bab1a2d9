# Fit a sparse linear boundary between two groups of a sample.
#
# Forward selection by least squares picks the columns, logistic regression turns the direction
# towards the boundary itself, and columns whose weights it cannot tell from zero are dropped.

from libc.math cimport exp, fabs, log, sqrt

from common.base cimport intp

cdef enum:
    CANDIDATES = 10   # columns offered
    MAX_TERMS = 6     # columns kept
    SAMPLE = 2048     # rows
    SIZE = 12         # CANDIDATES, the group and an intercept
    VECTORS = 16      # of SAMPLE doubles: the above, the weights and three of scratch

# Standardised columns, with a weight (mean 1) and a group (0 or 1) for each row.
cdef struct Sample:
    intp n
    intp width
    double* columns  # SAMPLE apart
    double* group
    double* weight
    double* scratch

cdef struct Direction:
    intp count
    intp[MAX_TERMS] columns
    double[MAX_TERMS + 1] weights  # the intercept comes last


cdef inline double dot(const double* one, const double* other, intp n) noexcept nogil:
    cdef double[4] sums = [0, 0, 0, 0]
    cdef intp i, lane
    for i in range(n // 4):
        for lane in range(4):
            sums[lane] += one[4 * i + lane] * other[4 * i + lane]
    for i in range(n - n % 4, n):
        sums[0] += one[i] * other[i]
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef inline void sweep(double[SIZE][SIZE] matrix, intp size, intp pivot) noexcept nogil:
    """Regress the other variables on one. Afterwards a swept variable's row holds regression
    weights, and minus its diagonal entry their variance per unit of noise."""
    cdef double inverse = 1 / matrix[pivot][pivot], factor
    cdef intp i, j
    for i in range(size):
        factor = matrix[i][pivot] * inverse
        if i != pivot:
            for j in range(size):
                if j != pivot:
                    matrix[i][j] -= factor * matrix[pivot][j]
    for i in range(size):
        matrix[i][pivot] *= inverse
        matrix[pivot][i] = matrix[i][pivot]
    matrix[pivot][pivot] = -inverse


cdef inline void cross_products(
    const Sample* sample, const double** vectors, intp size, const double* weight,
    double[SIZE][SIZE] matrix,
) noexcept nogil:
    cdef double* scaled = sample.scratch
    cdef intp i, j
    for j in range(size):
        for i in range(sample.n):
            scaled[i] = vectors[j][i] * weight[i]
        for i in range(j + 1):
            matrix[i][j] = matrix[j][i] = dot(scaled, vectors[i], sample.n)


cdef inline void select_columns(const Sample* sample, Direction* direction) noexcept nogil:
    """Add columns while each lowers the residual by more than BIC charges for it."""
    cdef double[SIZE][SIZE] matrix
    cdef const double* vectors[SIZE]
    cdef intp j, best, target = sample.width
    cdef double drop, best_drop, share = dot(sample.group, sample.weight, sample.n) / sample.n
    for j in range(sample.width):
        vectors[j] = sample.columns + j * SAMPLE
    vectors[target] = sample.group
    cross_products(sample, vectors, target + 1, sample.weight, matrix)
    matrix[target][target] -= share * share * sample.n
    direction.count = 0
    while direction.count < MAX_TERMS:
        best, best_drop = -1, matrix[target][target] * log(<double>sample.n) / sample.n
        for j in range(sample.width):
            if matrix[j][j] > 1e-6 * sample.n:
                drop = matrix[j][target] * matrix[j][target] / matrix[j][j]
                if drop > best_drop * (1 + 1e-9):
                    best, best_drop = j, drop
        if best < 0:
            break
        sweep(matrix, target + 1, best)
        direction.columns[direction.count] = best
        direction.count += 1
    for j in range(direction.count):
        direction.weights[j] = 4 * matrix[direction.columns[j]][target]
    direction.weights[direction.count] = 4 * share - 2


cdef inline double newton_step(
    const Sample* sample, Direction* direction, double* certainty
) noexcept nogil:
    """One step of logistic regression, with a slight ridge so that separable groups converge.

    Returns the step's relative size, and sets each weight's squared z-score.
    """
    cdef double[SIZE][SIZE] matrix
    cdef const double* vectors[SIZE]
    cdef double* hessian = sample.scratch + SAMPLE
    cdef double* error = sample.scratch + 2 * SAMPLE
    cdef intp i, j, size = direction.count + 1
    cdef double chance, moved = 0, length = 0, ridge = 1e-3
    for i in range(sample.n):
        error[i] = direction.weights[direction.count]
    for j in range(direction.count):
        vectors[j] = sample.columns + direction.columns[j] * SAMPLE
        for i in range(sample.n):
            error[i] += direction.weights[j] * vectors[j][i]
    vectors[direction.count] = sample.columns + CANDIDATES * SAMPLE  # all ones
    for i in range(sample.n):
        chance = error[i] > 0 if fabs(error[i]) > 16 else 1 / (1 + exp(-error[i]))
        hessian[i] = sample.weight[i] * chance * (1 - chance)
        error[i] = sample.weight[i] * (sample.group[i] - chance)
    cross_products(sample, vectors, size, hessian, matrix)
    matrix[size][size] = 0
    for j in range(size):
        matrix[j][j] += ridge
        matrix[j][size] = dot(vectors[j], error, sample.n) - ridge * direction.weights[j]
        matrix[size][j] = matrix[j][size]
    for j in range(size):
        sweep(matrix, size + 1, j)
        length += direction.weights[j] * direction.weights[j]
    for j in range(size):
        moved += matrix[j][size] * matrix[j][size]
    moved = sqrt(moved / (length + 1))
    for j in range(size):
        direction.weights[j] += matrix[j][size] / max(moved, 1)  # at most doubling, for safety
        certainty[j] = direction.weights[j] * direction.weights[j] / -matrix[j][j]
    return moved


cdef inline bint fit_direction(const Sample* sample, Direction* direction) noexcept nogil:
    """Returns whether at least two columns earned a weight."""
    cdef double[MAX_TERMS + 1] certainty
    cdef intp _, j, weakest, strongest, steps = 10
    select_columns(sample, direction)
    while direction.count >= 2:
        for _ in range(steps):
            if not newton_step(sample, direction, certainty) > 0.05:
                break
        weakest = strongest = 0
        for j in range(direction.count):
            weakest = j if certainty[j] < certainty[weakest] else weakest
            strongest = j if certainty[j] > certainty[strongest] else strongest
        # Separable groups make every z-score small, so a weak one is judged by the best too.
        if certainty[weakest] >= min(log(<double>sample.n), certainty[strongest] / 2):
            return True
        direction.count -= 1
        for j in range(weakest, direction.count):
            direction.columns[j] = direction.columns[j + 1]
        for j in range(weakest, direction.count + 1):
            direction.weights[j] = direction.weights[j + 1]
        steps = 3
    return False
