"""The work inside each kind of job's time, and the preparation outside it."""

import hashlib
import pickle
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

import numpy as np

from . import contenders, store
from .converters import CONVERTS, onnx_runner, onnx_writer
from .explainers import MODEL_OF, explainer
from .job import FEWEST_ROWS, SAPWOOD, Job

SINGLE_ROWS = 100
SHUFFLES = 3
IMPORTS = {SAPWOOD: "sapwood", "scikit-learn": "sklearn.tree", "numpy": "numpy"}
SKLEARN_COMMAND = """
import pickle, sys, pandas, sklearn.tree
X = pandas.read_csv(sys.argv[1])
y = X.pop(sys.argv[2])
with open(sys.argv[3], "wb") as file:
    pickle.dump(sklearn.tree.DecisionTreeClassifier(random_state=0).fit(X, y), file)
"""
LIGHTGBM_COMMAND = """
import pickle, sys, pandas
with open(sys.argv[1], "rb") as file:
    model = pickle.load(file)
X = pandas.read_csv(sys.argv[2]).drop(columns=sys.argv[3])
chances = model.predict_proba(X)
out = pandas.DataFrame(chances, columns=model.classes_).add_prefix("p_")
out.insert(0, "prediction", model.classes_[chances.argmax(axis=1)])
out.to_csv(sys.argv[4], index=False)
"""


@dataclass(frozen=True)
class Action:
    run: Callable[[], object]
    model: Callable[[], Any] | None = None  # the model to score, once `run` has been called
    reset: Callable[[], object] = lambda: None  # untimed, before each `run`
    calls: int = 1  # the time of `run` is divided by this
    command: list[str] | None = None  # set when `run` is a whole process


class Trial:
    """One contender at one job. It writes its files in `scratch`."""

    def __init__(self, job: Job, contender: str, scratch: Path) -> None:
        self.job, self.contender, self.output = job, contender, scratch / "model.sapwood"
        self.train = store.load(job.table, job.rows, "train", mapped=True)
        self.test = store.load(job.table, job.rows, "test")
        self.model: Any = None

    def action(self) -> Action:
        return ACTIONS[self.job.action](self, **self.job.options)

    @cached_property
    def held_out(self) -> Any:
        return store.features(self.test, self.job.form)

    @cached_property
    def inputs(self) -> tuple[Any, Any, dict[str, np.ndarray]]:
        job = self.job
        if job.form in store.FILE_FORMS:
            return store.file(job.table, job.rows, job.form), store.TARGET, {}
        rows = store.load(job.table, job.rows, "train")
        weights = {} if rows.weight is None or not job.weights_as else {job.weights_as: rows.weight}
        return store.features(rows, job.form), rows.y, weights

    def renew(self) -> None:
        """Drop the last fit and read the input."""
        self.model = contenders.make(
            self.job,
            (MODEL_OF | CONVERTS).get(self.contender, self.contender),
            self.train.has_classes,
        )
        _ = self.inputs

    def fit(self) -> None:
        X, y, weights = self.inputs
        self.model.fit(X, y, **weights)

    def warm_up(self) -> None:
        """Fit a tiny table in the same way, so that late imports fall outside the time."""
        job = self.job
        table = "dense" if self.train.has_classes else "friedman"
        params = job.params | ({"n_estimators": 2} if "n_estimators" in job.params else {})
        tiny = replace(job, table="text" if self.train.text and table == "dense" else table)
        trial = Trial(replace(tiny, rows=FEWEST_ROWS, params=params), self.contender, Path())
        trial.renew()
        trial.fit()

    @cached_property
    def kept(self) -> Path | None:
        """Where scikit-learn's slow fits wait for the jobs that need only a fitted model."""
        job = self.job
        if self.contender != "scikit-learn" or job.form != "array":
            return None
        key = repr((job.model, job.params, job.threads, metadata.version("scikit-learn")))
        name = hashlib.sha256(key.encode()).hexdigest()[:16]
        return store.folder(job.table, job.rows) / f"{name}.pickle"

    def keep(self) -> Any:
        if self.kept is not None and not self.kept.exists():
            with store.staged(self.kept) as draft:
                contenders.save(self.contender, self.model, draft)
        return self.model

    def fitted(self) -> Any:
        if self.kept is not None and self.kept.exists():
            return contenders.load(self.contender, self.kept)
        self.renew()
        self.fit()
        return self.keep()

    def predictor(self, model: Any) -> Callable[[Any], np.ndarray]:
        """Boosted classes are judged by their probabilities, all else by the prediction."""
        if self.job.model != "boost" or not self.train.has_classes:
            return model.predict
        if self.contender == "catboost":  # its prediction ignores the model's thread count
            return lambda X: model.predict_proba(X, thread_count=self.job.threads)
        return model.predict_proba

    def function(self, name: str, sklearn_module: str) -> Callable[..., Any]:
        ours = self.contender == SAPWOOD
        return getattr(import_module("sapwood" if ours else sklearn_module), name)


def fit(trial: Trial) -> Action:
    trial.warm_up()
    return Action(trial.fit, trial.keep, reset=trial.renew)


def predict(trial: Trial) -> Action:
    model, X = trial.fitted(), trial.held_out
    predictor = trial.predictor(model)
    predictor(X[:2])
    return Action(lambda: predictor(X), lambda: model)


