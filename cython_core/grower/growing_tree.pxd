# The tree while it grows: linked nodes in the threads' arenas, until flatten.pxd writes them out.

from libc.stdint cimport int32_t, uint32_t

from tree.nodes cimport Node, Oblique

cdef struct Subset:
    int32_t* levels  # as nodes.subset_side reads them
    double charged

cdef union Test:  # by the node's code
    double threshold
    Subset* subset
    Oblique* oblique

cdef struct GrowingSurrogate:  # in a list from the best down
    Node rule
    int32_t* levels
    double agreement
    double adjusted
    GrowingSurrogate* next

cdef struct Branch:
    Test test
    GrowingNode* children  # two; and where inner nodes are stored, then this one as a leaf
    GrowingSurrogate* surrogates

cdef struct Leaf:
    double value
    double weight
    double impurity

cdef union Content:
    Branch branch
    Leaf leaf
    double[2] class_weights  # a leaf, where there are two classes

cdef struct GrowingNode:
    int32_t leaf_rows  # 0 in a branch
    uint32_t code      # as in nodes.Node
    Content content
