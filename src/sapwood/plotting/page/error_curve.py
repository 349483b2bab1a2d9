"""The report's chart of loss against the model's size."""

import math

import numpy as np

from ...description import Curve
from ..cards import BLUE, GREEN, INK, ORANGE
from ..curves import loss_range, one_error_limit
from .chart import HEIGHT, WIDTH, Axis, Chart
from .markup import Html, legend, note, section, tag


def in_target_units(curve: Curve) -> Curve:
    """With the root of a squared error, which people can read. Other losses stay as they are."""
    if not curve.loss.endswith("squared error"):
        return curve
    training, held_out = (y if y is None else np.sqrt(y) for y in (curve.training, curve.held_out))
    errors = curve.errors
    if errors is not None and curve.held_out is not None:
        errors = np.sqrt(curve.held_out + errors) - held_out
    name = "weighted " * curve.loss.startswith("weighted") + "RMSE"
    return curve._replace(loss=name, training=training, held_out=held_out, errors=errors)


class ErrorChart:
    """`chosen` is a single tree's own size, and `largest` the end of the axis."""

    def __init__(self, curve: Curve, largest: int, chosen: int | None = None) -> None:
        self.curve, self.chosen = curve, chosen
        across = Axis.over(1, max(largest, 2), curve.unit, least_step=1)
        if curve.logarithmic:
            powers = range(len(str(largest)))[:: 1 + (largest >= 10**5)]
            ticks = [(10.0**power, f"{10**power:,}") for power in powers]
            across = across._replace(ticks=ticks, logarithmic=True)
        self.chart = Chart(across, Axis.over(*loss_range(curve, chosen), curve.loss))

    def place(self, size: int, loss: float) -> list[float] | None:
        """Where a point lies, if it is on the chart."""
        return [self.chart.x(size), self.chart.y(loss)] if self.chart.shows(loss) else None

    def section(self) -> Html:
        curve, chart, keys = self.curve, self.chart, []
        if curve.held_out is not None and curve.errors is not None:
            for place in curve.spaced(40):
                ends = curve.held_out[place] + np.array([-1, 1]) * curve.errors[place]
                chart.line([curve.sizes[place]] * 2, ends, "#f3c495", 1)
        some, cut = curve.spaced(400), False
        held_out = curve.held_out_name + " ± 1 standard error" * (curve.errors is not None)
        for name, losses, colour in (
            ("training", curve.training, BLUE),
            (held_out, curve.held_out, ORANGE),
        ):
            if losses is not None:
                keys += [(name, colour)] * chart.line(curve.sizes[some], losses[some], colour)
                cut |= not all(chart.shows(y) for y in losses[some] if math.isfinite(y))
        if math.isfinite(limit := one_error_limit(curve)):
            chart.line([1, chart.across.high], [limit] * 2, GREEN, 1)
            keys.append(("lowest + 1 standard error", GREEN))
        if self.chosen is not None:
            chart.line([self.chosen] * 2, [chart.up.low, chart.up.high], INK, 0.7)
            keys.append(("fitted size", INK))
        name = f"{curve.loss[0].upper()}{curve.loss[1:]} by number of {curve.unit}"
        marks = (tag("circle", r="4", fill=one, visibility="hidden") for one in (BLUE, ORANGE))
        over = tag("svg", *marks, id="marks", viewBox=f"0 0 {WIDTH} {HEIGHT}", stroke="#fff")
        return section(
            "curve",
            name,
            note("Lower is better.", "The axis shows only the part near the lowest loss." * cut),
            tag("div", chart.html(name), over, id="chart"),
            legend(keys),
        )
