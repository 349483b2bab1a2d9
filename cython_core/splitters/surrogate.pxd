# Surrogates: other features' splits that best agree with a node's own, to route its gaps.
#
# worker.lean holds each slot's weight: positive if the split sends it right, negative if left,
# and zero if it cannot say. A cut's agreement then follows from one running sum.

from libc.math cimport NAN, fabs
from libc.stdint cimport int32_t, uint8_t, uint32_t

from common.base cimport intp, rarely
from common.columns cimport cell
from common.sorted_list cimport FIRST, SLOT, Span
from grower.apply_split cimport rows_beside, threshold_between
from grower.state cimport Job, Standin, Work, Worker, allocate, weight_at, weights_of
from splitters.level_histogram cimport (
    ROWS, SUMS, WEIGHT, Tally, clear_tally, empty_tally, line_of, open_line, store_subset,
)
from threads.task_queue cimport check_in
from tree.nodes cimport FEATURE, MISSING_LEFT, OBLIQUE, REVERSED, SUBSET, UNDECIDED, Node, rule_side

cdef struct Sides:
    intp n          # rows that the split decides
    double weight
    double lean     # right weight less left weight
    double tolerance

cdef struct Match:
    double agreeing  # weight
    intp position
    bint reversed


cdef inline Match match_sorted(
    const double* lean, const Span* span, Sides sides, double bar
) noexcept nogil:
    """The cut that agrees on the most weight, if that reaches `bar`. Ties go to the lowest."""
    cdef Match best = Match(0, 0, False)
    cdef const uint32_t* entries = span.entries
    cdef intp i, seen = 0
    cdef double value, d, total = 0
    for i in range(span.missing):
        value = lean[entries[i] & SLOT]
        sides.n -= value != 0
        sides.weight -= fabs(value)
        sides.lean -= value
    # Sending the entries so far right agrees on weight / 2 + d, and left on weight / 2 - d.
    cdef double centre = sides.lean / 2, reach = bar - sides.weight / 2
    if bar > sides.weight + sides.tolerance:
        return best
    for i in range(span.missing, span.length):
        value = lean[entries[i] & SLOT]
        total += value
        seen += value != 0
        d = total - centre
        if rarely(fabs(d) >= reach):
            if (i + 1 == span.length or entries[i + 1] & FIRST) and 2 <= seen <= sides.n - 2:
                best = Match(sides.weight / 2 + fabs(d), i + 1, d < 0)
                reach = max(reach, fabs(d) - sides.tolerance)
    return best


cdef inline double match_levels(
    const Job* job, Worker* worker, const Work* work, intp feature, Tally* tally, double tolerance
) noexcept nogil:
    """Send each level the way most of its weight goes. Returns the weight that agrees."""
    cdef const int32_t* codes = job.codes[feature]
    cdef const uint32_t* rows = job.rows + work.start
    cdef double[2] counts = [0, 0]
    cdef double agreeing = 0, lean = 0
    cdef double* cells
    cdef intp i
    cdef uint8_t side
    tally[0] = empty_tally(worker, SUMS + 1)
    for i in range(work.totals.n):
        if worker.lean[i] != 0 and codes[rows[i]] >= 0:
            cells = open_line(tally, codes[rows[i]] + 1)
            cells[ROWS] += 1
            cells[WEIGHT] += fabs(worker.lean[i])
            cells[SUMS] += worker.lean[i]
            lean += worker.lean[i]
    for i in range(tally.count):
        cells = line_of(tally, i)
        side = cells[SUMS] > 0 if fabs(cells[SUMS]) > tolerance else lean >= -tolerance
        worker.sides[tally.lines[i]] = side
        counts[side] += cells[ROWS]
        agreeing += (cells[WEIGHT] + fabs(cells[SUMS])) / 2
    clear_tally(tally)
    return agreeing if min(counts[0], counts[1]) >= 2 else 0


