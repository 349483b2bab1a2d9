"""Plots, DOT and the report: users' text stays text, and none of it overlaps or is cut off."""

import html
import itertools
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import sapwood
from sapwood.plotting.curves import curve_of

pyplot = pytest.importorskip("matplotlib.pyplot")
pyplot.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def wordy():
    rng = np.random.default_rng(0)
    names = [f"Average_monthly_balance_over_the_last_{k}_months (EUR)" for k in range(4)]
    X = pd.DataFrame(rng.normal(size=(7000, 4)).round(3), columns=names)
    town = rng.integers(12, size=len(X))
    score = X.sum(axis=1) + town % 3 + 2 * rng.normal(size=len(X))
    X["WHERE THE CUSTOMER LIVES"] = [f"Municipality of Westmoreland {code}" for code in town]
    labels = np.array(["declined after manual review", "approved", "referred to an underwriter"])
    return sapwood.DecisionTreeClassifierCV(cv=3).fit(X, labels[np.digitize(score, [0, 2])])


def assert_apart(boxes, frame):
    """Boxes are (x0, y0, x1, y1). Lines of text may touch."""
    boxes = np.array(boxes)
    assert (boxes[:, :2] >= frame[:2]).all() and (boxes[:, 2:] <= frame[2:]).all()
    for a, b in itertools.combinations(boxes.tolist(), 2):
        assert min(a[2], b[2]) <= max(a[0], b[0]) or min(a[3], b[3]) <= max(a[1], b[1]) + 1.5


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


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield browser
        browser.close()


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a model's report, and checks afterwards that it fetched and logged nothing."""
    page, path, events = browser.new_page(), tmp_path / "report.html", []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)

    def open_report(model):
        sapwood.report(model, path)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert set(events) == {path.as_uri()}


def test_the_slider_moves_the_tree_the_rules_and_the_marks(open_report, wordy):
    page = open_report(wordy)

    def state():
        return [page.inner_html(part) for part in ("#size", "#drawing", "#rules", "#marks")]

    first = state()
    assert first[0] == f"{wordy.n_leaves_} leaves"
    for key in ("ArrowLeft", "Home", "End"):
        page.press("#slider", key)
        assert all(now != before for now, before in zip(state(), first, strict=True))
        measure = "b => [b.x, b.y + 1, b.x + b.width, b.y + b.height - 1]"
        each = f"all => all.map(one => one.getBoundingClientRect()).map({measure})"
        frame = page.eval_on_selector_all("#drawing svg", each)[0]
        assert_apart(page.eval_on_selector_all("#drawing text", each), frame)
    fitting = page.locator("#drawing svg").bounding_box()["width"]
    page.click("#drawing")
    assert (
        fitting < page.viewport_size["width"] < page.locator("#drawing svg").bounding_box()["width"]
    )
    page.click("#reset")
    assert state() == first


def test_the_report_keeps_users_text(open_report, nasty):
    X, y = nasty
    page = open_report(sapwood.DecisionTreeClassifier().fit(X.assign(**{"<i>y": y}), "<i>y"))
    assert page.inner_text("h1") == "Predicting <i>y"
    assert set(y) <= set(page.locator("#drawing text").all_text_contents())
    assert all(label in page.inner_text("#rules") for label in y)
    assert all(name in page.inner_text("#bars") for name in X)


@pytest.mark.parametrize(
    "model",
    [
        sapwood.RandomForestRegressor(30, oob_score=True, random_state=0),
        sapwood.RandomForestRegressor(2),
        sapwood.GradientBoostingRegressor(n_estimators=5),
    ],
    ids=["out of bag", "forest", "boosting"],
)
def test_an_ensemble_has_its_curve_and_importances(open_report, table, model):
    page = open_report(model.fit(*table(0)))
    assert not page.is_visible("#slider") and page.locator("#bars i").count() == 8
    assert page.is_visible("#chart") == (curve_of(model) is not None)
