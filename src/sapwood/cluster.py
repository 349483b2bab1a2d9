"""The ordered map on a Dask cluster."""

import uuid
from collections.abc import Sequence
from typing import Any

from distributed import WorkerPlugin, get_worker

from .parallel import Starter, gather, run_batch, split
from .progress import Watch

_BATCHES_PER_THREAD = 4


class _Holder(WorkerPlugin):
    """Brings the prepared data to each worker once, also to one that joins or restarts later."""

    def __init__(self, start: Starter[Any, Any]) -> None:
        self.start = start


def _run_held(name: str, items: Sequence[Any]) -> list[Any]:
    holder: Any = get_worker().plugins[name]
    return run_batch(holder.start, items)


def map_on_dask(
    client: Any, start: Starter[Any, Any], items: Sequence[Any], watch: Watch | None
) -> list[Any]:
    name = f"sapwood-{uuid.uuid4().hex}"
    parts = min(len(items), _BATCHES_PER_THREAD * max(1, sum(client.nthreads().values())))
    client.register_plugin(_Holder(start), name=name)
    try:
        batches = split(items, parts)
        return gather([client.submit(_run_held, name, list(b), pure=False) for b in batches], watch)
    finally:
        client.unregister_worker_plugin(name)
