"""The catalogue as asv benchmarks of sapwood's time, memory and held-out loss.

Choose jobs with `asv run -b 'tree/dense'`. SAPWOOD_BENCH_SCALE multiplies the rows, and
SAPWOOD_BENCH_LARGE=1 includes the jobs of 10,000,000 rows.
"""

import os
import sys
import tempfile
from functools import cache
from pathlib import Path

from . import runner
from .actions import Action, Trial
from .catalogue import JOBS
from .job import SAPWOOD, Result

SCALE = float(os.environ.get("SAPWOOD_BENCH_SCALE", "1"))
LARGE = os.environ.get("SAPWOOD_BENCH_LARGE") == "1"
NAMES = [name for name, job in JOBS.items() if LARGE or not job.large]
SCORED = [name for name in NAMES if JOBS[name].action in ("fit", "command")]
TIMEOUT = 3600 if LARGE else 600


def _require_table(name: str) -> None:
    try:
        runner.make_tables(JOBS[name].scaled(SCALE))
    except ImportError as error:
        raise NotImplementedError(str(error)) from error  # asv's way to skip


@cache
def _prepared(name: str) -> tuple[Action, tempfile.TemporaryDirectory]:
    """asv calls `setup` before every sample; this is the part to do once."""
    from threadpoolctl import threadpool_limits

    job = JOBS[name].scaled(SCALE)
    os.environ.update(runner.pinned(job.threads))
    threadpool_limits(job.threads)  # NumPy has already read the environment
    _require_table(name)
    if "pyarrow" in sys.modules:
        sys.modules["pyarrow"].set_cpu_count(job.threads)
    scratch = tempfile.TemporaryDirectory()
    return Trial(job, SAPWOOD, Path(scratch.name)).action(), scratch


def _result(name: str) -> Result:
    return runner.run(JOBS[name], SAPWOOD, SCALE, repeats=1)


class Speed:
    """The `row` and `record` jobs are timed over a hundred calls."""

    params, param_names, timeout = (NAMES,), ("job",), TIMEOUT
    number, rounds, warmup_time = 1, 1, 0
    repeat = (3, 20, 2.0)  # fewest samples, most samples, seconds

    def setup(self, name: str) -> None:
        self.action, _ = _prepared(name)
        self.action.reset()

    def time_job(self, name: str) -> None:
        self.action.run()


class Memory:
    """The peak above the input, which asv's own `peakmem` would include."""

    params, param_names, timeout = (NAMES,), ("job",), TIMEOUT
    unit = "bytes"

    def setup(self, name: str) -> None:
        _require_table(name)

    def track_peak(self, name: str) -> float | None:
        return _result(name).memory


class Score:
    """Error rate, squared error or log loss: lower is better, as asv assumes."""

    params, param_names, timeout = (SCORED,), ("job",), TIMEOUT
    unit = "loss"

    def setup(self, name: str) -> None:
        _require_table(name)

    def track_loss(self, name: str) -> float | None:
        return _result(name).score
