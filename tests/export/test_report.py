"""What the report says: its scores are right, and it holds no row of the data."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from export.pictures import wordy_tree
from sklearn import metrics

import sapwood
from sapwood.cli import main
from sapwood.description.metrics import figure
from sapwood.plotting.curves import curve_of, loss_range
from sapwood.plotting.page import explanations, groups


@pytest.fixture
def sections(tmp_path):
    """Writes a report, and gives each section's words, with | between its parts."""

    def sections(model, data=None, **options):
        sapwood.report(model, tmp_path / "page.html", data, **options)
        page = (tmp_path / "page.html").read_text("utf-8")
        found = re.findall(r'<section id="(\w+)">(.*?)</section>', page, re.DOTALL)
        return {name: html.unescape(re.sub(r"(<[^>]*>)+", "|", text)) for name, text in found}

    return sections


def draw(seed, n=600):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["up", "down", "bowl"])
    X["town"] = rng.choice(["low", "middle", "high"], n)
    y = 2 * X.up - 2 * X.down + 2 * X.bowl**2 + X.town.map({"low": -2, "middle": 0, "high": 2})
    return X, np.array(y + rng.normal(size=n))


MODELS = {
    "tree": lambda: sapwood.DecisionTreeRegressor(min_samples_leaf=15),
    "forest": lambda: sapwood.RandomForestRegressor(30, oob_score=True, random_state=0),
    "booster": lambda: sapwood.GradientBoostingRegressor(
        n_estimators=40, max_depth=5, n_iter_no_change=5, random_state=0
    ),
    "cross-validated booster": lambda: sapwood.GradientBoostingRegressorCV(
        cv=3, n_estimators=30, max_depth=4
    ),
}


@pytest.mark.parametrize("kind", MODELS)
def test_directions_and_which_rows_are_held_out(sections, kind):
    (X, y), (X_new, y_new) = draw(0), draw(1)
    model = MODELS[kind]().fit(X, y)
    found = sections(model, X_new, y=y_new)
    for name, way in ("up", "Higher raises"), ("down", "Higher lowers"), ("bowl", "Moves"):
        assert re.search(rf"\|{name}\|\d+%\|{way} the prediction", found["bars"])
    assert "high raises the prediction most; low lowers it most" in found["bars"]
    rmse = metrics.mean_squared_error(y_new, model.predict(X_new)) ** 0.5
    assert found["performance"].startswith("|Held-out")
    assert f"|RMSE|{figure(rmse)}|" in found["performance"]
    assert sections(model, X[::-1], y=y[::-1])["performance"].startswith("|Scores on training")
    more = pd.concat([X, X_new[:100]]), np.append(y, y_new[:100])
    assert "Held-out" not in sections(model, more[0], y=more[1])["performance"]


def test_a_part_of_a_trees_training_rows_is_not_held_out(sections):
    X, y = draw(0)
    found = sections(MODELS["tree"]().fit(X, y), X[:540], y=y[:540])
    assert found["performance"].startswith("|Scores on training rows")


