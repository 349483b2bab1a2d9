"""A model's mean outputs over some rows, with a few columns set to each point of a grid."""

from collections.abc import Sequence

import numpy as np

from ..data import Columns
from ..description import Description
from ..description.prediction import predict_scores
from ..tree.prediction import as_matrix


def grid_means(
    model: Description,
    columns: Columns,
    places: Sequence[int],
    points: np.ndarray,
    weight: np.ndarray | None,
    raw: bool,
    n_jobs: int | None,
) -> np.ndarray:
    """A row of mean outputs, or `raw` scores, for each row of `points`."""
    matrix, means = as_matrix(columns), []
    for point in points:
        matrix[:, places] = point
        scores = predict_scores(model, matrix, n_jobs)
        means.append(np.average(scores if raw else model.outputs(scores), 0, weight))
    return np.array(means)
