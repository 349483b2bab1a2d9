# The best gain along one sorted list, in single precision, a vector of cuts at a time.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint32_t

from common.base cimport intp
from common.sorted_list cimport FIRST, SLOT
from criteria.criterion cimport ESTIMATE_ENTROPY, ESTIMATE_POISSON
from simd.simd cimport (
    LANES, Floats, Ints, Mask, at_most, count_before, count_bits, equal_bits, first_bits, inlined,
    lane_numbers, larger, larger_where, largest, load, load_first, load_floats, look_up, permute,
    prefix_sum, quotient, spread, spread_float, spread_last, to_floats, top_bits, top_mask,
)

cdef enum:
    # What EstimateInputs.table holds for each slot:
    BY_CLASS_BIT       # nothing, since the entries hold the class
    BY_LABELS          # the class
    BY_WEIGHTED_CLASS  # see classes.pack
    BY_SUMS            # a rounded residual; those add up to zero
    BY_WEIGHTED_SUMS   # the same, beside a weight
    ESTIMATE_CLASSES = 16

cdef struct EstimateInputs:
    const int32_t* table
    const int32_t* weights
    const float* xlogx  # per whole number, and readable from -16 on
    int32_t n_slots, weight, n_classes
    float softening     # Poisson: half the weight at which the mean adds up to a residual of 1
    int32_t[ESTIMATE_CLASSES] counts
    double[ESTIMATE_CLASSES] shares

cdef struct ScanState:
    intp start     # of the block
    intp first     # the range of allowed cuts
    intp last
    Ints position  # of each lane's cut, which lies before its entry
    Ints sum       # of the entries before the block, in every lane
    Ints weight
    Floats highest
    intp* counts   # of each class, before the block


cdef inline Ints sum_before(Ints block, Ints* total) noexcept nogil:
    """`total` plus the lanes before each. `total` then takes in the block."""
    cdef Ints sums = prefix_sum(block), before = total[0] + (sums - block)
    total[0] = total[0] + spread_last(sums)
    return before


cdef inline Floats both_sides(const float* table, intp total, intp base, Ints steps) noexcept nogil:
    """table[base + steps] + table[total - base - steps], for steps under LANES."""
    return permute(load_floats(table + base), steps) + permute(
        load_floats(table + total - base - (LANES - 1)), steps ^ spread(LANES - 1)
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


cdef inline inlined score_block(
    const EstimateInputs* inputs, ScanState* state, int kind, int formula, Ints block,
    const uint32_t* stored, unsigned live,
) noexcept nogil:
    cdef Ints found, weights, side = state.position
    cdef Mask cuts = at_most(
        top_mask(block), side - spread(state.first), spread(state.last - state.first)
    )
    cdef Floats d, shift, excess, right, left, score = spread_float(-0.0)
    cdef unsigned ones
    cdef intp k
    if kind != BY_CLASS_BIT:
        look_up(inputs.table, inputs.n_slots, block, stored, SLOT, 0, &found)
    if kind == BY_CLASS_BIT:
        ones = top_bits(block + block)
        add_class(inputs, state, formula, 1, ones, &score)
        if formula == ESTIMATE_ENTROPY:
            add_class(inputs, state, formula, 0, ones ^ first_bits(LANES), &score)
    elif kind == BY_LABELS:
        for k in range(inputs.n_classes):
            add_class(inputs, state, formula, k, equal_bits(found, spread(k)) & live, &score)
    else:
        if kind == BY_WEIGHTED_CLASS:
            weights = found >> spread(1)
            found = weights & -(found & spread(1))
        elif kind == BY_WEIGHTED_SUMS:
            look_up(inputs.weights, inputs.n_slots, block, stored, SLOT, 0, &weights)
        if kind != BY_SUMS:
            side = sum_before(weights, &state.weight)
        d = to_floats(sum_before(found, &state.sum))
        if kind == BY_WEIGHTED_CLASS:
            d = d - to_floats(side) * spread_float(<float>inputs.shares[1])
        score = d * d
    if formula == ESTIMATE_ENTROPY:
        score = score - both_sides(inputs.xlogx, inputs.weight, state.start, lane_numbers())
    else:
        right, left = to_floats(side), to_floats(spread(inputs.weight) - side)
        if formula == ESTIMATE_POISSON:  # see poisson.pxd
            shift = d * spread_float(inputs.softening)
            excess = larger(shift, spread_float(0))
            right, left = right + (shift - excess), left - excess
        score = quotient(score, right * left)
    state.highest = larger_where(cuts, state.highest, score)
    state.position = state.position + spread(LANES)
    state.start += LANES


cdef inline inlined scan_estimates(
    const EstimateInputs* inputs, int kind, int formula, const uint32_t* entries, intp length,
    intp first, intp last, double* score,
) noexcept nogil:
    """The highest score of any cut from `first` to `last`, or -inf if there is none.

    It is Σd² / (left · right), or for entropy minus the children's impurity. `kind` and `formula`
    must be constants.
    """
    cdef intp[ESTIMATE_CLASSES] counts
    cdef ScanState state
    cdef intp k
    state.start, state.first, state.last, state.counts = 0, first, last, counts
    state.position, state.highest = lane_numbers(), spread_float(-INFINITY)
    state.sum = state.weight = spread(0)
    for k in range(ESTIMATE_CLASSES if kind == BY_LABELS else 2):
        counts[k] = 0
    while state.start + LANES <= last:
        score_block(inputs, &state, kind, formula, load(entries), entries, first_bits(LANES))
        entries += LANES
    # The end of the list is a cut too, so the lanes past it count as FIRST.
    score_block(
        inputs, &state, kind, formula, load_first(entries, length - state.start, spread(FIRST)),
        NULL, first_bits(last - state.start),
    )
    score[0] = largest(state.highest)
