"""`sapwood predict`."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any, NamedTuple

import click

from ..data import Columns
from ..parallel import count_threads
from ..progress import progress
from ..tree.prediction import slice_rows
from ..writing import descriptor, replacing
from . import flags, terminal
from .files import applying_options, check_output, data_argument, load_model, model_argument
from .prediction_columns import PredictionColumns
from .prediction_csv import csv_header, csv_rows, inert
from .prediction_parquet import SUFFIXES, parquet_rows, write_parquet

_MOST_READING_THREADS = 4  # a block has work for no more


class _Part(NamedTuple):
    """Rows that are predicted together."""

    kept: list[Any]
    columns: Columns
    done: float  # the share of the file that ends with them


def _quantiles(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[float]:
    try:
        wanted = [float(text) for each in given for text in each.split(",")]
        if all(0 <= quantile <= 1 for quantile in wanted):
            return list(dict.fromkeys(wanted))
    except ValueError:
        pass
    raise click.BadParameter(f"{','.join(given)!r} is not numbers from 0 to 1, such as 0.05,0.95.")


@click.command()
@model_argument
@data_argument
@click.option(
    "-o", "--output", metavar="FILE", default="-", help="Write here: CSV, or FILE.parquet."
)
@click.option(
    "--keep",
    metavar="COLUMN",
    multiple=True,
    help="A column to copy to the output as it is written, such as an id. May be repeated.",
)
@click.option(
    "--reasons",
    metavar="N",
    type=click.IntRange(min=1),
    help="Add the N columns that moved each row most, with their values and amounts.",
)
@click.option(
    "--quantiles",
    metavar="Q,Q",
    multiple=True,
    callback=_quantiles,
    help="Add a regression forest's quantiles, such as 0.05,0.95.",
)
@applying_options
def predict(
    model_path: str,
    data: str,
    output: str,
    keep: tuple[str, ...],
    reasons: int | None,
    quantiles: list[float],
    n_jobs: Any,
    **_: Any,
) -> None:
    """Write a prediction for each row of a file of any size."""
    from ..data.streaming import EncodedFile  # which imports Arrow

    parquet = output.lower().endswith(SUFFIXES)
    if output != "-":
        check_output(output, data=data, model=model_path)
        output = "-" if descriptor(output) == 1 and not parquet else output
    model = load_model(model_path, n_jobs)
    _bound_arrow(n_jobs)
    wanted = PredictionColumns(model, quantiles, reasons or 0, None if parquet else inert)
    file = EncodedFile(model.schema_, data, keep, **flags.given(flags.TEXT_OPTIONS))
    for name in set(file.kept_names).intersection(wanted.names):
        problem = f"--keep {name!r} has the name of a column that predict writes"
        raise click.UsageError(f"{problem}; rename it in the file, or do not keep it.")
    names = [*file.kept_names, *wanted.names]

    def result(part: _Part) -> Any:
        own = wanted.compute(part.columns)
        return parquet_rows(names, part.kept, own) if parquet else csv_rows(names, part.kept + own)

    # Reasons and quantiles outweigh the reading, and on this thread they hear Ctrl-C.
    overlap = count_threads(n_jobs) > 1 and not (reasons or quantiles)
    verbose = terminal.shows_progress() and not (output == "-" and sys.stdout.isatty())
    parts = _watched(_parts(file, wanted.rows_at_a_time), verbose)
    with closing(parts), closing(_mapped(result, parts, overlap)) as results:
        if parquet:
            with replacing(output) as sink:
                write_parquet(sink, results)
        else:  # nothing is written until the first rows are known to be sound
            first = [*islice(results, 1)]
            _write_csv(output, chain([csv_header(names)], first, results))


def _bound_arrow(n_jobs: Any) -> None:
    """Arrow's own allocator keeps tens of megabytes for each thread that has used it."""
    import pyarrow as pa

    pa.set_memory_pool(pa.system_memory_pool())
    flags.cap_reading_threads(min(count_threads(n_jobs), _MOST_READING_THREADS))


def _write_csv(output: str, pieces: Iterable[bytes]) -> None:
    if output == "-":
        for piece in pieces:
            terminal.emit(piece)
    else:
        with replacing(output) as file:
            file.writelines(pieces)


def _parts(blocks: Iterable[tuple[Any, Columns]], most: int) -> Iterator[_Part]:
    """Blocks, cut evenly so that none has more than `most` rows."""
    before = 0.0
    for block, columns in blocks:
        n_rows, count = len(block.table), -(-len(block.table) // most)
        kept = [one.combine_chunks() if hasattr(one, "chunks") else one for one in block.kept]
        for index in range(count):
            rows = slice(n_rows * index // count, n_rows * (index + 1) // count)
            done = block.done - (block.done - before) * (1 - rows.stop / n_rows)
            yield _Part([one[rows] for one in kept], slice_rows(columns, rows), done)
        before = block.done


def _watched(parts: Iterator[_Part], verbose: bool) -> Generator[_Part, None, None]:
    """The parts, with a progress bar if there is more than one."""
    first = next(parts)
    with progress("Predicting", verbose and first.done < 1) as watch:
        for part in chain([first], parts):
            yield part
            if watch:
                watch(part.done)


def _mapped(
    function: Callable[[_Part], Any], parts: Iterator[_Part], overlap: bool
) -> Generator[Any, None, None]:
    """Each part's result. With `overlap`, another thread finds it while the next part is read."""
    first = next(parts)
    if not overlap or first.done == 1:
        yield from map(function, chain([first], parts))
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(function, first)
        for part in parts:
            earlier, pending = pending, pool.submit(function, part)
            yield earlier.result()
        yield pending.result()
