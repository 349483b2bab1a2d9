"""What the report says of any model: its rows and classes, its own scores, and its columns."""

import math

import numpy as np

from ...description import FittedModel
from ...description.metrics import Comparison, Scores, figure, kept_scores
from ...export.shares import is_weighted
from ...export.terms import terms
from ...export.wording import Wording, percent, plural
from ..curves import ranked
from .directions import directions
from .error_curve import in_target_units
from .markup import Html, bar, note, score_table, section, table, tag

_MOST_CLASSES, _OPEN_COLUMNS = 12, 10
_MEANINGS = {
    "accuracy": "Accuracy is the share of rows given their true class.",
    "AUC": "AUC is the chance that two rows of different classes are ranked rightly.",
    "R²": "R² is the share of the variance that is explained.",
    "RMSE": "RMSE is the root of the mean squared error, in the target's unit.",
    "MAE": "MAE is the mean size of an error.",
    "log loss": "A lower log loss means better probabilities.",
    "Brier": "A lower Brier score means better probabilities.",
}
_HELD_OUT = {
    "out of bag": "Out of bag: each training row is predicted by the trees that never saw it.",
    "validation": "On the validation rows, which no tree was grown on.",
    "cross-validation": "Out of fold, from boosters that never saw the row.",
}


def meanings(scores: Scores) -> Html:
    return note(*(_MEANINGS.get(name, "") for name in scores))


def training_rows(model: FittedModel) -> int | None:
    """None for a booster that drew or held out rows, and does not record how many there were."""
    if (bags := model.training_.bags) is not None:
        return bags.n_rows - len(bags.weightless)
    if (by_row := getattr(model, "oof_prediction_", None)) is not None:
        return len(by_row)
    if getattr(model, "subsample", 1) < 1:
        return None
    return int(model.description_.trees[0].leaf_rows.sum())


def _class_shares(model: FittedModel) -> np.ndarray:
    """Those of the training rows, with any class weights undone. A forest's are of its bags."""
    shares, factors = model.description_.constant, getattr(model, "class_weight_", None)
    if factors is not None:
        shares = shares / np.where(factors > 0, factors, 1)
    return shares / shares.sum()


def facts(model: FittedModel, wording: Wording) -> Html:
    description, rows = model.description_, training_rows(model)
    first = description.trees[0]
    size = plural(first.n_leaves, "leaf", "leaves")
    if description.is_ensemble:
        size = plural(len(description.trees), "tree")
    count = f"{first.leaf_rows.sum():,} drawn for each tree" if rows is None else f"{rows:,}"
    found = [
        ("Model", f"{description.name}, {size}"),
        ("Training rows", count),
        ("Columns", f"{len(description.schema.used):,}"),
    ]
    by_class = getattr(model, "class_weight_", None) is not None
    if description.is_classifier:
        shares = _class_shares(model)
        order = np.sort(np.argsort(-shares, kind="stable")[:_MOST_CLASSES])
        listed = ", ".join(f"{wording.classes[k]} ({percent(shares[k])})" for k in order)
        rest = len(shares) - len(order)
        found.append(("Classes", listed + f" and {rest:,} more" * (rest > 0)))
        guess = wording.classes[description.decide(description.constant[None])[0]]
        which = "the weighted" if by_class else "those"
        found.append(("Baseline", f"always {guess}, with {which} shares as probabilities"))
    else:
        found.append(("Baseline", f"always {figure(description.constant[0])}"))
    if by_class or (not description.is_ensemble and is_weighted(first, description)):
        found.append(("Note", "The model was fitted with weights, which its baseline follows."))
    found += [("Note", f"{term}.") for term in terms(description, wording)]
    items = (tag("dt", name) + tag("dd", text) for name, text in found)
    return section("facts", "The model", tag("dl", *map(Html, items)))


def own_scores(scores: Comparison | None, how: str) -> Html:
    """Without `scores`, `how` says how to get some."""
    if scores is None:
        advice = f"This model holds no held-out score. {how}, or give the report other rows"
        advice += " with data= or --data."
        return section("scores", "Held-out scores from the fit", note(advice))
    parts = note(how), score_table(scores), meanings(scores.model)
    return section("scores", "Held-out scores from the fit", *parts)


def ensemble_scores(model: FittedModel) -> Html:
    curve, scores = model.training_.curve, kept_scores(model)
    if curve is None or curve.held_out is None or not math.isfinite(curve.held_out[-1]):
        is_forest = model.description_.aggregation != "sum"
        fix = "oob_score=True" if is_forest else "n_iter_no_change or an eval_set"
        return own_scores(None, f"Fit it with {fix}")
    if scores is None:  # it is of format 1, or held rows out on a cluster
        last = in_target_units(curve)
        assert last.held_out is not None
        scores = Comparison({last.loss: float(last.held_out[-1])}, {})
    return own_scores(scores, _HELD_OUT[curve.held_out_name])


def columns(model: FittedModel, wording: Wording) -> Html:
    shares = model.feature_importances_
    order, names = ranked(shares, wording, len(shares))
    ways = directions(model.description_, wording)
    rows = [
        (name, bar(shares[place] / (shares.max() or 1), percent(shares[place])), ways[place])
        for place, name in zip(order.tolist(), names, strict=True)
    ]
    head, rest = ("Column", "Importance", "Direction"), rows[_OPEN_COLUMNS:]
    more = tag("summary", f"and {len(rest):,} more"), table(head, rest, "ranked")
    return section(
        "bars",
        "Columns",
        note(
            "Importance is a column's share of the gain in training, which flatters columns with",
            "many distinct values. The direction sums up its splits, and implies no cause.",
        ),
        table(head, rows[:_OPEN_COLUMNS], "ranked"),
        tag("details", *more) if rest else "",
    )
