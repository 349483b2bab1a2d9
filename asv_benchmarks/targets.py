"""Stated targets, and whether a set of results meets them.

A target's `against` is a peer, `FASTEST`, or the name of another job, which stands for sapwood's
own result on that job.
"""

from dataclasses import dataclass

from .job import SAPWOOD, Job, Result, Results

FASTEST = "fastest peer"
YARDSTICKS = ("numpy",)  # timed for a target's sake, but no rival


def rivals(job: Job) -> list[str]:
    return [peer for peer in job.peers if peer not in YARDSTICKS]


def fastest_peer(job: Job, results: Results) -> str | None:
    measured = results.get(job.name, {})
    timed = [peer for peer in rivals(job) if peer in measured]
    return min(timed, key=lambda peer: measured[peer].seconds, default=None)


def baselines(job: Job) -> list[str]:
    """The other jobs on which sapwood must be timed to judge this one."""
    named = (target.against for target in job.targets if hasattr(target, "against"))
    return [name for name in named if name != FASTEST and name not in job.peers]


def reference(against: str, job: Job, results: Results) -> Result | None:
    if against == FASTEST:
        return results[job.name].get(fastest_peer(job, results) or "")
    if against in job.peers:
        return results[job.name].get(against)
    return results.get(against, {}).get(SAPWOOD)


def figure(value: float) -> str:
    """Three significant digits, without an exponent for large values."""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Faster:
    """sapwood is at least `factor` times as fast."""

    against: str
    factor: float

    def __str__(self) -> str:
        return f"{self.factor:g}× {self.against}"

    def judge(self, job: Job, results: Results) -> tuple[str, bool] | None:
        if (other := reference(self.against, job, results)) is None:
            return None
        ratio = other.seconds / results[job.name][SAPWOOD].seconds
        partial = self.against == FASTEST and not results[job.name].keys() >= set(rivals(job))
        return f"{figure(ratio)}×" + " (some peers not run)" * partial, ratio >= self.factor


@dataclass(frozen=True)
class Within:
    """sapwood's `metric` is at most `factor` times the other's."""

    against: str
    factor: float
    metric: str = "seconds"

    def __str__(self) -> str:
        what = {"seconds": "time", "model_bytes": "model size"}.get(self.metric, self.metric)
        return f"{what} ≤ {self.factor:g}× {self.against}"

    def judge(self, job: Job, results: Results) -> tuple[str, bool] | None:
        theirs = getattr(reference(self.against, job, results), self.metric, None)
        if not theirs:
            return None
        ratio = getattr(results[job.name][SAPWOOD], self.metric) / theirs
        return f"{figure(ratio)}×", ratio <= self.factor


@dataclass(frozen=True)
class Plus:
    """sapwood takes at most `milliseconds` longer."""

    against: str
    milliseconds: float

    def __str__(self) -> str:
        return f"time ≤ {self.against} + {self.milliseconds:g} ms"

    def judge(self, job: Job, results: Results) -> tuple[str, bool] | None:
        if (other := reference(self.against, job, results)) is None:
            return None
        extra = 1000 * (results[job.name][SAPWOOD].seconds - other.seconds)
        return f"{extra:+.0f} ms", extra <= self.milliseconds


@dataclass(frozen=True)
class Limit:
    """sapwood's `metric` is at most `bound`."""

    metric: str
    bound: float
    unit: str

    def __str__(self) -> str:
        return f"≤ {self.bound:g} {self.unit}"

    def judge(self, job: Job, results: Results) -> tuple[str, bool] | None:
        value = getattr(results[job.name][SAPWOOD], self.metric)
        return None if value is None else (figure(value), value <= self.bound)
