"""`sapwood show`."""

from typing import Any

import click

from . import flags, pairs, terminal
from .files import load_model, model_argument, read_for

_PART = ("max_depth", "max_leaves", "tree")
# Each format's function in sapwood.export or sapwood.plotting, and the flags that it takes.
_FORMATS = {
    "text": ("export_text", (*_PART, "show_missing", "digits")),
    "rules": ("export_rules", (*_PART, "show_missing", "digits")),
    "summary": ("summary", ("data", "target", "weights", "exposure", "node", *flags.TEXT_OPTIONS)),
    "sql": ("export_sql", ("dialect", "table", "schema", "keep", "probability_of", "max_length")),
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
@click.option("--table", metavar="NAME", help="Write a whole SQL query, which scores this table.")
@click.option("--schema", metavar="NAME", help="The schema that holds that table.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="For the query to pass through.")
@click.option("--probability-of", metavar="CLASS", help="In SQL, give this class's probability.")
@click.option("--max-length", type=int, help="Refuse SQL of more characters than this.")
@click.option("--data", metavar="FILE", help="For a summary: the file that the tree was fitted on.")
@click.option("--target", metavar="COLUMN", help="Of that file; by default as in training.")
@click.option("--weights", metavar="COLUMN", help="Of that file, if the fit had weights.")
@click.option("--exposure", metavar="COLUMN", help="Of that file; by default as in training.")
@click.option("--node", type=int, multiple=True, help="Summarise only this node; may be repeated.")
@flags.options(flags.TEXT_OPTIONS)
def show(model_path: str, form: str, **options: Any) -> None:
    """Print a model as text, rules, a summary of its splits, SQL or Graphviz source."""
    from .. import export, plotting

    (function, takes), given = _FORMATS[form], flags.given(options)
    for name in given:
        if name not in takes:
            raise click.UsageError(f"{flags.flag(name)} does not apply to --format {form}.")
    if form == "summary":
        return terminal.say(_summary(model_path, given))
    package = plotting if hasattr(plotting, function) else export
    model = load_model(model_path)
    if "probability_of" in given and (classes := model.description_.classes) is not None:
        given["probability_of"] = pairs.class_named(given["probability_of"], classes)
    text = str(getattr(package, function)(model, **given))
    if form in ("sql", "dot"):
        terminal.emit(text.rstrip("\n").encode() + b"\n")
    else:
        terminal.say(text)


def _summary(model_path: str, given: dict[str, Any]) -> str:
    from ..inspection.summary import summary

    if "data" not in given:
        raise click.UsageError("--format summary needs the file of training rows, as --data FILE.")
    model = load_model(model_path)
    target, weights = given.get("target", model.schema_.target), given.get("weights")
    if target is None:
        raise click.UsageError("The model does not know its target's name; give it with --target.")
    exposure = given.get("exposure", model.schema_.exposure or None)
    path = "/dev/stdin" if given["data"] == "-" else given["data"]
    table = read_for(model, path, [name for name in (target, weights, exposure) if name])
    node = given.get("node")
    return str(summary(model, table, target, node, sample_weight=weights, exposure=exposure))
