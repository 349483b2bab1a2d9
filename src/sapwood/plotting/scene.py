"""Shapes placed in pixels, y downwards, for SVG and Matplotlib to draw alike."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache
from html import escape
from typing import Any, NamedTuple

from .cards import INK

FONT_SIZE = 12
# In ems, for DejaVu Sans, which is the widest of the usual fonts.
_WIDTHS = {
    char: width
    for chars, width in (
        ("iljI.,:;'|! ", 0.32),
        ('ftr()[]-/\\"', 0.42),
        ("_*`csz", 0.54),
        ("<>≤≥=+#^~&w", 0.84),
        ("mMW%@…", 1.0),
    )
    for char in chars
}


def _ems(char: str) -> float:
    if char.isascii() or char in _WIDTHS:
        return _WIDTHS.get(char, 0.77 if char.isupper() else 0.635)
    return 1.15 if unicodedata.east_asian_width(char) in "WF" else 0.82


@lru_cache(4096)  # the drawings of a report repeat their words
def text_width(text: str, size: float = FONT_SIZE, bold: bool = False) -> float:
    return sum(map(_ems, text)) * size * (1.14 if bold else 1)


def wrap(text: str, width: float) -> list[str]:
    """Lines broken after spaces and underscores, or inside a word that is far too long."""
    lines = [""]
    for word in re.findall(r"[<≤≥>] \S+ ?|[^ _]+[ _]*|[ _]+", text):
        for piece in word if text_width(word) > 1.6 * width else [word]:
            if lines[-1] and text_width(lines[-1] + piece.rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    edge: str = "none"
    radius: float = 0
    dashed: bool = False


class Line(NamedTuple):
    points: list[tuple[float, float]]
    colour: str
    width: float = 1


class Text(NamedTuple):
    x: float
    y: float  # of the baseline
    text: str
    size: float = FONT_SIZE
    colour: str = INK
    bold: bool = False
    anchor: str = "middle"  # or "start" or "end"


@dataclass
class Scene:
    """Lines lie at the back and text in front."""

    width: float = 0
    height: float = 0
    lines: list[Line] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    nodes: list[tuple[int, Box, str]] = field(default_factory=list)  # number, box and words

    def svg(self, description: str, numbers: Any = None) -> str:
        """It shrinks to fit its container, but not so far that it cannot be read.

        With `numbers`, each node is a button that carries its item of them.
        """
        role = "img" if numbers is None else "group"
        width = round(self.width)
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {self.height:.0f}" '
            f'role="{role}" aria-label="{escape(description)}" text-anchor="middle" fill="none" '
            f'font-family="system-ui,sans-serif" stroke-linejoin="round" style="display:block;'
            f"margin:auto;background:#fff;width:100%;max-width:{width}px;"
            f'min-width:{0.7 * width:.0f}px">'
        ]
        for line in self.lines:
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in line.points)
            stroke = f'stroke="{line.colour}" stroke-width="{line.width:.1f}"'
            parts.append(f'<polyline points="{points}" {stroke}/>')
        for box in self.boxes:
            dashes = ' stroke-dasharray="4 2"' * box.dashed
            parts.append(
                f'<rect x="{box.x:.1f}" y="{box.y:.1f}" width="{box.width:.1f}" rx="{box.radius}" '
                f'height="{box.height:.1f}" fill="{box.fill}" stroke="{box.edge}"{dashes}/>'
            )
        for text in self.texts:
            more = ' font-weight="600"' * text.bold
            more += f' text-anchor="{text.anchor}"' * (text.anchor != "middle")
            parts.append(
                f'<text x="{text.x:.0f}" y="{text.y:.0f}" font-size="{text.size}" '
                f'fill="{text.colour}"{more}>{escape(text.text)}</text>'
            )
        for node, box, words in self.nodes if numbers is not None else ():
            parts.append(
                f'<rect x="{box.x:.1f}" y="{box.y:.1f}" width="{box.width:.1f}" rx="{box.radius}" '
                f'height="{box.height:.1f}" fill="transparent" data-node="{numbers[node]}" '
                f'role="button" tabindex="0"><title>{escape(words)}</title></rect>'
            )
        return "".join([*parts, "</svg>"])
