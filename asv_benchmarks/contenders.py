"""Each library's estimator for a job, with like settings. Libraries are imported only on use."""

import pickle
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from .job import SAPWOOD, Job

PREFIXES = {"tree": "DecisionTree", "cv": "DecisionTree", "forest": "RandomForest"}


def class_name(prefix: str, classes: bool) -> str:
    return prefix + ("Classifier" if classes else "Regressor")


def estimator(module: str, prefix: str, classes: bool, **params: Any) -> Any:
    return getattr(import_module(module), class_name(prefix, classes))(**params)


def sapwood(job: Job, classes: bool) -> Any:
    name = class_name(PREFIXES.get(job.model, "GradientBoosting"), classes)
    make = getattr(import_module("sapwood"), name + "CV" * (job.model == "cv"))
    return make(**job.params, n_jobs=job.threads, random_state=0)


def peer_forest(module: str, job: Job, classes: bool) -> Any:
    return estimator(
        module,
        "RandomForest",
        classes,
        **job.params,
        max_features="sqrt" if classes else 1 / 3,
        n_jobs=job.threads,
        random_state=0,
    )


def scikit_learn(job: Job, classes: bool) -> Any:
    if job.model == "tree":
        return estimator("sklearn.tree", "DecisionTree", classes, **job.params, random_state=0)
    if job.model == "forest":
        return peer_forest("sklearn.ensemble", job, classes)
    params = dict(job.params)
    return estimator(
        "sklearn.ensemble",
        "HistGradientBoosting",
        classes,
        max_iter=params.pop("n_estimators"),
        **params,
        max_leaf_nodes=None,
        early_stopping=False,
        random_state=0,
    )


def onedal(job: Job, classes: bool) -> Any:
    return peer_forest("sklearnex.ensemble", job, classes)


def renamed(job: Job, **names: str) -> dict[str, Any]:
    """Boosting parameters under a peer's names, given as `theirs="ours"`."""
    return {theirs: job.params[ours] for theirs, ours in names.items()}


COMMON = {name: name for name in ("n_estimators", "learning_rate", "max_depth")}
COMMON["reg_lambda"] = "l2_regularization"


def lightgbm(job: Job, classes: bool) -> Any:
    return estimator(
        "lightgbm",
        "LGBM",
        classes,
        **renamed(job, **COMMON, max_bin="max_bins", min_child_samples="min_samples_leaf"),
        objective=job.params.get("loss"),
        num_leaves=2 ** job.params["max_depth"],
        n_jobs=job.threads,
        random_state=0,
        verbose=-1,
    )


def xgboost(job: Job, classes: bool) -> Any:
    return estimator(
        "xgboost",
        "XGB",
        classes,
        **renamed(job, **COMMON, max_bin="max_bins"),
        tree_method="hist" if job.params["max_bins"] else "exact",
        n_jobs=job.threads,
        random_state=0,
    )


def catboost(job: Job, classes: bool) -> Any:
    return estimator(
        "catboost",
        "CatBoost",
        classes,
        **renamed(job, **COMMON),
        border_count=job.params["max_bins"] - 1,
        boosting_type="Plain",
        bootstrap_type="No",
        leaf_estimation_iterations=1,
        random_strength=0,
        thread_count=job.threads,
        random_seed=0,
        verbose=False,
        allow_writing_files=False,
    )


class Biosphere:
    """biosphere's regression tree. On two classes, coded 0 and 1, it predicts the likelier."""

    def __init__(self, job: Job, classes: bool) -> None:
        self.classes = classes
        self.tree = import_module("biosphere").DecisionTree(
            max_depth=job.params.get("max_depth"),
            max_features=None,
            min_samples_split=1,  # it splits only nodes with more rows than this
        )

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.tree.fit(X, y.astype(np.float64))

    def predict(self, X: np.ndarray) -> np.ndarray:
        mean = self.tree.predict(X)
        return mean > 0.5 if self.classes else mean


class Ydf:
    """YDF's booster, for two classes."""

    def __init__(self, job: Job, classes: bool) -> None:
        ydf = import_module("ydf")
        ydf.verbose(0)
        self.threads = job.threads
        self.learner = ydf.GradientBoostedTreesLearner(
            label="y",
            **renamed(
                job,
                num_trees="n_estimators",
                shrinkage="learning_rate",
                min_examples="min_samples_leaf",
                l2_regularization="l2_regularization",
            ),
            max_depth=job.params["max_depth"] + 1,  # YDF counts the root
            discretize_numerical_columns=job.params["max_bins"] is not None,  # into 255 bins
            use_hessian_gain=True,
            early_stopping="NONE",
            validation_ratio=0.0,
            num_threads=job.threads,
        )

    @staticmethod
    def named(X: np.ndarray) -> dict[str, np.ndarray]:
        return {f"x{j}": column for j, column in enumerate(X.T)}

    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.model = self.learner.train({**self.named(X), "y": y})

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        second = self.model.predict(self.named(X), num_threads=self.threads)
        labels = [int(label) for label in self.model.label_classes()]
        return np.column_stack([1 - second, second])[:, np.argsort(labels)]


class Prepared:
    """A peer with the steps that its users write: pandas reads the file and codes the text."""

    def __init__(self, model: Any, takes_categories: bool) -> None:
        self.model = model
        self.takes_categories = takes_categories
        self.levels: dict[str, Any] = {}

    def coded(self, X: Any, learn: bool = False) -> Any:
        import pandas as pd

        if not isinstance(X, pd.DataFrame):
            return X
        X = X.copy(deep=False)
        for name in X.select_dtypes(exclude="number"):
            if learn:
                codes, self.levels[name] = pd.factorize(X[name], sort=True)
            else:
                codes = self.levels[name].get_indexer(X[name])
            as_category = self.takes_categories
            X[name] = pd.Categorical.from_codes(codes, self.levels[name]) if as_category else codes
        return X

    def fit(self, X: Any, y: Any, **weights: np.ndarray) -> None:
        if isinstance(X, Path):
            X = getattr(import_module("pandas"), f"read_{X.suffix[1:]}")(X)
            y = X.pop(y)
        self.model.fit(self.coded(X, learn=True), y, **weights)

    def predict(self, X: Any) -> np.ndarray:
        return self.model.predict(self.coded(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.model.predict_proba(self.coded(X))


MAKERS: dict[str, Callable[[Job, bool], Any]] = {
    SAPWOOD: sapwood,
    "scikit-learn": scikit_learn,
    "onedal": onedal,
    "biosphere": Biosphere,
    "lightgbm": lightgbm,
    "xgboost": xgboost,
    "catboost": catboost,
    "ydf": Ydf,
}


def make(job: Job, contender: str, classes: bool) -> Any:
    model = MAKERS[contender](job, classes)
    if contender == SAPWOOD or job.form == "array":
        return model
    return Prepared(model, takes_categories=contender == "lightgbm")


def save(contender: str, model: Any, path: Path) -> None:
    if contender == SAPWOOD:
        import_module("sapwood").save(model, path)
    else:
        with path.open("wb") as file:
            pickle.dump(model, file, pickle.HIGHEST_PROTOCOL)


def load(contender: str, path: Path) -> Any:
    if contender == SAPWOOD:
        return import_module("sapwood").load(path)
    with path.open("rb") as file:
        return pickle.load(file)
