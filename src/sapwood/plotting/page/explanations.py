"""What moves the predictions for the user's rows: SHAP values and effects, in summary only."""

from dataclasses import replace

import numpy as np

from ...data import LabelledData
from ...description import Description
from ...description.metrics import figure
from ...export.wording import Wording, plural
from ...inspection.dependence import dependence_of_columns
from ...inspection.shap import ShapValues, shap_of_columns
from ..cards import BLUE, class_colour, is_discrete
from ..contributions import output_name
from ..effects import effect_names
from .chart import Axis, Chart
from .groups import FEWEST_ROWS, common_values, groups_of, round_numbers, value_name
from .markup import Html, bar, legend, note, section, table, tag

_FEWEST_SAMPLED, _MOST_SAMPLED = 200, 2000
_VISITS = 2 * 10**8  # of a row to a leaf, for each output: what SHAP values may cost
_COLUMNS, _EFFECTS, _LEVELS, _CLASSES = 10, 6, 12, 6


def explanation_sections(
    model: Description, rows: LabelledData, wording: Wording, n_jobs: int | None
) -> list[Html]:
    """Large tables are sampled, and so are the trees of a very large forest."""
    n, trees = len(rows.target), len(model.trees)
    cost = sum(tree.leaf_values.size for tree in model.trees)
    size = min(n, max(_FEWEST_SAMPLED, min(_MOST_SAMPLED, _VISITS // cost)))
    sample = rows.part(np.sort(np.random.default_rng(0).choice(n, size, replace=False)))
    source = f"From a random {size:,} of the {n:,} rows" if size < n else f"From all {n:,} rows"
    part, of_trees = model, ""
    if model.aggregation != "sum" and (kept := max(10, trees * _VISITS // (cost * size))) < trees:
        part = replace(model, trees=model.trees[:kept])
        of_trees = f", and {kept:,} of the {plural(trees, 'tree')}"
    shap = shap_of_columns(part, sample.columns, n_jobs)
    values = shap.values.reshape(size, len(wording.names), -1)
    outputs = np.sort(np.argsort(-model.constant, kind="stable")[:_CLASSES])
    outputs = outputs if values.shape[2] > 1 else np.zeros(1, int)
    sizes = np.average(np.abs(values), axis=0, weights=sample.weight)
    classes = f"For the {len(outputs)} commonest classes." * (len(outputs) < values.shape[2])
    tables = [
        _shap_table(shap, values[..., k], sizes[:, k], sample.weight, wording, k) for k in outputs
    ]
    how = note(
        "A SHAP value is how far a column moves one row's prediction from the average.",
        f"{source}{of_trees}.",
        classes,
    )
    top = _largest(sizes.sum(axis=1), _EFFECTS)
    return [
        section("shap", "What moves the predictions (SHAP)", how, *tables),
        section(
            "effects",
            "Effects (partial dependence)",
            note(
                "The mean prediction if every row had that value, and its other columns stayed.",
                f"{source}.",
                f"Extreme values are left out, and all but the {_LEVELS} commonest levels.",
                classes,
            ),
            *_effects(model, sample, shap.data, top, outputs, wording, n_jobs),
        ),
    ]


def _largest(sizes: np.ndarray, most: int) -> list[int]:
    return [j for j in np.argsort(-sizes, kind="stable")[:most].tolist() if sizes[j] > 0]


def _shap_table(
    shap: ShapValues,
    values: np.ndarray,
    sizes: np.ndarray,
    weight: np.ndarray | None,
    wording: Wording,
    output: int,
) -> Html:
    rows, several = [], len(shap.output_names) > 1
    weight = np.ones(len(values)) if weight is None else weight
    for j in _largest(sizes, _COLUMNS // (1 + several)):
        means = [
            (
                np.average(values[flags, j], weights=weight[flags]),
                name,
            )
            for name, flags in groups_of(wording.features[j], shap.data[:, j], wording).items()
        ]
        ends = [
            tag("span", tag("b", mark + figure(abs(mean))), f" if {name}")
            if sign * mean > 0
            else "–"
            for sign, mark, (mean, name) in (
                (-1, "−", min(means, default=(0, ""))),
                (1, "+", max(means, default=(0, ""))),
            )
        ]
        rows.append((wording.names[j], bar(sizes[j] / sizes.max(), figure(sizes[j])), *ends))
    head = "Column", "Mean size", "Lowers most, on average", "Raises most, on average"
    name = output_name(shap, wording, output if several else None)
    return tag("div", tag("h3", f"Change in {name}"), table(head, rows, "ranked"))


def _effects(
    model: Description,
    sample: LabelledData,
    data: np.ndarray,
    places: list[int],
    outputs: np.ndarray,
    wording: Wording,
    n_jobs: int | None,
) -> list[Html]:
    """All share one scale, so that they can be compared."""
    found = {}
    for j in places:
        values = data[:, j]
        grid = common_values(values, _LEVELS)
        if not is_discrete(wording.features[j]) and len(np.unique(values)) > _LEVELS:
            grid = round_numbers(values, 25, 0.05)
        grid = np.append(grid, [np.nan] * int(np.isnan(values).sum() >= FEWEST_ROWS))
        if len(grid) > 1:
            effect = dependence_of_columns(
                model, sample.columns, [j], weight=sample.weight, grids={j: grid}, n_jobs=n_jobs
            )
            found[j] = grid, effect.average[outputs]
    if not found:
        return [note("No column that matters has enough rows at different values.")]
    every = np.hstack([means for _, means in found.values()])
    margin = np.ptp(every) / 20
    scale = Axis.over(every.min() - margin, every.max() + margin)
    colours = [BLUE] if len(outputs) == 1 else list(map(class_colour, outputs.tolist()))
    names = [effect_names(wording)[k] for k in outputs]
    panels = []
    for j, (grid, means) in found.items():
        listed = is_discrete(wording.features[j]) or np.isfinite(grid).sum() < 3
        parts = (_by_level if listed else _by_value)(j, grid, means, scale, colours, wording)
        panels.append(tag("figure", tag("h3", wording.names[j]), *parts))
    return [legend(zip(names, colours, strict=True)), tag("div", *panels, class_="panels")]


def _by_level(
    j: int, grid: np.ndarray, means: np.ndarray, scale: Axis, colours: list[str], wording: Wording
) -> list[Html]:
    feature, rows = wording.features[j], []
    order = np.argsort(-means[0], kind="stable") if feature.kind == "category" else range(len(grid))
    for place in order:
        dots = (
            tag("i", style=f"left:{scale.share(mean):.1%};border-color:{colour}")
            for mean, colour in zip(means[:, place], colours, strict=True)
        )
        rows.append(
            tag(
                "tr",
                tag("th", value_name(feature, grid[place], wording), scope="row"),
                tag("td", tag("span", *dots, class_="track")),
                tag("td", _figures(means[:, place])),
            )
        )
    return [tag("table", *rows, class_="levels")]


def _figures(means: np.ndarray) -> str:
    return figure(means[0]) if len(means) == 1 else " / ".join(f"{mean:.2f}" for mean in means)


def _by_value(
    j: int, grid: np.ndarray, means: np.ndarray, scale: Axis, colours: list[str], wording: Wording
) -> list[Html]:
    feature, known = wording.features[j], np.isfinite(grid)
    xs = grid[known]
    across = Axis.over(xs[0], xs[-1], least_step=float((xs % 1 == 0).all()))
    if feature.kind != "number":
        ticks = xs[[0, -1]] if feature.kind != "date" or len(xs) < 5 else xs[[0, len(xs) // 2, -1]]
        across = Axis(xs[0], xs[-1], [(x, value_name(feature, x, wording)) for x in ticks])
    chart = Chart(across, scale)
    for line, colour in zip(means, colours, strict=True):
        chart.line(xs, line[known], colour)
    parts = [chart.html(f"The effect of {wording.names[j]}")]
    return parts if known.all() else [*parts, note(f"If it is missing: {_figures(means[:, -1])}")]
