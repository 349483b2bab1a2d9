"""A model's predictions over the plane of two features."""

from typing import Any

import numpy as np

from .. import checks
from ..data import Feature
from ..data.names import require
from ..description import FittedModel, describe
from ..description.prediction import predict_outputs
from ..docstrings import compose
from ..export.wording import Wording, shorten
from . import canvas
from .cards import INK, RAMP, class_colour, is_discrete, picture_wording
from .curves import ranked
from .scene import wrap
from .shared_docs import DRAWING

_MAX_POINTS = 2000


@compose(DRAWING)
def plot_boundary(
    model: FittedModel,
    X: Any,
    y: Any = None,
    *,
    features: Any = None,
    ax: Any = None,
    resolution: int = 300,
    feature_names: Any = None,
    class_names: Any = None,
) -> Any:
    """Colour the plane of two features by the model's prediction, with Matplotlib.

    The other features are held at their median or commonest level in `X`.

    Parameters
    ----------
    {model}
    X : path, Table, data frame or array
        Rows, as `predict` takes them. Those that have both features set the limits of numeric axes,
        and up to 2,000 of them are marked.
    y : str, array-like or None, default=None
        The rows' true values, or the name of their column in `X`, to colour the marks by.
    features : pair of str or int, or None, default=None
        The names or positions of the features on the x and y axes. None takes the two with the
        highest `feature_importances_`.
    {ax}
    resolution : int, default=300
        The number of cells along each axis, from 2 to 2,000.
    {feature_names, class_names}

    Returns
    -------
    matplotlib.axes.Axes
        The Axes drawn in. Its `figure.savefig` writes a file.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=2).fit(data, "species")
    >>> ax = sapwood.plot_boundary(tree, data, "species")
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('bill_length_mm', 'flipper_length_mm')
    """
    description = describe(model)
    wording = picture_wording(description, feature_names, class_names)
    pair, steps = _pair(model, features, wording), checks.integer("resolution", resolution, 2, 2000)
    data = None if y is None else description.labelled(X, y)
    encoded = description.encode(X) if data is None else data.columns
    columns = list(encoded.T if isinstance(encoded, np.ndarray) else encoded)
    kinds = wording.features
    known = [
        np.isfinite(c) & ((c >= 0) | (not f.levels)) for f, c in zip(kinds, columns, strict=True)
    ]
    rows = np.flatnonzero(known[pair[0]] & known[pair[1]])
    if not len(rows):
        raise ValueError("No row of X has a value for both features.")
    limits = [_limits(kinds[j], columns[j][rows]) for j in pair]
    grid = [_typical(f, c[k], steps**2) for f, c, k in zip(kinds, columns, known, strict=True)]
    cells = np.meshgrid(*(np.linspace(*ends, 2 * steps + 1)[1::2] for ends in limits))
    for j, cell in zip(pair, cells, strict=True):
        grid[j] = (cell.round() if is_discrete(kinds[j]) else cell).ravel().astype(grid[j].dtype)
    outputs = predict_outputs(description, grid, model.n_jobs)

    ax, rng = canvas.axes(ax, 7.5, 5.2), np.random.default_rng(0)
    rows = rng.permutation(rows)[:_MAX_POINTS]
    points = [
        columns[j][rows] + is_discrete(kinds[j]) * rng.uniform(-0.3, 0.3, len(rows)) for j in pair
    ]
    target = None if data is None else data.target[rows]
    if description.is_classifier:
        image, colours = _paint_classes(ax, outputs, description.decide(outputs), target, wording)
    else:
        image, colours = _paint_quantity(ax, outputs, target, wording)
    extent = (*limits[0], *limits[1])
    image = image.reshape(steps, steps, -1)
    ax.imshow(image, extent=extent, origin="lower", aspect="auto", interpolation="nearest")
    size = 22 if len(rows) < 500 else 9
    ax.scatter(*points, s=size, facecolors=colours, edgecolors=INK, linewidths=0.3)
    for axis, j, ends in zip((ax.xaxis, ax.yaxis), pair, limits, strict=True):
        axis.set_label_text("\n".join(wrap(wording.names[j], 240)), **canvas.plain())
        if kinds[j].kind != "number":
            _name_ticks(axis, kinds[j], ends, wording)
    if len(description.schema.used) > 2:
        ax.set_title("other features at their median or commonest level", fontsize="small")
    return ax


def _pair(model: FittedModel, features: Any, wording: Wording) -> list[int]:
    schema = model.description_.schema
    names = schema.names
    if len(schema.used) < 2:
        raise ValueError("plot_boundary needs a model with at least two features.")
    if features is None:
        return sorted(ranked(model.feature_importances_, wording, 2)[0].tolist())
    pair = [
        require([one], names, "named in features")[0]
        if isinstance(one, str)
        else checks.integer("features", one, 0, len(names) - 1)
        for one in (features if isinstance(features, list | tuple | np.ndarray) else ())
    ]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise checks.refuse("features", features, "two different names or positions")
    return pair


def _limits(feature: Feature, values: np.ndarray) -> tuple[float, float]:
    if is_discrete(feature):
        return -0.5, (len(feature.levels) or 2) - 0.5
    low, high = float(values.min()), float(values.max())
    margin = (high - low or abs(low) or 1) / 25
    return low - margin, high + margin


def _typical(feature: Feature, values: np.ndarray, count: int) -> np.ndarray:
    """A column that repeats the median or commonest level, or is missing if there is none."""
    if feature.kind == "category":
        value: Any = np.int32(np.bincount(values).argmax() if len(values) else -1)
    else:
        value = np.float64(np.sort(values)[len(values) // 2] if len(values) else np.nan)
    return np.broadcast_to(value, count)


def _paint_classes(
    ax: Any, outputs: np.ndarray, predicted: np.ndarray, target: Any, wording: Wording
) -> tuple[Any, Any]:
    from matplotlib.colors import to_rgba_array

    palette = to_rgba_array([*map(class_colour, range(len(wording.classes))), "white"])
    image = 1 - (1 - palette[predicted]) * 0.4 * outputs.max(axis=1, keepdims=True)
    codes = np.union1d(predicted, predicted if target is None else target[target >= 0])[:20]
    canvas.legend(ax, [(wording.classes[code], palette[code]) for code in codes])
    return image, "white" if target is None else palette.take(target, axis=0)


def _paint_quantity(ax: Any, outputs: np.ndarray, target: Any, wording: Wording) -> tuple[Any, Any]:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap

    scale = ScalarMappable(cmap=LinearSegmentedColormap.from_list("sapwood", RAMP))
    values = outputs if target is None else np.append(outputs, target)
    scale.set_clim(values.min(), values.max())
    ax.figure.colorbar(scale, ax=ax).set_label(wording.target or "prediction", **canvas.plain())
    return scale.to_rgba(outputs[:, 0]), "white" if target is None else scale.to_rgba(target)


def _name_ticks(axis: Any, feature: Feature, ends: tuple[float, float], wording: Wording) -> None:
    if is_discrete(feature):
        count = round(ends[1] + 0.5)
        ticks: Any = np.arange(0, count, 1 + count // 16)
    else:
        ticks = np.linspace(*ends, 11)[1::2]
        ticks = np.unique(ticks.round()) if ends[1] - ends[0] > 5 else ticks
    canvas.name_ticks(axis, ticks, [shorten(wording.label(feature.decode(t)), 22) for t in ticks])
