"""How a model does on the user's rows: scores, mistakes and calibration, in summary only."""

import numpy as np

from ...data import LabelledData
from ...description import Description, metrics
from ...description.prediction import predict_codes
from ...export.wording import Wording, percent, plural
from ..cards import BLUE, LINE
from .chart import Axis, Chart, spelled
from .groups import FEWEST_ROWS, large_bins, range_names, round_numbers
from .markup import Html, bar, legend, note, score_table, section, table, tag
from .overview import meanings

_ROWS_A_POINT, _MOST_CLASSES = 20, 50
_VERDICTS = {
    "training": (
        "Scores on training rows",
        "They include ones that the model was fitted on, so the figures flatter it.",
    ),
    "other": (
        "Held-out scores on the given rows",
        "They are not the training table, though rows shared with it can go unnoticed.",
    ),
    "unknown": (
        "Scores on the given rows",
        "The scores are held-out ones unless the model was fitted on them, which it cannot tell.",
    ),
}


def performance_sections(
    model: Description, rows: LabelledData, verdict: str, wording: Wording, n_jobs: int | None
) -> list[Html]:
    scores, outputs = metrics.evaluate(model, rows, n_jobs)
    heading, caution = _VERDICTS[verdict]
    given = f"There are {plural(len(rows.target), 'row')}"
    given += ", which count by their weights." if rows.sample_weight is not None else "."
    if model.is_classifier and (rows.target < 0).any():
        caution += " Some have a class that the model does not know, and count as mistakes."
    parts = note(given, caution), score_table(scores), meanings(scores.model)
    found = [section("performance", heading, *parts)]
    if outputs is None:
        return [*found, _by_class(predict_codes(model, rows.columns, n_jobs), rows.target, wording)]
    if model.is_classifier:
        found.append(_confusion(metrics.confusion(model, outputs, rows.target), wording))
    elif rows.exposure is None:  # the errors of single rows' rates say little
        found.append(_residuals(rows.target - outputs[:, 0]))
    return [*found, _calibration(model, outputs, rows, wording)]


def _count(rows: int) -> str:
    return f"<{FEWEST_ROWS}" if 0 < rows < FEWEST_ROWS else f"{rows:,}"


def _confusion(counts: np.ndarray, wording: Wording) -> Html:
    """The columns of many classes, or of long names, are numbered so as to fit."""
    names = head = wording.classes
    if sum(max(len(name), 4) + 2 for name in names) > 36:
        head = [f"({place})" for place in range(1, len(names) + 1)]
        names = [f"{number} {name}" for number, name in zip(head, names, strict=True)]
    rows = [
        (name, *(tag("b" if i == j else "span", _count(n)) for j, n in enumerate(row)))
        for i, (name, row) in enumerate(zip([*names, "(other)"], counts.tolist(), strict=True))
        if i < len(names) or any(row)
    ]
    matrix = tag("div", table(("True class", *head), rows), class_="wide", tabindex="0")
    how = note("Rows by true class, down, and predicted class, across. Bold ones are right.")
    return section("mistakes", "Confusion matrix", how, matrix)


def _by_class(predicted: np.ndarray, target: np.ndarray, wording: Wording) -> Html:
    known = target >= 0
    counts, right = (
        np.bincount(target[known]),
        np.bincount(target[known], (predicted == target)[known]),
    )
    order = np.argsort(-counts, kind="stable")[:_MOST_CLASSES]
    rows = [
        (wording.classes[code], f"{counts[code]:,}", percent(right[code] / counts[code]))
        for code in order[counts[order] >= FEWEST_ROWS]
    ]
    how = note("There are too many classes for a confusion matrix. These are the commonest.")
    return section("mistakes", "Mistakes", how, table(("Class", "Rows", "Found"), rows))


def _residuals(residuals: np.ndarray) -> Html:
    edges = large_bins(residuals, round_numbers(residuals, 10, 0.02))
    counts = np.bincount(np.searchsorted(edges, residuals)).tolist()
    names = range_names(list(map(spelled, edges)))
    rows = [(name, bar(n / max(counts), f"{n:,}")) for name, n in zip(names, counts, strict=True)]
    how = note("The true value less the prediction. Above 0, the model predicted too little.")
    return section("mistakes", "Residuals", how, table(("Residual", "Rows"), rows, "spread"))


def _calibration(
    model: Description, outputs: np.ndarray, rows: LabelledData, wording: Wording
) -> Html:
    if model.quantile is not None:
        share = np.average(rows.target <= outputs[:, 0], weights=rows.weight)
        aim = f"The aim is {100 * model.quantile:g}%."
        found = note(f"{share:.1%} of the true values are at or below their prediction.", aim)
        return section("calibration", "Calibration", found)
    if model.n_outputs == 2:
        predicted, actual = outputs[:, 1], rows.target == 1
        what = f"the probability of {wording.classes[1]} against its true share"
    elif model.is_classifier:
        predicted, actual = outputs.max(axis=1), rows.target == outputs.argmax(axis=1)
        what = "the probability of the likeliest class against how often it is the true one"
    else:
        predicted, actual = outputs[:, 0], rows.target
        what = "the mean prediction against the true mean"
    tenths = np.quantile(predicted, np.arange(1, 10) / 10)
    bins = np.searchsorted(large_bins(predicted, tenths, _ROWS_A_POINT), predicted)
    weight = np.ones(len(bins)) if rows.weight is None else rows.weight
    x, y = (
        np.bincount(bins, weight * one) / np.bincount(bins, weight) for one in (predicted, actual)
    )
    low, high = min(x.min(), y.min()), max(x.max(), y.max())
    axis = Axis.over(low - (high - low) / 20, high + (high - low) / 20)
    chart = Chart(axis._replace(title="predicted"), axis._replace(title="true"))
    chart.line(axis[:2], axis[:2], LINE, 1)
    chart.line(x, y, BLUE, 1)
    chart.dots(x, y, BLUE)
    return section(
        "calibration",
        "Calibration",
        note(f"For groups of {_ROWS_A_POINT} or more rows with like predictions: {what}."),
        chart.html("Calibration"),
        legend([("the model", BLUE), ("perfect agreement", LINE)]),
    )
