"""The report in Chromium: on a desk and on a phone, by keyboard, and in print."""

import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from export.pictures import assert_apart, wordy_tree

import sapwood

BOXES = """all => all.map(one => one.getBoundingClientRect()).filter(b => b.width)
    .map(b => [b.x, b.y + 1, b.x + b.width, b.y + b.height - 1])"""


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


@pytest.fixture(scope="module")
def tabs(browser):
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
    return {"desk": browser.new_page(), "phone": browser.new_page(**phone)}


@pytest.fixture
def visit(tabs, tmp_path):
    """Opens a page or a model's report, and checks later that it fetched and logged nothing."""
    events, opened = [], []
    listeners = {
        "request": lambda request: events.append(request.url),
        "console": lambda message: events.append(message.text),
        "pageerror": lambda error: events.append(error),
    }

    def visit(subject, data=None, on="desk", **options):
        path, page = subject, tabs[on]
        if not isinstance(subject, os.PathLike):
            sapwood.report(subject, path := tmp_path / f"{len(opened)}.html", data, **options)
        opened.append(path.as_uri())
        page.emulate_media(media="screen")
        page.goto("about:blank")
        page.goto(path.as_uri())
        return page

    for page in tabs.values():
        for event, listener in listeners.items():
            page.on(event, listener)
    yield visit
    for page in tabs.values():
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
    assert set(events) == set(opened)


@pytest.fixture(scope="module")
def large():
    return wordy_tree().prune(n_leaves=120)


@pytest.fixture(scope="module")
def large_page(large, tmp_path_factory):
    sapwood.report(large, path := tmp_path_factory.mktemp("report") / "large.html")
    return path


def assert_fits(page):
    """Nothing sticks out of the window or of its cell, and no words of a picture overlap."""
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    spills = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText)"
    assert page.eval_on_selector_all("section, td, th, button, label", spills) == []
    each = f"all => all.map(svg => ({BOXES})([svg, ...svg.querySelectorAll('text')]))"
    for boxes in filter(None, page.eval_on_selector_all(".chart svg, #tree svg", each)):
        assert_apart(boxes[1:], np.add(boxes[0], [0, -1, 0, 1]))


def listed_rules(page):
    each = "all => all.map(r => [r.dataset.node, r.lastChild.textContent])"
    return {int(node): text for node, text in page.eval_on_selector_all("#rules tr", each)}


def test_the_slider_says_how_to_get_its_tree(visit, large, large_page):
    page = visit(large_page)

    def state():
        return [page.inner_html(part) for part in ("#size", "#drawing", "#rules", "#figures")]

    first = state()
    assert first[0] == "120 leaves" and page.inner_text("#code") == "This is the fitted tree."
    for key in ("ArrowLeft", "Home", "End"):
        page.press("#slider", key)
        assert all(now != before for now, before in zip(state(), first, strict=True))
    assert_fits(page)
    page.click("#reset")
    assert state() == first

    results = large.cv_results_
    best = results["cv_loss"].argmin()
    near = results["n_leaves"][results["cv_loss"] <= (results["cv_loss"] + results["cv_se"])[best]]
    page.click("#simplest")
    ways = f"model.prune(n_leaves={near[0]}) or sapwood prune MODEL --leaves {near[0]} -o OUT"
    assert page.inner_text("#code").endswith(ways) and page.is_visible("#standing.near")
    error = results["cv_error"][results["n_leaves"] == near[0]][0]
    assert f"accuracy {1 - error:.4f}" in page.inner_text("#figures")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    rules = sapwood.export_rules(large.prune(n_leaves=int(near[0])))
    assert set(listed_rules(page).values()) == {" and ".join(rule.conditions) for rule in rules}
    page.press("#slider", "ArrowLeft")
    assert page.inner_text("#standing").startswith("More than one standard error")
    stops = page.evaluate("stops.map(stop => stop.leaves)")
    marked = page.eval_on_selector_all("#ticks i", "all => all.map(i => i.className == 'near')")
    assert marked == [size in near for size in stops]


