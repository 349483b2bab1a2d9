"""Plots and DOT: users' text stays text, and none of it overlaps or is cut off."""

import html
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from export.pictures import assert_apart, wordy_tree

import sapwood
from sapwood.plotting.curves import curve_of

pyplot = pytest.importorskip("matplotlib.pyplot")
pyplot.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def wordy():
    return wordy_tree()


@pytest.mark.parametrize(("size", "given"), [(1, False), (5, False), (30, False), (2000, True)])
def test_no_text_of_a_plotted_tree_overlaps(wordy, size, given):
    ax = pyplot.subplots(figsize=(10, 6))[1] if given else None
    drawn = sapwood.plot_tree(wordy.prune(n_leaves=size), ax=ax)
    drawn.figure.canvas.draw()
    assert drawn is ax or not given
    assert_apart([text.get_window_extent().extents for text in drawn.texts], drawn.bbox.extents)
    assert min(text.get_fontsize() for text in drawn.texts) >= 5


@pytest.mark.parametrize("search", ["alpha", "leaves"])
def test_the_training_curve_is_in_the_units_of_the_held_out_one(table, search):
    X, y = table(0)
    model = sapwood.DecisionTreeClassifierCV(criterion="entropy", search=search).fit(X, y > 0)
    training, held_out = sapwood.plot_cv(model).lines[:2]
    assert np.array_equal(held_out.get_ydata(), model.cv_results_["cv_loss"])
    for size, loss in training.get_xydata()[:4]:
        shares = model.prune(n_leaves=int(size)).predict_proba(X)
        assert loss == pytest.approx(2 * np.mean((shares[:, 1] - (y > 0)) ** 2))


def test_curves_of_ensembles(table):
    X, y = table(0)
    forest = sapwood.RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, y)
    assert np.array_equal(sapwood.plot_cv(forest).lines[0].get_ydata(), forest.oob_curve_)
    boosted = sapwood.GradientBoostingRegressor(n_estimators=5).fit(X, y, eval_set=table(1))
    assert np.array_equal(curve_of(boosted).held_out, boosted.validation_score_)
    with pytest.raises(ValueError, match="oob_score=True"):
        sapwood.plot_cv(sapwood.RandomForestRegressor(2).fit(X, y))
    with pytest.raises(ValueError, match="DecisionTreeRegressorCV"):
        sapwood.plot_cv(sapwood.DecisionTreeRegressor().fit(X, y))


def test_importances_are_ranked(table):
    X, y = table(0)
    model = sapwood.DecisionTreeRegressor().fit(X, y)
    shuffled = sapwood.permutation_importance(model, X, y)
    for given, values in (
        (None, model.feature_importances_),
        (shuffled, shuffled.importances_mean),
    ):
        ax = sapwood.plot_importance(model, given, max_features=3)
        assert [bar.get_width() for bar in ax.patches] == sorted(values)[:-4:-1]
        assert ax.get_yticklabels()[0].get_text() == X.columns[values.argmax()]


def test_the_boundary_lies_where_the_tree_splits(table):
    X = np.random.default_rng(0).uniform(size=(300, 3))
    model = sapwood.DecisionTreeClassifier().fit(X, X[:, 2] > 0.25)
    image = sapwood.plot_boundary(model, X, features=(2, 0), resolution=50).images[0]
    colours = np.asarray(image.get_array())
    changes = np.flatnonzero(np.diff(colours[0], axis=0).any(axis=1)) + 1
    assert np.linspace(*image.get_extent()[:2], 51)[changes] == pytest.approx([0.25], abs=0.03)
    X, y = table(0)
    model = sapwood.DecisionTreeRegressor().fit(X, y)
    ax = sapwood.plot_boundary(model, X, y, features=["day", "size"], resolution=20)
    assert ax.get_yticklabels()[0].get_text() == "small"
    with pytest.raises(ValueError, match="two different"):
        sapwood.plot_boundary(model, X, features=["x", "x"])


def test_plots_keep_users_text(nasty):
    X, y = nasty
    model = sapwood.DecisionTreeClassifier().fit(X, y)
    pair = X.columns[[0, 3]].tolist()
    for ax in (
        sapwood.plot_tree(model),
        sapwood.plot_importance(model),
        sapwood.plot_shap(model, X, row=list(y).index(pair[1])),
        sapwood.plot_effect(model, X, pair[1]),
        sapwood.plot_boundary(model, X, y, features=pair, resolution=20),
    ):
        ax.figure.canvas.draw()
        found = [text for text in ax.figure.findobj(pyplot.Text) if "$x^2$" in text.get_text()]
        assert found and not any(text.get_parse_math() for text in found)


