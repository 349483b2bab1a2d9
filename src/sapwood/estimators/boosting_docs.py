"""The parameters and attributes that the boosted models share, as `compose` takes them."""

from ..boosting import losses
from ..docstrings import choices, entries
from .shared_docs import COMMON

BOOSTING = COMMON | entries("""
n_estimators : int
    The most rounds. Set it high, and let `n_iter_no_change` end the fit.
learning_rate : float
    The factor on each tree's steps. A lower one needs more rounds, and often predicts
    better.
n_iter_no_change : int or None
    Stop after this many rounds that did not help on the validation rows, and keep the
    rounds up to the last that did. None never stops early.
validation_fraction : float
    The share of the rows held out for `n_iter_no_change`, unless `fit` has an `eval_set`.
tol : float
    A round helps if it lowers the best validation loss by more than this share of what
    has been gained since the start.
subsample : float
    The share of the rows that each round draws. Below 1 it can curb overfitting.
l2_regularization : float
    Added to each leaf's sum of hessians, with weights scaled to mean 1 and, under a log
    link, times the mean hessian at the start. Raise it to trust small leaves less.
alpha : float
    The quantile that "quantile" predicts. For "huber", the quantile of the absolute
    residuals at which the loss turns linear.
power : float
    For "tweedie", the power of the mean that the variance follows: from 1, which is
    Poisson's, to 2, which is gamma's.
path_smoothing : float
    How far each node's value is drawn towards its parent's. A difference between them is
    halved if its square is this many times its variance by chance. 0 turns it off. The
    absolute, quantile and Huber losses do not use it.
max_bins : int or None
    The most bins in a feature's histogram, up to 65,535. None gives exact splits.
min_weight_fraction_leaf : float
    The least share of the total hessian in a leaf, up to 0.5.
min_impurity_decrease : float
    The least gain of a split, per row of its round. With sums G of gradients and H of
    hessians, the gain is the children's G² / (H + l2_regularization) less the node's.
random_state : int, NumPy generator or None
    The seed for `subsample`, `max_features`, the validation rows and ties between
    features. None draws one from NumPy's global generator if any of the first three is used.
n_estimators_ : int
    The number of rounds that were kept.
train_score_ : ndarray of shape (n_estimators_,)
    The mean training loss after each round; for a callable loss, its change since the start.
validation_score_ : ndarray of shape (n_estimators_,)
    The same on the validation rows. Empty if there were none.
baseline_ : ndarray
    The best constant, at which the raw scores start: one for each tree of a round.
link_ : str
    The name of the function between raw scores and predictions.
""")

CLASS_LOSS = entries("""
loss : "log_loss" or callable
    What the rounds lower. A callable takes `(y, raw)`, the class numbers and the raw
    scores, and returns `(gradient, hessian)` in the shape of `raw`.
""")

REGRESSION_LOSS = choices(
    "loss",
    "What the rounds lower. A callable takes `(y, raw)` and returns `(gradient, hessian)`,\n"
    "and the model then predicts `raw`.",
    {name: loss.summary for name, loss in losses.REGRESSION_LOSSES.items()},
    other="callable",
)
