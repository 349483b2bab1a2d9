# Make a node's children, or the root, ready for their own search.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

from common.base cimport add_two, intp, next_random
from common.sorted_list cimport RIGHT, Span
from criteria.measure cimport hessian_of, is_packed, measure
from grower.apply_split cimport queue_threshold
from grower.partition cimport (
    VECTOR, Moves, add_class_bits, condense_moves, keep_class_bits, move_rows, split_span,
)
from grower.state cimport (
    NEWTON, Context, GradientPair, GrowingNode, Leaf, OpenNode, ThreadScratch, allocate,
)
from splitters.gain_estimate cimport uses_class_bits
from splitters.histogram cimport add_histogram, build_histogram
from threads.task_queue cimport poll_interrupts, run_tasks

# A node on its way to two children, which all threads may share. A closed child is NULL.
cdef struct Children:
    const Context* context
    Span* spans
    Moves moves
    OpenNode* left
    OpenNode* right
    OpenNode* counted


cdef inline OpenNode* new_open_node(
    const Context* context, ThreadScratch* scratch
) except NULL nogil:
    cdef OpenNode* node = scratch.unused
    if node != NULL:
        scratch.unused = node.next
        return node
    node = <OpenNode*>allocate(&scratch.arena, sizeof(OpenNode))
    node.stats.n_present = 0
    node.stats.counts = <double*>allocate(&scratch.arena, context.n_classes * sizeof(double))
    node.spans = <Span*>allocate(&scratch.arena, context.n_features * sizeof(Span))
    node.histogram = <GradientPair*>allocate(&scratch.arena, context.n_bins * sizeof(GradientPair))
    return node


cdef inline void close_leaf(
    const Context* context, ThreadScratch* scratch, OpenNode* node
) noexcept nogil:
    node.growing.rule.threshold, node.growing.rule.skip = node.value, <int32_t>-node.stats.n
    node.growing.growth.leaf = Leaf(node.stats.weight, node.stats.impurity)
    if context.n_classes == 2:
        node.growing.growth.leaf = Leaf(node.stats.counts[0], node.stats.counts[1])
    scratch.rows_done += node.stats.n
    node.next, scratch.unused = scratch.unused, node


cdef inline void split_features(
    Children children, ThreadScratch* scratch, intp start, intp stop
) noexcept nogil:
    cdef Span* others = NULL if children.right == NULL else children.right.spans
    cdef Span span
    cdef intp feature
    for feature in range(start, stop):
        span = children.spans[feature]
        if span.length:
            split_span(
                scratch, span, &children.moves, span.entries, &children.spans[feature],
                others if others == NULL else others + feature,
            )
        elif others != NULL:
            others[feature] = span


cdef inline int split_task(void* argument, intp feature, int thread) except -1 nogil:
    cdef const Children* children = <Children*>argument
    split_features(children[0], &children.context.scratches[thread], feature, feature + 1)
    return poll_interrupts(children.context.queue, thread)


cdef inline int histogram_task(void* argument, intp part, int thread) except -1 nogil:
    cdef const Children* children = <Children*>argument
    cdef const Context* context = children.context
    cdef const OpenNode* node = children.counted
    cdef intp start = node.stats.n * part // context.queue.threads
    cdef intp stop = node.stats.n * (part + 1) // context.queue.threads
    build_histogram(
        context, context.rows + node.start + start, stop - start,
        context.scratches[part].histogram if part else node.histogram,
    )
    return 0


cdef inline int build_node_histogram(
    Children* children, OpenNode* node, bint together
) except -1 nogil:
    cdef const Context* context = children.context
    cdef intp part
    if not together:
        build_histogram(context, context.rows + node.start, node.stats.n, node.histogram)
        return 0
    children.counted = node
    run_tasks(context.queue, histogram_task, children, context.queue.threads)
    for part in range(1, context.queue.threads):
        add_histogram(context, node.histogram, context.scratches[part].histogram, False)
    return 0


cdef inline int build_child_histograms(
    Children* children, OpenNode* left, OpenNode* right, bint together
) except -1 nogil:
    """`left` holds the parent's histogram. Count the smaller child; the larger is what remains."""
    if left.stats.n < right.stats.n:
        left.histogram, right.histogram = right.histogram, left.histogram
        left, right = right, left
    build_node_histogram(children, right, together)
    add_histogram(children.context, left.histogram, right.histogram, True)
    return 0


