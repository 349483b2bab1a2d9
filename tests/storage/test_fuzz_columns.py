"""A column of odd cells is refused in one line, or is read again by its saved model as it was."""

import csv
import random

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import sapwood

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")

USUAL = [
    lambda n: str(n),
    lambda n: f"{n / 8}",
    lambda n: f"{n},5",
    lambda n: f"{n + 1},250.5",
    lambda n: f"{n}%",
    lambda n: f"{n:05}",
    lambda n: f"2024-03-{n + 1:02}",
    lambda n: f"{n + 13}/03/2024",
    lambda n: f"2024-03-01T{n:02}:30:00Z",
    lambda n: f"{n}:15",
    lambda n: f"{n} days 02:00:00",
    lambda n: ["true", "FALSE"][n % 2],
    lambda n: ["a", "A", "b c"][n % 3],
]
ODD = [
    *("", " ", "NA", "nan", "-", "?", "None", "inf", "-Infinity", "1e999", "1e-999", "-0", "+1"),
    *("0x10", "1_000", "1,234", "1.2.3", "1e", ".5", "5.", "(3)", "$", "%", "²", "١٢", "１２"),
    *("9" * 20, "9" * 400, "9007199254740993", "0000-00-00", "9999-12-31", "0001-01-01"),
    *("2024-02-30", "31/31/2024", "2024-03-01T25:00:00", "2024-03-01T00:00:00+99:99", "24:00"),
    *("9999-12-31T23:59:60Z", "13:00 PM", "9" * 12 + " days", "1 Mar", "True", "yes", "=1+1"),
    *('"', '""', "a\nb", "\r", "\t", ";", "\x1b[0m", "\ufeff", "\u200b", "\x85", "é", "😀"),
]


def odd_cells(rng):
    usual, count = rng.choice(USUAL), rng.choice([2, 12, 260])
    cells = [usual(rng.randrange(12)) for _ in range(count)]
    for _ in range(rng.choice([0, 1, 1, 2, 5])):
        cells[rng.choice([-1, rng.randrange(count)])] = rng.choice(ODD)
    return cells


@pytest.mark.parametrize("container", ["file", "frame"])
def test_odd_cells(cases, tmp_path, container):
    seeds, fitted = cases(300), 0
    for seed in seeds:
        rng = random.Random(seed)
        cells = odd_cells(rng)
        data = pd.DataFrame({"x": cells, "one": 1, "y": [rng.random() for _ in cells]})
        if container == "file":
            with open(tmp_path / "odd.csv", "w", newline="", encoding="utf-8") as file:
                csv.writer(file, delimiter=rng.choice(",;\t")).writerows([data, *data.values])
            data = tmp_path / "odd.csv"
        try:
            model = sapwood.DecisionTreeRegressor().fit(data, "y")
        except ValueError as error:
            assert "'x'" in str(error) and "\n" not in str(error), seed
            continue
        fitted += 1
        sapwood.save(model, tmp_path / "model")
        model = sapwood.load(tmp_path / "model")
        leaves, tree = model.apply(data), model.tree_
        assert len(leaves) == len(cells), seed
        arrivals = [(leaves == leaf).sum() for leaf in (~tree.is_split).nonzero()[0]]
        assert_array_equal(arrivals, tree.leaf_rows, f"seed {seed}")
        assert sapwood.export_text(model).count("->") == tree.n_leaves, seed
    assert len(seeds) / 3 < fitted <= len(seeds)


def test_moments_beyond_the_calendar_still_print():
    frame = pd.DataFrame({"span": ["1 days", "999999999999 days"], "y": [0, 1]})
    assert sapwood.export_text(sapwood.DecisionTreeRegressor().fit(frame, "y")).count("->") == 2
