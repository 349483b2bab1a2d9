"""The compiled kernels. Their sources are in cython_core/."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from .thread_pool import has_avx512

HAS_AVX512: bool = has_avx512() and find_spec(f"{__name__}.grower_avx512") is not None


@dataclass
class Tuning:
    """Choices that change the speed and never the model. The tests force each of them."""

    vector: bool = HAS_AVX512  # use the modules that were compiled for AVX-512
    shared_cells: int = 40_000  # the smallest node that all threads work on together
    condensed_rows: int = 200_000  # the smallest node whose moves are kept as bits
    dense_cells: int = 1 << 20  # the largest histogram of levels by classes that is not sparse
    carry_ratio: float = 10  # with more features than this per one drawn, sort on demand
    sparse_share: float = 0.55  # boosting lists the cells above bin 0 if they are fewer
    bins_per_cell: float = 0.5  # exact boosting uses histograms while it scans fewer bins than this


tuning = Tuning()


@cache
def _load(name: str) -> Any:
    return import_module(f"{__name__}.{name}")


def kernels(name: str) -> Any:
    """The build of a module that suits this processor. Both builds give the same bits."""
    return _load(f"{name}_avx512" if tuning.vector else name)
