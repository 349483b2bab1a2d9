# Every feature's own best split of one node, and the surrogates of a split that is given.
#
# These are the grower's own searches, with nothing to beat. Lists must be built on demand.

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memcpy

from common.base cimport intp
from grower.apply_split cimport mark_sorted, mark_subset, queue_threshold, read_thresholds
from grower.growing_tree cimport GrowingSurrogate
from grower.state cimport Context, OpenNode, ThreadScratch
from splitters.best_split cimport Search, exact_split
from splitters.surrogate cimport Sides, find_surrogates, set_signed_weights
from threads.task_queue cimport poll_interrupts
from tree.nodes cimport Node

cdef struct Competitor:
    Node rule
    const int32_t* levels  # of a subset
    double gain            # -inf if the feature cannot split the node
    double charged


cdef inline int find_competitors(
    const Context* context, ThreadScratch* scratch, OpenNode* node, Competitor* found
) except -1 nogil:
    """Fill in one for each feature. This leaves every feature's list built."""
    cdef Search search
    cdef Competitor* one
    cdef intp feature
    if context.criterion.prepare != NULL:
        context.criterion.prepare(&context.targets, &node.slots, &node.stats)
    search.context, search.node = context, node
    search.splits, search.candidates = scratch.splits, scratch.feature_order
    for feature in range(context.features.count):
        poll_interrupts(context.queue, scratch.thread)
        scratch.min_gain, scratch.held_feature, one = -INFINITY, -1, &found[feature]
        one.gain = exact_split(&search, scratch, feature)
        if one.gain == -INFINITY:
            continue
        node.best = search.splits[feature]
        if context.features.n_levels[feature]:
            mark_subset(context, scratch, node, feature)
            one.rule, one.charged = Node(NAN, 0, node.growing.code), node.best.charged
            one.levels = node.growing.content.branch.test.subset.levels
        else:
            mark_sorted(context, node, feature, &node.spans[feature])
            queue_threshold(context, scratch, node)
            read_thresholds(context, scratch)
            one.rule = Node(node.growing.content.branch.test.threshold, 0, node.growing.code)
            one.levels, one.charged = NULL, 0
        one.gain = one.gain if one.gain > node.stats.tolerance else 0
    return 0


cdef inline GrowingSurrogate* surrogates_for(
    const Context* context, ThreadScratch* scratch, OpenNode* node, uint32_t code,
    const uint8_t* sides,
) except? NULL nogil:
    """For a split with that `code`, which gives those `sides`. The lists must be built."""
    node.growing.code = code
    memcpy(node.slots.sides, sides, node.stats.n)
    cdef Sides totals = set_signed_weights(scratch, node)
    return find_surrogates(context, scratch, node, totals) if totals.n >= 4 else NULL
