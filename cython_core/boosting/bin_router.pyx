"""Routing training rows through a boosted tree by their bins, which are far smaller than the table.

A threshold lies between the bins of the rows that the node was grown on, so it may fall inside the
bin of a row that was left out. Only such a row's value is read.
"""

cimport numpy as cnp
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from common.base cimport data_of, intp, rarely, reserve
from common.columns cimport Column, cell, view_columns
from prepare.bins cimport Bin, BinRange
from tree.nodes cimport (
    FEATURE, MISSING_LEFT, SUBSET, UNDECIDED, Node, Term, Tree, payload_of, subset_side,
    term_value, threshold_side, view_tree,
)

cnp.import_array()

cdef enum:
    BLOCK = 16384  # rows that go down the tree together

cdef struct Feature:
    const void* bins       # of its column
    BinRange extent
    const double* edges    # of its own bins
    double floor
    const int32_t* codes   # if it is a category
    intp n_levels
    const Column* column   # its values are a column of the table,
    const Term* terms      # or a sum of such columns,
    intp n_terms
    const double* values   # or given for each training row

cdef struct Waiting:
    intp node, start, stop


cdef class BinRouter:
    """For the trees of one booster. `sources` has an item for each feature of `prepared`: its
    place among the `columns`, a row for each Term of its sum, or its values.

    `table_rows` are the training rows' places in the columns, or None if they are the same.
    """

    cdef Feature* features  # by the trees' numbering
    cdef const Column* columns
    cdef const intp* table_rows
    cdef bint wide
    cdef intp most_levels
    cdef list keep

    def __init__(self, prepared, bins, columns, table_rows, sources):
        cdef intp n = prepared.n_rows, place, column, first, count, missing
        cdef Feature* feature
        cdef const double* edges = <double*>data_of(bins.edges, cnp.NPY_FLOAT64, 0)
        self.keep, self.wide = [prepared, bins, table_rows, sources], bins.columns.itemsize == 2
        cdef const char* cells = <char*>data_of(
            bins.columns, cnp.NPY_UINT16 if self.wide else cnp.NPY_UINT8, n
        )
        self.columns = view_columns(columns, len(columns), self.keep)
        self.table_rows = <intp*>data_of(table_rows, cnp.NPY_INTP, n)
        self.features = <Feature*>reserve(self.keep, len(prepared.used) * sizeof(Feature), True)
        self.most_levels = prepared.n_levels.max()
        for place, number in enumerate(prepared.used.nonzero()[0].tolist()):
            feature, source = &self.features[<intp>number], sources[place]
            if place in prepared.codes:
                feature.codes = <int32_t*>data_of(prepared.codes[place], cnp.NPY_INT32, n)
                feature.n_levels = prepared.n_levels[place]
                continue
            column, first, count, missing = bins.ranges[place].tolist()
            feature.extent = BinRange(column, first, count, missing)
            feature.bins, feature.floor = cells + (column * n << self.wide), bins.floors[place]
            feature.edges = edges + 2 * (<intp>bins.starts[column] + first)
            if isinstance(source, int):
                feature.column = &self.columns[<intp>source]
            elif source.ndim == 2:
                feature.terms = <Term*>data_of(source, cnp.NPY_FLOAT64, 3 * len(source))
                feature.n_terms = len(source)
            else:
                feature.values = <double*>data_of(source, cnp.NPY_FLOAT64, n)

    cdef double value_of(self, const Feature* feature, intp row) noexcept nogil:
        """A sum is the same, and in the same order, as that of nodes.rule_side."""
        cdef double total = 0
        cdef intp j
        if feature.values != NULL:
            return feature.values[row]
        row = row if self.table_rows == NULL else self.table_rows[row]
        if feature.column != NULL:
            return cell(feature.column, row)
        for j in range(feature.n_terms):
            total += term_value(
                &feature.terms[j], cell(&self.columns[<intp>feature.terms[j].feature], row)
            )
        return total

    cdef void mark(
        self, const Tree* tree, const Node* node, const uint32_t* rows, intp count, uint8_t* sides,
        uint8_t* by_level,
    ) noexcept nogil:
        cdef const Feature* feature = &self.features[node.code & FEATURE]
        cdef intp i
        cdef bint unsure
        if node.code & SUBSET:
            mark_levels(feature, node, tree.levels + payload_of(node), rows, count, sides, by_level)
            return
        if self.wide:
            unsure = mark_bins(feature, <const uint16_t*>feature.bins, node, rows, count, sides)
        else:
            unsure = mark_bins(feature, <const uint8_t*>feature.bins, node, rows, count, sides)
        for i in range(count if unsure else 0):
            if rarely(sides[i] == UNDECIDED):
                sides[i] = threshold_side(self.value_of(feature, rows[i]), node.threshold)

    def add_steps(self, model, double[::1] raw, const uint32_t[::1] chosen, intp start, intp stop):
        """Add the tree's leaf values to the `raw` scores of the rows chosen[start:stop]."""
        cdef Tree tree = view_tree(model)
        cdef const double[:, ::1] steps = model.leaf_values
        cdef list keep = []
        cdef intp i, count, n_left, n_waiting, block = min(BLOCK, stop - start)
        cdef uint32_t* rows = <uint32_t*>reserve(keep, 2 * block * sizeof(uint32_t))
        cdef uint8_t* sides = <uint8_t*>reserve(keep, block + self.most_levels + 1)
        cdef Waiting* stack = <Waiting*>reserve(keep, tree.n_nodes * sizeof(Waiting))
        cdef const Node* node
        cdef Waiting at
        with nogil:
            while start < stop:
                count = min(block, stop - start)
                memcpy(rows, &chosen[start], count * sizeof(uint32_t))
                stack[0], n_waiting, start = Waiting(0, 0, count), 1, start + count
                while n_waiting:
                    n_waiting -= 1
                    at = stack[n_waiting]
                    node, count = tree.nodes + at.node, at.stop - at.start
                    if node.skip < 0:
                        for i in range(at.start, at.stop):
                            raw[rows[i]] += steps[payload_of(node), 0]
                    elif count:
                        self.mark(&tree, node, rows + at.start, count, sides, sides + block)
                        n_left = divide(rows + at.start, count, sides, rows + block)
                        stack[n_waiting] = Waiting(
                            at.node + 1 + node.skip, at.start + n_left, at.stop
                        )
                        stack[n_waiting + 1] = Waiting(at.node + 1, at.start, at.start + n_left)
                        n_waiting += 2


