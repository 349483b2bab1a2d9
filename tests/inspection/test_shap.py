"""Shapley values against their definition, and what must hold of them."""

import _thread
import signal
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import shapley
from reference.ensembles import fit
from reference.tables import draw, mixed, slanted

import sapwood
from sapwood._core import tuning
from sapwood.description.prediction import predict_scores
from sapwood.inspection import games, shap
from sapwood.parallel.memory import free_memory

MODELS = {
    "regression": lambda: (s := mixed(0, 200, 0, "fractional"), s.fit(max_depth=7)),
    "three classes": lambda: (s := mixed(1, 200, 3), s.fit(max_depth=5)),
    "surrogates": lambda: (s := mixed(2, 200, 2), s.fit(max_depth=5, missing="surrogate")),
    "imputed": lambda: (s := mixed(3, 200, 0), s.fit(max_depth=4, missing="impute")),
    "oblique": lambda: (s := slanted(mixed(4, 200, 0)), s.fit(max_depth=3, splitter="oblique")),
    "root": lambda: (s := mixed(4, 20, 0), s.fit(min_samples_leaf=20)),
    "forest": lambda: (s := mixed(5, 99, 2), fit("RandomForest", s, n_estimators=2)),
    "votes": lambda: (s := mixed(6, 60, 3), fit("RandomForest", s, n_estimators=2, voting="hard")),
    "booster": lambda: (s := mixed(7, 200, 2), fit("GradientBoosting", s, n_estimators=3)),
    "softmax": lambda: (s := mixed(8, 200, 3), fit("GradientBoosting", s, n_estimators=2)),
    "nine columns": lambda: (s := draw(9, 300, 0, ("normal",) * 9), s.fit(max_leaf_nodes=40)),
}


@pytest.fixture(params=[np.inf, 0], ids=["walked", "tables"])
def either_way(request, monkeypatch):
    monkeypatch.setattr(tuning, "table_cost", request.param)


def raw_scores(model, X):
    scores = predict_scores(model.description_, model.description_.encode(X), 1)
    return scores if scores.shape[1] > 2 else scores[:, -1]


@pytest.mark.parametrize("n_background", [0, 3])
@pytest.mark.parametrize("name", MODELS)
def test_values_and_interactions_equal_the_sum_over_subsets(monkeypatch, name, n_background):
    sample, model = MODELS[name]()
    X = sample.X[np.argsort(-np.isnan(sample.X).sum(axis=1), kind="stable")[[0, 9, -1]]]
    background = sample.X[5 : 5 + n_background] if n_background else None
    coded = None if background is None else sapwood.shap_values(model, background).data
    rows, last = sapwood.shap_values(model, X).data, model.description_.n_scores - 1
    expected = np.array([shapley.of_model(model, last, row, coded) for row in rows])
    for cost in (np.inf, 0):
        monkeypatch.setattr(tuning, "table_cost", cost)
        for pairs in (True, False):
            found = sapwood.shap_values(model, X, background=background, interactions=pairs)
            values = found.values[..., -1] if len(found.output_names) > 1 else found.values
            assert_allclose(values, expected if pairs else expected.sum(axis=2), atol=1e-12)
        assert_allclose(
            found.base_values + found.values.sum(axis=1), raw_scores(model, X), atol=1e-12
        )


@pytest.mark.parametrize("n_background", [0, 5])
def test_values_add_up_with_sixty_columns_on_a_path(n_background):
    rng = np.random.default_rng(0)
    X = np.repeat(np.tril(np.ones((64, 63)), -1) * np.eye(64, 63, -1), 3, axis=0)
    model = sapwood.DecisionTreeRegressor().fit(X, np.repeat(rng.normal(size=64), 3))
    assert model.get_depth() >= 60
    rows = np.vstack([X, rng.random((200, 63)) < rng.random((200, 1))])
    found = sapwood.shap_values(model, rows, background=X[::39] if n_background else None)
    assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(rows), 0, 1e-12)


def untidy(n=800):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    town = rng.integers(0, 50, n)
    y = 2 * np.tanh(X.a - X.b) + X.c + np.cos(town) + rng.normal(size=n) / 3
    X["town"] = [f"t{code}" for code in town]
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, n), "D")
    return X.mask(rng.random(X.shape) < 0.03), y.to_numpy()


@pytest.fixture(scope="module")
def tuned():
    model = sapwood.GradientBoostingRegressorCV(splitter="oblique", max_depth=4).fit(*untidy())
    assert {-1, 4} <= set(model.description_.derived.features)
    return model


@pytest.mark.parametrize("n_background", [0, 20])
def test_derived_columns_add_up_in_the_users_own(tuned, either_way, n_background):
    X = untidy()[0]
    X.loc[0, "a"], X.loc[1, list("abcd")] = 1e308, np.nan
    options = {"background": X[-n_background:]} if n_background else {}
    found = sapwood.shap_values(tuned, X[:70], **options)
    assert found.feature_names == list(X) and found.output_names == ["prediction"]
    assert_allclose(found.base_values + found.values.sum(axis=1), tuned.predict(X[:70]), 0, 1e-9)
    pairs = sapwood.shap_values(tuned, X[:70], interactions=True, **options).values
    assert_allclose(pairs.sum(axis=2), found.values, atol=1e-12)
    assert_allclose(pairs, pairs.swapaxes(1, 2), atol=1e-12)


