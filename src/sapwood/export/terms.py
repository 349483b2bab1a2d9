"""The terms that a model was fitted under, in words: its exposure, constraints, costs, gaps."""

import numpy as np

from ..description import Description
from ..tree.structure import Tree
from .gaps import gap_note
from .wording import Wording, exact

_MOST_LISTED = 12


def _listed(items: list[str]) -> str:
    rest = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + f" and {rest:,} more" * (rest > 0)


def terms(model: Description, wording: Wording, tree: Tree | None = None) -> list[str]:
    """A sentence for each that the model has, without its full stop. `tree` is the one shown."""
    found = []
    if (exposure := model.schema.exposure) is not None:
        found.append(f"Predictions are rates per unit of {wording.label(exposure or 'exposure')}")
    if model.directions is not None:
        subject = f"probability of {wording.classes[-1]}" if wording.classes else "prediction"
        for direction, never in ((1, "falls"), (-1, "rises")):
            if names := [wording.names[i] for i in np.flatnonzero(model.directions == direction)]:
                found.append(f"The {subject} never {never} with higher {_listed(names)}")
    if model.costs is not None:
        costs = [
            f"{exact(float(cost))} for {wording.classes[true]} taken for {wording.classes[taken]}"
            for (true, taken), cost in np.ndenumerate(model.costs)
            if true != taken and cost != 1
        ]
        others = ", and otherwise 1" * (len(costs) < model.costs.size - len(model.costs))
        found.append(f"A mistake costs {_listed(costs) + others if costs else 1}")
    if tree is None and not model.is_ensemble:
        tree = model.tree(0).scratch()
    if tree is not None and (note := gap_note(tree, wording)):
        found.append(note)
    return found
