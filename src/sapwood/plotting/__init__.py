"""A model as a picture: Graphviz, Matplotlib plots and the report."""

from .boundary import plot_boundary
from .contributions import plot_shap
from .dot import export_graphviz
from .effects import plot_effect
from .notebook import notebook_html
from .page import report
from .plots import plot_cv, plot_importance, plot_tree

__all__ = [
    "export_graphviz",
    "notebook_html",
    "plot_boundary",
    "plot_cv",
    "plot_effect",
    "plot_importance",
    "plot_shap",
    "plot_tree",
    "report",
]
