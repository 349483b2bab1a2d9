"""A plot of how the mean prediction moves with one column or two."""

from typing import Any

import numpy as np

from ..data import Feature
from ..description import FittedModel, describe
from ..docstrings import compose
from ..export.wording import Wording, shorten
from ..inspection.dependence import partial_dependence, places_of
from . import canvas
from .cards import BLUE, RAMP, class_colour, class_place, is_discrete, picture_wording
from .scene import wrap
from .shared_docs import DRAWING

_MOST_LEVELS, _MOST_CLASSES = 40, 12
MISSING = "(missing)"


def effect_names(wording: Wording) -> list[str]:
    """What each output of a partial dependence is."""
    if not wording.classes:
        return [wording.target or "prediction"]
    return [f"probability of {name}" for name in wording.classes[len(wording.classes) == 2 :]]


@compose(DRAWING)
def plot_effect(
    model: FittedModel,
    X: Any,
    features: Any,
    *,
    of_class: Any = None,
    sample_weight: Any = None,
    grid_resolution: int = 50,
    ax: Any = None,
    feature_names: Any = None,
    class_names: Any = None,
) -> Any:
    """Plot the partial dependence on one column or two, with Matplotlib.

    A number or a date gives a line, a category a dot for each level, and two columns a heat map.
    A column with gaps in `X` also shows the missing value. Of over 40 levels, the 20 with the
    lowest and the 20 with the highest predictions are shown.

    Parameters
    ----------
    {model}
    X : path, Table, data frame or array
        The rows to average over, as `predict` takes them. They also give the grid.
    features : str, int, or a list of one or two
        The columns, by name or by position. Of two, the first runs across.
    of_class : label or None, default=None
        The class whose probability is shown. None shows the second of two classes, and otherwise
        all; a heat map, or a model of over 12 classes, then needs one.
    sample_weight : str, array-like or None, default=None
        Each row's weight in the mean, or the name of that column in `X`.
    grid_resolution : int, default=50
        The number of values of a number or a date, from its 5th to its 95th percentile.
    {ax, feature_names, class_names}

    Returns
    -------
    matplotlib.axes.Axes
        The Axes drawn in. Its `figure.savefig` writes a file.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeRegressor(max_depth=3).fit(data, "body_mass_g")
    >>> ax = sapwood.plot_effect(tree, data, "flipper_length_mm")
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('flipper_length_mm', 'mean body_mass_g')
    """
    description = describe(model)
    wording = picture_wording(description, feature_names, class_names)
    places = places_of(description.schema, features)
    code = class_place(description, of_class)
    if code is None and description.n_outputs > (2 if len(places) == 2 else _MOST_CLASSES):
        raise ValueError(f"Choose one of the {description.n_outputs:,} classes with of_class.")
    found = partial_dependence(
        model, X, places, sample_weight=sample_weight, grid_resolution=grid_resolution
    )
    means, names = found.average, effect_names(wording)
    if code is not None:
        names = [f"probability of {wording.classes[code]}"]
        means = means[code, None] if len(means) > 1 else means if code else 1 - means
    label = f"mean {names[0] if len(names) == 1 else 'probability'}"
    if len(places) == 2:
        return _heat_map(ax, places, found.grid_numbers, means[0], label, wording)
    colours = [BLUE] if len(means) == 1 else list(map(class_colour, range(len(means))))
    (place,), (grid,) = places, found.grid_numbers
    if is_discrete(wording.features[place]):
        ax = _dots(ax, wording.features[place], grid, means, colours, wording)
        axes = ax.yaxis, ax.xaxis
    else:
        ax = _lines(ax, wording.features[place], grid, means, colours, wording)
        axes = ax.xaxis, ax.yaxis
    for axis, text in zip(axes, (wording.names[place], label), strict=True):
        axis.set_label_text("\n".join(wrap(text, 260)), **canvas.plain())
    if len(means) > 1:
        canvas.legend(ax, list(zip(wording.classes, colours, strict=True)))
    return ax


def _name(feature: Feature, number: float, wording: Wording) -> str:
    if np.isnan(number):
        return MISSING
    if feature.kind == "number":
        return f"{number:.0f}" if 1000 <= abs(number) < 1e12 else f"{number:.4g}"
    return wording.label(feature.decode(number))


