# Make a node's children, or the root, ready for their own search.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from common.arena cimport allocate
from common.base cimport intp, next_random
from common.sorted_list cimport RIGHT, Span
from criteria.classes cimport pack_rows
from criteria.criterion cimport ranks_rows
from criteria.statistics cimport GradientPair, slots_from
from grower.apply_split cimport queue_threshold
from grower.growing_tree cimport Content, GrowingNode, Leaf
from grower.partition cimport (
    Moves, add_class_bits, condense_moves, keep_class_bits, move_rows, split_span,
)
from grower.remote cimport count_left, fetch_children, fetch_root
from grower.state cimport LARGE_NODE, Context, OpenNode, ThreadScratch, has_histogram
from simd.simd cimport LANES
from splitters.estimate_inputs cimport uses_class_bits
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
    node.stats.counts = <double*>allocate(
        &scratch.arena, context.targets.n_classes * sizeof(double)
    )
    node.spans = <Span*>allocate(&scratch.arena, context.features.count * sizeof(Span))
    node.histogram = <GradientPair*>allocate(
        &scratch.arena, context.bins.size * sizeof(GradientPair)
    )
    if context.store != NULL:
        node.bin_sides = <uint8_t*>allocate(&scratch.arena, context.bins.count)
    return node


cdef inline bint measure(
    const Context* context, ThreadScratch* scratch, OpenNode* node
) noexcept nogil:
    """Fill in the node's statistics. Returns whether it may be split."""
    return (
        context.criterion.measure(&context.targets, &node.slots, &node.stats, &scratch.vectors)
        and node.depth < context.settings.max_depth
        and node.stats.n >= context.settings.min_samples_split
        and node.stats.weight >= 2 * context.settings.limits.min_weight_leaf
    )


cdef inline void close_leaf(
    const Context* context, ThreadScratch* scratch, OpenNode* node
) noexcept nogil:
    cdef Content* content = &node.growing.content
    if context.criterion.finish_leaf != NULL:
        context.criterion.finish_leaf(&context.targets, &node.slots, &node.stats)
    node.growing.leaf_rows = <int32_t>node.stats.n
    if context.targets.n_classes == 2:
        content.class_weights[0] = node.stats.counts[0]
        content.class_weights[1] = node.stats.counts[1]
    else:
        content.leaf = Leaf(node.stats.value, node.stats.weight, node.stats.impurity)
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
        &context.bins, context.targets.pairs, node.slots.rows + start, stop - start,
        context.scratches[part].histogram if part else node.histogram,
    )
    return 0


cdef inline int build_node_histogram(
    Children* children, OpenNode* node, bint together
) except -1 nogil:
    cdef const Context* context = children.context
    cdef intp part
    if not together:
        build_histogram(
            &context.bins, context.targets.pairs, node.slots.rows, node.stats.n, node.histogram
        )
        return 0
    children.counted = node
    run_tasks(context.queue, histogram_task, children, context.queue.threads)
    for part in range(1, context.queue.threads):
        add_histogram(&context.bins, node.histogram, context.scratches[part].histogram, False)
    return 0


cdef inline int build_child_histograms(
    Children* children, OpenNode* left, OpenNode* right, bint together
) except -1 nogil:
    """`left` holds the parent's histogram. Count the smaller child; the larger is what remains."""
    if left.stats.n < right.stats.n:
        left.histogram, right.histogram = right.histogram, left.histogram
        left, right = right, left
    build_node_histogram(children, right, together)
    add_histogram(&children.context.bins, left.histogram, right.histogram, True)
    return 0


