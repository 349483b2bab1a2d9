"""Plots of SHAP values: every row's, or how one row's add up."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import checks
from ..data import Feature
from ..description import FittedModel, describe
from ..description.metrics import figure
from ..docstrings import compose
from ..export.wording import Wording, plural, printable, shorten
from ..inspection.shap import ShapValues, shap_of_columns
from ..tree.prediction import count_rows
from . import canvas
from .cards import BLUE, GREEN, INK, LINE, ORANGE, class_colour, class_place, picture_wording
from .curves import ranked
from .effects import MISSING
from .scene import wrap
from .shared_docs import DRAWING

_MOST_POINTS, _MOST_CLASSES = 2000, 8


@compose(DRAWING)
def plot_shap(
    model: FittedModel,
    X: Any,
    *,
    row: int | None = None,
    of_class: Any = None,
    max_features: int = 12,
    ax: Any = None,
    feature_names: Any = None,
    class_names: Any = None,
) -> Any:
    """Plot which columns move a model's predictions, or one row's, with Matplotlib.

    The overall picture has a dot for each row and column, at its SHAP value and coloured by the
    column's value. For three or more classes it has bars of the mean size for each class, unless
    one is chosen. One row's picture steps from the base value to the row's output.

    Parameters
    ----------
    {model}
    X : path, Table, data frame, array or ShapValues
        The rows, as `predict` takes them; of over 2,000, that many are drawn at random. Or what
        `shap_values` gave for this model, as with a `background`.
    row : int or None, default=None
        The position of the one row to explain. None gives the overall picture.
    of_class : label or None, default=None
        The class to explain. None takes the second of two, and for one row of more classes the
        class with the highest output.
    max_features : int, default=12
        The most columns. For one row, the others are added up in one more bar.
    {ax, feature_names, class_names}

    Returns
    -------
    matplotlib.axes.Axes
        The Axes drawn in. Its `figure.savefig` writes a file.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeRegressor(max_depth=1).fit(data, "body_mass_g")
    >>> ax = sapwood.plot_shap(tree, data, row=0)
    >>> ax.get_yticklabels()[0].get_text()
    'species = Adelie'
    """
    description = describe(model)
    wording = picture_wording(description, feature_names, class_names)
    most, code = checks.integer("max_features", max_features, 1), class_place(description, of_class)
    found, total = _explained(model, X, row)
    values = found.values.reshape(len(found.data), len(wording.names), -1)
    bases = found.base_values.reshape(len(values), -1)[0]
    if values.shape[2] > 1 and code is None and row is None:
        return _class_bars(ax, np.abs(values).mean(axis=0), most, wording)
    if values.shape[2] > 1:
        code = int((bases + values[0].sum(axis=0)).argmax()) if code is None else code
        values, base = values[..., code], bases[code]
    elif code == 0 and description.n_outputs == 2:
        values, base = -values[..., 0], (not description.link.log_odds) - bases[0]
    else:
        values, base = values[..., 0], bases[0]
    name = output_name(found, wording, code)
    if row is not None:
        return _waterfall(ax, values[0], found.data[0], base, name, most, wording)
    ax = _swarm(ax, values, found.data, most, wording)
    some = f"\n({len(values):,} of {total:,} rows)" * (len(values) < total)
    ax.set_xlabel("\n".join(wrap(f"SHAP value: change in {name}", 340)) + some, **canvas.plain())
    return ax


def output_name(found: ShapValues, wording: Wording, code: int | None = None) -> str:
    """Such as "log odds of yes", for that class or else the last, under the user's name for it."""
    if (classes := wording.model.classes) is None:
        return printable(found.output_names[0])
    kind = found.output_names[-1].removesuffix(str(classes[-1]))
    return kind + wording.classes[-1 if code is None else code]


def _explained(model: FittedModel, X: Any, row: int | None) -> tuple[ShapValues, int]:
    """The values of the rows to draw, and the number of all rows."""
    description = model.description_
    given = isinstance(X, ShapValues)
    if given and (X.interactions or X.features != description.schema.features):
        raise ValueError("X must be what shap_values gave for this model, without interactions.")
    columns = X.data if given else description.encode(X)
    if not (n := count_rows(columns)):
        raise ValueError("X has no rows.")
    if row is None:
        rows = np.sort(np.random.default_rng(0).choice(n, min(n, _MOST_POINTS), replace=False))
    else:
        rows = np.array([checks.integer("row", row, -n, n - 1) % n])
    if given:
        parts = {name: getattr(X, name)[rows] for name in ("values", "base_values", "data")}
        return replace(X, **parts), n
    part = columns[rows] if isinstance(columns, np.ndarray) else [one[rows] for one in columns]
    return shap_of_columns(description, part, model.n_jobs), n