def test_every_leaf_has_its_rule_and_levels_open(visit, large, large_page):
    page = visit(large_page)
    while page.is_visible("#more"):
        page.press("#more", "Enter")
    assert " more}" in page.inner_text("#rules")
    page.eval_on_selector_all("#rules button", "all => all.forEach(one => one.click())")
    expected = [" and ".join(rule.conditions) for rule in sapwood.export_rules(large)]
    assert [text for _, text in sorted(listed_rules(page).items())] == expected


def test_a_folded_branch_opens_down_to_its_leaves_by_keyboard(visit, large_page):
    page = visit(large_page)
    box = page.locator("#drawing [data-node]").filter(has_text=re.compile(r"\+\d+ leaves")).first
    count = int(re.search(r"\+(\d+) leaves", box.text_content())[1])
    box.press("Enter")
    below = listed_rules(page)
    assert len(below) == count
    while page.locator("#choices button").count():
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    assert list(listed_rules(page)) == [max(below)]
    assert page.inner_text(":focus").startswith("Prediction: ")
    page.press("#path button", "Enter")
    assert page.inner_text("#ruled").startswith("50 of the 120 leaves of the tree")


ENTER_CASES = """cases => cases.map(values => {
    for (const label of document.querySelectorAll('#fields label')) {
        const field = label.lastChild, text = values[label.firstChild.textContent.split(' ')[0]];
        field.value = [...field.options ?? []].find(one => one.text == text)?.value ?? text;
    }
    document.forms[0].dispatchEvent(new Event('input'));
    return Number(document.querySelector('#result b').textContent);
})"""


@pytest.mark.parametrize(
    "options",
    [{}, {"missing": "surrogate"}, {"splitter": "oblique"}, {"monotonic_cst": {"x": -1}}],
    ids=str,
)
def test_an_entered_case_ends_where_predict_sends_it(visit, table, edge_rows, options):
    model = sapwood.DecisionTreeRegressor(min_samples_leaf=7, **options).fit(*table(0))
    X = edge_rows(model, 0)[:120].replace({"town": {"elsewhere": None}})

    def typed(name, value):
        if pd.isna(value):
            return ""
        if name in ("day", "at"):
            return value.isoformat(timespec="milliseconds")[: 10 if name == "day" else None]
        return str(value).lower()

    kinds = {feature.name: feature.kind for feature in model.schema_.features}
    names = {name: "at" if kinds[name] == "datetime" else name for name in X}
    cases = [{k: typed(names[k], v) for k, v in row.items()} for row in X.to_dict("records")]
    page = visit(model)
    shown = page.evaluate(ENTER_CASES, cases)
    assert shown == pytest.approx(model.predict(X), rel=1e-5)
    page.press("#slider", "ArrowLeft")
    smaller = model.prune(n_leaves=int(page.inner_text("#size").split()[0]))
    shown = page.evaluate(ENTER_CASES, cases[:40])
    assert shown == pytest.approx(smaller.predict(X[:40]), rel=1e-5)


def test_typing_a_case_shows_its_path(visit):
    X = pd.DataFrame({"a": np.arange(40.0), "b": np.arange(40.0) + 5 * (np.arange(40) == 18)})
    page = visit(sapwood.DecisionTreeClassifier(missing="surrogate").fit(X, X.a > 19))
    page.get_by_label("b", exact=True).press_sequentially("30")
    assert page.inner_text("#result") == "Prediction: True (100% True)"
    assert page.inner_text("#path mark") == "No value for a, so b decides."
    page.get_by_label("a", exact=True).press_sequentially("3")
    assert page.inner_text("#result") == "Prediction: False (0% True)"
    page.keyboard.type("e")
    assert page.inner_text("#result") == "The value of a cannot be read."


