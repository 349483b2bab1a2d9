"""What `fit` prints about the model that it made, as lines."""

from typing import Any

import numpy as np

from ..data.notices import counted, listing
from ..estimators.base import Model
from ..estimators.boosting import Boosting
from ..estimators.forest import Forest
from ..estimators.sized_tree import SizedTreeModel
from ..estimators.tree import TreeModel
from ..tree.criteria import CRITERIA, SCORINGS, scoring_named
from . import flags, terminal
from .scores import Scores, figure, in_words

_LEAVES_SHOWN = 24
_LEVELS_SHOWN = 6
_FEATURES_SHOWN = 10
_SIZES_SHOWN = 10
_UNSCORED = "Held out: not measured. "


def of_columns(model: Model, guessed: bool) -> list[str]:
    lines = []
    if model.description_.is_classifier:
        hint = " If these are quantities, add --task regression."
        numeric = model.classes_.dtype.kind in "if"
        lines += [f"Classes: {listing(model.classes_.tolist())}." + hint * (guessed and numeric)]
    by_kind: dict[str, list[str]] = {}
    for feature in (one for one in model.schema_.features if not one.left_out):
        by_kind.setdefault("empty" if feature.empty else feature.kind, []).append(feature.name)
    for kind, names in by_kind.items():
        lines += [f"{counted(len(names), f'{kind} feature')}: {listing(names, 6)}."]
    return lines


def _drawn(model: TreeModel) -> list[str]:
    from ..export import export_text

    # Fifteen digits turn the midpoint 42.349999999999994 into 42.35.
    text = export_text(model, max_leaves=_LEAVES_SHOWN, max_levels=_LEVELS_SHOWN, digits=15)
    lines = [text.rstrip("\n")]
    if model.get_n_leaves() > _LEAVES_SHOWN:
        lines += ["This is the top of the tree; `sapwood show MODEL` prints all of it."]
    return lines


def _leaves(count: int) -> str:
    return f"{count:,} {'leaf' if count == 1 else 'leaves'}"


def of_tree(model: TreeModel, size: str | None, scores: Scores | None) -> list[str]:
    how = "Grew a tree of" if size == "none" else f"{str(size).upper()} chose"
    held_out = _UNSCORED + "Use --size cv, or `sapwood evaluate MODEL DATA` on other rows."
    if scores:
        held_out = f"Held out, by cross-validation{_weighted()}: {in_words(scores)}."
    return [f"{how} {_leaves(model.get_n_leaves())}.", "", *_drawn(model), "", held_out]


def _rows_around(sizes: np.ndarray, chosen: int, best: int) -> list[int]:
    """The ends, the neighbours of the chosen size, and some halvings and doublings of it."""
    last = len(sizes) - 1
    if last < _SIZES_SHOWN:
        return list(range(len(sizes)))
    farther = np.searchsorted(sizes, sizes[chosen] * np.array([0.25, 0.5, 2, 4]))
    return np.unique(
        np.clip([0, chosen - 1, chosen, chosen + 1, best, last, *farther], 0, last)
    ).tolist()


def of_sized_tree(model: SizedTreeModel) -> list[str]:
    results = model.cv_results_
    sizes, loss = results["n_leaves"], results["cv_loss"]
    if np.isnan(loss[0]):
        return [*_drawn(model), "", _UNSCORED + "There are too few rows."]
    chosen, best = int(np.searchsorted(sizes, model.n_leaves_)), int(loss.argmin())
    criterion = CRITERIA[model.criterion]
    scoring = SCORINGS[scoring_named(model.scoring, criterion)]
    label = "loss" if scoring.label == "error" else scoring.label  # which has its own column
    columns = {"alpha": results["alpha"], f"CV {label}": loss, "± SE": results["cv_se"]}
    if model.description_.is_classifier:
        columns["CV error"] = results["cv_error"]
        right = 1 - results["cv_error"]
        scores = f"accuracy {figure(right[chosen])}, against {figure(right[0])} for one leaf"
    elif scoring.degree == 2 and scoring is SCORINGS[criterion.scoring]:  # the risk is a variance
        variance = results["train_risk"][0]
        explained = 1 - loss[chosen] / variance if variance else 1.0
        scores = in_words({"R²": explained, "RMSE": loss[chosen] ** 0.5})
    else:
        scores = f"{label} {figure(loss[chosen])}, against {figure(loss[0])} for one leaf"
    marks = {best: "<- lowest", chosen: "<- chosen"}
    rows = [
        [f"{sizes[row]:,}", *(figure(one[row]) for one in columns.values()), marks.get(row, "")]
        for row in _rows_around(sizes, chosen, best)
    ]
    return [
        f"Cross-validation compared {counted(len(sizes), 'size')} and chose "
        f"{_leaves(model.n_leaves_)}." + " The losses are weighted." * bool(_weighted(model)),
        *terminal.table([["leaves", *columns, ""], *rows]),
        "",
        *_drawn(model),
        "",
        f"Held out, by cross-validation{_weighted(model)}: {scores}.",
    ]


def _weighted(model: Any = None) -> str:
    """Says which weights a score has. `model` is given if its class weights are among them."""
    kinds = ["class"] * (getattr(model, "class_weight", None) is not None)
    kinds += ["row"] * bool(flags.given(["weights"]))
    return f", with the {' and '.join(kinds)} weights" if kinds else ""


def _importances(model: Model) -> list[str]:
    shares, names = model.feature_importances_, model.schema_.names
    top = sorted(model.schema_.used, key=lambda index: -shares[index])[:_FEATURES_SHOWN]
    rows = [[terminal.name(names[index]), f"{shares[index]:.3f}"] for index in top]
    return terminal.table([["feature", "importance"], *rows], left=[0])


def of_forest(model: Forest) -> list[str]:
    lines = [f"Grew a forest of {counted(model.n_estimators, 'tree')}.", ""]
    if not model.oob_score:
        advice = "Use --bootstrap and --oob-score, or `sapwood evaluate MODEL DATA` on other rows."
        return [*lines, *_importances(model), "", _UNSCORED + advice]
    if np.isnan(model.oob_score_):
        return [*lines, *_importances(model), "", _UNSCORED + "No row was out of any bag."]
    curve = model.oob_curve_
    counts = sorted({max(1, len(curve) // part) for part in (10, 4, 2, 1)})
    rows = [[f"{count:,}", figure(curve[count - 1])] for count in counts]
    scores = {"accuracy": model.oob_score_}
    if not model.description_.is_classifier:
        scores = {"R²": model.oob_score_, "RMSE": curve[-1] ** 0.5}
    return [
        lines[0] + " The errors are weighted by the row weights." * bool(_weighted()),
        *terminal.table(
            [["trees", "OOB error" if model.description_.is_classifier else "OOB MSE"], *rows]
        ),
        "",
        *_importances(model),
        "",
        f"Held out, out of bag{_weighted()}: {in_words(scores)}.",
    ]


def of_boosting(model: Boosting, scores: Scores | None) -> list[str]:
    rounds, patience = model.n_estimators_, model.n_iter_no_change
    first = f"Boosted for {counted(rounds, 'round')}"
    if patience is not None and rounds + patience <= model.n_estimators:
        first += f", and stopped early: {patience:,} more did not help"
    elif patience is not None:
        first += "; a higher --n-estimators may do better"
    held_out = _UNSCORED + "Use `sapwood evaluate MODEL DATA` on other rows."
    if scores:
        share = f"{100 * model.validation_fraction:g}% of the rows"
        held_out = f"Held out, on {share}{_weighted(model)}: {in_words(scores)}."
    return [f"{first}.", "", *_importances(model), "", held_out]