cdef inline int make_children(
    const Context* context, ThreadScratch* scratch, OpenNode* node, Children* children,
    bint together,
) except -1 nogil:
    """Carry out the marked split. `node` becomes the left child."""
    cdef GrowingNode* parent = node.growing
    cdef GrowingNode* pair = <GrowingNode*>allocate(&scratch.arena, 2 * sizeof(GrowingNode))
    cdef OpenNode* right = new_open_node(context, scratch)
    cdef intp n = node.stats.n
    cdef bint condensed = (
        VECTOR and context.lists != NULL and context.n_classes <= 2
        and context.settings.condensed_rows <= n < 1 << 24
    )
    cdef uint32_t* move = context.moves + node.start
    if context.lists == NULL or condensed:
        move = NULL
    cdef intp n_left = move_rows(context, scratch, node, move)
    if condensed:
        condense_moves(context.sides + node.start, n, context.moves + node.start)
    parent.growth.branch.children = pair
    queue_threshold(context, scratch, &parent.rule, node.beside)
    scratch.n_splits += 1
    scratch.effort += n * context.n_features + 64
    node.growing, right.growing = pair, pair + 1
    node.depth = right.depth = node.depth + 1
    right.seed = next_random(&node.seed)
    right.start, right.stats.n, node.stats.n = node.start + n_left, n - n_left, n_left
    if context.settings.criterion == NEWTON:
        right.stats.weight, right.stats.sum = node.best.weight, node.best.sum
        node.stats.weight -= node.best.weight
        node.stats.sum -= node.best.sum
    children[0] = Children(
        context, node.spans, Moves(context.moves + node.start, condensed, n_left, n - n_left),
        node, right, NULL,
    )
    if context.n_classes == 2 and move != NULL and uses_class_bits(context, node):
        keep_class_bits(move, n, context.slot_labels + node.start)
    if not measure(context, scratch, node):
        children.left = NULL
    if not measure(context, scratch, right):
        children.right = NULL
    if children.left == NULL and children.right == NULL:
        pass
    elif context.bin_columns != NULL:
        build_child_histograms(children, node, right, together)
    elif context.lists != NULL:
        if (
            context.n_classes > 2
            and (uses_class_bits(context, node) or uses_class_bits(context, right))
        ):
            add_class_bits(move, n, context.slot_labels + node.start, n_left)
        if together or n > 100000 and context.queue.threads == 1:
            run_tasks(context.queue, split_task, children, context.n_features)
        else:
            split_features(children[0], scratch, 0, context.n_features)
    if children.left == NULL:
        close_leaf(context, scratch, node)
    if children.right == NULL:
        close_leaf(context, scratch, right)
    return 0


cdef inline int load_task(void* argument, intp feature, int thread) except -1 nogil:
    """Filter the one sorted order down to this tree's rows."""
    cdef const Children* children = <Children*>argument
    cdef const Context* context = children.context
    cdef Span span = Span(
        <uint32_t*>context.order + feature * context.n_rows,
        context.sizes[3 * feature], context.sizes[3 * feature + 1],
    )
    if children.moves.table == NULL:
        if context.lists[feature] != span.entries:
            memcpy(context.lists[feature], span.entries, span.length * sizeof(uint32_t))
        children.spans[feature] = Span(context.lists[feature], span.length, span.missing)
    else:
        split_span(
            &context.scratches[thread], span, &children.moves,
            context.lists[feature], &children.spans[feature], NULL,
        )
    return poll_interrupts(context.queue, thread)


cdef inline int start_root(
    const Context* context, OpenNode* root, Children* children, bint together
) except -1 nogil:
    """Fill in the root, whose rows are in context.rows. Returns whether it may be split."""
    cdef intp slot, row, n = root.stats.n
    cdef GradientPair total = GradientPair(0, 0)
    children[0] = Children(
        context, root.spans, Moves(NULL, False, n, context.n_rows - n), root, NULL, NULL
    )
    if context.settings.criterion == NEWTON:
        if context.bin_columns != NULL:
            build_node_histogram(children, root, together)
        if context.bin_columns != NULL and context.bin_row_starts == NULL:  # a column has all rows
            for slot in range(context.bin_starts[1]):
                add_two(&total, 0, &root.histogram[slot])
        else:
            for slot in range(n):
                add_two(&total, 0, &context.pairs[context.rows[slot]])
        root.stats.sum, root.stats.weight = <double>total.sum, hessian_of(context, total.weight)
    for slot in range(n if is_packed(context) else 0):
        row = context.rows[slot]
        context.packed[row] = 2 * <int32_t>context.row_weights[row] + context.row_labels[row]
    if not measure(context, context.scratches, root):
        return 0
    if context.lists == NULL:
        return 1
    cdef bint by_class = uses_class_bits(context, root)
    if n < context.n_rows or by_class:
        children.moves.table = context.moves
        for slot in range(context.n_rows if n < context.n_rows else 0):
            context.moves[slot] = RIGHT
        for slot in range(n):
            context.moves[context.rows[slot]] = <uint32_t>slot | (
                <uint32_t>context.slot_labels[slot] << 30 if by_class else 0
            )
    run_tasks(context.queue, load_task, children, context.n_features)
    return 1