def test_back_returns_to_the_same_size(visit, large_page):
    page = visit(large_page)
    page.press("#slider", "Home")
    page.press("#slider", "ArrowRight")
    before = page.inner_text("#controls"), page.input_value("#slider")
    page.goto("about:blank")
    page.go_back()
    assert (page.inner_text("#controls"), page.input_value("#slider")) == before


def test_on_a_phone_zoom_stays_at_the_tapped_spot(visit, large_page):
    page = visit(large_page, on="phone")
    assert_fits(page)
    assert page.locator("#rules td").nth(3).bounding_box()["width"] > 300
    box = page.locator("#drawing [data-node]").nth(40)

    def centre():
        found = box.bounding_box()
        return found["x"] + found["width"] / 2, found["y"] + found["height"] / 2

    box.scroll_into_view_if_needed()
    spot = np.round(centre())
    page.touchscreen.tap(*spot)
    assert box.bounding_box()["width"] > 50 and centre() == pytest.approx(spot, abs=8)
    spot = centre()
    for key, zoomed in ("-", False), ("+", True):
        box.press(key)
        assert (box.bounding_box()["width"] > 50) == zoomed
        assert centre()[1] == pytest.approx(spot[1], abs=2)
    page.touchscreen.tap(*centre())
    assert page.get_attribute("#result", "data-node") == box.get_attribute("data-node")


def test_print_has_the_bars_a_legible_tree_and_every_rule(visit, large_page):
    page = visit(large_page)
    page.evaluate(
        "addEventListener('beforeprint', () => window.seen = [...part('rules').rows]"
        ".map(row => row.textContent))"
    )
    page.pdf(page_ranges="1")
    seen = page.evaluate("seen")
    assert len(seen) == 120 and not any(" more}" in text for text in seen)
    assert page.locator("#rules tr").count() == 50
    page.emulate_media(media="print")
    assert page.is_visible("#printed") and not page.is_visible("#drawing")
    assert not page.is_visible("#slider") and not page.is_visible("#form")
    width = page.eval_on_selector("#printed svg", "svg => svg.viewBox.baseVal.width")
    assert 11 * (182 / 25.4 * 72) / width > 6  # points, between the margins of A4
    assert page.eval_on_selector(".bar i", "i => getComputedStyle(i).borderTopWidth") == "11px"


@pytest.mark.parametrize("on", ["desk", "phone"])
def test_pages_with_data_fit(visit, table, on):
    (X, y), (X_new, y_new) = table(0), table(1)
    forest = sapwood.RandomForestClassifier(25, oob_score=True, random_state=0).fit(X, y > 0)
    booster = sapwood.GradientBoostingRegressor(n_estimators=5).fit(X, 1e7 * y)
    for model, truth in (forest, y_new > 0), (booster, 1e7 * y_new):
        page = visit(model, X_new, on=on, y=truth)
        assert page.locator("#slider").count() == 0 and page.locator("#bars i").count() == 8
        assert page.locator("#effects figure").count() >= 4
        assert_fits(page)


def test_the_report_keeps_users_text(visit, nasty):
    X, y = nasty
    target = "<img src=x onerror=alert(1)>"
    data = X.assign(**{target: y})
    page = visit(sapwood.DecisionTreeClassifier().fit(data, target), data, on="phone")
    assert page.inner_text("h1") == f"Predicting {target}"
    assert set(y) <= set(page.locator("#drawing text").all_text_contents())
    for part in "#rules", "#facts", "#mistakes":
        assert all(label in page.inner_text(part) for label in set(y))
    assert all(name in page.inner_text("#bars") for name in X)
    assert set(X.iloc[:, 0]) <= set(page.locator("option").all_text_contents())
    assert X.columns[3] in page.inner_text("#shap") and X.columns[2] in page.inner_text("#effects")
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2
    assert "&" not in page.locator("b").all_text_contents()
    assert_fits(page)
