# What the grower knows: one Job per tree, one Worker per thread, one Work per open node.
#
# A node owns the slots start ... start + n of every per-slot array. Rows move to new slots at
# each split and the sorted lists name slots, not rows, so a node reads only its own memory.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from common.base cimport IS_CHECKED, Sorters, intp, reserve
from common.columns cimport Column
from common.heap cimport Item
from common.sorted_list cimport Span
from threads.task_queue cimport Board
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
# Job.count_bits of `weight` count rows.
cdef struct Pair:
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

cdef struct Totals:
    intp n
    double weight
    double sum        # of residuals
    double impurity   # times weight: half the Gini, nats, errors or squares
    double tolerance  # gains closer than this are tied
    double* counts    # the weight of each class present
    intp n_present
    bint by_moments   # gains come from (weight, sum) and not from `counts`

# A feature's best split: the first `position` entries, bins or ordered levels go right.
cdef struct Offer:
    double gain       # in the unit of Totals.impurity; -inf if there is none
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

cdef struct Standin:  # a surrogate, in a list from the best down
    Node rule
    void* table
    double agreement
    double adjusted
    Standin* next

cdef struct Branch:
    Sprout* children
    Standin* standins

cdef struct Leaf:  # with two classes, it holds their weights instead
    double weight
    double impurity

cdef union Growth:
    Branch branch
    Leaf leaf

# A node while the tree grows. In a leaf `rule` holds the value and minus the number of rows;
# in a subset or oblique split its threshold holds the address of the rule's table.
cdef struct Sprout:
    Node rule
    Growth growth

cdef struct Work:
    Item item
    Sprout* sprout
    intp start
    intp depth
    uint64_t seed
    Totals totals
    double value      # the node's mean, or its Newton step
    Offer best
    uint32_t[2] beside  # the rows on either side of the threshold, until it has been read
    Span* spans       # per feature
    Pair* tally       # per bin
    Work* next        # in a stack or free list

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

cdef struct Worker:
    int thread
    Arena arena
    Work* unused
    intp n_splits, n_subsets, n_levels, n_terms, n_standins  # at least what it added to the tree
    intp effort       # cells visited since the last check_in
    intp rows_done
    double bar        # the best exact gain that this worker has found in the current node
    int32_t* turns    # features, in the order in which the current node tries them
    int32_t* deck     # 0, 1, 2 ... between nodes
    int32_t* swaps
    Offer* offers     # per turn
    double* gains     # per turn: the offer's gain, or the screen's estimate of it
    uint32_t* lists   # per turn, when lists are built on demand
    uint64_t* keys
    uint32_t* spare
    double* lean      # per slot, for surrogates and oblique splits
    int32_t* local    # per class: its number among those present, or -1
    int32_t* present
    double* part      # four vectors per class
    double* form
    double* terms
    double* counts
    double* table     # per level: see level_histogram.pxd. Zero between uses.
    uint16_t* listed_labels  # per slot, for a sparse tally
    double* listed_weights
    int32_t* touched
    int32_t* held     # the lines of its latest subset offer, as that offer ordered them
    intp n_held, held_feature
    uint8_t* sides    # per line of `table`, or per bin of a column
    double* subsets
    double* cells     # per feature: one row's values
    double* sample    # for oblique splits
    Pair* tally
    Unread[UNREAD] unread
    intp n_unread
    char[64] gap      # keeps workers off each other's cache lines

cdef struct Settings:
    int criterion
    bint gain_ratio
    bint oblique
    bint surrogate    # missing="surrogate"
    bint shuffle      # ties between features go by the seed
    intp max_surrogates
    intp max_depth
    intp max_leaves   # 0: no limit
    intp max_features
    intp min_split
    intp min_leaf
    double min_weight
    double min_gain
    double l2
    double level_penalty    # see level_penalty.pxd
    intp dense_cells        # the largest tally of levels by classes that is not sparse
    double level_smoothing  # rows' worth of weight that pulls a level towards the node
    intp condensed_rows     # from this size a node's moves outgrow the cache
    intp shared_cells       # nodes of fewer cells are not worth a second thread

cdef struct Job:
    Settings settings
    Board* board
    Sorters sorters
    Worker* workers
    intp n_rows, n_features, n_classes
    bint plain              # no feature is categorical or has gaps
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
    const void* bin_columns  # set when nodes are tallied by bin
    const void* bin_rows    # the same, row by row
    const int64_t* bin_row_starts  # if set, those list only the places in a tally that are not 0's
    bint wide_bins          # those hold 16 bits a cell, not 8
    const int32_t* bin_starts  # per column, and one more: where its bins begin in a tally
    const BinRange* bin_ranges
    const double* bin_edges   # per bin: its lowest and highest value
    const double* bin_floors  # per feature: the highest value that has no bin
    intp n_bin_columns, n_bins
    # Per row
    const int32_t* labels
    const double* targets
    const double* weights   # NULL: all 1
    int32_t* packed         # see measure.is_packed
    const Pair* pairs
    int count_bits
    double noise            # Newton: the squared gradient per unit of hessian
    bint whole              # the weights are small whole numbers
    const double* xlogx     # per whole number up to the total weight, or NULL
    const float* xlogx32
    # Per slot
    uint32_t* rows
    uint8_t* side
    uint32_t* move
    uint16_t* label
    double* residual        # times the weight
    double* weight          # NULL: all 1
    int32_t* rough           # for the screen
    int32_t* rough_weight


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


cdef inline const double* weights_of(const Job* job, const Work* work) noexcept nogil:
    return NULL if job.weight == NULL else job.weight + work.start
