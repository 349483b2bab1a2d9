# Write the grown sprouts out in preorder, which no thread count or growth order can change.

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from common.base cimport intp
from grower.apply_split cimport held_address
from grower.state cimport Job, Sprout, Standin, Subset, weight_at
from threads.task_queue cimport check_in
from tree.nodes cimport OBLIQUE, SUBSET, Node, Surrogate, levels_size, pack_payload, terms_size

cdef struct Crop:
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


cdef inline Node gather_rule(Crop* crop, Node rule, const void* table) noexcept nogil:
    cdef intp size
    if rule.code & SUBSET:
        size, rule.threshold = levels_size(<const int32_t*>table), pack_payload(crop.n_levels)
        memcpy(crop.levels + crop.n_levels, table, size * sizeof(int32_t))
        crop.n_levels += size
    elif rule.code & OBLIQUE:
        size, rule.threshold = terms_size(<const double*>table), pack_payload(crop.n_terms)
        memcpy(crop.terms + crop.n_terms, table, size * sizeof(double))
        crop.n_terms += size
    return rule


cdef inline void gather_branch(Crop* crop, const Sprout* sprout) noexcept nogil:
    cdef const Standin* standin = sprout.growth.branch.standins
    cdef const void* table = held_address(&sprout.rule)
    if sprout.rule.code & SUBSET:
        crop.charges[crop.n_subsets] = (<Subset*>table).charged
        crop.n_subsets += 1
        table = (<Subset*>table).levels
    crop.nodes[crop.n_nodes] = gather_rule(crop, sprout.rule, table)
    while standin != NULL:
        crop.surrogates[crop.n_surrogates] = Surrogate(
            gather_rule(crop, standin.rule, standin.table), standin.agreement, standin.adjusted
        )
        crop.n_surrogates += 1
        standin = standin.next


cdef inline void gather_leaf(const Job* job, Crop* crop, const Sprout* sprout) noexcept nogil:
    cdef intp slot, row, k, leaf = crop.n_leaves, n = -sprout.rule.skip
    cdef double* shares = crop.leaf_values + leaf * job.n_classes
    cdef double weight = sprout.growth.leaf.weight
    crop.nodes[crop.n_nodes] = Node(pack_payload(leaf), -1, 0)
    crop.leaf_rows[leaf] = <int32_t>n
    if job.n_classes:
        if job.n_classes == 2:
            shares[0], shares[1] = weight, sprout.growth.leaf.impurity
        else:
            for slot in range(crop.n_slots, crop.n_slots + n):
                row = job.rows[slot]
                shares[job.labels[row]] += weight_at(job.weights, row)
        weight = 0
        for k in range(job.n_classes):
            weight += shares[k]
        for k in range(job.n_classes):
            shares[k] /= weight
    else:
        crop.leaf_values[leaf] = sprout.rule.threshold
        crop.leaf_variances[leaf] = sprout.growth.leaf.impurity / weight
    crop.leaf_weights[leaf] = weight
    crop.n_leaves += 1
    crop.n_slots += n


cdef inline int harvest(const Job* job, Crop* crop, Sprout* sprout) except -1 nogil:
    """A branch whose right child is still to come waits in a chain through its own fields."""
    cdef Sprout* waiting = NULL
    cdef intp parent, effort = 0
    while True:
        if crop.surrogate_start != NULL:
            crop.surrogate_start[crop.n_nodes] = <int32_t>crop.n_surrogates
        if sprout.rule.skip >= 0:
            gather_branch(crop, sprout)
            sprout.rule.skip = <int32_t>crop.n_nodes
            sprout.growth.branch.standins = <Standin*>waiting
            waiting, sprout = sprout, sprout.growth.branch.children
            crop.n_nodes += 1
            continue
        gather_leaf(job, crop, sprout)
        crop.n_nodes += 1
        effort += job.n_classes + 16
        if effort > 1 << 20:
            effort = 0
            check_in(job.board, 0)
        if waiting == NULL:
            break
        parent, sprout = waiting.rule.skip, waiting.growth.branch.children + 1
        crop.nodes[parent].skip = <int32_t>(crop.n_nodes - parent - 1)
        waiting = <Sprout*>waiting.growth.branch.standins
    if crop.surrogate_start != NULL:
        crop.surrogate_start[crop.n_nodes] = <int32_t>crop.n_surrogates
    return 0
