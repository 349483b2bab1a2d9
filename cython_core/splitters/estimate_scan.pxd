# The best gain along one sorted list, in single precision, a vector of cuts at a time.

from libc.stdint cimport int32_t, uint32_t

from common.base cimport intp, rarely
from common.sorted_list cimport FIRST, SLOT
from criteria.criterion cimport ESTIMATE_ENTROPY, ESTIMATE_MEDIANS, ESTIMATE_POISSON
from simd.simd cimport (
    LANES, Floats, Ints, Mask, as_ints, at_most, count_before, count_bits, equal_bits, first_bits,
    inlined, lane_numbers, larger, larger_where, largest, load, load_first, load_floats, logarithm,
    look_up, permute, prefix_sum, quotient, spread, spread_float, spread_last, to_floats, top_bits,
    top_mask, where_equal,
)

cdef enum:
    # What EstimateInputs.table holds for each slot:
    BY_CLASS_BIT        # nothing, since the entries hold the class
    BY_LABELS           # the class
    BY_CLASS_WEIGHT     # nothing: as BY_CLASS_BIT, with a weight for each class
    BY_WEIGHTED_CLASS   # the weight, above one bit for the class; as classes.pack
    BY_WEIGHTED_LABELS  # the weight, above LABEL_BITS for the class
    BY_SUMS             # a rounded residual; those add up to zero
    BY_WEIGHTED_SUMS    # the same, beside a weight
    LABEL_BITS = 4
    ESTIMATE_CLASSES = 1 << LABEL_BITS

cdef struct EstimateInputs:
    const int32_t* table
    const int32_t* weights
    const float* xlogx  # per whole number, and readable from -16 on
    int32_t n_slots, weight, n_classes
    float[2] class_weights
    float softening     # Poisson: half the weight at which the mean adds up to a residual of 1
    int32_t[ESTIMATE_CLASSES] counts
    double[ESTIMATE_CLASSES] shares
    float[ESTIMATE_CLASSES] inverses  # of the shares, for entropy with weights
    float[ESTIMATE_CLASSES] lengths   # of the stretches of median_bound.pxd

cdef struct ScanState:
    intp start     # of the block
    intp first     # the range of allowed cuts
    intp last
    Ints position  # of each lane's cut, which lies before its entry
    Ints sum       # of the entries before the block, in every lane
    Ints weight
    Floats highest
    intp* counts   # of each class, before the block
    Ints* sums     # the same with weights, in every lane


cdef inline inlined sum_before(Ints block, Ints* total, Ints* before) noexcept nogil:
    """`total` plus the lanes before each. `total` then takes in the block."""
    cdef Ints sums = prefix_sum(block)
    before[0] = (total[0] - block) + sums
    total[0] = total[0] + spread_last(sums)


cdef inline Floats both_sides(const float* table, intp total, intp base, Ints steps) noexcept nogil:
    """table[base + steps] + table[total - base - steps], for steps under LANES."""
    return permute(load_floats(table + base), steps) + permute(
        load_floats(table + total - base - (LANES - 1)), steps ^ spread(LANES - 1)
    )


cdef inline Floats weigh_classes(
    const EstimateInputs* inputs, Ints zeros, Ints ones
) noexcept nogil:
    return to_floats(zeros) * spread_float(inputs.class_weights[0]) + (
        to_floats(ones) * spread_float(inputs.class_weights[1])
    )


cdef inline inlined add_class(
    const EstimateInputs* inputs, ScanState* state, int formula, intp k, unsigned members,
    Floats* score,
) noexcept nogil:
    """One class's part of the score. `members` are its lanes."""
    cdef Ints seen = count_before(members)
    cdef intp before = state.counts[k]
    cdef Floats d
    state.counts[k] += count_bits(members)
    if formula == ESTIMATE_ENTROPY:
        score[0] = score[0] + both_sides(inputs.xlogx, inputs.counts[k], before, seen)
        return
    d = to_floats(seen) - to_floats(lane_numbers()) * spread_float(<float>inputs.shares[k])
    d = d + spread_float(<float>(before - state.start * inputs.shares[k]))
    score[0] = score[0] + d * d


