"""Choosing the shapes, rate and rounds of boosting by cross-validation.

The folds are boosted at a high rate, which finds cheaply how far each shape should go: its rate
times its rounds. A few boosters then go that far on all rows in smaller steps, and are averaged.
"""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from .._core.sampling import spawn_seed
from .._core.thread_pool import ThreadPool
from ..data import LabelledData
from ..tree.folds import Fold
from .bitmaps import SummedTrees
from .custom_loss import Custom
from .folds import FoldFit, Task, split_on
from .losses import Loss
from .rounds import Scores, Shape
from .storing import row_blocks

_MOST_RATE = 0.5
_PATIENCE = 6  # rounds, at the folds' own rate
_FARTHER = 1.4  # more rows and smaller steps let a booster go this much farther than its folds
_MORE_ROUNDS = 1.2  # and more rows alone, this much
# The rounds grow more slowly than the way to go, so a long way is gone at a higher rate.
_ROUNDS_POWER = 0.66
_LEAST_ROUNDS = 0.1  # how far a shape goes whose first round did not help
_PATH_STEPS = 8  # along which a callable loss's gradient is integrated

# Runs some tasks, which are that share of the work that is left.
Runner = Callable[[Sequence[Task], float], list[FoldFit]]


class Effort(NamedTuple):
    """How a search spends its time."""

    folds: int
    boosters: int  # that are averaged
    fold_rate: float
    fold_rounds: int  # the most
    rounds_factor: float  # the rounds on all rows, for a rate times rounds of 1
    shapes: tuple[tuple[int, int, float, str], ...]  # values for SHAPE_NAMES
    additive: bool = False  # whether the last shape starts with rounds on one or two columns


SHAPE_NAMES = "max_depth", "min_samples_leaf", "max_features", "splitter"
_USUAL = Effort(3, 3, 0.5, 200, 23, ((9, 3, 0.35, "oblique"), (6, 4, 0.45, "best")))
# Averaging and drawing few columns lower the variance, of which many rows leave little.
_LARGE = Effort(2, 1, 0.5, 70, 14, ((8, 20, 0.6, "oblique"), (8, 20, 0.6, "best")), True)
LARGE_ROWS = 300_000


def effort_for(n_rows: int) -> Effort:
    return _USUAL if n_rows < LARGE_ROWS else _LARGE


class Candidate(NamedTuple):
    params: dict[str, Any]  # a shape of the Effort, with the user's settings in their place
    shape: Shape
    additive: bool

    def task(self, fold: Fold | None, rate: float, rounds: int, seed: int, **stop: Any) -> Task:
        sums = self.params["splitter"] == "oblique"
        return Task(fold, self.shape._replace(rate=rate), sums, self.additive, rounds, seed, **stop)


class Schedule(NamedTuple):
    """What the user fixed; None is to be chosen."""

    effort: Effort
    rate: float | None
    rounds: int | None
    most_rounds: int | None  # if early stopping was asked for beside a number of rounds
    patience: int | None
    tol: float

    @property
    def fold_rate(self) -> float:
        return self.effort.fold_rate if self.rate is None else self.rate

    @property
    def fold_rounds(self) -> int:
        given, usual = self.rounds or self.most_rounds, self.effort.fold_rounds
        if self.rate is None:
            return min(given or usual, usual)
        return given or self._at_own_rate(usual, 10_000)

    @property
    def usual_patience(self) -> int | None:
        return None if self.rate and self.rounds else self._at_own_rate(_PATIENCE, 100)

    def _at_own_rate(self, rounds: int, most: int) -> int:
        return round(np.clip(rounds * self.effort.fold_rate / self.fold_rate, rounds, most))


class Trial(NamedTuple):
    """How one candidate did in the folds."""

    candidate: Candidate
    additive_curve: np.ndarray  # the held-out loss before each additive round; the rest follow
    rounds: int  # the best number, which may be 0
    curve: np.ndarray  # the held-out loss at the start and after each round
    raw: np.ndarray  # at `rounds`: the scores of each fold's held-out rows, end to end


class Outcome(NamedTuple):
    trials: list[Trial]
    losses: list[float]  # of each trial
    members: list[int]  # the trial of each booster that is averaged, the best first
    rates: list[float]  # of each trial, for `rounds`
    rounds: int  # after any additive ones
    fits: list[FoldFit]  # of each member, on all rows
    raw: np.ndarray  # the mean of the members' trials'

    def best_params(self) -> dict[str, Any]:
        best = self.members[0]
        steps = {"n_estimators": len(self.fits[0].train_scores), "learning_rate": self.rates[best]}
        return steps | self.trials[best].candidate.params

    def results(self) -> dict[str, list[Any]]:
        params, members = [trial.candidate.params for trial in self.trials], self.members
        return {name: [one[name] for one in params] for name in params[0]} | {
            "learning_rate": self.rates,
            "additive_rounds": [len(trial.additive_curve) for trial in self.trials],
            "cv_loss": self.losses,
            "share": [members.count(place) / len(members) for place in range(len(params))],
        }

    def curve(self) -> np.ndarray:
        """The best trial's, stretched to the final rounds."""
        best = self.trials[self.members[0]]
        first, curve = len(best.additive_curve), np.append(best.additive_curve, best.curve)
        places = np.append(
            np.linspace(0, first, self.fits[0].additive_rounds + 1)[1:],
            np.linspace(first, first + best.rounds, self.rounds + 1)[1:],
        )
        return np.interp(places, np.arange(len(curve)), curve)


