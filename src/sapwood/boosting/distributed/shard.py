"""Some rows of the table on a worker, and what the client asks of them.

A Shard's data never change. Its scores are a cache that follows from those and the trees so far,
so Dask may move a shard or make it again: it then answers that it is behind, and is sent the trees.
"""

import pickle
import threading
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..._core import kernels
from ..._core.sampling import draw_subset, spawn_seed
from ..._core.thread_pool import ThreadPool
from ...tree.growth import core_settings
from ...tree.plan import Plan
from ...tree.prediction import make_predictor, route
from ...tree.presort import Prepared, unsorted
from ...tree.structure import Tree
from ..binning import BinnedColumns, Bins
from ..losses import Loss

Node = tuple[int, int]  # its first slot and its rows, as if the table were on one machine
Units = tuple[float, float]  # of gradient and hessian


class Split(NamedTuple):
    start: int
    n_left: int
    n_right: int
    column: int
    sides: bytes  # for each of the column's bins

    @property
    def children(self) -> tuple[Node, Node]:
        return (self.start, self.n_left), (self.start + self.n_left, self.n_right)


class Grown(NamedTuple):
    """A finished tree."""

    splits: list[Split]  # parents first
    leaf_rows: np.ndarray
    steps: np.ndarray
    tree: Tree | None  # if some rows are routed by their values


class Request(NamedTuple):
    first: int  # the number of the first of `trees`
    trees: list[Grown]  # up to the one that is growing
    units: Units | None  # None asks for no histogram
    splits: list[Split]  # of the tree that is growing
    counted: list[Split]  # each asks for its smaller child's histogram; none, for the root's
    scores: bool  # asks for the sums of each block; the units are then a guess


@dataclass
class Reply:
    """Of one shard, or of several in their order."""

    behind: int | None = None  # if set, how many trees it has, and nothing else is
    histograms: np.ndarray | None = None
    pairs: list[set[tuple[int, int]]] = field(default_factory=list)  # per node: two that differ
    blocks: list[np.ndarray] = field(default_factory=list)  # sums, losses, validation losses


def combined(replies: list[Reply]) -> Reply:
    if behind := [one.behind for one in replies if one.behind is not None]:
        return Reply(min(behind))
    by_kind = zip(*(one.blocks for one in replies), strict=True)
    total = Reply(blocks=[np.concatenate(parts, axis=-1) for parts in by_kind])
    histograms = [one.histograms for one in replies if one.histograms is not None]
    if len(histograms) == len(replies):
        total.histograms = sum(histograms[1:], histograms[0])
        by_node = zip(*(one.pairs for one in replies), strict=True)
        total.pairs = [set(sorted(set().union(*found))[:2]) for found in by_node]
    return total


class Common(NamedTuple):
    """What all shards of a fit share."""

    layout: BinnedColumns  # of no rows
    even: bool  # see BinnedColumns.dense
    plan: Plan
    losses: tuple[Loss, Loss]  # for training and for validation
    start: np.ndarray
    n_rows: int
    n_drawn: int  # for each round
    seed: int

    def bins(self, cells: np.ndarray) -> Bins:
        return self.layout._replace(cells=cells).dense(self.even)


class Rows(NamedTuple):
    target: np.ndarray
    weight: np.ndarray | None
    values: list[np.ndarray]  # per feature of the schema, if the rows are routed by them


def without_values(n_rows: int, n_levels: np.ndarray) -> Prepared:
    """For a grower that reads only bins."""
    prepared = unsorted(
        [np.broadcast_to(0.0, n_rows)] * len(n_levels), np.zeros(len(n_levels), np.int32)
    )
    prepared.n_levels = n_levels
    return prepared


class Shard:
    """Whole blocks of rows from `offset` on, so that sums round as they do on one machine."""

    def __init__(
        self, common: Common, offset: int, cells: np.ndarray, training: Rows, held_out: Rows
    ) -> None:
        self.common, self.offset, self.cells = common, offset, cells
        self.training, self.held_out = training, held_out
        self.lock = threading.Lock()
        self.progress: _Progress | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, (self.common, self.offset, self.cells, self.training, self.held_out)

    def __sizeof__(self) -> int:
        """With the cache, for Dask to place tasks and manage memory by."""
        values = sum(one.nbytes for one in (*self.training.values, *self.held_out.values))
        per_row = 48 + 24 * len(self.common.start)
        return 2 * self.cells.nbytes + values + per_row * self.cells.shape[1]


def answer(shard: Shard, packed: bytes) -> bytes:
    """The task of each step. It may run twice, or after a later one."""
    request: Request = pickle.loads(packed)
    with shard.lock:
        progress, shard.progress = shard.progress or _Progress(shard), None  # lost if it fails
        reply = progress.answer(request)
        shard.progress = progress
    return pickle.dumps(reply)


def answer_together(*packed: bytes) -> bytes:
    return pickle.dumps(combined([pickle.loads(one) for one in packed]))


def _aligned(array: np.ndarray) -> np.ndarray:
    """Arrays that Dask has carried may lie at any address."""
    return np.require(array, requirements=["C", "A"])


