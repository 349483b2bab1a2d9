"""Reading a model: text, rules, SQL, Graphviz, plots and a report."""

from .boundary import plot_boundary
from .dot import export_graphviz
from .pages import notebook_html, report
from .plots import plot_cv, plot_importance, plot_tree
from .rules import LeafRule, Rules, explain, export_rules
from .sql import export_sql
from .text import export_text

__all__ = [
    "LeafRule",
    "Rules",
    "explain",
    "export_graphviz",
    "export_rules",
    "export_sql",
    "export_text",
    "notebook_html",
    "plot_boundary",
    "plot_cv",
    "plot_importance",
    "plot_tree",
    "report",
]
