# Shapley values looked up in tables, for many rows.
#
# A small subtree sees a row through a few bits: one for each player above it, set if that player
# stops the row, and one for each of its own splits. So it is solved once for each pattern of bits,
# as a game of its own, and each row then only needs its pattern.

from libc.math cimport NAN
from libc.stdint cimport int32_t, uint8_t, uint16_t
from libc.string cimport memset

from common.base cimport intp
from explain.game cimport NOBODY, Credits, Game, Rows, find_sides, is_end, player_of
from explain.quadrature cimport Quadrature
from explain.solver cimport Solver, solve
from threads.task_queue cimport TaskQueue, poll_interrupts
from tree.nodes cimport Node

cdef enum:
    USUAL_BITS = 7  # that a subtree may take up
    MOST_BITS = 10  # if it has one split
    MOST_NODES = 2 * MOST_BITS + 1
    MOST_DEPTH = 32
    GROUP = 64      # rows that take the steps together
    FORK, MARK, LOOK_UP

# FORK: the rows' patterns at `level` become those for a split's right child, and those one level on
# for its left child. MARK: set a bit for the rows that go right. LOOK_UP: add from a table.
cdef struct Step:
    int kind
    int level
    int bit     # or how many there are, for a table
    int width   # of a table
    intp node
    double* table
    int32_t* cells  # of the credits, for each column of the table

# The players above a subtree.
cdef struct Path:
    int count
    int32_t[MOST_BITS] players
    double[MOST_BITS] shares

cdef struct Tables:
    Step* steps  # NULL: only count
    intp n_steps, n_patterns, n_numbers, n_cells  # the last two at most
    double* numbers
    int32_t* cells
    bint pairs

cdef struct Filler:
    TaskQueue* queue
    const Solver* solver
    const Quadrature* rule
    const double* patterns  # all of MOST_BITS, as rows of zeros and ones
    double* solved          # for each pattern, a square of MOST_BITS players
    bint interventional     # if so, a table first holds the background's weight for each pattern


cdef inline int slot_of(Path* path, intp player) noexcept nogil:
    """The player's place in a path, to which it is added if it is new and there is room."""
    cdef int slot = 0
    while slot < path.count and path.players[slot] != player:
        slot += 1
    if slot == path.count < MOST_BITS:
        path.players[slot], path.shares[slot], path.count = <int32_t>player, 1, slot + 1
    return slot


cdef inline Step* add_step(Tables* tables, int kind, int level, int bit, intp node) noexcept nogil:
    tables.n_steps += 1
    if tables.steps == NULL:
        return NULL
    tables.steps[tables.n_steps - 1] = Step(
        kind, level, bit, 0, node, tables.numbers + tables.n_numbers, tables.cells + tables.n_cells
    )
    return &tables.steps[tables.n_steps - 1]


