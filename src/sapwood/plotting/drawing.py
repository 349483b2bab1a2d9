"""A tidy drawing of a tree: levels are rows, and subtrees lie as close as their outlines let."""

import re
from typing import NamedTuple

import numpy as np

from ..export.selection import View
from ..export.shares import shares_of
from ..export.wording import Wording, shorten
from .cards import INK, LINE, MUTED, Card, class_colour, make_cards, ramp
from .scene import Box, Line, Scene, Text, text_width, wrap

MAX_LEAVES = 32
_SMALL, _LEADING, _SPACING, _FORK, _MARGIN = 11, 14, 8, 24, 10
_LABEL_GAP = 20  # more between labels, which have no box to part them
_ROOM = 1.08  # small type is drawn in whole pixels, which can widen it by this much


class _Block(NamedTuple):
    """A card's wrapped text: the branch's label stands above the box."""

    label: list[str]
    title: list[str]
    label_width: float
    width: float
    height: float


def _block(card: Card, room: float) -> _Block:
    label = wrap(card.branch, room) if card.branch else []
    if len(label) > 4:  # long levels get a line each
        items = re.split(r", | (?=and [\d,]+ more$)", card.branch)
        label = [shorten(item, int(room / 4)) for item in items]
    title = wrap(card.title, room * (1.3 if card.kind == "split" else 0.9) * (1 + card.share))
    widths = [text_width(line, bold=True) for line in title]
    widths += [text_width(line, _SMALL) for line in card.details]
    height = _LEADING * (len(title) + len(card.details)) + 8 + 7 * bool(card.bar)
    label_width = max((text_width(line) for line in label), default=0)
    return _Block(label, title, label_width, max(widths) + 12, height)


def _centres(cards: list[Card], widths: list[float]) -> list[float]:
    """An outline is a subtree's left and right edge at each level, measured from its root."""
    offsets = [0.0] * len(cards)
    outlines: list[tuple[int, list[tuple[float, float]]]] = []
    for place in range(len(cards) - 1, -1, -1):
        outline = [(-widths[place] / 2, widths[place] / 2)]
        if cards[place].kind == "split":
            (left, one), (right, other) = outlines.pop(), outlines.pop()
            half = (max(a[1] - b[0] for a, b in zip(one, other, strict=False)) + _SPACING) / 2
            offsets[left], offsets[right] = -half, half
            one = [(start - half, end - half) for start, end in one]
            other = [(start + half, end + half) for start, end in other]
            outline += [(a[0], b[1]) for a, b in zip(one, other, strict=False)]
            outline += one[len(other) :] + other[len(one) :]
        outlines.append((place, outline))
    offsets[0] = -min(start for start, _ in outlines[0][1])
    for place, card in enumerate(cards[1:], 1):
        offsets[place] += offsets[card.parent]
    return offsets


def draw(shown: View, wording: Wording, filled: bool = True, rounded: bool = True) -> Scene:
    cards = make_cards(shown, wording, filled)
    blocks = [_block(card, 130 if len(cards) < 20 else 80) for card in cards]
    widths = [max(block.width, block.label_width + _LABEL_GAP) for block in blocks]
    centres, depths = np.array(_centres(cards, widths)), shown.tree.depth[shown.nodes]
    span = (centres + np.array(widths) / 2).max()
    scene = Scene(max(span, 380) + 2 * _MARGIN)
    centres += (scene.width - span) / 2
    labels, heights = np.zeros((2, depths.max() + 1))
    np.maximum.at(labels, depths, [_LEADING * len(block.label) + 5 for block in blocks])
    np.maximum.at(heights, depths, [block.height for block in blocks])
    tops = _MARGIN + np.cumsum(labels + heights + _FORK) - heights - _FORK
    for node, card, block, x, depth in zip(
        shown.nodes, cards, blocks, centres, depths, strict=True
    ):
        top = tops[depth]
        if depth:
            above, fork = centres[card.parent], top - labels[depth] - _FORK / 2
            start, end = tops[depth - 1] + 5, top - _LEADING * len(block.label) - 6
            points = [(above, start), (above, fork), (x, fork), (x, end)]
            scene.lines.append(Line(points, LINE, 1 + 5 * card.share))
            if card.takes_missing:
                scene.boxes.append(_missing_mark(x, fork))
            for row, line in enumerate(reversed(block.label)):
                scene.texts.append(Text(x, top - 6 - row * _LEADING, line))
        box = _add_card(scene, card, block, x, top, 5 * rounded)
        words = f"{card.branch}: " * bool(depth) + ", ".join([card.title, *card.details])
        scene.nodes.append((node, box, words))
    gaps = any(card.takes_missing for card in cards)
    _add_legend(scene, shown, wording, gaps, tops[-1] + heights[-1] + 28)
    return scene


def _missing_mark(x: float, y: float) -> Box:
    return Box(x - 3.5, y - 3.5, 7, 7, "#ffffff", MUTED, 3.5)


def _add_card(scene: Scene, card: Card, block: _Block, x: float, y: float, radius: int) -> Box:
    left, dashed = x - block.width / 2, card.kind == "folded"
    box = Box(left, y, block.width, block.height, card.fill, card.edge, radius, dashed)
    scene.boxes.append(box)
    for row, line in enumerate([*block.title, *card.details], 1):
        title = row <= len(block.title)
        colour = MUTED if card.kind == "split" and not title else INK
        scene.texts.append(Text(x, y + 1 + row * _LEADING, line, _SMALL + title, colour, title))
    left += 6
    for share, colour in card.bar:
        width = share * (block.width - 12)
        if width > 0.2:
            scene.boxes.append(Box(left, y + block.height - 9, width, 4, colour))
        left += width
    return box


def _add_legend(scene: Scene, shown: View, wording: Wording, gaps: bool, y: float) -> None:
    tree, nodes = shown.tree, shown.nodes
    entries: list[tuple[str, str]]
    if tree.is_regression:
        means, labels = tree.value[nodes, 0, 0], wording.predictions(tree, nodes)
        ends = [(ramp(0), labels[means.argmin()]), (ramp(1), labels[means.argmax()])]
        entries = [(colour, f"{wording.target} {label}".strip()) for colour, label in ends]
        entries = entries if len(nodes) > 1 else []
    else:
        codes = range(len(wording.classes))
        listed = (
            codes if len(codes) <= 12 else np.unique(tree.decisions(wording.model.costs)[nodes])
        )
        entries = [(class_colour(code), wording.classes[code]) for code in listed]
        if not shares_of(tree, nodes, wording.model).observed:
            entries.append(("#ffffff", "bars show weighted shares"))
    if gaps:
        rest = " if no surrogate decides" if len(tree.surrogates) else ""
        entries.append(("", f"missing values go this way{rest}"))
    x: float = _MARGIN
    for colour, label in entries:
        width = 15 + _ROOM * text_width(label, _SMALL)
        if x > _MARGIN and x + width > scene.width - _MARGIN:
            x, y = _MARGIN, y + 18
        scene.width = max(scene.width, x + width + _MARGIN)
        swatch = Box(x, y - 9, 10, 10, colour, radius=2)
        scene.boxes.append(swatch if colour else _missing_mark(x + 5, y - 4))
        scene.texts.append(Text(x + 15, y, label, _SMALL, MUTED, anchor="start"))
        x += width + 16
    scene.height = y + _MARGIN
