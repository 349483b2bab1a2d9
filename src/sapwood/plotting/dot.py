"""A tree in Graphviz's DOT language."""

import os
import textwrap
from typing import Any

from ..description import FittedModel, describe
from ..export.selection import one_tree, view
from ..export.wording import Wording
from ..writing import replacing
from .cards import INK, LINE, make_cards


def _label(*lines: str) -> str:
    """Graphviz reads backslashes and HTML entities even inside quotes."""
    text = "\n".join(textwrap.fill(line, 36) for line in lines)
    for old, new in (("\\", "\\\\"), ('"', '\\"'), ("&", "&amp;"), ("\n", "\\n")):
        text = text.replace(old, new)
    return f'"{text}"'


def export_graphviz(
    model: FittedModel,
    out_file: Any = None,
    *,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    max_levels: int | None = 10,
    tree: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    filled: bool = True,
    rounded: bool = True,
) -> str:
    """The DOT text, also written to `out_file`, a path or a text file, if one is given.

    The other options are those of `export_text` and `plot_tree`.
    """
    description = describe(model)
    shown = view(one_tree(description, tree), max_depth, max_leaves)
    wording = Wording(description, feature_names, class_names, max_levels=max_levels, digits=6)
    or_missing = "or no surrogate" if len(shown.tree.surrogates) else "or missing"
    font = f'fontname="Helvetica", fontsize=11, fontcolor="{INK}"'
    lines = ["digraph Tree {", "graph [ordering=out];", f"node [shape=box, {font}];"]
    lines.append(f'edge [arrowhead=none, color="{LINE}", {font}];')
    for node, card in zip(shown.nodes.tolist(), make_cards(shown, wording, filled), strict=True):
        style = "filled" + ",rounded" * rounded + ",dashed" * (card.kind == "folded")
        lines.append(
            f'{node} [label={_label(card.title, ", ".join(card.details))}, style="{style}", '
            f'fillcolor="{card.fill}", color="{card.edge}"];'
        )
        if node:
            also = [or_missing] if card.takes_missing and card.branch != "missing" else []
            lines.append(
                f"{shown.nodes[card.parent]} -> {node} [label={_label(card.branch, *also)}, "
                f"penwidth={1 + 4 * card.share:.1f}];"
            )
    text = "\n".join([*lines, "}\n"])
    if isinstance(out_file, str | os.PathLike):
        with replacing(out_file) as file:
            file.write(text.encode())
    elif out_file is not None:
        out_file.write(text)
    return text
