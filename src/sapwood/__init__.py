"""Exact decision trees, forests and boosting."""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._version import __version__

if TYPE_CHECKING:
    from .data import DataWarning, Table, read_table
    from .ensemble.boosting import GradientBoostingClassifier, GradientBoostingRegressor
    from .ensemble.forest import RandomForestClassifier, RandomForestRegressor
    from .ensemble.importance import permutation_importance
    from .export import (
        explain,
        export_graphviz,
        export_rules,
        export_sql,
        export_text,
        plot_boundary,
        plot_cv,
        plot_importance,
        plot_tree,
        report,
    )
    from .protocol import NotFittedError
    from .storage import load, save
    from .tree.estimators import DecisionTreeClassifier, DecisionTreeRegressor
    from .tree.sized import DecisionTreeClassifierCV, DecisionTreeRegressorCV

__all__ = [
    "DataWarning",
    "DecisionTreeClassifier",
    "DecisionTreeClassifierCV",
    "DecisionTreeRegressor",
    "DecisionTreeRegressorCV",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "NotFittedError",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Table",
    "__version__",
    "explain",
    "export_graphviz",
    "export_rules",
    "export_sql",
    "export_text",
    "load",
    "permutation_importance",
    "plot_boundary",
    "plot_cv",
    "plot_importance",
    "plot_tree",
    "read_table",
    "report",
    "save",
]


# Where the public names are. Each is imported when it is first used.
_HOMES = {
    r"DataWarning|Table|read_table": "data",
    r"DecisionTree.*CV": "tree.sized",
    r"DecisionTree.*": "tree.estimators",
    r"RandomForest.*": "ensemble.forest",
    r"GradientBoosting.*": "ensemble.boosting",
    r"permutation_importance": "ensemble.importance",
    r"NotFittedError": "protocol",
    r"load|save": "storage",
    r".*": "export",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'sapwood' has no attribute {name!r}")
    home = next(home for pattern, home in _HOMES.items() if re.fullmatch(pattern, name))
    value = globals()[name] = getattr(import_module(f".{home}", __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__