cdef inline int make_children(
    const Context* context, ThreadScratch* scratch, OpenNode* node, Children* children,
    bint together,
) except -1 nogil:
    """Carry out the marked split. `node` becomes the left child."""
    cdef bint stored = ranks_rows(&context.criterion)
    cdef GrowingNode* pair = <GrowingNode*>allocate(
        &scratch.arena, (2 + stored) * sizeof(GrowingNode)
    )
    if stored:
        pair[2].content.leaf = Leaf(node.stats.value, node.stats.weight, node.stats.impurity)
    cdef OpenNode* right = new_open_node(context, scratch)
    cdef intp n = node.stats.n
    cdef bint condensed = (
        LANES > 1 and context.features.lists != NULL and context.targets.n_classes <= 2
        and context.settings.condensed_rows <= n < 1 << 24
    )
    cdef uint32_t* move = node.slots.moves
    if context.features.lists == NULL or condensed:
        move = NULL
    cdef bint remote = context.store != NULL
    cdef intp n_left = count_left(context, node) if remote else move_rows(scratch, node, move)
    if condensed:
        condense_moves(node.slots.sides, n, node.slots.moves)
    node.growing.content.branch.children = pair
    queue_threshold(context, scratch, node)
    scratch.n_splits += 1
    scratch.effort += n * context.features.count + 64
    node.growing, right.growing = pair, pair + 1
    node.depth = right.depth = node.depth + 1
    right.seed = next_random(&node.seed)
    right.start, right.stats.n, node.stats.n = node.start + n_left, n - n_left, n_left
    right.slots = node.slots if remote else slots_from(node.slots, n_left)
    # A criterion whose sums are exact keeps these; any other measures them again.
    right.stats.weight, right.stats.sum = node.best.weight, node.best.sum
    node.stats.weight -= node.best.weight
    node.stats.sum -= node.best.sum
    children[0] = Children(
        context, node.spans, Moves(node.slots.moves, condensed, n_left, n - n_left),
        node, right, NULL,
    )
    if context.targets.n_classes == 2 and move != NULL and uses_class_bits(context, node):
        keep_class_bits(move, n, node.slots.labels)
    cdef bint[2] is_open
    is_open[0] = measure(context, scratch, node)
    is_open[1] = measure(context, scratch, right)
    if remote:
        fetch_children(context, node, right, is_open)
    if not is_open[0]:
        children.left = NULL
    if not is_open[1]:
        children.right = NULL
    if remote or not (is_open[0] or is_open[1]):
        pass
    elif has_histogram(context, node) or has_histogram(context, right):
        build_child_histograms(children, node, right, together)
    elif context.features.lists != NULL:
        if (
            context.targets.n_classes > 2
            and (uses_class_bits(context, node) or uses_class_bits(context, right))
        ):
            add_class_bits(move, n, node.slots.labels, n_left)
        if together or n > LARGE_NODE and context.queue.threads == 1:
            run_tasks(context.queue, split_task, children, context.features.count)
        else:
            split_features(children[0], scratch, 0, context.features.count)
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
        <uint32_t*>context.features.order + feature * context.features.n_rows,
        context.features.sizes[3 * feature], context.features.sizes[3 * feature + 1],
    )
    if children.moves.table == NULL:
        if context.features.lists[feature] != span.entries:
            memcpy(context.features.lists[feature], span.entries, span.length * sizeof(uint32_t))
        children.spans[feature] = Span(context.features.lists[feature], span.length, span.missing)
    else:
        split_span(
            &context.scratches[thread], span, &children.moves,
            context.features.lists[feature], &children.spans[feature], NULL,
        )
    return poll_interrupts(context.queue, thread)


cdef inline void add_up_gradients(const Context* context, OpenNode* root) noexcept nogil:
    cdef GradientPair pair
    cdef int64_t gradient = 0, hessian = 0
    cdef int shift = context.targets.count_bits
    cdef intp i
    if has_histogram(context, root) and context.bins.row_starts == NULL:  # a column has all rows
        for i in range(context.bins.starts[1]):
            pair = root.histogram[i]
            gradient, hessian = gradient + pair.sum, hessian + (pair.weight >> shift)
    else:
        for i in range(root.stats.n):
            pair = context.targets.pairs[root.slots.rows[i]]
            gradient, hessian = gradient + pair.sum, hessian + (pair.weight >> shift)
    root.stats.sum, root.stats.weight = <double>gradient, <double>hessian


cdef inline int start_root(
    const Context* context, OpenNode* root, Children* children, bint together
) except -1 nogil:
    """Fill in the root, whose rows are in its slots. Returns whether it may be split."""
    cdef intp slot, n = root.stats.n
    cdef bint mixed
    children[0] = Children(
        context, root.spans, Moves(NULL, False, n, context.features.n_rows - n), root, NULL, NULL
    )
    if context.store != NULL:
        mixed = fetch_root(context, root)
        add_up_gradients(context, root)
        return measure(context, context.scratches, root) and mixed
    if has_histogram(context, root):
        build_node_histogram(children, root, together)
    if context.targets.pairs != NULL:
        add_up_gradients(context, root)
    pack_rows(&context.targets, root.slots.rows, n)
    if not measure(context, context.scratches, root):
        return 0
    if context.features.lists == NULL:
        return 1
    cdef bint by_class = uses_class_bits(context, root)
    if n < context.features.n_rows or by_class:
        children.moves.table = context.slots.moves
        for slot in range(context.features.n_rows if n < context.features.n_rows else 0):
            context.slots.moves[slot] = RIGHT
        for slot in range(n):
            context.slots.moves[context.slots.rows[slot]] = <uint32_t>slot | (
                <uint32_t>context.slots.labels[slot] << 30 if by_class else 0
            )
    run_tasks(context.queue, load_task, children, context.features.count)
    return 1
