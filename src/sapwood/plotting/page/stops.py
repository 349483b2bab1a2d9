"""A single tree's report: what each stop of the slider shows."""

import math
from typing import Any

import numpy as np

from ...description import Description, Sizing
from ...description.metrics import Comparison, figure, in_words, of_size
from ...export.gaps import gap_note
from ...export.selection import view
from ...export.wording import Wording, plural
from ...tree.structure import Tree
from ..curves import Subtrees, one_error_limit
from ..drawing import MAX_LEAVES, draw
from .error_curve import ErrorChart, in_target_units
from .nodes import Numbered, describe_columns, describe_nodes, outcomes

_MOST_STOPS = 60
_PRINTED_WIDTH = 860  # pixels; on A4 or Letter the smallest type is then above 6 points


def _numbers_in(whole: Tree, part: Tree) -> np.ndarray:
    """For each node of a subtree, its number in the whole tree."""
    numbers, level = np.zeros(part.node_count, int), np.zeros(1, int)
    while len(level := level[part.is_split[level]]):
        right = part.children_right[level]
        numbers[level + 1], numbers[right] = (
            numbers[level] + 1,
            whole.children_right[numbers[level]],
        )
        level = np.append(level + 1, right)
    return numbers


class Stops:
    """The model's own tree, and those on the pruning sequence that are worth comparing with it.

    Far larger trees are left out: their leaves hold a row or two, whose targets they would show.
    """

    def __init__(self, model: Description, sizing: Sizing) -> None:
        self.model, self.sizing, self.subtrees = model, sizing, Subtrees(model, sizing)
        self.own, raw = model.trees[0].scratch(), self.subtrees.curve()
        self.curve = curve = in_target_units(raw)
        self.squared = curve is not raw
        size, sizes = self.own.n_leaves, curve.sizes
        self.chart = ErrorChart(curve, max(int(sizes[-1]), size), size)
        self.near, self.best, marked = np.zeros(len(sizes), bool), None, []
        if raw.held_out is not None and math.isfinite(limit := one_error_limit(raw)):
            self.near, self.best = raw.held_out <= limit, int(np.nanargmin(raw.held_out))
            marked = [int(self.near.argmax()), self.best]
        largest = max(2 * size, MAX_LEAVES, *sizes[marked])
        spaced = curve._replace(sizes=sizes[sizes <= largest]).spaced(_MOST_STOPS).tolist()
        # By size: the tree, and its place on the curve if it has one.
        self.trees: dict[int, tuple[Tree, int | None]] = {
            int(sizes[place]): (self.subtrees.tree(place), place) for place in {*spaced, *marked}
        }
        place = min(int(np.searchsorted(sizes, size)), len(sizes) - 1)
        on_sequence = self.subtrees.tree(place).nodes.tobytes() == self.own.nodes.tobytes()
        self.trees[size] = self.own, place if on_sequence else None

    def scores(self, size: int) -> Comparison | None:
        """In cross-validation, if that tree was among those compared."""
        place, held_out = self.trees[size][1], self.curve.held_out
        if place is None or held_out is None or not math.isfinite(held_out[place]):
            return None
        return Comparison(of_size(self.sizing, place), of_size(self.sizing, 0))

    def data(self, drawn: Wording, exact: Wording, brief: Wording) -> dict[str, Any]:
        """All that the page's script reads. Every stop is a subtree of the one in `nodes`."""
        grown, sizes, texts = self.subtrees.pruner.tree, sorted(self.trees), Numbered()
        kept = np.zeros(grown.node_count, bool)
        for tree, _ in self.trees.values():
            kept[_numbers_in(grown, tree)[tree.is_split]] = True
        whole, stops = grown.cut(kept), []
        for size in sizes:
            tree = self.trees[size][0]
            numbers = _numbers_in(whole, tree)
            stop = self._figures(size) | _drawings(tree, numbers, drawn)
            stop["cut"] = numbers[whole.is_split[numbers] & ~tree.is_split].tolist()
            if self.model.directions is not None:  # each size has its own values
                own = outcomes(tree, exact, texts)
                stop["outcome"] = dict(zip(numbers.tolist(), own, strict=True))
            stops.append(stop)
        nodes = describe_nodes(whole, exact, brief, texts)
        return {
            "stops": stops,
            "fitted": sizes.index(self.own.n_leaves),
            "nodes": nodes,
            "columns": describe_columns(nodes, exact),
            "missing": self.model.schema.options.na_numbers,
            "gaps": gap_note(whole, exact),
            "texts": list(texts),
        }

    def _figures(self, size: int) -> dict[str, Any]:
        (tree, place), curve = self.trees[size], self.curve
        figures, training, held_out, scores = [], math.nan, math.nan, ""
        if (losses := self.subtrees.losses(tree)) is not None:
            training = max(float(losses[~tree.is_split].sum()), 0) ** (0.5 if self.squared else 1)
            figures.append(f"{figure(training)} in training")
        if found := self.scores(size):
            assert curve.held_out is not None and curve.errors is not None
            held_out, error = float(curve.held_out[place]), float(curve.errors[place])
            figures.append(f"{figure(held_out)} ± {figure(error)} in cross-validation")
            scores = " Cross-validated {}; baseline {}.".format(*map(in_words, found))
        loss = f"{curve.loss[0].upper()}{curve.loss[1:]}: {', '.join(figures) or 'not measured'}."
        return {
            "leaves": size,
            "scores": loss + scores,
            "compared": bool(found and self.near.any()),
            "near": place is not None and bool(self.near[place]),
            "best": place is not None and place == self.best,
            "marks": [self.chart.place(size, y) for y in (training, held_out)],
        }


def _drawings(tree: Tree, numbers: np.ndarray, wording: Wording) -> dict[str, str]:
    """For the screen, and if that is too wide for paper, one with fewer leaves."""
    name = f"A tree of {plural(tree.n_leaves, 'leaf', 'leaves')}"
    scene = draw(view(tree, None, MAX_LEAVES), wording)
    found = {"drawing": scene.svg(name, numbers)}
    for most in (12, 10, 8, 6, 4, 2):
        if scene.width > _PRINTED_WIDTH and most < tree.n_leaves:
            scene = draw(view(tree, None, most), wording)
            found["printed"] = scene.svg(name)
    return found
