# Path-dependent Shapley values, by Gauss-Legendre quadrature along each path.
#
# On the path to a leaf, a player lets a share z of the weight pass, and lets the row pass (o = 1)
# or not (o = 0). With F = z (1 - t) + o t and G = (o - z) / F, the leaf gives player i its value
# times the integral over t from 0 to 1 of G_i times the product of all F. Two players interact by
# half the same with G_i G_j. For d players that is a polynomial of degree below d, so d / 2 points
# are exact. A split changes one player's F and G, so one walk of the tree serves all its leaves.

from libc.stdint cimport int32_t, uint8_t

from common.base cimport Four, intp, spread_four, sum_of_four
from explain.game cimport (
    NOBODY, Credits, Game, Rows, credit, credit_pair, find_sides, is_end, player_of,
)
from simd.simd cimport inlined
from tree.nodes cimport Node

cdef enum:
    GROUP = 32   # rows that walk together
    STOPPED = 2  # beside the two sides: the split's player has already stopped the row
    FOURS = 3 * GROUP + 16  # that a frame holds, for each four points

cdef struct Quadrature:
    const Four* points
    const Four* weights
    intp size  # in fours

# A split on the current path. Each item of its arrays is a value at each point.
cdef struct Frame:
    const Node* node
    intp player
    intp earlier           # the frame of the player's last split above, or NOBODY
    int side               # that is being walked
    double[2] shares       # the player's z, on each side
    uint8_t[GROUP] cases   # per row: its side, or STOPPED
    Four* products         # per row: of all F above
    Four* ratios           # by side and case: the factor on that product
    Four* changes          # by side and case: that, times the change in G and the point's weight
    Four* below[2]         # by side and row: the sum over leaves of value times ratios
    intp[2] strides        # of `below`: 0 for a leaf

cdef struct Walk:
    Frame* frames     # that of NOBODY lies before the first, and lets everything pass
    Four* fours       # FOURS * size for each frame
    int32_t* latest   # per player: its last frame, or NOBODY


cdef inline inlined enter(
    const Game* game, const Quadrature* rule, const Walk* walk, intp depth, intp at,
    const Rows* rows, intp size,
) noexcept nogil:
    cdef Frame* frame = &walk.frames[depth]
    cdef const Frame* earlier
    cdef double before, share
    cdef Four t, inverse, rest, ratio
    cdef intp i, k, side
    frame.node, frame.side, frame.earlier = &game.tree.nodes[at], -1, NOBODY
    frame.player = player_of(game, frame.node)
    frame.ratios = frame.products + 3 * GROUP * size
    frame.changes = frame.ratios + 6 * size
    find_sides(&game.tree, at, rows, frame.cases)
    if frame.player != NOBODY:
        frame.earlier, walk.latest[frame.player] = walk.latest[frame.player], <int32_t>depth
    earlier = walk.frames + frame.earlier
    before, side = earlier.shares[earlier.side], earlier.side
    for i in range(rows.count):
        frame.cases[i] = frame.cases[i] if earlier.cases[i] == side else STOPPED
    for k in range(size):
        t = rule.points[k]
        inverse = spread_four(1) / (before * (1 - t) + t)
        rest = (1 - before) * inverse
        for side in range(2):
            share = 1 - game.left_shares[at] if side else game.left_shares[at]
            frame.shares[side] = before * share
            ratio = before * share * (1 - t) * inverse
            i = (3 * side + 1 - side) * size + k
            frame.ratios[i] = ratio
            frame.changes[i] = rule.weights[k] * (-before * share * inverse - ratio * rest)
            ratio = ratio + t * inverse
            i = (3 * side + side) * size + k
            frame.ratios[i] = ratio
            frame.changes[i] = rule.weights[k] * ((1 - before * share) * inverse - ratio * rest)
            i = (3 * side + STOPPED) * size + k
            frame.ratios[i], frame.changes[i] = spread_four(share), spread_four(0)


