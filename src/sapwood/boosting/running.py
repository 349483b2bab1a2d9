"""Where the boosters of a search run, and how far the search has come."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._core.thread_pool import ThreadPool
from ..parallel import count_threads, ordered_map
from ..progress import Watch
from .folds import FoldBooster, FoldFit, Task

# From here on, the threads work on one booster at a time, so that there is one copy of the rows.
LARGE_CELLS = 4_000_000
_WORK_PER_CELL = 100  # about the rounds


@dataclass
class TaskRunner:
    shared: FoldBooster
    n_jobs: int | None
    executor: Any
    watch: Watch | None
    done: float = 0.0

    def __call__(self, tasks: Sequence[Task], share: float) -> list[FoldFit]:
        """Run `tasks`, which are that share of the work that is left."""
        start, width = self.done, share * (1 - self.done)
        self.done += width

        def show(part: float, task: int = 0, count: int = 1) -> None:
            if self.watch:
                self.watch(start + width * (task + part) / count)

        cells = len(self.shared.data.target) * len(self.shared.schema.used)
        threads = count_threads(self.n_jobs, cells * _WORK_PER_CELL)
        if self.executor is not None or cells < LARGE_CELLS:
            return ordered_map(self.shared, tasks, threads, self.watch and show, self.executor)
        fits = []
        for index, task in enumerate(tasks):
            with ThreadPool(threads) as pool:  # which holds a booster's memory until it ends
                fits.append(
                    self.shared.fit(task, pool, partial(show, task=index, count=len(tasks)))
                )
        return fits
