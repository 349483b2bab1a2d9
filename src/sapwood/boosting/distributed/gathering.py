"""Bringing a Dask DataFrame's rows to this process, although there is a cluster."""

import sys
from typing import Any

from ...data.notices import notice
from ...messages import message
from ...parallel.memory import free_memory


def is_dask(data: Any, kind: str = "DataFrame") -> bool:
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), kind, ()))


def before_gathering(X: Any, cause: str) -> None:
    """Warn that a Dask DataFrame comes to this process, or refuse if it has no room here."""
    size, free = int(X.memory_usage(deep=True).sum().compute()), free_memory()
    if size > free:
        text = "{} needs the Dask DataFrame on this machine, but it takes {:,.0f} MB and "
        raise MemoryError(message(text + "{:,.0f} MB are free.", cause, size / 1e6, free / 1e6))
    text = "{} needs the Dask DataFrame on this machine, so its rows are gathered from the cluster."
    notice(message(text + " To do so without this warning, pass its compute().", cause))
