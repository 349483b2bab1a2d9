"""The ordered map on a Dask cluster.

Everything travels as pickled bytes, since arrays that Dask unpacks itself may lie unaligned.
"""

import pickle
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
        self.packed = pickle.dumps(start)

    def setup(self, worker: Any) -> None:
        self.start, self.packed = pickle.loads(self.packed), b""


def _run_held(name: str, items: bytes) -> list[bytes]:
    holder: Any = get_worker().plugins[name]
    return [pickle.dumps(result) for result in run_batch(holder.start, pickle.loads(items))]


def map_on_dask(
    client: Any, start: Starter[Any, Any], items: Sequence[Any], watch: Watch | None
) -> list[Any]:
    name = f"sapwood-{uuid.uuid4().hex}"
    parts = min(len(items), _BATCHES_PER_THREAD * max(1, sum(client.nthreads().values())))
    client.register_plugin(_Holder(start), name=name)
    try:
        batches = map(pickle.dumps, split(items, parts))
        futures = [client.submit(_run_held, name, batch, pure=False) for batch in batches]
        return [pickle.loads(result) for result in gather(futures, watch)]
    finally:
        client.unregister_worker_plugin(name)
