"""Line charts as SVG, for a page that must not need Matplotlib."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..cards import LINE, MUTED
from ..scene import Box, Line, Scene, Text, text_width
from .markup import Html

WIDTH, HEIGHT = 380, 220
_TOP, _BOTTOM, _SIZE = 24, HEIGHT - 38, 11


def round_step(span: float, most: int) -> float:
    """The least of 1, 2, 5, 10 ... that covers a span in at most that many steps."""
    unit = 10.0 ** math.floor(math.log10(span / most))
    return next(unit * m for m in (1, 2, 5, 10) if (most + 0.001) * unit * m >= span)


def multiples(low: float, high: float, step: float) -> np.ndarray:
    """Those of a round step that lie in a range, each as the double nearest to its decimal."""
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return np.unique([float(f"{count * step:.15g}") for count in counts])


def spelled(number: float) -> str:
    """A round number. One that could be a year has no separator."""
    return f"{number + 0.0:{',' * bool(abs(number) >= 10_000)}.12g}"


class Axis(NamedTuple):
    low: float
    high: float
    ticks: list[tuple[float, str]]
    title: str = ""
    logarithmic: bool = False

    @classmethod
    def over(cls, low: float, high: float, title: str = "", least_step: float = 0) -> "Axis":
        """With round ticks, and as few as long labels need."""
        if high - low <= max(1e-9 * abs(high), 1e-300):
            low, high = low - (margin := abs(low) / 10 or 1), high + margin
        for most in (6, 4, 3):
            step = max(least_step, round_step(high - low, most))
            ticks = [(tick, spelled(tick)) for tick in multiples(low, high, step).tolist()]
            if sum(len(label) + 2 for _, label in ticks) <= 44:
                break
        return cls(low, high, ticks, title)

    def share(self, value: float) -> float:
        scale = math.log if self.logarithmic else float
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))


class Chart:
    def __init__(self, across: Axis, up: Axis) -> None:
        self.across, self.up, self.scene = across, up, Scene(WIDTH, HEIGHT)
        half = max((text_width(label, _SIZE) for _, label in across.ticks), default=0) / 2
        widest = max((text_width(label, _SIZE) for _, label in up.ticks), default=0)
        self.left, self.right = max(widest + 12, half + 2), WIDTH - max(half + 2, 8)
        lines, texts = self.scene.lines, self.scene.texts
        for value, label in up.ticks:
            y = self.y(value)
            lines.append(Line([(self.left, y), (self.right, y)], "#e8ebee"))
            texts.append(Text(self.left - 8, y + 4, label, _SIZE, MUTED, anchor="end"))
        lines.append(Line([(self.left, _BOTTOM), (self.right, _BOTTOM)], LINE))
        for value, label in across.ticks:
            x = self.x(value)
            lines.append(Line([(x, _BOTTOM), (x, _BOTTOM + 4)], LINE))
            texts.append(Text(x, _BOTTOM + 18, label, _SIZE, MUTED))
        texts.append(Text((self.left + self.right) / 2, HEIGHT - 5, across.title, _SIZE, MUTED))
        texts.append(Text(2, 12, up.title, _SIZE, MUTED, anchor="start"))

    def x(self, value: float) -> float:
        return round(self.left + self.across.share(value) * (self.right - self.left), 1)

    def y(self, value: float) -> float:
        return round(_BOTTOM - self.up.share(value) * (_BOTTOM - _TOP), 1)

    def shows(self, value: float) -> bool:
        return bool(self.up.low <= value <= self.up.high)

    def line(self, xs: Any, ys: Any, colour: str, width: float = 2) -> bool:
        """Cut where it leaves the chart at the top or the bottom. Says whether any of it shows."""
        pairs = np.column_stack([xs, ys]).tolist()
        points = [(self.x(x), self.y(y)) for x, y in pairs if math.isfinite(y)]
        pieces: list[list[tuple[float, float]]] = []
        for start, end in pairwise(points):
            if max(start[1], end[1]) >= _TOP and min(start[1], end[1]) <= _BOTTOM:
                start, end = _inside(start, end), _inside(end, start)
                if not pieces or pieces[-1][-1] != start:
                    pieces.append([start])
                pieces[-1].append(end)
        self.scene.lines += [Line(piece, colour, width) for piece in pieces]
        return bool(pieces)

    def dots(self, xs: np.ndarray, ys: np.ndarray, colour: str) -> None:
        for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
            self.scene.boxes.append(Box(self.x(x) - 3, self.y(y) - 3, 6, 6, colour, radius=3))

    def html(self, description: str) -> Html:
        return Html(f'<div class="chart">{self.scene.svg(description)}</div>')


def _inside(point: tuple[float, float], towards: tuple[float, float]) -> tuple[float, float]:
    (x, y), edge = point, min(max(point[1], _TOP), _BOTTOM)
    return point if edge == y else (x + (towards[0] - x) * (edge - y) / (towards[1] - y), edge)
