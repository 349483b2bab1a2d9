"""The grower as Python sees it: the memory for one tree at a time, and the call that grows it."""

import numpy as np

from . import tuning
from .node_arrays import NODE, SURROGATE

cimport numpy as cnp
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from common.arena cimport allocate, new_block, rewind
from common.base cimport data_of, intp, reserve
from common.columns cimport view_columns
from common.sorting cimport find_sorter
from criteria.criterion cimport ranks_rows
from criteria.registry cimport find_criterion
from criteria.statistics cimport GradientPair, Ranked, Slots, slots_from
from grower.apply_split cimport mark_by_bin
from grower.children cimport new_open_node, start_root
from grower.flatten cimport TreeArrays, Waiting, flatten
from grower.growing_tree cimport GrowingNode, GrowingSurrogate
from grower.partition cimport move_rows
from grower.schedule cimport Schedule, grow_tree
from grower.state cimport (
    MAX_SUBSET_LEVELS, PADDING, Context, Match, OpenNode, ThreadScratch, Unread,
)
from prepare.bins cimport BIN_STRIDE, BinRange
from splitters.competing cimport Competitor, find_competitors, surrogates_for
from splitters.histogram cimport build_histogram
from splitters.level_histogram cimport SPARSE_STRIDE, SUMS
from splitters.oblique_fit cimport SAMPLE, VECTORS
from splitters.split cimport LeafLimits, Split
from threads.task_queue cimport queue_of
from tree.nodes cimport Node, Surrogate

cnp.import_array()


