"""The parameters and attributes that several estimators share, as `compose` takes them."""

from collections.abc import Mapping

from ..docstrings import Entries, choices, entries
from ..tree.criteria import CRITERIA, SCORINGS, Criterion, Scoring, Task

# The arguments of methods.
DATA = entries("""
X : table, 2-D array or path
    The rows: an array, a list of rows, a pandas, Polars or Arrow table, a `Table`, or
    the path of a CSV, TSV or Parquet file. Text and missing values are taken as they are.
y : array-like or str
    The target of each row, or the name of a column of `X`, which is then not a feature.
sample_weight : array-like, str or None
    Each row's weight, or the name of a column of `X`. A row of weight 0 is as if absent.
exposure : array-like, str or None
    For Poisson and Tweedie models: what each row's total `y` was counted over, such as
    years insured, or the name of that column. `predict` then gives the rate per unit. In
    scoring, None takes the column that had it in training.
groups : array-like, str or None
    A label for each row, or the name of a column of `X`. Rows of one group, such as a
    patient's visits, are held out together. A splitter in `cv` is handed the groups.
time : array-like, str or None
    A date or number for each row, or the name of a column of `X`, which is then not a
    feature. The later half of the rows is cut into `cv` periods, and each is scored by a
    model of the rows before it. Use it when the model will predict the future.
""")

NEW_ROWS = entries("""
X : table, 2-D array or path
    Rows with the features that `fit` saw, in any form that `fit` takes. A dict is one row,
    and a list of dicts several.
""")

FITTED = entries("""
self : estimator
    This estimator, fitted.
""")

# Every estimator's.
COMMON = entries("""
max_depth : int or None
    The most splits between the root and a leaf. None sets no limit.
min_samples_split : int or float
    The fewest rows, whatever their weight, that a node needs to be split. A float is a
    share of all rows.
min_samples_leaf : int or float
    The fewest rows, whatever their weight, in a leaf. A float is a share of all rows.
    Raise it for smoother predictions on noisy data.
min_weight_fraction_leaf : float
    The least share of the total weight in a leaf, up to 0.5.
min_impurity_decrease : float
    The least that a split must gain: its fall in impurity times the node's share of the
    weight. At 0, even a split of no gain is made.
max_leaf_nodes : int or None
    Grow best-first, up to this many leaves in a tree. `max_depth` still applies.
max_features : int, float, {"sqrt", "log2"} or None
    How many features are drawn at each split: a count, a share, or that function of
    their number. None takes all. If none of those drawn can split the node, more are.
monotonic_cst : dict, list of int or None
    +1 if the prediction may never fall as a column rises, -1 if it may never rise, and 0
    to leave it free: by name, or for each feature. Of two classes, the prediction is the
    second's probability. It holds for every row; categories cannot be constrained.
categorical_features : list of str or int, {"auto", "from_dtype"} or None
    Columns to treat as categories, such as numeric codes, beside those found by type:
    their names, their indices or a boolean mask. "from_dtype" is "auto". None reads a
    categorical column of numbers as numbers.
level_penalty : float or "auto"
    How much of a categorical split's gain is put down to noise, which keeps columns with
    many levels from winning by chance. "auto" is 2, and 0 is textbook CART.
class_weight : dict, "balanced" or None
    A factor on the weight of each class's rows; a class that the dict omits has 1.
    "balanced" is inverse to each class's number of rows. Use it when a rare class
    matters more than its share.
costs : dict, matrix or None
    What mistakes cost. `{"bad": 5}` makes it cost 5 to call a true "bad" anything else,
    and other mistakes 1. A matrix has a row for each true class and a column for each
    predicted one. `predict` gives the class of least expected cost; the probabilities
    stay the observed ones.
random_state : int, NumPy generator or None
    The seed for `max_features`, without which nothing is random. None draws one from
    NumPy's global generator.
n_jobs : int or None
    The most threads for fitting and predicting. -1 is every core that the process may
    use, and -2 all but one. None is -1 within OMP_NUM_THREADS. It never changes a result.
verbose : bool
    Show a progress bar while fitting.
classes_ : ndarray of shape (n_classes,)
    The classes, in the order of the columns of `predict_proba`.
class_weight_ : ndarray of shape (n_classes,) or None
    What each class's rows were weighted by.
costs_ : ndarray of shape (n_classes, n_classes) or None
    The cost of each mistake, by true class and predicted class.
monotonic_cst_ : ndarray of shape (n_features_in_,) or None
    Each feature's constraint, if any has one.
n_features_in_ : int
    The number of features seen in `fit`.
feature_names_in_ : ndarray of shape (n_features_in_,)
    Their names. Only if the columns had names.
schema_ : Schema
    Each feature's type and levels, in `schema_.features`.
feature_importances_ : ndarray of shape (n_features_in_,)
    Each feature's share of the gain in training.
""")

# Those of single trees and forests.
GROWTH = COMMON | entries("""
splitter : {"best", "oblique"}
    "oblique" also tries weighted sums of two to six numeric columns. That suits slanted
    boundaries, but is slower and harder to read.
missing : {"separate", "surrogate", "impute"}
    What a split does with a missing value.

    - "separate": sends it to the side that suited such rows in training.
    - "surrogate": follows a split on another feature that agrees with this one.
    - "impute": counts it as the feature's weighted median or mode.
max_surrogates : int
    The most surrogates that a split keeps with `missing="surrogate"`.
stop : {"aic", "bic", "mdl"} or None
    Grow only while a split lowers this information criterion. Classes are then split by
    entropy, whatever `criterion` says. It misses effects such as XOR; pruning does not.
ccp_alpha : float
    Prune each grown tree to the smallest subtree that minimises its risk plus
    `ccp_alpha` times its number of leaves. 0 leaves it as grown.
ccp_risk : {"auto", "impurity", "error"}
    The risk that pruning weighs: the leaves' impurity, or their error by any `costs`, per
    unit of training weight. In regression the two are the same. "auto" is the error in a
    cross-validated tree with `costs`, and otherwise the impurity.
executor : concurrent.futures.Executor, Dask Client or None
    Where to grow the trees, in place of this process's threads. Each worker must hold
    the whole table. It is not saved or pickled with the model.
tree_ : Tree
    The nodes, as read-only arrays. See `help(model.tree_)`.
nll_ : float
    The training negative log-likelihood, in nats.
aic_ : float
    `nll_`, with the weights scaled to mean 1, plus the number of free parameters.
bic_ : float
    The same, with half the log of the number of rows for each parameter.
mdl_ : float
    `bic_` plus the nats that it takes to name each split.
fill_values_ : ndarray of shape (n_features_in_,)
    What missing values count as; a level's code for a category. Only with
    `missing="impute"`.
""")


def _summaries(records: Mapping[str, Criterion | Scoring], task: Task) -> dict[str, str]:
    return {name: record.summary for name, record in records.items() if record.task == task}


def criterion_entry(task: Task) -> Entries:
    """The `criterion` parameter, with the choices that the task has."""
    return choices("criterion", "The impurity that splits lower.", _summaries(CRITERIA, task))


def scoring_entry(task: Task) -> Entries:
    """The `scoring` parameter, with the choices that the task has."""
    text = "The held-out loss by which sizes are compared."
    if task == "regression":
        text += '\nIt must be the criterion\'s own, or "squared_error".'
    own = {"auto": "the loss that goes with `criterion`, or the cost if there are `costs`."}
    return choices("scoring", text, own | _summaries(SCORINGS, task))
