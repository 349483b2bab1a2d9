"""`sapwood report`."""

import click

from . import terminal
from .files import check_output, keeping_clean, load_model, model_argument


@click.command()
@model_argument
@click.option("-o", "--output", metavar="FILE", required=True, help="The HTML file to write.")
def report(model_path: str, output: str) -> None:
    """Write a report on a model, as one HTML file that works offline."""
    from .. import plotting

    check_output(output, model=model_path)
    plotting.report(load_model(model_path), output)
    with keeping_clean(output):
        terminal.say(terminal.one_line(f"Wrote {output}."))
