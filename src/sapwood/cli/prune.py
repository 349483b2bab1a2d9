"""`sapwood prune`."""

from typing import Any

import click

from ..estimators.tree import TreeModel
from ..storage import load, save
from ..tree.plan import INFORMATION_CRITERIA
from . import flags, summary, terminal
from .files import check_output, keeping_clean, model_argument


@click.command()
@model_argument
@click.option("-o", "--output", metavar="MODEL", help="Save the result here; it may be the input.")
@click.option("--leaves", "n_leaves", type=int, help="Keep the best subtree with this many leaves.")
@click.option("--alpha", type=float, help="Charge this much for each leaf, as in fit's table.")
@click.option(
    "--ic", type=click.Choice(INFORMATION_CRITERIA), help="Keep the subtree that this prefers."
)
def prune(model_path: str, output: str | None, **options: Any) -> None:
    """Move a tree to another size, without growing it again."""
    if len(given := flags.given(options)) != 1:
        raise click.UsageError("Give exactly one of --leaves, --alpha and --ic.")
    if output is not None:
        check_output(output)
    click.get_current_context().with_resource(keeping_clean(output))
    model = load(model_path)
    if not isinstance(model, TreeModel):
        raise click.UsageError(
            f"Only a single tree can be pruned; this is a {type(model).__name__}."
        )
    sizing = model.training_.sizing
    assert sizing is not None
    if not 1 <= given.get("n_leaves", 1) <= (most := sizing.grown.n_leaves):
        raise click.UsageError(
            f"--leaves must be from 1 to {most:,}, the most that this model has."
        )
    pruned = model.prune(**given)
    if output is not None:
        save(pruned, output)
    ending = "Not saved; add -o MODEL to keep it." if output is None else f"Saved to {output}."
    terminal.say(*summary.of_pruned(model, pruned), "", terminal.one_line(ending))
