"""Adding up the Shapley values of a model's trees, in blocks of rows and groups of trees."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from .._core import kernels, tuning
from .._core.thread_pool import ThreadPool
from ..description import Description
from ..parallel import count_threads, ordered_map
from .players import Players

TreeGame = Any  # of sapwood._core.shapley, in either build
_CYCLES_PER_CALL = 3e8  # about a tenth of a second, so that Ctrl-C is heard
_GROUP_CYCLES = _CYCLES_PER_CALL / 32  # for each row
_GROUP_NUMBERS = 4_000_000  # in the tables that are held at a time
_BLOCK_ROWS, _BLOCK_CELLS = 1024, 2**19
_FEW_ROWS = 32  # for which no table pays
_KEPT_NODES = 2_000_000  # times the scores, of a model whose games are kept for its next call


class Background(NamedTuple):
    cells: np.ndarray | None = None  # with any derived columns
    weights: np.ndarray | None = None


class Games:
    """The trees that add to one raw score, before the model's divisor."""

    def __init__(self, model: Description, players: Players, score: int) -> None:
        make = kernels("shapley").TreeGame
        self.players, self.slopes = players, list[float]()
        self.trees: list[TreeGame] = [
            make(tree, values, players.of_column, players.count)
            for tree, values in model.leaf_terms(score)
        ]
        self.mean = sum(tree.mean for tree in self.trees)
        self.cycles = sum(_walking(tree, False, 0) for tree in self.trees)
        if players.sums:
            values = np.zeros((len(players.probe), players.count))
            kernels("shapley").add_values(self.trees, players.probe, values, None, None)
            self.slopes = players.slopes(values)

    def add_values(
        self, data: np.ndarray, background: Background, out: np.ndarray, n_jobs: int | None
    ) -> None:
        """Add the values of some rows to `out`, or their interactions if that has three axes."""
        pairs, slopes = out.ndim == 3, self.slopes
        shape = (self.players.count,) * (1 + pairs)

        def add_block(trees: list[TreeGame], slopes: list[float], rows: slice) -> None:
            cells = self.players.extend(data[rows])
            credits = np.zeros((len(cells), *shape))
            kernels("shapley").add_values(trees, cells, credits, *background)
            out[rows] += self.players.by_feature(cells, credits, slopes)

        def prepare(pool: ThreadPool) -> Callable[[tuple[TreeGame, bool]], TreeGame]:
            return lambda one: one[0].with_tables(pairs, *background, pool) if one[1] else one[0]

        few = (
            tuning.table_cost and len(data) < _FEW_ROWS and len(data) * self.cycles < _GROUP_CYCLES
        )
        if few and not pairs and background.cells is None:  # spares a row's latency
            return add_block(self.trees, slopes, slice(None))
        for group, cycles in self._groups(len(data), pairs, background):
            threads = count_threads(n_jobs, len(data) * cycles / 20)
            trees = ordered_map(prepare, group, threads)
            most = min(_BLOCK_ROWS, _BLOCK_CELLS / np.prod(shape), _CYCLES_PER_CALL / cycles)
            step = max(1, min(int(most), -(-len(data) // threads)))
            blocks = [slice(start, start + step) for start in range(0, len(data), step)]
            _map(partial(add_block, trees, slopes), blocks, threads)
            slopes = [0] * len(slopes)  # which are of all groups together

    def _groups(
        self, n_rows: int, pairs: bool, background: Background
    ) -> Iterator[tuple[list[tuple[TreeGame, bool]], float]]:
        """Runs of trees, each with whether it gets tables; and about what a row costs in them."""
        group: list[tuple[TreeGame, bool]] = []
        total, held, n_others = 0.0, 0, 0 if background.cells is None else len(background.cells)
        for tree in self.trees:
            cycles, numbers = _cheaper_way(tree, n_rows, pairs, n_others)
            if group and (total + cycles > _GROUP_CYCLES or held + numbers > _GROUP_NUMBERS):
                yield group, total
                group, total, held = [], 0.0, 0
            group.append((tree, numbers > 0))
            total, held = total + cycles, held + numbers
        yield group, total


def _map(function: Callable[[Any], Any], items: list[Any], threads: int) -> list[Any]:
    return ordered_map(lambda _: function, items, threads)


def _walking(tree: TreeGame, pairs: bool, n_background: int) -> float:
    """About the cycles that a row takes without tables."""
    if n_background:
        return n_background * 3 * (tree.n_splits + 1) ** 0.5 * (12 + tree.most_players**2 * pairs)
    walk = (tree.n_splits + 1) * (10 + 5 * (tree.most_players // 8))
    return walk * (1 + tree.most_players * pairs / 3)


def _cheaper_way(tree: TreeGame, n_rows: int, pairs: bool, n_background: int) -> tuple[float, int]:
    """A row's cycles, and the numbers in the tree's tables; 0 if those do not pay."""
    walking = _walking(tree, pairs, n_background)
    if (sizes := tree.table_sizes(pairs)) is not None:
        patterns, numbers = sizes
        per_split = patterns / (tree.n_splits + 1)
        making = 60 * patterns * (min(n_background, 2 * per_split) or 1 + 2 * pairs)
        entry = 0.3 + per_split / 200  # a large table is slow to read
        reading = (tree.n_splits + 1) * (2 + numbers / patterns * entry)
        if not tuning.table_cost or making * tuning.table_cost < n_rows * (walking - reading):
            return reading, numbers
    return walking, 0


_kept: WeakKeyDictionary[Description, tuple[Players, dict[int, Games]]] = WeakKeyDictionary()


def games_of(model: Description, score: int) -> Games:
    """Making them takes longer than explaining a few rows, so those of a small model are kept."""
    if model not in _kept:
        _kept[model] = Players(model), {}
    players, kept = _kept[model]
    if score in kept:
        return kept[score]
    games = Games(model, players, score)
    if sum(tree.node_count for tree in model.trees) * model.n_scores <= _KEPT_NODES:
        kept[score] = games
    return games
