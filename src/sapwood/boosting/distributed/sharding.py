"""Binning the columns where they lie, and dealing their rows out as one shard for each thread."""

import pickle
import zlib
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._core import kernels, tuning
from ..._core.thread_pool import ThreadPool
from ...data.cells import no_values
from ...parallel.dask_cluster import dask_threads, submit
from ...tree.presort import complete_features, used_columns
from ...tree.weights import class_factors, fitted_factors
from ..binning import BinnedColumns, bin_columns
from ..losses import Loss
from ..rounds import Scores, Shape
from ..validation import divide_rows
from .reading import Read, SpreadData
from .shard import Common, Rows, Shard


class Facts(NamedTuple):
    """What the client needs to know of the target and weights."""

    n_rows: int  # to train on
    n_held_out: int
    weighted: bool
    losses: tuple[Loss, Loss]
    start: np.ndarray
    factors: np.ndarray | None  # of the classes, among the training rows
    checksum: int


class _Labels(NamedTuple):
    """Each part's `values` are its rows' positions."""

    facts: Facts
    training: Rows
    held_out: Rows


class _Columns(NamedTuple):
    """Some features, in some rows."""

    binned: BinnedColumns
    training: list[np.ndarray]  # their values, where those are needed
    held_out: list[np.ndarray]
    complete: np.ndarray
    checksum: int


@dataclass
class Sharded:
    client: Any
    shards: list[Any]  # futures
    common: Common
    facts: Facts
    complete: np.ndarray  # per feature of the schema: whether every training row has a value


def _label_rows(
    read: Read, loss: Loss, class_weight: Any, share: float | None, seed: int
) -> _Labels:
    factors = class_factors(class_weight, read.data.classes)
    data, held = divide_rows(read.data, factors, share, seed)
    loss, pool = copy(loss), ThreadPool()
    training = Scores(data, loss, pool, None)
    rows = Rows(training.target, training.weight, list(data.columns))
    held_out, held_loss = Rows(np.empty(0), None, [np.arange(0)]), loss.for_validation()
    if held is not None:
        scores = Scores(held, held_loss, pool, training.start)
        held_out = Rows(scores.target, scores.weight, list(held.columns))
    facts = Facts(
        data.n_rows,
        len(held_out.target),
        rows.weight is not None,
        (loss, held_loss),
        training.start,
        fitted_factors(class_weight, data),
        zlib.crc32(b"" if rows.weight is None else rows.weight.data, zlib.crc32(rows.target.data)),
    )
    return _Labels(facts, rows, held_out)


def _facts(labels: _Labels) -> Facts:
    return labels.facts


def _positions(labels: _Labels) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    return labels.training.values[0], labels.held_out.values[0], labels.training.weight


def _bin_group(read: Read, positions: tuple[Any, ...], max_bins: int, drawn: bool) -> _Columns:
    rows, held_rows, weight = positions
    columns = [np.require(one, requirements="A") for one in read.data.columns]
    data = whole = replace(read.data, columns=columns, cache={})
    if len(rows) < whole.n_rows:
        data = whole.of_rows(rows)
    prepared = data.cache["counted"] = used_columns(data)  # binning counts its gaps
    features = range(len(prepared.n_levels) - 1)  # without the filler
    binned = bin_columns(prepared, max_bins, weight, features, all_levels=True)
    return _Columns(
        binned,
        list(data.columns[:-1]) if drawn else [],
        list(whole.part(held_rows).columns[:-1]),
        complete_features(data)[:-1],
        zlib.crc32(np.ascontiguousarray(binned.cells).data),
    )


def _cut_columns(columns: _Columns, rows: slice, held: slice, checksum: int | None) -> _Columns:
    _check_unchanged(columns.checksum, checksum)
    return columns._replace(
        binned=columns.binned._replace(cells=columns.binned.cells[:, rows].copy()),
        training=[one[rows].copy() for one in columns.training],
        held_out=[one[held].copy() for one in columns.held_out],
    )


