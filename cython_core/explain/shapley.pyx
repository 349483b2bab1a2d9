"""Exact Shapley values of trees, as Python sees them."""

from functools import cache

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport NAN
from libc.stdint cimport int32_t
from libc.string cimport memset

from common.base cimport Four, data_of, intp, reserve
from explain.game cimport NOBODY, Credits, Game, Rows, is_end, player_of
from explain.quadrature cimport Quadrature
from explain.solver cimport Solver, new_solver, solve
from explain.tables cimport MOST_BITS, MOST_DEPTH, Filler, Path, Step, Tables, lay_out, take_steps
from threads.task_queue cimport queue_of
from tree.nodes cimport Node, payload_of, view_tree

cnp.import_array()


@cache
def gauss_legendre(count):
    """The points and weights for the interval from 0 to 1."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return np.array([(points + 1) / 2, weights / 2])


@cache
def all_patterns():
    return (np.arange(1 << MOST_BITS)[:, None] >> np.arange(MOST_BITS) & 1).astype(float)


cdef Rows view_rows(cells, weights, intp width) except *:
    if cells is None:
        return Rows(NULL, width, 0, NULL)
    cdef intp count = len(cells)
    if cells.shape[1] != width:
        raise ValueError(f"the core expected {width} columns")
    return Rows(
        <double*>data_of(cells, cnp.NPY_FLOAT64, count * width), width, count,
        <double*>data_of(weights, cnp.NPY_FLOAT64, count),
    )


@cython.final
cdef class TreeGame:
    """A tree whose leaves are worth `leaf_values`. `players` gives each column's, from 0.

    It never changes once made, so any number of threads may use it.
    """

    cdef Game game
    cdef Quadrature rule
    cdef Tables tables
    cdef list keep
    cdef intp n_columns
    cdef readonly double mean  # of the leaves, by their weights
    cdef readonly intp n_splits, most_players

    def __init__(self, tree, const double[:] leaf_values, players, intp n_players):
        cdef Game* game = &self.game
        self.keep, self.n_columns = [tree, players], tree.n_features
        game.tree, game.n_players = view_tree(tree), n_players
        game.players = <int32_t*>data_of(players, cnp.NPY_INT32, self.n_columns)
        self.weigh(leaf_values, tree.leaf_weights)
        self.measure()
        self.rule.size = max((self.most_players + 7) // 8, 1)
        self.keep.append(gauss_legendre(4 * self.rule.size))
        self.rule.points = <Four*>data_of(self.keep[len(self.keep) - 1], cnp.NPY_FLOAT64, 0)
        self.rule.weights = self.rule.points + self.rule.size

    cdef weigh(self, const double[:] leaf_values, const double[::1] leaf_weights):
        cdef const Node* nodes = self.game.tree.nodes
        cdef intp at, right, n = self.game.tree.n_nodes
        cdef double* values = <double*>reserve(self.keep, 2 * n * sizeof(double))
        cdef double* shares = values + n
        cdef double[:, ::1] sums = np.empty((n, 2))  # each node's weight and mean
        for at in range(n - 1, -1, -1):
            if nodes[at].skip < 0:
                values[at], shares[at] = leaf_values[payload_of(&nodes[at])], 0
                sums[at, 0], sums[at, 1] = leaf_weights[payload_of(&nodes[at])], values[at]
                continue
            right = at + 1 + nodes[at].skip
            values[at] = values[right] if values[right] == values[at + 1] else NAN
            sums[at, 0] = sums[at + 1, 0] + sums[right, 0]
            shares[at] = sums[at + 1, 0] / sums[at, 0] if sums[at, 0] > 0 else 0.5
            sums[at, 1] = shares[at] * sums[at + 1, 1] + (1 - shares[at]) * sums[right, 1]
        self.game.values, self.game.left_shares, self.mean = values, shares, sums[0, 1]

    cdef measure(self):
        """Find the depth, and the most players on a path."""
        cdef Game* game = &self.game
        cdef intp[::1] uses = np.zeros(game.n_players + 1, np.intp)  # NOBODY's come first
        cdef intp[:, ::1] path = np.empty((game.tree.n_nodes, 2), np.intp)  # player, right child
        cdef intp at = 0, depth = 0, count = 0, player
        while True:
            while not is_end(game, at):
                player = player_of(game, &game.tree.nodes[at])
                count += player == NOBODY or not uses[player + 1]
                uses[player + 1] += 1
                path[depth, 0], path[depth, 1] = player, at + 1 + game.tree.nodes[at].skip
                at, depth, self.n_splits = at + 1, depth + 1, self.n_splits + 1
            game.depth, self.most_players = max(game.depth, depth), max(self.most_players, count)
            while depth and not path[depth - 1, 1]:
                depth -= 1
                uses[path[depth, 0] + 1] -= 1
                count -= path[depth, 0] == NOBODY or not uses[path[depth, 0] + 1]
            if not depth:
                return
            at, path[depth - 1, 1] = path[depth - 1, 1], 0

    cdef int list_steps(self, Tables* tables, const Filler* filler) except -1 nogil:
        cdef Path path
        memset(&path, 0, sizeof(Path))
        tables.n_steps = tables.n_patterns = tables.n_numbers = tables.n_cells = 0
        return self.game.depth <= MOST_DEPTH and lay_out(
            &self.game, tables, filler, 0, self.game.tree.n_nodes, path, 0
        )

    def table_sizes(self, bint pairs):
        """The patterns and the numbers that tables would hold, or None if there can be none."""
        cdef Tables tables = Tables(NULL, 0, 0, 0, 0, NULL, NULL, pairs)
        return (tables.n_patterns, tables.n_numbers) if self.list_steps(&tables, NULL) else None

    def with_tables(self, bint pairs, background, weights, pool):
        """The same game, solved in advance for these arguments of `add_values`."""
        cdef TreeGame twin = TreeGame.__new__(TreeGame)
        cdef Tables* tables = &twin.tables
        cdef list keep = []
        cdef Rows rows = view_rows(background, weights, self.n_columns)
        twin.game, twin.rule, twin.n_columns = self.game, self.rule, self.n_columns
        twin.keep, tables.pairs = [self], pairs
        if not self.list_steps(tables, NULL):
            raise ValueError("this tree is too deep for tables")
        tables.steps = <Step*>reserve(twin.keep, tables.n_steps * sizeof(Step))
        tables.numbers = <double*>reserve(twin.keep, tables.n_numbers * sizeof(double), True)
        tables.cells = <int32_t*>reserve(twin.keep, tables.n_cells * sizeof(int32_t))
        cdef Solver solver = new_solver(MOST_BITS, MOST_BITS, self.rule.size, rows.count, keep)
        cdef Filler filler = Filler(
            queue_of(pool), &solver, &self.rule,
            <double*>data_of(all_patterns(), cnp.NPY_FLOAT64, 0),
            <double*>reserve(keep, MOST_BITS * MOST_BITS * sizeof(double) << MOST_BITS), rows.count,
        )
        with nogil:
            self.list_steps(tables, NULL)
            take_steps(&self.game, tables, rows, Credits(NULL, 0, pairs))
            self.list_steps(tables, &filler)
        return twin


def add_values(list games, cells, cnp.ndarray out, background, weights):
    """Add the games' values for some rows to `out`, which explain/game.pxd describes as Credits.

    They are interventional if there is a `background` with `weights`, or else path-dependent.
    """
    cdef list keep = []
    cdef void** members = <void**>reserve(keep, len(games) * sizeof(void*))
    cdef TreeGame one = None
    cdef intp index, depth = 0, size = 0, count = len(games)
    for index, one in enumerate(games):
        members[index], depth = <void*>one, max(depth, one.game.depth)
        size = max(size, one.rule.size)
    cdef Rows rows = view_rows(cells, None, one.n_columns)
    cdef Rows others = view_rows(background, weights, one.n_columns)
    cdef Solver solver = new_solver(one.game.n_players, depth, size, others.count, keep)
    cdef bint pairs = out.ndim == 3
    cdef intp width = one.game.n_players * (one.game.n_players if pairs else 1)
    cdef Credits credits = Credits(
        <double*>data_of(out, cnp.NPY_FLOAT64, rows.count * width), width, pairs
    )
    with nogil:
        for index in range(count):
            if (<TreeGame>members[index]).tables.steps != NULL:
                take_steps(
                    &(<TreeGame>members[index]).game, &(<TreeGame>members[index]).tables, rows,
                    credits,
                )
            else:
                solve(
                    &solver, &(<TreeGame>members[index]).game, &(<TreeGame>members[index]).rule,
                    &others, rows, credits,
                )