cdef inline int lay_out(
    const Game* game, Tables* tables, const Filler* filler, intp at, intp n_nodes, Path path,
    int level,
) except -1 nogil:
    """Add the steps for a subtree and, with a `filler`, fill its tables. False if it cannot be."""
    cdef const Node* node = &game.tree.nodes[at]
    cdef Path left
    cdef Step* step
    cdef int slot, bits = path.count
    cdef intp i, width
    n_nodes = 1 if is_end(game, at) else n_nodes
    if n_nodes > 3 and bits + n_nodes // 2 > USUAL_BITS:
        if player_of(game, node) == NOBODY:
            return False
        slot = slot_of(&path, player_of(game, node))
        if slot == MOST_BITS:
            return False
        add_step(tables, FORK, level, slot, at)
        left = path
        left.shares[slot] *= game.left_shares[at]
        path.shares[slot] *= 1 - game.left_shares[at]
        return lay_out(game, tables, filler, at + 1, node.skip, left, level + 1) and lay_out(
            game, tables, filler, at + 1 + node.skip, n_nodes - 1 - node.skip, path, level
        )
    for i in range(at, at + n_nodes - 1):
        if game.tree.nodes[i].skip >= 0:
            if player_of(game, &game.tree.nodes[i]) == NOBODY or bits == MOST_BITS:
                return False
            add_step(tables, MARK, level, bits, i)
            bits += 1
    if filler != NULL:  # the step is there already, with any weights in its table
        step, tables.n_steps = &tables.steps[tables.n_steps], tables.n_steps + 1
        fill_table(game, filler, at, n_nodes, path, tables.pairs, step)
        poll_interrupts(filler.queue, 0)
        return True
    add_step(tables, LOOK_UP, level, bits, at)
    width = max(bits * (bits + 1) // 2 if tables.pairs else bits, 1)
    tables.n_patterns += 1 << bits
    tables.n_numbers += width << bits
    tables.n_cells += width
    return True


cdef inline void fill_table(
    const Game* game, const Filler* filler, intp at, intp n_nodes, Path path, bint pairs, Step* step
) noexcept nogil:
    """Solve the subtree under a split for each player above it, whose other side is worth 0."""
    cdef Node[MOST_NODES] nodes
    cdef double[MOST_NODES] values, shares
    cdef int32_t[MOST_BITS] slots
    cdef intp i, above = path.count, bits = above
    for i in range(above):
        nodes[i] = Node(0.5, <int32_t>(2 * (above - 1 - i) + n_nodes), i)
        values[i], shares[i], slots[i] = NAN, path.shares[i], <int32_t>i
        nodes[above + n_nodes + i], values[above + n_nodes + i] = Node(NAN, -1, 0), 0
    for i in range(n_nodes):
        nodes[above + i] = Node(0.5, game.tree.nodes[at + i].skip if n_nodes > 1 else -1, bits)
        values[above + i], shares[above + i] = game.values[at + i], game.left_shares[at + i]
        if nodes[above + i].skip >= 0:
            slots[bits], bits = slot_of(&path, player_of(game, &game.tree.nodes[at + i])), bits + 1
    cdef Game part = game[0]
    part.tree.nodes, part.tree.surrogate_start = nodes, NULL
    part.values, part.left_shares, part.players, part.n_players = values, shares, slots, path.count
    cdef Rows rows = Rows(filler.patterns, MOST_BITS, 1 << bits, step.table)
    cdef Rows background = rows
    cdef Credits solved = Credits(filler.solved, path.count * (path.count if pairs else 1), pairs)
    background.count = rows.count if filler.interventional else 0
    memset(solved.cells, 0, rows.count * solved.width * sizeof(double))
    solve(filler.solver, &part, filler.rule, &background, rows, solved)
    pack_table(solved, rows.count, &path, game.n_players, step)


cdef inline void pack_table(
    Credits solved, intp n_patterns, const Path* path, intp n_players, Step* step
) noexcept nogil:
    """Keep one column for each player, or each pair."""
    cdef double* table = step.table
    cdef const double* cells
    cdef intp pattern, i, j, n = path.count
    for i in range(n):
        for j in range(0 if solved.pairs else i, i + 1):
            step.cells[step.width] = path.players[i] * n_players * solved.pairs + path.players[j]
            step.width += 1
    for pattern in range(n_patterns):
        cells = solved.cells + pattern * solved.width
        for i in range(n):
            for j in range(i if solved.pairs else 0):
                table[0], table = cells[i * n + j] + cells[j * n + i], table + 1
            table[0], table = cells[i * (n + 1) if solved.pairs else i], table + 1


cdef inline void add_from_table(
    const Step* step, const uint16_t* patterns, intp count, Credits out
) noexcept nogil:
    cdef const double* entries
    cdef double* cells
    cdef intp i, j, first, second, width = step.width
    for j in range(0, width - 1, 2):
        first, second = step.cells[j], step.cells[j + 1]
        for i in range(count):
            cells, entries = out.cells + i * out.width, step.table + patterns[i] * width + j
            cells[first] += entries[0]
            cells[second] += entries[1]
    if width & 1:
        cells, entries = out.cells + step.cells[width - 1], step.table + width - 1
        for i in range(count):
            cells[i * out.width] += entries[patterns[i] * width]


cdef inline void take_steps(
    const Game* game, const Tables* tables, Rows rows, Credits out
) noexcept nogil:
    """Add the rows' values or, if they have weights, add those to their patterns instead."""
    cdef uint16_t[MOST_DEPTH + 1][GROUP] levels
    cdef uint8_t[GROUP] sides
    cdef uint16_t* patterns
    cdef const Step* step
    cdef uint16_t bit
    cdef intp i, j, left = rows.count
    memset(sides, 0, GROUP)
    while left:
        rows.count = min(left, GROUP)
        memset(levels[0], 0, sizeof(levels[0]))
        for j in range(tables.n_steps):
            step = &tables.steps[j]
            patterns, bit = levels[step.level], 1 << step.bit
            if step.kind != LOOK_UP:
                find_sides(&game.tree, step.node, &rows, sides)
            if step.kind == FORK:
                for i in range(GROUP):
                    patterns[GROUP + i] = patterns[i] | <uint16_t>(sides[i] * bit)
                    patterns[i] |= <uint16_t>((1 - sides[i]) * bit)
            elif step.kind == MARK:
                for i in range(GROUP):
                    patterns[i] |= <uint16_t>(sides[i] * bit)
            elif rows.weights == NULL:
                add_from_table(step, patterns, rows.count, out)
            else:
                for i in range(rows.count):
                    step.table[patterns[i]] += rows.weights[i]
        left -= rows.count
        rows.cells += rows.count * rows.width
        if rows.weights == NULL:
            out.cells += rows.count * out.width
        else:
            rows.weights += rows.count
