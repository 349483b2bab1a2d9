# Send a block of rows down one tree together, so that no row waits for another's memory.

from libc.stdint cimport uint8_t, uint32_t

from base cimport intp, prefetch
from nodes cimport FEATURE, MISSING_LEFT, OBLIQUE, SUBSET, Node, Tree, child_for

cdef enum:
    PLAIN    # thresholds only, and no missing value
    GAPS     # thresholds only, and no surrogates
    GENERAL

cdef struct Rows:
    const double* cells
    intp stride
    intp count
    const uint8_t* wanted  # a bit per row, if only some need go; then `first_steps` is 0


cdef inline const Node* step(
    const Tree* tree, const Node* node, const double* row, int mode
) noexcept nogil:
    """nodes.child_for without its branches. A leaf's threshold is NaN and leads back to it."""
    cdef double value = row[node.code & FEATURE]
    cdef intp right = not value <= node.threshold
    if mode == GENERAL and node.skip >= 0 and (node.code & (SUBSET | OBLIQUE) or value != value):
        return tree.nodes + child_for(tree, node - tree.nodes, row)
    if mode == GAPS:
        right &= ~((value != value) & (node.code // MISSING_LEFT))
    return node + 1 + (node.skip & -right)


cdef inline void walk_in_mode(
    const Tree* tree, intp first_steps, Rows rows, const Node** at, uint32_t* active, int mode
) noexcept nogil:
    """Take the steps that most rows need, eight rows abreast; then sweep those still under way."""
    cdef const Node* group[8]
    cdef const Node* node
    cdef const Node* following
    cdef const double* cells
    cdef intp _, i, j, kept, waiting = 0, grouped = rows.count & ~7 if first_steps else 0
    for i in range(0, grouped, 8):
        cells = rows.cells + i * rows.stride
        for j in range(8):
            group[j] = tree.nodes
        for _ in range(first_steps):
            for j in range(8):
                group[j] = step(tree, group[j], cells + j * rows.stride, mode)
        for j in range(8):
            at[i + j], active[waiting] = group[j], <uint32_t>(i + j)
            waiting += group[j].skip >= 0
    for i in range(grouped, rows.count):
        at[i], active[waiting] = tree.nodes, <uint32_t>i
        waiting += 1 if rows.wanted == NULL else rows.wanted[i >> 3] >> (i & 7) & 1
    while waiting:
        kept = 0
        for j in range(waiting):
            i = active[j]
            node = at[i]
            following = step(tree, node, rows.cells + i * rows.stride, mode)
            prefetch(following)
            at[i], active[kept] = following, <uint32_t>i
            kept += node.skip >= 0
        waiting = kept


cdef inline void walk(
    const Tree* tree, intp first_steps, Rows rows, const Node** at, uint32_t* active, int mode
) noexcept nogil:
    if mode == PLAIN:
        walk_in_mode(tree, first_steps, rows, at, active, PLAIN)
    elif mode == GAPS:
        walk_in_mode(tree, first_steps, rows, at, active, GAPS)
    else:
        walk_in_mode(tree, 0, rows, at, active, GENERAL)
