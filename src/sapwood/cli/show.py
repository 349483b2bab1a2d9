"""`sapwood show`."""

from typing import Any

import click

from . import flags, terminal
from .files import load_model, model_argument

_PART = ("max_depth", "max_leaves", "tree")
# Each format's function in sapwood.export or sapwood.plotting, and the flags that it takes.
_FORMATS = {
    "text": ("export_text", (*_PART, "show_missing", "digits")),
    "rules": ("export_rules", (*_PART, "show_missing", "digits")),
    "sql": ("export_sql", ("dialect",)),
    "dot": ("export_graphviz", _PART),
}


@click.command()
@model_argument
@click.option("--format", "form", type=click.Choice(list(_FORMATS)), default="text")
@click.option("--max-depth", type=int, help="Show only this many levels of the tree.")
@click.option("--max-leaves", type=int, help="Show only the top of the tree, with this many ends.")
@click.option("--tree", type=int, help="Which tree of a forest or of boosting, from 0.")
@click.option("--show-missing", is_flag=True, help="Say where missing values go at every test.")
@click.option("--digits", type=int, help="Round thresholds to this many digits; 17 is exact.")
@click.option("--dialect", help="Of SQL: standard, sqlite, duckdb, postgres or mysql.")
def show(model_path: str, form: str, **options: Any) -> None:
    """Print a model as text, rules, SQL or Graphviz source."""
    from .. import export, plotting

    (function, takes), given = _FORMATS[form], flags.given(options)
    for name in given:
        if name not in takes:
            raise click.UsageError(f"{flags.flag(name)} does not apply to --format {form}.")
    package = plotting if hasattr(plotting, function) else export
    text = str(getattr(package, function)(load_model(model_path), **given))
    if form in ("sql", "dot"):
        terminal.emit(text.rstrip("\n").encode() + b"\n")
    else:
        terminal.say(text)
