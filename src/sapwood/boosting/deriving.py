"""Choosing a fold's derived columns, from its training rows alone."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from .derived import SUM, Column

_PRIOR_ROWS = 10  # of step 0, that every level is given
_MOST_TERMS = 8
_CANDIDATES = 24  # the columns that may be terms
_PAIRED = 4  # those of them whose differences are taken
_CORRELATED, _COMPONENTS = 10, 5  # those whose principal components are taken, and how many
_SAMPLE = 20_000  # rows, from which weights are found
_INNER_FOLDS = 5
_FEWEST_VALUES = 5  # of a column that is a term
_MOST_OUTPUTS = 8  # that get derived columns of their own


def main_outputs(gradients: np.ndarray) -> np.ndarray:
    """Those with the most left to learn."""
    return np.sort(np.argsort(-(gradients**2).sum(axis=1), kind="stable")[:_MOST_OUTPUTS])


def level_columns(
    feature: int, codes: np.ndarray, n_levels: int, derivatives: np.ndarray, seed: int
) -> list[tuple[Column, np.ndarray]]:
    """Each level's number of rows, and its Newton step for each output; with the training values.

    A row trains on the step of the other inner folds' rows, so its own target is not in it.
    """
    codes, size = codes.astype(np.intp) + 1, n_levels + 1
    inner = np.random.default_rng(seed).permutation(len(codes)) % _INNER_FOLDS
    cells, counts = inner * size + codes, np.bincount(codes, minlength=size).astype(float)
    found = [(Column(feature, counts), counts[codes])]
    for output in main_outputs(derivatives[:, :, 0]):
        gradient, hessian = (
            np.bincount(cells, one, _INNER_FOLDS * size).reshape(-1, size)
            for one in derivatives[output].T
        )
        prior = _PRIOR_ROWS * hessian.sum() / len(codes) or 1.0
        others = (gradient.sum(0) - gradient) / (hessian.sum(0) - hessian + prior)
        steps = gradient.sum(0) / (hessian.sum(0) + prior)
        found.append((Column(feature, steps), others.ravel()[cells]))
    return found


def _standardised(values: np.ndarray) -> tuple[np.ndarray, float, float] | None:
    """With the median and the scale, or None if the column cannot be a term."""
    known = np.sort(values[np.isfinite(values)])
    if np.count_nonzero(np.diff(known)) < _FEWEST_VALUES - 1:
        return None
    low, median, high = known[[len(known) // 200, len(known) // 2, -1 - len(known) // 200]]
    if not 1e-100 < high / 2 - low / 2 < 1e100:
        return None
    values = np.where(np.isnan(values), median, values).clip(low, high)
    return (values - values.mean()) / values.std(), median, values.std()


def _largest(weights: np.ndarray) -> np.ndarray:
    return np.sort(np.argsort(-np.abs(weights), kind="stable")[:_MOST_TERMS])


def sum_columns(
    sample: Callable[[int, int], np.ndarray], ranked: list[int], gradients: np.ndarray
) -> list[Column]:
    """Of the `ranked` columns, from the most important: differences of the first few, the linear
    fit of the gradients, and principal components. `sample(column, step)` gives a column's values
    in every step-th row."""
    step = -(-gradients.shape[1] // _SAMPLE)
    usable = ((one, _standardised(sample(one, step))) for one in ranked[:_CANDIDATES])
    features = {feature: found for feature, found in usable if found}
    if len(features) < 2:
        return []
    scores, medians, scales = map(np.array, zip(*features.values(), strict=True))
    correlation = np.einsum("ik,jk->ij", scores, scores) / scores.shape[1]
    directions: list[tuple[np.ndarray, np.ndarray]] = [
        (np.array(pair), np.array([1, -np.copysign(1, correlation[pair])]))
        for pair in combinations(range(min(len(features), _PAIRED)), 2)
    ]
    ridge = correlation + np.eye(len(features)) * (1e-3 + 1 / scores.shape[1])
    for output in main_outputs(gradients):
        cross = np.einsum("ik,k->i", scores, gradients[output, ::step])
        kept = _largest(np.linalg.solve(ridge, cross))
        directions.append((kept, np.linalg.solve(ridge[np.ix_(kept, kept)], cross[kept])))
    if len(features) > 2:  # the components of two are their sum and difference
        vectors = np.linalg.eigh(correlation[:_CORRELATED, :_CORRELATED])[1].T[::-1]
        directions += [(_largest(one), one[_largest(one)]) for one in vectors[:_COMPONENTS]]
    names = np.array(list(features))
    return [
        Column(
            SUM,
            np.column_stack([names[kept], _rounded(weights / scales[kept]), medians[kept]]).ravel(),
        )
        for kept, weights in directions
        if weights.any()
    ]


def _rounded(weights: np.ndarray) -> np.ndarray:
    """With the largest 1, to three digits: they read better, and hide the last bits of LAPACK."""
    return np.array([float(f"{one:.3g}") for one in weights / weights[np.abs(weights).argmax()]])