cdef inline inlined leave(
    const Game* game, const Frame* frame, intp count, Four* sums, Credits out, intp size
) noexcept nogil:
    """Credit the split's player and fill in `sums`, its parent's `below`.

    With pairs, the products become the terms of the player's integral.
    """
    cdef double[GROUP] amounts
    cdef const Four* ratios
    cdef const Four* changes
    cdef Four* products = frame.products
    cdef Four left, right, term, total
    cdef intp i, k, left_stride = frame.strides[0], right_stride = frame.strides[1]
    for i in range(count):
        ratios = frame.ratios + frame.cases[i] * size
        changes, total = ratios + 6 * size, spread_four(0)
        for k in range(size):
            left = frame.below[0][(i * size + k) * left_stride]
            right = frame.below[1][(i * size + k) * right_stride]
            sums[i * size + k] = ratios[k] * left + ratios[3 * size + k] * right
            term = products[i * size + k] * (changes[k] * left + changes[3 * size + k] * right)
            total = total + term
            if out.pairs:
                products[i * size + k] = term
        amounts[i] = sum_of_four(total)
    credit(game, frame.node, amounts, count, out)


cdef inline void credit_pairs(
    const Game* game, const Quadrature* rule, const Walk* walk, intp depth, intp count, Credits out
) noexcept nogil:
    """Credit the interactions of the split that was just left with the other players above it."""
    cdef const Frame* frame = &walk.frames[depth]
    cdef const Frame* other
    cdef Four* halves = frame.ratios  # of the other's G: if it stopped the row, and if it did not
    cdef double[GROUP] amounts
    cdef double share
    cdef Four t, total
    cdef intp above, i, k, passed, size = rule.size
    for above in range(depth):
        other = &walk.frames[above]
        if other.player != NOBODY and walk.latest[other.player] != above:
            continue
        share = other.shares[other.side]
        for k in range(size):
            t = rule.points[k]
            halves[k] = spread_four(-0.5) / (1 - t)
            halves[size + k] = spread_four(0.5 - share / 2) / (share * (1 - t) + t)
        for i in range(count):
            total, passed = spread_four(0), other.cases[i] == other.side
            for k in range(size):
                total = total + frame.products[i * size + k] * halves[passed * size + k]
            amounts[i] = sum_of_four(total)
        credit_pair(game, frame.node, other.node, amounts, count, out)


cdef inline inlined walk_group(
    const Game* game, const Quadrature* rule, const Walk* walk, const Rows* rows, Credits out,
    intp size,
) noexcept nogil:
    cdef Frame* frame = walk.frames
    cdef const Four* ratios
    cdef Four* sums
    cdef intp i, k, child, depth = 0, count = rows.count
    frame.products = walk.fours
    for i in range(count * size):
        frame.products[i] = spread_four(1)
    enter(game, rule, walk, 0, 0, rows, size)
    while depth >= 0:
        frame = &walk.frames[depth]
        frame.side += 1
        if frame.side == 2:
            sums = frame.products + GROUP * size  # the root's are not needed
            if depth:
                sums = (frame - 1).below[(frame - 1).side]
            leave(game, frame, count, sums, out, size)
            if out.pairs:
                credit_pairs(game, rule, walk, depth, count, out)
            if frame.player != NOBODY:
                walk.latest[frame.player] = <int32_t>frame.earlier
            depth -= 1
            continue
        child = frame.node - game.tree.nodes + 1 + frame.side * frame.node.skip
        if is_end(game, child):
            frame.below[frame.side] = frame.changes + 6 * size + frame.side
            frame.below[frame.side][0] = spread_four(game.values[child])
            frame.strides[frame.side] = 0
            continue
        frame.below[frame.side] = frame.products + (1 + frame.side) * GROUP * size
        frame.strides[frame.side] = 1
        sums = frame[1].products = frame.products + FOURS * size
        for i in range(count):
            ratios = frame.ratios + (3 * frame.side + frame.cases[i]) * size
            for k in range(size):
                sums[i * size + k] = frame.products[i * size + k] * ratios[k]
        depth += 1
        enter(game, rule, walk, depth, child, rows, size)


cdef inline void add_path_dependent(
    const Game* game, const Quadrature* rule, const Walk* walk, Rows rows, Credits out
) noexcept nogil:
    """`walk` has a frame for each depth, and all its `latest` are NOBODY, before and after."""
    cdef intp left = 0 if is_end(game, 0) else rows.count
    cdef Rows one
    while left:
        rows.count = min(left, GROUP)
        if rule.size == 1 and left == 1 and not out.pairs:  # each is compiled for its constants
            one = Rows(rows.cells, rows.width, 1, NULL)
            walk_group(game, rule, walk, &one, Credits(out.cells, out.width, False), 1)
        elif rule.size == 1:
            walk_group(game, rule, walk, &rows, out, 1)
        else:
            walk_group(game, rule, walk, &rows, out, rule.size)
        rows.cells, out.cells = rows.cells + GROUP * rows.width, out.cells + GROUP * out.width
        left -= rows.count
