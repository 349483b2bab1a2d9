"""A tree as a notebook shows it."""

from html import escape

from ..description import FittedModel, describe
from ..export.selection import one_tree, view
from ..export.wording import plural
from .cards import picture_wording
from .drawing import draw


def notebook_html(model: FittedModel) -> str:
    description = describe(model)
    tree = one_tree(description, None)
    scene = draw(view(tree, None, 16), picture_wording(description))
    drawing = scene.svg(f"A tree of {plural(tree.n_leaves, 'leaf', 'leaves')}")
    return (
        f'<div><code>{escape(repr(model))}</code><div style="overflow-x:auto">{drawing}</div></div>'
    )
