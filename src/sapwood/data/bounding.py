"""Fitting within a table's bound on memory."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Any, TypeVar, cast

from ..parallel.scratch import bounded
from .files.paths import names_files
from .sources import as_source
from .table import Table

Fit = TypeVar("Fit", bound=Callable[..., Any])


def within_bound(data: Any) -> AbstractContextManager[None]:
    if isinstance(data, Table) and data.bound is not None:
        return bounded(data.bound, len(data))
    return nullcontext()


def keeps_to_bound(fit: Fit) -> Fit:
    """For an estimator's `fit`. A file is read first, since its size decides on the bound."""

    @wraps(fit)
    def fit_within(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if names_files(X):
            names = [one for one in (*args, *kwargs.values()) if isinstance(one, str)]
            X = as_source(X, names, getattr(self, "verbose", False))
            X.reused = False
        with within_bound(X):
            return fit(self, X, *args, **kwargs)

    return cast(Fit, fit_within)
