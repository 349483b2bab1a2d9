"""Predictions as Parquet."""

from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

SUFFIXES = (".parquet", ".pq")
_GROUP_BYTES = 1 << 23  # a row group is held until it is whole


def parquet_rows(names: Sequence[str], kept: Sequence[Any], computed: Sequence[Any]) -> Any:
    """A record batch. Kept columns stay as they are, and our own are not left as codes."""
    import pyarrow as pa

    own = [one.dictionary_decode() if pa.types.is_dictionary(one.type) else one for one in computed]
    return pa.RecordBatch.from_arrays([*kept, *own], list(names))


def write_parquet(file: BinaryIO, batches: Iterable[Any]) -> None:
    """After an error the file has no footer, so a reader of a pipe cannot take it for whole."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    writer, held, size = None, [], 0
    sink = _Sink(file)
    try:
        for batch in batches:
            if writer is None:  # a dictionary of doubles takes long to fill, and is then given up
                coded = [one.name for one in batch.schema if not pa.types.is_floating(one.type)]
                writer = pq.ParquetWriter(sink, batch.schema, use_dictionary=coded)
            held.append(batch)
            if (size := size + batch.nbytes) >= _GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(held))
                held, size = [], 0
        if writer is not None and held:
            writer.write_table(pa.Table.from_batches(held))
    except BaseException:
        sink.file = None
        raise
    finally:
        if writer is not None:
            writer.close()


class _Sink:
    """Passes writes on, for as long as it has a file."""

    closed = False

    def __init__(self, file: BinaryIO) -> None:
        self.file: BinaryIO | None = file

    def write(self, data: bytes) -> None:
        if self.file is not None:
            self.file.write(data)
