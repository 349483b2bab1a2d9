"""What a model remembers about its training columns, and reading new data the same way."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from ..parallel.scratch import Bound
from .cells import NATIVE, Column, Columns, Origin, native, no_values
from .files.paths import names_files
from .limits import MAX_COLUMNS
from .names import is_index, require
from .options import KEPT_OPTIONS, ReadOptions
from .records import RecordEncoder, as_records
from .sources import as_source, as_table
from .surprises import Surprises
from .table import Table
from .types.conform import conform_levels, conform_quantity
from .types.feature import Feature
from .types.infer_long import conform_long
from .types.levels import LevelIndex


@dataclass(frozen=True)
class Schema:
    features: tuple[Feature, ...]
    named: bool = False  # the training data had column names
    target: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions, compare=False)
    exposure: str | None = None  # its column, or "" if it was given as values

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def used(self) -> list[int]:
        """The positions of the features that are not left out."""
        return [index for index, feature in enumerate(self.features) if not feature.left_out]

    @cached_property
    def n_levels(self) -> np.ndarray:
        """For each feature, its number of levels if it is a category, and otherwise 0."""
        counts = [len(f.levels) if f.kind == "category" else 0 for f in self.features]
        return np.array(counts, dtype=np.int32)

    def encode(self, X: Any, owner: str = "the model") -> Columns:
        """The columns of `X` as the core reads them. `owner` names the model in messages."""
        plain = type(X) is np.ndarray and X.shape[1:] == self._plain_row and X.dtype in NATIVE
        if plain and len(X) == 1 and X.flags.aligned:
            return X
        if not plain and (records := as_records(X)) is not None:
            return self._record_encoder.encode(records)
        return self.encode_source(X if plain else self.source(X), owner)

    def source(
        self, X: Any, extra: Sequence[str] = (), memory: Any = None, **options: Any
    ) -> Table | np.ndarray:
        """`X` opened. Of a file, only the features and `extra` are read, with any `options`."""
        if not names_files(X):
            return as_source(X, self._needed(extra) or extra)
        from .files.reading import read  # which imports Arrow

        return read(X, **self.reading(extra, **options), bound=Bound.of(memory))

    def reading(self, extra: Sequence[str] = (), **options: Any) -> dict[str, Any]:
        """The arguments with which a file is opened for this model."""
        needed = self._needed(extra)
        as_text = [f.name for f in self.features if f.levels or f.date_format or f.empty]
        return {
            "options": replace(self.options, sep=None).updated(**options),
            "asked": needed,
            "as_text": as_text if needed else (),
            "only_asked": bool(needed),
            "usual_sep": self.options.sep,
        }

    def _needed(self, extra: Sequence[str]) -> list[str]:
        return [*map(self.names.__getitem__, self.used), *extra] if self.named else []

    def encode_source(
        self,
        source: Table | np.ndarray,
        owner: str,
        ignore: Sequence[int] = (),
        earlier: Surprises | None = None,
    ) -> Columns:
        """As `encode`. The columns at `ignore` do not count when matching by position.

        What deserves a notice is added to the surprises of `earlier` blocks, or else told now.
        """
        if isinstance(source, np.ndarray) and source.shape[1:] == self._plain_row:
            if len(source) > 1:
                gaps = np.isnan(source[0]).nonzero()[0].tolist()
                Surprises(self.features, gaps).add(source.T, len(source)).tell()
            return native(source)
        table = as_table(source)
        origin = self.origin_of(table)
        plain = not origin.options.na_numbers
        columns = [no_values(len(table))] * len(self.features)
        surprises = earlier or Surprises(self.features, self.used)
        for place, index in zip(self.used, self.match(table, owner, ignore), strict=True):
            if (feature := self.features[place]).empty:
                continue
            if (long := table.long_texts.get(index)) is not None and not feature.levels:
                feature = self.spelled(feature, origin)
                columns[place] = conform_long(feature, table.names[index], long, origin)
                continue
            cells = table.cells(index)
            if plain and feature.kind == "number" and isinstance(cells, np.ndarray):
                columns[place] = native(cells)
                continue
            column = Column(table.names[index], cells, origin)
            if feature.levels:
                values, new = conform_levels(feature, self._level_indexes[feature.name], column)
                surprises.add_unseen(place, new)
            else:
                values = conform_quantity(self.spelled(feature, origin), column)
            columns[place] = values
        if earlier or len(table) > 1:
            surprises.add(columns, len(table))
        if not earlier:
            surprises.tell()
        return columns

    def origin_of(self, table: Table) -> Origin:
        """The table's own, with the `na_values` of training."""
        origin = table.origin
        if na_values := self.options.na_values:
            return replace(origin, options=origin.options.updated(na_values=na_values))
        return origin

    def spelled(self, feature: Feature, origin: Origin) -> Feature:
        """How numbers were spelled in training says little about a file of another dialect."""
        return feature if origin.sep in (None, self.options.sep) else replace(feature, decimal=None)

    @cached_property
    def _plain_row(self) -> tuple[int] | None:
        """The shape of a row, if a matrix of numbers needs no translation."""
        plain = all(feature.kind in ("number", "boolean") for feature in self.features)
        return (len(self.features),) if plain and not self.options.na_numbers else None

    @cached_property
    def _record_encoder(self) -> RecordEncoder:
        features, options = self.features, self.options
        alone = cache(lambda place: Schema((features[place],), True, options=options))
        return RecordEncoder(
            features, options, lambda place, table: alone(place).encode_source(table, "")[0]
        )

    @cached_property
    def _level_indexes(self) -> dict[str, LevelIndex]:
        return {f.name: LevelIndex(f.levels) for f in self.features if f.levels}

    def match(self, table: Table, owner: str, ignore: Sequence[int]) -> Sequence[int]:
        """The position in the table of each feature that is used."""
        if self.named and table.named:
            return require([self.names[i] for i in self.used], table.names, f"needed by {owner}")
        indices = [i for i, n in enumerate(table.names) if i not in ignore and not is_index(n)]
        if len(indices) == len(self.features):
            indices = [indices[place] for place in self.used]
        if len(indices) != len(self.used):
            raise ValueError(
                f"X has {len(indices)} features, but {owner} is expecting "
                f"{len(self.features)} features as input."
            )
        return indices

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, (self.features, self.named, self.target, self.options, self.exposure)

    def to_dict(self) -> dict[str, Any]:
        """The schema as plain JSON."""
        return {
            "features": [feature.to_dict() for feature in self.features],
            "named": self.named,
            "target": self.target,
            **{name: getattr(self.options, name) for name in KEPT_OPTIONS},
            "na_values": list(self.options.na_values),
        } | ({} if self.exposure is None else {"exposure": self.exposure})

    @classmethod
    def from_dict(cls, entries: Any) -> "Schema":
        """The inverse of `to_dict`. Anything that it could not have written is a ValueError."""
        try:
            kept: Any = {name: entries[name] for name in KEPT_OPTIONS}
            options = ReadOptions(**kept | {"na_values": tuple(na_values := kept["na_values"])})
            features = tuple(map(Feature.from_dict, entries["features"]))
            schema = cls(
                features, entries["named"], entries["target"], options, entries.get("exposure")
            )
            if not (
                0 < len(set(schema.names)) == len(features) <= MAX_COLUMNS
                and isinstance(schema.named, bool)
                and isinstance(schema.target, str | None)
                and isinstance(schema.exposure, str | None)
                and isinstance(na_values, list)
                and all(isinstance(value, str) for value in na_values)
            ):
                raise ValueError("an entry has the wrong form")
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise ValueError(f"The description of the columns is damaged: {error}") from None
        return schema
