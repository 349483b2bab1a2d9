"""The progress bar of `verbose=True`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Watch = Callable[[float], None]


@contextmanager
def progress(label: str, verbose: object) -> Iterator[Watch | None]:
    """Yield a function that takes the share of the work done, or None if nothing is shown."""
    if not verbose:
        yield None
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(total=1000, desc=label, bar_format=layout, leave=False) as bar:

        def show(share: float) -> None:
            bar.update(max(0, min(1000, int(1000 * share)) - bar.n))

        yield show


@contextmanager
def pool_progress(label: str, verbose: object, pool: Any) -> Iterator[None]:
    """A bar for what the core does on a ThreadPool."""
    before = pool.watch
    try:
        with progress(label, verbose) as watch:
            pool.watch = watch or before
            yield
    finally:
        pool.watch = before
