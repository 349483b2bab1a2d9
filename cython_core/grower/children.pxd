# Make a node's children, or the root, ready for their own search.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

from common.base cimport add_two, intp, next_random
from common.sorted_list cimport RIGHT, Span
from criteria.measure cimport hessian_of, is_packed, measure
from grower.apply_split cimport queue_threshold
from grower.partition cimport (
    WIDE, Moves, add_class_bits, condense_moves, keep_class_bits, move_rows, split_span,
)
from grower.state cimport NEWTON, Job, Leaf, Pair, Sprout, Work, Worker, allocate
from splitters.gain_estimate cimport screens_by_class
from splitters.histogram cimport add_tally, tally_rows
from threads.task_queue cimport check_in, run_tasks

# A node on its way to two children, which all threads may share. A closed child is NULL.
cdef struct Division:
    const Job* job
    Span* spans
    Moves moves
    Work* left
    Work* right
    Work* tallied


cdef inline Work* new_work(const Job* job, Worker* worker) except NULL nogil:
    cdef Work* work = worker.unused
    if work != NULL:
        worker.unused = work.next
        return work
    work = <Work*>allocate(&worker.arena, sizeof(Work))
    work.totals.n_present = 0
    work.totals.counts = <double*>allocate(&worker.arena, job.n_classes * sizeof(double))
    work.spans = <Span*>allocate(&worker.arena, job.n_features * sizeof(Span))
    work.tally = <Pair*>allocate(&worker.arena, job.n_bins * sizeof(Pair))
    return work


cdef inline void close_leaf(const Job* job, Worker* worker, Work* work) noexcept nogil:
    work.sprout.rule.threshold, work.sprout.rule.skip = work.value, <int32_t>-work.totals.n
    work.sprout.growth.leaf = Leaf(work.totals.weight, work.totals.impurity)
    if job.n_classes == 2:
        work.sprout.growth.leaf = Leaf(work.totals.counts[0], work.totals.counts[1])
    worker.rows_done += work.totals.n
    work.next, worker.unused = worker.unused, work


cdef inline void split_features(
    Division division, Worker* worker, intp start, intp stop
) noexcept nogil:
    cdef Span* others = NULL if division.right == NULL else division.right.spans
    cdef Span span
    cdef intp feature
    for feature in range(start, stop):
        span = division.spans[feature]
        if span.length:
            split_span(
                worker, span, &division.moves, span.entries, &division.spans[feature],
                others if others == NULL else others + feature,
            )
        elif others != NULL:
            others[feature] = span


cdef inline int split_task(void* context, intp feature, int thread) except -1 nogil:
    cdef const Division* division = <Division*>context
    split_features(division[0], &division.job.workers[thread], feature, feature + 1)
    return check_in(division.job.board, thread)


cdef inline int tally_task(void* context, intp part, int thread) except -1 nogil:
    cdef const Division* division = <Division*>context
    cdef const Job* job = division.job
    cdef const Work* work = division.tallied
    cdef intp start = work.totals.n * part // job.board.threads
    cdef intp stop = work.totals.n * (part + 1) // job.board.threads
    tally_rows(
        job, job.rows + work.start + start, stop - start,
        job.workers[part].tally if part else work.tally,
    )
    return 0


cdef inline int tally_node(Division* division, Work* work, bint together) except -1 nogil:
    cdef const Job* job = division.job
    cdef intp part
    if not together:
        tally_rows(job, job.rows + work.start, work.totals.n, work.tally)
        return 0
    division.tallied = work
    run_tasks(job.board, tally_task, division, job.board.threads)
    for part in range(1, job.board.threads):
        add_tally(job, work.tally, job.workers[part].tally, False)
    return 0


cdef inline int tally_children(
    Division* division, Work* left, Work* right, bint together
) except -1 nogil:
    """`left` holds the parent's tally. Count the smaller child; the larger is what remains."""
    if left.totals.n < right.totals.n:
        left.tally, right.tally = right.tally, left.tally
        left, right = right, left
    tally_node(division, right, together)
    add_tally(division.job, left.tally, right.tally, True)
    return 0


