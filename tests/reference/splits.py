"""Every candidate split of a node, each scored from scratch."""

from typing import NamedTuple

import numpy as np

MOST_LEVELS_ENUMERATED = 12
REGRESSION = ("squared_error", "poisson")


class Split(NamedTuple):
    feature: int
    threshold: float  # NaN for a subset
    gain: float  # in weight times impurity
    spread: float  # what gain ratio divides by


def deviance(count, excess):
    """Half the Poisson deviance of a count that exceeds its expectation by `excess`."""
    return count * np.log1p(np.where(count > 0, excess / (count - excess), 0)) - excess


def row_sums(y, weight, n_classes, criterion=None):
    """What each row adds to a node: its class's weight, or w, w·y and its loss about a centre."""
    if criterion == "poisson":
        excess = y - (y.mean() or 1)  # sums of w·y·ln y would cancel, and lose four digits
        return weight[:, None] * np.column_stack([np.ones(len(y)), y, deviance(y, excess), excess])
    if n_classes:
        return np.eye(n_classes)[y] * weight[:, None]
    centred = y - np.median(y)
    return np.column_stack([weight, weight * centred, weight * centred**2])


def weight_of(sums, criterion):
    return sums[..., 0] if criterion in REGRESSION else sums.sum(axis=-1)


def entropy(amounts):
    shares = amounts / amounts.sum(axis=-1, keepdims=True)
    return -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1)


def cost(sums, criterion):
    """Weight times impurity."""
    weight = weight_of(sums, criterion)
    if criterion == "squared_error":
        return sums[..., 2] - sums[..., 1] ** 2 / weight
    if criterion == "poisson":
        return sums[..., 2] - deviance(sums[..., 1], sums[..., 3])
    if criterion == "gini":
        return weight - (sums**2).sum(axis=-1) / weight
    if criterion == "misclassification":
        return weight - sums.max(axis=-1)
    return weight * entropy(sums)


def thresholds(x):
    """One between each pair of adjacent distinct values."""
    values = np.unique(x[~np.isnan(x)])
    lower, upper = values[:-1], values[1:]
    with np.errstate(invalid="ignore"):
        middle = lower / 2 + upper / 2
    return np.where(np.isfinite(middle) & (middle < upper), middle, lower)


def numeric_sides(x):
    cuts, missing = thresholds(x), np.isnan(x)
    left = x <= cuts[:, None]
    if missing.any() and not missing.all():
        return np.r_[cuts, cuts, np.inf], np.vstack([left, left | missing, ~missing])
    return cuts, left


def _level_scores(by_level, criterion):
    """Each level's mean, or its place along the first principal component of class shares."""
    weight = weight_of(by_level, criterion)
    shares = by_level / weight[:, None]
    if criterion in REGRESSION:
        return shares[:, 1]
    centred = shares - np.average(shares, axis=0, weights=weight)
    strengths, directions = np.linalg.eigh(centred.T @ (centred * weight[:, None]))
    clear = strengths[-1] > 1.5 * strengths[-2]
    return centred @ directions[:, -1] * clear


def _subset_sides(by_level, criterion, limited):
    """The subsets that a search must do as well as.

    Ordering finds the best subset only when no limit on the leaves rules any out.
    """
    count = len(by_level)
    orderable = criterion in REGRESSION or np.count_nonzero(by_level.sum(axis=0)) <= 2
    if count <= MOST_LEVELS_ENUMERATED and not (orderable and limited):
        return np.arange(1, 2 ** (count - 1))[:, None] >> np.arange(count) & 1 == 1
    scores = _level_scores(by_level, criterion)
    ranked = np.sort(scores)
    return scores <= ranked[:-1][np.diff(ranked) > 1e-6 * np.abs(ranked).max(), None]


def residuals(y, weight, n_classes):
    """Each row's weight times its distance from the node's mean or class shares."""
    values = np.eye(n_classes)[y] if n_classes else (y - np.median(y))[:, None]
    return (values - np.average(values, axis=0, weights=weight)) * weight[:, None]


def charged_share(x, residuals, level_penalty):
    """The share of a subset split's gain that its levels cost; 1 or more rules it out."""
    x = np.nan_to_num(x, nan=-1)
    levels = [x == level for level in np.unique(x)]
    between, noise = -(residuals.sum(axis=0) ** 2).sum() / len(x), 0
    for rows in levels:
        square = (residuals[rows].sum(axis=0) ** 2).sum()
        spread = (
            residuals[rows].var(axis=0, ddof=1).sum() * rows.sum() if rows.sum() > 1 else square
        )
        between += square / rows.sum()
        noise += spread / rows.sum()
    noisy = noise / between if noise < between else 1
    lone = sum(rows.sum() == 1 for rows in levels) / len(x)
    share = (
        level_penalty * noisy * (lone + (1 - lone) * noisy) * max(len(levels) - 2, 0) / len(levels)
    )
    return min(share, 0.99) if len(levels) <= max(10, len(x) / 30) else share


def candidates(feature, x, sums, categorical, criterion, min_rows, min_weight):
    """The allowed splits on one column, by rising threshold. Missing rows may go either way."""
    rows = np.ones(len(x))
    if categorical:
        members = np.nan_to_num(x, nan=-1) == np.unique(np.nan_to_num(x, nan=-1))[:, None]
        sums, rows = members @ sums, members @ rows
        if len(sums) < 2:
            return []
        limited = (
            min_rows > 1 or min_weight > 0 or (criterion == "poisson" and not sums[:, 1].all())
        )
        left = _subset_sides(sums, criterion, limited)
        cuts = np.full(len(left), np.nan)
    else:
        cuts, left = numeric_sides(x)
    if not len(cuts):
        return []
    sides = np.stack([left @ sums, ~left @ sums], axis=1)
    weights = weight_of(sides, criterion)
    gains = cost(sums.sum(axis=0), criterion) - cost(sides, criterion).sum(axis=1)
    spreads = entropy(weight_of(sums, criterion) if categorical else weights) + 0 * gains
    fewest = np.minimum(left @ rows, ~left @ rows)
    allowed = (fewest >= min_rows) & (weights.min(axis=1) >= min_weight)
    if criterion == "poisson":
        allowed &= (sides[..., 1] > 0).all(axis=1)
    order = np.argsort(cuts, kind="stable")
    table = np.column_stack([cuts, gains, spreads])[order[allowed[order]]]
    return [Split(feature, *row) for row in table.tolist()]