def _bars_axes(ax: Any, names: list[str], extra: float = 0) -> Any:
    ax = canvas.axes(ax, 5.6 + extra + 0.08 * max(map(len, names)), 1.7 + 0.32 * len(names))
    ax.set_yticks(np.arange(len(names)), names, **canvas.plain())
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=5)
    return ax


def _class_bars(ax: Any, sizes: np.ndarray, most: int, wording: Wording) -> Any:
    order, names = ranked(sizes.sum(axis=1), wording, most)
    codes = np.sort(np.argsort(-sizes.sum(axis=0), kind="stable")[:_MOST_CLASSES]).tolist()
    parts = [(wording.classes[k], class_colour(k), sizes[order, k]) for k in codes]
    if len(codes) < sizes.shape[1]:
        parts.append(("other classes", LINE, np.delete(sizes, codes, axis=1)[order].sum(axis=1)))
    ax, left = _bars_axes(ax, names, 1), np.zeros(len(order))
    for _, colour, widths in parts:
        ax.barh(np.arange(len(order)), widths, 0.7, left, color=colour)
        left = left + widths
    canvas.legend(ax, [part[:2] for part in parts])
    ax.set_xlabel("mean size of the SHAP values")
    return ax


def _swarm(ax: Any, values: np.ndarray, data: np.ndarray, most: int, wording: Wording) -> Any:
    from matplotlib.colors import LinearSegmentedColormap, to_rgba

    order, names = ranked(np.abs(values).mean(axis=0), wording, most)
    ax, rng = _bars_axes(ax, names, 1), np.random.default_rng(0)
    ramp = LinearSegmentedColormap.from_list("sapwood", [BLUE, "#b9a6c9", ORANGE])
    keys = {"low value": BLUE, "high value": ORANGE}
    ax.axvline(0, color=LINE, linewidth=1, zorder=0)
    for place, j in enumerate(order):
        column, missing = data[:, j], np.isnan(data[:, j])
        if wording.features[j].kind == "category":
            keys["a category"], colours = GREEN, np.tile(to_rgba(GREEN), (len(column), 1))
        else:  # by rank, so that outliers do not take the whole ramp
            known = np.sort(column[~missing])
            ranks = known.searchsorted(column, "left") + known.searchsorted(column, "right")
            low, high = (ranks[~missing].min(), ranks[~missing].max()) if len(known) else (0, 0)
            colours = np.array(ramp((ranks - low) / (high - low or 1)))
        if missing.any():
            keys["missing"], colours[missing] = INK, to_rgba(INK)
        slots = ((values[:, j] - values.min()) / (np.ptp(values) or 1) * 80).astype(int)
        crowd = np.bincount(slots)
        spread = 0.38 * np.sqrt(crowd[slots] / crowd.max()) * rng.uniform(-1, 1, len(slots))
        ax.scatter(values[:, j], place + spread, 9, colours, linewidths=0, alpha=0.8)
    canvas.legend(ax, list(keys.items()))
    return ax


def _value(feature: Feature, number: float, wording: Wording) -> str:
    if np.isnan(number):
        return MISSING
    if feature.kind == "number":
        return wording.number(float(number))
    return shorten(wording.label(feature.decode(number)), 30)


def _waterfall(
    ax: Any, values: Any, cells: Any, base: float, name: str, most: int, wording: Wording
) -> Any:
    order, names = ranked(np.abs(values), wording, min(most, max(int(np.count_nonzero(values)), 1)))
    names = [
        f"{name} = {_value(wording.features[j], cells[j], wording)}"
        for j, name in zip(order, names, strict=True)
    ]
    steps, rest = values[order], np.delete(values, order)
    if rest.any():
        steps = np.append(steps, rest.sum())
        names.append(plural(int(np.count_nonzero(rest)), "other column"))
    ends = base + np.cumsum(steps[::-1])[::-1]  # from the bottom up, so the output is at the top
    ax = _bars_axes(ax, names)
    colours = np.where(steps > 0, ORANGE, BLUE)
    ax.barh(np.arange(len(steps)), steps, 0.7, ends - steps, color=colours)
    for place, (step, end) in enumerate(zip(steps.tolist(), ends.tolist(), strict=True)):
        text = ("−" if step < 0 else "+") + figure(abs(step))
        box = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
        offset = {"xytext": (4, 0), "textcoords": "offset points", "bbox": box}
        ax.annotate(text, (max(end, end - step), place), va="center", size="small", **offset)
    ax.axvline(base, color=LINE, linewidth=1, zorder=0)
    ax.axvline(ends[0], color=INK, linestyle=":", linewidth=1, zorder=0)
    low, high = min(base, ends.min()), max(base, ends.max())
    span = high - low or abs(high) or 1
    ax.set_xlim(low - span / 20, high + span / 4)
    ax.set_title(f"from {figure(base)} on average to {figure(ends[0])} for this row", size="medium")
    ax.set_xlabel("\n".join(wrap(name, 300)), **canvas.plain())
    return ax
