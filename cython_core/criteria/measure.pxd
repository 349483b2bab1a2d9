# Read a node's targets into its slots, and add them up.

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t

from common.base cimport intp
from common.sorted_list cimport SLOT
from criteria.gains cimport class_impurity, class_tolerance
from grower.state cimport GINI, NEWTON, Job, Pair, Totals, Work, Worker, weight_at, weights_of


cdef inline bint is_packed(const Job* job) noexcept nogil:
    """Two classes with whole weights, as in a forest: twice the weight plus the class is one
    integer per row, which is all that a node has to fetch."""
    return job.n_classes == 2 and job.weight != NULL and job.whole


cdef inline void count_packed(const Job* job, Work* work) noexcept nogil:
    cdef const uint32_t* rows = job.rows + work.start
    cdef const int32_t* by_row = job.packed
    cdef int32_t* packed = job.rough + work.start
    cdef double* weight = job.weight + work.start
    cdef uint16_t* label = job.label + work.start
    cdef int32_t total = 0, ones = 0
    cdef intp i, n = work.totals.n
    for i in range(n):
        packed[i] = by_row[rows[i]]
    for i in range(n):
        label[i], weight[i] = packed[i] & 1, packed[i] >> 1
        total += packed[i] >> 1
        ones += packed[i] >> 1 & -(packed[i] & 1)
    work.totals.counts[0], work.totals.counts[1] = total - ones, ones


cdef inline void count_two_classes(const Job* job, Work* work) noexcept nogil:
    cdef const uint32_t* rows = job.rows + work.start
    cdef const int32_t* labels = job.labels
    cdef const double* weight = weights_of(job, work)
    cdef uint16_t* label = job.label + work.start
    cdef intp i, n = work.totals.n
    cdef double one = 0, zero = 0, share
    cdef int32_t ones = 0
    for i in range(n):
        label[i] = <uint16_t>labels[rows[i]]
    if weight == NULL:
        for i in range(n):
            ones += label[i]
        one, zero = ones, n - ones
    else:
        for i in range(n):
            share = weight[i] * label[i]
            one += share
            zero += weight[i] - share
    work.totals.counts[0], work.totals.counts[1] = zero, one


cdef inline void count_classes(const Job* job, Worker* worker, Work* work) noexcept nogil:
    """Number the classes present from 0, so that a deep node pays only for those."""
    cdef const uint32_t* rows = job.rows + work.start
    cdef const double* weight = weights_of(job, work)
    cdef uint16_t* label = job.label + work.start
    cdef double* counts = work.totals.counts
    cdef int32_t* local = worker.local
    cdef intp i, k, n_present = 0
    for i in range(work.totals.n):
        k = job.labels[rows[i]]
        if local[k] < 0:
            local[k], worker.present[n_present] = <int32_t>n_present, <int32_t>k
            counts[n_present] = 0
            n_present += 1
        label[i] = <uint16_t>local[k]
        counts[local[k]] += weight_at(weight, i)
    work.totals.n_present, work.totals.weight = n_present, 0
    for k in range(n_present):
        local[worker.present[k]] = -1
        work.totals.weight += counts[k]
    if n_present == 2 and worker.present[0] > worker.present[1]:  # row order must not show
        counts[0], counts[1] = counts[1], counts[0]
        for i in range(work.totals.n):
            label[i] ^= 1


cdef inline bint measure_classes(const Job* job, Worker* worker, Work* work) noexcept nogil:
    cdef Totals* totals = &work.totals
    if job.n_classes == 2:
        if is_packed(job):
            count_packed(job, work)
        else:
            count_two_classes(job, work)
        totals.weight = totals.counts[0] + totals.counts[1]
        totals.n_present = (totals.counts[0] > 0) + (totals.counts[1] > 0)
    else:
        count_classes(job, worker, work)
    if totals.n_present == 1:
        return False
    totals.impurity = class_impurity(job, totals.counts, totals.n_present, totals.weight)
    totals.tolerance = class_tolerance(job, totals)
    totals.by_moments = totals.n_present == 2 and job.settings.criterion == GINI
    totals.sum = 0
    return True


cdef inline void centre_labels(const Job* job, const Work* work) noexcept nogil:
    """Two classes under Gini are a regression on the label."""
    cdef const uint16_t* label = job.label + work.start
    cdef const double* weight = weights_of(job, work)
    cdef double* residual = job.residual + work.start
    cdef double zero = -work.totals.counts[1] / work.totals.weight
    cdef double one = work.totals.counts[0] / work.totals.weight
    cdef intp i
    for i in range(work.totals.n):
        residual[i] = (one * label[i] + zero * (1 - label[i])) * weight_at(weight, i)


