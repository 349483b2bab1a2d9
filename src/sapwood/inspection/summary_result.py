"""What `summary` returns, and how it prints."""

from dataclasses import dataclass
from typing import NamedTuple

from ..export.wording import percent
from ..tree.rules import Rule

_WIDEST_TEST = 60  # that the figures beside it are lined up with
_NODES_IN_REPR = 20


class Split(NamedTuple):
    """A node's own split, or the best that another column offers there.

    Attributes
    ----------
    feature : str
        The column's name; that of the first term, for an oblique split.
    test : str
        What a row must pass to go to the first child.
    gain : float
        The fall in impurity times weight, less any charge for a category's levels.
    share : float
        `gain` as a share of the node's impurity times its weight.
    missing : int
        The node's rows that lack the column. 0 with `missing="impute"`.
    rule : Rule
        The test as numbers; see `Tree.rule`.
    """

    feature: str
    test: str
    gain: float
    share: float
    missing: int
    rule: Rule


class Surrogate(NamedTuple):
    """The split on another column that best mimics a node's own.

    Attributes
    ----------
    feature, test, rule
        As in `Split`.
    agreement : float
        Of the weight that has the split's own column, the share that it sends the same way.
    adjusted : float
        The same, rescaled so that sending every row to the majority side scores 0.
    """

    feature: str
    test: str
    agreement: float
    adjusted: float
    rule: Rule


class NodeSummary(NamedTuple):
    """One node.

    Attributes
    ----------
    node, rows : int
        Its index in the arrays of `tree_`, and its number of training rows.
    heading : str
        The test that leads to it, its size and its prediction, in words.
    children : tuple of int
        The first child and the second. Empty for a leaf.
    split : Split or None
        None for a leaf.
    competitors : list of Split
        From the highest gain down.
    surrogates : list of Surrogate
        From the highest agreement down.
    """

    node: int
    rows: int
    heading: str
    children: tuple[int, ...]
    split: Split | None
    competitors: list[Split]
    surrogates: list[Surrogate]

    def __str__(self) -> str:
        lines = [f"Node {self.node}: {self.heading}"]
        if self.split is None:
            return lines[0]
        splits = [self.split, *self.competitors]
        gaps = any(one.missing for one in splits)
        figures = [
            [one.test, _figure(one.gain), f"{one.share:.1%}", *[f"{one.missing:,}"] * gaps]
            for one in splits
        ]
        rows = [["split, to nodes {} and {}".format(*self.children), "gain", "share"], *figures]
        rows[0] += ["missing"] * gaps
        if self.competitors:
            rows.insert(2, ["competing splits"])
        heads = {0, 2 * bool(self.competitors), len(rows)}
        if self.surrogates:
            rows += [["surrogates", "agreement", "adjusted"]]
            rows += [[s.test, f"{s.agreement:.3f}", f"{s.adjusted:.3f}"] for s in self.surrogates]
        for place, row in enumerate(rows):
            row[0] = "  " * (place not in heads) + row[0]
        return "\n".join(lines + _table(rows))


@dataclass(frozen=True)
class Summary:
    """A tree's splits beside their rivals. `str` gives every node, and `repr` the first 20.

    Attributes
    ----------
    nodes : dict of int to NodeSummary
        By node number, in preorder.
    importance : dict of str to float
        For each column, from the highest down: the gains of its own splits, plus the gain of each
        split that it is a surrogate for, times its adjusted agreement.
    own_importance : dict of str to float
        The first of those two parts.
    labels : dict of str to str
        Each column's name as it is printed.
    notes : list of str
        What is printed last.
    """

    nodes: dict[int, NodeSummary]
    importance: dict[str, float]
    own_importance: dict[str, float]
    labels: dict[str, str]
    notes: list[str]

    def _text(self, most: int | None) -> str:
        total, own = sum(self.importance.values()), self.own_importance
        rows = [
            [
                self.labels[name],
                percent(amount / total),
                _figure(own[name]),
                _figure(amount - own[name]),
            ]
            for name, amount in self.importance.items()
            if amount > 0
        ]
        table = _table([["column", "importance", "own gain", "as surrogate"], *rows])
        parts = ["\n".join(table)] * bool(rows) + list(map(str, list(self.nodes.values())[:most]))
        if most is not None and len(self.nodes) > most:
            parts += [f"... and {len(self.nodes) - most:,} more"]
        return "\n\n".join([*parts, "\n".join(f"{note}." for note in self.notes)]).rstrip() + "\n"

    def __str__(self) -> str:
        return self._text(None)

    def __repr__(self) -> str:
        return self._text(_NODES_IN_REPR)


def _figure(number: float) -> str:
    if 0 < number < 999:  # with its zeros, so that a column lines up
        return f"{number:#.4g}"
    return f"{number:,.0f}" if number < 1e9 else f"{number:.3e}"


def _table(rows: list[list[str]]) -> list[str]:
    """Text on the left, and figures on the right. A long text gets a line to itself."""
    first = max(len(row[0]) for row in rows if len(row[0]) <= _WIDEST_TEST)
    widths = [
        max(len(row[place]) for row in rows if place < len(row)) for place in range(1, len(rows[0]))
    ]
    lines: list[str] = []
    for text, *figures in rows:
        if len(text) > first:
            lines, text = [*lines, f"  {text}"], ""
        lines += ["  ".join(["", text.ljust(first), *map(str.rjust, figures, widths)]).rstrip()]
    return lines
