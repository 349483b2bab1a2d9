# Send a block of rows down one tree together, so that no row waits for another's memory.

from libc.stdint cimport int32_t, uint8_t, uint32_t

from common.base cimport intp, prefetch, rarely
from tree.nodes cimport FEATURE, MISSING_LEFT, OBLIQUE, SUBSET, Node, Tree, child_for, payload_of

cdef enum:
    PLAIN    # thresholds only, and no missing value
    WITH_MISSING     # thresholds only, and no surrogates
    SUBSETS  # thresholds and subsets, and no surrogates
    GENERAL

cdef struct Rows:
    const double* cells
    intp stride
    intp count
    const uint8_t* wanted  # a bit per row, if only some need go


cdef inline void fill_bitmap(const Tree* tree, const Node* node, uint32_t* bitmaps) noexcept nogil:
    """Write a subset rule as bits, in the place that its list has in `levels`, if they fit.

    The first word is a limit, or 0 if they do not. Bit l + 1 is set if level l goes right, and
    the bits for -1 and for the limit, which stands for all higher levels, are the side for NaN.
    """
    cdef const int32_t* levels = tree.levels + payload_of(node)
    cdef uint32_t* words = bitmaps + payload_of(node)
    cdef intp j, bit, limit = (levels[levels[0]] >> 1) + 1
    cdef uint32_t usual = 0 if node.code & MISSING_LEFT else 1
    words[0] = <uint32_t>limit if limit + 2 <= 32 * <intp>levels[0] else 0
    for j in range(1, levels[0] + 1):
        words[j] = -usual
    for j in range(1, levels[0] + 1 if words[0] else 0):
        bit = (levels[j] >> 1) + 1
        words[1 + (bit >> 5)] ^= (levels[j] & 1 ^ usual) << (bit & 31)


cdef inline const Node* step(const Node* node, const double* row, bint missing) noexcept nogil:
    """nodes.child_for at a threshold, with no branch. A leaf's NaN leads back to the leaf."""
    cdef double value = row[node.code & FEATURE]
    cdef intp right = not value <= node.threshold
    if missing:
        right &= ~((value != value) & (node.code // MISSING_LEFT))
    return node + 1 + (node.skip & -right)


cdef inline const Node* step_by_rule(
    const Tree* tree, const Node* node, const double* row, int mode
) noexcept nogil:
    cdef const uint32_t* words = tree.bitmaps + (payload_of(node) if mode == SUBSETS else 0)
    if mode == GENERAL or rarely(words[0] == 0):
        return tree.nodes + child_for(tree, node - tree.nodes, row)
    cdef double value = row[node.code & FEATURE]
    value = value if value > -1 else -1
    cdef intp bit = <intp>(value if value < words[0] else words[0]) + 1
    return node + 1 + (node.skip & -<intp>(words[1 + (bit >> 5)] >> (bit & 31) & 1))


cdef inline intp sweep(
    const Tree* tree, Rows rows, const Node** at, uint32_t* active, intp waiting, int mode
) noexcept nogil:
    """One step for each row under way. Those that need more than a threshold are set aside for
    a loop of their own, so that neither has a branch to mispredict. Returns how many go on."""
    cdef uint32_t* aside = active + rows.count
    cdef const Node* node
    cdef const Node* following
    cdef const double* row
    cdef intp i, j, special = 0, kept = 0, n_aside = 0
    for j in range(waiting):
        i = active[j]
        node, row = at[i], rows.cells + i * rows.stride
        following = step(node, row, mode != PLAIN)
        if mode >= SUBSETS:
            special = node.code & (SUBSET | OBLIQUE) != 0
            if mode == GENERAL:
                special |= (row[node.code & FEATURE] != row[node.code & FEATURE]) & (node.skip >= 0)
            following -= (following - node) & -special
            aside[n_aside] = <uint32_t>i
            n_aside += special
        prefetch(following)
        at[i], active[kept] = following, <uint32_t>i
        kept += node.skip >= 0
    for j in range(n_aside):
        i = aside[j]
        at[i] = step_by_rule(tree, at[i], rows.cells + i * rows.stride, mode)
        prefetch(at[i])
    return kept


cdef inline intp walk_abreast(
    const Tree* tree, intp steps, Rows rows, const Node** at, uint32_t* active, bint missing
) noexcept nogil:
    """Take some steps with each eight rows in registers. Returns how many are still under way."""
    cdef const Node* group[8]
    cdef const double* cells
    cdef intp _, i, j, waiting = 0
    for i in range(0, rows.count & ~7, 8):
        cells = rows.cells + i * rows.stride
        for j in range(8):
            group[j] = tree.nodes
        for _ in range(steps):
            for j in range(8):
                group[j] = step(group[j], cells + j * rows.stride, missing)
        for j in range(8):
            at[i + j], active[waiting] = group[j], <uint32_t>(i + j)
            waiting += group[j].skip >= 0
    return waiting


cdef inline void walk(
    const Tree* tree, intp first_steps, Rows rows, const Node** at, uint32_t* active, int mode
) noexcept nogil:
    """Leave each row's leaf in `at`. `active` is scratch for twice the rows.

    Each call below has a constant mode, so that it is compiled for that mode alone.
    """
    cdef intp i, waiting = 0, started = rows.count & ~7
    if mode >= SUBSETS or rows.wanted != NULL:
        started = 0
    elif mode == PLAIN:
        waiting = walk_abreast(tree, first_steps, rows, at, active, False)
    else:
        waiting = walk_abreast(tree, first_steps, rows, at, active, True)
    for i in range(started, rows.count):
        at[i], active[waiting] = tree.nodes, <uint32_t>i
        waiting += 1 if rows.wanted == NULL else rows.wanted[i >> 3] >> (i & 7) & 1
    while waiting:
        if mode == PLAIN:
            waiting = sweep(tree, rows, at, active, waiting, PLAIN)
        elif mode == WITH_MISSING:
            waiting = sweep(tree, rows, at, active, waiting, WITH_MISSING)
        elif mode == SUBSETS:
            waiting = sweep(tree, rows, at, active, waiting, SUBSETS)
        else:
            waiting = sweep(tree, rows, at, active, waiting, GENERAL)