cdef inline Sides set_lean(const Job* job, Worker* worker, const Work* work) noexcept nogil:
    cdef double[3] sign = [-1, 1, 0]
    cdef const uint8_t* side = job.side + work.start
    cdef const double* weights = weights_of(job, work)
    cdef Sides sides = Sides(0, 0, 0, 0)
    cdef intp i
    for i in range(work.totals.n):
        worker.lean[i] = sign[side[i]] * weight_at(weights, i)
        sides.n += side[i] != UNDECIDED
        sides.weight += fabs(worker.lean[i])
        sides.lean += worker.lean[i]
    sides.tolerance = 1e-11 * sides.weight
    return sides


cdef inline Standin* find_surrogates(
    const Job* job, Worker* worker, const Work* work, Sides sides
) except? NULL nogil:
    """Rank the features first, and build rules only for those that are kept."""
    cdef uint32_t own = work.sprout.rule.code
    cdef double majority = (sides.weight + fabs(sides.lean)) / 2
    cdef double bar = majority + 10 * sides.tolerance
    cdef intp place, feature, kept = 0, limit = job.settings.max_surrogates
    cdef Match* matches = <Match*>worker.offers
    cdef int32_t* features = worker.turns
    cdef uint32_t[2] beside
    cdef Standin* first = NULL
    cdef Standin* standin
    cdef Match match = Match(0, 0, False)
    cdef Tally tally
    for feature in range(job.n_features if limit else 0):
        if feature == own & FEATURE and not own & OBLIQUE:
            continue
        if work.totals.n > 100000:
            check_in(job.board, worker.thread)
        if job.n_levels[feature]:
            match.agreeing = match_levels(job, worker, work, feature, &tally, sides.tolerance)
        else:
            match = match_sorted(worker.lean, &work.spans[feature], sides, bar)
        if match.agreeing < bar:
            continue
        kept = min(kept + 1, limit)
        place = kept - 1
        while place and matches[place - 1].agreeing + sides.tolerance < match.agreeing:
            matches[place], features[place] = matches[place - 1], features[place - 1]
            place -= 1
        matches[place], features[place] = match, <int32_t>feature
        if kept == limit:
            bar = matches[limit - 1].agreeing + 2 * sides.tolerance
    for place in range(kept - 1, -1, -1):
        match, feature = matches[place], features[place]
        standin = <Standin*>allocate(&worker.arena, sizeof(Standin))
        standin.agreement = match.agreeing / sides.weight
        standin.adjusted = (match.agreeing - majority) / (sides.weight - majority)
        standin.rule, standin.table = Node(NAN, 0, <uint32_t>feature), NULL
        if job.n_levels[feature]:
            match_levels(job, worker, work, feature, &tally, sides.tolerance)
            standin.table = store_subset(job, worker, &tally, worker.sides)
            standin.rule.code |= SUBSET
        else:
            rows_beside(job, work, &work.spans[feature], match.position, beside)
            standin.rule.threshold = threshold_between(job, feature, beside)
            standin.rule.code |= REVERSED if match.reversed else 0
        standin.next, first = first, standin
    worker.n_standins += kept
    return first


cdef inline int route_by_surrogates(
    const Job* job, Worker* worker, const Work* work
) except -1 nogil:
    """Store the node's surrogates, and give a side to the slots that its split left undecided."""
    cdef Sides sides = set_lean(job, worker, work)
    cdef uint8_t* side = job.side + work.start
    cdef const Standin* standin
    cdef intp i, feature
    if sides.n >= 4:
        work.sprout.growth.branch.standins = find_surrogates(job, worker, work, sides)
    for i in range(work.totals.n if sides.n < work.totals.n else 0):
        standin = work.sprout.growth.branch.standins
        while side[i] == UNDECIDED and standin != NULL:
            feature = standin.rule.code & FEATURE
            worker.cells[feature] = cell(&job.columns[feature], job.rows[work.start + i])
            side[i] = <uint8_t>rule_side(&standin.rule, standin.table, worker.cells)
            standin = standin.next
        if side[i] == UNDECIDED:
            side[i] = not work.sprout.rule.code & MISSING_LEFT
    return 0
