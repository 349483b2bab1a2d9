"""Missing values in the columns that had none in training, which tests do not mention."""

import numpy as np

from ..tree.structure import Tree
from .wording import Wording


def gap_note(tree: Tree, wording: Wording) -> str:
    """A sentence, without its full stop, on where they go. Empty if the tests say it all."""
    splits = np.flatnonzero(tree.is_split)
    silent = ~np.array(wording.says_missing)[tree.feature[splits]]
    if len(tree.surrogates):  # whose lists end with the default
        silent &= np.diff(tree.surrogate_start)[splits] == 0
    for place in np.flatnonzero(tree.is_oblique[splits]).tolist():
        silent[place] = not wording.mentions_gaps(0, tree.rule(splits[place]).terms)
    if not len(splits := splits[silent]):
        return ""
    subject = "In a column that had no gaps in training, a missing value"
    subject += " or a new level" * bool(tree.is_categorical[splits].any())
    if wording.model.imputed:
        return f"{subject} counts as the column's median or commonest level"
    left, right = tree.children_left[splits], tree.children_right[splits]
    for name, sizes in (("rows", tree.n_node_samples), ("weight", tree.weighted_n_node_samples)):
        if (tree.missing_go_to_left[splits] == (sizes[left] > sizes[right] * (1 + 1e-12))).all():
            tied = np.isclose(sizes[left], sizes[right], 1e-12, 0).any()
            tie = ", or the second on a tie" * bool(tied)
            return f"{subject} takes the branch with more {name}{tie}"
    return f"{subject} takes the branch that show_missing=True, or --show-missing, marks"
