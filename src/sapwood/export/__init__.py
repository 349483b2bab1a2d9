"""Reading a model: text, rules, SQL, Graphviz, plots and a report."""

from .text import export_text

__all__ = ["export_text"]
