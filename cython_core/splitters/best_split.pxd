# Choose a node's split: draw features, take an offer from each, and keep the best.

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, uint32_t

from common.base cimport bit_length, intp, random_below, sort_keys
from common.sorted_list cimport Span, sort_ranks
from criteria.gains cimport penalty_cost
from criteria.measure cimport centre_labels, read_pairs
from grower.apply_split cimport mark_bins, mark_sorted, mark_subset
from grower.state cimport NEWTON, Job, Offer, Work, Worker
from splitters.categorical cimport offer_levels
from splitters.gain_estimate cimport (
    NO_SCREEN, Sieve, can_estimate, estimate_with_gaps, peaks, set_sieve, sieve_error,
)
from splitters.histogram cimport offer_binned
from splitters.oblique cimport try_oblique
from splitters.sorted_scan cimport offer_sorted
from splitters.surrogate cimport route_by_surrogates
from threads.task_queue cimport check_in, run_tasks

# One round of offers, which all threads may share.
cdef struct Round:
    const Job* job
    const Work* work
    const int32_t* turns
    Offer* offers
    double* gains
    Sieve sieve


cdef inline void build_list(
    const Job* job, Worker* worker, const Work* work, intp feature, intp turn
) noexcept nogil:
    """With few features drawn from many, sorting those is cheaper than carrying all."""
    cdef intp n = work.totals.n
    cdef const uint32_t* ranks = job.ranks + feature * job.n_rows
    cdef const uint32_t* rows = job.rows + work.start
    cdef Span* span = &work.spans[feature]
    span.entries = worker.lists + turn * n
    if not job.sizes[3 * feature]:
        span.length = span.missing = 0
    elif bit_length(job.sizes[3 * feature + 2]) + bit_length(n - 1) < 32:
        sort_ranks(&job.sorters, ranks, rows, n, <uint32_t*>worker.keys, span)
    else:
        sort_ranks(&job.sorters, ranks, rows, n, worker.keys, span)


cdef inline bint is_estimated(const Round* round, intp feature) noexcept nogil:
    return not round.job.n_levels[feature] and can_estimate(
        round.job, &round.sieve, &round.work.spans[feature]
    )


cdef inline double exact_offer(const Round* round, Worker* worker, intp turn) noexcept nogil:
    """Returns its gain, or -inf if that does not beat this worker's best."""
    cdef const Job* job = round.job
    cdef const Work* work = round.work
    cdef intp feature = round.turns[turn]
    cdef Offer* offer = &round.offers[turn]
    if job.n_levels[feature]:
        offer[0] = offer_levels(job, worker, work, feature, worker.bar)
    elif job.bin_columns != NULL:
        offer[0] = offer_binned(job, work, feature, worker.bar)
    else:
        if job.ranks != NULL:
            build_list(job, worker, work, feature, turn)
        if not work.spans[feature].length:
            return -INFINITY
        offer[0] = offer_sorted(job, worker, work, &work.spans[feature], worker.bar)
    if not (job.settings.gain_ratio or job.settings.oblique):  # which need every feature's gain
        worker.bar = max(worker.bar, offer.gain + work.totals.tolerance)
    return offer.gain


cdef inline intp take_offers(
    const Round* round, Worker* worker, intp start, intp stop
) noexcept nogil:
    """Fill in the gains of some turns. Returns `stop`, or the turn after a perfect offer."""
    cdef const Job* job = round.job
    cdef const Work* work = round.work
    cdef intp turn, feature
    if round.sieve.kind != NO_SCREEN and job.plain:
        peaks(
            &round.sieve, &work.totals, work.spans, round.turns + start, stop - start,
            round.gains + start,
        )
        return stop
    for turn in range(start, stop):
        feature = round.turns[turn]
        if not is_estimated(round, feature):
            round.gains[turn] = exact_offer(round, worker, turn)
            if is_perfect(job, work, worker.bar):
                return turn + 1
        elif work.spans[feature].missing:
            round.gains[turn] = estimate_with_gaps(
                job, worker, work, &round.sieve, &work.spans[feature]
            )
        else:
            peaks(&round.sieve, &work.totals, work.spans, round.turns + turn, 1, round.gains + turn)
    return stop


cdef inline int offer_task(void* context, intp turn, int thread) except -1 nogil:
    cdef const Round* round = <Round*>context
    take_offers(round, &round.job.workers[thread], turn, turn + 1)
    return check_in(round.job.board, thread)


cdef inline intp pick_by_gain(const Round* round, Worker* worker, intp count) noexcept nogil:
    """The earliest turn with the highest gain, or -1. Estimates that could win are made exact."""
    cdef const Work* work = round.work
    cdef double top = -INFINITY, tolerance = work.totals.tolerance
    cdef intp turn, feature, winner = -1
    cdef Offer* offer
    for turn in range(count):
        top = max(top, round.gains[turn])
    if top == -INFINITY:
        return -1
    cdef double error = sieve_error(round.job, work, &round.sieve, max(top, 0))
    cdef double bar = top - error - tolerance
    for turn in range(count):
        if round.gains[turn] + error < bar:
            continue
        offer, feature = &round.offers[turn], round.turns[turn]
        if is_estimated(round, feature):
            offer[0] = offer_sorted(round.job, worker, work, &work.spans[feature], bar)
        if offer.gain >= bar:
            winner, bar = turn, offer.gain + tolerance + 1e-300
            if is_perfect(round.job, work, bar):
                break
    return winner


