"""Awkward tables, and rows that sit on a model's every edge."""

import numpy as np
import pandas as pd
import pytest
from export import databases
from export.engines import RESETS, Engine

SIZES = ["small", "medium", "large", "huge"]
NASTY = [
    'a"b',
    "it's",
    "<b>&amp;</b>",
    "$x^2$ \\$",
    "back\\n\\",
    "Ζωή жизнь",
    "</script><!--",
    "`{x}`",
]


def _table(seed, n=200, missing=0.15):
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=n)

    def related(count):
        return np.clip((hidden + rng.normal(size=n) + 3) * count / 6, 0, count - 1).astype(int)

    X = pd.DataFrame(
        {
            "x": hidden + rng.normal(size=n),
            "tiny": (hidden + rng.normal(size=n)) * 1e-9,
            "price": related(400) / 10,
            "town": np.array([f"t{code}" for code in range(12)], object)[related(12)],
            "size": pd.Categorical.from_codes(related(4), SIZES, ordered=True),
            "flag": pd.array(related(2).astype(bool), dtype="boolean"),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(related(40), "D"),
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(related(90) * 500, "ms"),
        }
    )
    y = hidden + rng.normal(size=n) / 2
    for name in X:
        is_missing = rng.random(n) < missing
        X[name], y = X[name].mask(is_missing), y + is_missing * rng.normal()
    return X, y


@pytest.fixture
def table():
    """Makes (X, y) with related columns of many kinds, and missing values that tell something."""
    return _table


@pytest.fixture
def edge_rows():
    """Makes new rows with missing values, unseen levels, and values at each threshold."""

    def edge_rows(model, seed):
        rng, X = np.random.default_rng(seed), _table(seed + 1000, 400, 0.25)[0]
        X.loc[::9, "town"] = "elsewhere"
        for feature, name in enumerate(["x", "tiny", "price"]):
            rules = [
                rule
                for tree in model.description_.trees
                for node in np.flatnonzero(tree.is_split)
                for rule in (tree.rule(node), *tree.surrogate_rules(node))
            ]
            cuts = [r.threshold for r in rules if r.feature == feature and not r.terms]
            cuts = np.array([cut for cut in cuts if np.isfinite(cut)] or [0.0])
            near = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf)])
            X[name] = X[name].mask(rng.random(len(X)) < 0.5, rng.choice(near, len(X)))
        return X

    return edge_rows


@pytest.fixture
def nasty():
    """(X, y) whose names, levels and classes are all hard to quote, and all matter."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.integers(0, 2, 400) * 1.0 for name in NASTY})
    code = X.to_numpy().argmax(axis=1)  # the first column that holds a 1
    X[NASTY[0]] = np.where(code == 0, rng.choice(NASTY[:2], 400), rng.choice(NASTY[2:4], 400))
    return X, np.array(NASTY, object)[code]


@pytest.fixture(scope="session")
def postgres():
    with databases.postgres() as database:
        yield database


@pytest.fixture(scope="session")
def mysql():
    with databases.mysql() as database:
        yield database


@pytest.fixture(scope="session")
def mariadb():
    with databases.mariadb() as database:
        yield database


@pytest.fixture
def duckdb():
    with databases.duckdb() as database:
        yield database


@pytest.fixture
def sqlite():
    with databases.sqlite() as database:
        yield database


@pytest.fixture
def engine(request):
    engine = Engine(request.param, request.getfixturevalue(request.param))
    yield engine
    if engine.name in RESETS:
        engine.execute(RESETS[engine.name])
