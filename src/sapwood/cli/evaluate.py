"""`sapwood evaluate`."""

from typing import Any

import click
import numpy as np

from ..data.bounding import within_bound
from ..data.notices import counted
from ..description import metrics
from ..description.metrics import figure
from . import flags, terminal
from .files import applying_options, data_argument, load_model, model_argument, read_labelled


@click.command()
@model_argument
@data_argument
@click.option("--target", metavar="COLUMN", help="The true values; by default as in training.")
@click.option("--weights", metavar="COLUMN", help="The column of the rows' weights.")
@click.option(
    "--exposure", metavar="COLUMN", help="For a model of rates; by default as in training."
)
@applying_options
@flags.options({"memory": str})
def evaluate(
    model_path: str,
    data: str,
    target: str | None,
    weights: str | None,
    exposure: str | None,
    n_jobs: Any,
    **_: Any,
) -> None:
    """Score a model, beside a constant prediction, on a file that holds the true values."""
    model = load_model(model_path, n_jobs)
    table, target, exposure = read_labelled(model, data, target, weights, exposure)
    click.get_current_context().with_resource(within_bound(table))
    description = model.description_
    rows = description.labelled(table, target, weights, exposure)
    (scores, constant), outputs = metrics.evaluate(description, rows, n_jobs)
    figures = [[name, figure(scores[name]), figure(constant[name])] for name in scores]
    lines = [
        f"Scored {counted(len(rows.target), 'row')} of {terminal.one_line(data)}.",
        *terminal.table([["", "model", "constant"], *figures], left=[0]),
    ]
    if description.is_classifier and outputs is not None:
        counts = metrics.confusion(description, outputs, rows.target)
        lines += ["", *_confusion_table(model.classes_, counts)]
    terminal.say(*lines)


def _confusion_table(classes: np.ndarray, counts: np.ndarray) -> list[str]:
    names = [terminal.name(label) for label in classes]
    rows = [
        [name, *(f"{count:,}" for count in row)]
        for name, row in zip([*names, "(other)"], counts.tolist(), strict=True)
    ]
    shown = rows if counts[-1].any() else rows[:-1]
    return terminal.table([["true \\ predicted", *names], *shown], left=[0])
