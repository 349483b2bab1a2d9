# The order in which nodes are grown, and by which threads. None of it changes the tree.
#
# While nodes are too few to go round, all threads work on each one, feature by feature. After
# that each thread grows whole subtrees, and leaves any large sibling in a heap for the others.

from libc.stdint cimport int64_t, uint64_t

from common.base cimport atomic_add, atomic_get, bits_of, double_of, intp
from common.heap cimport Item, merge, without_top
from criteria.gains cimport penalty_cost
from grower.apply_split cimport read_thresholds
from grower.children cimport Division, close_leaf, divide, plant
from grower.state cimport Job, Work, Worker
from splitters.best_split cimport Round, search
from threads.task_queue cimport check_in, idle, lock, run_tasks, unlock

cdef struct Schedule:
    const Job* job
    Work* heap
    int64_t latch
    int64_t unfinished  # subtrees in the heap or being grown
    intp shared_rows    # a sibling of at least this size goes to the heap
    Round round         # for the nodes that all threads share
    Division division


cdef inline void push(Schedule* schedule, Work* work, double priority) noexcept nogil:
    work.item = Item(priority, work.start, NULL, NULL)
    atomic_add(&schedule.unfinished, 1)
    lock(&schedule.latch)
    schedule.heap = <Work*>merge(<Item*>schedule.heap, &work.item)
    unlock(&schedule.latch)


cdef inline Work* pop(Schedule* schedule) noexcept nogil:
    lock(&schedule.latch)
    cdef Work* work = schedule.heap
    if work != NULL:
        schedule.heap = <Work*>without_top(&work.item)
    unlock(&schedule.latch)
    return work


cdef inline int pace(const Job* job, Worker* worker) except -1 nogil:
    if worker.effort < 1 << 20:
        return 0
    atomic_add(&job.board.done, worker.rows_done)
    worker.effort = worker.rows_done = 0
    return check_in(job.board, worker.thread)


cdef inline bint worth_sharing(const Job* job, const Work* work) noexcept nogil:
    return (
        job.board.threads > 1 and job.ranks == NULL
        and work.totals.n * job.n_features >= job.settings.shared_cells
    )


cdef inline int expand(
    const Job* job, Worker* worker, Work* work, Round* round, Division* division, bint together
) except -1 nogil:
    """Split a node or close it. Its open children are left in `division`."""
    pace(job, worker)
    if search(job, worker, work, round, together):
        return divide(job, worker, work, division, together)
    close_leaf(job, worker, work)
    division.left = division.right = NULL
    return 0


cdef inline int grow_subtree(Schedule* schedule, Worker* worker, Work* work) except -1 nogil:
    """Depth first into the smaller child, so that few nodes wait, however deep the tree."""
    cdef Work* stack = NULL
    cdef Work* later
    cdef Round round
    cdef Division division
    while work != NULL:
        expand(schedule.job, worker, work, &round, &division, False)
        work, later = division.left, division.right
        if work == NULL or (later != NULL and later.totals.n < work.totals.n):
            work, later = later, work
        if later != NULL and later.totals.n >= schedule.shared_rows:
            push(schedule, later, later.totals.n)
        elif later != NULL:
            later.next, stack = stack, later
        if work == NULL and stack != NULL:
            work, stack = stack, stack.next
    return 0


cdef inline int subtree_task(void* context, intp index, int thread) except -1 nogil:
    cdef Schedule* schedule = <Schedule*>context
    cdef Work* work
    cdef intp waited = 0
    while atomic_get(&schedule.unfinished):
        work = pop(schedule)
        if work != NULL:
            grow_subtree(schedule, &schedule.job.workers[thread], work)
            atomic_add(&schedule.unfinished, -1)
            waited = 0
        else:
            idle(&waited)
            check_in(schedule.job.board, thread)
    return 0


cdef inline int grow_fully(Schedule* schedule, Work* root) except -1 nogil:
    cdef const Job* job = schedule.job
    cdef intp threads = job.board.threads, waiting = root.totals.n
    cdef Work* work
    cdef Work* child
    cdef int side
    schedule.shared_rows = root.totals.n // (64 * threads) if threads > 1 else job.n_rows + 1
    push(schedule, root, root.totals.n)
    while schedule.heap != NULL and worth_sharing(job, schedule.heap) and (
        2 * threads * schedule.heap.totals.n > 3 * waiting
    ):
        work = pop(schedule)
        schedule.unfinished -= 1
        waiting -= work.totals.n
        expand(job, job.workers, work, &schedule.round, &schedule.division, True)
        for side in range(2):
            child = schedule.division.right if side else schedule.division.left
            if child != NULL:
                waiting += child.totals.n
                push(schedule, child, child.totals.n)
    return run_tasks(job.board, subtree_task, schedule, threads)


cdef inline int queue_by_gain(Schedule* schedule, Work* work) except -1 nogil:
    cdef const Job* job = schedule.job
    cdef double gain
    if work == NULL:
        return 0
    if search(job, job.workers, work, &schedule.round, worth_sharing(job, work)):
        # Dropping the last bits ties gains that differ only by rounding; the leftmost then wins.
        gain = work.best.gain - (penalty_cost(job, &work.totals) if job.settings.l2 else 0)
        gain = gain if gain > work.totals.tolerance else 0
        push(schedule, work, double_of((bits_of(gain) + 0x5555) & ~<uint64_t>0xFFFF))
    else:
        close_leaf(job, job.workers, work)
    return 0


cdef inline int grow_best_first(Schedule* schedule, Work* root) except -1 nogil:
    cdef const Job* job = schedule.job
    cdef Work* work
    cdef intp leaves = 1
    queue_by_gain(schedule, root)
    while schedule.heap != NULL:
        work = pop(schedule)
        if leaves >= job.settings.max_leaves:
            close_leaf(job, job.workers, work)
            continue
        leaves += 1
        pace(job, job.workers)
        divide(job, job.workers, work, &schedule.division, worth_sharing(job, work))
        queue_by_gain(schedule, schedule.division.left)
        queue_by_gain(schedule, schedule.division.right)
    return 0


cdef inline int grow_tree(Schedule* schedule, const Job* job, Work* root) except -1 nogil:
    cdef int thread
    schedule.job, schedule.heap, schedule.latch, schedule.unfinished = job, NULL, 0, 0
    if not plant(job, root, &schedule.division, worth_sharing(job, root)):
        close_leaf(job, job.workers, root)
        return 0
    if job.settings.max_leaves:
        grow_best_first(schedule, root)
    else:
        grow_fully(schedule, root)
    for thread in range(job.board.threads):
        read_thresholds(job, &job.workers[thread])
    return 0
