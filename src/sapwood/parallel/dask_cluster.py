"""Tasks on a Dask cluster: the ordered map, and repeated steps on data that stay there.

Everything travels as pickled bytes, since arrays that Dask unpacks itself may lie unaligned.
"""

import asyncio
import pickle
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from distributed import Status, WorkerPlugin, get_worker

from ..progress import Watch
from .batches import gather, run_batch, split
from .threads import Starter

_BATCHES_PER_THREAD = 4
_FAN_IN = 8  # results that one task, or the client, puts together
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


def dask_threads(client: Any) -> list[str]:
    """The address of each thread's worker, going round the workers."""
    by_worker = ([address] * count for address, count in sorted(client.nthreads().items()))
    return [address for turn in zip_longest(*by_worker) for address in turn if address]


def submit(
    client: Any, function: Callable[..., Any], *arguments: Any, near: str | None = None
) -> Any:
    """A future, made on the worker `near` for as long as that lives."""
    home = {} if near is None else {"workers": [near], "allow_other_workers": True}
    return client.submit(function, *arguments, pure=False, **home)


class ReducedMap:
    """Calls `function(item, argument)` where each future's item lies, once for each argument.

    A call returns a few results in order, each of which may be `join(*results)` of neighbours.
    Its tasks depend on the items alone, so the graph does not grow from call to call.
    """

    def __init__(
        self,
        client: Any,
        function: Callable[[Any, bytes], bytes],
        join: Callable[..., bytes],
        items: list[Any],
    ) -> None:
        self.client, self.function, self.join, self.items = client, function, join, items
        self.latest: list[Any] = []

    def __call__(self, argument: bytes) -> list[bytes]:
        # Dask would take many tasks of one name for the start of a graph, and put them anywhere.
        name = f"sapwood-{uuid.uuid4().hex}"
        graph: dict[Any, Any] = {
            (name, index): (self.function, item, argument) for index, item in enumerate(self.items)
        }
        keys = list(graph)
        while len(keys) > _FAN_IN:
            groups = [keys[start : start + _FAN_IN] for start in range(0, len(keys), _FAN_IN)]
            keys = [(f"{name}-joined", len(graph) + index) for index in range(len(groups))]
            graph |= {key: (self.join, *group) for key, group in zip(keys, groups, strict=True)}
        # The last futures are let go only now: a message waits if another has just been sent.
        self.latest = self.client.get(graph, keys, sync=False)
        results: list[bytes] = self.client.gather(self.latest)
        return results
