# A fitted tree, and the one rule by which rows find their way through it.
#
# Nodes lie in preorder, so a left child follows its parent and a subtree is a range.
# docs/model-format.md gives the same layout for readers of the file.

cimport numpy as cnp
from libc.stdint cimport int32_t, uint32_t, uint64_t

from common.base cimport bits_of, data_of, double_of, intp

cdef enum:
    FEATURE = 0xFFFFFF       # the bits of `code` that hold the feature
    MISSING_LEFT = 1 << 24   # where a row goes when no rule answers
    SUBSET = 1 << 25         # the payload points into `levels`
    OBLIQUE = 1 << 26        # the payload points into `terms`
    REVERSED = 1 << 27       # a surrogate that sends the higher values left

cdef enum:
    GOES_LEFT, GOES_RIGHT, UNDECIDED

cdef struct Node:
    double threshold  # where there is none, a NaN whose low 32 bits are the payload
    int32_t skip      # nodes in the left subtree; -1 in a leaf, whose payload is its number
    uint32_t code

cdef struct Surrogate:
    Node rule
    double agreement
    double adjusted

# An oblique rule in `terms`: these two doubles, and then its terms.
cdef struct Oblique:
    double count
    double threshold

cdef struct Term:
    double feature
    double weight
    double fill  # what a missing value counts as; if NaN, the whole sum is missing

cdef struct Tree:
    const Node* nodes
    intp n_nodes
    const int32_t* levels   # per rule: count, then rising (2 * level + side)
    const double* terms     # per oblique rule: see Oblique
    const Surrogate* surrogates
    const int32_t* surrogate_start  # per node and one more; NULL without surrogates
    const uint32_t* bitmaps  # set by a Predictor: see traverse.fill_bitmap


cdef inline Tree view_tree(object tree) except *:
    """Point at the arrays of a sapwood.tree.structure.Tree, which the caller keeps alive."""
    cdef Tree view
    view.nodes = <const Node*>data_of(tree.nodes, cnp.NPY_VOID, 1)
    view.n_nodes = len(tree.nodes)
    view.levels = <const int32_t*>data_of(tree.levels, cnp.NPY_INT32, 0)
    view.terms = <const double*>data_of(tree.terms, cnp.NPY_FLOAT64, 0)
    view.surrogates = <const Surrogate*>data_of(tree.surrogates, cnp.NPY_VOID, 0)
    view.surrogate_start, view.bitmaps = NULL, NULL
    if len(tree.surrogate_start):
        view.surrogate_start = <const int32_t*>data_of(
            tree.surrogate_start, cnp.NPY_INT32, view.n_nodes + 1
        )
    return view


cdef inline double pack_payload(intp payload) noexcept nogil:
    return double_of(0x7FF8000000000000ULL | <uint64_t>payload)


cdef inline intp payload_of(const Node* node) noexcept nogil:
    return <uint32_t>bits_of(node.threshold)


cdef inline intp levels_size(const int32_t* levels) noexcept nogil:
    return 1 + levels[0]


cdef inline Term* terms_of(const Oblique* oblique) noexcept nogil:
    return <Term*>(oblique + 1)


cdef inline intp oblique_size(const Oblique* oblique) noexcept nogil:
    """In doubles."""
    return (sizeof(Oblique) + <intp>oblique.count * sizeof(Term)) // sizeof(double)


cdef inline int subset_side(const int32_t* levels, double value) noexcept nogil:
    if not 0 <= value < 1e9:
        return UNDECIDED
    cdef int32_t key = 2 * <int32_t>value + 1
    cdef intp half, count = levels[0]
    levels += 1
    while count > 1:
        half = count >> 1
        levels += half & -<intp>(levels[half] <= key)
        count -= half
    return levels[0] & 1 if levels[0] | 1 == key else UNDECIDED


cdef inline double term_value(const Term* term, double value) noexcept nogil:
    return term.weight * (value if value == value else term.fill)


cdef inline int threshold_side(double value, double threshold) noexcept nogil:
    return value > threshold if value == value else UNDECIDED


cdef inline int rule_side(const Node* rule, const void* table, const double* row) noexcept nogil:
    """One rule's answer. `table` is the rule's own part of `levels` or `terms`."""
    cdef const Oblique* oblique = <const Oblique*>table
    cdef const Term* terms
    cdef double total = 0
    cdef intp j
    if rule.code & OBLIQUE:
        terms = terms_of(oblique)
        for j in range(<intp>oblique.count):
            total += term_value(&terms[j], row[<intp>terms[j].feature])
        return threshold_side(total, oblique.threshold)
    if rule.code & SUBSET:
        return subset_side(<const int32_t*>table, row[rule.code & FEATURE])
    cdef int side = threshold_side(row[rule.code & FEATURE], rule.threshold)
    return side ^ 1 if rule.code & REVERSED and side != UNDECIDED else side


cdef inline const void* table_of(const Tree* tree, const Node* rule) noexcept nogil:
    if rule.code & SUBSET:
        return tree.levels + payload_of(rule)
    return tree.terms + payload_of(rule) if rule.code & OBLIQUE else NULL


cdef inline intp count_features(const Tree* tree, const Node* rule) noexcept nogil:
    return <intp>(<const Oblique*>table_of(tree, rule)).count if rule.code & OBLIQUE else 1


cdef inline intp feature_at(const Tree* tree, const Node* rule, intp j) noexcept nogil:
    """One of the features that a rule reads."""
    if rule.code & OBLIQUE:
        return <intp>terms_of(<const Oblique*>table_of(tree, rule))[j].feature
    return rule.code & FEATURE


cdef inline intp child_for(const Tree* tree, intp at, const double* row) noexcept nogil:
    """The split decides, or else the first surrogate that can, or else the side for NaN."""
    cdef const Node* node = tree.nodes + at
    cdef const Node* rule
    cdef int side = rule_side(node, table_of(tree, node), row)
    cdef intp j
    if side == UNDECIDED and tree.surrogate_start != NULL:
        for j in range(tree.surrogate_start[at], tree.surrogate_start[at + 1]):
            rule = &tree.surrogates[j].rule
            side = rule_side(rule, table_of(tree, rule), row)
            if side != UNDECIDED:
                break
    if side == UNDECIDED:
        side = not node.code & MISSING_LEFT
    return at + 1 + (node.skip & -side)


cdef inline intp leaf_for(const Tree* tree, intp at, const double* row) noexcept nogil:
    while tree.nodes[at].skip >= 0:
        at = child_for(tree, at, row)
    return at
