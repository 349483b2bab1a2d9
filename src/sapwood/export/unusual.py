"""The rows of which a rule's usual wording would not be true."""

import numpy as np

from ..data import Columns
from ..description import Description
from ..tree.prediction import count_rows, make_predictor
from ..tree.rules import FEATURE
from ..tree.structure import Tree

NEW_GAP, ON_THRESHOLD = 1, 2


def unusual_rows(model: Description, tree: Tree, columns: Columns) -> np.ndarray:
    """For each row, the sum of those that apply to a column that the tree reads.

    NEW_GAP: it lacks a value that every training row had. ON_THRESHOLD: it has a number of over 15
    digits that is within rounding of a threshold; see `wording.tidy`.
    """
    found = np.zeros(count_rows(columns), np.uint8)
    by_column = columns.T if isinstance(columns, np.ndarray) else columns
    features, thresholds = (
        np.r_[tree.nodes[name], tree.surrogates[name]] for name in ("code", "threshold")
    )
    for place in np.flatnonzero(make_predictor([tree]).features_used).tolist():
        values, kind = by_column[place], model.schema.features[place].kind
        if model.complete is not None and model.complete[place]:
            found[~(values >= 0) if kind == "category" else np.isnan(values)] |= NEW_GAP
        cuts = np.sort(thresholds[(features & FEATURE == place) & (np.abs(thresholds) < 1e12)])
        if kind == "number" and len(cuts):
            slack = 1e-14 * np.abs(cuts)
            last = np.searchsorted(cuts - slack, values, "right") - 1
            near = np.flatnonzero((last >= 0) & (values <= (cuts + slack)[last]))
            numbers = values[near].astype(float)
            long = [one for one in np.unique(numbers).tolist() if float(f"{one:.15g}") != one]
            found[near[np.isin(numbers, long)]] |= ON_THRESHOLD
    return found
