"""What a picture says about each node, and in which colour."""

import colorsys
import re
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..data import Feature
from ..data.notices import listing
from ..description import Description
from ..export.conditions import Condition, Splits
from ..export.selection import View
from ..export.shares import common_class, shares_of, statistic
from ..export.wording import Wording, plural, tidy
from ..tree.structure import Tree

INK, MUTED, LINE = "#1d252c", "#56616b", "#aab3bb"
BLUE, ORANGE, GREEN = "#3b82c4", "#e8892b", "#3ba272"
RAMP = ("#f6e8a6", "#7cc7a5", "#3b82c4")
_PALETTE = (BLUE, ORANGE, GREEN, "#d1569b", "#8b6fd0", "#c9b21f", "#3fb8cc", "#d9534a")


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


def is_discrete(feature: Feature) -> bool:
    return bool(feature.levels) or feature.kind == "boolean"


def class_place(model: Description, label: Any) -> int | None:
    """The place in `classes` of a user's `of_class`."""
    if label is None:
        return None
    labels = [] if model.classes is None else model.classes.tolist()
    if label not in labels:
        wanted = f"one of {listing(labels)}" if labels else "None for a quantity"
        raise checks.refuse("of_class", label, wanted)
    return labels.index(label)


def class_shares(tree: Tree, nodes: np.ndarray, wording: Wording) -> list[str]:
    """That of each node's own class. Of two classes it is always the same one's, by name."""
    common = common_class(wording.model)
    named = None if common is None else [f" {wording.classes[common]}"] * len(nodes)
    return shares_of(tree, nodes, wording.model, common).texts(named)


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
    cut = condition.high if condition.low is None else condition.low
    if cut is not None and not condition.terms:  # the signs of the text, if its number is the same
        number, below, above = tidy(cut)
        text = {f"<= {number}": f"{below} {number}", f"> {number}": f"{above} {number}"}.get(
            text, text
        )
    sign, space, rest = text.removeprefix("is ").partition(" ")
    return {"<=": "≤", ">=": "≥"}.get(sign, sign) + space + rest


def make_cards(shown: View, wording: Wording, filled: bool = True) -> list[Card]:
    """A card for each node that is shown, in preorder."""
    tree, nodes = shown.tree, shown.nodes
    splits, values = Splits(tree, surrogates=False), tree.values_at(nodes)
    labels, mean = wording.predictions(tree, nodes), "mean"
    if tree.is_regression:
        mean = statistic(tree, wording.model)
    else:
        mix, sure = shares_of(tree, nodes, wording.model).mix, class_shares(tree, nodes, wording)
        predicted = tree.decisions(wording.model.costs)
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
            details = details if opened else [*re.split(", (?=weighted)", sure[place]), *details]
        details += [f"+{folded:,} leaves"] if folded else []
        arrival = waiting.pop()
        if opened:
            sides = splits.sides(node)
            title, strength = wording.subject(sides[0]), strength / 4
            gaps = wording.mentions_gaps(sides[0].feature, sides[0].terms)
            waiting += [(place, _branch(s, wording), s.missing and gaps) for s in sides[::-1]]
        kind = "split" if opened else "folded" if folded else "leaf"
        fill = blend("#ffffff", colour, strength * filled)
        edge = LINE if opened else blend(colour, INK, 0.2)
        share = tree.n_node_samples[node] / tree.n_node_samples[0]
        cards.append(Card(*arrival, title, details, kind, fill, edge, bar, share))
    return cards
