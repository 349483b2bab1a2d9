"""The flags that stand for estimator parameters and for the options of `read_table`."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import fields
from typing import Any

import click

from ..boosting.losses import REGRESSION_LOSSES
from ..data.options import TEXT_OPTIONS
from ..estimators.base import Model
from ..estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
from ..estimators.boosting_cv import GradientBoostingClassifierCV, GradientBoostingRegressorCV
from ..estimators.forest import RandomForestClassifier, RandomForestRegressor
from ..estimators.sized_tree import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from ..estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
from ..parallel import count_threads
from ..tree.criteria import CRITERIA, SCORINGS

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

# Each family's regressor and classifier.
FAMILIES: dict[str, tuple[type[Model], type[Model]]] = {
    "tree": (DecisionTreeRegressor, DecisionTreeClassifier),
    "sized tree": (DecisionTreeRegressorCV, DecisionTreeClassifierCV),
    "forest": (RandomForestRegressor, RandomForestClassifier),
    "sized boosting": (GradientBoostingRegressorCV, GradientBoostingClassifierCV),
    "boosting": (GradientBoostingRegressor, GradientBoostingClassifier),
}
_NO_FLAG = ("categorical_features", "executor", "verbose", "warm_start")
_RENAMED = {
    "n_jobs": "jobs",
    "random_state": "seed",
    "sample_weight": "weights",
    "monotonic_cst": "monotonic",
}
_REPEATED = ("na_values", "categorical", "drop")
_PAIRS = ("costs", "monotonic_cst")

PARAMETERS = {
    field.name: field.type
    for family in FAMILIES.values()
    for kind in family
    for field in fields(kind)
    if field.name not in _NO_FLAG
}
READ_OPTIONS = TEXT_OPTIONS | {"categorical": str, "drop": str, "memory": str}

# The task to which each value of these parameters belongs.
TASK_OF: dict[str, dict[str, str]] = {
    "loss": {"log_loss": "classification"} | dict.fromkeys(REGRESSION_LOSSES, "regression"),
    "criterion": {name: criterion.task for name, criterion in CRITERIA.items()},
    "scoring": {name: scoring.task for name, scoring in SCORINGS.items()},
}


def _by_task(tasks: dict[str, str]) -> str:
    """The values for classification, and then those for regression."""
    lists = []
    for task in ("classification", "regression"):
        *others, last = (value for value in tasks if tasks[value] == task)
        lists += [f"{', '.join(others)} or {last}" if others else last]
    return "; ".join(lists) + "."


_HELP = {
    **{name: _by_task(tasks) for name, tasks in TASK_OF.items()},
    "sep": "The separator, such as ';' or '\\t'.",
    "encoding": "The text's encoding, such as cp1252 or utf-16.",
    "decimal": "The decimal mark, '.' or ','.",
    "thousands": "The mark between thousands.",
    "header": "Whether a line names the columns; without one they are 'column 1', 'column 2', ...",
    "skip_rows": "The number of lines above the header.",
    "na_values": "A value that means missing. May be repeated.",
    "date_format": "How dates are written, such as %d/%m/%Y.",
    "categorical": "A column to treat as categories. May be repeated.",
    "drop": "A column to leave out. May be repeated.",
    "memory": "The most memory to use, such as 2G; the rest goes to disk. What is free by default.",
    "n_jobs": "Threads, also for reading the file. All cores by default.",
    "random_state": "The seed of folds, bags and samples; 0 by default.",
    "max_depth": "The most splits from the root to a leaf.",
    "min_samples_split": "The fewest rows in a node that is split, or their share.",
    "min_samples_leaf": "The fewest rows in a leaf, or their share.",
    "min_weight_fraction_leaf": "The least share of the weight in a leaf.",
    "min_impurity_decrease": "The least gain of a split.",
    "max_leaf_nodes": "Grow best-first, up to this many leaves.",
    "max_features": "Features tried at a split: a count, a share, sqrt, log2 or none for all.",
    "level_penalty": "What a category pays for fitting noise: auto, a number, or 0 as in CART.",
    "splitter": "best or oblique.",
    "missing": "separate, surrogate or impute.",
    "max_surrogates": "Surrogates kept at each split.",
    "stop": "Stop growing by aic, bic or mdl.",
    "ccp_alpha": "The price of a leaf in cost-complexity pruning.",
    "ccp_risk": "What pruning weighs: impurity, error or auto.",
    "class_weight": "balanced, or weights such as yes=5,no=1.",
    "costs": "Mistakes cost 1, or with bad=5 any on a true bad 5, or with bad:fair=2 that one 2.",
    "monotonic_cst": "debt=1: the prediction never falls as debt rises; -1: it never rises.",
    "cv": "The number of folds.",
    "n_repeats": "How often to repeat the cross-validation.",
    "search": "Compare sizes by alpha or by leaves.",
    "max_leaves": "The largest size to compare.",
    "rule": "min, or 1se for the smallest tree within one standard error.",
    "n_estimators": "Trees in a forest, or rounds of boosting.",
    "bootstrap": "Draw each tree's rows with replacement.",
    "max_samples": "Rows drawn for each tree, or their share.",
    "oob_score": "Score the forest out of bag; on by default.",
    "voting": "soft or hard.",
    "learning_rate": "The factor on each round's step.",
    "subsample": "The share of rows in each round.",
    "l2_regularization": "The penalty on leaf values.",
    "path_smoothing": "How far a node's value is drawn towards its parent's.",
    "max_bins": "Bins for each column, or none for exact splits.",
    "n_iter_no_change": "Stop after this many rounds without gain, or none.",
    "validation_fraction": "The share of rows held out for stopping early.",
    "tol": "The least gain that counts, as a share of the gain so far.",
    "alpha": "The quantile of the huber and quantile losses.",
    "power": "The power of the tweedie loss, from 1 to 2.",
}


def flag(name: str) -> str:
    return "--" + _RENAMED.get(name, name).replace("_", "-")


def _value(text: str) -> Any:
    """None, a number or a word. Whether it suits the parameter is the estimator's to say."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return None if text.lower() == "none" else text


def _option(name: str, kind: Any) -> Decorator:
    spellings = list(dict.fromkeys([flag(name), "--" + name.replace("_", "-")]))
    settings: dict[str, Any] = {"help": _HELP.get(name), "metavar": "VALUE", "type": _value}
    if kind is bool:
        spellings = [f"{flag(name)}/--no-{flag(name)[2:]}"]
        settings = {"help": _HELP.get(name)}
    elif name in _PAIRS:
        settings |= {"type": str, "multiple": True, "metavar": "NAME=NUMBER"}
    elif name in READ_OPTIONS:
        settings |= {"type": int if kind == int | None else str, "multiple": name in _REPEATED}
    return click.option(*spellings, name, **settings)


def options(kinds: dict[str, Any]) -> Decorator:
    """Add a flag for each name."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for name, kind in reversed(kinds.items()):
            command = _option(name, kind)(command)
        return command

    return decorate


def given(names: Iterable[str]) -> dict[str, Any]:
    """The values of those among these flags that the user typed."""
    context = click.get_current_context()
    typed = click.core.ParameterSource.COMMANDLINE
    return {n: context.params[n] for n in names if context.get_parameter_source(n) is typed}


def cap_reading_threads(n_jobs: Any) -> None:
    import pyarrow as pa

    pa.set_cpu_count(count_threads(n_jobs))
