# Choose a node's split: draw features, find each one's best split, and keep the best.

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, uint32_t

from common.base cimport bit_length, intp, random_below
from common.sorted_list cimport Span, sort_ranks
from common.sorting cimport sort_narrow
from criteria.criterion cimport ranks_rows
from grower.apply_split cimport mark_bins, mark_sorted, mark_subset
from grower.state cimport LARGE_NODE, Context, OpenNode, ThreadScratch, has_histogram
from splitters.categorical cimport best_level_split
from splitters.estimate_inputs cimport NO_ESTIMATE, GainEstimate, prepare_estimate
from splitters.gain_estimate cimport (
    can_estimate, estimate_error, estimate_gains, estimate_with_missing, is_only_a_bound,
)
from splitters.histogram cimport best_binned_split
from splitters.numeric cimport best_sorted_split
from splitters.oblique cimport try_oblique
from splitters.small_histogram cimport best_listed_split, fill_feature
from splitters.split cimport Split, no_split
from splitters.surrogate cimport route_by_surrogates
from threads.task_queue cimport poll_interrupts, run_tasks

# The search of some candidate features, which all threads may share.
cdef struct Search:
    const Context* context
    const OpenNode* node
    const int32_t* candidates
    Split* splits
    double* gains
    GainEstimate estimate


cdef inline void build_list(
    const Context* context, ThreadScratch* scratch, const OpenNode* node, intp feature,
    intp candidate,
) noexcept nogil:
    """With few features drawn from many, sorting those is cheaper than carrying all."""
    cdef intp n = node.stats.n
    cdef const uint32_t* ranks = context.features.ranks + feature * context.features.n_rows
    cdef const uint32_t* rows = node.slots.rows
    cdef Span* span = &node.spans[feature]
    span.entries = scratch.lists + candidate * n
    if not context.features.sizes[3 * feature]:
        span.length = span.missing = 0
    elif bit_length(context.features.sizes[3 * feature + 2]) + bit_length(n - 1) < 32:
        sort_ranks(context.sorter, ranks, rows, n, <uint32_t*>scratch.keys, span)
    else:
        sort_ranks(context.sorter, ranks, rows, n, scratch.keys, span)


cdef inline bint is_estimated(const Search* search, intp feature) noexcept nogil:
    return not search.context.features.n_levels[feature] and can_estimate(
        search.context, &search.estimate, &search.node.spans[feature]
    )


cdef inline Split scan_feature(
    const Search* search, ThreadScratch* scratch, intp feature, double min_gain
) noexcept nogil:
    return best_sorted_split(
        search.context, scratch, search.node, &search.node.spans[feature],
        search.context.features.directions[feature], min_gain,
    )


cdef inline double exact_split(
    const Search* search, ThreadScratch* scratch, intp candidate
) noexcept nogil:
    """Returns its gain, or -inf if that does not beat this thread's best."""
    cdef const Context* context = search.context
    cdef const OpenNode* node = search.node
    cdef intp feature = search.candidates[candidate]
    cdef Split* split = &search.splits[candidate]
    if context.features.n_levels[feature]:
        split[0] = best_level_split(context, scratch, node, feature, scratch.min_gain)
    elif has_histogram(context, node):
        split[0] = best_binned_split(context, scratch, node, feature, scratch.min_gain)
    elif context.bins.columns != NULL:
        split[0] = best_listed_split(context, scratch, node, feature, scratch.min_gain)
    else:
        if context.features.ranks != NULL:
            build_list(context, scratch, node, feature, candidate)
        if not node.spans[feature].length:
            return -INFINITY
        split[0] = scan_feature(search, scratch, feature, scratch.min_gain)
    if not (context.settings.gain_ratio or context.settings.oblique):  # these need every gain
        scratch.min_gain = max(scratch.min_gain, split.gain + node.stats.tolerance)
    return split.gain


cdef inline intp search_candidates(
    const Search* search, ThreadScratch* scratch, intp start, intp stop
) noexcept nogil:
    """Fill in the gains of some candidates. Returns `stop`, or the one after a perfect split."""
    cdef const Context* context = search.context
    cdef const OpenNode* node = search.node
    cdef intp candidate, feature
    if search.estimate.kind != NO_ESTIMATE and context.features.plain:
        estimate_gains(
            &search.estimate, &node.stats, node.spans, search.candidates + start, stop - start,
            search.gains + start,
        )
        return stop
    for candidate in range(start, stop):
        feature = search.candidates[candidate]
        if not is_estimated(search, feature):
            search.gains[candidate] = exact_split(search, scratch, candidate)
            if is_perfect(context, node, scratch.min_gain):
                return candidate + 1
        elif node.spans[feature].missing:
            search.gains[candidate] = estimate_with_missing(
                context, scratch, node, &search.estimate, &node.spans[feature]
            )
        else:
            estimate_gains(
                &search.estimate, &node.stats, node.spans, search.candidates + candidate, 1,
                search.gains + candidate,
            )
    return stop


