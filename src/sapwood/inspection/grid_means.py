"""A model's mean outputs over some rows, with a few columns set to each point of a grid."""

import itertools
from collections.abc import Sequence

import numpy as np

from .._core.dependence import GridTrees
from ..boosting.links import IDENTITY
from ..data import Columns
from ..description import Description
from ..description.prediction import predict_scores
from ..parallel import count_threads, ordered_map
from ..tree.prediction import as_matrix, count_rows

# Up to this many it is quicker to predict each point, as rows then walk in groups. Boosted trees
# are added up by bitmaps, which makes that five times as many.
FEW_POINTS = 14
_CELLS_AT_A_TIME = 2**18
_STEPS_AT_A_TIME = 10_000_000  # a few tenths of a second at most, so that Ctrl-C is heard


def _grid_trees(model: Description) -> GridTrees:
    notes = model.predictor.notes
    if "grid trees" not in notes:
        trees = [model.tree(index) for index in range(len(model.trees))]
        groups = model.n_scores if model.aggregation == "sum" else 1
        notes["grid trees"] = GridTrees(trees, groups, model.aggregation == "vote")
    return notes["grid trees"]


def grid_means(
    model: Description,
    columns: Columns,
    places: Sequence[int],
    axes: Sequence[np.ndarray],
    weight: np.ndarray | None,
    raw: bool,
    n_jobs: int | None,
) -> np.ndarray:
    """The mean outputs, or `raw` scores, with an axis for each of `axes` and a last for them.

    The longest axis takes one descent of each tree. Blocks of rows do not depend on the threads,
    and so neither does the result.
    """
    n_rows, inner = count_rows(columns), int(np.argmax([len(axis) for axis in axes]))
    shares = np.ones(n_rows) if weight is None else weight / weight.max()
    shares = shares / shares.sum()
    values, back = np.unique(axes[inner], return_inverse=True)
    outer = [index for index in range(len(axes)) if index != inner]
    points = list(itertools.product(*(axes[index] for index in outer)))
    linear = raw or model.link is IDENTITY  # so rows can be summed as scores
    few = FEW_POINTS * (5 if model.aggregation == "sum" else 1)
    trees = _grid_trees(model) if len(values) > few else None
    width = len(model.schema.features) + (0 if linear else model.n_outputs * len(values))
    step = max(1, min(_CELLS_AT_A_TIME // width, _STEPS_AT_A_TIME // model.predictor.steps // 2))

    def by_descent(trees: GridTrees, matrix: np.ndarray, share: np.ndarray) -> np.ndarray:
        scores = trees.sums(matrix, places[inner], values, share if linear else None)
        scores = scores.transpose(0, 2, 1) / model.divisor
        baseline = 0 if model.baseline is None else model.baseline
        if linear:
            return scores[0] + share.sum() * baseline
        outputs = model.outputs((scores + baseline).reshape(-1, model.n_scores))
        return np.einsum("i,ijk->jk", share, outputs.reshape(len(matrix), len(values), -1))

    def by_prediction(matrix: np.ndarray, share: np.ndarray) -> np.ndarray:
        sums = []
        for value in values:
            matrix[:, places[inner]] = value
            scores = predict_scores(model, matrix, 1)
            sums.append(np.einsum("i,ij->j", share, scores if raw else model.outputs(scores)))
        return np.array(sums)

    def part(item: tuple[int, int]) -> np.ndarray:
        rows = slice(item[1], item[1] + step)
        matrix, share = as_matrix(columns, rows), shares[rows]
        matrix[:, [places[index] for index in outer]] = points[item[0]]
        return by_prediction(matrix, share) if trees is None else by_descent(trees, matrix, share)

    items = list(itertools.product(range(len(points)), range(0, n_rows, step)))
    threads = count_threads(n_jobs, len(points) * n_rows * model.predictor.steps)
    batch = max(threads, 16 * _CELLS_AT_A_TIME // len(values) // model.n_outputs)
    totals: dict[int, np.ndarray] = {}
    for first in range(0, len(items), batch):
        chosen = items[first : first + batch]
        for (point, _), sums in zip(
            chosen, ordered_map(lambda _: part, chosen, threads), strict=True
        ):
            totals[point] = totals.get(point, 0) + sums
    means = np.array(list(totals.values()))[:, back]
    means = means.reshape(*(len(axes[index]) for index in outer), len(back), -1)
    return np.moveaxis(means, -2, inner)
