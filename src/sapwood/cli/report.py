"""`sapwood report`."""

from typing import Any

import click

from . import flags, terminal
from .files import (
    applying_options,
    check_output,
    keeping_clean,
    load_model,
    model_argument,
    read_labelled,
)


@click.command()
@model_argument
@click.option("-o", "--output", metavar="FILE", required=True, help="The HTML file to write.")
@click.option(
    "--data",
    metavar="FILE",
    help="Rows with their true values. Adds scores, calibration, SHAP and effects, in summary.",
)
@click.option("--target", metavar="COLUMN", help="The true values; by default as in training.")
@click.option("--weights", metavar="COLUMN", help="The column of the rows' weights.")
@click.option(
    "--exposure", metavar="COLUMN", help="For a model of rates; by default as in training."
)
@applying_options
def report(
    model_path: str,
    output: str,
    data: str | None,
    target: str | None,
    weights: str | None,
    exposure: str | None,
    n_jobs: Any,
    **_: Any,
) -> None:
    """Write a report on a model, as one HTML file that works offline."""
    from .. import plotting

    data = "/dev/stdin" if data == "-" else data
    if data is None:
        for name in flags.given(["target", "weights", "exposure", *flags.TEXT_OPTIONS]):
            raise click.UsageError(f"{flags.flag(name)} needs --data.")
    check_output(output, model=model_path, **({} if data is None else {"data": data}))
    model, table = load_model(model_path, n_jobs), None
    if data is not None:
        table, target, exposure = read_labelled(model, data, target, weights, exposure)
    plotting.report(model, output, table, y=target, sample_weight=weights, exposure=exposure)
    with keeping_clean(output):
        terminal.say(terminal.one_line(f"Wrote {output}."))