def _cut_labels(labels: _Labels, rows: slice, held: slice, checksum: int) -> list[Rows]:
    _check_unchanged(labels.facts.checksum, checksum)
    return [
        Rows(one.target[cut].copy(), None if one.weight is None else one.weight[cut].copy(), [])
        for one, cut in ((labels.training, rows), (labels.held_out, held))
    ]


def _check_unchanged(checksum: int, expected: int | None) -> None:
    if expected not in (None, checksum):
        raise ValueError(
            "The Dask DataFrame had other values when it was computed again, after a worker was "
            "lost. Make it repeatable, as by writing it to Parquet files first."
        )


def _make_shard(
    packed: bytes, offset: int, places: list[int], width: int, labels: list[Rows], *groups: _Columns
) -> Shard:
    def with_values(rows: Rows, given: list[np.ndarray]) -> Rows:
        found = dict(zip(places, given, strict=False))
        values = [found.get(place, no_values(len(rows.target))) for place in range(width)]
        return rows._replace(values=values if given else [])

    return Shard(
        pickle.loads(packed),
        offset,
        np.vstack([group.binned.cells for group in groups]),
        with_values(labels[0], [one for group in groups for one in group.training]),
        with_values(labels[1], [one for group in groups for one in group.held_out]),
    )


def _ranges(n_rows: int, count: int) -> list[slice]:
    """Even shares of whole blocks."""
    size = kernels("gradients").ROWS_IN_BLOCK
    n_blocks = -(-n_rows // size)
    return [
        slice(*ends) for ends in pairwise(n_blocks * i // count * size for i in range(count + 1))
    ]


def shard_rows(
    spread: SpreadData,
    loss: Loss,
    shape: Shape,
    max_bins: int,
    class_weight: Any,
    share: float | None,
    seed: int,
) -> Sharded:
    """Hold out a `share` of the rows, bin the rest, and start making shards. Empties `spread`."""
    client, schema, nothing = spread.client, spread.outline.schema, slice(0)
    labels = submit(client, _label_rows, spread.labels, loss, class_weight, share, seed)
    positions, drawn = submit(client, _positions, labels), shape.subsample < 1
    groups = [submit(client, _bin_group, one, positions, max_bins, drawn) for one in spread.groups]
    spread.labels, spread.groups = None, []  # so that Dask frees each when it has been binned
    facts: Facts = submit(client, _facts, labels).result()
    outlines: list[_Columns] = client.gather(
        [submit(client, _cut_columns, group, nothing, nothing, None) for group in groups]
    )
    layout = BinnedColumns.beside(*(one.binned for one in outlines))
    layout = pickle.loads(pickle.dumps(layout))  # aligned
    n = facts.n_rows
    common = Common(
        layout,
        n >= tuning.even_rows,
        shape.plan,
        facts.losses,
        np.array(facts.start),
        n,
        max(1, int(shape.subsample * n)),
        seed,
    )
    n_blocks = -(-n // kernels("gradients").ROWS_IN_BLOCK)
    homes: list[str | None] = [*dask_threads(client)[:n_blocks]] or [None]
    cuts = zip(_ranges(n, len(homes)), _ranges(facts.n_held_out, len(homes)), strict=True)
    places, width = [place for group in spread.places for place in group], len(schema.features)
    shards, packed = [], pickle.dumps(common)
    for home, cut in zip(homes, cuts, strict=True):
        parts = [submit(client, _cut_labels, labels, *cut, facts.checksum)]
        for group, outline in zip(groups, outlines, strict=True):
            parts.append(submit(client, _cut_columns, group, *cut, outline.checksum))
        shards.append(
            submit(client, _make_shard, packed, cut[0].start, places, width, *parts, near=home)
        )
    complete = np.zeros(width, bool)
    complete[places] = np.concatenate([one.complete for one in outlines])
    return Sharded(client, shards, common, facts, complete)
