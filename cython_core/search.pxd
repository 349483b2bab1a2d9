# Choose a node's split: draw features, take an offer from each, and keep the best.

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, uint32_t

from base cimport bit_length, intp, random_below, sort_keys
from board cimport check_in, run_tasks
from categorical cimport offer_subset
from criteria cimport no_offer, penalty_cost
from entries cimport Span, sort_ranks
from levels cimport Tally, clear_tally, tally_levels
from mark cimport mark_bins, mark_sorted, mark_subset
from measure cimport centre_labels, read_pairs
from oblique cimport try_oblique
from scan cimport offer_sorted
from screen cimport Sieve, can_estimate, estimate, set_sieve, sieve_error
from state cimport NEWTON, Job, Offer, Work, Worker
from surrogate cimport route_by_surrogates
from tally cimport offer_binned

# One round of offers, which all threads may share.
cdef struct Round:
    const Job* job
    const Work* work
    const int32_t* turns
    Offer* offers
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


cdef inline void take_offer(const Round* round, Worker* worker, intp turn) noexcept nogil:
    """An estimate if the screen can give one; otherwise exact, if it beats this worker's best."""
    cdef const Job* job = round.job
    cdef const Work* work = round.work
    cdef intp feature = round.turns[turn]
    cdef Offer* offer = &round.offers[turn]
    cdef const Span* span = &work.spans[feature]
    cdef Tally tally
    if job.n_levels[feature]:
        tally = tally_levels(job, worker, work, feature)
        offer[0] = offer_subset(job, worker, work, &tally, worker.bar)
        clear_tally(&tally)
    elif job.bins != NULL:
        offer[0] = offer_binned(job, work, feature, worker.bar)
    else:
        if job.ranks != NULL:
            build_list(job, worker, work, feature, turn)
        if not span.length:
            offer.gain, offer.estimated = -INFINITY, False
            return
        if can_estimate(job, &round.sieve, span):
            offer.gain, offer.estimated = estimate(job, worker, work, &round.sieve, span), True
            return
        offer[0] = offer_sorted(job, worker, work, span, worker.bar)
    if not (job.settings.gain_ratio or job.settings.oblique):  # which need every feature's gain
        worker.bar = max(worker.bar, offer.gain + work.totals.tolerance)


cdef inline int offer_task(void* context, intp turn, int thread) except -1 nogil:
    cdef const Round* round = <Round*>context
    take_offer(round, &round.job.workers[thread], turn)
    return check_in(round.job.board, thread)


cdef inline intp pick_by_gain(const Round* round, Worker* worker, intp count) noexcept nogil:
    """The earliest turn with the highest gain, or -1. Estimates that could win are made exact."""
    cdef const Work* work = round.work
    cdef double top = -INFINITY, error = 0, tolerance = work.totals.tolerance
    cdef intp turn, winner = -1
    cdef Offer* offer
    for turn in range(count):
        top = max(top, round.offers[turn].gain)
    if top == -INFINITY:
        return -1
    if round.sieve.active:
        error = sieve_error(round.job, work, &round.sieve, max(top, 0))
    cdef double bar = top - error - tolerance
    for turn in range(count):
        offer = &round.offers[turn]
        if offer.gain + error < bar:
            continue
        if offer.estimated:
            offer[0] = offer_sorted(round.job, worker, work, &work.spans[round.turns[turn]], bar)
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
        if round.offers[turn].gain > -INFINITY:
            mean += round.offers[turn].gain
            offered += 1
    for turn in range(count):
        offer = &round.offers[turn]
        if offered and offer.gain >= mean / offered - tolerance:
            share = min(max(offer.weight / (offer.weight + offer.rest), 1e-300), 1 - 1e-16)
            spread = offer.spread or -share * log(share) - (1 - share) * log(1 - share)
            if (offer.gain - tolerance) / spread > best or winner < 0:
                winner, best = turn, offer.gain / spread
    return winner


cdef inline void draw(const Job* job, Worker* worker, Work* work, intp start, intp stop) noexcept nogil:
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
    if together:
        for turn in range(job.board.threads):
            job.workers[turn].bar = -INFINITY
        run_tasks(job.board, offer_task, round, count[0])
    else:
        worker.bar = -INFINITY
        for turn in range(count[0]):
            take_offer(round, worker, turn)
            if is_perfect(job, round.work, worker.bar):
                count[0] = turn + 1
                break
            if round.work.totals.n > 100000:
                check_in(job.board, worker.thread)
    if job.settings.gain_ratio:
        return pick_by_ratio(round, count[0])
    return pick_by_gain(round, worker, count[0])


cdef inline bint worth_it(const Job* job, const Work* work) noexcept nogil:
    cdef double gain = work.best.gain + work.totals.tolerance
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
    elif job.settings.criterion == NEWTON and job.bins == NULL:
        read_pairs(job, work)
    round.job, round.work, round.offers = job, work, worker.offers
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
    elif job.bins != NULL:
        mark_bins(job, work, feature)
    else:
        mark_sorted(job, work, feature, &work.spans[feature])
    if job.settings.oblique and not is_perfect(job, work, work.best.gain + work.totals.tolerance):
        try_oblique(job, worker, work, round.turns, round.offers, count)
    if not worth_it(job, work):
        return 0
    if job.settings.surrogate:
        route_by_surrogates(job, worker, work)
    return 1
