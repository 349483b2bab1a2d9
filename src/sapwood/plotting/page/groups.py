"""Groups of rows that are large enough to be shown. No limit of a group is a row's own value."""

from itertools import pairwise

import numpy as np

from ...data import Feature
from ...export.wording import Wording
from ..cards import is_discrete
from ..effects import MISSING
from .chart import multiples, round_step, spelled

FEWEST_ROWS = 5  # behind any figure on the page


def _inner_range(values: np.ndarray, tail: float) -> tuple[float, float]:
    """The range of the finite values without a `tail` at each end, or else without a few rows."""
    known = np.sort(values[np.isfinite(values)])
    for skipped in (max(int(tail * len(known)), FEWEST_ROWS), FEWEST_ROWS):
        if 2 * skipped < len(known) and known[skipped] < known[-1 - skipped]:
            return float(known[skipped]), float(known[-1 - skipped])
    return 0.0, 0.0


def round_numbers(values: np.ndarray, most: int, tail: float) -> np.ndarray:
    """Evenly spaced among the values, and whole if they are. None, if there is no spread."""
    low, high = _inner_range(values, tail)
    if not 1e-300 < high - low < np.inf:
        return np.empty(0)
    known = values[np.isfinite(values)]
    return multiples(low, high, max(round_step(high - low, most), float((known % 1 == 0).all())))


def large_bins(values: np.ndarray, edges: np.ndarray, fewest: int = FEWEST_ROWS) -> np.ndarray:
    """The edges that remain when each small bin joins the next. A bin includes its upper edge."""
    kept, taken = [], 0
    below = np.searchsorted(np.sort(values), edges, side="right")
    for edge, count in zip(edges.tolist(), below.tolist(), strict=True):
        if count - taken >= fewest and len(values) - count >= fewest:
            kept.append(edge)
            taken = count
    return np.array(kept)


def range_names(edges: list[str]) -> list[str]:
    if not edges:
        return ["any value"]
    inner = [f"over {low}, to {high}" for low, high in pairwise(edges)]
    return [f"up to {edges[0]}", *inner, f"over {edges[-1]}"]


def value_name(feature: Feature, number: float, wording: Wording) -> str:
    if np.isnan(number):
        return MISSING
    return spelled(number) if feature.kind == "number" else wording.label(feature.decode(number))


def common_values(values: np.ndarray, most: int) -> np.ndarray:
    """The commonest that enough rows share, rising."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    order = np.argsort(-counts, kind="stable")[:most]
    return distinct[np.sort(order[counts[order] >= FEWEST_ROWS])]


def groups_of(feature: Feature, values: np.ndarray, wording: Wording) -> dict[str, np.ndarray]:
    """Flags for the rows of each common level, or of about five ranges, and for missing values."""
    missing = np.isnan(values)
    if is_discrete(feature):
        found = {value_name(feature, v, wording): values == v for v in common_values(values, 100)}
    else:
        known, edges = values[~missing], round_numbers(values, 40, 0.05)
        if len(edges):
            fifths = np.quantile(known, [0.2, 0.4, 0.6, 0.8], method="lower")
            edges = large_bins(known, np.unique(edges[np.abs(edges[:, None] - fifths).argmin(0)]))
        names = range_names([value_name(feature, edge, wording) for edge in edges])
        bins = np.searchsorted(edges, values)
        found = {name: (bins == place) & ~missing for place, name in enumerate(names)}
    found[value_name(feature, np.nan, wording)] = missing
    return {name: rows for name, rows in found.items() if rows.sum() >= FEWEST_ROWS}
