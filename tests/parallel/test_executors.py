"""Forests and cross-validation give the same bits wherever they run."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from numpy.testing import assert_array_equal
from reference.ensembles import bits, fit
from reference.tables import mixed
from sklearn.base import clone

from sapwood.estimators import forest as forest_module
from sapwood.parallel import ordered_map


@pytest.fixture(scope="module", params=["threads", "processes", "dask", "dask executor"])
def executor(request):
    if request.param.startswith("dask"):
        client = request.getfixturevalue("client")
        yield client if request.param == "dask" else client.get_executor()
        return
    spawn = multiprocessing.get_context("spawn")
    with (
        ThreadPoolExecutor(3)
        if request.param == "threads"
        else ProcessPoolExecutor(2, spawn) as pool
    ):
        yield pool


@pytest.mark.parametrize(
    ("n_classes", "missing"), [(0, "impute"), (3, "surrogate"), (2, "separate")]
)
def test_a_forest_is_the_same_on_an_executor(executor, n_classes, missing):
    sample = mixed(0, 300, n_classes, "zeros")
    params = {"n_estimators": 25, "oob_score": True, "missing": missing}
    here, there = (fit("RandomForest", sample, executor=e, **params) for e in (None, executor))
    assert bits(there) == bits(here)
    assert_array_equal(there.oob_curve_, here.oob_curve_)
    if not n_classes:
        assert_array_equal(*(one.predict_quantiles(sample.X, 0.3) for one in (here, there)))
    assert clone(there).executor is executor


@pytest.mark.parametrize(("n_classes", "missing"), [(0, "impute"), (3, "separate")])
def test_cross_validation_is_the_same_on_an_executor(executor, n_classes, missing):
    sample = mixed(0, 300, n_classes, "fractional")
    here, there = (sample.fit(cv=5, executor=e, missing=missing) for e in (None, executor))
    assert bits(there) == bits(here)
    for name, column in here.cv_results_.items():
        assert_array_equal(there.cv_results_[name], column)


def test_a_warm_start_with_nothing_to_add_works_on_an_executor(executor):
    sample = mixed(0, 50, 2)
    forest = fit("RandomForest", sample, executor=executor, warm_start=True)
    before = bits(forest)
    assert bits(forest.fit(sample.X, sample.y)) == before


def test_a_forest_outlives_a_dask_worker(client, monkeypatch):
    sample, params = mixed(0, 6000, 0), {"n_estimators": 96}
    expected = bits(fit("RandomForest", sample, n_jobs=1, **params))
    before, killed = client.run(os.getpid), []

    def kill_once(share):
        if not killed:
            killed.append(share)
            os.kill(min(before.values()), 9)

    monkeypatch.setattr(forest_module, "progress", contextmanager(lambda *_: (yield kill_once)))
    assert bits(fit("RandomForest", sample, executor=client, **params)) == expected
    assert killed[0] < 1
    client.wait_for_workers(2, timeout=30)
    assert set(client.run(os.getpid).values()) != set(before.values())
    assert not held(client)


def held(client):
    """The names under which the scheduler or a worker still has a table."""
    found = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    names = [*client.cluster.scheduler.worker_plugins, *(name for one in found for name in one)]
    return [name for name in names if "sapwood" in name]


@pytest.mark.parametrize("step", ["plugin-add", "plugin-remove"])
def test_a_fit_outlives_a_worker_lost_while_data_come_or_go(client, step):
    def die_at(dask_worker):
        dask_worker.handlers[step] = lambda **_: os._exit(1)

    client.wait_for_workers(2, timeout=30)
    sample, before = mixed(0, 300, 2), client.run(os.getpid)
    client.run(die_at, workers=[min(before)])
    assert bits(fit("RandomForest", sample, executor=client)) == bits(fit("RandomForest", sample))
    client.wait_for_workers(2, timeout=30)
    assert before[min(before)] not in client.run(os.getpid).values()
    assert not held(client)


def test_data_that_a_worker_cannot_take_are_withdrawn(client):
    class Unreadable:
        def __reduce__(self):
            return int, ("no number",)

    with pytest.raises(ValueError, match="no number"):
        ordered_map(Unreadable(), [1, 2], 1, executor=client)
    assert not held(client)
