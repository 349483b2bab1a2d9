"""The parameters and results that exporters and plots share, as their docstrings describe them."""

from ..docstrings import entries

SHOWING = entries("""
model : estimator
    A fitted sapwood model.
max_depth : int or None
    Show only the nodes down to this depth, where the root's is 0. None sets no limit.
max_leaves : int or None
    Show only the splits that together lower the impurity most, so that at most this many
    branches end. None sets no limit.
max_levels : int or None
    List at most this many levels of a category in a test. None lists all.
tree : int or None
    Which tree of a forest or a boosted model, counted from 0. An ensemble needs it. A boosted
    tree's leaves are steps in the raw score.
feature_names : sequence of str or None
    A name for each feature, in the model's order, to show in place of the model's own.
class_names : sequence of str or None
    A name for each class, in the order of `classes_`, to show in place of the labels.
surrogates : bool
    Include each split's surrogates, which a model fitted with `missing="surrogate"` follows
    where a value is missing.
show_missing : bool
    Say "or missing" wherever missing values go. By default that is said only of columns that
    had some in training, and one sentence at the end covers the others.
digits : int or None
    Round the numbers in tests to this many significant digits, from 1 to 17. Whole parts and
    short numbers such as 2008.5 are kept. None drops only the rounding error of a midpoint,
    and 17 prints the very doubles.
Rules
    A list of named tuples, which prints as text. Each has `node`, `conditions`, `prediction`,
    `probabilities`, `rows`, `share` and `outcome`; see `sapwood.export.rules.LeafRule`.
""")
