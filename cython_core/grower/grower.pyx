"""The grower as Python sees it: the memory for one tree at a time, and the call that grows it."""

import numpy as np

from .node_arrays import NODE, SURROGATE

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from common.base cimport data_of, find_sorters, intp, reserve
from common.columns cimport view_columns
from grower.children cimport new_open_node
from grower.flatten cimport TreeArrays, flatten
from grower.schedule cimport Schedule, grow_tree
from grower.state cimport (
    MAX_SUBSET_LEVELS, NEWTON, PADDING, BinRange, Context, GradientPair, GrowingNode, OpenNode,
    Split, ThreadScratch, allocate, new_block,
)
from splitters.level_histogram cimport SPARSE_STRIDE, SUMS
from splitters.oblique_fit cimport SAMPLE, VECTORS
from threads.task_queue cimport queue_of
from tree.nodes cimport Node, Surrogate

cnp.import_array()


cdef class Grower:
    """Grows one tree after another on prepared columns. One call at a time.

    A node's splits come from `bins` if given; or else from lists sorted on demand by `ranks`;
    or else from carried lists. With `consume`, those overwrite `prepared.order`.
    """

    cdef Context context
    cdef Schedule schedule
    cdef list keep
    cdef list inputs
    cdef double* slot_weights
    cdef readonly object rows  # after `grow`: the tree's rows, leaf by leaf

    def __init__(self, prepared, settings, intp n_classes, pool, *, ranks=None, bins=None,
                 bint consume=False):
        cdef Context* context = &self.context
        cdef intp n = prepared.n_rows, width = len(prepared.n_levels), thread
        pool.hold(self)
        self.keep = [prepared, pool, ranks, bins]
        context.settings = settings
        context.queue, context.sorters = queue_of(pool), find_sorters()
        context.n_rows, context.n_features, context.n_classes = n, width, n_classes
        self.view_data(prepared)
        if bins is not None:
            self.view_bins(bins)
        elif ranks is not None:
            context.ranks = <uint32_t*>data_of(ranks, cnp.NPY_UINT32, n * width)
        else:
            self.reserve_lists(consume)
        self.reserve_slots()
        context.scratches = <ThreadScratch*>self.take(
            context.queue.threads * sizeof(ThreadScratch), True
        )
        for thread in range(context.queue.threads):
            self.reserve_scratch(&context.scratches[thread], thread, prepared.n_levels.max() + 2)

    cdef void* take(self, intp size, bint zeroed=False) except NULL:
        """Pages that are never touched cost nothing, so each buffer is sized for the worst case."""
        return reserve(self.keep, size, zeroed)

    cdef view_data(self, prepared):
        cdef Context* context = &self.context
        cdef intp feature, width = context.n_features
        context.columns = view_columns(prepared.columns, width, self.keep)
        context.n_levels = <int32_t*>data_of(prepared.n_levels, cnp.NPY_INT32, width)
        context.combinable = <uint8_t*>data_of(prepared.combinable, cnp.NPY_BOOL, width)
        context.order = <uint32_t*>data_of(prepared.order, cnp.NPY_UINT32, context.n_rows * width)
        context.sizes = <int32_t*>data_of(prepared.sizes, cnp.NPY_INT32, 3 * width)
        context.lowest = <double*>data_of(prepared.lowest, cnp.NPY_FLOAT64, width)
        context.fill = <double*>data_of(prepared.fill, cnp.NPY_FLOAT64, width)
        context.plain = not (prepared.codes or prepared.sizes[:, 1].any())
        context.codes = <const int32_t**>self.take(width * sizeof(void*))
        for feature, codes in prepared.codes.items():
            context.codes[feature] = <int32_t*>data_of(codes, cnp.NPY_INT32, context.n_rows)

    cdef view_bins(self, bins):
        cdef Context* context = &self.context
        context.n_bin_columns, context.n_bins = len(bins.columns), bins.starts.max()
        context.wide_bins = bins.columns.itemsize == 2
        cdef int type = cnp.NPY_UINT16 if context.wide_bins else cnp.NPY_UINT8
        if bins.row_starts is None:
            context.bin_rows = data_of(bins.rows, type, context.n_rows * context.n_bin_columns)
        else:
            context.bin_row_starts = <int64_t*>data_of(
                bins.row_starts, cnp.NPY_INT64, context.n_rows + 1
            )
            context.bin_rows = data_of(bins.rows, cnp.NPY_UINT32, bins.row_starts.max())
        context.bin_columns = data_of(bins.columns, type, context.n_rows * context.n_bin_columns)
        context.bin_starts = <int32_t*>data_of(
            bins.starts, cnp.NPY_INT32, context.n_bin_columns + 1
        )
        context.bin_ranges = <BinRange*>data_of(bins.ranges, cnp.NPY_INT32, 4 * context.n_features)
        context.bin_edges = <double*>data_of(bins.edges, cnp.NPY_FLOAT64, 2 * context.n_bins)
        context.bin_floors = <double*>data_of(bins.floors, cnp.NPY_FLOAT64, context.n_features)

    cdef reserve_lists(self, bint consume):
        cdef Context* context = &self.context
        cdef intp feature, total = 0
        cdef uint32_t* place = <uint32_t*>context.order
        context.lists = <uint32_t**>self.take(context.n_features * sizeof(void*))
        if not consume:
            for feature in range(context.n_features):
                total += context.sizes[3 * feature]
            place = <uint32_t*>self.take(total * sizeof(uint32_t))
        for feature in range(context.n_features):
            context.lists[feature] = place
            place += context.n_rows if consume else context.sizes[3 * feature]

    cdef reserve_slots(self):
        cdef Context* context = &self.context
        cdef intp n = context.n_rows + PADDING
        self.rows = np.empty(context.n_rows, np.uint32)
        context.rows = <uint32_t*>cnp.PyArray_DATA(self.rows)
        context.sides = <uint8_t*>self.take(n)
        context.moves = <uint32_t*>self.take(n * sizeof(uint32_t))
        context.slot_labels = <uint16_t*>self.take(n * sizeof(uint16_t))
        context.residuals = <double*>self.take(n * sizeof(double))
        self.slot_weights = <double*>self.take(n * sizeof(double))
        context.packed = <int32_t*>self.take(n * sizeof(int32_t))
        context.quantised = <int32_t*>self.take(n * sizeof(int32_t))
        context.quantised_weights = <int32_t*>self.take(n * sizeof(int32_t))

    cdef reserve_scratch(self, ThreadScratch* scratch, int thread, intp n_level_bins):
        cdef Context* context = &self.context
        cdef intp i, n = context.n_rows + PADDING, width = context.n_features
        cdef intp classes = context.n_classes + 2
        cdef intp cells
        scratch.thread = thread
        scratch.arena.keep = <void*>self.keep
        scratch.arena.first = new_block(&scratch.arena, 1 << 15)
        scratch.candidates = <int32_t*>self.take(width * sizeof(int32_t))
        scratch.feature_order = <int32_t*>self.take(width * sizeof(int32_t))
        scratch.swaps = <int32_t*>self.take(width * sizeof(int32_t))
        scratch.splits = <Split*>self.take(width * sizeof(Split))
        scratch.gains = <double*>self.take(width * sizeof(double))
        scratch.cells = <double*>self.take(width * sizeof(double))
        scratch.keys = <uint64_t*>self.take(n * sizeof(uint64_t))
        scratch.spare = <uint32_t*>self.take(n * sizeof(uint32_t))
        scratch.local = <int32_t*>self.take(classes * sizeof(int32_t))
        scratch.present = <int32_t*>self.take(classes * sizeof(int32_t))
        scratch.part = <double*>self.take(classes * sizeof(double))
        scratch.form = <double*>self.take(classes * sizeof(double))
        scratch.terms = <double*>self.take(classes * sizeof(double))
        scratch.counts = <double*>self.take(classes * sizeof(double))
        cells = max(
            min(n_level_bins * (SUMS + classes), context.settings.dense_cells),
            n_level_bins * SPARSE_STRIDE,
        )
        scratch.table = <double*>self.take(cells * sizeof(double), True)
        if cells < n_level_bins * (SUMS + classes):
            scratch.listed_labels = <uint16_t*>self.take(n * sizeof(uint16_t))
            scratch.listed_weights = <double*>self.take(n * sizeof(double))
        scratch.touched = <int32_t*>self.take(n_level_bins * sizeof(int32_t))
        scratch.held = <int32_t*>self.take(n_level_bins * sizeof(int32_t))
        scratch.sides = <uint8_t*>self.take(n_level_bins + context.n_bins)
        scratch.subsets = <double*>self.take((3 << MAX_SUBSET_LEVELS - 1) * sizeof(double))
        scratch.histogram = <GradientPair*>self.take(context.n_bins * sizeof(GradientPair))
        if context.ranks != NULL:
            scratch.lists = <uint32_t*>self.take(
                context.settings.max_features * n * sizeof(uint32_t)
            )
        if context.settings.use_surrogates or context.settings.oblique:
            scratch.signed_weight = <double*>self.take(n * sizeof(double))
            scratch.sample = <double*>self.take(VECTORS * SAMPLE * sizeof(double))
        for i in range(width):
            scratch.feature_order[i] = <int32_t>i
        for i in range(classes):
            scratch.local[i] = -1

    def set_targets(self, target, weights, bint integer_weights, xlogx=None, xlogx32=None):
        """Set the labels or targets, and the weights. `xlogx32` has 16 zeros before and after."""
        cdef Context* context = &self.context
        self.inputs = [target, weights, xlogx, xlogx32]
        if context.n_classes:
            context.row_labels = <int32_t*>data_of(target, cnp.NPY_INT32, context.n_rows)
        else:
            context.targets = <double*>data_of(target, cnp.NPY_FLOAT64, context.n_rows)
        context.row_weights = <double*>data_of(weights, cnp.NPY_FLOAT64, context.n_rows)
        context.slot_weights = NULL if weights is None else self.slot_weights
        context.integer_weights = integer_weights
        context.xlogx = <double*>data_of(xlogx, cnp.NPY_FLOAT64, 1)
        if xlogx32 is not None:
            context.xlogx32 = <float*>data_of(xlogx32, cnp.NPY_FLOAT32, 33) + 16

    def set_gradients(self, pairs, int count_bits, bint unit, double noise, double l2):
        """Set the gradients and hessians, as integers. With `unit`, every hessian is 1."""
        cdef Context* context = &self.context
        self.inputs = [pairs]
        context.pairs = <GradientPair*>data_of(pairs, cnp.NPY_INT64, 2 * context.n_rows)
        context.slot_weights = NULL if unit else self.slot_weights
        context.count_bits, context.noise, context.settings.l2_regularization = (
            count_bits, noise, l2
        )

    def grow(
        self, rows, uint64_t seed, intp min_samples_split, intp min_samples_leaf,
        double min_weight_leaf, double min_impurity_decrease,
    ):
        """Grow on `rows` (rising, or None for all) and return the arrays of a Tree."""
        cdef Context* context = &self.context
        cdef intp i, n = context.n_rows if rows is None else len(rows)
        cdef const uint32_t* chosen = <uint32_t*>data_of(rows, cnp.NPY_UINT32, 1)
        cdef ThreadScratch* scratch
        context.settings.min_samples_split, context.settings.min_samples_leaf = (
            min_samples_split, min_samples_leaf
        )
        context.settings.min_weight_leaf, context.settings.min_impurity_decrease = (
            min_weight_leaf, min_impurity_decrease
        )
        for i in range(context.queue.threads):
            scratch = &context.scratches[i]
            scratch.arena.current, scratch.arena.used, scratch.unused = (
                scratch.arena.first, 64, NULL
            )
            scratch.n_splits = scratch.n_levels = scratch.n_terms = scratch.n_surrogates = 0
            scratch.rows_done = scratch.n_unread = scratch.n_subsets = 0
        cdef GrowingNode* growing = <GrowingNode*>allocate(
            &context.scratches.arena, sizeof(GrowingNode)
        )
        cdef OpenNode* root = new_open_node(context, context.scratches)
        root.growing, root.start, root.depth, root.seed, root.stats.n = growing, 0, 0, seed, n
        context.queue.done, context.queue.total = 0, n
        with nogil:
            if chosen != NULL:
                memcpy(context.rows, chosen, n * sizeof(uint32_t))
            else:
                for i in range(n):
                    context.rows[i] = <uint32_t>i
            grow_tree(&self.schedule, context, root)
        return self.collect(growing)

    cdef dict collect(self, GrowingNode* root):
        cdef Context* context = &self.context
        cdef intp thread, leaves = 1, n_subsets = 0, n_levels = 0, n_terms = 0, n_surrogates = 0
        for thread in range(context.queue.threads):
            leaves += context.scratches[thread].n_splits
            n_subsets += context.scratches[thread].n_subsets
            n_levels += context.scratches[thread].n_levels
            n_terms += context.scratches[thread].n_terms
            n_surrogates += context.scratches[thread].n_surrogates
        if max(n_levels, n_terms, n_surrogates) >= 2**31:
            raise MemoryError("the tree's rules exceed 2**31 entries: limit its size")
        cdef dict arrays = {
            "nodes": np.empty(2 * leaves - 1, NODE),
            "leaf_rows": np.empty(leaves, np.int32),
            "leaf_weights": np.empty(leaves),
            "leaf_values": np.zeros((leaves, max(context.n_classes, 1))),
            "leaf_variances": np.empty(0 if context.n_classes else leaves),
            "levels": np.empty(n_levels, np.int32),
            "terms": np.empty(n_terms),
            "surrogates": np.empty(n_surrogates, SURROGATE),
            "surrogate_start": np.empty(2 * leaves if n_surrogates else 0, np.int32),
            "charges": np.empty(n_subsets),
        }
        cdef TreeArrays flat = TreeArrays(
            <Node*>cnp.PyArray_DATA(arrays["nodes"]),
            <int32_t*>cnp.PyArray_DATA(arrays["leaf_rows"]),
            <double*>cnp.PyArray_DATA(arrays["leaf_weights"]),
            <double*>cnp.PyArray_DATA(arrays["leaf_values"]),
            <double*>cnp.PyArray_DATA(arrays["leaf_variances"]),
            <int32_t*>cnp.PyArray_DATA(arrays["levels"]),
            <double*>cnp.PyArray_DATA(arrays["terms"]),
            <Surrogate*>cnp.PyArray_DATA(arrays["surrogates"]),
            <int32_t*>cnp.PyArray_DATA(arrays["surrogate_start"]),
            <double*>cnp.PyArray_DATA(arrays["charges"]),
            0, 0, 0, 0, 0, 0, 0,
        )
        if not n_surrogates:
            flat.surrogate_start = NULL
        with nogil:
            flatten(context, &flat, root)
        # Rules were also made for splits that lost to an oblique one or were never carried out.
        for name, size in (
            ("levels", flat.n_levels), ("terms", flat.n_terms), ("surrogates", flat.n_surrogates),
            ("charges", flat.n_subsets),
        ):
            if size < len(arrays[name]):
                arrays[name] = arrays[name][:size].copy()
        if context.settings.criterion == NEWTON:
            arrays["leaf_variances"][:] = 0
        return arrays
