"""What shuffling each feature costs one tree, re-routing only the rows that meet the feature."""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from common.base cimport intp
from criteria.row_loss cimport find_loss, quantity_loss
from tree.nodes cimport (
    FEATURE, Node, Tree, child_for, count_features, feature_at, leaf_for, payload_of, view_tree,
)

cnp.import_array()

# The features on one row's path, each with the first node that looks at it.
cdef struct Path:
    int32_t* first  # per feature; -1 if it is not on the path
    int32_t* features
    intp count


cdef inline void meet(Path* path, intp feature, intp at) noexcept nogil:
    if path.first[feature] < 0:
        path.first[feature], path.features[path.count] = <int32_t>at, <int32_t>feature
        path.count += 1


cdef inline intp follow(const Tree* tree, const double* row, Path* path) noexcept nogil:
    cdef intp j, at = 0
    cdef const Node* node
    path.count = 0
    while tree.nodes[at].skip >= 0:
        node = &tree.nodes[at]
        for j in range(count_features(tree, node)):
            meet(path, feature_at(tree, node, j), at)
        if tree.surrogate_start != NULL:
            for j in range(tree.surrogate_start[at], tree.surrogate_start[at + 1]):
                meet(path, tree.surrogates[j].rule.code & FEATURE, at)
        at = child_for(tree, at, row)
    return at


cdef inline double loss_of(const double* leaf, double target, int loss) noexcept nogil:
    return leaf[<intp>target] if loss < 0 else quantity_loss(loss, target, leaf[0], 1, 1)


def shuffled_losses(
    model, const double[:, ::1] leaves, const double[:, ::1] X, const double[::1] target,
    const double[::1] weight, const int64_t[:, ::1] donors, str loss_name,
):
    """The rise in summed loss per feature and repeat, when row i takes its value from donors[i].

    With a `loss_name`, `leaves` holds each leaf's prediction. With None it holds each leaf's loss
    for each class, and `target` is a class's number.
    """
    cdef Tree tree = view_tree(model)
    cdef intp i, j, feature, repeat, leaf, width = X.shape[1]
    cdef double[:, ::1] rise = np.zeros((width, donors.shape[1]))
    cdef double[::1] row = np.empty(width)
    cdef int32_t[::1] first = np.full(width, -1, np.int32), features = np.empty(width, np.int32)
    cdef Path path = Path(&first[0], &features[0], 0)
    cdef int loss = -1 if loss_name is None else find_loss(loss_name)
    cdef double before
    with nogil:
        for i in range(X.shape[0]):
            for feature in range(width):
                row[feature] = X[i, feature]
            leaf = payload_of(&tree.nodes[follow(&tree, &row[0], &path)])
            before = loss_of(&leaves[leaf, 0], target[i], loss)
            for j in range(path.count):
                feature = features[j]
                for repeat in range(donors.shape[1]):
                    row[feature] = X[donors[i, repeat], feature]
                    leaf = payload_of(&tree.nodes[leaf_for(&tree, first[feature], &row[0])])
                    rise[feature, repeat] += weight[i] * (
                        loss_of(&leaves[leaf, 0], target[i], loss) - before
                    )
                row[feature], first[feature] = X[i, feature], -1
    return rise.base
