"""Reading files into a table: whole, or block by block into columns on disk."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from ...parallel.scratch import HAS_SCRATCH, Bound, ScratchError, bounded
from ...progress import progress
from ..cells import Cells, Coded
from ..long_text import LongText
from ..options import ReadOptions
from ..table import Table
from ..types.infer_long import decimal_examples
from ..types.numerals import with_shown_decimal
from .blocks import Block, BlockFile
from .formats import identify, load, naming_damage
from .gathering import Gatherer
from .parts import has_keys
from .paths import Paths, find_files
from .textfile import is_compressed
from .vectors import Store

LARGE_BYTES = 1 << 28  # of text, or of cells at eight bytes each
_SHARE_OF_BOUND = 1 / 32  # a file read whole takes up to 20 times its size, if it is short text
_SHARE_FOR_TEXTS = 1 / 16  # the distinct ones of all columns, beyond which some go to disk
_COMPRESSION = 8  # as is usual for a table's text, at most
_IN_MEMORY = 4  # times its size, which a large file needs if it is read whole


def read(
    paths: Paths,
    options: ReadOptions,
    asked: Sequence[str],
    as_text: Sequence[str] = (),
    drop: Sequence[str] = (),
    only_asked: bool = False,
    usual_sep: str | None = None,
    bound: Bound = Bound(),  # noqa: B008
    verbose: object = False,
) -> Table:
    """The table in some files. It has the `bound` if that was given, or if it is large."""
    files = find_files(paths)
    how: Any = options, asked, as_text, drop, only_asked, usual_sep
    in_blocks = partial(_gathered, partial(BlockFile, files, *how), as_text, verbose)
    size = sum(_size(path, bound) for path in files) if HAS_SCRATCH else 0
    # Looking up what is free would be much of the time of reading a tiny file.
    tiny = size <= LARGE_BYTES >> 8
    if not tiny and size > min(LARGE_BYTES, _SHARE_OF_BOUND * bound.size()):
        try:
            return in_blocks(bound)
        except ScratchError:
            if bound.given is not None or _IN_MEMORY * size > bound.size():
                raise
    alone = len(files) == 1 and not has_keys(files[0], asked)
    table = load(files[0], *how) if alone else in_blocks(None)
    table.bound = None if bound.given is None else bound
    return table


def _size(path: str, bound: Bound) -> int:
    """About the bytes of its text or cells. A pipe is large only under a bound that was given."""
    path, parquet = identify(path)
    if not os.path.isfile(path):
        return bound.given or 0
    if not parquet:
        return os.path.getsize(path) * (_COMPRESSION if is_compressed(path) else 1)
    import pyarrow.parquet as pq

    with naming_damage(path):
        about = pq.read_metadata(path)
    return max(os.path.getsize(path), 8 * int(about.num_rows * about.num_columns))


def _gathered(
    open_file: Callable[[], BlockFile], as_text: Sequence[str], verbose: object, bound: Bound | None
) -> Table:
    """With a `bound`, the columns are on disk."""
    within = nullcontext() if bound is None else bounded(bound)
    with within, closing(Store(on_disk=bound is not None)) as store:
        file, room = open_file(), None if bound is None else _SHARE_FOR_TEXTS * bound.size()
        columns: dict[int, Gatherer] = {}
        wanted = [*range(len(file.names))]
        file.defer_padding()
        while wanted:
            columns |= {at: Gatherer(file.names[at], store, file.origin.untyped) for at in wanted}
            n_rows = 0
            for block in _watched(file.blocks(wanted), verbose):
                n_rows += len(block.table)
                store.expected_rows = int(1.25 * n_rows / block.done)
                for place, at in enumerate(wanted):
                    columns[at].add(block.table.cells(place), block.table.origin.where)
                if room is not None:
                    _keep_texts_within(room, [*columns.values()])
            wanted = sorted({*file.padded(), *(at for at in wanted if columns[at].needs_text)})
            file.read_as_text([file.names[at] for at in wanted])
        pa.default_memory_pool().release_unused()  # which would count against the bound
        found = {at: bound and column.long_text(bound) for at, column in columns.items()}
        long = {at: one for at, one in found.items() if isinstance(one, LongText)}
        cells = [long[at] if at in long else columns.pop(at).cells() for at in sorted(columns)]
        texts = (one.values for one in cells if isinstance(one, Coded))
        origin = with_shown_decimal(file.origin, chain(texts, map(decimal_examples, long.values())))
    table = Table(file.names, n_rows, partial(_cells, file.names, cells), origin)
    table.categorical, table.bound, table.long_texts = file.categorical, bound, long
    return table


def _cells(names: list[str], columns: list[Cells | LongText], at: int) -> Cells:
    return one.in_memory(names[at]) if isinstance(one := columns[at], LongText) else one


def _keep_texts_within(room: float, columns: list[Gatherer]) -> None:
    while sum(column.text_bytes for column in columns) > room:
        max(columns, key=lambda column: column.text_bytes).spill()


def _watched(blocks: Iterator[Block], verbose: object) -> Iterator[Block]:
    with progress("Reading", verbose) as watch:
        for block in blocks:
            yield block
            if watch:
                watch(block.done)
