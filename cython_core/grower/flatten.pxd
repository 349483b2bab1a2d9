# Write the grown nodes out in preorder, which no thread count or growth order can change.

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from common.base cimport intp
from criteria.statistics cimport weight_at
from grower.growing_tree cimport Branch, GrowingNode, GrowingSurrogate, Leaf
from grower.state cimport Context
from threads.task_queue cimport poll_interrupts
from tree.nodes cimport OBLIQUE, SUBSET, Node, Surrogate, levels_size, oblique_size, pack_payload

cdef struct TreeArrays:
    Node* nodes
    int32_t* leaf_rows
    double* leaf_weights
    double* leaf_values       # one, or a share per class
    double* leaf_variances    # the impurity; not for classes
    int32_t* levels
    double* terms
    Surrogate* surrogates
    int32_t* surrogate_start  # NULL without surrogates
    double* charges
    double* node_values       # NULL unless inner nodes are stored
    double* node_impurities
    intp n_nodes, n_leaves, n_subsets, n_levels, n_terms, n_surrogates, n_slots

cdef struct Waiting:  # a right child, while its left sibling's subtree is written
    const GrowingNode* growing
    intp parent


cdef inline double write_levels(TreeArrays* flat, const int32_t* levels) noexcept nogil:
    """Returns what stands in the place of the rule's threshold."""
    cdef intp start = flat.n_levels
    flat.n_levels += levels_size(levels)
    memcpy(flat.levels + start, levels, levels_size(levels) * sizeof(int32_t))
    return pack_payload(start)


cdef inline void write_branch(TreeArrays* flat, const GrowingNode* growing) noexcept nogil:
    cdef const Branch* branch = &growing.content.branch
    cdef const GrowingSurrogate* surrogate = branch.surrogates
    cdef Node rule = Node(branch.test.threshold, 0, growing.code)
    if growing.code & SUBSET:
        rule.threshold = write_levels(flat, branch.test.subset.levels)
        flat.charges[flat.n_subsets] = branch.test.subset.charged
        flat.n_subsets += 1
    elif growing.code & OBLIQUE:
        rule.threshold = pack_payload(flat.n_terms)
        memcpy(
            flat.terms + flat.n_terms, branch.test.oblique,
            oblique_size(branch.test.oblique) * sizeof(double),
        )
        flat.n_terms += oblique_size(branch.test.oblique)
    flat.nodes[flat.n_nodes] = rule
    while surrogate != NULL:
        rule = surrogate.rule
        if rule.code & SUBSET:
            rule.threshold = write_levels(flat, surrogate.levels)
        flat.surrogates[flat.n_surrogates] = Surrogate(
            rule, surrogate.agreement, surrogate.adjusted
        )
        flat.n_surrogates += 1
        surrogate = surrogate.next


cdef inline double write_shares(
    const Context* context, const GrowingNode* growing, intp start, double* shares
) noexcept nogil:
    """Of the leaf whose first slot is `start`. Returns its weight."""
    cdef intp slot, row, k, n_classes = context.targets.n_classes
    cdef double weight = 0
    if n_classes == 2:
        shares[0], shares[1] = growing.content.class_weights[0], growing.content.class_weights[1]
    else:
        for slot in range(start, start + growing.leaf_rows):
            row = context.slots.rows[slot]
            shares[context.targets.labels[row]] += weight_at(context.targets.weights, row)
    for k in range(n_classes):
        weight += shares[k]
    for k in range(n_classes):
        shares[k] /= weight
    return weight


cdef inline void write_leaf(
    const Context* context, TreeArrays* flat, const GrowingNode* growing
) noexcept nogil:
    cdef const Leaf* leaf = &growing.content.leaf
    cdef intp number = flat.n_leaves, n_classes = context.targets.n_classes
    flat.nodes[flat.n_nodes] = Node(pack_payload(number), -1, 0)
    flat.leaf_rows[number] = growing.leaf_rows
    if n_classes:
        flat.leaf_weights[number] = write_shares(
            context, growing, flat.n_slots, flat.leaf_values + number * n_classes
        )
    else:
        flat.leaf_values[number], flat.leaf_weights[number] = leaf.value, leaf.weight
        flat.leaf_variances[number] = leaf.impurity / leaf.weight
    flat.n_leaves += 1
    flat.n_slots += growing.leaf_rows


cdef inline void write_node(TreeArrays* flat, const GrowingNode* as_leaf) noexcept nogil:
    cdef const Leaf* leaf = &as_leaf.content.leaf
    flat.node_values[flat.n_nodes] = leaf.value
    flat.node_impurities[flat.n_nodes] = leaf.impurity / leaf.weight


cdef inline int flatten(
    const Context* context, TreeArrays* flat, const GrowingNode* growing, Waiting* stack
) except -1 nogil:
    """`stack` has room for the tree's depth."""
    cdef intp parent, height = 0, effort = 0
    while True:
        if flat.surrogate_start != NULL:
            flat.surrogate_start[flat.n_nodes] = <int32_t>flat.n_surrogates
        if flat.node_values != NULL:
            write_node(flat, growing if growing.leaf_rows else growing.content.branch.children + 2)
        if not growing.leaf_rows:
            write_branch(flat, growing)
            growing = growing.content.branch.children
            stack[height] = Waiting(growing + 1, flat.n_nodes)
            height += 1
            flat.n_nodes += 1
            continue
        write_leaf(context, flat, growing)
        flat.n_nodes += 1
        effort += context.targets.n_classes + 16
        if effort > 1 << 20:
            effort = 0
            poll_interrupts(context.queue, 0)
        if not height:
            break
        height -= 1
        growing, parent = stack[height].growing, stack[height].parent
        flat.nodes[parent].skip = <int32_t>(flat.n_nodes - parent - 1)
    if flat.surrogate_start != NULL:
        flat.surrogate_start[flat.n_nodes] = <int32_t>flat.n_surrogates
    return 0