cdef tuple as_tuple(Node rule, const int32_t* levels):
    cdef intp j
    entries = [levels[j + 1] for j in range(0 if levels == NULL else levels[0])]
    return rule.threshold, rule.code, entries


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
    cdef intp table_rows       # with any that lie elsewhere
    cdef readonly object rows  # after `grow`: the tree's rows, leaf by leaf

    def __init__(
        self, prepared, str criterion, settings, intp n_classes, pool, *, ranks=None, bins=None,
        directions=None, bint consume=False,
    ):
        cdef Context* context = &self.context
        cdef intp n = prepared.n_rows, width = len(prepared.n_levels), thread
        pool.hold(self)
        self.keep = [prepared, pool, ranks, bins, directions]
        context.settings, context.criterion = settings, find_criterion(criterion)
        context.queue, context.sorter = queue_of(pool), find_sorter(tuning.numpy_sorts)
        context.features.n_rows, context.features.count = n, width
        context.targets.n_rows, context.targets.n_classes = n, n_classes
        self.table_rows = n
        self.view_data(prepared)
        context.features.constrained = directions is not None
        context.features.directions = <int8_t*>(
            self.take(width, True) if directions is None
            else data_of(directions, cnp.NPY_INT8, width)
        )
        if bins is not None:
            self.view_bins(bins)
        elif ranks is not None:
            context.features.ranks = <uint32_t*>data_of(ranks, cnp.NPY_UINT32, n * width)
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
        cdef intp feature, width = context.features.count
        context.features.columns = view_columns(prepared.columns, width, self.keep)
        context.features.n_levels = <int32_t*>data_of(prepared.n_levels, cnp.NPY_INT32, width)
        context.features.combinable = <uint8_t*>data_of(prepared.combinable, cnp.NPY_BOOL, width)
        context.features.order = <uint32_t*>data_of(
            prepared.order, cnp.NPY_UINT32, context.features.n_rows * width
        )
        context.features.sizes = <int32_t*>data_of(prepared.sizes, cnp.NPY_INT32, 3 * width)
        context.features.lowest = <double*>data_of(prepared.lowest, cnp.NPY_FLOAT64, width)
        context.features.fill = <double*>data_of(prepared.fill, cnp.NPY_FLOAT64, width)
        context.features.plain = not (prepared.codes or prepared.sizes[:, 1].any())
        context.features.codes = <const int32_t**>self.take(width * sizeof(void*))
        for feature, codes in prepared.codes.items():
            context.features.codes[feature] = <int32_t*>data_of(
                codes, cnp.NPY_INT32, context.features.n_rows
            )

    cdef view_bins(self, bins):
        cdef Context* context = &self.context
        context.bins.n_columns, context.bins.count = len(bins.columns), bins.starts.max()
        context.bins.relieve = context.queue.relieve
        context.bins.wide = bins.columns.itemsize == 2
        context.bins.even = context.bins.count == context.bins.n_columns * BIN_STRIDE
        cdef int type = cnp.NPY_UINT16 if context.bins.wide else cnp.NPY_UINT8
        if bins.row_starts is None:
            context.bins.rows = data_of(
                bins.rows, type, context.features.n_rows * context.bins.n_columns
            )
        else:
            context.bins.row_starts = <int64_t*>data_of(
                bins.row_starts, cnp.NPY_INT64, context.features.n_rows + 1
            )
            context.bins.rows = data_of(bins.rows, cnp.NPY_UINT32, bins.row_starts.max())
        context.bins.columns = data_of(
            bins.columns, type, context.features.n_rows * context.bins.n_columns
        )
        context.bins.starts = <int32_t*>data_of(
            bins.starts, cnp.NPY_INT32, context.bins.n_columns + 1
        )
        context.bins.ranges = <BinRange*>data_of(
            bins.ranges, cnp.NPY_INT32, 4 * context.features.count
        )
        context.bins.edges = <double*>data_of(bins.edges, cnp.NPY_FLOAT64, 2 * context.bins.count)
        context.bins.floors = <double*>data_of(bins.floors, cnp.NPY_FLOAT64, context.features.count)

    cdef reserve_lists(self, bint consume):
        cdef Context* context = &self.context
        cdef intp feature, total = 0
        cdef uint32_t* place = <uint32_t*>context.features.order
        context.features.lists = <uint32_t**>self.take(context.features.count * sizeof(void*))
        if not consume:
            for feature in range(context.features.count):
                total += context.features.sizes[3 * feature]
            place = <uint32_t*>self.take(total * sizeof(uint32_t))
        for feature in range(context.features.count):
            context.features.lists[feature] = place
            place += context.features.n_rows if consume else context.features.sizes[3 * feature]

    cdef reserve_slots(self):
        cdef Context* context = &self.context
        cdef intp n = context.features.n_rows + PADDING
        self.rows = np.empty(context.features.n_rows, np.uint32)
        context.slots.rows = <uint32_t*>cnp.PyArray_DATA(self.rows)
        context.slots.sides = <uint8_t*>self.take(n)
        context.slots.moves = <uint32_t*>self.take(n * sizeof(uint32_t))
        context.slots.labels = <uint16_t*>self.take(n * sizeof(uint16_t))
        context.slots.residuals = <double*>self.take(n * sizeof(double))
        self.slot_weights = <double*>self.take(n * sizeof(double))
        context.targets.packed = <int32_t*>self.take(n * sizeof(int32_t))
        context.slots.quantised = <int32_t*>self.take(n * sizeof(int32_t))
        context.slots.quantised_weights = <int32_t*>self.take(n * sizeof(int32_t))
        context.slots.ranks = context.slots.quantised_weights
        if ranks_rows(&context.criterion):
            context.slots.ranked = <Ranked*>self.take(2 * n * sizeof(Ranked))

    cdef reserve_scratch(self, ThreadScratch* scratch, int thread, intp n_level_bins):
        cdef Context* context = &self.context
        cdef intp i, n = context.features.n_rows + PADDING, width = context.features.count
        cdef intp classes = context.targets.n_classes + 2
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
        scratch.most_unread = 1024 + n // 32
        scratch.unread = <Unread*>self.take(scratch.most_unread * sizeof(Unread))
        scratch.latest_unread = <Unread**>self.take(width * sizeof(void*))
        scratch.keys = <uint64_t*>self.take(n * sizeof(uint64_t))
        scratch.spare = <uint32_t*>self.take(n * sizeof(uint32_t))
        scratch.vectors.local = <int32_t*>self.take(classes * sizeof(int32_t))
        scratch.vectors.present = <int32_t*>self.take(classes * sizeof(int32_t))
        scratch.vectors.part = <double*>self.take(classes * sizeof(double))
        scratch.vectors.form = <double*>self.take(classes * sizeof(double))
        scratch.vectors.terms = <double*>self.take(classes * sizeof(double))
        scratch.vectors.counts = <double*>self.take(classes * sizeof(double))
        scratch.vectors.work = self.take(n * context.criterion.work_a_row)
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
        scratch.sides = <uint8_t*>self.take(n_level_bins + context.bins.count)
        scratch.subsets = <double*>self.take((3 << MAX_SUBSET_LEVELS - 1) * sizeof(double))
        scratch.histogram = <GradientPair*>self.take(2 * context.bins.count * sizeof(GradientPair))
        cells = min(context.bins.count, 1 << 16) + PADDING
        scratch.column_pairs = <GradientPair*>self.take(cells * sizeof(GradientPair), True)
        scratch.column_used = <uint8_t*>self.take(cells, True)
        scratch.listed_pairs = <GradientPair*>self.take(cells * sizeof(GradientPair))
        scratch.listed_bins = <int32_t*>self.take(cells * sizeof(int32_t))
        if context.features.ranks != NULL:
            scratch.lists = <uint32_t*>self.take(
                context.settings.max_features * n * sizeof(uint32_t)
            )
        if context.settings.use_surrogates:
            scratch.signed_weights = <double*>self.take(n * sizeof(double))
            scratch.matches = <Match*>self.take(width * sizeof(Match))
        if context.settings.oblique:
            scratch.projection = <double*>self.take(n * sizeof(double))
            scratch.sample = <double*>self.take(VECTORS * SAMPLE * sizeof(double))
        for i in range(width):
            scratch.feature_order[i] = <int32_t>i
        for i in range(classes):
            scratch.vectors.local[i] = -1

    def set_targets(
        self, target, weights, bint integer_weights, class_weights, xlogx=None, xlogx32=None
    ):
        """Set the labels or targets, and the weights.

        Targets are one column, or several end to end. `xlogx32` has 16 zeros before and after.
        """
        cdef Context* context = &self.context
        self.inputs = [target, weights, xlogx, xlogx32]
        if context.targets.n_classes:
            context.targets.labels = <int32_t*>data_of(
                target, cnp.NPY_INT32, context.features.n_rows
            )
        else:
            context.targets.values = <double*>data_of(
                target, cnp.NPY_FLOAT64, context.targets.n_rows
            )
            context.targets.n_columns = cnp.PyArray_SIZE(target) // context.targets.n_rows
        context.targets.weights = <double*>data_of(
            weights, cnp.NPY_FLOAT64, context.features.n_rows
        )
        context.slots.weights = NULL if weights is None else self.slot_weights
        context.targets.integer_weights = integer_weights
        context.targets.class_weights = class_weights
        context.targets.xlogx = <double*>data_of(xlogx, cnp.NPY_FLOAT64, 1)
        if xlogx32 is not None:
            context.targets.xlogx32 = <float*>data_of(xlogx32, cnp.NPY_FLOAT32, 33) + 16

    def set_gradients(
        self, pairs, int count_bits, bint unit, double noise, double l2_regularization
    ):
        """Set the gradients and hessians, as integers. With `unit`, every hessian is 1."""
        cdef Context* context = &self.context
        self.inputs = [pairs]
        context.targets.pairs = <GradientPair*>data_of(
            pairs, cnp.NPY_INT64, 2 * context.features.n_rows
        )
        context.slots.weights = NULL if unit else self.slot_weights
        context.targets.count_bits, context.targets.noise = count_bits, noise
        context.targets.l2_regularization = l2_regularization
        cdef intp most = (<intp>1 << count_bits) - 1  # rows that a pair can count
        context.bins.chunk_rows, context.bins.size = 0, context.bins.count
        if self.table_rows > most:
            context.bins.chunk_rows = most
            context.bins.size += (context.bins.count + 1) // 2
            context.settings.histogram_rows = min(context.settings.histogram_rows, most + 1)

    def grow(
        self, rows, uint64_t seed, intp min_samples_split, intp min_samples_leaf,
        double min_weight_leaf, double min_impurity_decrease,
    ):
        """Grow on `rows` (rising, or None for all) and return the arrays of a Tree."""
        cdef Context* context = &self.context
        context.settings.min_samples_split = min_samples_split
        context.settings.limits = LeafLimits(min_samples_leaf, min_weight_leaf)
        context.settings.min_impurity_decrease = min_impurity_decrease
        cdef OpenNode* root = self.open_root(rows, seed)
        cdef GrowingNode* growing = root.growing
        with nogil:
            grow_tree(&self.schedule, context, root)
        return self.collect(growing)

    def share(self, intp table_rows, store=None):
        """Take part in boosting on a table of `table_rows`. Call this first, with dense bins.

        With a `store`, `grow` reads none of the grower's own rows: see remote.pxd. Without one,
        those are a part of the table, which `divide` and `count` work on.
        """
        self.keep.append(store)
        self.table_rows, self.context.settings.histogram_rows = table_rows, 0
        self.context.store = NULL if store is None else <void*>store

    cdef Slots slots_of(self, intp start, intp n) except *:
        if not 0 <= start <= start + n <= self.context.features.n_rows:
            raise ValueError("the core was given slots that it does not have")
        return slots_from(self.context.slots, start)

    def divide(self, intp start, intp n, intp column, const uint8_t[::1] sides):
        """Partition `n` of `rows` by the `sides` of a column's bins. Returns the left count."""
        cdef OpenNode node
        cdef intp n_left
        node.slots, node.stats.n = self.slots_of(start, n), n
        with nogil:
            mark_by_bin(&self.context, &node, column, &sides[0])
            n_left = move_rows(self.context.scratches, &node, NULL)
        return n_left

    def count(self, intp start, intp n):
        """The histogram of `n` of `rows`, as integers that add up over the parts of a table."""
        cdef Context* context = &self.context
        cdef const uint32_t* rows = self.slots_of(start, n).rows
        histogram = np.empty((context.bins.size, 2), np.int64)
        cdef GradientPair* cells = <GradientPair*>cnp.PyArray_DATA(histogram)
        with nogil:
            build_histogram(&context.bins, context.targets.pairs, rows, n, cells)
        return histogram

    def different_pairs(self, intp start, intp n):
        """A set of the first two GradientPairs that differ among `n` of `rows`, or of fewer."""
        cdef const uint32_t* rows = self.slots_of(start, n).rows
        cdef const GradientPair* pairs = self.context.targets.pairs
        cdef GradientPair first, pair
        cdef intp i
        if not n:
            return set()
        first = pair = pairs[rows[0]]
        with nogil:
            for i in range(1, n):
                pair = pairs[rows[i]]
                if pair.sum != first.sum or pair.weight != first.weight:
                    break
        return {(first.sum, first.weight), (pair.sum, pair.weight)}

    def survey(
        self, rows, intp min_samples_leaf, double min_weight_leaf, bint by_surrogates,
        uint32_t code, const uint8_t[::1] sides,
    ):
        """Each feature's best split of `rows`, and the surrogates of a split with those `sides`.

        They are lists of (threshold, code, levels, gain, charged share) and of (threshold, code,
        levels, agreement, adjusted). `by_surrogates` leaves missing rows out of the gains. The
        grower must have `ranks`, and settings for surrogates and for every feature.
        """
        cdef Context* context = &self.context
        cdef list keep = [], splits = [], surrogates = []
        cdef intp feature, width = context.features.count
        cdef Competitor* found = <Competitor*>reserve(keep, width * sizeof(Competitor))
        cdef const GrowingSurrogate* surrogate = NULL
        cdef bint splittable
        context.settings.limits = LeafLimits(min_samples_leaf, min_weight_leaf)
        context.settings.use_surrogates = by_surrogates
        cdef OpenNode* root = self.open_root(rows, 0)
        with nogil:
            splittable = start_root(context, root, &self.schedule.children, False)
            if splittable:
                find_competitors(context, context.scratches, root, found)
                surrogate = surrogates_for(context, context.scratches, root, code, &sides[0])
        for feature in range(width if splittable else 0):
            if found[feature].gain >= 0:
                rule = as_tuple(found[feature].rule, found[feature].levels)
                splits.append((*rule, found[feature].gain, found[feature].charged))
        while surrogate != NULL:
            rule = as_tuple(surrogate.rule, surrogate.levels)
            surrogates.append((*rule, surrogate.agreement, surrogate.adjusted))
            surrogate = surrogate.next
        return splits, surrogates

    cdef OpenNode* open_root(self, rows, uint64_t seed) except NULL:
        """Forget the last tree, and put `rows` in the slots of a new root."""
        cdef Context* context = &self.context
        cdef intp i, n = context.features.n_rows if rows is None else len(rows)
        if context.store != NULL:
            n = (<object>context.store).n_rows
        cdef const uint32_t* chosen = <uint32_t*>data_of(rows, cnp.NPY_UINT32, 1)
        cdef ThreadScratch* scratch
        for i in range(context.queue.threads):
            scratch = &context.scratches[i]
            rewind(&scratch.arena)
            memset(scratch.latest_unread, 0, context.features.count * sizeof(void*))
            scratch.unused = NULL
            scratch.n_splits = scratch.n_levels = scratch.n_terms = scratch.n_surrogates = 0
            scratch.rows_done = scratch.n_unread = scratch.n_subsets = 0
        cdef GrowingNode* growing = <GrowingNode*>allocate(
            &context.scratches.arena, sizeof(GrowingNode)
        )
        cdef OpenNode* root = new_open_node(context, context.scratches)
        root.growing, root.start, root.depth, root.seed, root.stats.n = growing, 0, 0, seed, n
        root.slots = context.slots
        context.queue.done, context.queue.total = 0, n
        if context.store != NULL:
            root.slots.rows = NULL
        elif chosen != NULL:
            memcpy(context.slots.rows, chosen, n * sizeof(uint32_t))
        else:
            for i in range(n):
                context.slots.rows[i] = <uint32_t>i
        return root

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
            "leaf_values": np.zeros((leaves, max(context.targets.n_classes, 1))),
            "leaf_variances": np.empty(0 if context.targets.n_classes else leaves),
            "levels": np.empty(n_levels, np.int32),
            "terms": np.empty(n_terms),
            "surrogates": np.empty(n_surrogates, SURROGATE),
            "surrogate_start": np.empty(2 * leaves if n_surrogates else 0, np.int32),
            "charges": np.empty(n_subsets),
        }
        if ranks_rows(&context.criterion):
            arrays["node_values"], arrays["node_impurities"] = np.empty((2, 2 * leaves - 1))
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
            <double*>data_of(arrays.get("node_values"), cnp.NPY_FLOAT64, 0),
            <double*>data_of(arrays.get("node_impurities"), cnp.NPY_FLOAT64, 0),
            0, 0, 0, 0, 0, 0, 0,
        )
        if not n_surrogates:
            flat.surrogate_start = NULL
        cdef list keep = []
        cdef Waiting* stack = <Waiting*>reserve(keep, leaves * sizeof(Waiting))
        with nogil:
            flatten(context, &flat, root, stack)
        # Rules were also made for splits that lost to an oblique one or were never carried out.
        for name, size in (
            ("levels", flat.n_levels), ("terms", flat.n_terms), ("surrogates", flat.n_surrogates),
            ("charges", flat.n_subsets),
        ):
            if size < len(arrays[name]):
                arrays[name] = arrays[name][:size].copy()
        if context.targets.pairs != NULL:  # which have no impurity
            arrays["leaf_variances"][:] = 0
        return arrays
