"""Exact decision trees, forests and boosting."""

import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._version import __version__

if TYPE_CHECKING:
    from .data import DataWarning, Table, read_table
    from .estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
    from .estimators.forest import RandomForestClassifier, RandomForestRegressor
    from .estimators.protocol import NotFittedError
    from .estimators.sized_tree import DecisionTreeClassifierCV, DecisionTreeRegressorCV
    from .estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
    from .export import explain, export_rules, export_sql, export_text
    from .inspection.permutation import permutation_importance
    from .plotting import (
        export_graphviz,
        plot_boundary,
        plot_cv,
        plot_importance,
        plot_tree,
        report,
    )
    from .storage import load, save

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
    r"DecisionTree.*CV": "estimators.sized_tree",
    r"DecisionTree.*": "estimators.tree",
    r"RandomForest.*": "estimators.forest",
    r"GradientBoosting.*": "estimators.boosting",
    r"permutation_importance": "inspection.permutation",
    r"NotFittedError": "estimators.protocol",
    r"load|save": "storage",
    r"export_graphviz|plot_.*|report": "plotting",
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