def test_a_sums_shares_come_near_the_values_of_the_columns_themselves(tuned):
    X = untidy()[0]
    rows, background, n = X[:20], X[-30:], X.shape[1]
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(n), (12, 1)), axis=1)
    expected = np.zeros((len(rows), n))
    for order in [*orders, *orders[:, ::-1]]:
        hybrid = pd.concat([background] * len(rows), ignore_index=True)
        before = tuned.predict(hybrid)
        for column in order:
            hybrid[X.columns[column]] = rows.iloc[:, column].repeat(len(background)).array
            now = tuned.predict(hybrid)
            expected[:, column] += (now - before).reshape(len(rows), -1).mean(axis=1) / 24
            before = now
    found = sapwood.shap_values(tuned, rows, background=background).values
    assert ((found - expected) ** 2).sum() < 0.02 * (expected**2).sum()


def test_threads_builds_and_blocks_change_nothing(fast_paths, either_way, monkeypatch):
    sample, found = mixed(0, 300, 3), []
    model = fit("GradientBoosting", sample, max_depth=6)
    for n_jobs in fast_paths():
        monkeypatch.setattr(games, "_BLOCK_ROWS", 50 * n_jobs)
        games._kept.clear()
        found.append(sapwood.shap_values(model, sample.X, n_jobs=n_jobs).values)
        assert_array_equal(found[-1], found[0])
    monkeypatch.setattr(games, "_GROUP_CYCLES", 1)
    assert_allclose(sapwood.shap_values(model, sample.X).values, found[0], atol=1e-14)
    assert_allclose(sapwood.shap_values(model, sample.X[:1]).values, found[0][:1], atol=1e-14)


@pytest.mark.parametrize(
    ("model", "y", "names"),
    [
        (sapwood.DecisionTreeClassifier(), ["no", "yes"], ["probability of yes"]),
        (sapwood.DecisionTreeClassifier(), ["no", "no"], ["probability of no"]),
        (sapwood.GradientBoostingClassifier(), ["no", "yes"], ["log odds of yes"]),
        (sapwood.GradientBoostingRegressor(loss="poisson"), [1, 2], ["log of prediction"]),
    ],
)
def test_it_names_what_it_explains(model, y, names):
    found = sapwood.shap_values(model.fit([[0], [1]], y), [[1]])
    assert found.output_names == names and found.values.shape == (1, 1)
    assert_allclose(found.base_values + found.values[:, 0], raw_scores(model, [[1]]))


def test_bad_input_is_named(tuned, tmp_path, monkeypatch):
    X = untidy()[0]
    X[:0].to_csv(tmp_path / "empty.csv", index=False)
    for background in (X[:0], [], np.empty((0, 6)), tmp_path / "empty.csv"):
        with pytest.raises(ValueError, match=r"background.*no rows"):
            sapwood.shap_values(tuned, X, background=background)
    with pytest.raises(ValueError, match=r"background.*'town'"):
        sapwood.shap_values(tuned, X, background=X.drop(columns="town"))
    with pytest.raises(ValueError, match="'town'"):
        sapwood.shap_values(tuned, X.rename(columns={"town": "twon"}))


def test_interactions_too_large_for_memory_are_refused():
    wide = sapwood.DecisionTreeRegressor().fit(np.eye(3, 20_000), [0, 1, 2])
    with pytest.raises(MemoryError, match=r"interactions of 9,000 rows.*28,800.0 GB"):
        sapwood.shap_values(wide, np.broadcast_to(0.0, (9000, 20_000)), interactions=True)


@pytest.mark.parametrize("pairs", [False, True])
def test_memory_beyond_the_result_does_not_grow_with_the_rows(tuned, pairs):
    rows, beyond = np.random.default_rng(0).normal(size=(20_000, 6)), []
    for n in (5_000, 20_000):
        tracemalloc.start()
        found = shap.shap_of_columns(tuned.description_, rows[:n], 1, interactions=pairs)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        beyond.append(peak - found.values.nbytes - found.data.nbytes - found.base_values.nbytes)
    assert beyond[1] < beyond[0] + 50_000


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_it(request, n_jobs):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    X = np.random.default_rng(0).random((5000, 8))
    forest = sapwood.RandomForestRegressor(n_estimators=4, n_jobs=n_jobs).fit(X, X.sum(axis=1))
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        sapwood.shap_values(forest, X, background=X)  # which would take minutes
    timer.join()
    assert np.isfinite(sapwood.shap_values(forest, X[:2]).values).all()


def test_free_memory_is_the_tighter_of_machine_and_container(tmp_path):
    files = {
        "groups": "0::/job\n",
        "meminfo": "MemTotal: 99 kB\nMemAvailable:   9 kB\n",
        "job/memory.max": "5000\n",
        "job/memory.current": "3000\n",
        "job/memory.stat": "file 900\ninactive_file 400\n",
    }
    (tmp_path / "job").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    paths = tmp_path / "groups", tmp_path, tmp_path / "meminfo"
    assert free_memory(*paths) == 2400
    (tmp_path / "job/memory.max").write_text("max\n")
    assert free_memory(*paths) == 9216
