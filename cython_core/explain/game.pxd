# A tree as a game whose players are features, and where the players' Shapley values are added up.
#
# A split belongs to its own feature, also where a surrogate decides. An oblique split is a player
# of its own, whose value goes to its terms in equal parts.

from libc.stdint cimport int32_t, uint8_t

from common.base cimport intp, rarely
from inference.traverse cimport step
from simd.simd cimport inlined
from tree.nodes cimport (
    FEATURE, MISSING_LEFT, OBLIQUE, SUBSET, Node, Tree, child_for, count_features, feature_at,
)

cdef enum:
    NOBODY = -1

cdef struct Game:
    Tree tree
    const double* values       # per node: that of all its leaves, or NaN if they differ
    const double* left_shares  # per node: the share of its weight that goes left
    const int32_t* players     # per column
    intp n_players
    intp depth

cdef struct Rows:
    const double* cells
    intp width
    intp count
    const double* weights  # of a background, which add up to 1

# Per row, a value for each player. With `pairs` those lie on the diagonal of a square, and the
# interaction of two players is the sum of the two cells that they share.
cdef struct Credits:
    double* cells
    intp width
    bint pairs


cdef inline bint is_end(const Game* game, intp at) noexcept nogil:
    return game.values[at] == game.values[at] or game.tree.nodes[at].skip < 0


cdef inline intp player_of(const Game* game, const Node* node) noexcept nogil:
    return NOBODY if node.code & OBLIQUE else game.players[node.code & FEATURE]


cdef inline inlined find_sides(
    const Tree* tree, intp at, const Rows* rows, uint8_t* sides
) noexcept nogil:
    """1 for the rows that go right at a split, and 0 for the others."""
    cdef const Node* node = &tree.nodes[at]
    cdef const double* cells = rows.cells + (node.code & FEATURE)
    cdef double threshold = node.threshold
    cdef intp i, width = rows.width, count = rows.count
    if node.code & (SUBSET | OBLIQUE) or tree.surrogate_start != NULL:
        for i in range(count):
            sides[i] = child_for(tree, at, rows.cells + i * width) != at + 1
    elif count == 1:  # spares a branch that cannot be predicted
        sides[0] = step(node, rows.cells, True) != node + 1
    elif node.code & MISSING_LEFT:
        for i in range(count):
            sides[i] = cells[i * width] > threshold
    else:
        for i in range(count):
            sides[i] = not cells[i * width] <= threshold


cdef inline void credit_terms(
    const Game* game, const Node* node, const double* amounts, intp count, Credits out, intp stride
) noexcept nogil:
    cdef intp i, term, player, terms = count_features(&game.tree, node)
    for term in range(terms):
        player = game.players[feature_at(&game.tree, node, term)]
        for i in range(count):
            out.cells[i * out.width + player * stride] += amounts[i] / terms


cdef inline inlined credit(
    const Game* game, const Node* node, const double* amounts, intp count, Credits out
) noexcept nogil:
    """Add an amount to a split's player, in each of `count` rows."""
    cdef intp i, stride = game.n_players + 1 if out.pairs else 1
    cdef double* cells = out.cells + game.players[node.code & FEATURE] * stride
    if rarely(node.code & OBLIQUE):
        credit_terms(game, node, amounts, count, out, stride)
    else:
        for i in range(count):
            cells[i * out.width] += amounts[i]


cdef inline void credit_pair(
    const Game* game, const Node* node, const Node* other, const double* amounts, intp count,
    Credits out,
) noexcept nogil:
    """Likewise to the interaction of two splits' players."""
    cdef intp terms = count_features(&game.tree, node), others = count_features(&game.tree, other)
    cdef double share = 1.0 / (terms * others)
    cdef intp i, j, k, first, second
    for j in range(terms):
        first = game.players[feature_at(&game.tree, node, j)]
        for k in range(others):
            second = game.players[feature_at(&game.tree, other, k)]
            for i in range(0 if first == second else count):
                out.cells[i * out.width + first * game.n_players + second] += share * amounts[i]
