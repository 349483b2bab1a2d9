# What the grower knows: a Context per tree, a ThreadScratch per thread, and its OpenNodes.
#
# A node owns the slots start ... start + n of every per-slot array. Rows move to new slots at
# each split and the sorted lists name slots, not rows, so a node reads only its own memory.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from common.base cimport IS_CHECKED, Sorters, intp, reserve
from common.columns cimport Column
from common.heap cimport Item
from common.sorted_list cimport Span
from threads.task_queue cimport TaskQueue
from tree.nodes cimport Node

cdef enum:
    GINI, ENTROPY, MISCLASSIFICATION, SQUARED_ERROR, NEWTON

cdef enum:
    # From one byte column's bins to the next's. At 256, or 4 KiB, every column's busiest bins
    # would compete for the same few places in the cache.
    BIN_STRIDE = 268
    MAX_SUBSET_LEVELS = 12
    UNREAD = 64          # thresholds that are read from the table at a time
    PADDING = 128        # slots that the vector kernels may read past a node's end

# A row's gradient and hessian as integers, so that sums are exact in any order. The low
# Context.count_bits of `weight` count rows.
cdef struct GradientPair:
    int64_t sum
    int64_t weight

# Where a feature lies in the bin matrix. Its bins run from the missing one, then the highest
# values, down; its lowest value has none, so features that are rarely above it share a column.
cdef struct BinRange:
    int32_t column  # -1: not binned
    int32_t first
    int32_t count
    int32_t missing

ctypedef fused Bin:
    uint8_t
    uint16_t

cdef struct Statistics:
    intp n
    double weight
    double sum        # of residuals
    double impurity   # times weight: half the Gini, nats, errors or squares
    double tolerance  # gains closer than this are tied
    double* counts    # the weight of each class present
    intp n_present
    bint by_moments   # gains come from (weight, sum) and not from `counts`

# A feature's best split: the first `position` entries, bins or ordered levels go right.
cdef struct Split:
    double gain       # in the unit of Statistics.impurity; -inf if there is none
    double weight     # of the right side
    double sum
    double rest       # the weight of the left side
    double spread     # for gain ratio: the entropy of a categorical feature's level sizes
    double charged    # the share of a subset's gain that its levels cost; `gain` is the rest
    intp position
    bint missing_left

cdef struct Subset:
    int32_t* levels
    double charged

cdef struct GrowingSurrogate:  # a surrogate, in a list from the best down
    Node rule
    void* table
    double agreement
    double adjusted
    GrowingSurrogate* next

cdef struct Branch:
    GrowingNode* children
    GrowingSurrogate* surrogates

cdef struct Leaf:  # with two classes, it holds their weights instead
    double weight
    double impurity

cdef union Growth:
    Branch branch
    Leaf leaf

# A node while the tree grows. In a leaf `rule` holds the value and minus the number of rows;
# in a subset or oblique split its threshold holds the address of the rule's table.
cdef struct GrowingNode:
    Node rule
    Growth growth

cdef struct OpenNode:
    Item item
    GrowingNode* growing
    intp start
    intp depth
    uint64_t seed
    Statistics stats
    double value      # the node's mean, or its Newton step
    Split best
    uint32_t[2] beside  # the rows on either side of the threshold, until it has been read
    Span* spans       # per feature
    GradientPair* histogram       # per bin
    OpenNode* next        # in a stack or free list

cdef struct Unread:  # a rule whose threshold lies between the values of two rows
    Node* rule
    uint32_t[2] beside

cdef struct Block:
    Block* next
    intp size

cdef struct Arena:
    Block* first
    Block* current
    intp used
    void* keep        # the Python list that owns the blocks

cdef struct ThreadScratch:
    int thread
    Arena arena
    OpenNode* unused
    intp n_splits, n_subsets, n_levels, n_terms, n_surrogates  # at least what it added to the tree
    intp effort       # cells visited since the last poll_interrupts
    intp rows_done
    double min_gain   # the best exact gain that this thread has found in the current node
    int32_t* candidates    # features, in the order in which the current node tries them
    int32_t* feature_order     # 0, 1, 2 ... between nodes
    int32_t* swaps
    Split* splits     # per candidate
    double* gains     # per candidate: the split's gain, or an estimate of it
    uint32_t* lists   # per candidate, when lists are built on demand
    uint64_t* keys
    uint32_t* spare
    double* signed_weight      # per slot, for surrogates and oblique splits
    int32_t* local    # per class: its number among those present, or -1
    int32_t* present
    double* part      # four vectors per class
    double* form
    double* terms
    double* counts
    double* table     # per level: see level_histogram.pxd. Zero between uses.
    uint16_t* listed_labels  # per slot, for a sparse histogram
    double* listed_weights
    int32_t* touched
    int32_t* held     # the bins of its latest subset split, as that split ordered them
    intp n_held, held_feature
    uint8_t* sides    # per bin of `table`, or per bin of a column
    double* subsets
    double* cells     # per feature: one row's values
    double* sample    # for oblique splits
    GradientPair* histogram
    Unread[UNREAD] unread
    intp n_unread
    char[64] padding  # keeps threads off each other's cache lines

