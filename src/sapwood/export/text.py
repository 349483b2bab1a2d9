"""A tree as indented text."""

from typing import Any

import numpy as np

from .. import checks
from ..description import FittedModel, describe
from ..docstrings import compose
from .conditions import Splits
from .selection import View, one_tree, view
from .shared_docs import SHOWING
from .shares import common_class, is_weighted, shares_of, statistic
from .terms import terms
from .wording import Wording, plural, rounded

_DEEPEST_INDENT = 50  # without a limit, a chain's text would grow as the square of its depth


@compose(SHOWING)
def export_text(
    model: FittedModel,
    *,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    max_levels: int | None = None,
    tree: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    surrogates: bool = True,
    show_missing: bool = False,
    decimals: int | None = None,
    digits: int | None = None,
    spacing: int = 2,
    show_weights: bool = False,
) -> str:
    """Write a tree as indented text, with a line for each node.

    After every 50 levels the indent starts again, behind a count such as [+50]. Any exposure,
    constraints and costs are stated below the tree.

    Parameters
    ----------
    {model, max_depth, max_leaves, max_levels, tree, feature_names, class_names, surrogates}
    {show_missing}
    decimals : int or None, default=None
        The decimal places of predicted quantities. None gives enough digits to tell them apart.
    {digits}
    spacing : int, default=2
        The number of dashes before a test.
    show_weights : bool, default=False
        Add the total weight of each class to each line of a classification tree.

    Returns
    -------
    str
        The lines, each ending in a newline.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=2).fit(data, "species")
    >>> print(sapwood.export_text(tree, digits=4))
    all rows  (344 rows, 44% Adelie)
    |-- flipper_length_mm <= 206.5 or missing  (215 rows, 70% Adelie)
    |   |-- bill_length_mm <= 43.35 or missing -> Adelie  (152 rows, 96%)
    |   `-- bill_length_mm > 43.35 -> Chinstrap  (63 rows, 92%)
    `-- flipper_length_mm > 206.5  (129 rows, 95% Gentoo)
        |-- bill_depth_mm <= 17.65 or missing -> Gentoo  (122 rows, 100%)
        `-- bill_depth_mm > 17.65 -> Chinstrap  (7 rows, 71%)
    """
    description = describe(model)
    shown = view(one_tree(description, tree), max_depth, max_leaves)
    wording = Wording(
        description,
        feature_names,
        class_names,
        max_levels=max_levels,
        digits=digits,
        show_missing=show_missing,
    )
    decimals = None if decimals is None else checks.integer("decimals", decimals, 0, 100)
    facts = node_facts(shown, wording, decimals, show_weights)
    splits, dashes = Splits(shown.tree), "-" * checks.integer("spacing", spacing, 1, 100)
    first, last, bar, blank = f"|{dashes} ", f"`{dashes} ", "|".ljust(spacing + 2), " " * spacing
    branches = iter(wording.branches(splits, shown.nodes[shown.opened].tolist()))
    has_surrogates = len(shown.tree.surrogates) > 0
    lines, waiting = [], [("all rows", "")]  # each node's line so far, and its children's indent
    depth = shown.tree.depth
    deep = np.flatnonzero((depth > 0) & (depth % _DEEPEST_INDENT == 0))
    restarts = dict(zip(deep.tolist(), depth[deep].tolist(), strict=True))
    for node, opened, fact in zip(shown.nodes.tolist(), shown.opened.tolist(), facts, strict=True):
        start, indent = waiting.pop()
        lines.append(start + fact)
        if not opened:
            continue
        left, right = next(branches)
        if node in restarts:
            indent = f"[+{restarts[node]}] "
        if has_surrogates and surrogates:
            lines += [indent + bar + line for line in _surrogates(splits, node, wording)]
        waiting += (
            (f"{indent}{last}{right}", f"{indent}{blank}  "),
            (f"{indent}{first}{left}", indent + bar),
        )
    lines += [f"{term}." for term in terms(description, wording, shown.tree)]
    return "\n".join([*lines, ""])


def node_facts(
    shown: View, wording: Wording, decimals: int | None = None, weights: bool = False
) -> list[str]:
    """What follows the test on each node's line."""
    tree, nodes = shown.tree, shown.nodes
    counts = tree.n_node_samples[nodes].tolist()
    spelled = {count: plural(count, "row") for count in set(counts)}
    sizes = list(map(spelled.__getitem__, counts))
    labels, is_split = wording.predictions(tree, nodes, decimals), tree.is_split[nodes].tolist()
    if tree.is_regression:
        mean, at_leaf = (
            statistic(tree, wording.model),
            ", weighted" * is_weighted(tree, wording.model),
        )
        if wording.model.schema.exposure is not None:
            exposures = tree.weighted_n_node_samples[nodes].tolist()
            sizes = [
                f"{size}, exposure {rounded(e, 4)}"
                for size, e in zip(sizes, exposures, strict=True)
            ]
        facts = [
            f"  ({n}, {mean} {label})" if split else f" -> {label}  ({n}{at_leaf})"
            for n, label, split in zip(sizes, labels, is_split, strict=True)
        ]
    else:
        named = [
            f" {label}" if split else "" for label, split in zip(labels, is_split, strict=True)
        ]
        if (common := common_class(wording.model)) is not None:
            named = [f" {wording.classes[common]}"] * len(nodes)
        shares = shares_of(tree, nodes, wording.model, common).texts(named)
        columns = zip(sizes, labels, shares, is_split, strict=True)
        facts = [f"  ({n}, {c})" if s else f" -> {p}  ({n}, {c})" for n, p, c, s in columns]
        if weights:
            amounts = tree.values_at(nodes) * tree.weighted_n_node_samples[nodes, None]
            for place, row in enumerate(amounts.tolist()):
                facts[place] += f"  weights: [{', '.join(rounded(w, 6) for w in row)}]"
    for place in shown.folded.nonzero()[0].tolist():
        facts[place] += f" ... {shown.folded[place]:,} leaves not shown"
    return facts


def _surrogates(splits: Splits, node: int, wording: Wording) -> list[str]:
    left = splits.sides(node)[0]
    if not left.fallbacks:
        return []
    surrogates, agreements, default = left.fallbacks[0]
    return [
        f"where {wording.subject(left)} is missing, these surrogates choose the first branch:",
        *(
            f"  {wording.test(surrogate, False)}  (agreement {agreement:.3f})"
            for surrogate, agreement in zip(surrogates, agreements, strict=True)
        ),
        f"  and if all are missing, the {'first' if default else 'second'} branch is taken",
    ]
