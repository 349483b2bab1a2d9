"""What `fit` and `prune` print about the model that they made, as lines."""

from typing import Any

import numpy as np

from ..data.notices import counted, listing
from ..description.metrics import Comparison, figure, in_words
from ..estimators.base import Model
from ..estimators.boosting import Boosting
from ..estimators.boosting_cv import BoostingCV
from ..estimators.forest import Forest
from ..estimators.sized_tree import SizedTreeModel
from ..estimators.tree import TreeModel
from ..tree.criteria import SCORINGS
from . import flags, terminal

_LEAVES_SHOWN = 24
_LEVELS_SHOWN = 6
_SIZES_SHOWN = 10
# Importance by impurity would be free to print, but it favours any column with many values.
_WHICH_COLUMNS = "To see which columns matter: `sapwood report MODEL --data DATA -o FILE.html`."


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

    text = export_text(model, max_leaves=_LEAVES_SHOWN, max_levels=_LEVELS_SHOWN)
    lines = [text.rstrip("\n")]
    if model.get_n_leaves() > _LEAVES_SHOWN:
        lines += ["This is the top of the tree; `sapwood show MODEL` prints all of it."]
    return lines


def _leaves(count: int) -> str:
    return f"{count:,} {'leaf' if count == 1 else 'leaves'}"


def of_tree(model: TreeModel, size: str | None, scores: Comparison | None) -> list[str]:
    how = "Grew a tree of" if size == "none" else f"{str(size).upper()} chose"
    advice = "Use --size cv, or `sapwood evaluate MODEL DATA` on other rows."
    held_out = _held_out(f"by cross-validation{_drawn_how(model)}{_weighted()}", scores, advice)
    return [f"{how} {_leaves(model.get_n_leaves())}.", "", *_drawn(model), "", *held_out]


def of_pruned(model: TreeModel, pruned: TreeModel) -> list[str]:
    count, sizing = pruned.get_n_leaves(), pruned.training_.sizing
    lines = [f"From {_leaves(model.get_n_leaves())} to {count:,}.", "", *_drawn(pruned)]
    if sizing is not None and (results := sizing.cv_results) and count in results["n_leaves"]:
        losses, label = results["cv_loss"], SCORINGS[sizing.scoring].label
        loss, best = losses[results["n_leaves"] == count][0], int(losses.argmin())
        lowest = f"{figure(losses[best])}, at {_leaves(results['n_leaves'][best])}"
        lines += ["", f"CV {label}: {figure(loss)}. The lowest is {lowest}."] * bool(loss == loss)
    return lines


def _held_out(how: str, scores: Comparison | None, otherwise: str) -> list[str]:
    if scores is None:
        return [f"Held out: not measured. {otherwise}"]
    return [
        f"Held out, {how}: {in_words(scores.model)}.",
        f"A constant prediction scores: {in_words(scores.constant)}.",
    ]


def _rows_around(sizes: np.ndarray, chosen: int, best: int) -> list[int]:
    """The ends, the neighbours of the chosen size, and some halvings and doublings of it."""
    last = len(sizes) - 1
    if last < _SIZES_SHOWN:
        return list(range(len(sizes)))
    farther = np.searchsorted(sizes, sizes[chosen] * np.array([0.25, 0.5, 2, 4]))
    return np.unique(
        np.clip([0, chosen - 1, chosen, chosen + 1, best, last, *farther], 0, last)
    ).tolist()


def of_sized_tree(model: SizedTreeModel, scores: Comparison | None) -> list[str]:
    results, sizing = model.cv_results_, model.training_.sizing
    sizes, loss = results["n_leaves"], results["cv_loss"]
    held_out = _held_out(
        f"by cross-validation{_drawn_how(model)}{_weighted(model)}",
        scores,
        "There are too few rows.",
    )
    if scores is None or sizing is None:
        return [*_drawn(model), "", *held_out]
    chosen, best = int(np.searchsorted(sizes, model.n_leaves_)), int(loss.argmin())
    label = "loss" if sizing.scoring == "error" else SCORINGS[sizing.scoring].label
    columns = {"alpha": results["alpha"], f"CV {label}": loss, "± SE": results["cv_se"]}
    if model.description_.is_classifier:
        columns["CV error"] = results["cv_error"]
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
        *held_out,
    ]


