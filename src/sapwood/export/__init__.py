"""A model as text, rules, SQL or ONNX."""

from .onnx.file import export_onnx
from .onnx.inputs import onnx_inputs
from .rules import explain, export_rules
from .sql.query import export_sql
from .text import export_text

__all__ = ["explain", "export_onnx", "export_rules", "export_sql", "export_text", "onnx_inputs"]
