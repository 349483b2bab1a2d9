"""The report: one HTML page about a model, which works offline."""

import json
import os
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from ...data import LabelledData
from ...description import Description, FittedModel, describe
from ...docstrings import compose
from ...export.wording import Wording, plural
from ...messages import message
from ...writing import replacing
from ..cards import picture_wording
from ..shared_docs import DRAWING
from . import overview
from .error_curve import ErrorChart, in_target_units
from .explanations import explanation_sections
from .markup import Html, join, tag
from .overlap import judge_overlap
from .performance import performance_sections
from .stops import Stops

_FEWEST_ROWS = 20  # of `data`
_LISTED_LEVELS = 4  # in a rule, until its reader asks for all
_SCRIPTS = ("routing.js", "zoom.js", "tree.js")


@compose(DRAWING)
def report(
    model: FittedModel,
    path: "str | os.PathLike[str]",
    data: Any = None,
    *,
    y: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
    title: str | None = None,
    feature_names: Any = None,
    class_names: Any = None,
) -> None:
    """Write one HTML page about a model, which works offline.

    It has the model's held-out scores, its error curve, and each column's importance and
    direction. For a single tree it has a drawing, every leaf's rule, a form that follows a case to
    its leaf, and a slider that moves along the pruning sequence.

    Parameters
    ----------
    {model}
    path : str or path-like
        The file to write. An earlier file there stays whole until this one is.
    data : path, Table, data frame, array or None, default=None
        At least 20 rows with their true values, best ones that the model has not seen. The page
        then adds their scores, a confusion matrix or residuals, calibration, SHAP values and
        effects. It holds only summaries of 5 rows or more, never a row.
    y : str, array-like or None, default=None
        The true values, or the name of their column in `data`. None takes the column that the
        model was fitted to.
    sample_weight : str, array-like or None, default=None
        The weights of the rows of `data`, or the name of their column.
    exposure : str, array-like or None, default=None
        For a model of rates, the rows' exposures or their column. None takes the column that had
        them in training.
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
    names = description, feature_names, class_names
    wording, rows = Wording(*names), _rows(description, data, y, sample_weight, exposure)
    tree_data = None
    if training.sizing is None:
        top = [overview.ensemble_scores(model)]
        if (curve := training.curve) is not None:
            top.append(ErrorChart(in_target_units(curve), len(curve.sizes)).section())
    else:
        stops = Stops(description, training.sizing)
        top = [_tree_scores(stops), stops.chart.section()]
        brief = Wording(*names, max_levels=_LISTED_LEVELS)
        tree_data = stops.data(picture_wording(*names), wording, brief)
    first = tag("div", overview.facts(model, wording), top[0])
    body = [tag("div", first, *top[1:], class_="pair")]
    if rows is not None:
        verdict = judge_overlap(
            description, rows.columns, overview.training_rows(model), model.n_jobs
        )
        found = performance_sections(description, rows, verdict, wording, model.n_jobs)
        body += [tag("div", *found, class_="pair trio")]
        body += explanation_sections(description, rows, wording, model.n_jobs)
    body.append(overview.columns(model, wording))
    if tree_data is not None:
        body.append(_tree_part(tree_data))
    links = {"performance": "Scores", "shap": "SHAP", "effects": "Effects"} if rows else {}
    links |= {"bars": "Columns"}
    links |= {"tree": "Tree", "case": "Follow a case", "listing": "Rules"} if tree_data else {}
    if len(links) > 1:
        body.insert(0, tag("nav", *(tag("a", text, href=f"#{to}") for to, text in links.items())))
    target = description.schema.target
    page = Template(_asset("page.html")).substitute(
        title=escape(title or (f"Predicting {target}" if target else "Model report")),
        style=_asset("page.css"),
        body=join(body),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="xmlcharrefreplace"))


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _rows(model: Description, data: Any, y: Any, weight: Any, exposure: Any) -> LabelledData | None:
    """Those of `data` that have a target and some weight."""
    if data is None:
        if any(one is not None for one in (y, weight, exposure)):
            raise ValueError("y, sample_weight and exposure describe data, which was not given.")
        return None
    if y is None and (y := model.schema.target) is None:
        raise ValueError("The model does not know its target's name; give the true values as y.")
    rows = model.labelled(data, y, weight, exposure)
    if rows.weight is not None and not rows.weight.all():
        rows = rows.part(np.flatnonzero(rows.weight))
    if len(rows.target) < _FEWEST_ROWS:
        text = "The data have {} to score. A report needs {}, so that no figure gives a row away."
        raise ValueError(message(text, plural(len(rows.target), "row"), _FEWEST_ROWS))
    return rows


def _tree_scores(stops: Stops) -> Html:
    if scores := stops.scores(stops.own.n_leaves):
        how = "In cross-validation: each row is predicted by a tree of this size that never saw it."
    elif stops.sizing.cv_results is None:
        how = f"Fit a {stops.model.name.removesuffix('CV')}CV"
    else:
        how = "Prune it to a size that cross-validation compared"
    return overview.own_scores(scores, how)


def _tree_part(data: dict[str, Any]) -> Html:
    text = json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")
    script = "".join(map(_asset, _SCRIPTS))
    return Html(Template(_asset("tree.html")).substitute(data=text, script=script))
