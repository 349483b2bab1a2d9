"""Fits whose arrays are in scratch files."""

import os
import signal
import subprocess
import sys
import textwrap
from contextlib import suppress
from copy import copy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference.ensembles import bits
from reference.tables import mixed

import sapwood
from sapwood._core import blocks, tuning
from sapwood.parallel import count_threads, scratch
from sapwood.parallel.scratch import Bound, bounded

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
ROOMY = Bound(2**40)


@pytest.fixture
def spilling(monkeypatch, tmp_path, eager_threads):
    """Every array of a page or more goes to a file, whose pages are dropped at every chance."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tuning, "memory_share", 0)
    monkeypatch.setattr(tuning, "least_spilled", 4096)
    limit = blocks.limit
    monkeypatch.setattr(blocks, "limit", lambda high, _: limit(min(high, 1), 1))


def files_of(process, folder):
    """The lines about files in `folder` that the process has mapped, or open."""
    found = Path(f"/proc/{process}/maps").read_text().splitlines()
    for link in Path(f"/proc/{process}/fd").iterdir():
        with suppress(FileNotFoundError):  # it has just been closed
            found.append(os.readlink(link))
    return [line for line in found if str(folder) in line]


@pytest.mark.parametrize(
    "model",
    [
        sapwood.DecisionTreeClassifier(missing="surrogate"),
        sapwood.DecisionTreeRegressor(criterion="absolute_error", missing="impute"),
        sapwood.DecisionTreeClassifierCV(cv=3),
        sapwood.RandomForestRegressor(n_estimators=3, oob_score=True),
        sapwood.GradientBoostingClassifier(n_estimators=3, subsample=0.5),
        sapwood.GradientBoostingRegressorCV(n_estimators=2, cv=2),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:.*in every bag")
def test_the_model_is_the_same(spilling, model):
    sample = mixed(0, 3000, 3 * hasattr(model, "predict_proba"), "fractional")
    params = {"random_state": 0, "n_jobs": 2, "categorical_features": sample.categorical}
    plain, spilled = (copy(model).set_params(**params) for _ in range(2))
    with bounded(ROOMY):
        spilled.fit(sample.X, sample.y, sample.weight)
    assert bits(spilled) == bits(plain.fit(sample.X, sample.y, sample.weight))


def test_arrays_keep_their_values_and_free_their_files(spilling, tmp_path):
    with bounded(ROOMY):
        zeros, values = np.zeros(5000), np.arange(5000.0)
        values.resize(9000, refcheck=False)
        assert len(files_of("self", tmp_path)) == 2
        assert not os.listdir(tmp_path)
    assert not zeros.any()
    assert_array_equal(values[:5000], np.arange(5000))
    assert len(np.empty(10**6)) and len(files_of("self", tmp_path)) == 2
    del zeros, values
    assert not files_of("self", tmp_path)


def test_a_written_file_is_private_and_is_read_as_an_array(spilling, tmp_path):
    with scratch.scratch_file() as file:
        assert os.fstat(file.fileno()).st_mode & 0o077 == 0
        file.write(np.arange(3000.0).data)
        values = scratch.mapped(file).view(float)
    with bounded(ROOMY):
        assert_array_equal(values + 0, np.arange(3000))
    del values
    assert not files_of("self", tmp_path)


def run(script, tmp_path):
    prelude = "import numpy as np, resource, sapwood\nfrom sapwood.parallel.scratch import *\n"
    return subprocess.Popen(
        [sys.executable, "-c", prelude + textwrap.dedent(script)],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        text=True,
    )


def test_memory_stays_under_the_bound(memory_caps, tmp_path):
    script = """
        with bounded(Bound.of("300M")):
            columns = [np.full(5_000_000, value) for value in range(10)]
            print(sum(int(column.sum()) for column in columns))
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    total, peak = map(int, run(script, tmp_path).communicate(timeout=60)[0].split())
    assert total == 45 * 5_000_000 and peak < 300 * 1024


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_however_it_ends(tmp_path, ending):
    script = """
        import signal, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        tuning.memory_share, x = 0, np.arange(300_000.0)
        model = sapwood.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
        try:
            with bounded(Bound(2**40)):
                X = np.c_[x, x]
                print(flush=True)
                model.fit(X, x % 2)  # a chain, which takes minutes
        except KeyboardInterrupt:
            del X
        print(open("/proc/self/maps").read().count(scratch_folder()))
    """
    with run(script, tmp_path) as process:
        process.stdout.readline()
        assert files_of(process.pid, tmp_path)
        process.send_signal(ending)
        assert process.communicate(timeout=60)[0] == ("0\n" if ending == signal.SIGINT else "")
    assert not os.listdir(tmp_path)


def test_a_full_disk_is_named(tmp_path):
    script = """
        tuning.memory_share, x = 0, np.arange(300_000.0)
        model = sapwood.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000,) * 2)
        try:
            with bounded(Bound(2**40)):
                model.fit(x[:, None], x > 9)
        except OSError as error:
            print(model.predict([[1]]), error)
    """
    said = run(script, tmp_path).communicate(timeout=60)[0]
    assert said.startswith(f"[1] Cannot write scratch files in {tmp_path}: File too large. Free")


def test_a_missing_folder_is_named(spilling, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "gone"))
    with pytest.raises(OSError, match="gone: No such file"), bounded(ROOMY):
        np.empty(5000)


@pytest.mark.parametrize(
    ("given", "size"),
    [
        ("64G", 2**36),
        ("64 GiB", 2**36),
        ("64gb", 64e9),
        ("0.5T", 2**39),
        (10**11, 1e11),
        ("99000000000", 99e9),
    ],
)
def test_sizes(given, size):
    assert Bound.of(given).size() == size


@pytest.mark.parametrize("given", ["lots", "2 X", "-2G", 2.5, True])
def test_what_is_no_size_is_refused(given):
    with pytest.raises(ValueError, match="such as '2G'"):
        Bound.of(given)


def test_a_bound_that_is_too_small_says_what_is_needed():
    with pytest.raises(ValueError, match=r"memory is 104 MB, which is too small.*at least \d+ MB"):
        Bound.of("100M")
    with (
        pytest.raises(ValueError, match="There are 1,000,000,000 rows"),
        bounded(Bound(2**34), 10**9),
    ):
        pass


def test_a_tight_bound_means_fewer_threads():
    with bounded(ROOMY, 2**32):
        assert 1 <= count_threads(64) <= 3
    assert count_threads(64) == 64
