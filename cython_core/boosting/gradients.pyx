"""The per-row work of a boosting round: slopes, their rounding to integers, and the update."""

import numpy as np

cimport numpy as cnp
from libc.math cimport fabs, frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint32_t

from boosting.losses cimport STRETCH, Stretch, add_up, huber, logistic, pinball, poisson, softmax
from common.base cimport bit_length, data_of, intp
from grower.state cimport Pair
from threads.task_queue cimport Board, board_of, check_in, run_tasks

cnp.import_array()

cdef enum:
    HUBER, PINBALL, POISSON, LOGISTIC, SOFTMAX, GIVEN

KINDS = ("huber", "pinball", "poisson", "logistic", "softmax", "given")


cdef double unit_for(double total, int bits) noexcept:
    """The power of two in whose units `total` stays below 2**bits."""
    cdef int exponent
    frexp(total, &exponent)
    return ldexp(1, max(exponent - bits, -1000))


cdef class Gradients:
    """Raw scores (outputs by rows) and what follows from them.

    Sums go stretch by stretch, so the number of threads does not change them.
    """

    cdef readonly object raw, slopes
    cdef int64_t[:, ::1] pairs
    cdef readonly int count_bits
    cdef object keep
    cdef Board* board
    cdef Stretch rows
    cdef intp n_chunks
    cdef double[::1] losses
    cdef double[:, :, ::1] sums  # per output and chunk: Σ|descent|, Σcurvature, Σdescent²
    # The arguments of the tasks under way
    cdef int kind
    cdef double parameter, descent_unit, curvature_unit
    cdef intp output
    cdef const uint32_t* members
    cdef const int64_t[::1] ends
    cdef const double[::1] steps

    def __init__(self, target, weight, baseline, crew):
        cdef intp n = len(target), n_outputs = len(baseline)
        crew.hold(self)
        self.keep, self.board = [target, weight, crew], board_of(crew)
        self.raw = np.repeat(np.asarray(baseline, float)[:, None], n, axis=1)
        self.slopes = np.empty((2, n_outputs, n)).transpose(1, 2, 0)
        self.pairs = np.empty((n, 2), np.int64)
        self.n_chunks, self.count_bits = (n + STRETCH - 1) // STRETCH, bit_length(n)
        self.losses, self.sums = np.zeros(self.n_chunks), np.zeros((n_outputs, 3, self.n_chunks))
        self.rows = Stretch(
            n, <double*>data_of(target, cnp.NPY_FLOAT64, n),
            <double*>data_of(weight, cnp.NPY_FLOAT64, n), <double*>cnp.PyArray_DATA(self.raw),
            <double*>cnp.PyArray_DATA(self.slopes),
            <double*>cnp.PyArray_DATA(self.slopes) + n_outputs * n, n_outputs, n,
        )

    cdef intp first(self, intp part) noexcept nogil:
        """Each thread's part is a range of stretches, the same in every round."""
        return self.n_chunks * part // self.board.threads

    cdef Stretch chunk(self, intp index) noexcept nogil:
        cdef Stretch rows = self.rows
        cdef intp start = index * STRETCH
        rows.count = min(STRETCH, rows.count - start)
        rows.target, rows.raw = rows.target + start, rows.raw + start
        rows.descent, rows.curvature = rows.descent + start, rows.curvature + start
        if rows.weight != NULL:
            rows.weight += start
        return rows

    cdef int derive_chunk(self, intp index, int thread) except -1 nogil:
        cdef Stretch rows = self.chunk(index)
        cdef double[STRETCH] sizes, squares
        cdef double* descent
        cdef double* curvature
        cdef double loss = 0
        cdef intp i, k
        if self.kind == HUBER:
            loss = huber(rows, self.parameter)
        elif self.kind == PINBALL:
            loss = pinball(rows, self.parameter)
        elif self.kind == POISSON:
            loss = poisson(rows)
        elif self.kind == LOGISTIC:
            loss = logistic(rows)
        elif self.kind == SOFTMAX:
            loss = softmax(rows)
        self.losses[index] = loss
        for k in range(rows.n_outputs):
            descent, curvature = rows.descent + k * rows.stride, rows.curvature + k * rows.stride
            for i in range(0 if rows.weight == NULL else rows.count):
                descent[i] *= rows.weight[i]
                curvature[i] *= rows.weight[i]
            for i in range(rows.count):
                sizes[i], squares[i] = fabs(descent[i]), descent[i] * descent[i]
            self.sums[k, 0, index] = add_up(sizes, rows.count)
            self.sums[k, 1, index] = add_up(curvature, rows.count)
            self.sums[k, 2, index] = add_up(squares, rows.count)
        return 0 if index % 64 else check_in(self.board, thread)

    def derive(self, str kind, double parameter=0):
        """Fill `slopes` (unless "given"), weight them, and return the mean loss."""
        self.kind, self.parameter = KINDS.index(kind), parameter
        with nogil:
            run_tasks(self.board, derive_task, <void*>self, self.board.threads)
        return add_up(&self.losses[0], self.n_chunks) / self.rows.count

    cdef void round_chunk(self, intp index) noexcept nogil:
        cdef Stretch rows = self.chunk(index)
        cdef const double* descent = rows.descent + self.output * rows.stride
        cdef const double* curvature = rows.curvature + self.output * rows.stride
        cdef Pair* pairs = <Pair*>&self.pairs[index * STRETCH, 0]
        cdef double one = 1 / self.descent_unit, other = 1 / self.curvature_unit
        cdef int shift = self.count_bits
        cdef intp i
        for i in range(rows.count):
            pairs[i].sum = <int64_t>(descent[i] * one)
            pairs[i].weight = <int64_t>max(curvature[i] * other, 1.0) << shift | 1

    def round_to_pairs(self, intp output, bint unit):
        """Turn one output's slopes into Pairs. With `unit`, every curvature is 1.

        Returns them, the units of descent and curvature, the total curvature, and the squared
        descent per unit of curvature; those last two in the new units.
        """
        size, curvature, squares = np.asarray(self.sums[output]).sum(axis=1).tolist()
        if not size + curvature < float("inf"):
            raise ValueError("Boosting diverged. Lower learning_rate, or raise the L2 penalty.")
        self.output = output
        self.descent_unit = unit_for(size, 52)
        self.curvature_unit = 1 if unit else unit_for(curvature, min(52, 62 - self.count_bits))
        with nogil:
            run_tasks(self.board, round_task, <void*>self, self.board.threads)
        curvature = max(curvature / self.curvature_unit, self.rows.count)
        squares = max(  # the second is a lower bound that cannot underflow
            squares / self.descent_unit / self.descent_unit,
            (size / self.descent_unit) ** 2 / self.rows.count,
        )
        noise = squares / curvature
        return self.pairs.base, self.descent_unit, self.curvature_unit, curvature, noise

    cdef void add_chunk(self, intp part) noexcept nogil:
        """Each thread takes a range of rows from every leaf, so that none shares a cache line."""
        cdef double* raw = <double*>self.rows.raw + self.output * self.rows.stride
        cdef intp low = self.rows.count * part // self.board.threads
        cdef intp high = self.rows.count * (part + 1) // self.board.threads
        cdef const uint32_t* members = self.members
        cdef intp leaf, i, start = 0
        cdef double step
        for leaf in range(self.ends.shape[0]):
            step = self.steps[leaf]
            for i in range(
                first_from(members, start, self.ends[leaf], low),
                first_from(members, start, self.ends[leaf], high),
            ):
                raw[members[i]] += step
            start = self.ends[leaf]

    def add_steps(self, intp output, members, const int32_t[::1] leaf_rows, steps):
        """Add each leaf's step to its rows. `members` lists them leaf by leaf, each rising."""
        self.output, self.steps, self.ends = output, steps, np.cumsum(leaf_rows, dtype=np.int64)
        self.members = <uint32_t*>data_of(members, cnp.NPY_UINT32, self.ends[len(leaf_rows) - 1])
        with nogil:
            run_tasks(self.board, add_task, <void*>self, self.board.threads)


