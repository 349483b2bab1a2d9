# What a subset split is charged for the freedom to sort its levels, which lets it fit noise.
#
# Level means differ through signal and through sampling noise, and the spread of the rows within
# each level tells how much is noise. Of L levels whose differences are a share x noise, with a
# share f of the rows alone in their level, a split loses the share
#
#     level_penalty · x · (f + (1 - f) · x) · (L - 2) / L
#
# of its gain. That is the same for every subset, so the best subset is still the best. The default
# of 2 leaves nothing of pure noise, which gains nothing on new rows and adds as much error as it
# seemed to remove. The second factor spares a column with clear signal, which is best used high in
# the tree, but not for the share f of new rows whose level the node will not know.

from common.base cimport intp
from grower.state cimport NEWTON, Job, Totals
from splitters.level_histogram cimport (
    ROWS, SQUARES, SUMS, WEIGHT, Tally, class_deviation, line_of, norm_of,
)

cdef enum:
    # A split on few or well-filled levels fits little noise, and may open the way to an
    # interaction. It keeps a hundredth of its gain, and so is made where nothing else can be.
    FEW_LEVELS = 10
    WELL_FILLED = 30  # rows a level


cdef inline double charged_share(
    const Job* job, const Totals* node, const Totals* totals, const Tally* tally
) noexcept nogil:
    """1 or more rules the split out. `totals` are those of the tally, which may lack missing rows.

    This is an analysis of variance of the rows' weighted residuals, which holds for any weights.
    Classes count as indicator vectors, so that every criterion sees the same noise.
    """
    if not job.settings.level_penalty or tally.count <= 2:
        return 0
    cdef double between = 0, noise = 0, lone = 0, norm = 0, square, variance
    cdef double mean = node.sum / node.weight
    cdef bint newton = job.settings.criterion == NEWTON
    cdef const double* cells
    cdef intp j
    if not node.by_moments:
        norm = norm_of(node.counts, node.n_present)
    for j in range(tally.count):
        cells = line_of(tally, j)
        if node.by_moments:
            square = cells[SUMS] - mean * cells[WEIGHT]
            square *= square
        else:
            square = class_deviation(node, norm, tally, j)
        if newton:  # histograms hold no squares
            variance = job.noise * cells[WEIGHT]
        elif cells[ROWS] > 1:
            variance = max(cells[ROWS] * cells[SQUARES] - square, 0) / (cells[ROWS] - 1)
        else:  # one row alone is all noise
            variance = square
        between += square / cells[ROWS]
        noise += variance / cells[ROWS]
        lone += cells[ROWS] == 1
    if totals.n < node.n:
        between -= offset_square(node, totals) / totals.n
    cdef double share = noise / between if noise < between else 1
    share *= share + (1 - share) * lone / totals.n
    share *= job.settings.level_penalty * (tally.count - 2) / tally.count
    if tally.count <= FEW_LEVELS or tally.count * WELL_FILLED <= totals.n:
        return min(share, 0.99)
    return share


cdef inline double offset_square(const Totals* node, const Totals* totals) noexcept nogil:
    """The squared sum of the tally's residuals, when rows were set aside."""
    cdef double d, total = 0
    cdef intp k
    if node.by_moments:
        return totals.sum * totals.sum
    for k in range(node.n_present):
        d = totals.counts[k] - totals.weight / node.weight * node.counts[k]
        total += d * d
    return total
