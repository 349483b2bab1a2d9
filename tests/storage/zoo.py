"""A table with every kind of column, the models to save, and everything a model can be asked."""

import warnings

import numpy as np
import pandas as pd

import sapwood

TREE_OPTIONS = [
    {},
    {"missing": "surrogate", "max_depth": 4},
    {"missing": "impute", "ccp_alpha": 0.01, "categorical_features": ["count"]},
    {"splitter": "oblique", "missing": "surrogate", "min_samples_leaf": 0.05},
    {"stop": "aic", "max_features": 0.8},
]
FOREST = {"n_estimators": 3, "oob_score": True}
BOOSTING = {"n_estimators": 3}
CASES = [
    *(
        (f"{family}{task}{suffix}", base | options)
        for family, suffix, base in (
            ("DecisionTree", "", {}),
            ("DecisionTree", "CV", {"cv": 3}),
            ("RandomForest", "", FOREST),
        )
        for task in ("Classifier", "Regressor")
        for options in TREE_OPTIONS
    ),
    ("DecisionTreeClassifier", {"criterion": "gain_ratio", "class_weight": {"lo": 2.5}}),
    ("DecisionTreeClassifier", {"criterion": "misclassification", "ccp_risk": "error"}),
    ("DecisionTreeClassifierCV", {"search": "leaves", "rule": "1se", "scoring": "log_loss"}),
    ("RandomForestClassifier", FOREST | {"voting": "hard", "class_weight": "balanced_subsample"}),
    ("RandomForestRegressor", {"n_estimators": 2, "bootstrap": False}),
    ("RandomForestRegressor", FOREST | {"max_samples": 0.5}),
    ("GradientBoostingClassifier", BOOSTING | {"n_iter_no_change": 2, "subsample": 0.7}),
    ("GradientBoostingClassifier", BOOSTING | {"max_bins": None, "class_weight": "balanced"}),
    *(
        ("GradientBoostingRegressor", BOOSTING | {"loss": loss})
        for loss in ("squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma")
    ),
    ("GradientBoostingClassifierCV", BOOSTING | {"max_depth": None, "splitter": "oblique"}),
    ("GradientBoostingRegressorCV", BOOSTING | {"loss": "poisson"}),
    ("DecisionTreeClassifierCV", {"cv": 3, "costs": {"lo": 4}}),
    (
        "GradientBoostingClassifier",
        BOOSTING | {"costs": [[0, 1, 2], [3, 0, 1], [1, 1, 0]]},
    ),
    ("DecisionTreeRegressor", {"criterion": "absolute_error", "monotonic_cst": {"x": 1}}),
    ("DecisionTreeRegressorCV", {"cv": 3, "criterion": "poisson", "monotonic_cst": {"day": -1}}),
    ("RandomForestRegressor", FOREST | {"criterion": "absolute_error", "monotonic_cst": {0: 1}}),
]


def table(n_rows=120):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "x": rng.normal(size=n_rows),
            "länge": rng.normal(size=n_rows),
            "count": rng.integers(0, 5, n_rows),
            "town": rng.choice(["Aix", 'B"n', "東京", "NA"], n_rows),
            "size": pd.Categorical(rng.choice(list("SML"), n_rows), list("SML"), ordered=True),
            "day": np.datetime64("2024-01-01") + rng.integers(0, 300, n_rows).astype("m8[D]"),
            "flag": rng.random(n_rows) < 0.5,
            "empty": np.nan,
        }
    )
    signal = X.x + X["länge"] + (X.town == "Aix") + X.flag + (X["size"] == "L")
    for name in ("x", "town", "day"):
        X.loc[rng.random(n_rows) < 0.1, name] = None
    labels = np.array(["lo", "mid", "hi"])[np.digitize(signal, [0.3, 1.5])]
    return X, np.exp(signal.to_numpy() / 2), labels, rng.integers(0, 4, n_rows) / 2


X, AMOUNTS, LABELS, WEIGHT = table()


def target(model):
    return LABELS if "Classifier" in type(model).__name__ else AMOUNTS


def fitted(name, params):
    model = getattr(sapwood, name)(random_state=0, **params)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*were in every bag")
        return model.fit(X, target(model), WEIGHT)


def questions(model):
    """Calls that between them use every part of a model, by name."""
    y = target(model)
    calls = {
        name: lambda name=name: getattr(model, name)
        for name in dir(model)
        if name[-1] == "_" != name[0] and name not in ("description_", "training_")
    }
    calls |= {
        "predict": lambda: model.predict(X),
        "apply": lambda: model.apply(X),
        "score": lambda: model.score(X, y),
        "importance": lambda: dict(sapwood.permutation_importance(model, X, y, n_repeats=1)),
        "text": lambda: sapwood.export_text(model, tree=0, max_leaves=5),
    }
    if hasattr(model, "predict_proba"):
        calls["predict_proba"] = lambda: model.predict_proba(X)
    if hasattr(model, "prune"):
        calls["tree_"] = lambda: [model.tree_.value, model.tree_.impurity, model.tree_.threshold]
        calls["path"] = lambda: dict(model.pruning_path())
        calls["decision_path"] = lambda: model.decision_path(X).toarray()
        for way in ({"alpha": 0.02}, {"n_leaves": 2}, {"ic": "mdl"}, {"validation": (X, y)}):
            calls[f"prune by {next(iter(way))}"] = lambda way=way: model.prune(**way).apply(X)
    if "estimators_" in calls:
        calls["estimators_"] = lambda: [t.prune(ic="mdl").predict(X) for t in model.estimators_]
    if getattr(model, "bootstrap", False):
        calls["oob"] = lambda: dict(sapwood.permutation_importance(model, X, y, oob=True))
    if hasattr(model, "predict_quantiles"):
        calls["quantiles"] = lambda: model.predict_quantiles(X, [0.2, 0.9])
    if hasattr(model, "staged_predict"):
        calls["staged"] = lambda: list(model.staged_predict(X))
    return calls
