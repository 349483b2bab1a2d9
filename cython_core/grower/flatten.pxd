# Write the grown nodes out in preorder, which no thread count or growth order can change.

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from common.base cimport intp
from grower.apply_split cimport held_address
from grower.state cimport Context, GrowingNode, GrowingSurrogate, Subset, weight_at
from threads.task_queue cimport poll_interrupts
from tree.nodes cimport OBLIQUE, SUBSET, Node, Surrogate, levels_size, pack_payload, terms_size

cdef struct TreeArrays:
    Node* nodes
    int32_t* leaf_rows
    double* leaf_weights
    double* leaf_values     # the mean, or a share per class
    double* leaf_variances  # NULL for classes
    int32_t* levels
    double* terms
    Surrogate* surrogates
    int32_t* surrogate_start
    double* charges
    intp n_nodes, n_leaves, n_subsets, n_levels, n_terms, n_surrogates, n_slots


cdef inline Node gather_rule(TreeArrays* flat, Node rule, const void* table) noexcept nogil:
    cdef intp size
    if rule.code & SUBSET:
        size, rule.threshold = levels_size(<const int32_t*>table), pack_payload(flat.n_levels)
        memcpy(flat.levels + flat.n_levels, table, size * sizeof(int32_t))
        flat.n_levels += size
    elif rule.code & OBLIQUE:
        size, rule.threshold = terms_size(<const double*>table), pack_payload(flat.n_terms)
        memcpy(flat.terms + flat.n_terms, table, size * sizeof(double))
        flat.n_terms += size
    return rule


cdef inline void gather_branch(TreeArrays* flat, const GrowingNode* growing) noexcept nogil:
    cdef const GrowingSurrogate* surrogate = growing.growth.branch.surrogates
    cdef const void* table = held_address(&growing.rule)
    if growing.rule.code & SUBSET:
        flat.charges[flat.n_subsets] = (<Subset*>table).charged
        flat.n_subsets += 1
        table = (<Subset*>table).levels
    flat.nodes[flat.n_nodes] = gather_rule(flat, growing.rule, table)
    while surrogate != NULL:
        flat.surrogates[flat.n_surrogates] = Surrogate(
            gather_rule(flat, surrogate.rule, surrogate.table), surrogate.agreement,
            surrogate.adjusted,
        )
        flat.n_surrogates += 1
        surrogate = surrogate.next


cdef inline void gather_leaf(
    const Context* context, TreeArrays* flat, const GrowingNode* growing
) noexcept nogil:
    cdef intp slot, row, k, leaf = flat.n_leaves, n = -growing.rule.skip
    cdef double* shares = flat.leaf_values + leaf * context.n_classes
    cdef double weight = growing.growth.leaf.weight
    flat.nodes[flat.n_nodes] = Node(pack_payload(leaf), -1, 0)
    flat.leaf_rows[leaf] = <int32_t>n
    if context.n_classes:
        if context.n_classes == 2:
            shares[0], shares[1] = weight, growing.growth.leaf.impurity
        else:
            for slot in range(flat.n_slots, flat.n_slots + n):
                row = context.rows[slot]
                shares[context.row_labels[row]] += weight_at(context.row_weights, row)
        weight = 0
        for k in range(context.n_classes):
            weight += shares[k]
        for k in range(context.n_classes):
            shares[k] /= weight
    else:
        flat.leaf_values[leaf] = growing.rule.threshold
        flat.leaf_variances[leaf] = growing.growth.leaf.impurity / weight
    flat.leaf_weights[leaf] = weight
    flat.n_leaves += 1
    flat.n_slots += n


cdef inline int flatten(
    const Context* context, TreeArrays* flat, GrowingNode* growing
) except -1 nogil:
    """A branch whose right child is still to come waits in a chain through its own fields."""
    cdef GrowingNode* waiting = NULL
    cdef intp parent, effort = 0
    while True:
        if flat.surrogate_start != NULL:
            flat.surrogate_start[flat.n_nodes] = <int32_t>flat.n_surrogates
        if growing.rule.skip >= 0:
            gather_branch(flat, growing)
            growing.rule.skip = <int32_t>flat.n_nodes
            growing.growth.branch.surrogates = <GrowingSurrogate*>waiting
            waiting, growing = growing, growing.growth.branch.children
            flat.n_nodes += 1
            continue
        gather_leaf(context, flat, growing)
        flat.n_nodes += 1
        effort += context.n_classes + 16
        if effort > 1 << 20:
            effort = 0
            poll_interrupts(context.queue, 0)
        if waiting == NULL:
            break
        parent, growing = waiting.rule.skip, waiting.growth.branch.children + 1
        flat.nodes[parent].skip = <int32_t>(flat.n_nodes - parent - 1)
        waiting = <GrowingNode*>waiting.growth.branch.surrogates
    if flat.surrogate_start != NULL:
        flat.surrogate_start[flat.n_nodes] = <int32_t>flat.n_surrogates
    return 0
