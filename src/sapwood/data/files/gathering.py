"""Joining a column's blocks into the cells that reading it whole would give."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from ...parallel.scratch import Bound
from ..cells import Cells, Coded, Moments, code_objects, is_missing
from ..containers.arrays import has_huge_integers, object_cells
from ..long_text import LongText, packed
from ..types.levels import sort_values
from .vectors import Store, Vector

MOST_TEXTS = 200_000  # distinct ones of a column that stay in memory
_TEXT_BYTES = 150  # in a dictionary, beside the letters


class Gatherer:
    """One column. Its blocks may differ in form, as when only some have a missing value."""

    def __init__(self, name: str, store: Store, untyped: bool) -> None:
        self._name, self._store, self._untyped = name, store, untyped
        self._vector: Vector | None = None
        self._form: Any = (
            None  # of the cells so far: "number", "boolean", "coded" or a moment's kind
        )
        self._n_leading = 0  # rows without a value, before any with one has shown the form
        self._codes: dict[Any, int] = {}
        self.text_bytes = 0  # about what those take
        self._texts: Vector | None = None  # which has them once they are too many
        self._chunks: list[tuple[int, int]] = []  # its parts' bytes and values
        self._n_stored = 0
        self._in_order = True  # each block's levels were sorted
        self._like = Coded(np.empty(0, np.int32), [])
        self._narrow: list[type] = [np.int8, np.int32] if untyped and store.on_disk else []
        self._huge = self._floats = False
        self.needs_text = False  # a text file's column came in two forms, and must be read again

    def add(self, cells: Cells, where: Any) -> None:
        """`where` names a row of this block."""
        form = _form(cells)
        if self._untyped and self._form not in (None, form):
            self.needs_text = True
        if self.needs_text:
            return
        if not self._untyped:
            if isinstance(cells, np.ndarray) and cells.dtype == float and is_missing(cells).all():
                self._add_missing(len(cells))  # which is also how a column of no type arrives
                return
            cells = self._reconciled(cells, where)
        if self._vector is None:
            self._vector, self._form = self._store.vector(), _form(cells)
            self._add_missing(self._n_leading)
            cells = cells if self._untyped else self._reconciled(cells, where)
        self._append(cells)

    def _append(self, cells: Cells) -> None:
        assert self._vector is not None
        if isinstance(cells, Coded):
            self._like = replace(cells, codes=self._like.codes, values=[])
            self._vector.append(cells.spread(self._positions(cells), -1, np.int32))
        else:
            self._vector.append(cells.seconds if isinstance(cells, Moments) else self._small(cells))

    def _positions(self, cells: Coded) -> Any:
        """Of a block's values among the column's."""
        values, codes, before = cells.values, self._codes, len(self._codes)
        if self._texts is not None:
            self._store_texts(values)
            return np.arange(self._n_stored - len(values), self._n_stored)
        known = [codes.setdefault(value, len(codes)) for value in values]
        new = islice(reversed(codes), len(codes) - before)
        self.text_bytes += 0 if cells.ordered else sum(_TEXT_BYTES + len(str(one)) for one in new)
        if cells.ordered:
            self._in_order = self._in_order and values == sorted(values)
            if not self._in_order and known != sorted(known):
                remedy = "Save them with one list of levels."
                raise ValueError(f"The files order the levels of {self._name!r} unalike. {remedy}")
        elif len(codes) > MOST_TEXTS and self._store.on_disk:
            self.spill()
        return known

    def spill(self) -> None:
        """Move the distinct values to disk. Those of later blocks follow them there."""
        self._texts = self._store.vector()
        self._store_texts([*self._codes])
        self._codes, self.text_bytes = {}, 0

    def _store_texts(self, values: list[Any]) -> None:
        assert self._texts is not None
        for data, count in packed(values):
            self._texts.append(data)
            self._chunks.append((len(data), count))
        self._n_stored += len(values)

    def long_text(self, bound: Bound) -> LongText | None:
        """The column, if its values have gone to disk."""
        if self._texts is None or self._vector is None:
            return None
        sizes, counts = zip(*self._chunks, strict=True)
        stored = [*zip(np.split(self._texts.array(), np.cumsum(sizes)[:-1]), counts, strict=True)]
        like = replace(self._like, codes=self._vector.array())
        return LongText(like, stored, np.ones(self._n_stored, bool), bound).merged()

    def _small(self, values: np.ndarray) -> np.ndarray:
        """Whole numbers in fewer bytes, if that gives back the same bits."""
        while self._narrow:
            with np.errstate(invalid="ignore"):
                small: np.ndarray = values.astype(self._narrow[0])
            if np.array_equal(small.astype(float).view(np.int64), values.view(np.int64)):
                return small
            del self._narrow[0]
        return values

    def _add_missing(self, count: int) -> None:
        if self._vector is None:
            self._n_leading += count
        elif count:
            if self._form == "boolean" or (self._form == "number" and self._huge):
                self._recode()
            self._floats = True
            coded = self._form == "coded"
            self._vector.append(np.full(count, -1, np.int32) if coded else np.full(count, np.nan))

    def _reconciled(self, cells: Cells, where: Any) -> Cells:
        """Typed cells in the form of those before, which may have to change for that."""
        if isinstance(cells, np.ndarray):
            self._huge |= has_huge_integers(cells)
            self._floats |= cells.dtype.kind == "f"
        forms = {self._form or _form(cells), _form(cells)}
        if len(forms) == 1 and not (forms == {"number"} and self._huge and self._floats):
            return cells
        if not forms <= {"number", "boolean", "coded"} or forms == {"number", "boolean"}:
            found = " and ".join(sorted("text" if form == "coded" else form for form in forms))
            raise ValueError(
                f"Column {self._name!r}, {where(0)}: the files hold it in two types, {found}. "
                "Save them with one."
            )
        if self._form not in ("coded", None):
            self._recode()
        return _as_objects(cells) if isinstance(cells, np.ndarray) else cells

    def _recode(self) -> None:
        assert self._vector is not None
        earlier, self._vector, self._form = self._vector, self._store.vector(), "coded"
        for part in earlier.parts():
            self._append(_as_objects(part))

    def cells(self) -> Cells:
        if self._vector is None:
            return np.full(self._n_leading, np.nan)
        values = self._vector.array()
        if self._form == "coded":
            coded = replace(self._like, codes=values, values=[*self._codes])
            if coded.ordered and self._in_order:  # as Parquet's levels that are not text are
                return replace(sort_values(coded), declared=True, ordered=True)
            return coded
        return values if self._form in ("number", "boolean") else Moments(self._form, values)


def _form(cells: Cells) -> str:
    if isinstance(cells, np.ndarray):
        return "boolean" if cells.dtype.kind == "b" else "number"
    return "coded" if isinstance(cells, Coded) else cells.kind


def _as_objects(values: np.ndarray) -> Coded:
    items = values.tolist()
    if values.dtype.kind == "f":  # whole numbers that only a missing value made floats
        items = [int(item) if item.is_integer() else item for item in items]
    return object_cells(code_objects(items))
