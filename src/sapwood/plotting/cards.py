"""What a picture says about each node, and in which colour."""

import colorsys
from typing import Any, NamedTuple

import numpy as np

from ..description import Description
from ..export.conditions import Condition, Splits
from ..export.selection import View
from ..export.shares import shares_of, statistic
from ..export.wording import Wording, plural

INK, MUTED, LINE = "#1d252c", "#56616b", "#aab3bb"
BLUE, ORANGE = "#3b82c4", "#e8892b"
RAMP = ("#f6e8a6", "#7cc7a5", "#3b82c4")
_PALETTE = (BLUE, ORANGE, "#3ba272", "#d1569b", "#8b6fd0", "#c9b21f", "#3fb8cc", "#d9534a")


def class_colour(code: int) -> str:
    if code < len(_PALETTE):
        return _PALETTE[code]
    channels = colorsys.hls_to_rgb(code * 0.618034 % 1, 0.45 + code % 3 / 10, 0.45)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def blend(start: str, end: str, amount: float) -> str:
    pairs = zip(bytes.fromhex(start[1:]), bytes.fromhex(end[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * amount) for a, b in pairs).hex()


def ramp(place: float) -> str:
    half = int(place > 0.5)
    return blend(RAMP[half], RAMP[half + 1], 2 * place - half)


def picture_wording(
    model: Description, feature_names: Any = None, class_names: Any = None
) -> Wording:
    return Wording(model, feature_names, class_names, max_levels=3, digits=4, longest=44)


class Card(NamedTuple):
    parent: int  # its place among the cards; -1 for the root
    branch: str  # the answer to the parent's question that leads here
    takes_missing: bool
    title: str  # a split's column, or else the prediction
    details: list[str]
    kind: str  # "split", "leaf" or "folded"
    fill: str
    edge: str
    bar: list[tuple[float, str]]  # each class's share and colour
    share: float  # of the training rows


def _branch(condition: Condition, wording: Wording) -> str:
    if condition.levels:
        return wording.levels(condition.feature, condition.levels)
    text = wording.parts(condition._replace(missing=False))[2]
    return "≤" + text[2:] if text.startswith("<=") else text.removeprefix("is ")


def make_cards(shown: View, wording: Wording, filled: bool = True) -> list[Card]:
    """A card for each node that is shown, in preorder."""
    tree, nodes = shown.tree, shown.nodes
    splits, values = Splits(tree, surrogates=False), tree.values_at(nodes)
    labels, mean = wording.predictions(tree, nodes), "mean"
    if tree.is_regression:
        mean = statistic(tree, wording.model)
    else:
        shares = shares_of(tree, nodes, wording.model)
        mix, sure, predicted = shares.mix, shares.texts(), tree.decisions(wording.model.costs)
    low, span = values.min() / 2, values.max() / 2 - values.min() / 2
    cards, waiting = [], [(-1, "", False)]
    for place, node in enumerate(nodes.tolist()):
        opened, folded, bar = shown.opened[place], int(shown.folded[place]), []
        title, details = labels[place], [plural(int(tree.n_node_samples[node]), "row")]
        if tree.is_regression:
            colour, strength = ramp((values[place, 0] / 2 - low) / span if span else 0.5), 0.75
            details += [f"{mean} {title}"] if opened else [mean] * (mean != "mean")
        else:
            colour, strength = class_colour(predicted[node]), 0.5 * values[place, predicted[node]]
            bar = [(mix[place, k], class_colour(k)) for k in np.flatnonzero(mix[place]).tolist()]
            details = details if opened else [*sure[place].split(", "), *details]
        details += [f"+{folded:,} leaves"] if folded else []
        arrival = waiting.pop()
        if opened:
            sides = splits.sides(node)
            title, strength = wording.subject(sides[0]), strength / 4
            waiting += [(place, _branch(side, wording), side.missing) for side in sides[::-1]]
        kind = "split" if opened else "folded" if folded else "leaf"
        fill = blend("#ffffff", colour, strength * filled)
        edge = LINE if opened else blend(colour, INK, 0.2)
        share = tree.n_node_samples[node] / tree.n_node_samples[0]
        cards.append(Card(*arrival, title, details, kind, fill, edge, bar, share))
    return cards
