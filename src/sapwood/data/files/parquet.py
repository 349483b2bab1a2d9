"""Reading a Parquet file, whole or in blocks."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

from ..cells import Cells, Origin
from ..containers.arrow import arrow_cells, arrow_columns, interval_cells
from ..options import ReadOptions
from .piece import Piece

_BUFFER_BYTES = 1 << 14  # for each column; without a buffer Arrow reads whole row groups
_BYTES_PER_CELL = 8
_FEWEST_ROWS_PER_MIB = 128  # each column of a block has a cost, which a wide file must spread


class ParquetFile:
    n_text_columns = 0  # that were first taken for something else

    def __init__(self, path: str, options: ReadOptions, asked: Sequence[str], _: object) -> None:
        import pyarrow.parquet as pq

        # In nanoseconds, INT96 times after the year 2262 would wrap around.
        self._open = partial(pq.ParquetFile, path, coerce_int96_timestamp_unit="us")
        with self._open() as file:
            self._open = partial(self._open, metadata=file.metadata)
            self._columns = arrow_columns(file.schema_arrow, asked)
            self._intervals = {c.path for c in file.schema if c.converted_type == "INTERVAL"}
        self.names, self.origin = [name for _, name, _ in self._columns], Origin(options)

    def read(self, indices: Sequence[int], as_text: Collection[int] = ()) -> dict[int, Cells]:
        """The cells of the columns at `indices`, with only one at a time held twice."""
        with self._open() as file:
            return {i: self._cells(i, file.read([self.names[i]]).column(0)) for i in indices}

    def pieces(self, indices: Sequence[int], keep: Sequence[int], size: int) -> Iterator[Piece]:
        """The columns at `indices` as cells and those to `keep` unchanged, `size` bytes a time."""
        names, start = [*dict.fromkeys(self.names[index] for index in (*indices, *keep))], 0
        with self._open(buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
            step = max(1, size // self._row_bytes(file, names), size * _FEWEST_ROWS_PER_MIB >> 20)
            for group in range(file.num_row_groups):  # one reader for all would hold on to each
                for batch in file.iter_batches(step, [group], names, use_threads=False):
                    cells = {i: self._cells(i, batch.column(self.names[i])) for i in indices}
                    kept = [batch.column(self.names[index]) for index in keep]
                    where, start = partial(_row, start), start + len(batch)
                    yield Piece(len(batch), cells, kept, where, start / file.metadata.num_rows)

    def has_open_decimal(self, index: int) -> bool:
        """Never, as numbers are not held as text."""
        return False

    def note_skipped(self) -> None:
        """No row is ever passed over."""

    def _row_bytes(self, file: Any, names: list[str]) -> int:
        """About what these columns take for a row, going by the first row group."""
        group, wanted = file.num_row_groups and file.metadata.row_group(0), set(names)
        chunks = map(group.column, range(group.num_columns)) if group else ()
        size = sum(one.total_uncompressed_size for one in chunks if one.path_in_schema in wanted)
        return max(_BYTES_PER_CELL * len(names), size and size // max(1, group.num_rows))

    def _cells(self, index: int, array: Any) -> Cells:
        _, name, pandas = self._columns[index]
        if name in self._intervals and len(array):
            return interval_cells(array, "u4,u4,u4", 1000)
        return arrow_cells(array, name, pandas)


def _row(start: int, row: int) -> str:
    return f"row {start + row}"
