"""`sapwood fit`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import click

from ..data import TrainingData, read_table, suggests_classes, training_data
from ..data.bounding import within_bound
from ..data.files.paths import find_files, natural
from ..data.notices import counted
from ..data.table import position_of
from ..description.metrics import kept_scores
from ..storage import save
from ..tree.plan import INFORMATION_CRITERIA
from . import flags, pairs, scores, summary, terminal
from .choice import (
    TASKS,
    choose_family,
    for_exposure,
    least_leaf_for_counts,
    make_estimator,
    task_of_flags,
)
from .files import as_path, check_output, keeping_clean

_CHEAP_CELLS = 500_000  # up to here, ten more trees for a held-out score go unnoticed


@click.command()
@click.argument("data", nargs=-1, required=True)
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
    help="How the size of a tree, or of boosting, is chosen; cv by default.",
)
@click.option("--weights", metavar="COLUMN", help="The column of the rows' weights.")
@click.option(
    "--exposure",
    metavar="COLUMN",
    help="What each row's count or amount was gathered over. The model then predicts rates.",
)
@click.option("--groups", metavar="COLUMN", help="Rows with one value here are held out together.")
@click.option(
    "--time", metavar="COLUMN", help="Score each fold on rows later than those it was fitted on."
)
@flags.options(flags.READ_OPTIONS | flags.PARAMETERS)
def fit(
    data: tuple[str, ...],
    target: str,
    output: str | None,
    model: str,
    task: str | None,
    size: str | None,
    weights: str | None,
    exposure: str | None,
    groups: str | None,
    time: str | None,
    **_: Any,
) -> None:
    """Fit a model to a CSV, TSV or Parquet file, or to a folder, a glob or several of them."""
    params = flags.given(flags.PARAMETERS)
    folding = flags.given(["groups", "time"])
    family = choose_family(model, size, list(folding), params)
    params = params if exposure is None else for_exposure(family, params)
    task = task_of_flags(task, params)
    options = flags.given(flags.READ_OPTIONS)
    roles = {"target": target, "weights": weights, "exposure": exposure} | folding
    _check_roles(options.get("drop", ()), roles)
    files = find_files(sorted({*map(as_path, data)}, key=natural))
    if output is not None:
        check_output(output, data=files)
    click.get_current_context().with_resource(keeping_clean(output))
    flags.cap_reading_threads(params.get("n_jobs"))
    table = read_table(files, target=target, verbose=terminal.shows_progress(), **options)
    click.get_current_context().with_resource(within_bound(table))
    for role, name in roles.items():
        if name is not None:
            position_of(table, name, f"--{role}")

    chosen = task or TASKS[suggests_classes(table, target)]
    estimator: Any = make_estimator(family, chosen, params)
    typed = cache(
        partial(
            training_data,
            table,
            target,
            weights,
            groups,
            exposure,
            time,
            classify=chosen != "regression",
        )
    )
    table.reused = family != "tree" or len(table) * len(table.names) <= _CHEAP_CELLS
    _read_pairs(estimator, params, typed)
    if family == "forest" and estimator.criterion == "poisson" and "min_samples_leaf" not in params:
        estimator.min_samples_leaf = least_leaf_for_counts(typed())
    source = files[0] if len(files) == 1 else counted(len(files), "file")
    hint = " If its values are labels, add --task classification."
    with suppress(BrokenPipeError):  # the model is saved even if nobody reads this
        terminal.say(
            f"Read {counted(len(table), 'row')} and {counted(len(table.names), 'column')} "
            f"from {terminal.one_line(source)}.",
            f"Task: {chosen} of {terminal.name(target)}."
            + hint * (task is None and chosen == "regression"),
        )

    if family == "sized tree" and (classes := typed().classes) is not None:
        estimator.keeps_held_out = len(classes) == 2  # for the AUC
    estimator.verbose = terminal.shows_progress()
    estimator.fit(table, target, weights, exposure=exposure, **folding)
    estimator.verbose = False
    ic = size if size in INFORMATION_CRITERIA else None
    fitted = estimator.prune(ic=ic) if ic else estimator
    if output is not None:
        save(fitted, output)

    if family == "tree":
        score = scores.cross_validated(fitted, typed(), ic) if table.reused else None
        lines = summary.of_tree(fitted, size, score)
    elif family == "boosting":
        lines = summary.of_boosting(fitted, kept_scores(fitted))
    elif family == "sized boosting":
        lines = summary.of_sized_boosting(fitted, kept_scores(fitted))
    elif family == "forest":
        lines = summary.of_forest(fitted, kept_scores(fitted))
    else:
        lines = summary.of_sized_tree(fitted, scores.at_chosen_size(fitted, typed()))
    ending = "Not saved; add -o MODEL to keep it." if output is None else f"Saved to {output}."
    terminal.say(
        *summary.of_columns(fitted, guessed=task is None), "", *lines, "", terminal.one_line(ending)
    )


def _read_pairs(estimator: Any, params: dict[str, Any], typed: Callable[[], TrainingData]) -> None:
    """Set the parameters whose flags name classes or columns."""
    if "=" in str(params.get("class_weight")) and (classes := typed().classes) is not None:
        estimator.class_weight = pairs.class_weights(params["class_weight"], classes)
    if "costs" in params and (classes := typed().classes) is not None:
        estimator.costs = pairs.costs(params["costs"], classes)
    if "monotonic_cst" in params:
        estimator.monotonic_cst = pairs.directions(params["monotonic_cst"], typed().schema.names)


def _check_roles(dropped: Sequence[str], columns: dict[str, str | None]) -> None:
    """A column has one role."""
    taken = dict.fromkeys(dropped, "drop")
    for role, name in columns.items():
        if name is not None and (first := taken.setdefault(name, role)) != role:
            raise click.UsageError(f"--{role} and --{first} name the same column, {name!r}.")
