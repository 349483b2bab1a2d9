"""Any model as one SQL expression."""

import math
from typing import Any

import numpy as np

from ... import checks
from ...boosting.links import IDENTITY
from ...description import Description, FittedModel, describe
from ...description.record import TIE
from ...docstrings import compose
from ..shared_docs import SHOWING
from ..wording import names_for
from .cases import CaseWriter
from .conditions import Syntax
from .dialects import double

MAX_LENGTH = 5_000_000
MAX_CLASSES = 500
_GROUP = 100  # terms added without brackets, since engines refuse expressions over 1,000 deep


@compose(SHOWING)
def export_sql(
    model: FittedModel,
    dialect: str = "standard",
    *,
    probability_of: Any = None,
    feature_names: Any = None,
    max_length: int | None = MAX_LENGTH,
) -> str:
    """Write one SQL expression that gives what `predict` gives, for `SELECT <it> FROM rows`.

    NULL, unseen levels and surrogates are treated as `predict` treats them. The expression parses
    no text: the table's numbers and dates must already be of those types.

    Parameters
    ----------
    {model}
    dialect : {"standard", "sqlite", "duckdb", "postgres", "mysql"}, default="standard"
        The database. "mysql" is for MariaDB too. "standard" runs on SQLite, DuckDB and PostgreSQL,
        and MySQL refuses it. On SQLite prefer "sqlite", with which an absent column is an error.
    probability_of : class label or None, default=None
        A class, to get its probability in place of the predicted class.
    feature_names : sequence of str or None, default=None
        Each feature's column in the database, in the model's order, if the names differ.
    max_length : int or None, default=5_000_000
        A model that needs more characters than this is refused. None sets no limit.

    Returns
    -------
    str
        The expression, with names and levels quoted.

    Raises
    ------
    ValueError
        If the model needs more than `max_length` characters, more than 10 nested CASEs, or the
        scores of more than 500 classes.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=1).fit(data, "species")
    >>> species = sapwood.export_sql(tree, "sqlite")
    >>> import sqlite3
    >>> database = sqlite3.connect(":memory:")
    >>> birds = "SELECT 181 AS flipper_length_mm UNION ALL SELECT 220"
    >>> database.execute(f"SELECT {species} FROM ({birds})").fetchall()
    [('Adelie',), ('Gentoo',)]
    >>> database.close()
    """
    description = describe(model)
    schema = description.schema
    syntax = Syntax(
        schema.features, names_for("feature_names", feature_names, schema.names), dialect
    )
    most = None if max_length is None else checks.integer("max_length", max_length, 1)
    writer = _Writer(description, syntax, most)
    if probability_of is not None:
        labels = writer.labels
        if probability_of not in labels:
            wanted = f"one of the classes {labels[:20]}" if labels else "None for a regressor"
            raise checks.refuse("probability_of", probability_of, wanted)
        expression = writer.probability(labels.index(probability_of))
    else:
        expression = writer.label() if description.is_classifier else writer.output(0)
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
    def __init__(self, model: Description, syntax: Syntax, max_length: int | None) -> None:
        self.model, self.syntax, self.dialect = model, syntax, syntax.dialect
        self.cases = CaseWriter(model.trees, syntax, max_length)
        self.labels: list[Any] = [] if model.classes is None else model.classes.tolist()

    def label(self) -> str:
        labels = list(map(self.dialect.literal, self.labels))
        model, log_odds = self.model, self.model.link.log_odds
        if len(labels) == 1:
            return labels[0]
        if len(model.trees) == 1 and not log_odds:
            tree = model.tree(0)
            return self.cases.case(tree, model.decide(tree.leaf_values), labels.__getitem__)
        if len(labels) == 2:
            threshold = double(_threshold(model.costs, log_odds))
            score = self._score(model.n_scores - 1)
            return f"CASE WHEN {score} > {threshold}\nTHEN {labels[1]} ELSE {labels[0]} END"
        if not self.dialect.has_lateral_subqueries:
            # Each merit is written twice. A slight handicap gives a tie to the first class.
            merits = self._merits(self._scores())
            merits = [f"{one} - {double(k * TIE)}" for k, one in enumerate(merits)]
            whens = map("WHEN {} THEN {}".format, merits, labels)
            greatest = "CASE GREATEST(" + ",\n".join(map(self.cases.counted, merits)) + ")"
            return "\n".join([greatest, *whens, "END"])
        merits = self._merits(self._score_names())
        margin = f" + {double(TIE)}" if log_odds else f" * {double(1 + TIE)}"
        margin = margin if model.costs is None else f" * {double(1 - TIE)}"
        lines = ["CASE"]
        for code in range(len(labels) - 1, 0, -1):
            wins = " AND ".join(f"{merits[code]} > {other}{margin}" for other in merits[:code])
            lines.append(self.cases.counted(f"  WHEN {wins} THEN {labels[code]}"))
        return self._over_scores("\n".join([*lines, f"  ELSE {labels[0]}", "END"]))

    def _merits(self, scores: list[str]) -> list[str]:
        """What the predicted class has most of: its score, or minus its expected cost."""
        if (costs := self.model.costs) is None:
            return scores
        chances = [f"EXP({score})" for score in scores] if self.model.link.log_odds else scores
        return [
            _sum(
                [
                    self.cases.counted(f"{double(-c)} * {p}")
                    for c, p in zip(column, chances, strict=True)
                    if c
                ]
                or ["0"]
            )
            for column in (costs / costs.max()).T.tolist()
        ]

    def probability(self, code: int) -> str:
        return self._typed(1.0) if len(self.labels) == 1 else self.output(code)

    def output(self, output: int) -> str:
        link = self.model.link
        if link is IDENTITY:  # the other scores are not needed
            return self._score(output)
        if link.stable_formula and self.dialect.has_lateral_subqueries:
            return self._over_scores(link.stable_formula(self._score_names(), output))
        return link.formula(self._scores(), output, _sum)

    def _score_names(self) -> list[str]:
        """A name for each class's score that no column has."""
        count, prefix = self.model.n_scores, "score_"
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
        return [self._score(score) for score in range(self.model.n_scores)]

    def _typed(self, number: float) -> str:
        """One such value makes a double of the whole CASE or sum that holds it."""
        return self.dialect.as_double(double(number))

    def _score(self, score: int) -> str:
        model = self.model
        terms = [] if model.baseline is None else [double(model.baseline[score].item())]
        terms += [self.cases.case(*term, double, self._typed) for term in model.terms(score)]
        total = terms[0] if len(terms) == 1 else _sum(terms)
        return total if model.divisor == 1 else f"({total} / {model.divisor})"


def _threshold(costs: np.ndarray | None, log_odds: bool) -> float:
    """The score above which the second of two classes is predicted."""
    odds = (1 + TIE) * (1.0 if costs is None else float(costs[0, 1] / costs[1, 0]))
    return math.log(odds) if log_odds else odds / (1 + odds)


def _sum(terms: list[str]) -> str:
    while len(terms) > _GROUP + 1:
        terms = [_sum(terms[start : start + _GROUP]) for start in range(0, len(terms), _GROUP)]
    return "(" + "\n+ ".join(terms) + ")"
