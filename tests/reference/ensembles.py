"""Fitting ensembles to the seeded tables, and comparing them."""

import numpy as np

import sapwood

FAMILIES = ("RandomForest", "GradientBoosting")


def make(family, classify, **params):
    kind = getattr(sapwood, family + ("Classifier" if classify else "Regressor"))
    return kind(**{"n_estimators": 8, "random_state": 0} | params)


def fit(family, sample, **params):
    model = make(family, sample.y.dtype != float, categorical_features=sample.categorical, **params)
    return model.fit(sample.X, sample.y, sample.weight)


def outputs(model, X):
    """Probabilities, or a column of predictions."""
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)[:, None]


def bits(model):
    """Every byte of the model's trees."""
    return [
        [value.tobytes() for value in tree.__reduce__()[1] if isinstance(value, np.ndarray)]
        for tree in model.description_.trees
    ]
