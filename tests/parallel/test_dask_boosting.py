"""Boosting on a Dask DataFrame gives the single machine's model, and gathers no rows."""

import dataclasses
import os
import pickle
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import sapwood
from sapwood import GradientBoostingClassifier as Classifier
from sapwood import GradientBoostingRegressor as Regressor
from sapwood._core import tuning

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

from sapwood.boosting.distributed import gathering, growing, sharding  # noqa: E402
from sapwood.parallel import dask_cluster  # noqa: E402

N = 5000
UNEVEN = (0, 0, 7, 1500, 1500, N)


@pytest.fixture
def cluster(client):
    """The client, as the default one."""
    client.wait_for_workers(2, timeout=60)
    with distributed.Client(client.scheduler.address) as default:
        yield default


def table(target="amount", n=N):
    rng = np.random.default_rng(0)
    a, b, shop = rng.normal(size=n), rng.normal(size=n), rng.integers(0, 12, n)
    signal = a + (b > 0) * (shop % 3) + rng.normal(size=n)
    targets = {
        "amount": np.exp(signal / 3),
        "two": signal > 1,
        "three": np.array(["low", "mid", "top"])[np.digitize(signal, [0, 1.5])],
        "steps": 1.0 * (shop > 5) + 2 * (np.round(a) > 0),
    }
    return pd.DataFrame(
        {
            "a": a,
            "gaps": np.where(rng.random(n) < 0.2, np.nan, b).astype("f4"),
            "rounded": np.round(a).astype(int),
            "shop": [f"shop {k}" for k in np.where(np.arange(n) < n - 40, shop, 99)],
            "rare": (shop == 1) * b**2,
            "rarer": shop == 2,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "w": rng.integers(0, 4, n) / 3,
            "y": targets[target],
        }
    )


def spread(frame, cuts=UNEVEN):
    parts = [dask.delayed(frame.iloc[start:stop]) for start, stop in pairwise(cuts)]
    return dd.from_delayed(parts, meta=frame.iloc[:0])


def state(model):
    trees = [
        [np.asarray(getattr(tree, field.name)).tobytes() for field in dataclasses.fields(tree)]
        for tree in model.description_.trees
    ]
    fitted = {name: np.asarray(value).tolist() for name, value in model.fitted_state().items()}
    return model.schema_, repr(getattr(model, "classes_", None)), fitted, trees


def fit_spread(model, X, *arguments, **options):
    """A fit that may not compute a frame or a series."""
    with pytest.MonkeyPatch.context() as patch:
        for kind in (dd.DataFrame, dd.Series):
            patch.setattr(kind, "compute", lambda *_, **__: pytest.fail("rows were gathered"))
        return clone(model).fit(X, *arguments, **options)


def check(model, frame, cuts=UNEVEN, **options):
    found = fit_spread(model, spread(frame, cuts), "y", **options)
    alone = clone(model).fit(frame, "y", **options)
    if "eval_set" not in options:  # rows that are held out on the workers get only a loss
        vars(alone).pop("_scores", None)
    assert state(found) == state(alone)
    return found