cdef inline inlined score_weighted_classes(
    const EstimateInputs* inputs, ScanState* state, int kind, int formula, Ints block, Ints found,
    Mask cuts,
) noexcept nogil:
    cdef bint two = kind == BY_WEIGHTED_CLASS
    cdef int bits = 1 if two else LABEL_BITS
    cdef intp k, n_classes = 2 if two else inputs.n_classes
    cdef Ints rest, weights = found >> spread(bits), labels = found & spread((1 << bits) - 1)
    cdef Ints[ESTIMATE_CLASSES] parts
    sum_before(weights, &state.weight, &rest)
    cdef Floats right = to_floats(rest), left = to_floats(spread(inputs.weight) - rest)
    cdef Floats d, part, inverse, score = spread_float(-0.0)
    for k in range(1, n_classes):
        sum_before(where_equal(weights, labels, spread(k)), &state.sums[k], &parts[k])
        rest = rest - parts[k]
    parts[0] = rest
    for k in range(two, n_classes):  # two classes have the same d
        d = to_floats(parts[k]) - right * spread_float(<float>inputs.shares[k])
        inverse = spread_float(inputs.inverses[k] + (inputs.inverses[0] if two else 0))
        score = score + (d * d * inverse if formula == ESTIMATE_ENTROPY else d * d)
    if formula != ESTIMATE_ENTROPY:
        state.highest = larger_where(cuts, state.highest, quotient(score, right * left))
        return
    # That score gives chi-square, which is at least the gain and mostly spares the logarithms.
    d = state.highest * (right * left) - score * spread_float(inputs.weight)
    if not top_bits(as_ints(d) & block):
        return
    right, left, score = spread_float(1) / right, spread_float(1) / left, spread_float(-0.0)
    for k in range(n_classes):
        part, inverse = to_floats(parts[k]), spread_float(inputs.inverses[k])
        score = score + part * logarithm(part * right * inverse)
        part = to_floats(spread(inputs.counts[k]) - parts[k])
        score = score + part * logarithm(part * left * inverse)
    state.highest = larger_where(cuts, state.highest, score)


cdef inline inlined bound_medians(
    const EstimateInputs* inputs, ScanState* state, int kind, Ints found, Mask cuts
) noexcept nogil:
    """See median_bound.pxd. A lead is the weight above the start of a stretch, less the rest."""
    cdef Ints side = state.position, labels = found, weights = found >> spread(LABEL_BITS), below
    cdef Floats right, left, length, score = spread_float(-0.0)
    cdef int32_t lead = inputs.weight
    cdef unsigned members
    cdef intp k
    if kind == BY_WEIGHTED_LABELS:
        labels = found & spread(ESTIMATE_CLASSES - 1)
        sum_before(weights, &state.weight, &side)
    for k in range(inputs.n_classes - 1):
        if kind == BY_WEIGHTED_LABELS:
            sum_before(where_equal(weights, labels, spread(k)), &state.sums[k], &below)
        else:
            members = equal_bits(labels, spread(k))
            below = state.sums[k] + count_before(members)
            state.sums[k] = state.sums[k] + spread(count_bits(members))
        side, lead = side - (below + below), lead - 2 * inputs.counts[k]
        length = spread_float(inputs.lengths[k])
        right, left = to_floats(side) * length, to_floats(spread(lead) - side) * length
        score = score + larger(larger(right, left), spread_float(0))
    state.highest = larger_where(cuts, state.highest, score)


