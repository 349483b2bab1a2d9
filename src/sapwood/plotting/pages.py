"""HTML: the report, and a tree in a notebook. Users' text is escaped wherever it goes in."""

import json
import math
import os
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from ..description import Description, FittedModel, Sizing, describe
from ..docstrings import compose
from ..export.rules import LeafRule, rules_for
from ..export.selection import one_tree, view
from ..export.shares import shares_of, statistic
from ..export.terms import terms
from ..export.wording import Wording, percent, plural, rounded
from ..tree.structure import Tree
from ..writing import replacing
from .cards import BLUE, ORANGE, picture_wording
from .chart import HEIGHT, WIDTH, Chart
from .curves import Subtrees, ranked
from .drawing import MAX_LEAVES, draw
from .shared_docs import DRAWING

_MAX_STEPS, _MAX_RULES, _MAX_FEATURES = 60, 50, 10


def notebook_html(model: FittedModel) -> str:
    description = describe(model)
    drawing = _drawing(one_tree(description, None), picture_wording(description), 16)
    return (
        f'<div><code>{escape(repr(model))}</code><div style="overflow-x:auto">{drawing}</div></div>'
    )


@compose(DRAWING)
def report(
    model: FittedModel,
    path: "str | os.PathLike[str]",
    *,
    title: str | None = None,
    feature_names: Any = None,
    class_names: Any = None,
) -> None:
    """Write one HTML page about a model, which works offline.

    It has the importances and the error curve, which a forest has only with `oob_score=True`. For
    a single tree, a slider moves along the pruning sequence, and the drawing and the rules follow.

    Parameters
    ----------
    {model}
    path : str or path-like
        The file to write. An earlier file there stays whole until this one is.
    title : str or None, default=None
        The page's heading. None gives "Predicting" and the target's name or, if the target has no
        name, "Model report".
    {feature_names, class_names}

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifierCV().fit(data, "species")
    >>> sapwood.report(tree, "penguins.html")
    >>> from pathlib import Path
    >>> "Predicting species" in Path("penguins.html").read_text("utf-8")
    True
    """
    description, training = describe(model), model.training_
    wording = picture_wording(description, feature_names, class_names)
    facts = [description.name, plural(len(description.schema.used), "feature")]
    if training.sizing is not None:
        (tree,) = description.trees
        facts.append(plural(int(tree.leaf_rows.sum()), "training row"))
        facts.append(plural(tree.n_leaves, "leaf", "leaves"))
        precise = Wording(description, feature_names, class_names, max_levels=12, digits=8)
        chart, data = _steps(description, training.sizing, wording, precise)
    else:
        facts.append(plural(len(description.trees), "tree"))
        chart, data = "<h2>Error</h2><p>Fit with oob_score=True to see the error curve.</p>", None
        if (curve := training.curve) is not None:
            chart = _chart_html(Chart(curve, len(curve.sizes)), None)
    facts += terms(description, wording)
    folder, target = Path(__file__).parent, description.schema.target
    page = Template((folder / "report.html").read_text("utf-8")).substitute(
        title=escape(title or (f"Predicting {target}" if target else "Model report")),
        facts=escape(" · ".join(facts)),
        chart=chart,
        importances=_importances(model.feature_importances_, wording),
        hidden="hidden" if data is None else "",
        data=json.dumps(data, allow_nan=False).replace("<", "\\u003c"),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="xmlcharrefreplace"))


def _drawing(tree: Tree, wording: Wording, most: int) -> str:
    description = f"A tree of {plural(tree.n_leaves, 'leaf', 'leaves')}"
    return draw(view(tree, None, most), wording).svg(description)


def _chart_html(chart: Chart, chosen: int | None) -> str:
    name = f"{chart.curve.loss[0].upper()}{chart.curve.loss[1:]} by number of {chart.curve.unit}"
    marks = "".join(
        f'<circle r="5" fill="{colour}" visibility="hidden"/>' for colour in (BLUE, ORANGE)
    )
    return (
        f'<h2>{escape(name)}</h2><div id="chart">{chart.scene(chosen).svg(name)}'
        f'<svg id="marks" viewBox="0 0 {WIDTH} {HEIGHT}" stroke="#fff">{marks}</svg></div>'
    )


