"""`sapwood predict`."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from ..data import Columns
from ..description.prediction import predict_outputs
from ..estimators.base import Model
from ..progress import progress
from ..tree.prediction import count_rows, slice_rows
from ..writing import descriptor, replacing
from . import terminal
from .files import (
    applying_options,
    check_output,
    data_argument,
    load_model,
    model_argument,
    read_for,
)
from .prediction_csv import PredictionCsv

_CELLS_AT_A_TIME = 500_000


@click.command()
@model_argument
@data_argument
@click.option("-o", "--output", metavar="FILE", default="-", help="Write the CSV here.")
@applying_options
def predict(model_path: str, data: str, output: str, n_jobs: Any, **_: Any) -> None:
    """Write a CSV with a prediction for each row of a file."""
    if output != "-":
        check_output(output, data=data, model=model_path)
        output = "-" if descriptor(output) == 1 else output
    model = load_model(model_path, n_jobs)
    columns = model.schema_.encode_source(read_for(model, data), "the model")
    verbose = terminal.shows_progress() and not (output == "-" and sys.stdout.isatty())
    if output == "-":
        for piece in _pieces(model, columns, verbose):
            terminal.emit(piece)
    else:
        with replacing(output) as file:
            file.writelines(_pieces(model, columns, verbose))


def _pieces(model: Model, columns: Columns, verbose: bool) -> Iterator[bytes]:
    layout, n_rows = PredictionCsv(model.description_), count_rows(columns)
    step = max(1, _CELLS_AT_A_TIME // len(layout.names))
    yield layout.header()
    with progress("Predicting", verbose and n_rows > step) as watch:
        for start in range(0, n_rows, step):
            rows = slice(start, start + step)
            part = slice_rows(columns, rows)
            yield layout.rows(predict_outputs(model.description_, part, model.n_jobs))
            if watch:
                watch(rows.stop / n_rows)