cdef inline inlined score_block(
    const EstimateInputs* inputs, ScanState* state, int kind, int formula, Ints block,
    const uint32_t* stored, unsigned live,
) noexcept nogil:
    cdef Ints found, weights, side = state.position
    cdef Mask cuts = top_mask(block)
    cdef Floats d, shift, excess, right, left, score = spread_float(-0.0)
    cdef unsigned ones
    cdef intp k
    if stored == NULL or rarely(state.start < state.first):  # only these reach past the range
        found = lane_numbers() + spread(state.start - state.first)
        cuts = at_most(cuts, found, spread(state.last - state.first))
    if kind != BY_CLASS_BIT and kind != BY_CLASS_WEIGHT:
        look_up(inputs.table, inputs.n_slots, block, stored, SLOT, 0, &found)
    if formula == ESTIMATE_MEDIANS:
        bound_medians(inputs, state, kind, found, cuts)
        return
    if kind == BY_WEIGHTED_CLASS or kind == BY_WEIGHTED_LABELS:
        score_weighted_classes(inputs, state, kind, formula, block, found, cuts)
        return
    if kind == BY_CLASS_BIT:
        ones = top_bits(block + block)
        add_class(inputs, state, formula, 1, ones, &score)
        if formula == ESTIMATE_ENTROPY:
            add_class(inputs, state, formula, 0, ones ^ first_bits(LANES), &score)
    elif kind == BY_CLASS_WEIGHT:
        ones = top_bits(block + block)
        found = count_before(ones) + spread(state.counts[1])
        add_class(inputs, state, formula, 1, ones, &score)
    elif kind == BY_LABELS:
        for k in range(inputs.n_classes):
            add_class(inputs, state, formula, k, equal_bits(found, spread(k)) & live, &score)
    else:
        if kind == BY_WEIGHTED_SUMS:
            look_up(inputs.weights, inputs.n_slots, block, stored, SLOT, 0, &weights)
            sum_before(weights, &state.weight, &side)
        sum_before(found, &state.sum, &found)
        d = to_floats(found)
        score = d * d
    if formula == ESTIMATE_ENTROPY:
        score = score - both_sides(inputs.xlogx, inputs.weight, state.start, lane_numbers())
    else:
        right, left = to_floats(side), to_floats(spread(inputs.weight) - side)
        if kind == BY_CLASS_WEIGHT:
            right = weigh_classes(inputs, side - found, found)
            found = spread(inputs.counts[1]) - found
            left = weigh_classes(inputs, spread(inputs.weight) - side - found, found)
        if formula == ESTIMATE_POISSON:  # see poisson.pxd
            shift = d * spread_float(inputs.softening)
            excess = larger(shift, spread_float(0))
            right, left = right + (shift - excess), left - excess
        score = quotient(score, right * left)
    state.highest = larger_where(cuts, state.highest, score)


cdef inline inlined scan_estimates(
    const EstimateInputs* inputs, int kind, int formula, const uint32_t* entries, intp length,
    intp first, intp last, double* score,
) noexcept nogil:
    """Raise `score` to the highest of any cut from `first` to `last`.

    It is Σd² / (left · right). For entropy it is the gain if there are weights, and otherwise minus
    the children's impurity. `kind` and `formula` must be constants.
    """
    cdef intp[ESTIMATE_CLASSES] counts
    cdef Ints[ESTIMATE_CLASSES] sums
    cdef bint by_sums = kind == BY_WEIGHTED_LABELS or formula == ESTIMATE_MEDIANS
    cdef ScanState state
    cdef intp k
    state.start, state.first, state.last, state.counts = 0, first, last, counts
    state.position, state.highest = lane_numbers(), spread_float(<float>score[0])
    state.sum = state.weight = spread(0)
    for k in range(ESTIMATE_CLASSES if kind == BY_LABELS else 2):
        counts[k] = 0
    state.sums = sums
    for k in range(inputs.n_classes if by_sums else 2):
        sums[k] = spread(0)
    while state.start + LANES <= last:
        score_block(inputs, &state, kind, formula, load(entries), entries, first_bits(LANES))
        state.position = state.position + spread(LANES)
        state.start, entries = state.start + LANES, entries + LANES
    # The end of the list is a cut too, so the lanes past it count as FIRST.
    score_block(
        inputs, &state, kind, formula, load_first(entries, length - state.start, spread(FIRST)),
        NULL, first_bits(last - state.start),
    )
    score[0] = largest(state.highest)
