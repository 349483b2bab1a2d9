"""From the core's numbering of features to the schema's.

The core is never shown a feature that is left out, so it neither draws nor counts one. What it
finds is put back among all the features here. `used` flags those that it was shown.
"""

import numpy as np

from ..data import Columns
from .presort import Prepared
from .rules import FEATURE, OBLIQUE, oblique_terms, payloads
from .structure import Tree


def renumbered(criterion: str, arrays: dict[str, np.ndarray], used: np.ndarray) -> Tree:
    """The tree of the arrays that the core has just grown."""
    tree = Tree(criterion, len(used), **arrays)
    if _uses_all(used):
        return tree
    nodes, terms, places = tree.nodes, tree.terms, np.flatnonzero(used)
    for start in payloads(nodes[nodes["code"] & OBLIQUE != 0]).tolist():
        features = oblique_terms(terms, start)[:, 0]
        features[:] = places.take(features.astype(np.intp))
    for codes, rules in ((nodes["code"], nodes["skip"] >= 0), (tree.surrogates["code"], ...)):
        old = (codes[rules] & FEATURE).astype(np.intp)
        codes[rules] += (places.take(old) - old).astype(np.uint32)
    return tree


def all_columns(prepared: Prepared) -> Columns:
    """The columns to route through a renumbered tree."""
    if _uses_all(prepared.used):
        return prepared.columns
    given, blank = iter(prepared.columns), np.broadcast_to(np.nan, prepared.n_rows)
    return [next(given) if used else blank for used in prepared.used]


def of_used(values: np.ndarray | None, prepared: Prepared) -> np.ndarray | None:
    """Of a value for each feature, those that the core is shown."""
    return None if values is None else values[prepared.used]


def count_distinct(prepared: Prepared, rows: np.ndarray | None) -> np.ndarray:
    """How many values each numeric feature takes in `rows`; -1 for one that is left out."""
    return _spread(prepared.count_distinct(rows), prepared.used, -1)


def fill_values(prepared: Prepared) -> np.ndarray:
    """What each feature's missing values were filled with; NaN for one that is left out."""
    assert prepared.fill is not None
    return _spread(prepared.fill, prepared.used, np.nan)


def _uses_all(used: np.ndarray) -> bool:
    return b"\0" not in used.tobytes()  # asked for every tree, and much quicker than `all`


def _spread(values: np.ndarray, used: np.ndarray, absent: float) -> np.ndarray:
    if len(values) == len(used):
        return values
    spread = np.full(len(used), absent, values.dtype)
    spread[used] = values
    return spread