def _drawn_how(model: Model) -> str:
    """Rows drawn at random flatter a model that is to predict later dates."""
    if flags.given(["time"]):
        return " on later rows"
    dates = [one.name for one in model.schema_.features if one.kind in ("date", "datetime")]
    if not dates:
        return ""
    rows, other = (
        ("folds", "") if hasattr(model, "cv") else ("rows", "a cross-validated model and ")
    )
    return f" (random {rows}; to score on later rows, use {other}--time {terminal.name(dates[0])})"


def _weighted(model: Any = None) -> str:
    """Says which weights a score has. `model` is given if its class weights are among them."""
    kinds = ["class"] * (getattr(model, "class_weight", None) is not None)
    kinds += ["row"] * bool(flags.given(["weights"]))
    return f", with the {' and '.join(kinds)} weights" if kinds else ""


def _terms(model: Model) -> list[str]:
    """An ensemble's; a tree's text ends with its own."""
    from ..export.terms import terms
    from ..export.wording import Wording

    return [f"{term}." for term in terms(model.description_, Wording(model.description_))]


def of_forest(model: Forest, scores: Comparison | None) -> list[str]:
    first, curve = f"Grew a forest of {counted(model.n_estimators, 'tree')}.", model.training_.curve
    advice = "Use --bootstrap and --oob-score, or `sapwood evaluate MODEL DATA` on other rows."
    advice = "No row was out of any bag." if model.oob_score else advice
    table = []
    if scores is not None and curve is not None and curve.held_out is not None:
        first += " The errors are weighted by the row weights." * bool(_weighted())
        label = next(one.label for one in SCORINGS.values() if one.title == curve.loss)
        counts = sorted({max(1, len(curve.sizes) // part) for part in (10, 4, 2, 1)})
        rows = [[f"{count:,}", figure(curve.held_out[count - 1])] for count in counts]
        table = terminal.table([["trees", f"OOB {label}"], *rows])
    held_out = _held_out(f"out of bag{_drawn_how(model)}{_weighted()}", scores, advice)
    return [first, *_terms(model), *table, "", *held_out, _WHICH_COLUMNS]


def of_boosting(model: Boosting, scores: Comparison | None) -> list[str]:
    rounds, patience = model.n_estimators_, model.n_iter_no_change
    first = f"Boosted for {counted(rounds, 'round')}"
    if patience is not None and rounds + patience <= model.n_estimators:
        first += f", and stopped early: {patience:,} more did not help"
    elif patience is not None:
        first += "; a higher --n-estimators may do better"
    how = (
        f"on {100 * model.validation_fraction:g}% of the rows{_drawn_how(model)}{_weighted(model)}"
    )
    held_out = _held_out(how, scores, "Use `sapwood evaluate MODEL DATA` on other rows.")
    return [f"{first}.", *_terms(model), "", *held_out, _WHICH_COLUMNS]


def of_sized_boosting(model: BoostingCV, scores: Comparison | None) -> list[str]:
    results, curve = model.cv_results_, model.training_.curve
    assert curve is not None
    additive = results["additive_rounds"]
    columns = {
        "depth": [str(depth).lower() for depth in results["max_depth"]],
        "rows a leaf": list(map(str, results["min_samples_leaf"])),
        "splitter": results["splitter"],
        "rate": [f"{rate:g}" for rate in results["learning_rate"]],
        **({"additive rounds": list(map(str, additive))} if any(additive) else {}),
        f"CV {curve.loss}": list(map(figure, results["cv_loss"])),
        "share": [f"{share:.0%}" for share in results["share"]],
    }
    first = (
        f"Cross-validation compared {counted(len(results['share']), 'shape')} of tree. "
        f"The model has {counted(model.n_estimators_, 'round')}, and this share of each shape:"
    )
    table = terminal.table([list(columns), *map(list, zip(*columns.values(), strict=True))])
    held_out = _held_out(f"by cross-validation{_drawn_how(model)}{_weighted(model)}", scores, "")
    return [first, *table, *_terms(model), "", *held_out, _WHICH_COLUMNS]
