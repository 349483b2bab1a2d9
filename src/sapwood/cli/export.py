"""`sapwood export`."""

import click

from ..export import export_onnx
from . import terminal
from .files import check_output, keeping_clean, load_model, model_argument


@click.command()
@model_argument
@click.option("-o", "--output", metavar="FILE", required=True, help="The ONNX file to write.")
def export(model_path: str, output: str) -> None:
    """Write a model as an ONNX file, to run without Python."""
    check_output(output, model=model_path)
    model = load_model(model_path)
    try:
        export_onnx(model, output)
    except ImportError as error:
        raise click.ClickException(str(error)) from None
    with keeping_clean(output):
        terminal.say(terminal.one_line(f"Wrote {output}."))