def test_an_ensemble_states_its_own_score(sections):
    X, y = draw(0)
    forest = MODELS["forest"]().fit(X, y)
    found = sections(forest)
    rmse = metrics.mean_squared_error(y, forest.oob_prediction_) ** 0.5
    constant = metrics.mean_squared_error(y, forest.description_.constant.repeat(len(y))) ** 0.5
    assert f"|R²|{figure(forest.oob_score_)}|" in found["scores"]
    assert f"|RMSE|{figure(rmse)}|{figure(constant)}|" in found["scores"]
    assert "|Training rows|600|" in found["facts"]

    labels = np.where(y > np.quantile(y, 0.75), "yes", "no")
    forest = sapwood.RandomForestClassifier(40, oob_score=True, class_weight={"yes": 2})
    found = sections(forest.set_params(random_state=0).fit(X, labels))
    own, baseline = re.search(r"\|accuracy\|(.*?)\|(.*?)\|", found["scores"]).groups()
    assert own == figure(forest.oob_score_) and float(baseline) == pytest.approx(0.75, abs=0.01)

    tuned = sapwood.GradientBoostingClassifierCV(n_estimators=5).fit(X, labels)
    auc = metrics.roc_auc_score(labels, tuned.oof_prediction_[:, 1])
    assert f"|AUC|{figure(auc)}|0.5000|" in sections(tuned)["scores"]

    booster = sapwood.GradientBoostingClassifier(n_estimators=5)
    found = sections(booster.fit(X, labels))
    assert "holds no held-out score" in found["scores"]
    assert "|Classes|no (75%), yes (25%)|Baseline|always no" in found["facts"]
    found = sections(booster.fit(X, labels, eval_set=(X, labels)))
    chances = booster.predict_proba(X), [0.25] * 600
    losses = (figure(metrics.log_loss(labels, one)) for one in chances)
    assert "|log loss|{}|{}|".format(*losses) in found["scores"]


def test_the_axis_shows_the_part_where_one_chooses():
    curve = curve_of(wordy_tree())
    low, high = loss_range(curve)
    best = curve.held_out.argmin()
    assert (
        low < curve.held_out[best] - curve.errors[best] and curve.errors[best] > (high - low) / 12
    )


def test_figures_for_classes(sections):
    (X, y), (X_new, y_new) = draw(0), draw(1)
    model = sapwood.GradientBoostingClassifier(n_estimators=10).fit(X, y > 2)
    found = sections(model, X_new, y=y_new > 2, class_names=["no", "yes"])
    auc = metrics.roc_auc_score(y_new > 2, model.predict_proba(X_new)[:, 1])
    assert f"|AUC|{figure(auc)}|0.5000|" in found["performance"]
    counts = metrics.confusion_matrix(y_new > 2, model.predict(X_new)).ravel()
    assert "|no|{}|{}|yes|{}|{}|".format(*counts) in found["mistakes"]
    values = sapwood.shap_values(model, X_new).values
    assert "Change in log odds of yes" in found["shap"]
    assert f"|up|{figure(np.abs(values[:, 0]).mean())}|" in found["shap"]
    high = values[X_new.town == "high", 3].mean()
    assert f"|+{figure(high)}| if high|" in found["shap"]
    effect = model.predict_proba(X_new.assign(town="low"))[:, 1].mean()
    assert f"|low|{figure(effect)}|" in found["effects"]


@pytest.mark.filterwarnings("ignore::sapwood.DataWarning")
@pytest.mark.parametrize("classes", [False, True])
def test_the_page_holds_no_row(sections, tmp_path, classes):
    (X, y), (X_new, y_new) = draw(0), draw(1, 60)
    X.loc[:40, "town"] = "hamlet"
    model = sapwood.RandomForestRegressor(10, random_state=0).fit(X, y)
    X_new.loc[0, ["up", "town"]], y_new[0] = [987654.0, "Secret Lane"], 456789.0
    X_new.loc[1:3, "town"], X_new.loc[4:5, "down"] = "hamlet", np.nan
    if classes:
        model = sapwood.RandomForestClassifier(10, random_state=0).fit(X, np.where(y > 2, "a", "b"))
        y_new = np.array(["Secret class", *np.where(y_new[1:] > 2, "a", "b")])
    found = sections(model, X_new.assign(name="Secret name"), y=y_new)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert not re.search("Secret|987,?654|456,?7", page)
    assert not re.search("hamlet|missing", found["shap"] + found["effects"])
    limits = re.findall(r"(?:up to|over|, to) (-?[\d.]*\d)", found["shap"] + found["mistakes"])
    assert limits and all(len(limit.partition(".")[2]) <= 2 for limit in limits)
    counts = [int(count) for count in re.findall(r"\|(\d+)(?=\|)", found["mistakes"])]
    assert counts and not set(counts) & {1, 2, 3, 4}
    assert ("a class that the model does not know" in found["performance"]) == classes
    assert "|<5|" in found["mistakes"] if classes else sum(counts) == 60
    assert page.count("<rect") <= 60 // 20  # the points of the calibration