cdef inline int search_task(void* argument, intp candidate, int thread) except -1 nogil:
    cdef const Search* search = <Search*>argument
    search_candidates(search, &search.context.scratches[thread], candidate, candidate + 1)
    return poll_interrupts(search.context.queue, thread)


cdef inline bint is_bounded(const Search* search, intp candidate) noexcept nogil:
    """Whether the candidate's gain is known only from above."""
    cdef intp feature = search.candidates[candidate]
    return is_estimated(search, feature) and is_only_a_bound(&search.estimate, feature)


cdef inline double gain_to_beat(
    const Search* search, ThreadScratch* scratch, intp count, intp top, double error
) noexcept nogil:
    """The `top` candidate has only a bound, which promises no gain. Scan it, to find one."""
    cdef double sure = -INFINITY, tolerance = search.node.stats.tolerance
    cdef Split* split = &search.splits[top]
    cdef intp candidate
    for candidate in range(count):
        if search.gains[candidate] - error > sure and not is_bounded(search, candidate):
            sure = search.gains[candidate] - error
    cdef double likely = max(0.9 * search.gains[top], sure)  # a bound is usually that tight
    split[0] = no_split()
    if not ranks_rows(&search.context.criterion):  # whose scan takes as long, whatever it must beat
        split[0] = scan_feature(search, scratch, search.candidates[top], likely)
    if not split.gain >= likely + tolerance:  # ties must be seen too
        split[0] = scan_feature(search, scratch, search.candidates[top], sure - 2 * tolerance)
    return max(split.gain, sure)


cdef inline intp pick_by_gain(
    const Search* search, ThreadScratch* scratch, intp count
) noexcept nogil:
    """The first candidate with the highest gain, or -1. Estimates that could win are made exact."""
    cdef const OpenNode* node = search.node
    cdef double top = -INFINITY, tolerance = node.stats.tolerance
    cdef intp candidate, feature, winner = -1
    cdef Split* split
    for candidate in range(count):
        top = max(top, search.gains[candidate])
    if top == -INFINITY:
        return -1
    cdef double error = estimate_error(&search.estimate, max(top, 0))
    cdef double min_gain = top - error - tolerance
    cdef intp scanned = -1
    if search.estimate.has_bounds:
        candidate = 0
        while search.gains[candidate] != top:
            candidate += 1
        if is_bounded(search, candidate):
            scanned = candidate
            min_gain = gain_to_beat(search, scratch, count, candidate, error) - tolerance
    for candidate in range(count):
        if search.gains[candidate] + error < min_gain or search.gains[candidate] == -INFINITY:
            continue
        split, feature = &search.splits[candidate], search.candidates[candidate]
        if candidate != scanned and is_estimated(search, feature):
            split[0] = scan_feature(search, scratch, feature, min_gain)
        if split.gain >= min_gain and split.gain > -INFINITY:
            winner, min_gain = candidate, split.gain + tolerance + 1e-300
            if is_perfect(search.context, node, min_gain):
                break
    return winner


cdef inline bint is_perfect(
    const Context* context, const OpenNode* node, double min_gain
) noexcept nogil:
    return min_gain >= node.stats.impurity and context.criterion.can_be_pure


cdef inline intp pick_by_ratio(const Search* search, intp count) noexcept nogil:
    """Among splits of at least average gain, the highest gain per unit of split entropy."""
    cdef double mean = 0, best = -INFINITY, spread, share, tolerance = search.node.stats.tolerance
    cdef intp candidate, n_found = 0, winner = -1
    cdef const Split* split
    for candidate in range(count):
        if search.gains[candidate] > -INFINITY:
            mean += search.gains[candidate]
            n_found += 1
    for candidate in range(count):
        split = &search.splits[candidate]
        if n_found and search.gains[candidate] >= mean / n_found - tolerance:
            share = min(max(split.weight / (split.weight + split.rest), 1e-300), 1 - 1e-16)
            spread = split.spread or -share * log(share) - (1 - share) * log(1 - share)
            if (split.gain - tolerance) / spread > best or winner < 0:
                winner, best = candidate, split.gain / spread
    return winner


