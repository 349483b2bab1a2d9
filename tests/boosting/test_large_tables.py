"""Boosting that sorts a few columns at a time, and keeps its bins in scratch files."""

import errno
import os
import sys
import tracemalloc

import numpy as np
import pytest
from reference.ensembles import bits
from reference.tables import draw

import sapwood
from sapwood._core import tuning
from sapwood.boosting import additive, binning, search
from sapwood.parallel.scratch import mapped, scratch_file

KINDS = ("normal", "sparse", "tied", "normal", "normal", "indicator")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@pytest.fixture
def use_files(monkeypatch, tmp_path):
    """A function after which every table counts as large, and as read into scratch files."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    in_use = []

    def use_files():
        monkeypatch.setattr(tuning, "streamed_cells", 1)
        with scratch_file() as file:
            file.write(b"0")
            in_use.append(mapped(file))

    yield use_files
    in_use.clear()


def everything(model):
    scores = model.train_score_, model.validation_score_, getattr(model, "oof_prediction_", [])
    return bits(model), [np.array(one).tobytes() for one in scores]


@on_linux
@pytest.mark.parametrize(("n_classes", "weights"), [(0, "zeros"), (3, "none")])
@pytest.mark.parametrize(
    ("suffix", "params"),
    [
        ("", {"n_estimators": 4}),
        ("", {"n_estimators": 4, "max_bins": 600, "subsample": 0.6, "n_iter_no_change": 3}),
        ("CV", {}),
        ("CV", {"subsample": 1.0, "n_estimators": 3}),
    ],
)
def test_the_model_is_that_of_a_small_table(
    monkeypatch, use_files, eager_threads, n_classes, weights, suffix, params
):
    X, y, weight, categorical = draw(0, 1500, n_classes, KINDS, (5, 20, 300), 0.1, weights)
    monkeypatch.setattr(search, "LARGE_ROWS", 1)
    monkeypatch.setattr(additive, "_SAMPLE", 700)
    kind = getattr(sapwood, f"GradientBoosting{'Classifier' if n_classes else 'Regressor'}{suffix}")
    model = kind(categorical_features=categorical, random_state=0, n_jobs=1, **params)
    expected = everything(model.fit(X, y, weight))
    monkeypatch.setattr(tuning, "streamed_cells", 1)
    assert everything(model.fit(X, y, weight)) == expected
    use_files()
    assert everything(model.set_params(n_jobs=2).fit(X, y, weight)) == expected


def test_a_reused_table_keeps_its_bins_only_for_the_same_settings(monkeypatch, tmp_path):
    X, y, *_ = draw(0, 600, 0)
    path, heavy = tmp_path / "table.csv", np.append(np.full(3, 500.0), np.ones(597))
    np.savetxt(path, np.c_[X, y], delimiter=",", header="a,b,c,y", comments="")

    def fit(table, max_bins, weight):
        model = sapwood.GradientBoostingRegressor(n_estimators=3, max_bins=max_bins)
        return bits(model.fit(table, "y", weight))

    cases = [(8, None), (8, None), (9, None), (9, heavy), (9, heavy), (9, heavy[::-1])]
    expected = [fit(path, *case) for case in cases]
    monkeypatch.setattr(tuning, "streamed_cells", 1)
    calls, original = [], binning.bin_columns
    monkeypatch.setattr(binning, "bin_columns", lambda *args: calls.append(1) or original(*args))
    table = sapwood.read_table(path)
    assert [fit(table, *case) for case in cases] == expected
    assert len(calls) == 4


@on_linux
@pytest.mark.parametrize(
    ("kind", "most"),
    [(sapwood.GradientBoostingClassifier, 2), (sapwood.GradientBoostingClassifierCV, 4)],
)
def test_a_wide_table_is_not_copied(monkeypatch, use_files, kind, most):
    """`most` is in bytes a cell. The sorted lists alone would take 4."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 20_000)).T
    y = X[:, 0] > 0
    monkeypatch.setattr(search, "LARGE_ROWS", 1)
    monkeypatch.setattr("sapwood.boosting.folds._MOST_WATCHED", 100)
    use_files()
    tracemalloc.start()
    try:
        kind(n_estimators=1, max_depth=1, max_bins=16, n_jobs=1).fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < most * X.size


@on_linux
def test_a_full_disk_is_named(monkeypatch, use_files):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "full")

    use_files()
    monkeypatch.setattr(os, "posix_fallocate", refuse)
    with pytest.raises(OSError, match=r"scratch files.*No space left"):
        sapwood.GradientBoostingRegressor().fit(*draw(0, 100, 0)[:2])
