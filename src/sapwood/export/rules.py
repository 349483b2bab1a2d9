"""A rule for each leaf, and the rule that each row meets."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..description import Description, FittedModel, describe
from ..description.prediction import predict_leaves
from ..docstrings import compose
from ..tree.structure import Tree
from .conditions import Condition, Splits
from .gaps import gap_note
from .selection import one_tree, view
from .shared_docs import SHOWING
from .shares import common_class, shares_of, statistic
from .unusual import NEW_GAP, ON_THRESHOLD, unusual_rows
from .wording import Wording, percent, plural


class LeafRule(NamedTuple):
    """What leads to one leaf, and what the leaf predicts. It prints as "if ... then ...".

    Attributes
    ----------
    node : int
        The leaf's index in its tree's arrays. For a branch that is cut off, that of its top node.
    conditions : tuple of str
        The tests that a row must all pass. Empty for the root. Where there are several, one that
        ends in "or missing" is in brackets.
    prediction : object
        The class's label, whatever `class_names` says, or the quantity. For one tree of an
        ensemble, this and `probabilities` are that tree's alone.
    probabilities : tuple of float
        Each class's probability, in the order of `classes_`. Empty for a quantity.
    rows : int
        The number of training rows that reached the node, unweighted.
    share : float
        `rows` as a share of all the tree's training rows.
    outcome : str
        The prediction and the counts, in words.
    """

    node: int
    conditions: tuple[str, ...]
    prediction: Any
    probabilities: tuple[float, ...]
    rows: int
    share: float
    outcome: str

    def __str__(self) -> str:
        tests = "\n and ".join(self.conditions)
        return f"  if {tests}\nthen {self.outcome}" if tests else f"always {self.outcome}"


class Rules(list[LeafRule]):
    """A list of `LeafRule` that prints as text. `pandas.DataFrame(rules)` makes it a table.

    `str` gives every rule, and `repr` the first 20.
    `note` says where the missing values go that no rule mentions, and is printed last.
    """

    note = ""

    def __str__(self) -> str:
        return "\n".join([f"{rule}\n" for rule in self] + [f"{self.note}.\n"] * bool(self.note))

    def __repr__(self) -> str:
        if len(self) <= 20:
            return str(self)
        return f"{Rules(self[:20])}\n... and {plural(len(self) - 20, 'more rule')}"


@compose(SHOWING)
def export_rules(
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
    digits: int | None = None,
) -> Rules:
    """List a rule for each leaf, from left to right, with the tests on each column merged.

    Every row meets exactly one rule. For a row with a gap in a column that had none in training,
    that takes `show_missing`. A branch that `max_depth` or `max_leaves` cuts off has one.

    Parameters
    ----------
    {model, max_depth, max_leaves, max_levels, tree, feature_names, class_names, surrogates}
    {show_missing, digits}

    Returns
    -------
    {Rules}

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=1).fit(data, "species")
    >>> rules = sapwood.export_rules(tree)
    >>> print(rules[0])
      if flipper_length_mm <= 206.5 or missing
    then Adelie  (probability 70%; 215 rows, 62% of all)
    >>> [(rule.prediction, rule.rows) for rule in rules]
    [('Adelie', 215), ('Gentoo', 129)]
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
    rules = rules_for(description, shown.tree, shown.nodes[~shown.opened], wording, surrogates)
    rules.note = gap_note(shown.tree, wording)
    return rules


