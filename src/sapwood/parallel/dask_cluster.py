"""The ordered map on a Dask cluster.

Everything travels as pickled bytes, since arrays that Dask unpacks itself may lie unaligned.
"""

import asyncio
import pickle
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from distributed import Status, WorkerPlugin, get_worker

from ..progress import Watch
from .batches import gather, run_batch, split
from .threads import Starter

_BATCHES_PER_THREAD = 4
_ATTEMPTS = 4  # to send the data; each fails if any worker is lost meanwhile


class _Holder(WorkerPlugin):
    """Brings the prepared data to each worker once, also to one that joins or restarts later."""

    def __init__(self, start: Starter[Any, Any]) -> None:
        self.packed = pickle.dumps(start)

    def setup(self, worker: Any) -> None:
        self.start, self.packed = pickle.loads(self.packed), b""


def _run_held(name: str, items: bytes) -> list[bytes]:
    holder: Any = get_worker().plugins[name]
    return [pickle.dumps(result) for result in run_batch(holder.start, pickle.loads(items))]


def _send(client: Any, holder: _Holder, name: str) -> None:
    for _ in range(_ATTEMPTS - 1):
        with suppress(OSError):
            client.register_plugin(holder, name=name)
            return
    client.register_plugin(holder, name=name)


async def _drop(name: str, dask_worker: Any) -> None:
    """A worker that is starting may have the data still on their way."""
    while dask_worker.status in (Status.init, Status.starting):
        await asyncio.sleep(0.05)
    dask_worker.plugins.pop(name, None)


def _withdraw(client: Any, name: str) -> None:
    """The scheduler forgets the data first, and then fails if any worker is lost or lacks them."""
    try:
        client.unregister_worker_plugin(name)
    except (OSError, KeyError, ValueError):
        with suppress(OSError):
            client.run(_drop, name, on_error="ignore")


def map_on_dask(
    client: Any, start: Starter[Any, Any], items: Sequence[Any], watch: Watch | None
) -> list[Any]:
    name = f"sapwood-{uuid.uuid4().hex}"
    parts = min(len(items), _BATCHES_PER_THREAD * max(1, sum(client.nthreads().values())))
    holder = _Holder(start)
    try:
        _send(client, holder, name)
        batches = map(pickle.dumps, split(items, parts))
        futures = [client.submit(_run_held, name, batch, pure=False) for batch in batches]
        return [pickle.loads(result) for result in gather(futures, watch)]
    finally:
        _withdraw(client, name)
