"""`sapwood fit`."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import click

from ..data import read_table, suggests_classes, training_data
from ..data.notices import counted
from ..data.table import position_of
from ..estimators.boosting import validation_rows
from ..storage import save
from ..tree.plan import INFORMATION_CRITERIA
from . import flags, scores, summary, terminal
from .choice import TASKS, choose_family, class_weights, make_estimator, task_of_flags
from .files import check_output, data_argument, keeping_clean

_CHEAP_CELLS = 500_000  # up to here, ten more trees for a held-out score go unnoticed


@click.command()
@data_argument
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("-o", "--output", metavar="MODEL", help="Save the model here.")
@click.option(
    "--model",
    type=click.Choice(["tree", "forest", "boosting"]),
    default="tree",
    help="One tree by default.",
)
@click.option(
    "--task",
    type=click.Choice(TASKS[::-1]),
    help="By default the loss, criterion or scoring decides, or else the target.",
)
@click.option(
    "--size",
    type=click.Choice(["cv", *INFORMATION_CRITERIA, "none"]),
    help="How a tree's size is chosen; cv by default.",
)
@click.option("--weights", metavar="COLUMN", help="The column of the rows' weights.")
@click.option("--groups", metavar="COLUMN", help="Rows with one value here are held out together.")
@flags.options(flags.READ_OPTIONS | flags.PARAMETERS)
def fit(
    data: str,
    target: str,
    output: str | None,
    model: str,
    task: str | None,
    size: str | None,
    weights: str | None,
    groups: str | None,
    **_: Any,
) -> None:
    """Fit a model to a CSV, TSV or Parquet file."""
    params = flags.given(flags.PARAMETERS)
    family = choose_family(model, size, groups, params)
    task = task_of_flags(task, params)
    options = flags.given(flags.READ_OPTIONS)
    _check_roles(options.get("drop", ()), target=target, weights=weights, groups=groups)
    if output is not None:
        check_output(output, data=data)
    click.get_current_context().with_resource(keeping_clean(output))
    flags.cap_reading_threads(params.get("n_jobs"))
    table = read_table(data, target=target, **options)
    for role, name in {"--target": target, "--weights": weights, "--groups": groups}.items():
        if name is not None:
            position_of(table, name, role)

    chosen = task or TASKS[suggests_classes(table, target)]
    estimator: Any = make_estimator(family, chosen, params)
    typed = partial(training_data, table, target, weights, groups, classify=chosen != "regression")
    if "=" in str(params.get("class_weight")) and (classes := typed().classes) is not None:
        estimator.class_weight = class_weights(params["class_weight"], classes)
    hint = " If its values are labels, add --task classification."
    with suppress(BrokenPipeError):  # the model is saved even if nobody reads this
        terminal.say(
            f"Read {counted(len(table), 'row')} and {counted(len(table.names), 'column')} "
            f"from {terminal.one_line(data)}.",
            f"Task: {chosen} of {terminal.name(target)}."
            + hint * (task is None and chosen == "regression"),
        )

    table.reused = family != "tree" or len(table) * len(table.names) <= _CHEAP_CELLS
    estimator.verbose = terminal.shows_progress()
    estimator.fit(table, target, weights, *([] if groups is None else [groups]))
    estimator.verbose = False
    ic = size if size in INFORMATION_CRITERIA else None
    fitted = estimator.prune(ic=ic) if ic else estimator
    if output is not None:
        save(fitted, output)

    if family == "tree":
        score = scores.cross_validated(fitted, typed(), ic) if table.reused else None
        lines = summary.of_tree(fitted, size, score)
    elif family == "boosting":
        held = None if fitted.n_iter_no_change is None else validation_rows(fitted, typed())
        lines = summary.of_boosting(fitted, scores.of_rows(fitted, held) if held else None)
    else:
        lines = summary.of_forest(fitted) if family == "forest" else summary.of_sized_tree(fitted)
    ending = "Not saved; add -o MODEL to keep it." if output is None else f"Saved to {output}."
    terminal.say(
        *summary.of_columns(fitted, guessed=task is None), "", *lines, "", terminal.one_line(ending)
    )


def _check_roles(dropped: Sequence[str], **columns: str | None) -> None:
    """A column has one role."""
    taken = dict.fromkeys(dropped, "drop")
    for role, name in columns.items():
        if name is not None and (first := taken.setdefault(name, role)) != role:
            raise click.UsageError(f"--{role} and --{first} name the same column, {name!r}.")