cdef struct Settings:
    int criterion
    bint gain_ratio
    bint oblique
    bint use_surrogates  # missing="surrogate"
    bint shuffle      # ties between features go by the seed
    intp max_surrogates
    intp max_depth
    intp max_leaf_nodes   # 0: no limit
    intp max_features
    intp min_samples_split
    intp min_samples_leaf
    double min_weight_leaf
    double min_impurity_decrease
    double l2_regularization
    double level_penalty    # see level_penalty.pxd
    intp dense_cells        # the largest histogram of levels by classes that is not sparse
    double level_smoothing  # rows' worth of weight that pulls a level towards the node
    intp condensed_rows     # from this size a node's moves outgrow the cache
    intp shared_cells       # nodes of fewer cells are not worth a second thread

cdef struct Context:
    Settings settings
    TaskQueue* queue
    Sorters sorters
    ThreadScratch* scratches
    intp n_rows, n_features, n_classes
    bint plain              # no feature is categorical or has missing values
    const Column* columns
    const int32_t* n_levels
    const int32_t** codes   # per categorical feature; -1 is missing
    const uint8_t* combinable  # whether an oblique split may use the feature
    const double* lowest
    const double* fill      # what missing values were replaced by, or NULL
    const uint32_t* order
    const int32_t* sizes
    const uint32_t* ranks   # set when lists are built on demand
    uint32_t** lists        # set when they are carried from node to node
    const void* bin_columns  # set when nodes are counted by bin
    const void* bin_rows    # the same, row by row
    const int64_t* bin_row_starts  # if set, those list a histogram's places, but not bin 0's
    bint wide_bins          # those hold 16 bits a cell, not 8
    const int32_t* bin_starts  # per column, and one more: where its bins begin in a histogram
    const BinRange* bin_ranges
    const double* bin_edges   # per bin: its lowest and highest value
    const double* bin_floors  # per feature: the highest value that has no bin
    intp n_bin_columns, n_bins
    # Per row
    const int32_t* row_labels
    const double* targets
    const double* row_weights  # NULL: all 1
    int32_t* packed         # see measure.is_packed
    const GradientPair* pairs
    int count_bits
    double noise            # Newton: the squared gradient per unit of hessian
    bint integer_weights              # the weights are small whole numbers
    const double* xlogx     # per whole number up to the total weight, or NULL
    const float* xlogx32
    # Per slot
    uint32_t* rows
    uint8_t* sides
    uint32_t* moves
    uint16_t* slot_labels
    double* residuals       # times the weight
    double* slot_weights      # NULL: all 1
    int32_t* quantised  # for gain_estimate.pxd
    int32_t* quantised_weights


cdef inline Block* new_block(Arena* arena, intp size) except NULL with gil:
    cdef Block* block = <Block*>reserve(<list>arena.keep, size)
    block.next, block.size = NULL, size
    return block


cdef inline void* allocate(Arena* arena, intp size) except NULL nogil:
    """Memory that lasts until the next tree begins, which uses the same blocks again."""
    cdef intp room
    size = (size + 15) & ~15
    while arena.used + size > arena.current.size:
        if arena.current.next == NULL:
            room = 0 if IS_CHECKED else min(4 * arena.current.size, 1 << 22)
            arena.current.next = new_block(arena, 64 + max(size, room))
        arena.current, arena.used = arena.current.next, 64
    arena.used += size
    return <char*>arena.current + arena.used - size


cdef inline double weight_at(const double* weights, intp slot) noexcept nogil:
    return 1.0 if weights == NULL else weights[slot]


# A hot loop takes a pointer to Weight, and is compiled once for doubles and once for no weights.
cdef struct Unit:
    char nothing

ctypedef fused Weight:
    double
    Unit


cdef inline double weigh(const Weight* weights, intp slot) noexcept nogil:
    if Weight is Unit:
        return 1.0
    else:
        return weights[slot]


cdef inline const double* weights_of(const Context* context, const OpenNode* node) noexcept nogil:
    return NULL if context.slot_weights == NULL else context.slot_weights + node.start
