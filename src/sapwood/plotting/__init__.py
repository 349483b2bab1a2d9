"""A model as a picture: Graphviz, Matplotlib plots and the report."""

from .boundary import plot_boundary
from .dot import export_graphviz
from .pages import notebook_html, report
from .plots import plot_cv, plot_importance, plot_tree

__all__ = [
    "export_graphviz",
    "notebook_html",
    "plot_boundary",
    "plot_cv",
    "plot_importance",
    "plot_tree",
    "report",
]
