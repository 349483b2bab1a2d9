# Binned features, as src/sapwood/boosting/binning.py lays them out.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

from common.base cimport intp
from threads.task_queue cimport Relieve

cdef enum:
    # From one byte column's bins to the next's. At 256, or 4 KiB, every column's busiest bins
    # would compete for the same few places in the cache.
    BIN_STRIDE = 268

ctypedef fused Bin:
    uint8_t
    uint16_t

# Where a feature lies in the bin matrix. Its bins run from the missing one, then the highest
# values, down; its lowest value has none, so features that are rarely above it share a column.
cdef struct BinRange:
    int32_t column  # -1: not binned
    int32_t first
    int32_t count
    int32_t missing

cdef struct Bins:
    const void* columns        # NULL if the features are not binned
    const void* rows           # the same, row by row
    const int64_t* row_starts  # if set, those list a histogram's places, but not bin 0's
    bint wide                  # they hold 16 bits a cell, not 8
    bint even                  # the columns' bins lie BIN_STRIDE apart
    const int32_t* starts      # per column, and one more: where its bins begin in a histogram
    const BinRange* ranges
    Relieve relieve
    const double* edges        # per bin: its lowest and highest value
    const double* floors       # per feature: the highest value that has no bin
    intp n_columns, count
    intp chunk_rows            # if not 0, counts lie apart: see histogram.pxd
    intp size                  # of a histogram with any such counts, in GradientPairs
