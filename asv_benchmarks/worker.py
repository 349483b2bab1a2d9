"""Measure one contender at one job in this process, and print the result as a line of JSON."""

import json
import math
import pickle
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from . import meter, store
from .actions import Action, Trial
from .catalogue import JOBS
from .job import SAPWOOD, Job, Result

PATIENCE = 1.0  # seconds of timed work after which no repeat begins


def held_out_loss(predicted: np.ndarray, y: np.ndarray, classes: bool) -> tuple[float, str]:
    if not classes:
        return float(np.mean((predicted - y) ** 2)), "MSE"
    if predicted.ndim == 1:
        return float(np.mean(predicted.astype(np.int64) != y)), "error"
    return float(-np.log(np.maximum(predicted[np.arange(len(y)), y], 1e-15)).mean()), "log loss"


def best_of(action: Action, repeats: int) -> tuple[float, int | None]:
    """The least time, and the memory of the first run."""
    runs: list[tuple[float, int | None]] = []
    while len(runs) < repeats and sum(seconds for seconds, _ in runs) < PATIENCE:
        action.reset()
        if action.command:
            runs.append(meter.of_process(action.command))
        else:
            runs.append(meter.of_call(action.run, memory=not runs))
    return min(seconds for seconds, _ in runs) / action.calls, runs[0][1]


def measure_python(job: Job, contender: str, repeats: int) -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(job, contender, Path(scratch))
        action = trial.action()
        seconds, memory = best_of(action, repeats)
        shape = None if job.action == "import" else trial.train.X.shape
        if action.model is None:
            return Result(seconds, memory, shape=shape)
        model = action.model()
        predicted = np.asarray(trial.predictor(model)(trial.held_out))
        score, loss = held_out_loss(predicted, trial.test.y, trial.train.has_classes)
        size = len(pickle.dumps(model)) if contender in (SAPWOOD, "scikit-learn") else None
        return Result(seconds, memory, score, loss, size, shape)


def measure_rpart(job: Job, repeats: int) -> Result:
    shape = store.load(job.table, job.rows, "train", mapped=True).X.shape
    arguments = (
        Path(__file__).with_name("rpart.R"),
        store.folder(job.table, job.rows),
        shape[1],
        job.params.get("cv", 0),
        job.params.get("max_surrogates", 0),
        repeats,
        PATIENCE,
    )
    output = subprocess.check_output(["Rscript", *map(str, arguments)])
    seconds, memory, error = map(float, output.split())
    return Result(seconds, None if math.isnan(memory) else memory, error, "error", shape=shape)


def main(name: str, contender: str, scale: str, repeats: str) -> None:
    job = JOBS[name].scaled(float(scale))
    if contender == "rpart":
        result = measure_rpart(job, int(repeats))
    else:
        result = measure_python(job, contender, int(repeats))
    print("\n" + json.dumps(asdict(result)))


if __name__ == "__main__":
    main(*sys.argv[1:])
