"""The ordered map on this process's threads."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from .._core.thread_pool import ThreadPool
from .._core.worker_threads import WorkerThreads
from ..progress import Watch

Item = TypeVar("Item")
Result = TypeVar("Result")
# Called once by each thread or remote batch, so that its items can share working memory.
Starter = Callable[[ThreadPool], Callable[[Item], Result]]


class ThreadMap:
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
