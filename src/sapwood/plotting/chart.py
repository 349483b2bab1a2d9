"""The error curve as a scene, for pages that must not need Matplotlib."""

import math

import numpy as np

from ..description import Curve
from ..export.wording import rounded
from .cards import BLUE, INK, LINE, MUTED, ORANGE
from .scene import Box, Line, Scene, Text, text_width

WIDTH, HEIGHT = 520, 250
_TOP, _BOTTOM, _RIGHT = 34, HEIGHT - 40, WIDTH - 26


def _ticks(high: float, least_step: float = 0) -> np.ndarray:
    """Round numbers from 0 to just beyond `high`."""
    unit = 10.0 ** math.floor(math.log10(high / 5))
    step = max(least_step, next(unit * m for m in (1, 2, 5, 10) if 5.001 * unit * m >= high))
    return step * np.arange(math.ceil(high / step) + 1)


class Chart:
    def __init__(self, curve: Curve, largest: int) -> None:
        self.curve, self.largest = curve, max(largest, 2)
        both = ("training", curve.training, BLUE), (curve.held_out_name, curve.held_out, ORANGE)
        self.series = [(name, y, colour) for name, y, colour in both if y is not None]
        values = np.concatenate([y for _, y, _ in self.series])
        if curve.held_out is not None and curve.errors is not None:
            values = np.append(values, curve.held_out + curve.errors)
        values = values[np.isfinite(values)]
        low, high = values.min(initial=0), values.max(initial=0)
        self.levels = _ticks(high - low or 1)
        if low < 0:
            step = self.levels[1]
            self.levels = step * np.arange(math.floor(low / step), math.ceil(high / step) + 1)
        self.left = 30 + max(text_width(rounded(level, 4), 11) for level in self.levels)

    def x(self, size: float) -> float:
        scale = math.log if self.curve.logarithmic else float
        share = (scale(size) - scale(1)) / (scale(self.largest) - scale(1))
        return round(self.left + share * (_RIGHT - self.left), 1)

    def y(self, loss: float) -> float:
        share = (loss - self.levels[0]) / (self.levels[-1] - self.levels[0])
        return round(float(_BOTTOM - share * (_BOTTOM - _TOP)), 1)

    def scene(self, chosen: int | None) -> Scene:
        curve, scene = self.curve, Scene(WIDTH, HEIGHT)
        for level in self.levels:
            y = self.y(level)
            scene.lines.append(Line([(self.left, y), (_RIGHT, y)], "#e8ebee"))
            scene.texts.append(
                Text(self.left - 9, y + 4, rounded(level, 4), 11, MUTED, anchor="end")
            )
        sizes = 10.0 ** np.arange(10) if curve.logarithmic else _ticks(self.largest, 1)
        for size in sizes[(sizes >= 1) & (sizes <= self.largest)]:
            x = self.x(size)
            scene.lines.append(Line([(x, _BOTTOM), (x, _BOTTOM + 4)], LINE))
            scene.texts.append(Text(x, _BOTTOM + 17, f"{size:,.0f}", 11, MUTED))
        scene.texts.append(Text((self.left + _RIGHT) / 2, HEIGHT - 6, curve.unit, 12, MUTED))
        if curve.held_out is not None and curve.errors is not None:
            for place in curve.spaced(40):
                x, loss, error = (
                    self.x(curve.sizes[place]),
                    curve.held_out[place],
                    curve.errors[place],
                )
                if np.isfinite(error):
                    ends = [(x, self.y(max(loss - error, 0))), (x, self.y(loss + error))]
                    scene.lines.append(Line(ends, ORANGE))
        keys = [(name, colour) for name, _, colour in self.series]
        if chosen is not None:
            scene.lines.append(Line([(self.x(chosen), _TOP), (self.x(chosen), _BOTTOM)], INK, 0.7))
            keys.append(("fitted size", INK))
        for _, losses, colour in self.series:
            places = [place for place in curve.spaced(400) if np.isfinite(losses[place])]
            points = [(self.x(curve.sizes[place]), self.y(losses[place])) for place in places]
            scene.lines.append(Line(points, colour, 2))
        x = self.left
        for name, colour in keys:
            scene.boxes.append(Box(x, 11, 14, 1 if colour == INK else 3, colour))
            scene.texts.append(Text(x + 19, 16, name, anchor="start"))
            x += 36 + text_width(name)
        return scene
