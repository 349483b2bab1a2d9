# What the grower knows: a Context per tree, a ThreadScratch per thread, and its OpenNodes.

from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from common.arena cimport Arena
from common.base cimport intp
from common.columns cimport Column
from common.heap cimport Item
from common.sorted_list cimport Span
from common.sorting cimport Sorter
from criteria.criterion cimport Criterion
from criteria.statistics cimport ClassVectors, GradientPair, Slots, Statistics, Targets
from grower.growing_tree cimport GrowingNode
from prepare.bins cimport Bins
from splitters.split cimport LeafLimits, Split
from threads.task_queue cimport TaskQueue

cdef enum:
    MAX_SUBSET_LEVELS = 12
    LARGE_NODE = 100000  # rows, above which a node polls for interrupts after each feature
    PADDING = 128        # slots that the vector kernels may read past a node's end

cdef struct Settings:
    bint gain_ratio
    bint oblique
    bint use_surrogates     # missing="surrogate"
    bint shuffle            # ties between features go by the seed
    intp max_surrogates
    intp max_depth
    intp max_leaf_nodes     # 0: no limit
    intp max_features
    intp min_samples_split
    LeafLimits limits
    double min_impurity_decrease
    double level_penalty    # see level_penalty.pxd
    double level_smoothing  # rows' worth of weight that pulls a level towards the node
    intp dense_cells        # the largest histogram of levels by classes that is not sparse
    intp histogram_rows     # a smaller node keeps none: see small_histogram.pxd
    intp condensed_rows     # from this size a node's moves outgrow the cache
    intp shared_cells       # nodes of fewer cells are not worth a second thread

# The columns, as src/sapwood/tree/presort.py has prepared them.
cdef struct Features:
    intp count
    intp n_rows
    bint plain                 # none is categorical or has missing values
    const Column* columns
    const int32_t* n_levels
    const int32_t** codes      # per categorical feature; -1 is missing
    const uint8_t* combinable  # whether an oblique split may use the feature
    const int8_t* directions   # of monotone constraints: +1, 0 or -1
    bint constrained           # any of those is not 0
    const double* lowest
    const double* fill         # what missing values were replaced by, or NULL
    const uint32_t* order
    const int32_t* sizes
    const uint32_t* ranks      # set when lists are built on demand
    uint32_t** lists           # set when they are carried from node to node

# A node that is still to be split or closed.
cdef struct OpenNode:
    Item item
    GrowingNode* growing
    intp start               # its first slot
    Slots slots
    intp depth
    uint64_t seed
    Statistics stats
    Split best
    uint32_t[2] beside       # the rows on either side of the threshold, until it has been read
    Span* spans              # per feature
    GradientPair* histogram  # per bin
    intp column              # with a store: that of its split, and the side of each bin
    uint8_t* bin_sides
    OpenNode* next           # in a stack or free list

cdef struct Unread:  # a split whose threshold lies between the values of two rows
    GrowingNode* growing
    uint32_t[2] beside
    Unread* next     # of the same feature

cdef struct Match:  # of a surrogate with the split
    double agreeing  # weight
    intp position
    bint reversed

cdef struct ThreadScratch:
    int thread
    Arena arena
    OpenNode* unused
    intp n_splits, n_subsets, n_levels, n_terms, n_surrogates  # at least what it added to the tree
    intp effort              # cells visited since the last poll_interrupts
    intp rows_done
    double min_gain          # the best exact gain that this thread has found in the current node
    ClassVectors vectors
    # Per feature
    int32_t* feature_order   # 0, 1, 2 ... between nodes
    int32_t* swaps
    double* cells            # one row's values
    Match* matches
    # Per candidate: the features, in the order in which the current node tries them
    int32_t* candidates
    Split* splits
    double* gains            # the split's gain, or an estimate of it
    uint32_t* lists          # when lists are built on demand
    # Per slot
    uint64_t* keys
    uint32_t* spare
    double* signed_weights   # for surrogates
    double* projection       # for oblique splits
    uint16_t* listed_labels  # for a sparse histogram
    double* listed_weights
    # Per level: see level_histogram.pxd
    double* table            # zero between uses
    int32_t* touched
    int32_t* held            # the bins of its latest subset split, as that split ordered them
    intp n_held, held_feature
    uint8_t* sides           # per bin of `table`, or per bin of a column
    double* subsets
    double* sample           # for oblique splits
    GradientPair* histogram
    # Per bin of one feature: see small_histogram.pxd
    GradientPair* column_pairs  # zero between uses
    uint8_t* column_used        # likewise
    GradientPair* listed_pairs
    int32_t* listed_bins
    # See apply_split.read_thresholds
    Unread* unread
    Unread** latest_unread      # per feature
    intp n_unread, most_unread
    char[64] padding         # keeps threads off each other's cache lines

cdef struct Context:
    Settings settings
    Criterion criterion
    Features features
    Bins bins
    Targets targets
    Slots slots
    Sorter sorter
    TaskQueue* queue
    ThreadScratch* scratches
    void* store  # NULL unless the rows lie elsewhere: see remote.pxd


cdef inline bint has_histogram(const Context* context, const OpenNode* node) noexcept nogil:
    return context.bins.columns != NULL and node.stats.n >= context.settings.histogram_rows


cdef inline Statistics copy_statistics(const OpenNode* node, ThreadScratch* scratch) noexcept nogil:
    """A copy from which rows may be subtracted, with `update_impurity` to follow."""
    cdef Statistics stats = node.stats
    cdef intp k
    stats.counts = scratch.vectors.counts
    for k in range(stats.n_present):
        stats.counts[k] = node.stats.counts[k]
    return stats


cdef inline void update_impurity(const Context* context, Statistics* stats) noexcept nogil:
    """Only gains by class depend on it."""
    if not stats.by_moments:
        stats.impurity = context.criterion.impurity(
            &context.targets, stats.counts, stats.n_present, stats.weight
        )
