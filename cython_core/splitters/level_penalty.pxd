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
from criteria.statistics cimport Statistics
from grower.state cimport Context
from splitters.level_histogram cimport (
    ROWS, SQUARES, SUMS, WEIGHT, LevelHistogram, bin_of, class_deviation, norm_of,
)

cdef enum:
    # A split on few or well-filled levels fits little noise, and may open the way to an
    # interaction. It keeps a hundredth of its gain, and so is made where nothing else can be.
    FEW_LEVELS = 10
    WELL_FILLED = 30  # rows a level


cdef inline double charged_share(
    const Context* context, const Statistics* node_stats, const Statistics* stats,
    const LevelHistogram* histogram,
) noexcept nogil:
    """1 or more rules the split out. `stats` are the histogram's, which may lack missing rows.

    This is an analysis of variance of the rows' weighted residuals, which holds for any weights.
    Classes count as indicator vectors, so that every criterion sees the same noise.
    """
    if not context.settings.level_penalty or histogram.count <= 2:
        return 0
    cdef double between = 0, noise = 0, lone = 0, norm = 0, square, variance
    cdef double mean = node_stats.sum / node_stats.weight
    cdef bint by_pairs = context.targets.pairs != NULL
    cdef const double* cells
    cdef intp j
    if not node_stats.by_moments:
        norm = norm_of(node_stats.counts, node_stats.n_present)
    for j in range(histogram.count):
        cells = bin_of(histogram, j)
        if node_stats.by_moments:
            square = cells[SUMS] - mean * cells[WEIGHT]
            square *= square
        else:
            square = class_deviation(node_stats, norm, histogram, j)
        if by_pairs:  # their histograms hold no squares
            variance = context.targets.noise * cells[WEIGHT]
        elif cells[ROWS] > 1:
            variance = max(cells[ROWS] * cells[SQUARES] - square, 0) / (cells[ROWS] - 1)
        else:  # one row alone is all noise
            variance = square
        between += square / cells[ROWS]
        noise += variance / cells[ROWS]
        lone += cells[ROWS] == 1
    if stats.n < node_stats.n:
        between -= offset_square(node_stats, stats) / stats.n
    cdef double share = noise / between if noise < between else 1
    share *= share + (1 - share) * lone / stats.n
    share *= context.settings.level_penalty * (histogram.count - 2) / histogram.count
    if histogram.count <= FEW_LEVELS or histogram.count * WELL_FILLED <= stats.n:
        return min(share, 0.99)
    return share


cdef inline double offset_square(
    const Statistics* node_stats, const Statistics* stats
) noexcept nogil:
    """The squared sum of the histogram's residuals, when rows were set aside."""
    cdef double d, total = 0
    cdef intp k
    if node_stats.by_moments:
        return stats.sum * stats.sum
    for k in range(node_stats.n_present):
        d = stats.counts[k] - stats.weight / node_stats.weight * node_stats.counts[k]
        total += d * d
    return total
