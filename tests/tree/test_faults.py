"""Bad parameters, interrupts, exhausted memory, threads and forks."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reference.audit import assert_identical
from reference.tables import mixed

import sapwood

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def run(script):
    """What a fresh interpreter prints."""
    script = "import numpy as np, sapwood\n" + textwrap.dedent(script)
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, timeout=60, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


BAD = {
    "criterion": ["squared_error", None, ["gini"]],
    "splitter": ["random"],
    "missing": ["drop", np.nan],
    "max_surrogates": [-1, 1.5],
    "max_depth": [0, -1, 2.5, "3", True],
    "min_samples_split": [1, 0.0, 1.5],
    "min_samples_leaf": [0, -0.1, None],
    "min_weight_fraction_leaf": [-0.1, 0.6],
    "min_impurity_decrease": [-1, np.nan],
    "max_leaf_nodes": [1, 2.5],
    "max_features": [0, 1.5, "auto"],
    "class_weight": ["even", {0: -1}, {0: np.nan}, {"cat": 2}, [1, 2]],
    "ccp_alpha": [-1, np.nan, "0"],
    "ccp_risk": ["loss"],
    "stop": ["cv"],
    "categorical_features": [[9], 1.5],
    "random_state": [-1, "seed"],
    "n_jobs": [0, 1.5],
}


@pytest.mark.parametrize(("name", "value"), [(n, v) for n in BAD for v in BAD[n]], ids=str)
def test_a_bad_parameter_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=name):
        sapwood.DecisionTreeClassifier(**{name: value}).fit(np.eye(4), [0, 1, 0, 1])


@pytest.mark.parametrize("name", ["max_depth", "max_leaf_nodes", "max_surrogates", "n_jobs"])
@pytest.mark.parametrize("huge", [2**31, 2**32, 10**30])
def test_a_huge_upper_limit_is_no_limit(name, huge):
    sample = mixed(0, 60, 2)
    limited = sample.fit(missing="surrogate", **{name: huge})
    assert_array_equal(limited.apply(sample.X), sample.fit(missing="surrogate").apply(sample.X))


@pytest.mark.parametrize("name", ["min_samples_split", "min_samples_leaf", "ccp_alpha"])
@pytest.mark.parametrize("huge", [2**31, 2**32, 10**30])
def test_a_huge_lower_limit_gives_the_root(name, huge):
    assert mixed(0, 60, 2).fit(**{name: huge}).get_n_leaves() == 1


@pytest.mark.parametrize("whole", [False, True])
def test_a_continuous_target_is_not_taken_for_classes(whole):
    y = np.arange(100_000) * (1 if whole else 0.37)
    with pytest.raises(ValueError, match=r"(?i)regress"):
        sapwood.DecisionTreeClassifier().fit(y[:, None], y)


def test_a_failed_fit_leaves_the_earlier_model_whole():
    sample = mixed(0, 60, 2)
    model = sample.fit()
    before = model.predict_proba(sample.X)
    with pytest.raises(ValueError, match="max_depth"):
        model.set_params(max_depth=0).fit(sample.X[:9], sample.y[:9] + 5)
    assert_array_equal(model.predict_proba(sample.X), before)


@linux_only
@pytest.mark.parametrize(
    "model",
    [
        "DecisionTreeClassifier(n_jobs=1)",
        "DecisionTreeClassifier(n_jobs=2)",
        "DecisionTreeRegressor(n_jobs=2, max_leaf_nodes=10**6, missing='surrogate')",
        "DecisionTreeClassifierCV(n_jobs=2, cv=[(np.arange(4000), [4000])] * 9999, max_depth=50)",
    ],
)
def test_ctrl_c_ends_a_fit(model):
    # An alternating target grows a chain, which takes minutes on little memory.
    words = run(f"""
        import _thread, os, signal, threading, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = np.arange(300_000.0)
        X, y = np.c_[x, x], x % 2
        sapwood.DecisionTreeClassifier().fit(X[:9], y[:9])
        timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
        timer.start()
        signal.alarm(10)
        try:
            sapwood.{model}.fit(X, y)
        except KeyboardInterrupt:
            timer.join()
            time.sleep(0.3)
            print("interrupted", _thread._count())
        print(sapwood.DecisionTreeClassifier(n_jobs=2).fit(X, x > 9).get_n_leaves())
    """)
    assert words == ["interrupted", "0", "2"]


@linux_only
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_failed_allocation_is_a_memory_error(memory_caps, n_jobs):
    words = run(f"""
        import resource
        X = np.random.default_rng(0).random((100_000, 4))
        model = sapwood.DecisionTreeRegressor(n_jobs={n_jobs}, missing="surrogate")
        model.fit(X[:99], X[:99, 0])
        limits = resource.getrlimit(resource.RLIMIT_AS)
        for megabytes in (0, 1, 2, 3, 4, 6, 8, 11, 14, 18, 24, 4000):
            with open("/proc/self/statm") as sizes:
                used = int(sizes.read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + megabytes * 2**20, limits[1]))
            try:
                outcome = model.fit(X, X[:, 0]).get_n_leaves()
            except MemoryError:
                outcome = "refused"
            resource.setrlimit(resource.RLIMIT_AS, limits)
            print(outcome)
    """)
    assert set(words) == {"refused", "100000"}
    assert words[-1] == "100000"


@linux_only
def test_fit_after_fork():
    words = run("""
        import os, signal
        X = np.random.default_rng(0).random((30_000, 8))
        model = sapwood.DecisionTreeRegressorCV(n_jobs=2, cv=2, max_depth=4)
        before = model.fit(X, X[:, 0]).predict(X)
        if os.fork() == 0:
            signal.alarm(20)
            os._exit(int((model.fit(X, X[:, 0]).predict(X) != before).any()))
        print(os.wait()[1])
    """)
    assert words == ["0"]


def test_one_model_serves_many_threads():
    sample = mixed(0, 2000, 3)
    model, twin = (sample.fit(missing="surrogate") for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.predict_proba, [sample.X[i:] for i in range(32)]))
    for start, result in enumerate(results):
        assert_array_equal(result, twin.predict_proba(sample.X[start:]))


def test_fits_may_run_side_by_side(eager_threads):
    sample = mixed(0, 1000, 3)
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(lambda _: sample.fit(n_jobs=2), range(6)))
    for model in models:
        assert_identical(model.tree_, sample.fit(n_jobs=1).tree_)
