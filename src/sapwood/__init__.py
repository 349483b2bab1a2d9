"""Exact decision trees, forests and boosting."""

from typing import TYPE_CHECKING, Any

from ._version import __version__
from .data import DataWarning, Table, read_table
from .ensemble.boosting import GradientBoostingClassifier, GradientBoostingRegressor
from .ensemble.forest import RandomForestClassifier, RandomForestRegressor
from .ensemble.importance import permutation_importance
from .protocol import NotFittedError
from .storage import load, save
from .tree.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from .tree.sized import DecisionTreeClassifierCV, DecisionTreeRegressorCV

if TYPE_CHECKING:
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


def __getattr__(name: str) -> Any:
    """The functions for reading a model are imported when first used, to keep start-up short."""
    if name not in __all__:
        raise AttributeError(f"module 'sapwood' has no attribute {name!r}")
    from . import export

    return getattr(export, name)


def __dir__() -> list[str]:
    return __all__