def _shown(feature: Feature, means: np.ndarray) -> np.ndarray:
    """Places in a grid: a category's by their mean prediction, and without the middle of many."""
    order = np.argsort(means, kind="stable")
    if feature.levels and len(order) > _MOST_LEVELS:
        order = np.r_[order[: _MOST_LEVELS // 2], order[-_MOST_LEVELS // 2 :]]
    return order if feature.kind == "category" else np.sort(order)


def _dots(
    ax: Any, feature: Feature, grid: Any, means: Any, colours: list[str], wording: Wording
) -> Any:
    order = _shown(feature, means[0])
    names = [_name(feature, number, wording) for number in grid[order]]
    ax = canvas.axes(ax, 5.6 + 0.08 * max(map(len, names)), max(2.4, 1.1 + 0.22 * len(order)))
    for line, colour in zip(means, colours, strict=True):
        ax.plot(line[order], np.arange(len(order)), "o", color=colour)
    ax.set_yticks(np.arange(len(order)), names, **canvas.plain())
    ax.set_ylim(-0.6, len(order) - 0.4)
    ax.locator_params(axis="x", nbins=5)
    ax.grid(axis="y", alpha=0.25)
    if len(order) < len(grid):
        ax.set_title(f"the lowest and highest of {len(grid):,} levels", fontsize="small")
    return ax


def _lines(
    ax: Any, feature: Feature, grid: Any, means: Any, colours: list[str], wording: Wording
) -> Any:
    ax, known = canvas.axes(ax, 6.4 + 1.2 * (len(means) > 1), 4), np.isfinite(grid)
    from matplotlib.ticker import MaxNLocator

    xs, gap = grid[known], np.isnan(grid[-1])
    low, high = (xs[0], xs[-1]) if len(xs) else (0, 0)
    apart = high + (high - low or 1) / 5  # where the missing value stands
    for line, colour in zip(means, colours, strict=True):
        ax.plot(xs, line[known], color=colour, marker="o" if len(xs) <= 12 else "")
        if gap:
            ax.plot([apart], line[-1:], "o", color=colour, markerfacecolor="white")
    if feature.kind != "number":
        ticks = np.unique(xs[np.linspace(0, len(xs) - 1, min(len(xs), 5)).round().astype(int)])
    else:
        locator = MaxNLocator(5, steps=[1, 2, 5, 10])
        ticks = np.array(locator.tick_values(low, high)) if len(xs) > 6 else xs
        ticks = ticks[(ticks >= low) & (ticks <= high)]
    names = [
        f"{tick:.10g}"
        if feature.kind == "number" and len(xs) > 6
        else _name(feature, tick, wording)
        for tick in ticks
    ]
    canvas.name_ticks(ax.xaxis, [*ticks, *[apart] * int(gap)], names + [MISSING] * int(gap))
    ax.grid(axis="y", alpha=0.25)
    return ax


def _heat_map(
    ax: Any, places: list[int], grids: list[Any], means: np.ndarray, label: str, wording: Wording
) -> Any:
    """A cell for each pair of values."""
    features = [wording.features[place] for place in places]
    orders = [_shown(feature, means.mean(axis=1 - k)) for k, feature in enumerate(features)]
    across, up = (len(o) * is_discrete(f) for f, o in zip(features, orders, strict=True))
    ax = canvas.axes(ax, max(7.5, 3.5 + 0.3 * across), max(5.2, 2 + 0.2 * up))
    from matplotlib.colors import LinearSegmentedColormap

    colours = LinearSegmentedColormap.from_list("sapwood", RAMP)
    image = ax.imshow(means[np.ix_(*orders)].T, colours, origin="lower", aspect="auto")
    image.set_interpolation("nearest")
    ax.figure.colorbar(image, ax=ax).set_label("\n".join(wrap(label, 260)), **canvas.plain())
    for axis, rule, place, feature, grid, order in zip(
        (ax.xaxis, ax.yaxis), (ax.axvline, ax.axhline), places, features, grids, orders, strict=True
    ):
        values, ticks = grid[order], np.arange(len(order))
        if not is_discrete(feature):
            known = np.count_nonzero(~np.isnan(values))
            if known > 8:  # the last tick keeps clear of the missing value's
                ticks = np.r_[np.linspace(0, known, 6)[:-1].astype(int), len(order) - 1]
            if known < len(order):
                rule(known - 0.5, color="white", linewidth=2)
        canvas.name_ticks(
            axis, ticks, [shorten(_name(feature, v, wording), 30) for v in values[ticks]]
        )
        some = f" ({len(order)} of {len(grid):,} levels)" * (len(order) < len(grid))
        axis.set_label_text("\n".join(wrap(wording.names[place] + some, 260)), **canvas.plain())
    return ax
