"""Exact decision trees, forests and boosting."""

from ._version import __version__
from .data import DataWarning, Table, read_table
from .protocol import NotFittedError
from .tree.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from .tree.sized import DecisionTreeClassifierCV, DecisionTreeRegressorCV

__all__ = [
    "DataWarning",
    "DecisionTreeClassifier",
    "DecisionTreeClassifierCV",
    "DecisionTreeRegressor",
    "DecisionTreeRegressorCV",
    "NotFittedError",
    "Table",
    "__version__",
    "read_table",
]
