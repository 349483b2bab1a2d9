"""A model's parameters and fitted attributes as JSON entries, and back."""

from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np

from ..boosting.derived import Derived
from ..forest.bagging import Bags
from ..forest.quantiles import Members
from ..tree.structure import Tree
from . import migration
from .container import Reader, Writer

_RECORDS: dict[str, Any] = {"bags": Bags, "derived": Derived, "members": Members, "tree": Tree}
_FIELDS = {kind: list(signature(record).parameters) for kind, record in _RECORDS.items()}
_OPTIONAL = {"node_values", "node_impurities"}  # left out when empty


def encode(value: Any, writer: Writer) -> Any:
    """A plain value stays as it is; anything else becomes {kind: content}."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        return {"array": writer.add(value)}
    if isinstance(value, Tree | Bags | Derived | Members):
        kind = type(value).__name__.lower()
        items = ((name, getattr(value, name)) for name in _FIELDS[kind])
        return {
            kind: {
                name: encode(item, writer)
                for name, item in items
                if name not in _OPTIONAL or len(item)
            }
        }
    if isinstance(value, Mapping):
        return {"map": [[encode(item, writer) for item in pair] for pair in value.items()]}
    if isinstance(value, list | tuple):
        return [encode(item, writer) for item in value]
    raise ValueError(f"A model file cannot hold a {type(value).__name__}: {value!r}.")


def decode(entry: Any, reader: Reader) -> Any:
    if type(entry) is not dict:
        return [decode(item, reader) for item in entry] if type(entry) is list else entry
    if len(entry) == 1 and "array" in entry:  # nearly all are
        return reader.array(entry["array"])
    ((kind, content),) = entry.items()
    if kind == "map":
        return dict(decode(list(content), reader))
    if reader.version == 1:
        return _RECORDS[kind](**migration.record(kind, decode(list(content), reader)))
    return _RECORDS[kind](**{name: decode(item, reader) for name, item in content.items()})


def encode_classes(classes: np.ndarray) -> dict[str, Any]:
    plain = classes.astype(str) if classes.dtype.kind in "SMm" else classes
    return {
        "dtype": "T" if classes.dtype.kind == "T" else classes.dtype.str,
        "labels": plain.tolist(),
    }


def decode_classes(entry: dict[str, Any]) -> np.ndarray:
    labels, dtype = entry["labels"], np.dtype(entry["dtype"])
    plain = isinstance(labels, list) and all(isinstance(x, str | int | float) for x in labels)
    if not (plain and dtype.kind in "biufOUSTM" and 0 < len(labels) * dtype.itemsize < 2**30):
        raise ValueError("the classes are damaged")
    return np.array(labels, dtype)