class _Scores:
    def __init__(self, rows: Rows, loss: Loss, start: np.ndarray, pool: ThreadPool) -> None:
        self.target, self.loss = _aligned(rows.target), loss
        self.values = [np.require(one, requirements="A") for one in rows.values]
        weight = None if rows.weight is None else _aligned(rows.weight)
        self.gradients = kernels("gradients").Gradients(self.target, weight, start, pool)

    def derive(self) -> None:
        if len(self.target):
            self.loss.derive(self.gradients, self.target)


class _Progress:
    """A shard's scores after `done` trees, and its rows by the nodes of the next."""

    def __init__(self, shard: Shard) -> None:
        self.common = common = shard.common
        self.offset, self.n = shard.offset, shard.cells.shape[1]
        pool, width = ThreadPool(), len(common.layout.ranges)
        self.training = _Scores(shard.training, common.losses[0], common.start, pool)
        self.held_out = _Scores(shard.held_out, common.losses[1], common.start, pool)
        self.gradients = self.training.gradients
        self.gradients.count_bits = kernels("gradients").bits_for(common.n_rows)[0]
        self.grower = kernels("grower").Grower(
            without_values(self.n, np.zeros(width, np.int32)),
            common.plan.criterion.core,
            core_settings(common.plan),
            0,
            pool,
            bins=common.bins(_aligned(shard.cells)),
        )
        self.grower.share(common.n_rows)
        self.drawn, self.others = np.arange(self.n, dtype=np.uint32), np.arange(0)
        self.done = 0
        self._open_tree()

    @property
    def output(self) -> int:
        return self.done % len(self.common.start)

    def _open_tree(self) -> None:
        if not self.output:
            self._open_round()
        self.grower.rows[: len(self.drawn)] = self.drawn
        self.nodes: dict[Node, Node] = {(0, self.common.n_drawn): (0, len(self.drawn))}
        self.units: Units | None = None

    def _open_round(self) -> None:
        common = self.common
        self.training.derive()
        self.held_out.derive()
        if common.n_drawn < common.n_rows:
            seed = spawn_seed(common.seed, self.done // len(common.start))
            ends = np.array([self.offset, self.offset + self.n], np.uint32)
            self.drawn, self.others = (
                rows[slice(*rows.searchsorted(ends))] - ends[0]
                for rows in draw_subset(seed, common.n_rows, common.n_drawn)
            )

    def _apply(self, splits: list[Split]) -> None:
        for split in splits:
            left, right = split.children
            if left not in self.nodes:
                start, n = self.nodes[split.start, split.n_left + split.n_right]
                n_left = self.grower.divide(start, n, split.column, split.sides)
                self.nodes[left], self.nodes[right] = (start, n_left), (start + n_left, n - n_left)

    def _add(self, grown: Grown) -> None:
        self._apply(grown.splits)
        starts = np.cumsum(grown.leaf_rows) - grown.leaf_rows
        leaves = zip(starts.tolist(), grown.leaf_rows.tolist(), strict=True)
        sizes = np.array([self.nodes[leaf][1] for leaf in leaves], np.int32)
        self.gradients.add_steps(self.output, self.grower.rows, sizes, grown.steps)
        if grown.tree is not None:
            predictor, raw = make_predictor([grown.tree]), self.gradients.raw[self.output]
            if len(rows := self.others):
                raw.put(rows, route(predictor, self.training.values, raw.take(rows), 1, rows))
            if len(self.held_out.target):
                route(predictor, self.held_out.values, self.held_out.gradients.raw[self.output], 1)
        self.done += 1
        self._open_tree()

    def _fits(self, units: Units) -> bool:
        """Whether guessed units are coarse enough for these rows' sums not to overflow."""
        sums, flat = self.gradients.sums[self.output], self.training.loss.flat
        flat = flat and units[1] == 1
        least = kernels("gradients").rounding_for(sums, self.common.n_rows, flat)
        return bool(least[0] <= units[0] and least[1] <= units[1])

    def answer(self, request: Request) -> Reply:
        if not request.first <= self.done <= request.first + len(request.trees):
            return Reply(self.done)
        for grown in request.trees[self.done - request.first :]:
            self._add(grown)
        reply, gradients = Reply(), self.gradients
        if request.scores:
            blocks = gradients.sums, gradients.losses, self.held_out.gradients.losses
            reply.blocks = [np.asarray(one) for one in blocks]
        if request.units is None or (request.scores and not self._fits(request.units)):
            return reply
        if request.units != self.units:
            if self.units is not None:  # a wrong guess, for the round's first tree
                self.training.derive()
            pairs = gradients.round_in_units(self.output, *request.units)
            self.grower.set_gradients(pairs, gradients.count_bits, False, 0, 0)
            self.units = request.units
        self._apply(request.splits)
        families: list[tuple[Node, ...]] = [split.children for split in request.counted]
        families = families or [((0, self.common.n_drawn),)]
        smaller = [min(reversed(family), key=lambda node: node[1]) for family in families]
        reply.histograms = np.stack([self.grower.count(*self.nodes[node]) for node in smaller])
        reply.pairs = [
            self.grower.different_pairs(*self.nodes[node]) for family in families for node in family
        ]
        return reply
