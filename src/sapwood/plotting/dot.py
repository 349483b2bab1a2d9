"""A tree in Graphviz's DOT language."""

import os
import textwrap
from typing import Any

from ..description import FittedModel, describe
from ..docstrings import compose
from ..export.selection import one_tree, view
from ..export.wording import Wording
from ..writing import replacing
from .cards import INK, LINE, make_cards
from .shared_docs import DRAWING


def _label(*lines: str) -> str:
    """Graphviz reads backslashes and HTML entities even inside quotes."""
    text = "\n".join(textwrap.fill(line, 36) for line in lines)
    for old, new in (("\\", "\\\\"), ('"', '\\"'), ("&", "&amp;"), ("\n", "\\n")):
        text = text.replace(old, new)
    return f'"{text}"'


@compose(DRAWING)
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
    r"""Write a tree in Graphviz's DOT language, with thresholds rounded to six digits.

    Parameters
    ----------
    {model}
    out_file : str, path-like, text file or None, default=None
        Where to write the text as well. A path is written in UTF-8.
    {max_depth, max_leaves, max_levels, tree, feature_names, class_names, filled, rounded}

    Returns
    -------
    str
        The DOT text. `dot -Tsvg tree.dot` draws it.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=1).fit(data, "species")
    >>> print(sapwood.export_graphviz(tree, "tree.dot"))
    digraph Tree {
    ...
    0 [label="flipper_length_mm\n344 rows", ...];
    1 [label="Adelie\n70%, 215 rows", ...];
    0 -> 1 [label="≤ 206.5\nor missing", penwidth=3.5];
    2 [label="Gentoo\n95%, 129 rows", ...];
    0 -> 2 [label="> 206.5", penwidth=2.5];
    }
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
