"""The per-row work of a boosting round: gradients, their rounding to integers, and the update."""

import numpy as np

from . import tuning

cimport numpy as cnp
from libc.math cimport fabs, frexp, ldexp
from libc.stdint cimport int32_t, int64_t, uint32_t

from boosting.losses cimport (
    BLOCK_ROWS, RowBlock, add_up, huber, logistic, pinball, poisson, softmax, tweedie,
)
from common.base cimport bit_length, data_of, double_of, intp
from criteria.statistics cimport GradientPair
from threads.task_queue cimport TaskQueue, poll_interrupts, queue_of, run_tasks

cnp.import_array()

cdef enum:
    HUBER, PINBALL, POISSON, TWEEDIE, LOGISTIC, SOFTMAX, GIVEN

ROWS_IN_BLOCK = BLOCK_ROWS
KINDS = ("huber", "pinball", "poisson", "tweedie", "logistic", "softmax", "given")


cdef double unit_for(double total, int bits) noexcept:
    """The power of two in whose units `total` stays below 2**bits."""
    cdef int exponent
    frexp(total, &exponent)
    return ldexp(1, max(exponent - bits, -1000))


def bits_for(intp n_rows):
    """The bits of a GradientPair for counting rows, and for the totals of gradients and hessians.

    Up to 2**22 rows a pair can count them all. Beyond, it counts a chunk of them, which is as
    large as leaves the mean hessian 20 bits. No total passes 52 bits, so that it is a double too.
    """
    cdef int own = bit_length(n_rows), bits = bit_length(max(n_rows, <intp>tuning.assumed_rows))
    cdef int count_bits = bits if bits <= 22 else min(15, 42 - bits)
    hessian_bits = min(52, 62 - bits) if bits <= 22 else 63 - count_bits
    return min(count_bits, tuning.most_count_bits), 52 - (bits - own), hessian_bits - (bits - own)


def rounding_for(sums, intp n_rows, bint unit):
    """All but the pairs of `Gradients.round_to_pairs`, from one output's `sums` of every block."""
    size, hessian, squares = np.asarray(sums).sum(axis=1).tolist()
    if not size + hessian < float("inf"):
        raise ValueError("Boosting diverged. Lower learning_rate, or raise the L2 penalty.")
    count_bits, gradient_bits, hessian_bits = bits_for(n_rows)
    gradient_unit = unit_for(size, gradient_bits)
    # Each row's hessian is at least 1, which must not carry a total into the sign bit.
    room = 1.001 if hessian_bits + count_bits == 63 else 1
    hessian_unit = 1.0 if unit else unit_for(hessian * room, hessian_bits)
    hessian = max(hessian / hessian_unit, n_rows)
    squares = max(  # the second is a lower bound that cannot underflow
        squares / gradient_unit / gradient_unit, (size / gradient_unit) ** 2 / n_rows
    )
    return gradient_unit, hessian_unit, hessian, squares / hessian


def mean_loss(const double[::1] losses, intp n_rows):
    """From the `losses` of every block."""
    return add_up(&losses[0], losses.shape[0]) / n_rows