def _importances(values: np.ndarray, wording: Wording) -> str:
    order, names = ranked(values, wording, _MAX_FEATURES)
    rows = [
        f'<span>{escape(name)}</span><i style="width:{value / (values.max() or 1):.1%}"></i>'
        f"<span>{escape(percent(value))}</span>"
        for name, value in zip(names, values[order], strict=True)
    ]
    rest = len(values) - len(order)
    return f'<div id="bars">{"".join(rows)}</div>' + f"<p>and {rest:,} more</p>" * (rest > 0)


def _rule_row(rule: LeafRule, label: str, share: str) -> str:
    tests = " <b>and</b> ".join(f"<span>{escape(text)}</span>" for text in rule.conditions)
    sure = f" <small>{escape(share)}</small>" if share else ""
    return (
        f"<tr><td>{escape(label)}{sure}<td>{rule.rows:,}<td>{escape(percent(rule.share))}"
        f"<td>{tests or 'always'}"
    )


def _steps(
    model: Description, sizing: Sizing, wording: Wording, precise: Wording
) -> tuple[str, dict[str, Any]]:
    """The chart, and what each stop of the slider shows. The model's own tree is always a stop."""
    subtrees, own = Subtrees(model, sizing), model.trees[0].scratch()
    curve = subtrees.curve()
    chart = Chart(curve, max(curve.sizes[-1], own.n_leaves))
    places = {int(curve.sizes[place]): place for place in curve.spaced(_MAX_STEPS)}
    places[own.n_leaves] = min(np.searchsorted(curve.sizes, own.n_leaves), len(curve.sizes) - 1)
    rows: dict[str, int] = {}  # most rules are the same at many stops
    steps = []
    for size, place in sorted(places.items()):
        tree, held_out = subtrees.tree(place), math.nan
        if size == own.n_leaves and tree.nodes.tobytes() != own.nodes.tobytes():
            tree = own  # it is not on the sequence, so it was not cross-validated
        elif curve.held_out is not None:
            held_out = curve.held_out[place]
        figures, training = [], math.nan
        if (losses := subtrees.losses(tree)) is not None:
            training = losses[~tree.is_split].sum()
            figures.append(f"{rounded(training, 3)} in training")
        if curve.errors is not None and math.isfinite(held_out):
            error = rounded(curve.errors[place], 2)
            figures.append(f"{rounded(held_out, 3)} ± {error} in cross-validation")
        scores = f"{curve.loss}: {', '.join(figures) or 'not measured'}"
        leaves = np.flatnonzero(~tree.is_split)
        leaves = np.sort(
            leaves[np.argsort(-tree.n_node_samples[leaves], kind="stable")[:_MAX_RULES]]
        )
        rules = rules_for(model, tree, leaves, precise, surrogates=False)
        if tree.is_regression:
            shares = ["" if (name := statistic(tree, model)) == "mean" else name] * len(leaves)
        else:
            shares = shares_of(tree, leaves, model).texts()
        listed = map(_rule_row, rules, wording.predictions(tree, leaves), shares)
        drawn = f"The {MAX_LEAVES - 1} splits that matter most. Dashed boxes split further."
        ruled = f"The {_MAX_RULES} leaves with the most rows. " * (size > _MAX_RULES)
        ruled += "Surrogates, which come first for missing values, are left out." * bool(
            len(tree.surrogates)
        )
        steps.append(
            {
                "size": plural(size, "leaf", "leaves"),
                "scores": scores,
                "x": chart.x(size),
                "y": [chart.y(y) if math.isfinite(y) else None for y in (training, held_out)],
                "drawing": _drawing(tree, wording, MAX_LEAVES),
                "rules": [rows.setdefault(row, len(rows)) for row in listed],
                "drawn": drawn * (size > MAX_LEAVES),
                "ruled": ruled,
            }
        )
    data = {"steps": steps, "rules": list(rows), "fitted": sorted(places).index(own.n_leaves)}
    return _chart_html(chart, own.n_leaves), data