@compose(SHOWING)
def explain(
    model: FittedModel,
    X: Any,
    *,
    max_levels: int | None = None,
    tree: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    surrogates: bool = True,
) -> Rules:
    """Give the rule that each row of `X` meets, in the order of the rows.

    Each rule is true of its row as worded. So a row with a gap in a column that had none in
    training gets every "or missing", and one within rounding of a threshold gets all 17 digits.

    Parameters
    ----------
    {model}
    X : path, Table, data frame or array
        The rows, as `predict` takes them.
    {max_levels, tree, feature_names, class_names, surrogates}

    Returns
    -------
    {Rules}

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=2).fit(data, "species")
    >>> rules = sapwood.explain(tree, data)
    >>> len(rules)
    344
    >>> print(rules[-1])
      if (flipper_length_mm <= 206.5 or missing)
     and bill_length_mm > 43.35
    then Chinstrap  (probability 92%; 63 rows, 18% of all)
    """
    description = describe(model)
    chosen, columns = one_tree(description, tree), description.encode(X)
    leaves = predict_leaves(
        replace(description, trees=(chosen,), derived=None), columns, model.n_jobs
    )
    kinds = unusual_rows(description, chosen, columns)
    rules, places = Rules(), np.empty(len(leaves), np.intp)
    for kind in np.union1d(kinds, 0).tolist():
        rows = kinds == kind
        nodes, inverse = np.unique(leaves[rows, 0], return_inverse=True)
        wording = Wording(
            description,
            feature_names,
            class_names,
            max_levels=max_levels,
            digits=17 if kind & ON_THRESHOLD else None,
            show_missing=bool(kind & NEW_GAP),
        )
        places[rows] = len(rules) + inverse
        rules += rules_for(description, chosen, nodes, wording, surrogates)
    return Rules(map(rules.__getitem__, places.tolist()))


def rules_for(
    model: Description, tree: Tree, nodes: np.ndarray, wording: Wording, surrogates: bool
) -> Rules:
    """The rules of some nodes, which are in rising order and of which none is below another."""
    if not len(nodes):
        return Rules()
    values, rows = tree.values_at(nodes), tree.n_node_samples[nodes].tolist()
    shares = (tree.n_node_samples[nodes] / tree.n_node_samples[0]).tolist()
    labels = wording.predictions(tree, nodes)
    if tree.is_regression:
        predictions, probabilities = values[:, 0].tolist(), [()] * len(nodes)
        sure = ["" if (name := statistic(tree, model)) == "mean" else f"{name}; "] * len(nodes)
    else:
        assert model.classes is not None
        predictions = model.classes[tree.decisions(model.costs)[nodes]].tolist()
        probabilities = list(map(tuple, values.tolist()))
        common = common_class(model)
        found = shares_of(tree, nodes, model, common)
        named = None if common is None else [f" {wording.classes[common]}"] * len(nodes)
        lead = "" if not found.observed else "observed " if found.weighted else "probability "
        sure = [f"{lead}{text}; " for text in found.texts(named)]
    outcomes = [
        f"{label}  ({confidence}{plural(count, 'row')}, {percent(share)} of all)"
        for label, confidence, count, share in zip(labels, sure, rows, shares, strict=True)
    ]
    for place in np.flatnonzero(tree.is_split[nodes]).tolist():
        outcomes[place] += " ... splits further"
    numbers = nodes.tolist()
    paths = _paths(Splits(tree, surrogates), numbers, wording)
    return Rules(map(LeafRule, numbers, paths, predictions, probabilities, rows, shares, outcomes))


def _paths(splits: Splits, nodes: list[int], wording: Wording) -> Iterator[tuple[str, ...]]:
    """The merged conditions of each node. Branches that hold none of `nodes` are not entered."""
    right_of = splits.tree.children_right.tolist()
    waiting: list[tuple[int, int, int, dict[object, tuple[Condition, str]]]]
    waiting = [(0, 0, len(nodes), {})]  # a node, the range of `nodes` below it, and its path
    while waiting:
        node, start, stop, path = waiting.pop()
        if node == nodes[start]:
            if len(path) == 1:
                yield tuple(wording.condition(condition) for condition, _ in path.values())
            else:
                yield tuple([text for _, text in path.values()])
            continue
        left, right = splits.sides(node)
        middle = bisect_left(nodes, right_of[node], start, stop)
        for child, first, last, condition in (
            (right_of[node], middle, stop, right),
            (node + 1, start, middle, left),
        ):
            if first < last:
                key = condition.key
                both = path[key][0].merged(condition) if key in path else condition
                worded = both, wording.condition(both, among_others=True)
                waiting.append((child, first, last, {**path, key: worded}))
