"""The choice of where an ordered map runs."""

from collections.abc import Sequence
from typing import Any

from .. import checks
from ..progress import Watch
from .batches import map_on_executor
from .threads import Item, Result, Starter, ThreadMap


def ordered_map(
    start: Starter[Item, Result],
    items: Sequence[Item],
    threads: int,
    watch: Watch | None = None,
    executor: Any = None,
) -> list[Result]:
    """Each item's result, in order. For an executor, `start` must pickle."""
    if executor is None:
        return ThreadMap(start, items, watch).run(min(threads, len(items)))
    if hasattr(executor, "register_plugin"):
        from .dask_cluster import map_on_dask

        return map_on_dask(executor, start, items, watch)
    if not hasattr(executor, "submit"):
        raise checks.refuse("executor", executor, "a Dask Client or a concurrent.futures.Executor")
    return map_on_executor(executor, start, items, watch)
