"""Link functions: between raw scores and outputs, which are probabilities or a quantity."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Adder = Callable[[list[str]], str]  # writes a sum of any number of terms, in brackets


class Link(NamedTuple):
    """All that fitting, prediction and the exporters know about a link.

    The formulas give one output as arithmetic with EXP, from the text of each raw score.
    """

    name: str
    forward: Callable[[np.ndarray], np.ndarray]  # one row's raw scores, from its outputs
    inverse: Callable[[np.ndarray], np.ndarray]  # many rows' outputs, from their raw scores
    formula: Callable[[list[str], int, Adder], str]  # it writes each score once
    log_odds: bool = False  # the scores are log odds of classes
    # A form that does not overflow, and may repeat a score: for scores that have names.
    stable_formula: Callable[[list[str], int], str] | None = None


def _logs(shares: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(shares, 1e-15))


def _logit(shares: np.ndarray) -> np.ndarray:
    logs = _logs(shares)
    return logs[1:] - logs[0]


def _logistic(raw: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(np.hstack([raw, -raw]), 700)))


def _logistic_formula(scores: list[str], output: int, _: Adder) -> str:
    return f"(1e0 / (1e0 + EXP({'-' * output}{scores[0]})))"


def _centred_logs(shares: np.ndarray) -> np.ndarray:
    logs = _logs(shares)
    return logs - logs.mean()


def _softmax(raw: np.ndarray) -> np.ndarray:
    odds = np.exp(raw - raw.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _softmax_formula(scores: list[str], output: int, add: Adder) -> str:
    others = [f"EXP({score})" for place, score in enumerate(scores) if place != output]
    return f"(1e0 / (1e0 + EXP(-{scores[output]}) * {add(others)}))"


def _stable_softmax_formula(scores: list[str], output: int) -> str:
    return f"1e0 / ({' + '.join(f'EXP({score} - {scores[output]})' for score in scores)})"


IDENTITY = Link("identity", np.asarray, np.asarray, lambda scores, output, _: scores[output])
LOG = Link("log", np.log, np.exp, lambda scores, output, _: f"EXP({scores[output]})")
LOGISTIC = Link("logistic", _logit, _logistic, _logistic_formula, True)
SOFTMAX = Link("softmax", _centred_logs, _softmax, _softmax_formula, True, _stable_softmax_formula)

LINKS = {link.name: link for link in (IDENTITY, LOG, LOGISTIC, SOFTMAX)}


def link_for_classes(n_classes: int) -> Link:
    """Two classes share one raw score, and more have one each."""
    return SOFTMAX if n_classes > 2 else LOGISTIC
