"""Leaf values that keep monotone constraints: an isotonic regression over a tree's leaves.

Two leaves are ordered only if they border each other across a split on a constrained feature, so
that some row passes from one to the other as that feature alone rises. Leaves that break their
order are pooled, and share their weighted mean. This is the generalised pool-adjacent-violators
algorithm of Burdakov, Grimvall and Sysoev, with the lowest leaf first.

The pairs grow faster than the leaves, so a large tree is taken from the top, a block of its
heaviest splits at a time. Each branch below a block is then held within bounds from its neighbours.
"""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int8_t, int32_t, int64_t

from common.base cimport intp, reserve
from common.heap cimport Item, merge, without_top
from tree.nodes cimport FEATURE, Node, Tree, view_tree
from tree.regions cimport Region, everything, find_sides, narrow

cnp.import_array()

cdef struct Kept:  # a node of the subtree, in preorder
    int32_t node
    int32_t right  # its right child's place; in a leaf, -1 less the leaf's number
    double value
    double weight

cdef struct Branch:  # one whose leaves are still to be set
    intp place
    double low
    double high

cdef struct Part  # a node of the current block

cdef struct Border:
    Part* lower
    Part* upper
    Border* next_below  # in the list of `upper`
    Border* next_above  # in the list of `lower`

cdef struct Part:
    Item item
    Branch branch
    # Of a split:
    Part* children      # NULL in a leaf of the block
    Region[2] sides
    intp feature
    bint bounded        # False if it only sets missing values apart
    # Of a leaf, or of the pool that it stands for:
    Part* pool
    Border* below
    Border* above
    intp waiting        # neighbours below that are yet to be settled
    intp seen
    double value
    double weight

cdef struct Pooling:
    Tree tree
    const int8_t* directions
    Kept* kept
    Region* regions  # per feature
    Part* parts
    Border* borders
    intp n_parts, n_borders


cdef void keep_subtree(
    Pooling* pooling, const int64_t* leaves, const double* values, const double* weights,
    intp n_leaves, intp* stack,
) noexcept nogil:
    cdef Kept* kept = pooling.kept
    cdef intp place, at = 0, leaf = 0, height = 0
    cdef const Kept* left
    cdef const Kept* right
    for place in range(2 * n_leaves - 1):
        kept[place].node = <int32_t>at
        if at != leaves[leaf]:
            stack[height] = place
            height, at = height + 1, at + 1
            continue
        kept[place] = Kept(<int32_t>at, <int32_t>(-1 - leaf), values[leaf], weights[leaf])
        leaf += 1
        if height:
            height -= 1
            kept[stack[height]].right, at = <int32_t>(place + 1), kept[stack[height]].node
            at += 1 + pooling.tree.nodes[at].skip
    for place in range(2 * n_leaves - 2, -1, -1):
        if kept[place].right >= 0:
            left, right = &kept[place + 1], &kept[kept[place].right]
            kept[place].weight = left.weight + right.weight
            kept[place].value = mean_of(left.value, left.weight, right.value, right.weight)


cdef inline double mean_of(
    double one, double one_weight, double other, double other_weight
) noexcept nogil:
    """Rounding never takes it outside the two."""
    cdef double mean = one + (other - one) * (other_weight / (one_weight + other_weight))
    return min(max(mean, min(one, other)), max(one, other))


cdef inline Item* add_part(Pooling* pooling, Branch branch) noexcept nogil:
    cdef Part* part = &pooling.parts[pooling.n_parts]
    pooling.n_parts += 1
    part.branch, part.children, part.pool = branch, NULL, part
    part.below = part.above = NULL
    part.waiting = part.seen = 0
    part.value, part.weight = pooling.kept[branch.place].value, pooling.kept[branch.place].weight
    part.item = Item(part.weight, branch.place, NULL, NULL)
    return &part.item if pooling.kept[branch.place].right >= 0 else NULL


cdef void form_block(Pooling* pooling, Branch branch, intp most) noexcept nogil:
    """The branch's heaviest splits, up to `most` leaves."""
    cdef const Kept* kept
    cdef const Node* node
    cdef Part* part
    pooling.n_parts = pooling.n_borders = 0
    cdef Item* heap = add_part(pooling, branch)
    while heap != NULL and pooling.n_parts < 2 * most - 1:
        part, heap = <Part*>heap, without_top(heap)
        kept = &pooling.kept[part.branch.place]
        node = &pooling.tree.nodes[kept.node]
        part.children, part.feature = pooling.parts + pooling.n_parts, node.code & FEATURE
        part.bounded = node.threshold != INFINITY
        find_sides(&pooling.tree, kept.node, part.sides)
        branch.place = part.branch.place + 1
        heap = merge(heap, add_part(pooling, branch))
        branch.place = kept.right
        heap = merge(heap, add_part(pooling, branch))


cdef inline void add_border(Pooling* pooling, Part* lower, Part* upper) noexcept nogil:
    cdef Border* border = &pooling.borders[pooling.n_borders]
    pooling.n_borders += 1
    border[0] = Border(lower, upper, upper.below, lower.above)
    upper.below = lower.above = border
    upper.waiting += 1


cdef void connect(Pooling* pooling, Part* left, Part* right, intp feature) noexcept nogil:
    """Add the borders between two branches, which lie on either side of a threshold."""
    while left.children != NULL and left.feature == feature:
        left = left.children + left.bounded
    while right.children != NULL and right.feature == feature:
        right = right.children
    cdef Part* split = left if left.children != NULL else right
    if split.children == NULL:
        if pooling.directions[feature] < 0:
            left, right = right, left
        add_border(pooling, left, right)
        return
    cdef Region* region = &pooling.regions[split.feature]
    cdef Region whole = region[0]
    cdef intp side
    for side in range(2):
        if not narrow(region, &split.sides[side]):
            pass
        elif split == left:
            connect(pooling, left.children + side, right, feature)
        else:
            connect(pooling, left, right.children + side, feature)
        region[0] = whole


