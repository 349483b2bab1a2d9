import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pytest

from sapwood.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str

    def frame(self):
        return pyarrow.csv.read_csv(io.BytesIO(self.out.encode())).to_pandas()


@pytest.fixture
def attempt(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. Further arguments are not split at spaces."""
    monkeypatch.chdir(tmp_path)

    def attempt(words, *more):
        return Run(main([*words.split(), *more]), *capsys.readouterr())

    threads = pa.cpu_count()
    yield attempt
    pa.set_cpu_count(threads)


@pytest.fixture
def run(attempt):
    def run(*arguments):
        done = attempt(*arguments)
        assert done.status == 0, done.err
        return done

    return run


@pytest.fixture
def mistake(attempt):
    """The one line with which a command is refused."""

    def mistake(*arguments):
        done = attempt(*arguments)
        assert done.status == 2
        (line,) = done.err.splitlines()
        assert line.startswith("sapwood: error: ")
        return line

    return mistake


@pytest.fixture
def loans(attempt):
    """The frame in loans.csv. `late` is a class, and follows from the quantity `loss`."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "income": rng.normal(50, 10, 400).round(1),
            "town": rng.choice(["Aix", "Bonn", "Cork"], 400),
            "branch": rng.integers(1, 21, 400),
        }
    )
    frame["loss"] = (10 * (frame.town == "Bonn") - frame.income + rng.normal(60, 5, 400)).round(2)
    frame["late"] = np.where(frame.loss > 14, "yes", "no")
    frame.loc[::17, "income"] = np.nan
    frame.to_csv("loans.csv", index=False)
    return frame


@pytest.fixture
def write(attempt):
    return lambda name, text, encoding="utf-8": Path(name).write_bytes(text.encode(encoding))
