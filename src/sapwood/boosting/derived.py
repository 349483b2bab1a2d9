"""Derived columns: weighted sums of a few columns, and a number for each level of a category.

Trees split on them as on any column, which keeps a model small and quick. For export, each such
split is written out as the oblique or subset split that sends every row the same way.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core.derived import extend
from ..data import Columns
from ..tree.rules import FEATURE, MISSING_LEFT, OBLIQUE, SUBSET, Term, as_payloads
from ..tree.structure import Tree

SUM = -1


class Column(NamedTuple):
    """One derived column."""

    feature: int  # the category that it stands for, or SUM
    numbers: np.ndarray  # for a missing value and then for each level; or a Term for each term

    @property
    def terms(self) -> np.ndarray:
        """Of a sum: a row for each, and a column for each of Term's."""
        return self.numbers.reshape(-1, len(Term._fields))

    @property
    def sources(self) -> np.ndarray:
        """The features that it reads."""
        return self.terms[:, 0].astype(np.intp) if self.feature == SUM else np.array([self.feature])


class Derived(NamedTuple):
    """Some derived columns, end to end. They are numbered after the model's own features."""

    features: np.ndarray
    starts: np.ndarray  # of each one's numbers, and one more
    numbers: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Derived":
        starts = np.cumsum([0, *(len(one.numbers) for one in columns)], dtype=np.int64)
        numbers = np.concatenate([np.empty(0), *(one.numbers for one in columns)])
        return cls(np.array([one.feature for one in columns], np.int32), starts, numbers)

    def column(self, index: int) -> Column:
        return Column(
            int(self.features[index]), self.numbers[slice(*self.starts[index : index + 2])]
        )

    def extend(self, columns: Columns) -> np.ndarray:
        """A matrix of the columns, and then of the derived ones."""
        width = columns.shape[1] if isinstance(columns, np.ndarray) else len(columns)
        return extend(columns, width, self)

    def spread(self, amounts: np.ndarray) -> np.ndarray:
        """Of an amount for every column, each feature's own and its share of the derived ones'."""
        own, derived = np.split(amounts.astype(float), [len(amounts) - len(self.features)])
        for index in np.flatnonzero(derived).tolist():
            sources = self.column(index).sources
            own[sources] += derived[index] / len(sources)
        return own

    def written_out(self, tree: Tree) -> Tree:
        """The same tree, with rules on the model's own features alone."""
        n_features, nodes = tree.n_features - len(self.features), tree.nodes.copy()
        places = (nodes["code"] & FEATURE).astype(np.intp) - n_features
        tables = {SUBSET: [tree.levels], OBLIQUE: [tree.terms]}
        sizes, charges = {SUBSET: len(tree.levels), OBLIQUE: len(tree.terms)}, np.zeros(len(nodes))
        charges[nodes["code"] & SUBSET != 0] = tree.charges
        for node in np.flatnonzero(places >= 0).tolist():
            column, (threshold, skip, code) = self.column(places[node]), nodes[node].item()
            if column.feature == SUM:
                kind, table = OBLIQUE, np.r_[len(column.sources), threshold, column.numbers]
            else:
                right = column.numbers > threshold
                kind, table = (
                    SUBSET,
                    np.r_[len(right) - 1, 2 * np.arange(len(right) - 1) + right[1:]],
                )
                code = 0 if right[0] else MISSING_LEFT
            code = int(column.sources[0]) | kind | code & MISSING_LEFT
            nodes[node] = as_payloads(sizes[kind]), skip, code
            tables[kind].append(table)
            sizes[kind] += len(table)
        return replace(
            tree,
            n_features=n_features,
            nodes=nodes,
            levels=np.concatenate(tables[SUBSET]).astype(np.int32),
            terms=np.concatenate(tables[OBLIQUE]),
            charges=charges[nodes["code"] & SUBSET != 0],
        )