cdef inline void draw_features(
    const Context* context, ThreadScratch* scratch, OpenNode* node, intp start, intp stop
) noexcept nogil:
    """Continue a shuffle of the features, which `restore_feature_order` reverses."""
    cdef intp candidate, other
    for candidate in range(start, stop):
        other = candidate + random_below(&node.seed, context.features.count - candidate)
        scratch.swaps[candidate] = <int32_t>other
        scratch.feature_order[candidate], scratch.feature_order[other] = (
            scratch.feature_order[other], scratch.feature_order[candidate]
        )
        scratch.candidates[candidate - start] = scratch.feature_order[candidate]
    if not context.settings.shuffle:
        sort_narrow(<uint32_t*>scratch.candidates, stop - start)


cdef inline void restore_feature_order(ThreadScratch* scratch, intp drawn) noexcept nogil:
    cdef intp candidate
    for candidate in range(drawn):
        scratch.feature_order[scratch.swaps[candidate]] = scratch.swaps[candidate]
        scratch.feature_order[candidate] = <int32_t>candidate


cdef inline intp search_features(
    Search* search, ThreadScratch* scratch, intp* count, bint together
) except -2 nogil:
    """Search `count` candidates, or fewer if one is perfect, and return the winner."""
    cdef const Context* context = search.context
    cdef intp candidate
    scratch.min_gain = -INFINITY
    if together:
        for candidate in range(context.queue.threads):
            context.scratches[candidate].min_gain = -INFINITY
        run_tasks(context.queue, search_task, search, count[0])
    elif search.node.stats.n * max(search.node.stats.n_present - 1, 1) > LARGE_NODE:
        for candidate in range(count[0]):
            search_task(search, candidate, scratch.thread)
    else:
        count[0] = search_candidates(search, scratch, 0, count[0])
    if context.settings.gain_ratio:
        return pick_by_ratio(search, count[0])
    return pick_by_gain(search, scratch, count[0])


cdef inline bint worth_it(const Context* context, const OpenNode* node) noexcept nogil:
    cdef double gain = node.best.gain + node.stats.tolerance
    if not gain > -INFINITY:
        return False
    if context.criterion.leaf_cost != NULL:
        gain -= context.criterion.leaf_cost(&context.targets, &node.stats)
        return gain >= context.settings.min_impurity_decrease
    return context.settings.min_impurity_decrease == 0 or (
        gain >= context.settings.min_impurity_decrease and node.best.gain > node.stats.tolerance
    )


cdef inline int find_best_split(
    const Context* context, ThreadScratch* scratch, OpenNode* node, Search* search, bint together
) except -1 nogil:
    """Set the node's rule and each slot's side. Returns 0 if the node stays a leaf."""
    cdef intp winner, feature, count = context.settings.max_features, drawn = 0
    cdef bint draws = context.settings.shuffle or count < context.features.count
    if context.criterion.prepare != NULL and context.bins.columns == NULL:  # histograms need none
        context.criterion.prepare(&context.targets, &node.slots, &node.stats)
    search.context, search.node = context, node
    search.splits, search.gains = scratch.splits, scratch.gains
    scratch.held_feature = -1
    search.candidates = scratch.candidates if draws else scratch.feature_order
    prepare_estimate(context, node, &search.estimate)
    while True:  # when no feature drawn can split the node, draw on
        if draws:
            draw_features(context, scratch, node, drawn, drawn + count)
            drawn += count
        winner = search_features(search, scratch, &count, together)
        if winner >= 0 or not draws or drawn == context.features.count:
            break
        count = 1
    restore_feature_order(scratch, drawn)
    if winner < 0:
        return 0
    node.best, feature = search.splits[winner], search.candidates[winner]
    if context.features.n_levels[feature]:
        mark_subset(context, scratch, node, feature)
    elif context.bins.columns != NULL:
        if not has_histogram(context, node):
            fill_feature(context, scratch, node, feature)
        mark_bins(context, scratch, node, feature)
    else:
        mark_sorted(context, node, feature, &node.spans[feature])
    if (
        context.settings.oblique
        and not is_perfect(context, node, node.best.gain + node.stats.tolerance)
    ):
        try_oblique(context, scratch, node, search.candidates, search.gains, count)
    if not worth_it(context, node):
        return 0
    if context.settings.use_surrogates:
        route_by_surrogates(context, scratch, node)
    return 1
