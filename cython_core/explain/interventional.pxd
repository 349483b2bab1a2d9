# Interventional Shapley values, by walking a row and a row of the background together.
#
# Where the two part, the split's player takes one's side or the other's, and keeps it below. A leaf
# that a players reach with the row and b with the background is worth its value times the integral
# over t from 0 to 1 of t^a (1 - t)^b, with the credited players left out of a and b. Each player
# that is credited for the background's side turns the sign.

from libc.stdint cimport int8_t

from common.base cimport intp, rarely
from explain.game cimport NOBODY, Credits, Game, Rows, credit, credit_pair, is_end, player_of
from inference.traverse cimport step
from tree.nodes cimport OBLIQUE, SUBSET, Node, Tree, child_for

cdef enum:
    FREE, WITH_ROW, WITH_BACKGROUND

cdef struct Parting:
    const Node* node
    intp other_child   # the background's; -1 once the walk has gone there
    double integral    # as it was above
    double[2] below    # what the leaves so far give a player that is with each of the two

cdef struct Partings:
    Parting* stack         # for each player on a path, and one more
    int8_t* sides          # per player: FREE, before and after
    const double* inverses  # 1 / n


cdef inline void credit_pairs(
    const Game* game, const Partings* partings, intp a, intp b, double worth, Credits out
) noexcept nogil:
    """Of a leaf. `worth` is its value times the integral with all players in."""
    cdef const Parting* stack = partings.stack
    cdef const double* inverses = partings.inverses
    cdef double[3] amounts  # by how many of the two are with the background
    cdef intp i, j, backs
    worth *= 0.5 * (a + b + 1) * (a + b)
    amounts[0] = worth * inverses[a] * inverses[max(a - 1, 0)]
    amounts[1] = -worth * inverses[a] * inverses[b]
    amounts[2] = worth * inverses[b] * inverses[max(b - 1, 0)]
    for i in range(2, a + b + 1):
        for j in range(1, i):
            backs = (stack[i].other_child < 0) + (stack[j].other_child < 0)
            credit_pair(game, stack[i].node, stack[j].node, &amounts[backs], 1, out)


cdef inline intp child_of(const Tree* tree, intp at, const double* row) noexcept nogil:
    if rarely(tree.nodes[at].code & (SUBSET | OBLIQUE) or tree.surrogate_start != NULL):
        return child_for(tree, at, row)
    return step(&tree.nodes[at], row, True) - tree.nodes


cdef inline void walk_pair(
    const Game* game, const Partings* partings, const double* row, const double* background,
    double weight, Credits out,
) noexcept nogil:
    cdef const double* inverses = partings.inverses
    cdef Parting* top = partings.stack
    cdef int8_t* sides = partings.sides
    cdef const Node* node
    cdef double integral = weight, worth
    cdef intp at = 0, a = 0, b = 0, player, own, other
    cdef int side
    while True:
        while not is_end(game, at):
            node = &game.tree.nodes[at]
            player = player_of(game, node)
            side = FREE if player == NOBODY else sides[player]
            own, other = child_of(&game.tree, at, row), child_of(&game.tree, at, background)
            at = other if side == WITH_BACKGROUND else own
            if side == FREE and own != other:
                top, a = top + 1, a + 1
                top.node, top.other_child, top.integral = node, other, integral
                top.below[0] = top.below[1] = 0
                integral *= a * inverses[a + b + 1]
                if player != NOBODY:
                    sides[player] = WITH_ROW
        if top == partings.stack:
            return
        worth = game.values[at] * integral
        if out.pairs:
            credit_pairs(game, partings, a, b, worth, out)
        top.below[0] += worth * (a + b + 1) * inverses[a]
        top.below[1] -= worth * (a + b + 1) * inverses[b]
        while True:  # back to the last parting whose other child is still to be walked
            player, side = player_of(game, top.node), top.other_child < 0
            credit(game, top.node, &top.below[side], 1, out)
            if player != NOBODY:
                sides[player] = FREE if side else WITH_BACKGROUND
            (top - 1).below[0] += top.below[0]
            (top - 1).below[1] += top.below[1]
            if not side:
                break
            top, b = top - 1, b - 1
            if top == partings.stack:
                return
        at, top.other_child, a, b = top.other_child, -1, a - 1, b + 1
        top.below[0] = top.below[1] = 0
        integral = top.integral * b * inverses[a + b + 1]


cdef inline void add_interventional(
    const Game* game, const Partings* partings, const Rows* background, Rows rows, Credits out
) noexcept nogil:
    cdef intp i, j
    for i in range(rows.count):
        for j in range(background.count):
            if background.weights[j]:
                walk_pair(
                    game, partings, rows.cells + i * rows.width,
                    background.cells + j * background.width, background.weights[j], out,
                )
        out.cells += out.width
