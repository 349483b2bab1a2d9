"""Trees as tables and a loop, for what the standard operator cannot express.

It has no third branch for surrogates, and would need every oblique split's sum for every row.
Here each row has a state in each tree, and a turn of the loop applies one rule, or adds one term
of a sum.
"""

from typing import NamedTuple

import numpy as np

from ...description import Description
from .blocks import Blocks
from .columns import FIRST_LEVEL, ColumnWriter
from .graph import ML, Ints, Value, check_size
from .rules import Rules, runs

_STATES_AT_A_TIME = 2**12
_STATE_BYTES = 24  # at the least
_UNDECIDED, _LEFT, _RIGHT = range(3)


class _States(NamedTuple):
    """One for each rule, or for each term of an oblique one; then the leaves, which stay put."""

    of: np.ndarray  # the first state of each rule, and that of each leaf
    feature: np.ndarray
    threshold: np.ndarray  # NaN where there is none, so that neither side is taken
    following: np.ndarray  # by state, and then by _UNDECIDED, _LEFT and _RIGHT
    weight: np.ndarray
    fill: np.ndarray
    continues: np.ndarray  # whether it adds to the sum of the state before


def _states(rules: Rules, n_leaves: int) -> _States:
    n_rules, oblique = len(rules.code), np.flatnonzero(rules.is_oblique)
    counts = np.ones(n_rules + n_leaves, np.intp)
    counts[oblique] = rules.terms[rules.start[oblique]]
    n_states = int(counts.sum())
    check_size(n_states * _STATE_BYTES)
    of = np.cumsum(counts) - counts
    last = (of + counts - 1)[:n_rules]

    following = np.arange(n_states, dtype=np.int32).repeat(3).reshape(-1, 3)
    following[: of[n_rules]] += 1
    following[last] = of[np.c_[rules.otherwise, rules.left, rules.right]]
    feature, threshold = np.full(n_states, rules.feature[0]), np.full(n_states, np.nan)
    feature[last], threshold[last] = rules.feature, rules.threshold
    threshold[last[oblique]] = rules.terms[rules.start[oblique] + 1]

    weight, fill, continues = np.ones(n_states), np.full(n_states, np.nan), np.zeros(n_states, bool)
    owner, place = runs(counts[oblique])
    state, term = of[oblique][owner] + place, rules.start[oblique][owner] + 2 + 3 * place
    feature[state], weight[state], fill[state] = (rules.terms[term + field] for field in range(3))
    continues[state] = place > 0
    return _States(of, feature, threshold, following, weight, fill, continues)


def summed_leaves(model: Description, rules: Rules, columns: ColumnWriter) -> Value:
    """The sum over the trees of what a row's leaves add, as [rows, scores]."""
    graph, n_leaves = columns.graph, sum(tree.n_leaves for tree in model.trees)
    states = _states(rules, n_leaves)
    matrix, column = columns.matrix(states.feature)
    width, first_leaf = int(column.max()) + 1, len(column) - n_leaves
    blocks = Blocks(model, matrix, _STATES_AT_A_TIME)
    roots = graph.op("Tile", states.of[rules.roots].astype(np.int32), blocks.size)
    places = graph.op("Range", 0, graph.op("Squeeze", roots.shape()), 1)
    row_starts = (places // len(model.trees) * width).astype(np.int32)
    zeros = graph.op("Expand", 0.0, roots.shape())

    def find_leaves(block: Value) -> Value:
        cells = block.reshape(-1)

        def turn(_: Value, __: Value, state: Value, total: Value) -> list[Value]:
            value = graph.op("GatherElements", cells, row_starts + state.pick(column))
            if rules.is_oblique.any():
                filled = np.isnan(value).where(state.pick(states.fill), value)
                term = filled * state.pick(states.weight)
                value = total = state.pick(states.continues).where(total + term, term)
            side = _side(rules, states, state, value)
            state = (state * 3 + side).pick(states.following.ravel())
            return [state.min(0) < first_leaf, state, total]

        body = graph.body(turn, (np.int64, 0), (bool, 0), (np.int32, 1), (float, 1))
        state, _ = graph.ops("Loop", [None, True, roots, zeros], [np.int32, float], body=body)
        return state - first_leaf

    return blocks.summed(find_leaves)


def _side(rules: Rules, states: _States, state: Value, value: Value) -> Value:
    threshold = state.pick(states.threshold)
    side = (value <= threshold).astype(np.int32) + (value > threshold).astype(np.int32) * _RIGHT
    if not len(subsets := np.flatnonzero(rules.is_subset)):
        return side
    owner, level, goes_right = rules.subsets(subsets)
    # One hash table has every pair of a rule and a level that it lists. Any other level is held
    # to the bounds, where no rule has one.
    stride = FIRST_LEVEL + int(level.max()) + 2
    is_subset = np.zeros(len(states.feature), bool)
    is_subset[states.of[subsets]] = True
    code = state.graph.op("Min", state.pick(is_subset).where(value, 0.0), stride - 1.0)
    listed = state.graph.op(
        f"{ML}.LabelEncoder",
        state.astype(np.int64) * stride + code.astype(np.int64),
        keys_int64s=Ints(states.of[subsets][owner] * stride + level + FIRST_LEVEL),
        values_int64s=Ints(np.where(goes_right, _RIGHT, _LEFT)),
        default_int64=_UNDECIDED,
    )
    return side + listed.astype(np.int32)
