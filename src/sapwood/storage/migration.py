"""What a file of format 1 lacks, filled in so that its model behaves as it did."""

from typing import Any

import numpy as np

from ..tree.rules import SUBSET

_FIELDS = {
    "tree": "criterion n_features nodes leaf_rows leaf_weights leaf_values leaf_variances levels "
    "terms surrogates surrogate_start",
    "bags": "seed n_rows size weightless",
    "members": "rows draws targets weights",
}


def record(kind: str, items: list[Any]) -> dict[str, Any]:
    """Name a record's fields, which format 1 lists in order."""
    named = dict(zip(_FIELDS[kind].split(), items, strict=True))
    if kind == "tree":  # pruning saw whole gains
        named["charges"] = np.zeros(np.count_nonzero(named["nodes"]["code"] & SUBSET))
    if kind == "bags":  # rows were drawn with no regard to their weights
        nothing = np.empty(0)
        named.update(odds=nothing, repeats=nothing, heavy=np.empty(0, np.int64), checksum=None)
    return named


def parameters(model: str, given: dict[str, Any]) -> dict[str, Any]:
    """Only ensembles charged for levels, and no parameter said so."""
    return given | {"level_penalty": 0} if model.startswith("DecisionTree") else given


def schema(entries: dict[str, Any]) -> dict[str, Any]:
    """With the options of reading that format 1 lacks."""
    return {"header": True, "bare_na": False} | entries
