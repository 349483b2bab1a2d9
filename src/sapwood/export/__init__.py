"""Reading a model: text, rules, SQL, Graphviz, plots and a report."""

from .rules import LeafRule, Rules, explain, export_rules
from .sql import export_sql
from .text import export_text

__all__ = ["LeafRule", "Rules", "explain", "export_rules", "export_sql", "export_text"]