cdef inline bint measure_targets(const Job* job, Work* work) noexcept nogil:
    """Centre on the first target and then on the mean, so that an offset costs no precision."""
    cdef const uint32_t* rows = job.rows + work.start
    cdef const double* targets = job.targets
    cdef const double* weight = weights_of(job, work)
    cdef double* residual = job.residual + work.start
    cdef double origin = targets[rows[0]], total = 0, whole = 0, squares = 0, size = 0, d
    cdef intp i
    for i in range(work.totals.n):
        d = targets[rows[i]] - origin
        residual[i] = d
        total += d * weight_at(weight, i)
        whole += weight_at(weight, i)
        size += fabs(d)
    cdef double mean = total / whole
    for i in range(work.totals.n):
        d = residual[i] - mean
        residual[i] = d * weight_at(weight, i)
        squares += d * residual[i]
    work.value = origin + mean
    work.totals.weight, work.totals.sum, work.totals.impurity = whole, 0, squares
    work.totals.tolerance = 1e-12 * squares
    return size > 0


cdef inline double hessian_of(const Job* job, int64_t weight) noexcept nogil:
    return <double>(weight >> job.count_bits)


cdef inline intp count_of(const Job* job, int64_t weight) noexcept nogil:
    return weight & ((<int64_t>1 << job.count_bits) - 1)


cdef inline void read_pairs(const Job* job, const Work* work) noexcept nogil:
    cdef intp slot
    cdef Pair pair
    for slot in range(work.start, work.start + work.totals.n):
        pair = job.pairs[job.rows[slot]]
        job.residual[slot] = <double>pair.sum
        if job.weight != NULL:
            job.weight[slot] = hessian_of(job, pair.weight)


cdef inline bint measure_pairs(const Job* job, Work* work) noexcept nogil:
    """The sums are exact, so the parent's split has already supplied them."""
    cdef const uint32_t* rows = job.rows + work.start
    cdef Pair first = job.pairs[rows[0]]
    cdef intp i
    work.value = work.totals.sum / (work.totals.weight + job.settings.l2)
    work.totals.impurity = job.noise * work.totals.n
    work.totals.tolerance = 1e-12 * work.totals.impurity
    for i in range(1, work.totals.n):
        if job.pairs[rows[i]].sum != first.sum or job.pairs[rows[i]].weight != first.weight:
            return True
    return False


cdef inline void fetch_weights(
    const double* weights, const uint32_t* rows, intp n, double* by_slot
) noexcept nogil:
    cdef intp i
    for i in range(n):
        by_slot[i] = weights[rows[i]]


cdef inline bint measure(const Job* job, Worker* worker, Work* work) noexcept nogil:
    """Fill in work.totals, of which `n` is known. Returns whether the node may be split."""
    cdef intp n = work.totals.n
    cdef bint mixed
    work.totals.by_moments = True
    if job.settings.criterion == NEWTON:
        mixed = measure_pairs(job, work)
    else:
        if job.weight != NULL and not is_packed(job):
            fetch_weights(job.weights, job.rows + work.start, n, job.weight + work.start)
        if job.n_classes:
            mixed = measure_classes(job, worker, work)
        else:
            mixed = measure_targets(job, work)
    return (
        mixed
        and work.depth < job.settings.max_depth
        and n >= job.settings.min_split
        and work.totals.weight >= 2 * job.settings.min_weight
    )


cdef inline Totals without_slots(
    const Job* job, Worker* worker, const Work* work, const uint32_t* entries, intp count
) noexcept nogil:
    """The node's totals less those of some entries: the rows that lack a feature."""
    cdef Totals totals = work.totals
    cdef const double* weight = weights_of(job, work)
    cdef intp i, slot
    totals.n -= count
    if job.n_classes:
        totals.counts = worker.counts
        for i in range(totals.n_present):
            totals.counts[i] = work.totals.counts[i]
    for i in range(count):
        slot = entries[i] & SLOT
        totals.weight -= weight_at(weight, slot)
        if totals.by_moments:
            totals.sum -= job.residual[work.start + slot]
        if job.n_classes:
            totals.counts[job.label[work.start + slot]] -= weight_at(weight, slot)
    if not totals.by_moments:
        totals.impurity = class_impurity(job, totals.counts, totals.n_present, totals.weight)
    return totals
