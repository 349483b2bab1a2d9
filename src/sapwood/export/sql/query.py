"""Any model as one SQL expression."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ... import checks
from ..._core import node_arrays
from ...estimators.base import Model
from ...estimators.boosting import Boosting
from ...estimators.forest import Forest
from ...tree.structure import Tree, payloads
from ..conditions import Splits
from ..selection import fitted
from ..wording import names_for
from .conditions import Syntax
from .dialects import double

MAX_LENGTH = 5_000_000
# SQLite's parser has a stack of 100 entries, and engines refuse expressions over 1,000 deep.
MAX_NESTING = 10
MAX_CLASSES = 500
_GROUP = 100  # terms added without brackets
_TIE = 1e-12  # as `majority` in cython_core/tree/nodes.pxd

_Speller = Callable[[Any], str]


def export_sql(
    model: Model,
    dialect: str = "standard",
    *,
    probability_of: Any = None,
    feature_names: Any = None,
    max_length: int | None = MAX_LENGTH,
) -> str:
    """One expression that gives what `predict` gives, for use as `SELECT <it> FROM rows`.

    dialect: "sqlite", "duckdb", "postgres" or "mysql", which is for MariaDB too. "standard" runs
        on the first three, and MySQL refuses it.
    probability_of: a class, to get its probability in place of the predicted class.
    feature_names: the names of the columns in the database, if they differ.
    max_length: a model that needs more characters than this is refused.
    """
    schema = fitted(model).schema_
    syntax = Syntax(
        schema.features, names_for("feature_names", feature_names, schema.names), dialect
    )
    most = None if max_length is None else checks.integer("max_length", max_length, 1)
    writer = _Writer(model, syntax, most)
    if probability_of is not None:
        labels = model.classes_.tolist() if model._classifies else []
        if probability_of not in labels:
            wanted = f"one of the classes {labels[:20]}" if labels else "None for a regressor"
            raise checks.refuse("probability_of", probability_of, wanted)
        expression = writer.probability(labels.index(probability_of))
    else:
        expression = writer.label() if model._classifies else writer.quantity()
    return _guarded(expression, syntax.dialect.guard)


def _guarded(expression: str, guard: str) -> str:
    """With `guard` as the first WHEN, which comes before any of the user's text."""
    if not guard:
        return expression
    before, case, rest = expression.partition("CASE")
    if case and "'" not in before:
        return f"{before}CASE\n  {guard}{rest}"
    return f"CASE {guard} ELSE {expression} END"


