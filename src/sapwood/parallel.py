"""One ordered map, over threads or an executor."""

import os
import pickle
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from . import checks
from ._core.thread_pool import ThreadPool
from ._core.worker_threads import WorkerThreads
from .cores import usable_cores
from .progress import Watch

Item = TypeVar("Item")
Result = TypeVar("Result")
# Called once by each thread or remote batch, so that its items can share working memory.
Starter = Callable[[ThreadPool], Callable[[Item], Result]]

_WORK_PER_THREAD = 50_000  # cells or steps; a thread costs more to start than fewer would take


def count_threads(n_jobs: Any, work: float = float("inf")) -> int:
    """How many threads `n_jobs` means here, for a job of that many cells or steps."""
    if n_jobs is not None and not (checks.is_integer(n_jobs) and n_jobs):
        raise checks.refuse("n_jobs", n_jobs, "None or a whole number other than 0")
    if work < 2 * _WORK_PER_THREAD:
        return 1
    if n_jobs is None or n_jobs < 0:
        cores = usable_cores()
        cap = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
        if n_jobs is None and cap.isdigit() and int(cap):
            cores = min(cores, int(cap))
        n_jobs = max(1, cores + 1 + (n_jobs or -1))
    return int(min(n_jobs, work / _WORK_PER_THREAD, 1024))


def ordered_map(
    start: Starter[Item, Result],
    items: Sequence[Item],
    threads: int,
    watch: Watch | None = None,
    executor: Any = None,
) -> list[Result]:
    """Each item's result, in order. For an executor, `start` must pickle."""
    if executor is None:
        return _ThreadMap(start, items, watch).run(min(threads, len(items)))
    if hasattr(executor, "register_plugin"):
        from .cluster import map_on_dask

        return map_on_dask(executor, start, items, watch)
    if not hasattr(executor, "submit"):
        raise checks.refuse("executor", executor, "a Dask Client or a concurrent.futures.Executor")
    # A pool cannot keep data between tasks, so each of its workers gets one task.
    parts = min(len(items), getattr(executor, "_max_workers", None) or count_threads(None))
    return gather([executor.submit(_Task(start, batch)) for batch in split(items, parts)], watch)


class _Task:
    """A batch that travels as one string of bytes. Arrays sent apart may arrive unaligned."""

    def __init__(self, start: Starter[Any, Any], items: Sequence[Any]) -> None:
        self.start, self.items = start, items

    def __call__(self) -> list[Any]:
        return run_batch(self.start, self.items)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack_task, (pickle.dumps((self.start, self.items)),)


def _unpack_task(packed: bytes) -> _Task:
    return _Task(*pickle.loads(packed))


def split(items: Sequence[Item], parts: int) -> list[Sequence[Item]]:
    return [items[len(items) * i // parts : len(items) * (i + 1) // parts] for i in range(parts)]


def run_batch(start: Starter[Item, Result], items: Sequence[Item]) -> list[Result]:
    return ordered_map(start, items, 1)


def gather(futures: list[Any], watch: Watch | None) -> list[Any]:
    """The batches' results end to end. An error or Ctrl-C cancels what has not begun."""
    results = []
    try:
        for done, future in enumerate(futures, 1):
            results += future.result()
            if watch:
                watch(done / len(futures))
    except BaseException:
        for future in futures:
            future.cancel()
        raise
    return results


class _ThreadMap:
    """Threads take the next item in turn. The first error, or Ctrl-C, stops them all."""

    def __init__(self, start: Starter[Any, Any], items: Sequence[Any], watch: Watch | None) -> None:
        self.start, self.watch = start, watch
        self.waiting = list(enumerate(items))[::-1]
        self.results: list[Any] = [None] * len(items)
        self.finished = 0
        self.errors: list[BaseException] = []

    def check(self, shows: bool, share: float = 0) -> None:
        if self.errors:
            raise InterruptedError
        if shows and self.watch:
            self.watch((self.finished + share) / len(self.results))

    def work(self, thread: int) -> None:
        shows = thread == 0
        try:
            function = self.start(ThreadPool(1, partial(self.check, shows)))
            while True:
                self.check(shows)
                try:
                    index, item = self.waiting.pop()
                except IndexError:
                    return
                self.results[index] = function(item)
                self.finished += 1
        except BaseException as error:
            self.errors.append(error)

    def run(self, threads: int) -> list[Any]:
        worker_threads = WorkerThreads(max(threads - 1, 0))
        try:
            worker_threads.start(self.work)
            self.work(0)
            worker_threads.join()
        except BaseException as error:
            self.errors.append(error)
            worker_threads.join()
        if self.errors:
            raise self.errors[0]
        return self.results
