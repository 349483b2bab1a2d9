"""Matplotlib plots of a tree, its error curve and its features. Each takes and returns an Axes."""

from typing import Any

import numpy as np

from .. import checks
from ..description import FittedModel, describe
from ..docstrings import compose
from ..export.selection import one_tree, view
from . import canvas
from .cards import BLUE, INK, ORANGE, picture_wording
from .curves import curve_of, loss_range, ranked
from .drawing import MAX_LEAVES, draw
from .scene import FONT_SIZE
from .shared_docs import DRAWING

_LEGIBLE = 5.5  # points


@compose(DRAWING)
def plot_tree(
    model: FittedModel,
    *,
    ax: Any = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    tree: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    filled: bool = True,
    rounded: bool = True,
) -> Any:
    """Draw a tree with Matplotlib, in a new figure of the size that it needs unless `ax` is given.

    Lines are as thick as their share of the rows, and dashed boxes split further. Thresholds are
    rounded, long names are shortened, and a test lists at most three levels.

    Parameters
    ----------
    {model, ax, max_depth}
    max_leaves : int or None, default=None
        Show only the splits that together lower the impurity most, so that at most this many
        branches end. None means 32, or as many as can be read in a given `ax`, down to 4.
    {tree, feature_names, class_names, filled, rounded}

    Returns
    -------
    matplotlib.axes.Axes
        The Axes drawn in. Its `figure.savefig` writes a file.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=2).fit(data, "species")
    >>> ax = sapwood.plot_tree(tree)
    >>> ax.figure.savefig("tree.png", dpi=150)
    >>> "Gentoo" in [text.get_text() for text in ax.texts]
    True
    """
    description = describe(model)
    chosen = one_tree(description, tree)
    wording = picture_wording(description, feature_names, class_names)
    most = min(MAX_LEAVES, chosen.n_leaves) if max_leaves is None else max_leaves
    while True:
        scene = draw(view(chosen, max_depth, most), wording, filled, rounded)
        if ax is None or max_leaves is not None or most <= 4:
            break
        if FONT_SIZE * canvas.points_per_pixel(scene, ax) >= _LEGIBLE:
            break
        most -= 1
    ax = canvas.axes(ax, scene.width / 100, scene.height / 100, full_figure=True)
    canvas.paint(scene, ax)
    return ax


@compose(DRAWING)
def plot_cv(model: FittedModel, *, ax: Any = None) -> Any:
    """Plot loss against the number of leaves, trees or rounds, with Matplotlib.

    A cross-validated tree shows its training and cross-validated loss and the chosen size, on an
    axis that is cut to the part near the lowest loss. A forest shows its out-of-bag loss. Boosting
    shows its training loss, and its validation loss if it had validation rows.

    Parameters
    ----------
    {model, ax}

    Returns
    -------
    matplotlib.axes.Axes
        The Axes drawn in. Its `figure.savefig` writes a file.

    Raises
    ------
    ValueError
        For a tree that was not cross-validated, or a forest fitted without `oob_score=True`.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifierCV().fit(data, "species")
    >>> ax = sapwood.plot_cv(tree)
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('leaves', 'Brier score')
    """
    description, training = describe(model), model.training_
    if training.sizing is not None and training.sizing.cv_results is None:
        raise ValueError(f"This tree was not cross-validated; fit a {description.name}CV.")
    curve = curve_of(model)
    if curve is None:
        raise ValueError("A forest has an error curve only when it is fitted with oob_score=True.")
    ax = canvas.axes(ax, 6.4, 4)
    marker = "." if len(curve.sizes) <= 40 else ""
    if curve.training is not None:
        ax.plot(curve.sizes, curve.training, color=BLUE, marker=marker, label="training")
    if curve.held_out is not None:
        label = curve.held_out_name + " ± 1 standard error" * (curve.errors is not None)
        ax.plot(curve.sizes, curve.held_out, color=ORANGE, marker=marker, label=label)
        if curve.errors is not None:
            some = curve.spaced(40)
            bars = curve.sizes[some], curve.held_out[some], curve.errors[some]
            ax.errorbar(*bars, fmt="none", color=ORANGE, elinewidth=1, capsize=2)
    if training.sizing is not None:
        size = description.trees[0].n_leaves
        if (ends := loss_range(curve, size))[0] < ends[1]:
            ax.set_ylim(ends)
        ax.axvline(size, color=INK, linestyle=":", linewidth=1, label=f"chosen: {size:,}")
    if curve.logarithmic:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.tick_params(axis="x", which="minor", labelbottom=False)
    else:
        ax.locator_params(axis="x", integer=True)
    ax.set(xlabel=curve.unit, ylabel=curve.loss)
    ax.grid(axis="y", alpha=0.25)
    place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3}
    ax.legend(frameon=False, fontsize="small", **place)
    return ax


@compose(DRAWING)
def plot_importance(
    model: FittedModel,
    importances: Any = None,
    *,
    ax: Any = None,
    max_features: int = 20,
    feature_names: Any = None,
) -> Any:
    """Plot a bar for each of the most important features, with Matplotlib.

    Parameters
    ----------
    {model}
    importances : dict or None, default=None
        What `permutation_importance` returned for this model, to show its means and standard
        deviations. None shows the model's `feature_importances_`.
    {ax}
    max_features : int, default=20
        The most bars.
    {feature_names}

    Returns
    -------
    matplotlib.axes.Axes
        The Axes drawn in. Its `figure.savefig` writes a file.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=2).fit(data, "species")
    >>> ax = sapwood.plot_importance(tree, max_features=2)
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['flipper_length_mm', 'bill_length_mm']
    """
    description = describe(model)
    wording = picture_wording(description, feature_names)
    if importances is None:
        values, spread, label = model.feature_importances_, None, "share of the fall in impurity"
    elif isinstance(importances, dict) and len(importances["importances"]) == len(wording.names):
        values, spread = importances["importances_mean"], importances["importances_std"]
        label = "fall in score when shuffled"
    else:
        raise ValueError("importances must be what permutation_importance gave for this model.")
    order, names = ranked(values, wording, checks.integer("max_features", max_features, 1))
    ax = canvas.axes(ax, 4.8 + 0.08 * max(map(len, names)), 1 + 0.28 * len(order))
    places = np.arange(len(order))
    ax.barh(places, values[order], 0.7, xerr=None if spread is None else spread[order], color=BLUE)
    ax.set_yticks(places, names, **canvas.plain())
    count = len(description.schema.used)
    rest = f"\n(the top {len(order)} of {count:,} features)" * (len(order) < count)
    ax.set(xlabel=label + rest, ylim=(len(order) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    return ax
