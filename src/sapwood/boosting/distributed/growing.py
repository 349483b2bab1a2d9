"""The rounds of boosting on the client, which has no rows: the usual grower, on summed histograms.

A trip to the workers for each node would be slow. So a tree is grown with the histograms that are
known, and the missing ones are fetched together, until it lacks none. That is a trip a level.
"""

import pickle
from typing import Any

import numpy as np

from ..._core import kernels
from ..._core.sampling import spawn_seed
from ..._core.thread_pool import ThreadPool
from ...data import Schema
from ...parallel.dask_cluster import ReducedMap
from ...tree.prediction import make_predictor
from ...tree.structure import Tree
from ..losses import Loss
from ..rounds import Booster, Scores, Shape
from .shard import (
    Grown,
    Reply,
    Request,
    Split,
    Units,
    answer,
    answer_together,
    combined,
    without_values,
)
from .sharding import Sharded


class Store:
    """The shards, as the core's grower and Booster see them: see cython_core/grower/remote.pxd."""

    def __init__(self, sharded: Sharded, stand_in_rows: int) -> None:
        self.common, self.facts = sharded.common, sharded.facts
        self.ask_shards = ReducedMap(sharded.client, answer, answer_together, sharded.shards)
        self.n_rows = self.common.n_drawn
        self.count_bits = kernels("gradients").bits_for(self.common.n_rows)[0]
        self.no_pairs = np.zeros((stand_in_rows, 2), np.int64)
        self.trees: list[Grown] = []
        self.sent = 0  # of those
        self.guess: Units | None = None  # the units of the last round's first tree
        self.units: Units | None = None
        self.blocks: list[np.ndarray] = []
        self.splits: list[Split] = []
        self.missing: list[Split] = []
        self.known: dict[Split | None, tuple[Any, ...]] = {}  # None stands for the root

    def _ask(self, counted: list[Split], scores: bool = False) -> None:
        reply = Reply(self.sent)
        while (first := reply.behind) is not None:
            request = Request(first, self.trees[first:], self.units, self.splits, counted, scores)
            reply = combined(list(map(pickle.loads, self.ask_shards(pickle.dumps(request)))))
        self.sent, self.blocks = len(self.trees), reply.blocks or self.blocks
        if reply.histograms is None:
            return
        mixed = np.array([len(pairs) > 1 for pairs in reply.pairs]).reshape(len(counted) or 1, -1)
        for index, histogram in enumerate(reply.histograms):
            self.known[counted[index] if counted else None] = histogram, *mixed[index].tolist()

    def derive(self) -> None:
        """Fetch the sums of each block. Units seldom change, so the next root may come too."""
        self.units = self.guess
        self._ask([], scores=True)

    def round_to_pairs(self, output: int, flat: bool) -> tuple[Any, ...]:
        """As that of Gradients. The shards do the rounding."""
        sums = self.blocks[0][output]
        rounding = kernels("gradients").rounding_for(sums, self.common.n_rows, flat)
        if rounding[:2] != self.units:
            self.known.clear()
        self.units = rounding[:2]
        self.guess = self.guess if output else self.units
        return self.no_pairs, *rounding

    def root(self) -> tuple[Any, ...]:
        self.splits, self.missing = [], []
        if None not in self.known:
            self._ask([])
        return self.known[None]

    def divide(
        self, start: int, n_left: int, n_right: int, column: int, sides: bytes, wanted: bool
    ) -> tuple[Any, ...] | None:
        """The smaller child's histogram and whether each child is mixed, if wanted and known."""
        self.splits.append(split := Split(start, n_left, n_right, column, sides))
        if wanted and split not in self.known:
            self.missing.append(split)
        return self.known.get(split)

    def fetch_missing(self) -> bool:
        """Whether the tree that was just grown lacked any histogram."""
        if self.missing:
            self._ask(self.missing)
        return bool(self.missing)

    def finish(self, tree: Tree) -> None:
        routed = self.facts.n_held_out or self.n_rows < self.common.n_rows
        steps = tree.leaf_values[:, 0].copy()
        self.trees.append(Grown(self.splits, tree.leaf_rows, steps, tree if routed else None))
        self.splits, self.known = [], {}


class _Replaying:
    """In the place of a Booster's core."""

    rows = np.empty(0, np.uint32)

    def __init__(self, core: Any, store: Store) -> None:
        core.share(store.common.n_rows, store)
        self.core, self.store, self.set_gradients = core, store, core.set_gradients

    def grow(self, *arguments: Any) -> dict[str, np.ndarray]:
        while True:
            arrays: dict[str, np.ndarray] = self.core.grow(*arguments)
            if not self.store.fetch_missing():
                return arrays


class _Derived:
    """In the place of Gradients for a loss, when the shards have done the work."""

    def __init__(self, losses: np.ndarray, n_rows: int) -> None:
        self.mean: float = kernels("gradients").mean_loss(losses, n_rows)

    def derive(self, *_: Any) -> float:
        return self.mean


class ShardScores(Scores):
    """Of the shards' training rows, or of those that they hold out."""

    def __init__(self, store: Store, held_out: bool) -> None:
        facts = store.facts
        self.gradients, self.held_out, self.start = store, held_out, store.common.start
        self.n_rows = facts.n_held_out if held_out else facts.n_rows
        self.loss: Loss = facts.losses[held_out]
        self.target = np.empty(0)
        self.weight = np.empty(0) if facts.weighted else None
        self.history, self.levels = [], []

    def add(self, *_: Any) -> None:
        """The shards do so when they are sent the tree."""

    def derive(self) -> float:
        losses = self.gradients.blocks[1 + self.held_out]
        return self.loss.derive(_Derived(losses, self.n_rows), self.target)

    def refresh(self) -> float:
        self.gradients.derive()
        return self.derive()

    def level(self, score: float) -> float:
        return score


class ClusterBooster(Booster):
    """Grows on shards."""

    def __init__(
        self, sharded: Sharded, schema: Schema, shape: Shape, directions: np.ndarray | None
    ) -> None:
        common, n_levels = sharded.common, schema.n_levels.take(schema.used)
        room = int(n_levels.max()) + 2  # the grower sorts levels in its scratch space for rows
        prepared = without_values(room, n_levels)
        prepared.used = np.array([not feature.left_out for feature in schema.features])
        cells = common.layout.cells
        bins = common.bins(np.zeros((len(cells), room), cells.dtype))
        self.store = Store(sharded, room)
        training = ShardScores(self.store, held_out=False)
        super().__init__(prepared, bins, training, shape, directions, common.seed, ThreadPool())
        self.n_rows, self.size = common.n_rows, common.n_drawn
        self.core = _Replaying(self.core, self.store)
        self.held_out = ShardScores(self.store, True) if sharded.facts.n_held_out else None

    def run_round(self, index: int, validation: Scores | None) -> list[Tree]:
        seed, trees = spawn_seed(self.seed, index), []
        for output in range(len(self.training.start)):
            trees.append(tree := self._grow(output, None, spawn_seed(seed, output)))
            self.store.finish(tree)
            if validation is not None:
                validation.add(make_predictor([tree]), output, self.threads)
        self.training.history.append(self.training.refresh())
        return trees
