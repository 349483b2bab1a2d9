"""Batch prediction with one tree or many."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from common.base cimport data_of, intp, prefetch, reserve
from common.columns cimport FLOAT64, Column, copy_cells, count_rows, view_columns
from criteria.row_loss cimport COST, find_loss, quantity_loss
from inference.traverse cimport GENERAL, PLAIN, SUBSETS, WITH_MISSING, Rows, fill_bitmap, walk
from tree.decision cimport Decision, cost_of, decide, majority, view_decision
from tree.nodes cimport (
    FEATURE, OBLIQUE, SUBSET, Node, Tree, count_features, feature_at, leaf_for,
    payload_of, view_tree,
)

cnp.import_array()

cdef struct PredictorTree:
    Tree tree
    const double* values
    intp first_steps
    int mode  # the simplest way of walking that its splits allow

cdef struct Batch:
    const Column* columns
    bint in_place     # the caller's matrix is already rows of doubles
    const uint32_t* rows
    double* buffer
    const Node** at
    uint32_t* active
    int64_t* nodes    # the output: node numbers, or else sums of leaf values
    double* sums
    Bags* bags        # set to take only the rows that are out of each tree's bag

cdef struct Bags:
    const uint8_t* out  # per tree, `stride` bytes with a bit per row
    intp stride
    const double* target
    const double* weight
    int loss            # COST, or one for a quantity
    Decision decision
    int64_t* counts     # per row: the trees that it is out of
    double* losses      # per row: its weighted loss so far
    double* curve       # per tree: the summed loss and weight of the rows that have a prediction


cdef inline void warm(const void* memory, intp size) noexcept nogil:
    """Memory arrives several times faster in order than at random."""
    cdef intp line
    for line in range(size // 64):
        prefetch(<const char*>memory + 64 * line)


@cython.final
cdef class Predictor:
    """Trees ready to take rows. Tree t adds its leaf values to output group t % groups.

    It never changes once made, so any number of threads may use it.
    """

    cdef PredictorTree* members
    cdef list keep
    cdef intp n_trees, n_features, width, groups, block, group, effort
    cdef uint8_t* used
    cdef bint vote
    cdef readonly dict notes  # for what its owner derives from the same trees

    def __init__(self, list trees, intp n_features, intp groups=1, bint vote=False):
        cdef intp index
        self.keep = [
            (
                tree.nodes, tree.leaf_values, tree.levels, tree.terms, tree.surrogates,
                tree.surrogate_start,
            ) for tree in trees
        ]
        self.notes = {}
        self.n_trees, self.n_features = len(trees), n_features
        self.width, self.groups, self.vote = trees[0].leaf_values.shape[1], groups, vote
        self.members = <PredictorTree*>reserve(self.keep, self.n_trees * sizeof(PredictorTree))
        self.used = <uint8_t*>reserve(self.keep, n_features, True)
        cdef intp n_nodes = 0
        for index, tree in enumerate(trees):
            self.members[index].tree = view_tree(tree)
            self.members[index].values = <double*>data_of(tree.leaf_values, cnp.NPY_FLOAT64, 1)
            self.inspect_tree(&self.members[index], tree.leaf_rows, len(tree.levels))
            n_nodes += len(tree.nodes)
        # Many large trees are fetched into the cache once per block, so their block holds many
        # of the groups of rows that walk together.
        self.group = self.block = min(max(16384 // n_features, 64), 512) & ~7
        if n_nodes > 30000:
            self.block = max(min(524288 // n_features, 32768) // self.group, 1) * self.group

    cdef void note_features(self, const Tree* tree, const Node* rule) noexcept:
        cdef intp j
        self.used[rule.code & FEATURE] = 1
        for j in range(count_features(tree, rule)):
            self.used[feature_at(tree, rule, j)] = 1

    cdef inspect_tree(self, PredictorTree* member, const int32_t[::1] leaf_rows, intp n_levels):
        """Find the features in use, and the depth that three quarters of training rows reach."""
        cdef const Tree* tree = &member.tree
        cdef int32_t[::1] depth = np.zeros(tree.n_nodes, np.int32)
        cdef int64_t[33] rows_at
        cdef int64_t total = 0, ended = 0
        cdef intp at
        cdef const Node* node
        cdef uint32_t* bitmaps = NULL
        if n_levels:
            member.tree.bitmaps = bitmaps = <uint32_t*>reserve(self.keep, 4 * n_levels, True)
        rows_at[:] = [0] * 33
        member.mode = PLAIN if tree.surrogate_start == NULL else GENERAL
        for at in range(tree.n_nodes):
            node = &tree.nodes[at]
            if node.skip < 0:
                rows_at[min(depth[at], 32)] += leaf_rows[payload_of(node)]
                total += leaf_rows[payload_of(node)]
            else:
                self.note_features(tree, node)
                depth[at + 1] = depth[at + 1 + node.skip] = depth[at] + 1
                if node.code & OBLIQUE:
                    member.mode = GENERAL
                elif node.code & SUBSET:
                    member.mode = max(member.mode, SUBSETS)
                    fill_bitmap(tree, node, bitmaps)
        for at in range(0 if tree.surrogate_start == NULL else tree.surrogate_start[tree.n_nodes]):
            self.note_features(tree, &tree.surrogates[at].rule)
        for at in range(33):
            ended += rows_at[at]
            member.first_steps = at
            if 4 * ended > total:
                break
        self.effort += member.first_steps + 1
        if tree.n_nodes > 60000:  # beyond the cache, only a sweep's prefetching keeps up
            member.first_steps = min(member.first_steps, 8)

    cdef Rows fetch(self, const Batch* batch, intp start, intp count) noexcept nogil:
        cdef const Column* first = batch.columns
        cdef const double* cells
        cdef intp feature, done = 0, size
        if batch.in_place:
            cells = <const double*>(first.data + start * first.stride)
            return Rows(cells, first.stride // 8, count, NULL)
        while done < count:
            size = min(count - done, 64)
            for feature in range(self.n_features):
                if self.used[feature]:
                    copy_cells(
                        &batch.columns[feature], start + done if batch.rows == NULL else 0,
                        batch.rows if batch.rows == NULL else batch.rows + start + done, size,
                        batch.buffer + done * self.n_features + feature, self.n_features,
                    )
            done += size
        return Rows(batch.buffer, self.n_features, count, NULL)

    cdef int block_mode(self, Rows rows) noexcept nogil:
        """Looking for NaN pays only when a row takes more steps than it has cells."""
        cdef intp i, feature
        cdef double missing = 0
        cdef const double* row
        if self.effort < self.n_features:
            return WITH_MISSING
        for i in range(rows.count):
            row = rows.cells + i * rows.stride
            for feature in range(self.n_features):
                missing = 1 if row[feature] != row[feature] else missing
        return WITH_MISSING if missing else PLAIN

    cdef inline void add_leaf(self, double* sums, const double* values) noexcept nogil:
        cdef intp k
        if self.vote:
            sums[majority(values, self.width)] += 1
        elif self.width == 2:
            sums[0], sums[1] = sums[0] + values[0], sums[1] + values[1]
        else:
            for k in range(self.width):
                sums[k] += values[k]

    cdef void record(self, const Batch* batch, intp index, intp start, intp count) noexcept nogil:
        cdef const PredictorTree* member = &self.members[index]
        cdef intp i, width = self.width, stride = width * self.groups
        if batch.nodes != NULL:
            for i in range(count):
                batch.nodes[(start + i) * self.n_trees + index] = batch.at[i] - member.tree.nodes
            return
        cdef double* sums = batch.sums + start * stride + index % self.groups * width
        if width == 1 and not self.vote:
            for i in range(count):
                sums[i * stride] += member.values[payload_of(batch.at[i])]
            return
        for i in range(count):
            self.add_leaf(sums + i * stride, member.values + payload_of(batch.at[i]) * width)

    cdef void record_out_of_bag(
        self, const Batch* batch, intp index, intp start, Rows rows
    ) noexcept nogil:
        cdef Bags* bags = batch.bags
        cdef const double* values = self.members[index].values
        cdef double* sums
        cdef double loss, weight, change = 0, joined = 0
        cdef intp i, j, count = 0
        for i in range(rows.count):
            batch.active[count] = <uint32_t>i
            count += rows.wanted[i >> 3] >> (i & 7) & 1
        for j in range(count):
            i = batch.active[j]
            sums, weight = batch.sums + (start + i) * self.width, bags.weight[start + i]
            self.add_leaf(sums, values + payload_of(batch.at[i]) * self.width)
            bags.counts[start + i] += 1
            if bags.counts[start + i] == 1:
                joined, bags.losses[start + i] = joined + weight, 0
            if bags.loss == COST:
                loss = weight * cost_of(
                    bags.decision, <intp>bags.target[start + i], decide(bags.decision, sums)
                )
            else:
                loss = quantity_loss(
                    bags.loss, bags.target[start + i], sums[0] / bags.counts[start + i], weight, 1
                )
            change += loss - bags.losses[start + i]
            bags.losses[start + i] = loss
        bags.curve[2 * index] += change
        bags.curve[2 * index + 1] += joined

    cdef void run_tree(
        self, const Batch* batch, intp index, intp start, Rows block, int mode
    ) noexcept nogil:
        cdef const PredictorTree* member = &self.members[index]
        cdef intp done = 0, n_nodes = member.tree.n_nodes
        cdef Rows rows = block
        mode = max(mode, member.mode)
        if 1000 < n_nodes < min(16 * block.count, 60000):  # the rows will meet most of the tree
            warm(member.tree.nodes, n_nodes * sizeof(Node))
            if self.width <= 2:
                warm(member.values, n_nodes // 2 * self.width * sizeof(double))
        while done < block.count:
            rows.cells = block.cells + done * block.stride
            rows.count = min(self.group, block.count - done)
            if block.stride == self.n_features <= member.first_steps * 8 and (
                self.n_trees == 1 or self.block > self.group
            ):
                warm(rows.cells, rows.count * rows.stride * sizeof(double))
            if batch.bags != NULL:
                rows.wanted = batch.bags.out + index * batch.bags.stride + (start + done) // 8
            walk(&member.tree, member.first_steps, rows, batch.at, batch.active, mode)
            if batch.bags != NULL:
                self.record_out_of_bag(batch, index, start + done, rows)
            else:
                self.record(batch, index, start + done, rows.count)
            done += rows.count

    cdef void run(self, const Batch* batch, intp start, intp stop) noexcept nogil:
        cdef const Tree* tree
        cdef Rows rows
        cdef intp index
        cdef int mode
        while start < stop:
            rows = self.fetch(batch, start, min(self.block, stop - start))
            mode = self.block_mode(rows)
            for index in range(self.n_trees):
                if rows.count == 1 and batch.bags == NULL:
                    tree = &self.members[index].tree
                    batch.at[0] = tree.nodes + leaf_for(tree, 0, rows.cells)
                    self.record(batch, index, start, 1)
                else:
                    self.run_tree(batch, index, start, rows, mode)
            start += rows.count

    @property
    def steps(self):
        """About how many nodes a row passes."""
        return self.effort

    @property
    def features_used(self):
        return [self.used[feature] != 0 for feature in range(self.n_features)]

    def route(self, columns, cnp.ndarray out, intp start, intp stop, rows=None):
        """Fill out[start:stop], for those rows of `columns` or those items of `rows`.

        An int64 `out` gets each tree's leaf node, and a float64 one has leaf values added to it.
        """
        self.dispatch(columns, out, start, stop, rows, NULL)

    def route_out_of_bag(
        self, columns, cnp.ndarray sums, int64_t[::1] counts, double[::1] losses,
        intp start, intp stop, const uint8_t[:, ::1] out, const double[::1] target,
        const double[::1] weight, str loss, costs,
    ):
        """As `route`, counting each tree only for the rows whose bit in `out` is set.

        `start` is a multiple of 8. Returns, per tree, the change that it brings to the summed
        loss ("cost", or one for a quantity) and to the weight of the rows that have a prediction.
        """
        cdef double[:, ::1] curve = np.zeros((self.n_trees, 2))
        cdef Bags bags = Bags(
            &out[0, 0], out.shape[1], &target[0], &weight[0], find_loss(loss),
            view_decision(self.width, costs), &counts[0], &losses[0], &curve[0, 0],
        )
        self.dispatch(columns, sums, start, stop, None, &bags)
        return curve.base

    cdef dispatch(self, columns, cnp.ndarray out, intp start, intp stop, rows, Bags* bags):
        cdef list keep = []
        cdef Batch batch
        cdef intp block = min(self.block, stop - start)
        batch.columns = view_columns(columns, self.n_features, keep)
        batch.rows = <uint32_t*>data_of(rows, cnp.NPY_UINT32, stop)
        if start < 0 or rows is None and stop > count_rows(columns):
            raise IndexError("rows out of range")
        batch.in_place = (
            rows is None and cnp.PyArray_Check(columns) and batch.columns.type == FLOAT64
            and cnp.PyArray_STRIDE(columns, 1) == 8
        )
        batch.nodes, batch.sums, batch.bags = NULL, NULL, bags
        if cnp.PyArray_TYPE(out) == cnp.NPY_FLOAT64:
            batch.sums = <double*>data_of(out, cnp.NPY_FLOAT64, stop * self.width * self.groups)
        else:
            batch.nodes = <int64_t*>data_of(out, cnp.NPY_INT64, stop * self.n_trees)
        batch.at = <const Node**>reserve(keep, 16 * block + 16)
        batch.active = <uint32_t*>(batch.at + block)
        if not batch.in_place:
            batch.buffer = <double*>reserve(keep, block * self.n_features * sizeof(double), True)
        with nogil:
            self.run(&batch, start, stop)
