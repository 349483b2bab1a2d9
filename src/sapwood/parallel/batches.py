"""The ordered map in batches, on the workers of an executor."""

import pickle
from collections.abc import Sequence
from typing import Any

from ..progress import Watch
from .cores import count_threads
from .threads import Item, Result, Starter, ThreadMap


def map_on_executor(
    executor: Any, start: Starter[Item, Result], items: Sequence[Item], watch: Watch | None
) -> list[Result]:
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
    return ThreadMap(start, items, None).run(1)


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