def test_a_missing_matplotlib_is_explained(wordy, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        sapwood.plot_tree(wordy)
    assert len(wordy.prune(n_leaves=2000)._repr_mimebundle_()["text/html"]) < 100_000


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_shows_users_text(nasty, tmp_path):
    X, y = nasty
    sapwood.export_graphviz(sapwood.DecisionTreeClassifier().fit(X, y), tmp_path / "tree.dot")
    svg = subprocess.check_output(["dot", "-Tsvg", tmp_path / "tree.dot"], encoding="utf-8")
    assert set(y) <= {html.unescape(text) for text in re.findall(r">([^<]*)</text>", svg)}


def texts_of(ax):
    """The boxes of all the words of a chart that are drawn level."""
    ax.figure.canvas.draw()
    found = [*ax.texts, ax.title, ax.xaxis.label, ax.yaxis.label]
    found += ax.get_legend().get_texts() if ax.get_legend() else []
    for axis in ax.xaxis, ax.yaxis:
        low, high = sorted(axis.get_view_interval())
        found += [t.label1 for t in axis.get_major_ticks() if low <= t.get_loc() <= high]
    level = [text for text in found if text.get_text() and text.get_rotation() % 90 == 0]
    return [text.get_window_extent().extents for text in level]


def test_sibling_labels_are_apart_and_the_legend_is_whole():
    X = pd.DataFrame({"purpose": ["business", "car", "home", "refinance", None] * 40})
    X["twin"] = X.purpose.eq("business") * 1.0
    model = sapwood.DecisionTreeClassifier(missing="surrogate")
    model.fit(X.assign(twin=X.twin.mask(X.index < 20, 0)), np.where(X.twin, "default", "repaid"))
    ax = sapwood.plot_tree(model)
    for dpi in 72, 100, 150:
        ax.figure.set_dpi(dpi)
        ax.figure.canvas.draw()
        boxes = {text.get_text(): text.get_window_extent() for text in ax.texts}
        assert boxes["missing values go this way if no surrogate decides"].x1 < ax.bbox.x1
        left, right = sorted((boxes["business"], boxes["car, home, refinance"]), key=lambda b: b.x0)
        assert right.x0 - left.x1 > 0.18 * dpi
    assert {"0% default", "100% default"} <= set(boxes)


@pytest.mark.parametrize("column", ["x", "town", "size", "flag", "day"])
def test_an_effect_is_the_partial_dependence(table, column):
    X, y = table(0)
    model = sapwood.DecisionTreeRegressor(min_samples_leaf=3).fit(X, y)
    found = sapwood.partial_dependence(model, X, column, grid_resolution=9)
    ax = sapwood.plot_effect(model, X, column, grid_resolution=9)
    if column in ("x", "day"):
        assert np.array_equal(np.hstack([line.get_ydata() for line in ax.lines]), found.average[0])
        names = [label.get_text() for label in ax.get_xticklabels()]
        assert names[-1] == "(missing)" and names[0].startswith("2024-") == (column == "day")
    else:
        names = ["(missing)" if value is None else str(value) for value in found.grid_values[0]]
        shown = zip(ax.get_yticklabels(), ax.lines[0].get_xdata(), strict=True)
        expected = dict(zip(names, found.average[0], strict=True))
        assert {label.get_text(): mean for label, mean in shown} == expected
    assert_apart(texts_of(ax), ax.figure.bbox.extents)


def test_effects_of_two_columns_and_of_one_class(table):
    X, y = table(0)
    model = sapwood.DecisionTreeClassifier(max_depth=5).fit(X, np.digitize(y, [-1, 1]))
    found = sapwood.partial_dependence(model, X, ["x", "size"], grid_resolution=9)
    ax = sapwood.plot_effect(model, X, ["x", "size"], of_class=2, grid_resolution=9)
    assert np.array_equal(ax.images[0].get_array(), found.average[2].T)
    assert_apart(texts_of(ax), ax.figure.bbox.extents)
    with pytest.raises(ValueError, match="3 classes with of_class"):
        sapwood.plot_effect(model, X, ["x", "size"])
    with pytest.raises(ValueError, match="of_class"):
        sapwood.plot_effect(model, X, "x", of_class="other")
    with pytest.raises(ValueError, match="no column 'z'"):
        sapwood.plot_effect(model, X, "z")
    model.fit(X, y > 0)
    no, yes = (sapwood.plot_effect(model, X, "x", of_class=c).lines[0] for c in (False, None))
    assert no.get_ydata() + yes.get_ydata() == pytest.approx(1)


@pytest.mark.parametrize("cuts", [[0], [-1, 1]], ids=["two classes", "three"])
def test_a_rows_bars_lead_to_its_probability(table, cuts):
    X, y = table(0)
    model = sapwood.RandomForestClassifier(5, random_state=0).fit(X, np.digitize(y, cuts))
    for label, chance in enumerate(model.predict_proba(X)[7]):
        ax = sapwood.plot_shap(model, X, row=7, of_class=label, max_features=3)
        starts, ends = np.array([(b.get_x(), b.get_x() + b.get_width()) for b in ax.patches]).T
        assert ends[0] == pytest.approx(chance) and starts[:-1] == pytest.approx(ends[1:])
        assert ax.get_xlabel() == f"probability of {label}"
    assert ax.get_yticklabels()[-1].get_text() == "5 other columns"
    assert_apart(texts_of(ax), ax.figure.bbox.extents)
    ax = sapwood.plot_shap(model, X)
    assert_apart(texts_of(ax), ax.figure.bbox.extents)
    with pytest.raises(ValueError, match="row"):
        sapwood.plot_shap(model, X, row=len(X))


def test_the_overall_picture_has_every_rows_values(table):
    X, y = table(0)
    model = sapwood.GradientBoostingRegressor(n_estimators=5).fit(X, y)
    found = sapwood.shap_values(model, X, background=X[:5])
    ax = sapwood.plot_shap(model, found, max_features=3)
    order = np.argsort(-np.abs(found.values).mean(axis=0))[:3]
    assert [label.get_text() for label in ax.get_yticklabels()] == X.columns[order].tolist()
    for dots, j in zip(ax.collections, order, strict=True):
        assert np.array_equal(dots.get_offsets()[:, 0], found.values[:, j])
    with pytest.raises(ValueError, match="without interactions"):
        sapwood.plot_shap(model, sapwood.shap_values(model, X[:2], interactions=True))