cdef inline bint mark_bins(
    const Feature* feature, const Bin* bins, const Node* node, const uint32_t* rows, intp count,
    uint8_t* sides,
) noexcept nogil:
    """Returns whether the threshold cuts a bin, whose rows are then UNDECIDED."""
    cdef BinRange extent = feature.extent
    cdef uint32_t place, middle, above = extent.missing, end = extent.count
    cdef uint32_t first_right = extent.missing if node.code & MISSING_LEFT else 0
    cdef intp i
    while above < end:  # the bins before `above` lie wholly above the threshold
        middle = (above + end) // 2
        if feature.edges[2 * middle] > node.threshold:
            above = middle + 1
        else:
            end = middle
    end = extent.count
    cdef double highest = feature.edges[2 * above + 1] if above < end else feature.floor
    cdef bint cut = highest > node.threshold
    for i in range(count):
        place = min(<uint32_t>(bins[rows[i]] - extent.first), end)
        sides[i] = (place - first_right < above - first_right) | (cut & (place == above)) << 1
    return cut


cdef inline void mark_levels(
    const Feature* feature, const Node* node, const int32_t* levels, const uint32_t* rows,
    intp count, uint8_t* sides, uint8_t* by_level,
) noexcept nogil:
    cdef int side, missing = not node.code & MISSING_LEFT
    cdef const int32_t* codes = feature.codes
    cdef intp i
    if 16 * count < feature.n_levels:
        for i in range(count):
            side = subset_side(levels, codes[rows[i]])
            sides[i] = missing if side == UNDECIDED else side
        return
    memset(by_level, missing, feature.n_levels + 1)
    for i in range(1, levels[0] + 1):
        by_level[1 + (levels[i] >> 1)] = levels[i] & 1
    for i in range(count):
        sides[i] = by_level[1 + codes[rows[i]]]


cdef inline intp divide(
    uint32_t* rows, intp count, const uint8_t* sides, uint32_t* spare
) noexcept nogil:
    """Put the rows that go left first, and return their number."""
    cdef intp i, n_right = 0
    cdef uint32_t row
    for i in range(count):
        row = rows[i]
        rows[i - n_right], spare[n_right] = row, row
        n_right += sides[i]
    memcpy(rows + count - n_right, spare, n_right * sizeof(uint32_t))
    return count - n_right
