"""From the trees to raw scores, and from those to probabilities and the predicted class."""

import math
from typing import Any

import numpy as np

from ...boosting.links import IDENTITY
from ...description import Description
from ...description.record import TIE
from ...tree.structure import Tree
from .cases import CaseWriter
from .dialects import double

MAX_CLASSES = 500


class Outputs:
    """A model's outputs as expressions, each of which holds the trees that it needs."""

    def __init__(self, model: Description, cases: CaseWriter) -> None:
        self.model, self.cases, self.dialect = model, cases, cases.syntax.dialect
        self.labels: list[Any] = [] if model.classes is None else model.classes.tolist()
        self._can_name_scores = self.dialect.has_lateral_subqueries

    def prediction(self) -> str:
        """The class or the quantity."""
        if not self.model.is_classifier:
            return self.output(0)
        labels = list(map(self.dialect.literal, self.labels))
        return labels[0] if len(labels) == 1 else self._label(labels)

    def _label(self, labels: list[str]) -> str:
        model = self.model
        if len(model.trees) == 1 and not model.link.log_odds:
            tree = model.tree(0)
            return self.cases.case(tree, model.decide(tree.leaf_values), labels.__getitem__)
        return self._label_by_scores(labels)

    def _label_by_scores(self, labels: list[str]) -> str:
        model, log_odds = self.model, self.model.link.log_odds
        if len(labels) == 2:
            threshold = double(_threshold(model.costs, log_odds))
            score = self._score(model.n_scores - 1)
            return f"CASE WHEN {score} > {threshold}\nTHEN {labels[1]} ELSE {labels[0]} END"
        if not self._can_name_scores:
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
            self.dialect.sum(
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
        if link.stable_formula and self._can_name_scores:
            return self._over_scores(link.stable_formula(self._score_names(), output))
        return link.formula(self._scores(), output, self.dialect.sum)

    def _score_names(self) -> list[str]:
        """A name for each class's score that no column has."""
        count, prefix = self.model.n_scores, "score_"
        if count > MAX_CLASSES:
            raise ValueError(
                f"SQL engines cannot compare the scores of {count:,} classes in one statement; "
                f"the most is {MAX_CLASSES}."
            )
        while any(name.lower().startswith(prefix) for name in self.cases.syntax.names):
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
        return self._total(score, self.model.terms(score))

    def _total(self, score: int, trees: list[tuple[Tree, np.ndarray]]) -> str:
        model = self.model
        terms = [] if model.baseline is None else [double(model.baseline[score].item())]
        terms += [self.cases.case(*term, double, self._typed) for term in trees]
        total = terms[0] if len(terms) == 1 else self.dialect.sum(terms)
        return total if model.divisor == 1 else f"({total} / {model.divisor})"


class StepOutputs(Outputs):
    """Outputs that read the raw scores from an earlier step, whose columns are `scores`."""

    def __init__(self, model: Description, cases: CaseWriter) -> None:
        super().__init__(model, cases)
        self._can_name_scores, self._names = True, self._score_names()
        self.scores: dict[str, str] = {}

    def _label(self, labels: list[str]) -> str:
        return self._label_by_scores(labels)

    def _over_scores(self, expression: str) -> str:
        self._scores()
        return expression

    def _score(self, score: int) -> str:
        if score == 0 and len(self._names) == len(self.labels) == 2:  # spares half of the trees
            return f"(1e0 - {self._score(1)})"
        if (name := self._names[score]) not in self.scores:
            self.scores[name] = self._total(score, self.model.leaf_terms(score))
        return name


def _threshold(costs: np.ndarray | None, log_odds: bool) -> float:
    """The score above which the second of two classes is predicted."""
    odds = (1 + TIE) * (1.0 if costs is None else float(costs[0, 1] / costs[1, 0]))
    return math.log(odds) if log_odds else odds / (1 + odds)
