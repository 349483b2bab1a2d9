"""Fixtures that force the fast paths which small data would not reach."""

import os

import pytest

from sapwood._core import tuning
from sapwood._core.builds import RUNNABLE
from sapwood.parallel import cores

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

pytest_plugins = ["builds", "pytester", "skips"]
pytest.register_assert_rewrite("reference")


@pytest.fixture
def eager_threads(monkeypatch):
    """Use as many threads as n_jobs says, and share even the smallest nodes among them."""
    monkeypatch.setattr(cores, "_WORK_PER_THREAD", 1)
    monkeypatch.setattr(tuning, "shared_cells", 1)


@pytest.fixture
def fast_paths(monkeypatch, eager_threads):
    """A generator function that switches to each path in turn, and yields the n_jobs to use.

    The first path is the plainest: scalar code on one thread.
    """

    def fast_paths():
        for build in RUNNABLE:
            monkeypatch.setattr(tuning, "simd", build)
            for n_jobs, shared_cells in ((1, 1), (2, 1), (3, 1), (2, 300)):
                monkeypatch.setattr(tuning, "shared_cells", shared_cells)
                monkeypatch.setattr(tuning, "condensed_rows", 1 if n_jobs == 3 else 1000)
                monkeypatch.setattr(tuning, "dense_cells", 1 if n_jobs == 2 else 1000)
                monkeypatch.setattr(tuning, "numpy_sorts", n_jobs == 2)
                yield n_jobs

    return fast_paths


@pytest.fixture
def memory_caps():
    """Skip where a cap on memory is accepted and then ignored, as it is under qemu."""
    import resource  # which Windows lacks

    limits = resource.getrlimit(resource.RLIMIT_AS)
    if limits[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (2**60, limits[1]))
        if resource.getrlimit(resource.RLIMIT_AS) == limits:
            pytest.skip("needs a system that enforces a cap on memory")
        resource.setrlimit(resource.RLIMIT_AS, limits)


def pytest_collection_modifyitems(config, items):
    """The address sanitizer holds on to freed memory, aborts under a cap, and stops Chromium."""
    if "libasan" in os.environ.get("LD_PRELOAD", ""):
        unfit = {item for item in items if "memory" in item.name or "browser" in item.fixturenames}
        config.hook.pytest_deselected(items=list(unfit))
        items[:] = [item for item in items if item not in unfit]
