# The order in which nodes are grown, and by which threads. None of it changes the tree.
#
# While nodes are too few to go round, all threads work on each one, feature by feature. After
# that each thread grows whole subtrees, and leaves any large sibling in a heap for the others.

from libc.stdint cimport int64_t, uint64_t

from common.base cimport atomic_add, atomic_get, bits_of, double_of, intp
from common.heap cimport Item, merge, without_top
from grower.apply_split cimport read_thresholds
from grower.children cimport Children, close_leaf, make_children, start_root
from grower.state cimport Context, OpenNode, ThreadScratch
from splitters.best_split cimport Search, find_best_split
from threads.task_queue cimport idle, lock, poll_interrupts, run_tasks, unlock

cdef struct Schedule:
    const Context* context
    OpenNode* heap
    int64_t latch
    int64_t unfinished  # subtrees in the heap or being grown
    intp shared_rows    # a sibling of at least this size goes to the heap
    Search search         # for the nodes that all threads share
    Children children


cdef inline void push(Schedule* schedule, OpenNode* node, double priority) noexcept nogil:
    node.item = Item(priority, node.start, NULL, NULL)
    atomic_add(&schedule.unfinished, 1)
    lock(&schedule.latch)
    schedule.heap = <OpenNode*>merge(<Item*>schedule.heap, &node.item)
    unlock(&schedule.latch)


cdef inline OpenNode* pop(Schedule* schedule) noexcept nogil:
    lock(&schedule.latch)
    cdef OpenNode* node = schedule.heap
    if node != NULL:
        schedule.heap = <OpenNode*>without_top(&node.item)
    unlock(&schedule.latch)
    return node


cdef inline int poll_now_and_then(const Context* context, ThreadScratch* scratch) except -1 nogil:
    if scratch.effort < 1 << 20:
        return 0
    atomic_add(&context.queue.done, scratch.rows_done)
    scratch.effort = scratch.rows_done = 0
    return poll_interrupts(context.queue, scratch.thread)


cdef inline bint worth_sharing(const Context* context, const OpenNode* node) noexcept nogil:
    return (
        context.queue.threads > 1 and context.features.ranks == NULL
        and node.stats.n * context.features.count >= context.settings.shared_cells
    )


cdef inline int expand(
    const Context* context, ThreadScratch* scratch, OpenNode* node, Search* search,
    Children* children, bint together,
) except -1 nogil:
    """Split a node or close it. Its open children are left in `children`."""
    poll_now_and_then(context, scratch)
    if find_best_split(context, scratch, node, search, together):
        return make_children(context, scratch, node, children, together)
    close_leaf(context, scratch, node)
    children.left = children.right = NULL
    return 0


cdef inline int grow_subtree(
    Schedule* schedule, ThreadScratch* scratch, OpenNode* node
) except -1 nogil:
    """Depth first into the smaller child, so that few nodes wait, however deep the tree."""
    cdef OpenNode* stack = NULL
    cdef OpenNode* later
    cdef Search search
    cdef Children children
    while node != NULL:
        expand(schedule.context, scratch, node, &search, &children, False)
        node, later = children.left, children.right
        if node == NULL or (later != NULL and later.stats.n < node.stats.n):
            node, later = later, node
        if later != NULL and later.stats.n >= schedule.shared_rows:
            push(schedule, later, later.stats.n)
        elif later != NULL:
            later.next, stack = stack, later
        if node == NULL and stack != NULL:
            node, stack = stack, stack.next
    return 0


cdef inline int subtree_task(void* argument, intp index, int thread) except -1 nogil:
    cdef Schedule* schedule = <Schedule*>argument
    cdef OpenNode* node
    cdef intp waited = 0
    while atomic_get(&schedule.unfinished):
        node = pop(schedule)
        if node != NULL:
            grow_subtree(schedule, &schedule.context.scratches[thread], node)
            atomic_add(&schedule.unfinished, -1)
            waited = 0
        else:
            idle(&waited)
            poll_interrupts(schedule.context.queue, thread)
    return 0


cdef inline int grow_fully(Schedule* schedule, OpenNode* root) except -1 nogil:
    cdef const Context* context = schedule.context
    cdef intp threads = context.queue.threads, waiting = root.stats.n
    cdef OpenNode* node
    cdef OpenNode* child
    cdef int side
    schedule.shared_rows = (
        root.stats.n // (64 * threads) if threads > 1 else context.features.n_rows + 1
    )
    push(schedule, root, root.stats.n)
    while schedule.heap != NULL and worth_sharing(context, schedule.heap) and (
        2 * threads * schedule.heap.stats.n > 3 * waiting
    ):
        node = pop(schedule)
        schedule.unfinished -= 1
        waiting -= node.stats.n
        expand(context, context.scratches, node, &schedule.search, &schedule.children, True)
        for side in range(2):
            child = schedule.children.right if side else schedule.children.left
            if child != NULL:
                waiting += child.stats.n
                push(schedule, child, child.stats.n)
    return run_tasks(context.queue, subtree_task, schedule, threads)


cdef inline int queue_by_gain(Schedule* schedule, OpenNode* node) except -1 nogil:
    cdef const Context* context = schedule.context
    cdef double gain
    if node == NULL:
        return 0
    if find_best_split(
        context, context.scratches, node, &schedule.search, worth_sharing(context, node)
    ):
        # Dropping the last bits ties gains that differ only by rounding; the leftmost then wins.
        gain = node.best.gain
        if context.criterion.leaf_cost != NULL:
            gain -= context.criterion.leaf_cost(&context.targets, &node.stats)
        gain = gain if gain > node.stats.tolerance else 0
        push(schedule, node, double_of((bits_of(gain) + 0x5555) & ~<uint64_t>0xFFFF))
    else:
        close_leaf(context, context.scratches, node)
    return 0


cdef inline int grow_best_first(Schedule* schedule, OpenNode* root) except -1 nogil:
    cdef const Context* context = schedule.context
    cdef OpenNode* node
    cdef intp leaves = 1
    queue_by_gain(schedule, root)
    while schedule.heap != NULL:
        node = pop(schedule)
        if leaves >= context.settings.max_leaf_nodes:
            close_leaf(context, context.scratches, node)
            continue
        leaves += 1
        poll_now_and_then(context, context.scratches)
        make_children(
            context, context.scratches, node, &schedule.children, worth_sharing(context, node)
        )
        queue_by_gain(schedule, schedule.children.left)
        queue_by_gain(schedule, schedule.children.right)
    return 0


cdef inline int grow_tree(
    Schedule* schedule, const Context* context, OpenNode* root
) except -1 nogil:
    cdef int thread
    schedule.context, schedule.heap, schedule.latch, schedule.unfinished = context, NULL, 0, 0
    if not start_root(context, root, &schedule.children, worth_sharing(context, root)):
        close_leaf(context, context.scratches, root)
        return 0
    if context.settings.max_leaf_nodes:
        grow_best_first(schedule, root)
    else:
        grow_fully(schedule, root)
    for thread in range(context.queue.threads):
        read_thresholds(context, &context.scratches[thread])
    return 0