cdef void find_borders(Pooling* pooling, Part* part) noexcept nogil:
    if part.children == NULL:
        return
    if pooling.directions[part.feature] and part.bounded:
        connect(pooling, part.children, part.children + 1, part.feature)
    cdef Region* region = &pooling.regions[part.feature]
    cdef Region whole = region[0]
    cdef intp side
    for side in range(2):
        narrow(region, &part.sides[side])
        find_borders(pooling, part.children + side)
        region[0] = whole


cdef inline Part* pool_of(Part* part) noexcept nogil:
    while part.pool != part:
        part.pool = part.pool.pool
        part = part.pool
    return part


cdef void absorb_violators(Part* part, intp* visit) noexcept nogil:
    """Take in the highest pool below, for as long as that is higher than this one."""
    cdef Border** link
    cdef Part* other
    cdef Part* highest
    while True:
        visit[0] += 1
        part.seen, highest, link = visit[0], part, &part.below
        while link[0] != NULL:
            other = pool_of(link[0].lower)
            if other.seen == visit[0]:
                link[0] = link[0].next_below
                continue
            other.seen, link = visit[0], &link[0].next_below
            if other.value > highest.value:
                highest = other
        if highest == part:
            return
        part.value = mean_of(part.value, part.weight, highest.value, highest.weight)
        part.weight += highest.weight
        highest.pool, link[0] = part, highest.below


cdef inline Item* ready(Part* part) noexcept nogil:
    if part.waiting or part.children != NULL:
        return NULL
    part.item = Item(-part.value, part.branch.place, NULL, NULL)
    return &part.item


cdef void pool_block(Pooling* pooling) noexcept nogil:
    cdef Item* heap = NULL
    cdef Border* border
    cdef Part* part
    cdef intp i, visit = 0
    for i in range(pooling.n_parts):
        heap = merge(heap, ready(&pooling.parts[i]))
    while heap != NULL:
        part, heap = <Part*>heap, without_top(heap)
        absorb_violators(part, &visit)
        border = part.above
        while border != NULL:
            border.upper.waiting -= 1
            heap, border = merge(heap, ready(border.upper)), border.next_above


cdef void bound_branches(Pooling* pooling, Branch whole) noexcept nogil:
    """Give each leaf of the block its bounds. A leaf of the tree has no use for any room."""
    cdef Branch* lower
    cdef Branch* upper
    cdef Part* part
    cdef double low, high
    cdef intp i
    for i in range(pooling.n_parts):
        part = &pooling.parts[i]
        pooling.kept[part.branch.place].value = min(max(pool_of(part).value, whole.low), whole.high)
        if pooling.kept[part.branch.place].right < 0:
            part.branch.low = part.branch.high = pooling.kept[part.branch.place].value
    for i in range(pooling.n_borders):
        lower, upper = &pooling.borders[i].lower.branch, &pooling.borders[i].upper.branch
        low, high = pooling.kept[lower.place].value, pooling.kept[upper.place].value
        if pooling.kept[upper.place].right < 0:
            low = high
        elif pooling.kept[lower.place].right >= 0:
            low = mean_of(low, 1, high, 1)
        lower.high, upper.low = min(lower.high, low), max(upper.low, low)


cdef void set_leaves(Pooling* pooling, intp most, Branch* stack, double* values) noexcept nogil:
    cdef intp i, height = 1
    cdef Branch branch
    cdef const Kept* kept
    stack[0] = Branch(0, -INFINITY, INFINITY)
    while height:
        height -= 1
        branch, kept = stack[height], &pooling.kept[stack[height].place]
        if kept.right < 0:
            values[-1 - kept.right] = min(max(kept.value, branch.low), branch.high)
        elif branch.low == branch.high:
            stack[height].place, branch.place = kept.right, branch.place + 1
            stack[height + 1], height = branch, height + 2
        else:
            form_block(pooling, branch, most)
            find_borders(pooling, pooling.parts)
            pool_block(pooling)
            bound_branches(pooling, branch)
            for i in range(pooling.n_parts):
                stack[height] = pooling.parts[i].branch
                height += pooling.parts[i].children == NULL


def pool_violators(
    model, const int64_t[::1] leaves, const double[::1] values, const double[::1] weights,
    const int8_t[::1] directions, intp most,
):
    """New values for the rising `leaves` of a subtree, in blocks of `most` leaves, from 2 up."""
    cdef list keep = []
    cdef intp feature, n_leaves = len(leaves)
    cdef double[::1] pooled = np.empty(n_leaves)
    cdef Branch* stack = <Branch*>reserve(keep, (n_leaves + 1) * sizeof(Branch))
    cdef Pooling pooling
    most = min(most, n_leaves)
    pooling.tree, pooling.directions = view_tree(model), &directions[0]
    pooling.kept = <Kept*>reserve(keep, 2 * n_leaves * sizeof(Kept))
    pooling.regions = <Region*>reserve(keep, len(directions) * sizeof(Region))
    pooling.parts = <Part*>reserve(keep, 2 * most * sizeof(Part))
    pooling.borders = <Border*>reserve(keep, most * most // 2 * sizeof(Border))
    with nogil:
        for feature in range(directions.shape[0]):
            pooling.regions[feature] = everything()
        keep_subtree(&pooling, &leaves[0], &values[0], &weights[0], n_leaves, <intp*>stack)
        set_leaves(&pooling, most, stack, &pooled[0])
    return pooled.base
