"""Exact decision trees, forests and boosting."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._version import __version__

if TYPE_CHECKING:
    from .data import DataWarning, Table, read_table
    from .estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
    from .estimators.boosting_cv import GradientBoostingClassifierCV, GradientBoostingRegressorCV
    from .estimators.forest import RandomForestClassifier, RandomForestRegressor
    from .estimators.protocol import NotFittedError
    from .estimators.sized_tree import DecisionTreeClassifierCV, DecisionTreeRegressorCV
    from .estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
    from .export import explain, export_onnx, export_rules, export_sql, export_text, onnx_inputs
    from .inspection.dependence import partial_dependence
    from .inspection.permutation import permutation_importance
    from .inspection.shap import shap_values
    from .inspection.summary import summary
    from .plotting import (
        export_graphviz,
        plot_boundary,
        plot_cv,
        plot_effect,
        plot_importance,
        plot_shap,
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
    "GradientBoostingClassifierCV",
    "GradientBoostingRegressor",
    "GradientBoostingRegressorCV",
    "NotFittedError",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "Table",
    "__version__",
    "explain",
    "export_graphviz",
    "export_onnx",
    "export_rules",
    "export_sql",
    "export_text",
    "load",
    "onnx_inputs",
    "partial_dependence",
    "permutation_importance",
    "plot_boundary",
    "plot_cv",
    "plot_effect",
    "plot_importance",
    "plot_shap",
    "plot_tree",
    "read_table",
    "report",
    "save",
    "shap_values",
    "summary",
]

# Each name is imported when it is first used. Editors and type checkers read the imports above.
_NAMES_IN = {
    "data": ("DataWarning", "Table", "read_table"),
    "estimators.boosting": ("GradientBoostingClassifier", "GradientBoostingRegressor"),
    "estimators.boosting_cv": ("GradientBoostingClassifierCV", "GradientBoostingRegressorCV"),
    "estimators.forest": ("RandomForestClassifier", "RandomForestRegressor"),
    "estimators.protocol": ("NotFittedError",),
    "estimators.sized_tree": ("DecisionTreeClassifierCV", "DecisionTreeRegressorCV"),
    "estimators.tree": ("DecisionTreeClassifier", "DecisionTreeRegressor"),
    "export": (
        "explain",
        "export_onnx",
        "export_rules",
        "export_sql",
        "export_text",
        "onnx_inputs",
    ),
    "inspection.dependence": ("partial_dependence",),
    "inspection.permutation": ("permutation_importance",),
    "inspection.shap": ("shap_values",),
    "inspection.summary": ("summary",),
    "plotting": (
        "export_graphviz",
        "plot_boundary",
        "plot_cv",
        "plot_effect",
        "plot_importance",
        "plot_shap",
        "plot_tree",
        "report",
    ),
    "storage": ("load", "save"),
}

if not TYPE_CHECKING:  # a type checker that saw this would accept any misspelled name

    def __getattr__(name: str) -> Any:
        for module, names in _NAMES_IN.items():
            if name in names:
                value = globals()[name] = getattr(import_module(f".{module}", __name__), name)
                return value
        raise AttributeError(f"module 'sapwood' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