class _Writer:
    def __init__(self, model: Model, syntax: Syntax, max_length: int | None) -> None:
        self.model, self.syntax, self.max_length = model, syntax, max_length
        self.boosted, self.length = isinstance(model, Boosting), 0
        self.dialect = syntax.dialect

    def quantity(self) -> str:
        if not self.boosted:
            return self._mean(0)
        return f"EXP({self._score(0)})" if vars(self.model)["link_"] == "log" else self._score(0)

    def label(self) -> str:
        labels = list(map(self.dialect.literal, self.model.classes_.tolist()))
        trees = self.model._trees
        if len(labels) == 1:
            return labels[0]
        if len(trees) == 1 and not self.boosted:
            return self._case(
                trees[0], node_arrays.majorities(trees[0].leaf_values), labels.__getitem__
            )
        if len(labels) == 2:
            bar = double(_TIE if self.boosted else 0.5 + _TIE / 4)
            score = self._score(0) if self.boosted else self._mean(1)
            return f"CASE WHEN {score} > {bar}\nTHEN {labels[1]} ELSE {labels[0]} END"
        if not self.dialect.has_lateral_subqueries:
            # Each score is written twice. A slight handicap gives a tie to the first class.
            scores = [f"{one} - {double(k * _TIE)}" for k, one in enumerate(self._scores())]
            whens = map("WHEN {} THEN {}".format, scores, labels)
            greatest = "CASE GREATEST(" + ",\n".join(map(self._counted, scores)) + ")"
            return "\n".join([greatest, *whens, "END"])
        names = self._score_names()
        margin = f" + {double(_TIE)}" if self.boosted else f" * {double(1 + _TIE)}"
        lines = ["CASE"]
        for code in range(len(labels) - 1, 0, -1):
            wins = " AND ".join(f"{names[code]} > {other}{margin}" for other in names[:code])
            lines.append(self._counted(f"  WHEN {wins} THEN {labels[code]}"))
        return self._over_scores("\n".join([*lines, f"  ELSE {labels[0]}", "END"]))

    def probability(self, code: int) -> str:
        count = len(self.model.classes_)
        if count == 1:
            return self._typed(1.0)
        if not self.boosted:
            return self._mean(code)
        if count == 2:
            return f"(1e0 / (1e0 + EXP({'-' * code}{self._score(0)})))"
        if not self.dialect.has_lateral_subqueries:
            scores = self._scores()
            own = scores.pop(code)
            return f"(1e0 / (1e0 + EXP(-{own}) * {_sum([f'EXP({one})' for one in scores])}))"
        names = self._score_names()
        odds = " + ".join(f"EXP({name} - {names[code]})" for name in names)
        return self._over_scores(f"1e0 / ({odds})")

    def _score_names(self) -> list[str]:
        """A name for each class's score that no column has."""
        count, prefix = len(self.model.classes_), "score_"
        if count > MAX_CLASSES:
            raise ValueError(
                f"SQL engines cannot compare the scores of {count:,} classes in one expression; "
                f"the most is {MAX_CLASSES}."
            )
        while any(name.lower().startswith(prefix) for name in self.syntax.names):
            prefix += "_"
        return [f"{prefix}{code}" for code in range(count)]

    def _over_scores(self, expression: str) -> str:
        """A subquery, so that each score is written and worked out once."""
        scores = map("{} AS {}".format, self._scores(), self._score_names())
        return f"(SELECT {expression}\nFROM (SELECT\n" + ",\n".join(scores) + "\n) AS scores)"

    def _scores(self) -> list[str]:
        score = self._score if self.boosted else self._mean
        return [score(code) for code in range(len(self.model.classes_))]

    def _typed(self, number: float) -> str:
        """One such value makes a double of the whole CASE or sum that holds it."""
        return self.dialect.as_double(double(number))

    def _mean(self, column: int) -> str:
        model, terms = self.model, []
        votes = isinstance(model, Forest) and model._votes()
        for tree in model._trees:
            values = tree.leaf_values
            values = (
                (node_arrays.majorities(values) == column) * 1.0 if votes else values[:, column]
            )
            terms.append(self._case(tree, values, double, self._typed))
        return terms[0] if len(terms) == 1 else f"({_sum(terms)} / {len(terms)})"

    def _score(self, output: int) -> str:
        baseline = vars(self.model)["baseline_"].tolist()
        trees = self.model._trees[output :: len(baseline)]
        terms = [self._case(tree, tree.leaf_values[:, 0], double, self._typed) for tree in trees]
        return _sum([double(baseline[output]), *terms])

    def _counted(self, text: str) -> str:
        self.length += len(text) + 1
        if self.max_length is not None and self.length > self.max_length:
            leaves = sum(tree.n_leaves for tree in self.model._trees)
            raise ValueError(
                f"The model is too large for SQL: its {leaves:,} leaves need more than "
                f"{self.max_length:,} characters, which engines refuse or take very long to plan. "
                "Use fewer or smaller trees, or raise max_length."
            )
        return text

    def _case(
        self, tree: Tree, leaf_values: np.ndarray, spell: _Speller, last: _Speller | None = None
    ) -> str:
        """A tree as CASE. The bushier side of each split goes on as further WHENs, so nesting
        grows with the logarithm of the number of leaves, whatever the depth.

        `spell` writes a leaf's value, and `last`, if given, that of the final ELSE.
        """
        tree, last = tree.scratch(), last or spell
        splits, right_of = Splits(tree), tree.children_right.tolist()
        values, nesting = _simplify(tree, leaf_values)
        if not nesting[0]:
            return last(values[0])
        if nesting[0] > MAX_NESTING:
            raise ValueError(
                f"The model is too deep for SQL: a tree of {tree.n_leaves:,} leaves needs "
                f"{nesting[0]} nested CASEs, and SQLite parses about {MAX_NESTING}. "
                "Prune the tree, or limit max_leaf_nodes."
            )
        lines, waiting = ["CASE"], [(0, "  ")]
        while waiting:
            node, indent = waiting.pop()
            if not nesting[node]:
                value = (spell if waiting else last)(values[node])
                lines.append(self._counted(f"{indent}ELSE {value} END"))
                continue
            children = node + 1, right_of[node]
            one, other = nesting[node + 1], nesting[children[1]]
            side = splits.gaps_left[node] if one == other else other < one
            inner, test = children[side], self.syntax.condition(splits.sides(node)[side])
            result = "CASE" if nesting[inner] else spell(values[inner])
            lines.append(self._counted(f"{indent}WHEN {test} THEN {result}"))
            waiting.append((children[not side], indent))
            if nesting[inner]:
                waiting.append((inner, indent + "  "))
        return "\n".join(lines)


def _simplify(tree: Tree, leaf_values: np.ndarray) -> tuple[list[Any], list[int]]:
    """For each node, how deep its CASEs nest, and its value if that is 0: its leaves all agree."""
    spread = np.zeros(tree.node_count, leaf_values.dtype)
    spread[~tree.is_split] = leaf_values[payloads(tree.nodes[~tree.is_split])]
    values, nesting, right_of = spread.tolist(), [0] * tree.node_count, tree.children_right.tolist()
    for node in np.flatnonzero(tree.is_split)[::-1].tolist():
        one, other = nesting[node + 1], nesting[right_of[node]]
        if not one and not other and values[node + 1] == values[right_of[node]]:
            values[node] = values[node + 1]
        else:
            nesting[node] = max(one, other) + (one == other)
    return values, nesting


def _sum(terms: list[str]) -> str:
    while len(terms) > _GROUP + 1:
        terms = [_sum(terms[start : start + _GROUP]) for start in range(0, len(terms), _GROUP)]
    return "(" + "\n+ ".join(terms) + ")"
