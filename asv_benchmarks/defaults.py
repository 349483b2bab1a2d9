"""Each booster with its defaults, on one thread, on a public table."""

import pickle
import time
import warnings
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from .public_tables import TABLES, split

# The module, the class's name around "Classifier" or "Regressor", and the options.
BOOSTERS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "sapwood": ("sapwood", "GradientBoosting{}CV", {"n_jobs": 1}),
    "CatBoost": (
        "catboost",
        "CatBoost{}",
        {"thread_count": 1, "verbose": 0, "allow_writing_files": False},
    ),
    "LightGBM": ("lightgbm", "LGBM{}", {"n_jobs": 1, "verbose": -1}),
    "XGBoost": ("xgboost", "XGB{}", {"n_jobs": 1, "enable_categorical": True}),
}


class Measures(NamedTuple):
    loss: float  # log loss or squared error, on the held-out rows
    fit: float  # seconds of processor time
    predict: float
    size: float  # bytes, pickled


def measure(booster: str, table: str, seed: int) -> Measures:
    module, name, options = BOOSTERS[booster]
    (X, y), (X_test, y_test) = split(table, seed)
    classes = TABLES[table].classes
    if booster == "CatBoost":  # it takes no missing level
        text = list(X.select_dtypes("category"))
        X, X_test = (
            one.assign(**{name: one[name].astype(object).fillna("nan") for name in text})
            for one in (X, X_test)
        )
        options = options | {"cat_features": text}
    kind = getattr(import_module(module), name.format("Classifier" if classes else "Regressor"))
    model = kind(random_state=seed, **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of unseen levels
        start = time.process_time()
        model.fit(X, y)
        fitted = time.process_time()
        found = model.predict_proba(X_test) if classes else model.predict(X_test)
        predicted = time.process_time()
    if classes:
        own = (found * (y_test.to_numpy()[:, None] == model.classes_)).sum(axis=1)
        loss = -np.log(np.maximum(own, 1e-15)).mean()
    else:
        loss = np.mean((found - y_test.to_numpy()) ** 2)
    return Measures(float(loss), fitted - start, predicted - fitted, len(pickle.dumps(model)))