FEW = {"n_estimators": 3, "random_state": 0}
CASES = {
    "defaults": (Regressor(n_estimators=3), "amount", {}),
    "best first": (Classifier(max_depth=None, max_leaf_nodes=9, max_features=3, **FEW), "two", {}),
    "classes": (
        Classifier(n_estimators=2, class_weight="balanced", subsample=0.6, random_state=1),
        "three",
        {"sample_weight": "w"},
    ),
    "early stopping": (
        Regressor(loss="tweedie", learning_rate=1.5, n_iter_no_change=1, tol=0.2, random_state=0),
        "amount",
        {},
    ),
    "limits": (
        Regressor(
            max_bins=600,
            min_samples_leaf=0.05,
            min_impurity_decrease=1e-3,
            path_smoothing=5,
            monotonic_cst={"a": 1},
            categorical_features=["rounded"],
            **FEW,
        ),
        "amount",
        {},
    ),
    "pure nodes": (Regressor(l2_regularization=0, max_depth=5, **FEW), "steps", {}),
    "weighted pure nodes": (Regressor(l2_regularization=0, **FEW), "steps", {"sample_weight": "w"}),
    "eval_set": (
        Classifier(class_weight="balanced", **FEW),
        "two",
        {"eval_set": (table("two", 300), "y")},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_model_is_the_single_machines(cluster, case):
    model, target, options = CASES[case]
    check(model, table(target), **options)


def test_many_shards_are_summed_by_a_tree_of_tasks(cluster, monkeypatch):
    monkeypatch.setattr(sharding, "dask_threads", lambda _: [None] * 5)
    monkeypatch.setattr(dask_cluster, "_FAN_IN", 2)
    frame = table().assign(w=lambda frame: frame.w + 1)
    check(Regressor(loss="poisson", n_estimators=2), frame, (0, N), exposure="w")


def test_counts_that_are_kept_apart_are_summed_too(cluster, monkeypatch):
    def set_bits(bits):
        from sapwood._core import tuning

        tuning.most_count_bits = bits

    usual = tuning.most_count_bits
    monkeypatch.setattr(tuning, "most_count_bits", 8)
    cluster.run(set_bits, 8)
    try:
        check(Classifier(n_estimators=2, min_samples_leaf=400), table("two"))
    finally:
        cluster.run(set_bits, usual)


def test_series_need_not_be_cut_as_the_frame_is(cluster):
    frame, model = table("two"), Classifier(n_estimators=2)
    X, other = frame[["a", "gaps"]].set_axis([0, 1], axis=1), spread(frame, (0, 2222, N))
    found = fit_spread(model, spread(X), other.y, other.w)
    assert state(found) == state(model.fit(X, frame.y, frame.w))


def test_columns_are_judged_whole_and_with_the_same_warnings(cluster):
    frame = table().assign(customer_id=np.arange(N), twice_id=np.arange(N) % (N - 1), none=np.nan)
    frame.loc[3:1600:2, "y"] = np.nan
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = check(Regressor(n_estimators=2), frame)
    said = [str(one.message) for one in caught if one.category is sapwood.DataWarning]
    assert len(said) == 4 and said[:2] == said[2:]
    assert [f.name for f in found.schema_.features if f.left_out] == ["customer_id"]


def test_bad_input_is_refused_in_the_usual_words(cluster):
    frame = table()
    frame.loc[4000, "w"] = -1
    for rows, arguments in ((N, ["y", "w"]), (N, ["nothing"]), (0, ["y"])):
        with pytest.raises(ValueError) as usual:
            Regressor().fit(frame[:rows], *arguments)
        with pytest.raises(ValueError) as found:
            Regressor().fit(spread(frame, (0, rows // 2, rows)), *arguments)
        assert str(found.value) == str(usual.value)


def interrupt_at(monkeypatch, trip, action):
    """Call `action(shards)` before that trip to the workers."""
    trips, usual = [], dask_cluster.ReducedMap.__call__

    def call(self, argument):
        trips.append(pickle.loads(argument))
        if len(trips) == trip:
            action(self.items)
        return usual(self, argument)

    monkeypatch.setattr(growing.ReducedMap, "__call__", call)
    return trips


def test_a_fit_outlives_a_worker_lost_in_the_middle_of_a_tree(cluster, monkeypatch):
    def kill(shards):
        address = cluster.who_has(shards[:1])[shards[0].key][0]
        os.kill(cluster.run(os.getpid, workers=[address])[address], 9)

    trips = interrupt_at(monkeypatch, 15, kill)
    check(Classifier(subsample=0.8, **FEW), table("three"))
    assert any(trip.first == 0 and len(trip.trees) > 3 for trip in trips)


def test_a_frame_that_changes_when_it_is_made_again_is_refused():
    with pytest.raises(ValueError, match="other values when it was computed again"):
        sharding._check_unchanged(1, 2)


@pytest.mark.parametrize(
    "options", [{"loss": "huber"}, {"max_bins": None}, {"max_depth": None}], ids=str
)
def test_an_option_that_needs_the_rows_is_named(cluster, options, monkeypatch):
    frame, model = table(n=200), Regressor(n_estimators=2, **options)
    X, ((name, value),) = spread(frame, (0, 200)), options.items()
    with pytest.warns(sapwood.DataWarning, match=f"{name}={value!r}.* gathered"):
        assert state(clone(model).fit(X, "y")) == state(model.fit(frame, "y"))
    monkeypatch.setattr(gathering, "free_memory", lambda: 1000)
    with pytest.raises(MemoryError, match=f"{name}={value!r}.* are free"):
        model.fit(X, "y")


def test_without_a_client_the_frame_is_computed_in_silence():
    frame, model = table(n=200), Regressor(n_estimators=2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = clone(model).fit(spread(frame, (0, 50, 200)), "y")
    assert_array_equal(found.predict(frame), model.fit(frame, "y").predict(frame))
