"""Encoding a file of any size for a model, so that the result does not depend on its blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from .cells import Coded, Column, Columns
from .files.blocks import Block, BlockFile
from .files.paths import Paths
from .names import is_index
from .schema import Schema
from .surprises import Surprises
from .table import Table
from .types.numerals import with_shown_decimal
from .types.spellings import Spellings, needs_whole_column, refuse_words

_OWNER = "the model"


class EncodedFile:
    """Iterating gives each block with the columns that `schema.encode` would give for its rows.

    Most files are read once. At the first block whose reading could rest on cells elsewhere, such
    as numbers that are not plain, the whole file is surveyed. `options` are those of `read_table`.
    """

    def __init__(
        self, schema: Schema, path: Paths, keep: Sequence[str] = (), **options: Any
    ) -> None:
        self._schema = schema
        self._file = file = BlockFile(path, **schema.reading(**options), keep=keep)
        self.kept_names = file.kept_names
        # Among columns that are taken by position, a kept one may be an id beside the features.
        count = sum(not is_index(name) for name in file.names)
        spare = () if count in (len(schema.used), len(schema.features)) else file.kept_names
        self._ignore = [place for place, name in enumerate(file.names) if name in spare]
        header = Table(file.names, 0, [].__getitem__, file.origin)
        origin = schema.origin_of(header)
        pairs = zip(schema.match(header, _OWNER, self._ignore), schema.used, strict=True)
        features = {at: schema.spelled(schema.features[place], origin) for at, place in pairs}
        self._features = {at: feature for at, feature in features.items() if not feature.empty}
        self._options = origin.options
        file.read_as_text([file.names[at] for at, one in features.items() if one.levels])

    def __iter__(self) -> Iterator[tuple[Block, Columns]]:
        surprises = Surprises(self._schema.features, self._schema.used)
        for block in self._settled():
            yield block, self._schema.encode_source(block.table, _OWNER, self._ignore, surprises)
        surprises.tell()

    def _settled(self) -> Iterator[Block]:
        """The blocks, each with what the rest of the file says of how to read it."""
        for count, block in enumerate(self._file):
            if not count and block.done == 1:
                yield block._replace(table=_as_whole(block.table))
            elif not self._needs_survey(block.table):
                yield block
            else:
                break
        else:
            return
        origin = self._schema.origin_of(block.table)
        for at, feature in self._features.items():
            refuse_words(feature, Column(self._file.names[at], block.table.cells(at), origin))
        found = self._file.survey(self._features, self._options)
        origin = replace(self._file.origin, options=self._options)
        for at, spellings in found.items():
            spellings.check(self._file.names[at], origin)
        for block in islice(self._file, count, None):
            yield block._replace(table=_completed(block.table, found))

    def _needs_survey(self, table: Table) -> bool:
        return any(
            needs_whole_column(feature, table.cells(at), self._options)
            or self._file.may_be_misread(at, table.cells(at))
            for at, feature in self._features.items()
        )


def _as_whole(table: Table) -> Table:
    cells = map(table.cells, range(len(table.names)))
    texts = (each.values for each in cells if isinstance(each, Coded))
    return replace(table, origin=with_shown_decimal(table.origin, texts))


def _completed(table: Table, found: dict[int, Spellings]) -> Table:
    def cells(at: int) -> Any:
        return found[at].completed(table.cells(at))

    return replace(table, cells=cells)