def steps_differ(
    const double[::1] steps, const double[::1] curvatures, const int32_t[::1] rows, double l2
):
    """Whether each leaf's step without the penalty `l2` differs from the next leaf's.

    The difference must be more than comes from rounding each row's Pair by up to 1.
    """
    cdef list differs = []
    cdef double step, error, rounding, last_step = 0, last_error = 0
    cdef intp leaf
    for leaf in range(steps.shape[0]):
        step, rounding = steps[leaf] * (1 + l2 / curvatures[leaf]), rows[leaf] / curvatures[leaf]
        error = rounding + fabs(step) * min(rounding + 1e-14, 1e-4)
        if leaf:
            differs.append(fabs(step - last_step) > error + last_error)
        last_step, last_error = step, error
    return differs


cdef inline intp first_from(const uint32_t* rows, intp start, intp stop, intp row) noexcept nogil:
    while start < stop:
        if rows[(start + stop) // 2] < row:
            start = (start + stop) // 2 + 1
        else:
            stop = (start + stop) // 2
    return start


cdef int derive_task(void* gradients, intp part, int thread) except -1 nogil:
    cdef intp index
    for index in range((<Gradients>gradients).first(part), (<Gradients>gradients).first(part + 1)):
        (<Gradients>gradients).derive_chunk(index, thread)
    return 0


cdef int round_task(void* gradients, intp part, int thread) except -1 nogil:
    cdef intp index
    for index in range((<Gradients>gradients).first(part), (<Gradients>gradients).first(part + 1)):
        (<Gradients>gradients).round_chunk(index)
    return 0


cdef int add_task(void* gradients, intp index, int thread) except -1 nogil:
    (<Gradients>gradients).add_chunk(index)
    return 0
