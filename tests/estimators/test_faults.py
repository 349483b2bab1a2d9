"""Ctrl-C, a memory cap, concurrent calls, fork and leaks."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference.ensembles import FAMILIES, bits, fit, outputs
from reference.tables import mixed

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
MODELS = [
    "RandomForestRegressor(n_jobs=2, random_state=0)",
    "GradientBoostingClassifier(n_jobs=2, max_depth=6)",
    "GradientBoostingRegressor(n_jobs=2, max_depth=6, max_bins=None)",
]
PRELUDE = """
import copy, os, resource, signal, threading, time
import numpy as np
import sapwood

def table(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 8))
    return X, (X[:, 0] * X[:, 1] > np.sin(99 * X[:, 2])).astype(int)

def bytes_in_use(field):
    with open("/proc/self/statm") as file:
        return int(file.read().split()[field]) * resource.getpagesize()
"""


def run(model, script):
    """The words that a script prints, in a process of its own that has `model`."""
    code = f"{PRELUDE}\nmodel = sapwood.{model}\n{textwrap.dedent(script)}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@on_linux
@pytest.mark.parametrize("model", MODELS)
def test_ctrl_c_ends_a_fit_and_leaves_nothing_running(model):
    script = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X, y = table(100_000)
        # An import can swallow an interrupt, so a fit without threads makes them first.
        copy.copy(model).set_params(n_estimators=2, n_jobs=1).fit(X[:99], y[:99])
        threads = len(os.listdir("/proc/self/task"))
        timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
        timer.start()
        try:
            model.set_params(n_estimators=1_000_000).fit(X, y)
        except KeyboardInterrupt:
            timer.join()
            for _ in range(100):  # a thread that has done its work may wait for a core to end on
                time.sleep(0.02 * (len(os.listdir("/proc/self/task")) > threads))
            print(len(os.listdir("/proc/self/task")) - threads, hasattr(model, "n_features_in_"))
        print(len(model.set_params(n_estimators=2).fit(X[:99], y[:99]).predict(X[:5])))
    """
    assert run(model, script) == ["0", "False", "5"]


@on_linux
@pytest.mark.parametrize("model", MODELS)
def test_a_memory_cap_gives_memory_errors_until_the_fit_is_right(memory_caps, model):
    script = """
        X, y = table(60_000)
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        model.set_params(n_estimators=2, max_depth=8).fit(X[:50], y[:50])
        for room in range(0, 1 << 30, 1 << 19):
            resource.setrlimit(resource.RLIMIT_AS, (bytes_in_use(0) + room, hard))
            try:
                model.fit(X, y)
                break
            except MemoryError:
                pass
            finally:
                resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
        print(room > 0, (model.predict(X) == model.fit(X, y).predict(X)).all())
    """
    assert run(model, script) == ["True", "True"]


@on_linux
@pytest.mark.parametrize(
    "model",
    [
        "DecisionTreeClassifierCV(cv=2, missing='impute')",
        "RandomForestClassifier(3, missing='impute', oob_score=True)",
        "GradientBoostingClassifier(n_estimators=3, n_iter_no_change=2)",
    ],
)
def test_no_memory_cap_kills_a_fit_with_missing_values_and_weights(memory_caps, model):
    script = """
        X, y = table(13_000)
        X[X > 1.5], weight = np.nan, np.arange(len(y)) % 4 / 3
        model.set_params(n_jobs=2, max_depth=3, class_weight="balanced")
        model.fit(X[:99], y[:99], weight[:99])
        for room in [*range(0, 4 << 20, 1 << 18), 1 << 30]:
            if not (child := os.fork()):
                resource.setrlimit(resource.RLIMIT_AS, (bytes_in_use(0) + room,) * 2)
                try:
                    model.fit(X, y, weight)
                except MemoryError:
                    os._exit(7)
                os._exit(0)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert set(run(model, script)) == {"0", "7"}


@on_linux
@pytest.mark.parametrize("model", MODELS)
def test_a_fit_after_fork(model):
    script = """
        X, y = table(20_000)
        threads = len(os.listdir("/proc/self/task"))
        expected = model.set_params(n_estimators=3).fit(X, y).predict(X)
        # A thread that is ending may hold a lock of the sanitizer's, which a child would inherit.
        for _ in range(100 * ("libasan" in os.environ.get("LD_PRELOAD", ""))):
            time.sleep(0.02 * (len(os.listdir("/proc/self/task")) > threads))
        if not (child := os.fork()):
            signal.alarm(30)
            os._exit(int((model.fit(X, y).predict(X) != expected).any()))
        print(os.waitpid(child, 0)[1])
    """
    assert run(model, script) == ["0"]


@on_linux
@pytest.mark.parametrize("model", MODELS)
def test_memory_is_steady_over_many_fits(model):
    script = """
        import gc
        gc.disable()  # memory that waits for the collector counts as growth too
        X, y = table(300)
        X[:, 3] = np.arange(300) % 5
        model.set_params(n_estimators=2, categorical_features=[3])
        for count in (100, 500, 500):
            for _ in range(count):
                model.fit(X, y).predict(X)
            print(bytes_in_use(1))
    """
    # A leak shows in both rounds. One huge page that the system or an emulator maps does not.
    assert np.diff([int(size) for size in run(model, script)]).min() < 1 << 20


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("n_classes", [0, 3])
def test_concurrent_predictions_and_fits(family, n_classes):
    sample = mixed(0, 1000, n_classes)
    alone, shared = fit(family, sample), fit(family, sample)
    parts = np.array_split(np.tile(sample.X, (40, 1)), 16)
    with ThreadPoolExecutor(4) as pool:
        fits = [pool.submit(fit, family, sample) for _ in range(2)]
        for X, found in zip(parts, pool.map(lambda X: outputs(shared, X), parts), strict=True):
            assert_array_equal(found, outputs(alone, X))
        assert all(bits(future.result()) == bits(alone) for future in fits)
