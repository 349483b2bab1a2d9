"""The grower as Python sees it: the memory for one tree at a time, and the call that grows it."""

import numpy as np

from .node_arrays import NODE, SURROGATE

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from common.base cimport data_of, find_sorters, intp, reserve
from common.columns cimport view_columns
from grower.children cimport new_work
from grower.flatten cimport Crop, harvest
from grower.schedule cimport Schedule, grow_tree
from grower.state cimport (
    MAX_SUBSET_LEVELS, NEWTON, PADDING, BinRange, Job, Offer, Pair, Sprout, Work, Worker, allocate,
    new_block,
)
from splitters.level_histogram cimport SPARSE_STRIDE, SUMS
from splitters.oblique_fit cimport SAMPLE, VECTORS
from threads.task_queue cimport board_of
from tree.nodes cimport Node, Surrogate

cnp.import_array()


cdef class Grower:
    """Grows one tree after another on prepared columns. One call at a time.

    A node's offers come from `bins` if given; or else from lists sorted on demand by `ranks`;
    or else from carried lists. With `consume`, those overwrite `prepared.order`.
    """

    cdef Job job
    cdef Schedule schedule
    cdef list keep
    cdef list inputs
    cdef double* weight
    cdef readonly object rows  # after `grow`: the tree's rows, leaf by leaf

    def __init__(self, prepared, settings, intp n_classes, crew, *, ranks=None, bins=None,
                 bint consume=False):
        cdef Job* job = &self.job
        cdef intp n = prepared.n_rows, width = len(prepared.n_levels), thread
        crew.hold(self)
        self.keep = [prepared, crew, ranks, bins]
        job.settings = settings
        job.board, job.sorters = board_of(crew), find_sorters()
        job.n_rows, job.n_features, job.n_classes = n, width, n_classes
        self.view_data(prepared)
        if bins is not None:
            self.view_bins(bins)
        elif ranks is not None:
            job.ranks = <uint32_t*>data_of(ranks, cnp.NPY_UINT32, n * width)
        else:
            self.reserve_lists(consume)
        self.reserve_slots()
        job.workers = <Worker*>self.take(job.board.threads * sizeof(Worker), True)
        for thread in range(job.board.threads):
            self.equip(&job.workers[thread], thread, prepared.n_levels.max() + 2)

    cdef void* take(self, intp size, bint zeroed=False) except NULL:
        """Pages that are never touched cost nothing, so each buffer is sized for the worst case."""
        return reserve(self.keep, size, zeroed)

    cdef view_data(self, prepared):
        cdef Job* job = &self.job
        cdef intp feature, width = job.n_features
        job.columns = view_columns(prepared.columns, width, self.keep)
        job.n_levels = <int32_t*>data_of(prepared.n_levels, cnp.NPY_INT32, width)
        job.combinable = <uint8_t*>data_of(prepared.combinable, cnp.NPY_BOOL, width)
        job.order = <uint32_t*>data_of(prepared.order, cnp.NPY_UINT32, job.n_rows * width)
        job.sizes = <int32_t*>data_of(prepared.sizes, cnp.NPY_INT32, 3 * width)
        job.lowest = <double*>data_of(prepared.lowest, cnp.NPY_FLOAT64, width)
        job.fill = <double*>data_of(prepared.fill, cnp.NPY_FLOAT64, width)
        job.plain = not (prepared.codes or prepared.sizes[:, 1].any())
        job.codes = <const int32_t**>self.take(width * sizeof(void*))
        for feature, codes in prepared.codes.items():
            job.codes[feature] = <int32_t*>data_of(codes, cnp.NPY_INT32, job.n_rows)

    cdef view_bins(self, bins):
        cdef Job* job = &self.job
        job.n_bin_columns, job.n_bins = len(bins.columns), bins.starts.max()
        job.wide_bins = bins.columns.itemsize == 2
        cdef int type = cnp.NPY_UINT16 if job.wide_bins else cnp.NPY_UINT8
        if bins.row_starts is None:
            job.bin_rows = data_of(bins.rows, type, job.n_rows * job.n_bin_columns)
        else:
            job.bin_row_starts = <int64_t*>data_of(bins.row_starts, cnp.NPY_INT64, job.n_rows + 1)
            job.bin_rows = data_of(bins.rows, cnp.NPY_UINT32, bins.row_starts.max())
        job.bin_columns = data_of(bins.columns, type, job.n_rows * job.n_bin_columns)
        job.bin_starts = <int32_t*>data_of(bins.starts, cnp.NPY_INT32, job.n_bin_columns + 1)
        job.bin_ranges = <BinRange*>data_of(bins.ranges, cnp.NPY_INT32, 4 * job.n_features)
        job.bin_edges = <double*>data_of(bins.edges, cnp.NPY_FLOAT64, 2 * job.n_bins)
        job.bin_floors = <double*>data_of(bins.floors, cnp.NPY_FLOAT64, job.n_features)

    cdef reserve_lists(self, bint consume):
        cdef Job* job = &self.job
        cdef intp feature, total = 0
        cdef uint32_t* place = <uint32_t*>job.order
        job.lists = <uint32_t**>self.take(job.n_features * sizeof(void*))
        if not consume:
            for feature in range(job.n_features):
                total += job.sizes[3 * feature]
            place = <uint32_t*>self.take(total * sizeof(uint32_t))
        for feature in range(job.n_features):
            job.lists[feature] = place
            place += job.n_rows if consume else job.sizes[3 * feature]

    cdef reserve_slots(self):
        cdef Job* job = &self.job
        cdef intp n = job.n_rows + PADDING
        self.rows = np.empty(job.n_rows, np.uint32)
        job.rows = <uint32_t*>cnp.PyArray_DATA(self.rows)
        job.side = <uint8_t*>self.take(n)
        job.move = <uint32_t*>self.take(n * sizeof(uint32_t))
        job.label = <uint16_t*>self.take(n * sizeof(uint16_t))
        job.residual = <double*>self.take(n * sizeof(double))
        self.weight = <double*>self.take(n * sizeof(double))
        job.packed = <int32_t*>self.take(n * sizeof(int32_t))
        job.rough = <int32_t*>self.take(n * sizeof(int32_t))
        job.rough_weight = <int32_t*>self.take(n * sizeof(int32_t))

    cdef equip(self, Worker* worker, int thread, intp lines):
        cdef Job* job = &self.job
        cdef intp i, n = job.n_rows + PADDING, width = job.n_features, classes = job.n_classes + 2
        cdef intp cells
        worker.thread = thread
        worker.arena.keep = <void*>self.keep
        worker.arena.first = new_block(&worker.arena, 1 << 15)
        worker.turns = <int32_t*>self.take(width * sizeof(int32_t))
        worker.deck = <int32_t*>self.take(width * sizeof(int32_t))
        worker.swaps = <int32_t*>self.take(width * sizeof(int32_t))
        worker.offers = <Offer*>self.take(width * sizeof(Offer))
        worker.gains = <double*>self.take(width * sizeof(double))
        worker.cells = <double*>self.take(width * sizeof(double))
        worker.keys = <uint64_t*>self.take(n * sizeof(uint64_t))
        worker.spare = <uint32_t*>self.take(n * sizeof(uint32_t))
        worker.local = <int32_t*>self.take(classes * sizeof(int32_t))
        worker.present = <int32_t*>self.take(classes * sizeof(int32_t))
        worker.part = <double*>self.take(classes * sizeof(double))
        worker.form = <double*>self.take(classes * sizeof(double))
        worker.terms = <double*>self.take(classes * sizeof(double))
        worker.counts = <double*>self.take(classes * sizeof(double))
        cells = max(min(lines * (SUMS + classes), job.settings.dense_cells), lines * SPARSE_STRIDE)
        worker.table = <double*>self.take(cells * sizeof(double), True)
        if cells < lines * (SUMS + classes):
            worker.listed_labels = <uint16_t*>self.take(n * sizeof(uint16_t))
            worker.listed_weights = <double*>self.take(n * sizeof(double))
        worker.touched = <int32_t*>self.take(lines * sizeof(int32_t))
        worker.held = <int32_t*>self.take(lines * sizeof(int32_t))
        worker.sides = <uint8_t*>self.take(lines + job.n_bins)
        worker.subsets = <double*>self.take((3 << MAX_SUBSET_LEVELS - 1) * sizeof(double))
        worker.tally = <Pair*>self.take(job.n_bins * sizeof(Pair))
        if job.ranks != NULL:
            worker.lists = <uint32_t*>self.take(job.settings.max_features * n * sizeof(uint32_t))
        if job.settings.surrogate or job.settings.oblique:
            worker.lean = <double*>self.take(n * sizeof(double))
            worker.sample = <double*>self.take(VECTORS * SAMPLE * sizeof(double))
        for i in range(width):
            worker.deck[i] = <int32_t>i
        for i in range(classes):
            worker.local[i] = -1

    def aim(self, target, weights, bint whole, xlogx=None, xlogx32=None):
        """Set the labels or targets, and the weights. `xlogx32` has 16 zeros before and after."""
        cdef Job* job = &self.job
        self.inputs = [target, weights, xlogx, xlogx32]
        if job.n_classes:
            job.labels = <int32_t*>data_of(target, cnp.NPY_INT32, job.n_rows)
        else:
            job.targets = <double*>data_of(target, cnp.NPY_FLOAT64, job.n_rows)
        job.weights = <double*>data_of(weights, cnp.NPY_FLOAT64, job.n_rows)
        job.weight = NULL if weights is None else self.weight
        job.whole = whole
        job.xlogx = <double*>data_of(xlogx, cnp.NPY_FLOAT64, 1)
        if xlogx32 is not None:
            job.xlogx32 = <float*>data_of(xlogx32, cnp.NPY_FLOAT32, 33) + 16

    def aim_at_pairs(self, pairs, int count_bits, bint unit, double noise, double l2):
        """Set the gradients and hessians, as integers. With `unit`, every hessian is 1."""
        cdef Job* job = &self.job
        self.inputs = [pairs]
        job.pairs = <Pair*>data_of(pairs, cnp.NPY_INT64, 2 * job.n_rows)
        job.weight = NULL if unit else self.weight
        job.count_bits, job.noise, job.settings.l2 = count_bits, noise, l2

    def grow(
        self, rows, uint64_t seed, intp min_split, intp min_leaf, double min_weight, double min_gain
    ):
        """Grow on `rows` (rising, or None for all) and return the arrays of a Tree."""
        cdef Job* job = &self.job
        cdef intp i, n = job.n_rows if rows is None else len(rows)
        cdef const uint32_t* chosen = <uint32_t*>data_of(rows, cnp.NPY_UINT32, 1)
        cdef Worker* worker
        job.settings.min_split, job.settings.min_leaf = min_split, min_leaf
        job.settings.min_weight, job.settings.min_gain = min_weight, min_gain
        for i in range(job.board.threads):
            worker = &job.workers[i]
            worker.arena.current, worker.arena.used, worker.unused = worker.arena.first, 64, NULL
            worker.n_splits = worker.n_levels = worker.n_terms = worker.n_standins = 0
            worker.rows_done = worker.n_unread = worker.n_subsets = 0
        cdef Sprout* sprout = <Sprout*>allocate(&job.workers.arena, sizeof(Sprout))
        cdef Work* root = new_work(job, job.workers)
        root.sprout, root.start, root.depth, root.seed, root.totals.n = sprout, 0, 0, seed, n
        job.board.done, job.board.total = 0, n
        with nogil:
            if chosen != NULL:
                memcpy(job.rows, chosen, n * sizeof(uint32_t))
            else:
                for i in range(n):
                    job.rows[i] = <uint32_t>i
            grow_tree(&self.schedule, job, root)
        return self.collect(sprout)

    cdef dict collect(self, Sprout* root):
        cdef Job* job = &self.job
        cdef intp thread, leaves = 1, n_subsets = 0, n_levels = 0, n_terms = 0, n_standins = 0
        for thread in range(job.board.threads):
            leaves += job.workers[thread].n_splits
            n_subsets += job.workers[thread].n_subsets
            n_levels += job.workers[thread].n_levels
            n_terms += job.workers[thread].n_terms
            n_standins += job.workers[thread].n_standins
        if max(n_levels, n_terms, n_standins) >= 2**31:
            raise MemoryError("the tree's rules exceed 2**31 entries: limit its size")
        cdef dict arrays = {
            "nodes": np.empty(2 * leaves - 1, NODE),
            "leaf_rows": np.empty(leaves, np.int32),
            "leaf_weights": np.empty(leaves),
            "leaf_values": np.zeros((leaves, max(job.n_classes, 1))),
            "leaf_variances": np.empty(0 if job.n_classes else leaves),
            "levels": np.empty(n_levels, np.int32),
            "terms": np.empty(n_terms),
            "surrogates": np.empty(n_standins, SURROGATE),
            "surrogate_start": np.empty(2 * leaves if n_standins else 0, np.int32),
            "charges": np.empty(n_subsets),
        }
        cdef Crop crop = Crop(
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
        if not n_standins:
            crop.surrogate_start = NULL
        with nogil:
            harvest(job, &crop, root)
        # Rules were also made for splits that lost to an oblique one or were never carried out.
        for name, size in (
            ("levels", crop.n_levels), ("terms", crop.n_terms), ("surrogates", crop.n_surrogates),
            ("charges", crop.n_subsets),
        ):
            if size < len(arrays[name]):
                arrays[name] = arrays[name][:size].copy()
        if job.settings.criterion == NEWTON:
            arrays["leaf_variances"][:] = 0
        return arrays
