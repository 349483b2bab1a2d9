"""Typing a Dask DataFrame's columns on the workers.

A column's type and bins follow from all of its values. So each is put together on one worker,
a few at a time, and read there by the code that reads any table.
"""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat

from ...data import Schema, TrainingData, training_data
from ...data.cells import no_values
from ...data.limits import check_shape
from ...data.notices import DataWarning, notice
from ...data.sources import as_source, as_table
from ...data.table import Table, take_rows
from ...messages import message
from ...parallel.dask_cluster import dask_threads, submit
from ..binning import MAX_BINS
from .gathering import before_gathering, is_dask

GROUP_CELLS = 2**25  # in the columns that one task reads, unless a single column has more
_FILLER = "sapwood's filler"  # the last column of each table here, so that it has a feature
_RECORDING = threading.Lock()  # the filters of warnings belong to the whole process


@dataclass
class SpreadData:
    """Typed columns on a cluster. Each future holds a `Read`."""

    client: Any
    outline: TrainingData  # the whole table's schema, classes and size, but none of its rows
    labels: Any  # the target and weights, with the rows' positions as the only column
    groups: list[Any]  # some features each, and a filler
    places: list[list[int]]  # of each group's features in the schema


class Read(NamedTuple):
    data: TrainingData
    notices: list[str]


def _joined(pieces: Sequence[Any]) -> Any:
    """As `compute` joins partitions."""
    filled = [piece for piece in pieces if len(piece)]
    return concat(filled, uniform=True) if filled else pieces[0]


def _select(partition: Any, positions: list[int]) -> Any:
    return partition.iloc[:, positions]


def _table(pieces: Sequence[Any], names: list[str], named: bool) -> Table:
    frame = _joined(pieces)
    cells, n = as_table(as_source(frame)).cells if names else None, len(frame)
    filler = np.zeros(n, np.uint8)
    return Table(
        [*names, _FILLER],
        n,
        lambda i: cells(i) if cells and i < len(names) else filler,
        named=named,
    )


@contextmanager
def _recorded() -> Iterator[list[str]]:
    notices: list[str] = []
    with _RECORDING, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        yield notices
    notices += [str(one.message) for one in caught if issubclass(one.category, DataWarning)]


def _join_series(*pieces: Any) -> Any:
    return _joined(pieces)


def _read_labels(
    pieces: list[Any], names: list[str], width: int, classify: bool, *vectors: Any
) -> Read:
    y, weight, exposure = vectors
    check_shape(sum(map(len, pieces)), width)
    with _recorded() as notices:
        table = _table(pieces, names, True)
        data = training_data(table, y, weight, exposure=exposure, classify=classify)
    return Read(replace(data, columns=[np.arange(data.n_rows, dtype=np.uint32)], cache={}), notices)


def _kept_rows(labels: Read) -> np.ndarray | None:
    return labels.data.kept_rows


def _read_group(
    pieces: list[Any], names: list[str], named: bool, categorical: Any, rows: np.ndarray | None
) -> Read:
    with _recorded() as notices:
        table = _table(pieces, names, named)
        table = table if rows is None else take_rows(table, rows)
        target = np.broadcast_to(False, len(table))
        data = training_data(table, target, classify=True, categorical_features=categorical)
    return Read(replace(data, cache={}), notices)


def _outline(read: Read) -> Read:
    data = read.data
    return read._replace(data=replace(data.of_rows(np.arange(0)), n_rows=data.n_rows))


def _named_columns(table: Table, vectors: list[Any], **options: Any) -> Read:
    """What the names alone decide, from one row of ones. Chosen columns come out as categories."""
    y, weight, exposure = [one if one is None or isinstance(one, str) else [1] for one in vectors]
    ones = replace(table, n_rows=1, cells=lambda _: np.ones(1))
    with _recorded() as notices:
        data = training_data(ones, y, weight, exposure=exposure, **options)
    return Read(data, notices)


def read_spread(
    client: Any, X: Any, vectors: list[Any], classify: bool, categorical_features: Any
) -> SpreadData | None:
    """As `training_data`, with y, sample_weight and exposure as `vectors`.

    None, after a warning, if the rows must be gathered after all.
    """
    table = as_table(as_source(pd.DataFrame(columns=X.columns)))
    if table.origin.repeats:
        before_gathering(X, "A column name that occurs twice")
        return None
    by_name = _named_columns(
        table, vectors, classify=classify, categorical_features=categorical_features
    )
    features = list(by_name.data.schema.features)
    partitions = client.compute(X.to_delayed())
    position = {name: index for index, name in enumerate(table.names)}

    def pieces(names: list[str]) -> list[Any]:
        positions = [position[name] for name in names]
        return [submit(client, _select, partition, positions) for partition in partitions]

    def on_workers(vector: Any) -> Any:
        if not is_dask(vector, "Series"):
            return vector
        return submit(client, _join_series, *client.compute(vector.to_delayed()))

    others = sorted(position.keys() - set(by_name.data.schema.names), key=position.__getitem__)
    labels = submit(
        client,
        _read_labels,
        pieces(others),
        others,
        len(position),
        classify,
        *map(on_workers, vectors),
    )
    outline, notices = submit(client, _outline, labels).result()
    used, rows = by_name.data.schema.used, submit(client, _kept_rows, labels)
    for_each_thread = -(-len(used) // max(1, len(dask_threads(client))))
    size = max(1, min(GROUP_CELLS // outline.n_rows, for_each_thread))
    places = [used[start : start + size] for start in range(0, len(used), size)]
    groups = []
    for group in places:
        names = [features[place].name for place in group]
        chosen = [index for index, place in enumerate(group) if features[place].levels]
        categorical = None if categorical_features is None else chosen
        groups.append(
            submit(client, _read_group, pieces(names), names, table.named, categorical, rows)
        )
    notices += by_name.notices
    found = client.gather([submit(client, _outline, group) for group in groups])
    for group, read in zip(places, found, strict=True):
        notices += read.notices
        for place, feature in zip(group, read.data.schema.features[:-1], strict=True):
            features[place] = feature
    schema: Schema = replace(outline.schema, features=tuple(features), named=table.named)
    check_shape(outline.n_rows, len(schema.used))
    if schema.n_levels.max() > MAX_BINS:
        name = schema.names[schema.n_levels.argmax()]
        before_gathering(X, message("Column {!r}, with over {:,} levels,", name, MAX_BINS))
        return None
    for text in notices:
        notice(text)
    outline = replace(outline, schema=schema, columns=[no_values(0)] * len(features))
    return SpreadData(client, outline, labels, groups, places)
