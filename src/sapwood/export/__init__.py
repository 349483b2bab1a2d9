"""A model as text, rules or SQL."""

from .rules import explain, export_rules
from .sql.query import export_sql
from .text import export_text

__all__ = ["explain", "export_rules", "export_sql", "export_text"]