def predict_rows(trial: Trial) -> Action:
    predictor = trial.predictor(trial.fitted())
    rows = [row[np.newaxis] for row in trial.held_out[:SINGLE_ROWS]]
    predictor(rows[0])
    return Action(lambda: [predictor(row) for row in rows], calls=len(rows))


def predict_records(trial: Trial) -> Action:
    """From a dict for each row. A peer gets a one-row frame, already coded."""
    model, frame = trial.fitted(), trial.held_out[:SINGLE_ROWS]
    rows = frame.to_dict("records")
    if trial.contender != SAPWOOD:
        model, rows = model.model, [model.coded(frame[row : row + 1]) for row in range(len(frame))]
    predictor = trial.predictor(model)
    predictor(rows[0])
    return Action(lambda: [predictor(row) for row in rows], calls=len(rows))


def pruning_path(trial: Trial) -> Action:
    fresh = pickle.dumps(trial.fitted())

    def reset() -> None:  # a tree may remember its path
        trial.model = pickle.loads(fresh)

    return Action(lambda: trial.model.pruning_path(), reset=reset)


def importance(trial: Trial, **options: bool) -> Action:
    model, shuffle = trial.fitted(), trial.function("permutation_importance", "sklearn.inspection")
    X, y = trial.inputs[:2] if options.get("oob") else (trial.held_out, trial.test.y)
    return Action(lambda: shuffle(model, X, y, n_repeats=SHUFFLES, **options))


def shap_values(trial: Trial, rows: int, background: int = 0, pairs: bool = False) -> Action:
    """Of the first training rows, against the last."""
    X, calls = np.array(trial.inputs[0]), max(1, SINGLE_ROWS // rows)
    others = X[-background:] if background else None
    explain = explainer(trial.contender, trial.fitted(), others, pairs)
    explain(X[:1])
    return Action(lambda: [explain(X[:rows]) for _ in range(calls)], calls=calls)


def export_text(trial: Trial) -> Action:
    model, export = trial.fitted(), trial.function("export_text", "sklearn.tree")
    options = {} if trial.contender == SAPWOOD else {"max_depth": model.get_depth()}
    return Action(lambda: export(model, **options))


def export_onnx(trial: Trial) -> Action:
    write = onnx_writer(trial.contender, trial.fitted(), trial.held_out)
    write(trial.output)
    return Action(lambda: write(trial.output))


def run_onnx(trial: Trial) -> Action:
    model, X = trial.fitted(), trial.held_out
    onnx_writer(trial.contender, model, X)(trial.output)
    return Action(onnx_runner(trial.contender, model, trial.output, X))


def save(trial: Trial) -> Action:
    model = trial.fitted()
    return Action(
        lambda: contenders.save(trial.contender, model, trial.output),
        reset=lambda: trial.output.unlink(missing_ok=True),
    )


def load(trial: Trial) -> Action:
    save(trial).run()
    return Action(lambda: contenders.load(trial.contender, trial.output))


def process(*arguments: object, model: Callable[[], Any] | None = None) -> Action:
    argv = [sys.executable, *map(str, arguments)]
    return Action(
        lambda: subprocess.run(argv, check=True, stdout=subprocess.DEVNULL), model, command=argv
    )


def command(trial: Trial, memory: str | None = None) -> Action:
    """From a CSV file to a saved model: a fully grown tree, or a booster."""
    (path, target, _), job = trial.inputs, trial.job
    if trial.contender == SAPWOOD:
        flags = {"target": target, "output": trial.output, "task": "classification", "size": "none"}
        flags |= {"jobs": job.threads, "model": "boosting" if job.model == "boost" else "tree"}
        flags |= job.params | ({"memory": memory} if memory else {})
        given = (f"--{name.replace('_', '-')}={value}" for name, value in flags.items())
        arguments = ["-m", "sapwood", "fit", path, *given]
    elif job.model == "boost":
        sizes = job.threads, job.params["n_estimators"], job.params["max_depth"]
        return process(
            "-m", "asv_benchmarks.external", trial.contender, path, target, trial.output, *sizes
        )
    else:
        arguments = ["-c", SKLEARN_COMMAND, path, target, trial.output]
    return process(*arguments, model=lambda: contenders.load(trial.contender, trial.output))


def batch(trial: Trial, fitted_rows: int) -> Action:
    """From a saved model and a CSV file to a CSV file of predictions."""
    job, model, output = trial.job, trial.output, trial.output.with_suffix(".csv")
    small = replace(job, rows=min(job.rows, fitted_rows), form="pandas")
    fitted = Trial(small, trial.contender, Path()).fitted()
    contenders.save(trial.contender, getattr(fitted, "model", fitted), model)  # not `Prepared`
    path, target, _ = trial.inputs
    if trial.contender == SAPWOOD:
        return process("-m", "sapwood", "predict", model, path, "-o", output, "--jobs", job.threads)
    return process("-c", LIGHTGBM_COMMAND, model, path, target, output)


ACTIONS: dict[str, Callable[[Trial], Action]] = {
    "fit": fit,
    "predict": predict,
    "row": predict_rows,
    "record": predict_records,
    "path": pruning_path,
    "importance": importance,
    "oob_importance": lambda trial: importance(trial, oob=True),
    "shap": shap_values,
    "export_text": export_text,
    "export_onnx": export_onnx,
    "run_onnx": run_onnx,
    "save": save,
    "load": load,
    "command": command,
    "batch": batch,
    "import": lambda trial: process("-c", f"import {IMPORTS[trial.contender]}"),
}
