"""What a job is, and what measuring one gives."""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol

SAPWOOD = "sapwood"
FEWEST_ROWS = 200


@dataclass(frozen=True)
class Job:
    name: str
    table: str  # a key of shapes.TABLES
    rows: int  # training rows; a real table gives at most four fifths of its own
    model: str = "tree"  # "tree", "cv", "forest" or "boost"
    params: dict[str, Any] = field(default_factory=dict)  # under sapwood's names
    action: str = "fit"  # a key of actions.ACTIONS
    options: dict[str, Any] = field(default_factory=dict)  # the action's keywords
    form: str = "array"  # "array", "pandas", "polars", "csv" or "parquet"
    threads: int = 1
    weights_as: str | None = "sample_weight"  # the argument that takes a table's weights, if any
    peers: tuple[str, ...] = ()
    targets: tuple["Target", ...] = ()

    @property
    def large(self) -> bool:
        return self.rows >= 10_000_000

    def scaled(self, scale: float) -> "Job":
        return replace(self, rows=max(FEWEST_ROWS, round(self.rows * scale)))


@dataclass(frozen=True)
class Result:
    seconds: float
    memory: float | None  # peak bytes above those in use at the start; all of a whole process's
    score: float | None = None  # held-out loss, so lower is better
    loss: str = ""  # the name of that loss
    model_bytes: int | None = None  # the fitted model, pickled
    shape: tuple[int, int] | None = None  # of the training table

    @property
    def bytes_per_cell(self) -> float | None:
        """Working memory, beyond the input and the fitted model."""
        if self.memory is None or self.model_bytes is None or self.shape is None:
            return None
        return max(0, self.memory - self.model_bytes) / (self.shape[0] * self.shape[1])

    @property
    def microseconds(self) -> float:
        return self.seconds * 1e6

    @property
    def gib(self) -> float | None:
        return None if self.memory is None else self.memory / 2**30


Results = dict[str, dict[str, Result]]  # by job, then by contender


class Target(Protocol):
    """What a job should reach, which `str` puts in words."""

    def judge(self, job: Job, results: Results) -> tuple[str, bool] | None:
        """What was reached and whether that is enough, or None when a result is lacking."""
