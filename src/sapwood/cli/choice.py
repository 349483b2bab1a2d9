"""From the flags of `fit` to an estimator."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import click

from ..data import TrainingData
from ..estimators.base import Model
from .flags import FAMILIES, TASK_OF, flag

TASKS = ("regression", "classification")
PATIENCE, MOST_ROUNDS = 10, 1000
_EVENTS_A_LEAF = 10

_CHOSEN_BY = {
    "sized tree": "--model tree",
    "forest": "--model forest",
    "sized boosting": "--model boosting",
    "boosting": "--model boosting --size none",
}


def _takes(kinds: Sequence[type[Model]], name: str) -> bool:
    return any(field.name == name for kind in kinds for field in fields(kind))


def choose_family(model: str, size: str | None, folding: list[str], params: dict[str, Any]) -> str:
    """The key in FAMILIES. A flag that the family does not take is refused.

    `folding` names those of --groups and --time that were given.
    """
    if model == "boosting" and size is None and "validation_fraction" in params:
        size = "none"
    sized = model != "forest" and size in (None, "cv")
    family = f"sized {model}" if sized else model
    if size is not None and (
        model == "forest" or (model == "boosting" and size not in ("cv", "none"))
    ):
        named = "--size" if model == "forest" else f"--size {size}"
        raise click.UsageError(
            f"{named} does not apply to --model {model}; it is for --model tree."
        )
    unfit = [name for name in params if not _takes(FAMILIES[family], name)]
    if not (unfit := unfit if sized else unfit + folding):
        return family
    wanted = "cv" if unfit[0] in folding else unfit[0]
    takers = [other for other, kinds in FAMILIES.items() if _takes(kinds, wanted)]
    homes = [_CHOSEN_BY[one] for one in takers if f"sized {one}" not in takers]
    chosen = f"--model {model}"
    if chosen in homes:
        chosen, homes = f"--size {size}", ["--size cv"]
    raise click.UsageError(
        f"{flag(unfit[0])} does not apply to {chosen}; it is for {' or '.join(homes)}."
    )


def for_exposure(family: str, params: dict[str, Any]) -> dict[str, Any]:
    """The parameters of a fit with --exposure, which is Poisson unless a flag says otherwise."""
    return {"loss" if family.endswith("boosting") else "criterion": "poisson"} | params


def least_leaf_for_counts(data: TrainingData) -> int:
    """The rows that hold about ten events. Smaller leaves leave a forest of rare counts noisy."""
    totals = data.target if data.exposure is None else data.target * data.exposure
    events = float(totals.sum())
    return max(1, round(_EVENTS_A_LEAF * data.n_rows / max(events, 10 * _EVENTS_A_LEAF)))


def task_of_flags(task: str | None, params: dict[str, Any]) -> str | None:
    """The task that --task or a measure of fit settles, if any. Flags that disagree are refused."""
    settled_by = f"--task {task}"
    for name, tasks in TASK_OF.items():
        if implied := tasks.get(params.get(name, "")):
            typed = f"{flag(name)} {params[name]}"
            if task not in (None, implied):
                raise click.UsageError(f"{typed} is for {implied}, unlike {settled_by}; omit one.")
            task, settled_by = implied, typed
    return "classification" if task is None and "costs" in params else task


def make_estimator(family: str, task: str, params: dict[str, Any]) -> Model:
    """The estimator, with the defaults in which the command line differs from Python."""
    kind = FAMILIES[family][TASKS.index(task)]
    for name in params:
        if not _takes([kind], name):
            raise click.UsageError(
                f"{flag(name)} does not apply to {task}. Leave it out, or set --task."
            )
    defaults: dict[str, Any] = {"random_state": 0}
    if family == "forest":
        defaults["oob_score"] = params.get("bootstrap", True)
    if family == "boosting" and params.get("n_iter_no_change", PATIENCE) is not None:
        defaults |= {"n_iter_no_change": PATIENCE, "n_estimators": MOST_ROUNDS}
    return kind().set_params(**defaults | params)