def _mean_curve(curves: list[np.ndarray], weights: list[float]) -> np.ndarray:
    """A fold that has stopped keeps its last value."""
    longest = max(map(len, curves))
    padded = [np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves]
    return np.average(padded, axis=0, weights=weights)


class Search:
    def __init__(
        self, data: LabelledData, loss: Loss, folds: list[Fold], schedule: Schedule, seed: int
    ) -> None:
        self.data, self.folds, self.schedule, self.seed = data, folds, schedule, seed
        self.held_out = data.labels(np.concatenate([fold.test for fold in folds]))
        self.loss = copy(loss)
        self.start = self.loss.start(data.target.astype(float), data.weight)

    def run(self, candidates: list[Candidate], runner: Runner) -> Outcome:
        trials = self._try(candidates, runner)
        levels, losses = zip(*(self._score(trial.raw) for trial in trials), strict=True)
        members = self._members(trials, int(np.argmin(levels)))
        rates, rounds = self._steps(trials, members)
        seeds = (spawn_seed(self.seed, len(self.folds) + place) for place in range(len(members)))
        tasks = [
            trials[one].candidate.task(None, rates[one], rounds, seed)
            for one, seed in zip(members, seeds, strict=True)
        ]
        raw = np.mean([trials[one].raw for one in members], axis=0)
        return Outcome(trials, list(losses), members, rates, rounds, runner(tasks, 1), raw)

    def _try(self, candidates: list[Candidate], runner: Runner) -> list[Trial]:
        schedule, count = self.schedule, len(self.folds)
        stop = {"patience": schedule.patience, "tol": schedule.tol}
        tasks = [
            one.task(
                fold, schedule.fold_rate, schedule.fold_rounds, spawn_seed(self.seed, i), **stop
            )
            for one in candidates
            for i, fold in enumerate(self.folds)
        ]
        fits = runner(tasks, 0.4)
        return [self._trial(one, fits[i * count :][:count]) for i, one in enumerate(candidates)]

    def _trial(self, candidate: Candidate, fits: list[FoldFit]) -> Trial:
        weights = [fit.validation_weight for fit in fits]
        levels = _mean_curve([fit.validation_levels for fit in fits], weights)
        fixed = self.schedule.rate is not None and self.schedule.rounds is not None
        rounds = len(levels) - 1 if fixed else int(levels.argmin())
        curve = _mean_curve([fit.validation_scores for fit in fits], weights)
        raw = [self._raw(fit, fold, rounds) for fit, fold in zip(fits, self.folds, strict=True)]
        before = _mean_curve(
            [np.append(f.additive_scores, f.validation_scores[0]) for f in fits], weights
        )
        return Trial(candidate, before[:-1], rounds, curve, np.concatenate(raw))

    def _raw(self, fit: FoldFit, fold: Fold, rounds: int) -> np.ndarray:
        raw, size = fit.baseline[None].repeat(len(fold.test), axis=0), len(fit.baseline)
        if not (rounds := fit.additive_rounds + rounds):
            return raw
        trees = SummedTrees(fit.trees[: rounds * size], size)
        for block in row_blocks(len(raw), len(fit.features)):
            columns = self.data.part(fold.test[block]).columns
            trees.add(split_on(columns, fit.derived, fit.features), raw[block], 1)
        return raw

    def _score(self, raw: np.ndarray) -> tuple[float, float]:
        """Of held-out raw scores, the `Scores.level` and the loss."""
        with ThreadPool() as pool:
            scores = Scores(self.held_out, self.loss.for_validation(), pool, self.start)
            if isinstance(self.loss, Custom):
                for share in np.arange(_PATH_STEPS) / _PATH_STEPS:
                    scores.gradients.raw[:] = (self.start + share * (raw - self.start)).T
                    scores.derive()
            scores.gradients.raw[:] = raw.T
            loss = scores.derive()
            return scores.level(loss), loss

    def _members(self, trials: list[Trial], best: int) -> list[int]:
        """Forward selection with replacement (Caruana and others, 2004)."""
        members, count = [best], self.schedule.effort.boosters
        if self.schedule.rate is not None and self.schedule.rounds is None:
            return members * count  # at one rate, shapes need different rounds
        while len(members) < count:
            total = sum(trials[one].raw for one in members)
            levels = [self._score((total + one.raw) / (len(members) + 1))[0] for one in trials]
            members.append(int(np.argmin(levels)))
        return members

    def _steps(self, trials: list[Trial], members: list[int]) -> tuple[list[float], int]:
        """Each trial's rate on all rows, and the rounds that they share."""
        schedule = self.schedule
        most = schedule.most_rounds or np.inf
        if schedule.rate is not None:
            rounds = schedule.rounds or int(
                np.clip(round(_MORE_ROUNDS * trials[members[0]].rounds), 1, most)
            )
            return [schedule.rate] * len(trials), rounds
        far = [_FARTHER * schedule.fold_rate * max(one.rounds, _LEAST_ROUNDS) for one in trials]
        wanted = (
            schedule.effort.rounds_factor * np.mean([far[one] for one in members]) ** _ROUNDS_POWER
        )
        rounds = schedule.rounds or int(min(np.ceil(wanted), most))
        return [float(f"{min(one / rounds, _MOST_RATE):.2g}") for one in far], rounds
