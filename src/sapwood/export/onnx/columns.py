"""From a graph's inputs to the matrix of doubles that its trees read."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from ...boosting.derived import SUM, Column
from ...data import Schema
from .graph import ML, Graph, Ints, Value
from .inputs import input_names, meaning, spellings

# What a category's first level is in the matrix; a gap is one less. ONNX Runtime rewrites sets of
# numbers up to 32, and then joins branches whose leaves differ only in their class.
FIRST_LEVEL = 34


class ColumnWriter:
    """Declares the inputs. The `derived` columns are numbered after the schema's."""

    def __init__(self, graph: Graph, schema: Schema, derived: Sequence[Column]) -> None:
        self.graph, self.schema, self.derived = graph, schema, derived
        self.inputs = {}
        for index, name in input_names(schema).items():
            feature = schema.features[index]
            dtype = object if feature.levels else float
            self.inputs[index] = graph.input(name, dtype, meaning(feature))
        self._codes: dict[int, Value] = {}
        self._rows: dict[int, Value] = {}

    def n_rows(self) -> Value:
        """With the shape [1]."""
        return next(iter(self.inputs.values())).shape()

    def matrix(self, wanted: np.ndarray) -> tuple[Value, np.ndarray]:
        """A matrix with a column for each distinct one of `wanted`, and where each is in it."""
        counts, n_own = np.bincount(wanted), len(self.schema.features)
        plain: list[int] = []
        sums: list[int] = []
        for index in np.flatnonzero(counts).tolist():
            is_sum = index >= n_own and self.derived[index - n_own].feature == SUM
            (sums if is_sum else plain).append(index)
        parts = list(map(self._row, plain))

        def terms(index: int) -> np.ndarray:
            return self.derived[index - n_own].terms

        sums.sort(key=lambda index: len(terms(index)))
        for _, alike in groupby(map(terms, sums), len):
            parts.append(self._sums(np.stack(list(alike))))
        places = np.zeros(len(counts), np.int32)
        places[plain + sums] = np.arange(len(plain + sums))
        return self.graph.op("Transpose", self._stack(parts)), places[wanted]

    def _stack(self, rows: list[Value]) -> Value:
        return self.graph.op("Concat", *rows, axis=0)

    def _code(self, index: int) -> Value:
        """0 for a gap, and the levels from 1."""
        if index not in self._codes:
            known = spellings(self.schema.features[index], self.schema)
            self._codes[index] = self.graph.op(
                f"{ML}.LabelEncoder",
                self.inputs[index],
                dtype=np.int64,
                keys_strings=list(known),
                values_int64s=Ints(np.array(list(known.values())) + 1),
                default_int64=0,
            )
        return self._codes[index]

    def _row(self, index: int) -> Value:
        """One column, with the shape [1, rows]."""
        if index not in self._rows:
            self._rows[index] = self.graph.op("Unsqueeze", self._values(index), [0])
        return self._rows[index]

    def _values(self, index: int) -> Value:
        features = self.schema.features
        if index >= len(features):
            column = self.derived[index - len(features)]
            return self._code(column.feature).pick(column.numbers)
        feature = features[index]
        if feature.kind == "category":
            return self._code(index).astype(float) + (FIRST_LEVEL - 1)
        if feature.kind == "ordered":
            return self._code(index).pick(np.r_[np.nan, : len(feature.levels)])
        values = self.inputs[index]
        if feature.kind in ("number", "boolean"):
            for mark in sorted(self.schema.options.na_numbers):
                values = (values == mark).where(np.nan, values)
        return values

    def _sums(self, terms: np.ndarray) -> Value:
        """Sums of equal length, as [sums, rows]. Terms are added in order, as in the core."""
        pairs = np.ascontiguousarray(terms[:, :, ::2]).reshape(-1, 2)  # a feature and its fill
        distinct, which = np.unique(pairs.view(np.int64), axis=0, return_inverse=True)
        features, fills = distinct.view(float).T
        cells = self._stack([self._row(int(feature)) for feature in features])
        filled = np.isnan(cells).where(fills[:, None], cells)
        products = (
            self.graph.op("Gather", filled, sources) * weights[:, None]
            for sources, weights in zip(
                which.reshape(len(terms), -1).T, terms[:, :, 1].T, strict=True
            )
        )
        return sum(products, next(products))
