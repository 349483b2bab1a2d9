"""Whether a fit runs on a Dask cluster, or gathers its rows."""

import sys
from typing import TYPE_CHECKING, Any

from ... import checks
from ...messages import message, setting
from .gathering import before_gathering, is_dask

if TYPE_CHECKING:
    from .reading import SpreadData

MOST_LEAVES = 4096  # the client keeps a histogram for each split of a tree


def _client_for(X: Any) -> Any:
    """The default Client, if there is one and `X` is a Dask DataFrame."""
    if not is_dask(X) or "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].default_client()
    except ValueError:
        return None


def _obstacle(model: Any) -> str | None:
    """The option, if any, for which sums over the workers' rows are not enough."""
    loss, depth, leaves = model.loss, model.max_depth, model.max_leaf_nodes
    if callable(loss):
        return message("A function as {loss}")
    if loss in ("absolute_error", "huber", "quantile"):
        return setting("loss", loss)
    if model.max_bins is None:
        return setting("max_bins", None)
    deep = depth is None or checks.integer("max_depth", depth, 1) >= MOST_LEAVES.bit_length()
    if deep and (leaves is None or checks.integer("max_leaf_nodes", leaves, 2) > MOST_LEAVES):
        text = "{}, without {max_leaf_nodes} of at most {:,},"
        return message(text, setting("max_depth", depth), MOST_LEAVES)
    return None


def read_on_cluster(model: Any, X: Any, vectors: list[Any], classify: bool) -> "SpreadData | None":
    """A booster's data as typed columns on the default Client, or None to fit it here.

    `vectors` are y, sample_weight and exposure.
    """
    if (client := _client_for(X)) is None:
        return None
    if cause := _obstacle(model):
        before_gathering(X, cause)
        return None
    from .reading import read_spread

    return read_spread(client, X, vectors, classify, model.categorical_features)