cdef inline int divide(
    const Job* job, Worker* worker, Work* work, Division* division, bint together
) except -1 nogil:
    """Carry out the marked split. `work` becomes the left child."""
    cdef Sprout* parent = work.sprout
    cdef Sprout* children = <Sprout*>allocate(&worker.arena, 2 * sizeof(Sprout))
    cdef Work* right = new_work(job, worker)
    cdef intp n = work.totals.n
    cdef bint condensed = (
        WIDE and job.lists != NULL and job.n_classes <= 2
        and job.settings.condensed_rows <= n < 1 << 24
    )
    cdef uint32_t* move = job.move + work.start
    if job.lists == NULL or condensed:
        move = NULL
    cdef intp n_left = move_rows(job, worker, work, move)
    if condensed:
        condense_moves(job.side + work.start, n, job.move + work.start)
    parent.growth.branch.children = children
    queue_threshold(job, worker, &parent.rule, work.beside)
    worker.n_splits += 1
    worker.effort += n * job.n_features + 64
    work.sprout, right.sprout = children, children + 1
    work.depth = right.depth = work.depth + 1
    right.seed = next_random(&work.seed)
    right.start, right.totals.n, work.totals.n = work.start + n_left, n - n_left, n_left
    if job.settings.criterion == NEWTON:
        right.totals.weight, right.totals.sum = work.best.weight, work.best.sum
        work.totals.weight -= work.best.weight
        work.totals.sum -= work.best.sum
    division[0] = Division(
        job, work.spans, Moves(job.move + work.start, condensed, n_left, n - n_left),
        work, right, NULL,
    )
    if job.n_classes == 2 and move != NULL and screens_by_class(job, work):
        keep_class_bits(move, n, job.label + work.start)
    if not measure(job, worker, work):
        division.left = NULL
    if not measure(job, worker, right):
        division.right = NULL
    if division.left == NULL and division.right == NULL:
        pass
    elif job.bin_columns != NULL:
        tally_children(division, work, right, together)
    elif job.lists != NULL:
        if job.n_classes > 2 and (screens_by_class(job, work) or screens_by_class(job, right)):
            add_class_bits(move, n, job.label + work.start, n_left)
        if together or n > 100000 and job.board.threads == 1:
            run_tasks(job.board, split_task, division, job.n_features)
        else:
            split_features(division[0], worker, 0, job.n_features)
    if division.left == NULL:
        close_leaf(job, worker, work)
    if division.right == NULL:
        close_leaf(job, worker, right)
    return 0


cdef inline int load_task(void* context, intp feature, int thread) except -1 nogil:
    """Filter the one sorted order down to this tree's rows."""
    cdef const Division* division = <Division*>context
    cdef const Job* job = division.job
    cdef Span span = Span(
        <uint32_t*>job.order + feature * job.n_rows,
        job.sizes[3 * feature], job.sizes[3 * feature + 1],
    )
    if division.moves.table == NULL:
        if job.lists[feature] != span.entries:
            memcpy(job.lists[feature], span.entries, span.length * sizeof(uint32_t))
        division.spans[feature] = Span(job.lists[feature], span.length, span.missing)
    else:
        split_span(
            &job.workers[thread], span, &division.moves,
            job.lists[feature], &division.spans[feature], NULL,
        )
    return check_in(job.board, thread)


cdef inline int plant(
    const Job* job, Work* root, Division* division, bint together
) except -1 nogil:
    """Fill in the root, whose rows are in job.rows. Returns whether it may be split."""
    cdef intp slot, row, n = root.totals.n
    cdef Pair total = Pair(0, 0)
    division[0] = Division(job, root.spans, Moves(NULL, False, n, job.n_rows - n), root, NULL, NULL)
    if job.settings.criterion == NEWTON:
        if job.bin_columns != NULL:
            tally_node(division, root, together)
        if job.bin_columns != NULL and job.bin_row_starts == NULL:  # a column holds every row
            for slot in range(job.bin_starts[1]):
                add_two(&total, 0, &root.tally[slot])
        else:
            for slot in range(n):
                add_two(&total, 0, &job.pairs[job.rows[slot]])
        root.totals.sum, root.totals.weight = <double>total.sum, hessian_of(job, total.weight)
    for slot in range(n if is_packed(job) else 0):
        row = job.rows[slot]
        job.packed[row] = 2 * <int32_t>job.weights[row] + job.labels[row]
    if not measure(job, job.workers, root):
        return 0
    if job.lists == NULL:
        return 1
    cdef bint by_class = screens_by_class(job, root)
    if n < job.n_rows or by_class:
        division.moves.table = job.move
        for slot in range(job.n_rows if n < job.n_rows else 0):
            job.move[slot] = RIGHT
        for slot in range(n):
            job.move[job.rows[slot]] = <uint32_t>slot | (
                <uint32_t>job.label[slot] << 30 if by_class else 0
            )
    run_tasks(job.board, load_task, division, job.n_features)
    return 1
