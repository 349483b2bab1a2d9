"""The compiled kernels. Their sources are in cython_core/."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np

from .builds import choose_build, module_name
from .processor import has_slow_compress


@dataclass
class Tuning:
    """Choices that change the speed and never the model. The tests force each of them."""

    shared_cells: int = 40_000  # the smallest node that all threads work on together
    condensed_rows: int = 200_000  # the smallest node whose moves are kept as bits
    dense_cells: int = 1 << 20  # the largest histogram of levels by classes that is not sparse
    carry_ratio: float = 10  # with more features than this per one drawn, sort on demand
    sparse_share: float = 0.55  # boosting lists the cells above bin 0 if they are fewer
    bins_per_cell: float = 0.5  # exact boosting uses histograms while it scans fewer bins than this
    rows_per_bin: float = 0.3  # a node with fewer sums only the features that it draws
    even_rows: int = 30_000  # from here on, a histogram has room for 256 bins in every column
    streamed_cells: int = 4_000_000  # from here on, boosting sorts a few columns at a time
    most_count_bits: int = 22  # of a gradient pair; a table of more rows keeps its counts apart
    assumed_rows: int = 0  # rounds gradients as for so many rows, which alone may change a model
    table_cost: float = 1  # scales what making a table of SHAP values costs; at 0, all are made
    memory_share: float = 0.7  # of the room under a bound, for arrays that are not in scratch files
    least_spilled: int = 1 << 18  # bytes, of an array that may go to a scratch file

    @cached_property
    def simd(self) -> str:
        """The build in use. It is chosen at first use, so a bad SAPWOOD_SIMD breaks no import."""
        return choose_build()

    @cached_property
    def numpy_sorts(self) -> bool:
        """Whether NumPy sorts 64-bit keys. It beats our radix sort only with a good AVX-512."""
        if self.simd != "avx512" or has_slow_compress():
            return False
        extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
        in_use = {*extensions.get("baseline", ()), *extensions.get("found", ())}
        return not in_use.isdisjoint(("AVX512_SKX", "X86_V4"))


tuning = Tuning()


@cache
def _load(name: str, build: str) -> Any:
    return import_module(module_name(name, build))


def kernels(name: str) -> Any:
    """The build of a module that suits this processor. All builds give the same bits."""
    return _load(name, tuning.simd)
