"""The parameters that pictures share, as their docstrings describe them."""

from ..docstrings import entries
from ..export.shared_docs import SHOWING

DRAWING = SHOWING | entries("""
ax : matplotlib.axes.Axes or None
    Where to draw. None makes a new figure.
filled : bool
    Colour each node by its prediction.
rounded : bool
    Round the nodes' corners.
""")