def test_no_bin_is_small():
    rng = np.random.default_rng(0)
    for _ in range(200):
        values = rng.standard_cauchy(rng.integers(5, 80)).round(rng.integers(3))
        edges = groups.large_bins(values, groups.round_numbers(values, 10, 0.02))
        assert np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1).min() >= 5


def test_large_tables_and_forests_are_sampled_and_say_so(sections, monkeypatch):
    model, (X, y) = MODELS["forest"]().fit(*draw(0)), draw(1, 2500)
    monkeypatch.setattr(explanations, "_VISITS", 1000)
    found = sections(model, X, y=y)
    assert "2,500 rows" in found["performance"]
    assert "a random 200 of the 2,500 rows, and 10 of the 30 trees." in found["shap"]
    assert "a random 200 of the 2,500 rows." in found["effects"]


def test_rates_quantiles_many_classes_and_a_constant(sections):
    X, y = draw(0, 200)
    data = X.assign(claims=np.abs(y).round(), years=1.0 + X.index % 3)
    rates = sapwood.DecisionTreeRegressor(criterion="poisson", max_depth=3)
    found = sections(rates.fit(data, "claims", exposure="years"), data)
    assert "|predicted / actual|1.000|" in found["performance"] and "mistakes" not in found
    upper = sapwood.GradientBoostingRegressor(loss="quantile", alpha=0.9, n_estimators=5).fit(X, y)
    share = np.mean(y <= upper.predict(X))
    assert f"{share:.1%} of the true values" in sections(upper, X, y=y)["calibration"]
    many = sapwood.DecisionTreeClassifier().fit(X, X.index % 20)
    assert "|19|10|100%|" in sections(many, X, y=X.index % 20)["mistakes"]
    for flat in sapwood.DecisionTreeRegressorCV(), sapwood.GradientBoostingClassifier():
        assert "No column" in sections(flat.fit(X, [1] * 200), X, y=[1] * 200)["effects"]


def test_unusable_data_is_refused_and_nothing_is_written(tmp_path):
    X, y = draw(0, 100)
    model, path = MODELS["tree"]().fit(X, y), tmp_path / "page.html"
    for data, options, cause in (
        (X, {}, "give the true values as y"),
        (None, {"y": y}, "not given"),
        (X[:19], {"y": y[:19]}, "19 rows"),
        (X, {"y": y, "sample_weight": (X.index < 3) * 1}, "3 rows"),
        (X.drop(columns="up"), {"y": y}, "'up'"),
    ):
        with pytest.raises(ValueError, match=cause):
            sapwood.report(model, path, data, **options)
    assert not path.exists()


def test_the_command_gives_what_the_function_gives(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = draw(0, 100)
    X.assign(y=y).to_csv("a.csv", index=False)
    X.assign(truth=y, w=X.index % 3).to_csv("b.csv", index=False)
    sapwood.save(model := MODELS["tree"]().fit("a.csv", "y"), "m")
    for flags, options in (
        ("--data a.csv", {"data": "a.csv"}),
        ("--data b.csv --target truth --weights w", {"data": "b.csv", "y": "truth"}),
    ):
        assert main(f"report m -o page {flags}".split()) == 0
        sapwood.report(model, "expected", sample_weight="w" if "y" in options else None, **options)
        assert (tmp_path / "page").read_bytes() == (tmp_path / "expected").read_bytes()
    for flags, cause in (
        ("-o a.csv --data a.csv", "would overwrite the data"),
        ("-o page --target y", "--target needs --data"),
        ("-o page --data b.csv", "'y'"),
    ):
        assert main(f"report m {flags}".split()) == 2
        assert cause in capsys.readouterr().err