cdef class Gradients:
    """Raw scores (outputs by rows) and what follows from them.

    Sums go block by block, so the number of threads does not change them. `derivatives`
    (outputs by rows by 2) are rounded in place, so an output's are gone until the next `derive`.
    The target is doubles, or class codes of 32 bits.
    """

    cdef readonly object raw, derivatives
    cdef int64_t[:, :, ::1] pairs  # the same memory as `derivatives`
    cdef list units                # per output: those that it has been rounded to, or None
    cdef const int32_t* codes
    cdef double[:, ::1] series     # per thread: a block's derivatives, as the losses write them
    cdef public int count_bits  # for a part of a table, set it to the whole table's
    cdef object keep
    cdef TaskQueue* queue
    cdef RowBlock rows
    cdef intp n_blocks
    cdef readonly double[::1] losses
    cdef readonly double[:, :, ::1] sums  # per output and block: Σ|gradient|, Σhessian, Σgradient²
    # The arguments of the tasks under way
    cdef int kind
    cdef double parameter, gradient_unit, hessian_unit
    cdef intp output
    cdef const uint32_t* members
    cdef int64_t[::1] ends
    cdef const double[::1] steps

    def __init__(self, target, weight, baseline, pool):
        cdef intp n = len(target), n_outputs = len(baseline)
        pool.hold(self)
        self.keep, self.queue = [target, weight, pool], queue_of(pool)
        self.raw = np.repeat(np.asarray(baseline, float)[:, None], n, axis=1)
        self.derivatives, self.units = np.empty((n_outputs, n, 2)), [None] * n_outputs
        self.pairs = self.derivatives.view(np.int64)
        self.series = np.empty((self.queue.threads, 2 * n_outputs * min(n, BLOCK_ROWS)))
        if target.dtype == np.int32:
            self.codes, target = <int32_t*>data_of(target, cnp.NPY_INT32, n), None
        self.n_blocks = (n + BLOCK_ROWS - 1) // BLOCK_ROWS
        self.count_bits = bits_for(n)[0]
        self.losses, self.sums = np.zeros(self.n_blocks), np.zeros((n_outputs, 3, self.n_blocks))
        self.rows = RowBlock(
            n, <double*>data_of(target, cnp.NPY_FLOAT64, n),
            <double*>data_of(weight, cnp.NPY_FLOAT64, n), <double*>cnp.PyArray_DATA(self.raw),
            NULL, NULL, n_outputs, n, min(n, BLOCK_ROWS),
        )

    cdef intp first(self, intp part) noexcept nogil:
        """Each thread's part is a range of blocks, the same in every round."""
        return self.n_blocks * part // self.queue.threads

    cdef RowBlock block(self, intp index) noexcept nogil:
        cdef RowBlock rows = self.rows
        cdef intp start = index * BLOCK_ROWS
        rows.count = min(BLOCK_ROWS, rows.count - start)
        rows.raw += start
        if rows.target != NULL:
            rows.target += start
        if rows.weight != NULL:
            rows.weight += start
        return rows

    cdef int derive_block(self, intp index, int thread) except -1 nogil:
        cdef RowBlock rows = self.block(index)
        cdef double[BLOCK_ROWS] sizes, squares, labels
        cdef double* derivatives
        cdef double* negative_gradient
        cdef double* hessian
        cdef double loss = 0
        cdef intp i, k
        rows.negative_gradient = &self.series[thread, 0]
        rows.hessian = rows.negative_gradient + rows.n_outputs * rows.stride
        if self.codes != NULL:
            rows.target = labels
            for i in range(rows.count):
                labels[i] = self.codes[index * BLOCK_ROWS + i]
        if self.kind == HUBER:
            loss = huber(rows, self.parameter)
        elif self.kind == PINBALL:
            loss = pinball(rows, self.parameter)
        elif self.kind == POISSON:
            loss = poisson(rows)
        elif self.kind == TWEEDIE:
            loss = tweedie(rows, self.parameter)
        elif self.kind == LOGISTIC:
            loss = logistic(rows)
        elif self.kind == SOFTMAX:
            loss = softmax(rows)
        self.losses[index] = loss
        for k in range(rows.n_outputs):
            negative_gradient, hessian = (
                rows.negative_gradient + k * rows.stride, rows.hessian + k * rows.stride
            )
            derivatives = <double*>&self.pairs[k, index * BLOCK_ROWS, 0]
            for i in range(rows.count if self.kind == GIVEN else 0):
                negative_gradient[i], hessian[i] = derivatives[2 * i], derivatives[2 * i + 1]
            for i in range(0 if rows.weight == NULL else rows.count):
                negative_gradient[i] *= rows.weight[i]
                hessian[i] *= rows.weight[i]
            for i in range(rows.count):
                sizes[i], squares[i] = (
                    fabs(negative_gradient[i]), negative_gradient[i] * negative_gradient[i]
                )
            for i in range(rows.count):
                derivatives[2 * i], derivatives[2 * i + 1] = negative_gradient[i], hessian[i]
            self.sums[k, 0, index] = add_up(sizes, rows.count)
            self.sums[k, 1, index] = add_up(hessian, rows.count)
            self.sums[k, 2, index] = add_up(squares, rows.count)
        return 0 if index % 64 else poll_interrupts(self.queue, thread)

    def derive(self, str kind, double parameter=0):
        """Fill `derivatives` (unless "given"), weight them, and return the mean loss."""
        self.kind, self.parameter = KINDS.index(kind), parameter
        self.units = [None] * self.rows.n_outputs
        with nogil:
            run_tasks(self.queue, derive_task, <void*>self, self.queue.threads)
        return mean_loss(self.losses, self.rows.count)

    cdef void round_block(self, intp index) noexcept nogil:
        cdef RowBlock rows = self.block(index)
        cdef GradientPair* pairs = <GradientPair*>&self.pairs[self.output, index * BLOCK_ROWS, 0]
        cdef double one = 1 / self.gradient_unit, other = 1 / self.hessian_unit
        cdef int shift = self.count_bits
        cdef intp i
        for i in range(rows.count):
            pairs[i].sum = <int64_t>(double_of(pairs[i].sum) * one)
            pairs[i].weight = <int64_t>max(double_of(pairs[i].weight) * other, 1.0) << shift | 1

    def round_to_pairs(self, intp output, bint unit):
        """Turn one output's derivatives into GradientPairs. With `unit`, every hessian is 1.

        Returns them, the units of gradient and hessian, the total hessian, and the squared
        gradient per unit of hessian; those last two in the new units.
        """
        rounding = rounding_for(self.sums[output], self.rows.count, unit)
        return self.round_in_units(output, rounding[0], rounding[1]), *rounding

    def round_in_units(self, intp output, double gradient_unit, double hessian_unit):
        """One output's GradientPairs, in units from `rounding_for`."""
        self.output, self.gradient_unit, self.hessian_unit = output, gradient_unit, hessian_unit
        units = self.gradient_unit, self.hessian_unit
        if self.units[output] is None:
            self.units[output] = units
            with nogil:
                run_tasks(self.queue, round_task, <void*>self, self.queue.threads)
        elif self.units[output] != units:
            raise RuntimeError("the derivatives have been rounded to other units")
        return self.pairs.base[output]

    cdef void add_block(self, intp part) noexcept nogil:
        """Each thread takes a range of rows from every leaf, so that none shares a cache line."""
        cdef double* raw = <double*>self.rows.raw + self.output * self.rows.raw_stride
        cdef intp low = self.rows.count * part // self.queue.threads
        cdef intp high = self.rows.count * (part + 1) // self.queue.threads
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
        cdef intp leaf, end = 0
        self.output, self.steps, self.ends = output, steps, np.empty(len(leaf_rows), np.int64)
        for leaf in range(leaf_rows.shape[0]):
            end += leaf_rows[leaf]
            self.ends[leaf] = end
        self.members = <uint32_t*>data_of(members, cnp.NPY_UINT32, self.ends[len(leaf_rows) - 1])
        with nogil:
            run_tasks(self.queue, add_task, <void*>self, self.queue.threads)


def steps_differ(
    const double[::1] steps, const double[::1] hessians, const int32_t[::1] rows, double l2
):
    """Whether each leaf's step without the penalty `l2` differs from the next leaf's.

    The difference must be more than comes from rounding each row's GradientPair by up to 1.
    """
    cdef list differs = []
    cdef double step, error, rounding, last_step = 0, last_error = 0
    cdef intp leaf
    for leaf in range(steps.shape[0]):
        step, rounding = steps[leaf] * (1 + l2 / hessians[leaf]), rows[leaf] / hessians[leaf]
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
        (<Gradients>gradients).derive_block(index, thread)
    return 0


cdef int round_task(void* gradients, intp part, int thread) except -1 nogil:
    cdef intp index
    for index in range((<Gradients>gradients).first(part), (<Gradients>gradients).first(part + 1)):
        (<Gradients>gradients).round_block(index)
    return 0


cdef int add_task(void* gradients, intp index, int thread) except -1 nogil:
    (<Gradients>gradients).add_block(index)
    return 0
