"""A tree's competing splits and surrogates, and the importance that credits the latter."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import checks
from .._core.thread_pool import ThreadPool
from ..data import LabelledData, TrainingData
from ..description import Description, FittedModel, describe
from ..description.prediction import predict_leaves
from ..docstrings import compose
from ..export.conditions import Splits, condition_of
from ..export.selection import View
from ..export.shared_docs import SHOWING
from ..export.terms import terms
from ..export.text import node_facts
from ..export.wording import Wording
from ..messages import message
from ..parallel import count_threads, ordered_map
from ..tree.growth import Problem
from ..tree.plan import GrowthParameters
from ..tree.structure import Tree
from ..tree.survey import Candidate, Survey, Surveyor, for_survey, was_grown_on
from .summary_result import NodeSummary, Split, Summary, Surrogate

_THREADED_ROWS = 2000  # in the average split; smaller ones spend their time in Python


@compose(SHOWING)
def summary(
    tree: FittedModel,
    X: Any,
    y: Any,
    node: Any = None,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    max_competitors: int | None = 4,
    max_levels: int | None = 8,
) -> Summary:
    """Show each split of a tree beside the best of every other column, as rpart's `summary` does.

    A competing split that gains nearly as much might have won on other rows. A surrogate sends the
    rows the same way, and so carries the same information; up to `max_surrogates` are found,
    whatever `missing` is. Both are searched for again, so a fit pays nothing for them.

    Parameters
    ----------
    tree : estimator
        A fitted single tree, pruned or not.
    X : path, Table, data frame or array
        The rows that it was fitted on, in any order.
    y : str or array-like
        Their targets, or the name of that column in `X`.
    node : int, list of int or None, default=None
        The nodes to list, numbered as in `tree_`. None lists all. Importance is the whole tree's.
    sample_weight : str, array-like or None, default=None
        The weights that `fit` was given, if any.
    exposure : str, array-like or None, default=None
        The exposure that `fit` was given. None takes the column that had it in training.
    max_competitors : int or None, default=4
        The most competing splits to keep for a node. None keeps one for each column that gains.
    {max_levels}

    Returns
    -------
    Summary
        It prints as text. `importance` is a dict by column, and `nodes` one by node number, whose
        values have a `split`, `competitors` and `surrogates`. See
        `sapwood.inspection.summary_result`.

    Raises
    ------
    ValueError
        If the rows, targets or weights are not those of the fit.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=2).fit(data, "species")
    >>> root = sapwood.summary(tree, data, "species").nodes[0]
    >>> [(one.feature, round(one.gain)) for one in (root.split, *root.competitors[:2])]
    [('flipper_length_mm', 113), ('bill_length_mm', 106), ('bill_depth_mm', 100)]
    """
    model, sizing = describe(tree), tree.training_.sizing
    if sizing is None or not isinstance(tree, GrowthParameters):
        raise ValueError(
            f"A summary is of a single tree, and this is a {model.name}. "
            "For the columns that it relies on, see permutation_importance or the report."
        )
    shown = model.tree(0).scratch()
    chosen = [] if node is None else list(node) if np.iterable(node) else [node]
    listed = {checks.integer("node", one, 0, shown.node_count - 1) for one in chosen}
    nodes = np.arange(shown.node_count) if node is None else np.array(sorted(listed), np.intp)
    most = max_competitors
    most = None if most is None else checks.integer("max_competitors", most, 0)
    wording = Wording(model, max_levels=max_levels)
    data = _as_training(model, model.labelled(X, y, sample_weight, exposure))

    threads = count_threads(tree.n_jobs, data.n_rows * len(model.schema.features))
    with ThreadPool(threads) as pool:
        problem = Problem.from_data(tree, data, pool)
        leaves = predict_leaves(replace(model, trees=(sizing.grown,)), data.columns, tree.n_jobs)
        if not was_grown_on(sizing.grown.scratch(), leaves[:, 0], problem):
            raise _not_training(shown, data.n_rows)
        searched = for_survey(problem, pool)
    leaves = predict_leaves(model, data.columns, tree.n_jobs)[:, 0]
    splits, missing = np.flatnonzero(shown.is_split).tolist(), problem.plan.missing

    def start(pool: ThreadPool) -> Callable[[int], Survey]:
        surveyor = Surveyor(searched, missing, shown, leaves, pool)
        return lambda at: surveyor.survey(at, most if node is None or at in listed else 0)

    if shown.n_node_samples[splits].sum() < _THREADED_ROWS * len(splits):
        threads = 1
    surveys = dict(zip(splits, ordered_map(start, splits, threads) if splits else [], strict=True))
    names, (own, borrowed) = model.schema.names, _importance(shown, list(surveys.values()))
    ranked = sorted(model.schema.used, key=lambda place: -own[place] - borrowed[place])
    return Summary(
        nodes=_nodes(shown, nodes, surveys, wording, missing != "surrogate"),
        importance={names[place]: float(own[place] + borrowed[place]) for place in ranked},
        own_importance={names[place]: float(own[place]) for place in ranked},
        labels=dict(zip(names, wording.names, strict=True)),
        notes=_notes(shown, problem) + terms(model, wording, shown),
    )


def _as_training(model: Description, rows: LabelledData) -> TrainingData:
    n_rows = len(rows.target)
    if model.is_classifier and rows.target.min() < 0:
        raise ValueError("y has a class that the tree lacks, so these are not its training rows.")
    columns = rows.columns
    if isinstance(columns, np.ndarray) and len(model.schema.used) < columns.shape[1]:
        columns = list(columns.T)
    labelled = columns, rows.target, rows.sample_weight, rows.exposure
    return TrainingData(*labelled, model.schema, model.classes, None, n_rows, {})


def _not_training(tree: Tree, n_rows: int) -> ValueError:
    fitted = int(tree.n_node_samples[0])
    cause = "their values, targets or weights differ"
    if fitted != n_rows:
        cause = f"it was fitted on {fitted:,} rows, and these are {n_rows:,}"
    text = "A summary needs the tree's training rows, and these are not those: {}. "
    return ValueError(message(text + "If the fit had {sample_weight}, give that too.", cause))


def _importance(tree: Tree, surveys: list[Survey]) -> np.ndarray:
    """Each feature's gain in its own splits, and as a surrogate. An oblique split's terms share."""
    own, borrowed = amounts = np.zeros((2, tree.n_features))
    for survey in surveys:
        rule, gain = survey.own.rule, survey.own.gain
        features = [term.feature for term in rule.terms] or [rule.feature]
        own[features] += gain / len(features)
        for other in survey.surrogates:
            if other.feature not in features:
                borrowed[other.feature] += gain * other.adjusted
    return amounts


def _nodes(
    tree: Tree, nodes: np.ndarray, surveys: dict[int, Survey], wording: Wording, places_gaps: bool
) -> dict[int, NodeSummary]:
    """`places_gaps`: a split decides for missing values too, and leaves none to surrogates."""
    names, splits, found = wording.model.schema.names, Splits(tree), {}

    def as_split(impurity: float, one: Candidate) -> Split:
        says = places_gaps and one.missing_left and one.n_missing > 0
        test = wording.test(condition_of(one.rule, True, says))
        share = one.gain / impurity if impurity else 0.0
        return Split(names[one.rule.feature], test, one.gain, share, one.n_missing, one.rule)

    none = np.zeros(len(nodes), int)
    facts = node_facts(View(tree, nodes, none, none), wording) if len(nodes) else []
    for node, fact in zip(nodes.tolist(), facts, strict=True):
        parent, rows, test = int(tree.parent[node]), int(tree.n_node_samples[node]), "all rows"
        if node:
            test = wording.branches(splits, [parent])[0][node != parent + 1]
        if (survey := surveys.get(node)) is None:
            found[node] = NodeSummary(node, rows, test + fact, (), None, [], [])
            continue
        own, *others = map(partial(as_split, survey.impurity), (survey.own, *survey.others))
        surrogates = [
            Surrogate(
                names[rule.feature],
                wording.test(condition_of(rule, True)),
                rule.agreement,
                rule.adjusted,
                rule,
            )
            for rule in survey.surrogates
        ]
        children = node + 1, int(tree.children_right[node])
        found[node] = NodeSummary(node, rows, test + fact, children, own, others, surrogates)
    return found


def _notes(tree: Tree, problem: Problem) -> list[str]:
    plan = problem.plan
    if tree.n_leaves == 1:
        return ["The tree has no split"]
    gain = f"Gain is the fall in impurity ({plan.criterion.core.replace('_', ' ')}) times weight"
    gain += ", less any charge for many levels" * bool(
        plan.level_penalty and problem.prepared.codes
    )
    notes = [gain, "Share is the part of the node's impurity that this removes"]
    if plan.missing == "surrogate":
        notes += ["Rows that lack a column count for nothing in its gain"]
    else:
        notes += ["The surrogates route no rows in this tree; they show which columns are alike"]
    if problem.emphasis is not None:
        notes += ["Each class is weighted by its costs, as it was when the tree was grown"]
    if plan.criterion.gain_ratio or plan.max_features < len(problem.prepared.n_levels):
        reason = "by gain ratio" if plan.criterion.gain_ratio else "among a few columns"
        notes += [f"Splits were chosen {reason}, so a competing one may gain more"]
    return notes
