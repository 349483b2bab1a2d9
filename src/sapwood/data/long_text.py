"""A text column with too many distinct values to hold them as Python objects."""

import marshal
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any

import numpy as np

from ..messages import message
from ..parallel.scratch import Bound
from .cells import Coded

CHUNK_VALUES = 1 << 14
_LEVEL_BYTES = 400  # that typing takes for each level, beside four copies of its text
_SHARE_FOR_LEVELS = 1 / 3  # of the bound


def packed(values: list[Any]) -> Iterator[tuple[np.ndarray, int]]:
    """Chunks of values as bytes, each with its number of values."""
    for start in range(0, len(values), CHUNK_VALUES):
        chunk = values[start : start + CHUNK_VALUES]
        yield np.frombuffer(marshal.dumps(chunk), np.uint8), len(chunk)


@dataclass(frozen=True)
class LongText:
    """As `Coded`, but the values are in a scratch file, and may repeat until they are `merged`.

    Whatever is known of each value is an array, which a bound on memory covers.
    """

    like: Coded  # its codes, without values
    stored: list[tuple[np.ndarray, int]]  # from `packed`
    kept: np.ndarray  # which of the stored values are this column's
    bound: Bound
    trimmed: bool = False  # the values are given as text, without spaces around it

    def __len__(self) -> int:
        """The number of values."""
        return int(np.count_nonzero(self.kept))

    @property
    def codes(self) -> np.ndarray:
        return self.like.codes

    def chunks(self) -> Iterator[list[Any]]:
        """The values, a few at a time."""
        start = 0
        for data, count in self.stored:
            kept, start = self.kept[start : start + count], start + count
            if kept.any():
                values = compress(marshal.loads(data.data), kept.tolist())
                yield [*map(str.strip, map(str, values))] if self.trimmed else [*values]

    def values(self, which: np.ndarray | None = None) -> Iterator[Any]:
        """All the values, or those that a mask picks."""
        return chain.from_iterable(replace(self, kept=self._among(which)).chunks())

    def each(self, function: Callable[[Any], Any], dtype: Any) -> np.ndarray:
        """A result for each value."""
        return self.by_chunk(lambda chunk: [*map(function, chunk)], dtype)

    def by_chunk(self, function: Callable[[list[Any]], Iterable[Any]], dtype: Any) -> np.ndarray:
        results, start = np.empty(len(self), dtype), 0
        for chunk in self.chunks():
            results[start : start + len(chunk)], start = function(chunk), start + len(chunk)
        return results

    def spread(self, results: np.ndarray, missing: Any) -> np.ndarray:
        """For each row, the result that belongs to its value."""
        return np.append(results, np.array(missing, results.dtype)).take(self.codes)

    def counts(self) -> np.ndarray:
        """How many rows hold each value."""
        return np.bincount(self.codes + 1, minlength=len(self) + 1)[1:]

    def of_rows(self, rows: np.ndarray | None) -> "LongText":
        if rows is None:
            return self
        taken = replace(self, like=replace(self.like, codes=self.codes[rows]))
        return taken.only(taken.counts() > 0)

    def only(self, which: np.ndarray, standing_for: np.ndarray | None = None) -> "LongText":
        """Those that a mask picks. Others are missing, unless one is `standing_for` them."""
        if which.all():
            return self
        places = np.where(which, np.cumsum(which, dtype=np.int32) - 1, np.int32(-1))
        codes = self.spread(places if standing_for is None else places[standing_for], -1)
        return replace(self, like=replace(self.like, codes=codes), kept=self._among(which))

    def merged(self) -> "LongText":
        """With the first of equal values. They are known by two hashes, of 128 bits together."""
        hashes = self.by_chunk(lambda chunk: [*map(hash, chunk)], np.int64)
        order = np.argsort(hashes).astype(np.int32)
        hashes.sort()
        if (differs := hashes[1:] != hashes[:-1]).all():
            return self
        del hashes
        hashes = self.by_chunk(lambda chunk: [hash(f"\0{value}") for value in chunk], np.int64)[
            order
        ]
        starts = np.append(True, differs | (hashes[1:] != hashes[:-1]))
        del hashes, differs
        first = np.empty(len(order), np.int32)
        least = np.minimum.reduceat(order, np.flatnonzero(starts))
        first[order] = least[np.cumsum(starts, dtype=np.int32) - 1]
        del order, least, starts
        return self.only(first == np.arange(len(first), dtype=np.int32), first)

    def in_memory(self, name: str) -> Coded:
        """Of merged values. It is an error if they do not fit within the bound."""
        value_bytes = sum(data.nbytes for data, _ in self.stored) / len(self.kept)
        needed = len(self) * (_LEVEL_BYTES + 4 * value_bytes) / _SHARE_FOR_LEVELS
        if needed > (size := self.bound.size()):
            text = "Column {!r} has {:,} different values, which as levels need a {memory} of "
            text += (
                "about {:,.0f} MB; the bound is {:,} MB. Name it in {drop}, or merge its levels."
            )
            raise ValueError(message(text, name, len(self), needed / 10**6, size // 10**6))
        coded = replace(self.like, values=[*self.values()])
        return coded.recoded(coded.values)  # 1 and 1.0 are one

    def _among(self, which: np.ndarray | None) -> np.ndarray:
        if which is None:
            return self.kept
        kept = self.kept.copy()
        kept[self.kept] = which
        return kept