cdef inline bint is_perfect(const Job* job, const Work* work, double bar) noexcept nogil:
    return bar >= work.totals.impurity and job.settings.criterion != NEWTON


cdef inline intp pick_by_ratio(const Round* round, intp count) noexcept nogil:
    """Among offers of at least average gain, the highest gain per unit of split entropy."""
    cdef double mean = 0, best = -INFINITY, spread, share, tolerance = round.work.totals.tolerance
    cdef intp turn, offered = 0, winner = -1
    cdef const Offer* offer
    for turn in range(count):
        if round.gains[turn] > -INFINITY:
            mean += round.gains[turn]
            offered += 1
    for turn in range(count):
        offer = &round.offers[turn]
        if offered and round.gains[turn] >= mean / offered - tolerance:
            share = min(max(offer.weight / (offer.weight + offer.rest), 1e-300), 1 - 1e-16)
            spread = offer.spread or -share * log(share) - (1 - share) * log(1 - share)
            if (offer.gain - tolerance) / spread > best or winner < 0:
                winner, best = turn, offer.gain / spread
    return winner


cdef inline void draw(
    const Job* job, Worker* worker, Work* work, intp start, intp stop
) noexcept nogil:
    """Continue a shuffle of the features, which `undraw` reverses."""
    cdef intp turn, other
    for turn in range(start, stop):
        other = turn + random_below(&work.seed, job.n_features - turn)
        worker.swaps[turn] = <int32_t>other
        worker.deck[turn], worker.deck[other] = worker.deck[other], worker.deck[turn]
        worker.turns[turn - start] = worker.deck[turn]
    if not job.settings.shuffle:
        sort_keys(&job.sorters, <uint32_t*>worker.turns, stop - start)


cdef inline void undraw(Worker* worker, intp drawn) noexcept nogil:
    cdef intp turn
    for turn in range(drawn):
        worker.deck[worker.swaps[turn]] = worker.swaps[turn]
        worker.deck[turn] = <int32_t>turn


cdef inline intp hold_round(
    Round* round, Worker* worker, intp* count, bint together
) except -2 nogil:
    """Take the offers of `count` turns, or fewer if one is perfect, and return the winner."""
    cdef const Job* job = round.job
    cdef intp turn
    worker.bar = -INFINITY
    if together:
        for turn in range(job.board.threads):
            job.workers[turn].bar = -INFINITY
        run_tasks(job.board, offer_task, round, count[0])
    elif round.work.totals.n * max(round.work.totals.n_present - 1, 1) > 100000:
        for turn in range(count[0]):
            offer_task(round, turn, worker.thread)
    else:
        count[0] = take_offers(round, worker, 0, count[0])
    if job.settings.gain_ratio:
        return pick_by_ratio(round, count[0])
    return pick_by_gain(round, worker, count[0])


cdef inline bint worth_it(const Job* job, const Work* work) noexcept nogil:
    cdef double gain = work.best.gain + work.totals.tolerance
    if not gain > -INFINITY:
        return False
    if job.settings.criterion == NEWTON:
        return gain - penalty_cost(job, &work.totals) >= job.settings.min_gain
    return job.settings.min_gain == 0 or (
        gain >= job.settings.min_gain and work.best.gain > work.totals.tolerance
    )


cdef inline int search(
    const Job* job, Worker* worker, Work* work, Round* round, bint together
) except -1 nogil:
    """Set the node's rule and each slot's side. Returns 0 if the node stays a leaf."""
    cdef intp winner, feature, count = job.settings.max_features, drawn = 0
    cdef bint draws = job.settings.shuffle or count < job.n_features
    if job.n_classes and work.totals.by_moments:
        centre_labels(job, work)
    elif job.settings.criterion == NEWTON and job.bin_columns == NULL:
        read_pairs(job, work)
    round.job, round.work, round.offers, round.gains = job, work, worker.offers, worker.gains
    worker.held_feature = -1
    round.turns = worker.turns if draws else worker.deck
    set_sieve(job, work, &round.sieve)
    while True:  # when no feature drawn can split the node, draw on
        if draws:
            draw(job, worker, work, drawn, drawn + count)
            drawn += count
        winner = hold_round(round, worker, &count, together)
        if winner >= 0 or not draws or drawn == job.n_features:
            break
        count = 1
    undraw(worker, drawn)
    if winner < 0:
        return 0
    work.best, feature = round.offers[winner], round.turns[winner]
    if job.n_levels[feature]:
        mark_subset(job, worker, work, feature)
    elif job.bin_columns != NULL:
        mark_bins(job, worker, work, feature)
    else:
        mark_sorted(job, work, feature, &work.spans[feature])
    if job.settings.oblique and not is_perfect(job, work, work.best.gain + work.totals.tolerance):
        try_oblique(job, worker, work, round.turns, round.gains, count)
    if not worth_it(job, work):
        return 0
    if job.settings.surrogate:
        route_by_surrogates(job, worker, work)
    return 1
