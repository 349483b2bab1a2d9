"""A tree's values for a row with one feature set to every point of a grid, in one descent.

The points go down together, and part only at a split that reads the feature.
"""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int32_t

from common.base cimport data_of, intp, reserve
from tree.decision cimport majority
from tree.nodes cimport (
    FEATURE, OBLIQUE, SUBSET, UNDECIDED, Node, Tree, child_for, count_features, feature_at,
    payload_of, rule_side, table_of, view_tree,
)

cnp.import_array()

cdef struct Group:  # the points[start:stop], which have come to one node
    intp at, start, stop

cdef struct Grid:
    intp feature
    intp count
    intp known       # the values before any NaN
    const double* values
    int32_t* points  # places in `values`, rising within each group
    int32_t* spare
    bint shuffled    # `points` are not 0, 1, 2 ...
    Group* waiting


cdef inline bint depends(
    const Tree* tree, intp at, intp feature, const double* row
) noexcept nogil:
    """Whether the feature can decide this row's way at a node."""
    cdef const Node* node = tree.nodes + at
    cdef intp j
    for j in range(count_features(tree, node)):
        if feature_at(tree, node, j) == feature:
            return True
    if tree.surrogate_start == NULL or rule_side(node, table_of(tree, node), row) != UNDECIDED:
        return False
    for j in range(tree.surrogate_start[at], tree.surrogate_start[at + 1]):
        if tree.surrogates[j].rule.code & FEATURE == feature:
            return True
    return False


cdef inline intp divide(const Tree* tree, Grid* grid, Group group, double* row) noexcept nogil:
    """Put first the group's points that go left. Returns where the others start."""
    cdef const Node* node = tree.nodes + group.at
    cdef int32_t* points = grid.points
    cdef intp i, half, middle = group.start, count = group.stop - group.start, n_right = 0
    if node.code & (FEATURE | SUBSET | OBLIQUE) == grid.feature and group.start < grid.known:
        while count > 1:
            half = count >> 1
            middle += half & -<intp>(grid.values[points[middle + half]] <= node.threshold)
            count -= half
        return middle + (grid.values[points[middle]] <= node.threshold)
    for i in range(group.start, group.stop):
        row[grid.feature] = grid.values[points[i]]
        half = child_for(tree, group.at, row) != group.at + 1
        points[middle] = grid.spare[n_right] = points[i]
        middle, n_right = middle + 1 - half, n_right + half
    for i in range(n_right):
        points[middle + i] = grid.spare[i]
    grid.shuffled = True
    return middle


cdef inline void add_row(
    const Tree* tree, const double* leaves, intp width, bint vote, Grid* grid, double* row,
    double weight, double* sums,
) noexcept nogil:
    """`sums` has a line for each value of a leaf: a cell for each point, then one for them all."""
    cdef const Node* node
    cdef const double* leaf
    cdef double* line
    cdef double amount
    cdef Group group
    cdef intp i, k, middle, voted, n_waiting = 0
    if grid.shuffled:
        for i in range(grid.count):
            grid.points[i] = <int32_t>i
        grid.shuffled = False
    grid.waiting[0] = Group(0, 0, grid.count)
    while n_waiting >= 0:
        group = grid.waiting[n_waiting]
        node = tree.nodes + group.at
        while node.skip >= 0:
            if not depends(tree, group.at, grid.feature, row):
                group.at = child_for(tree, group.at, row)
            elif group.start < grid.known < group.stop:  # a NaN has no place in the order
                grid.waiting[n_waiting] = Group(group.at, grid.known, group.stop)
                group.stop, n_waiting = grid.known, n_waiting + 1
            else:
                middle = divide(tree, grid, group, row)
                if middle == group.start:
                    group.at += 1 + node.skip
                else:
                    grid.waiting[n_waiting] = Group(group.at + 1 + node.skip, middle, group.stop)
                    n_waiting += middle < group.stop
                    group.at, group.stop = group.at + 1, middle
            node = tree.nodes + group.at
        n_waiting -= 1
        leaf = leaves + payload_of(node) * width
        voted = majority(leaf, width) if vote else 0
        for k in range(width):
            amount = weight * (<double>(k == voted) if vote else leaf[k])
            line = sums + k * (grid.count + 1)
            if amount == 0:
                pass
            elif group.stop - group.start == grid.count:
                line[grid.count] += amount
            elif grid.shuffled:
                for i in range(group.start, group.stop):
                    line[grid.points[i]] += amount
            else:
                for i in range(group.start, group.stop):
                    line[i] += amount


cdef class GridTrees:
    """Trees, of which tree t adds its leaf values, or its `vote`, to group t % groups of scores."""

    cdef Tree* trees
    cdef const double** leaves
    cdef intp n_trees, width, groups
    cdef bint vote
    cdef list keep

    def __init__(self, list trees, intp groups, bint vote):
        cdef intp index
        self.keep, self.n_trees, self.groups, self.vote = [trees], len(trees), groups, vote
        self.width = trees[0].leaf_values.shape[1]
        self.trees = <Tree*>reserve(self.keep, self.n_trees * sizeof(Tree))
        self.leaves = <const double**>reserve(self.keep, self.n_trees * sizeof(void*))
        for index, tree in enumerate(trees):
            self.trees[index] = view_tree(tree)
            self.leaves[index] = <double*>data_of(tree.leaf_values, cnp.NPY_FLOAT64, 1)

    def sums(self, double[:, ::1] X, intp feature, const double[::1] values, weight):
        """The sums over the trees, by row, score and point. The feature's cells are overwritten.

        `values` rise, with any NaN last. With a `weight` for each row, the rows are summed too.
        """
        cdef list keep = []
        cdef intp index, i, count = len(values), n = X.shape[0]
        cdef const double* weights = <double*>data_of(weight, cnp.NPY_FLOAT64, n)
        out = np.zeros((n if weight is None else 1, self.groups * self.width, count + 1))
        cdef double[:, :, ::1] sums = out
        cdef Grid grid = Grid(
            feature, count, count - np.isnan(values).sum(), &values[0],
            <int32_t*>reserve(keep, count * sizeof(int32_t)),
            <int32_t*>reserve(keep, count * sizeof(int32_t)), True,
            <Group*>reserve(keep, (count + 1) * sizeof(Group)),
        )
        with nogil:
            for index in range(self.n_trees):
                for i in range(n):
                    add_row(
                        &self.trees[index], self.leaves[index], self.width, self.vote, &grid,
                        &X[i, 0], 1 if weights == NULL else weights[i],
                        &sums[i if weights == NULL else 0, index % self.groups * self.width, 0],
                    )
        return out[:, :, :count] + out[:, :, count:]
