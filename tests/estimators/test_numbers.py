"""Awkward numbers, in forests and in boosting."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference.ensembles import FAMILIES, bits, fit, make, outputs
from reference.tables import draw, mixed

import sapwood
from sapwood._core import tuning

WHOLE_STEPS = {"learning_rate": 1, "max_depth": None, "l2_regularization": 0}
families = pytest.mark.parametrize("family", FAMILIES)


@pytest.fixture(params=["forest", "binned", "sorted"])
def exact(request, monkeypatch):
    """Fit an ensemble that can reproduce its training rows, on one feature."""
    monkeypatch.setattr(tuning, "bins_per_cell", 0)  # so that max_bins=None always sorts

    def exact(x, y, weight=None):
        model = make(FAMILIES[0], False, n_estimators=2, bootstrap=False)
        if request.param != "forest":
            max_bins = 255 if request.param == "binned" else None
            model = make(FAMILIES[1], False, n_estimators=2, max_bins=max_bins, **WHOLE_STEPS)
        return model.fit(column(x), y, weight)

    return exact


def column(x):
    return np.array(x)[:, None]


@pytest.mark.parametrize(
    "x",
    [
        [20270103, 20270103, 20270104, 20270104],
        [2e-8, 4e-8, 6e-8, 8e-8],
        [1, 1, np.nextafter(1, 2), np.nextafter(1, 2)],
        [-1e308, -1e308, 1e308, 1e308],
        [1, 1, np.inf, np.inf],
        [-np.inf, -np.inf, np.inf, np.inf],
        [7, 7, np.nan, np.nan],
    ],
)
def test_values_that_differ_are_separated(exact, x):
    assert_allclose(exact(x, [0, 0, 1, 1]).predict(column(x)), [0, 0, 1, 1], atol=1e-12)


def test_a_row_on_the_threshold_goes_left(exact):
    model = exact([0.2, 0.4], [0, 1])
    threshold = model.description_.trees[0].threshold[0]
    assert_allclose(model.predict(column([threshold, np.nextafter(threshold, 1)])), [0, 1])


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (1e-9, 2e-9), (0, 1e140), (0, 1e-130)])
def test_a_shifted_or_scaled_target_is_fitted(exact, shift, scale):
    y = shift + scale * np.array([0, 0, 1, 1])
    assert_allclose(exact(range(4), y).predict(column(range(4))), y, rtol=0, atol=scale * 1e-9)


@pytest.mark.parametrize(
    "loss", ["squared_error", "absolute_error", "huber", "quantile", "poisson"]
)
@pytest.mark.parametrize("scale", [2.0**-40, 2.0**60])
def test_boosting_does_not_depend_on_the_targets_unit(loss, scale):
    sample = mixed(0, 300, 0)
    one, other = (
        fit(FAMILIES[1], sample._replace(y=abs(sample.y) * unit), loss=loss, n_iter_no_change=3)
        for unit in (1, scale)
    )
    assert_allclose(other.predict(sample.X), one.predict(sample.X) * scale, rtol=1e-9)


def test_a_constant_target_gives_single_leaves(exact):
    model = exact(range(6), [7.7] * 6)
    assert {tree.n_leaves for tree in model.description_.trees} == {1}
    assert_array_equal(model.predict(column([0, 9])), [7.7, 7.7])


def test_a_missing_value_goes_to_the_heavier_side(exact):
    assert_allclose(exact([1, 2, 8, 9, 10], [0, 0, 1, 1, 1]).predict(column([np.nan])), [1])
    lighter = exact([1, 2, 8, 9, 10], [0, 0, 1, 1, 1], [2, 2, 1, 1, 1])
    assert_allclose(lighter.predict(column([np.nan])), [0], atol=1e-12)


def test_a_row_of_no_weight_does_not_move_the_threshold(exact):
    assert exact([1, 2, 10], [0, 0, 1], [1, 0, 1]).description_.trees[0].threshold[0] == 5.5


@families
@pytest.mark.parametrize("n_classes", [0, 3])
def test_rows_of_no_weight_are_as_if_absent(family, n_classes):
    sample = mixed(0, 500, n_classes, "zeros")
    with_them, without = (fit(family, one) for one in (sample, sample.take(sample.weight > 0)))
    assert_allclose(outputs(with_them, sample.X), outputs(without, sample.X), atol=1e-12)


@families
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("factor", [1e-9, 1e12, 1e-200])
@pytest.mark.parametrize("weights", ["whole", "fractional"])
def test_the_unit_of_weight_does_not_matter(family, n_classes, factor, weights):
    sample = mixed(0, 300, n_classes, weights)
    one, other = (fit(family, sample._replace(weight=sample.weight * f)) for f in (1, factor))
    assert_allclose(outputs(other, sample.X), outputs(one, sample.X), atol=1e-9)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_bad_weight_or_target_is_refused_by_row(exact, bad):
    with pytest.raises(ValueError, match="row 2"):
        exact(range(4), [0, 0, 1, 1], [1, 1, bad, 1])
    with pytest.raises(ValueError, match="row 1"):
        exact(range(4), [0, bad * np.inf, 1, 1])


def test_integers_that_would_merge_are_refused(exact):
    with pytest.raises(ValueError, match="x0"):
        exact([2**60, 2**60 + 1], [0, 1])


@families
def test_one_row_one_class_and_useless_columns_fit(family):
    assert make(family, False).fit([[1.0]], [3.5]).predict([[2.0]]) == [3.5]
    for n_rows in (1, 9):
        model = make(family, True).fit(column(range(n_rows)), ["a"] * n_rows)
        assert model.predict([[2]]) == ["a"]
        assert model.predict_proba([[2]]).tolist() == [[1]]
    X = np.column_stack([np.ones(40), np.full(40, np.nan), np.arange(40) >= 20])
    model = make(family, True).fit(X, X[:, 2])
    assert_array_equal(model.predict(X), X[:, 2])
    assert_array_equal(model.feature_importances_, [0, 0, 1])
    assert not make(family, True).fit(X[:, :2], X[:, 2]).feature_importances_.any()


@families
def test_many_levels_and_several_classes(family):
    level = np.arange(6000) % 300
    frame = pd.DataFrame({"level": level.astype(str), "y": level * 7 % 4})
    assert make(family, True).fit(frame, "y").score(frame, "y") == 1


@pytest.mark.parametrize("family", FAMILIES)
def test_a_chain_thousands_deep_saves_and_loads(family, tmp_path):
    X, y = np.eye(3001, dtype=np.uint8), np.arange(3001.0)
    params = {"bootstrap": False, "max_features": None} if family == FAMILIES[0] else WHOLE_STEPS
    model = make(family, False, n_estimators=1, **params).fit(X, y)
    assert model.description_.trees[0].max_depth == 3000
    sapwood.save(model, tmp_path / "chain")
    for twin in (sapwood.load(tmp_path / "chain"), pickle.loads(pickle.dumps(model))):
        assert_allclose(twin.predict(X), y, atol=1e-6)


@families
def test_columns_and_levels_are_matched_by_name(family):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": rng.normal(size=200), "town": rng.choice(["a", "b", "c", None], 200)}
    )
    model = make(family, False).fit(frame, frame.x + 2 * (frame.town == "c") - frame.town.isna())
    expected, only = model.predict(frame), frame.town == "c"
    assert_array_equal(model.predict(frame[["town", "x"]]), expected)
    assert_array_equal(model.predict(frame[only]), expected[only])
    with pytest.warns(sapwood.DataWarning, match="200 cells in 'town'") as caught:
        unseen = model.predict(frame.assign(town="z"))
    assert len(caught) == 1
    assert_array_equal(unseen, model.predict(frame.assign(town=None)))


@families
@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "i2", "u1", ">f8"])
def test_any_layout_gives_the_same_model_and_is_left_alone(family, dtype):
    rng = np.random.default_rng(0)
    wide, y, weight = rng.integers(0, 99, (200, 6)).astype(dtype), *rng.random((2, 200))
    given = wide[::-2, ::2], y[::2], weight[::2]
    copies = [np.array(array, float, order="C") for array in given]
    for array in given:
        array.flags.writeable = False
    model = make(family, False).fit(*given)
    assert bits(model) == bits(make(family, False).fit(*copies))
    assert_array_equal(model.predict(given[0]), model.predict(copies[0]))
    for array, copy in zip(given, copies, strict=True):
        assert_array_equal(array, copy)


@families
def test_a_continuous_target_is_refused_by_a_classifier(family):
    X, y, *_ = draw(0, 3000, 0)
    with pytest.raises(ValueError, match="continuous"):
        make(family, True).fit(X, y)
    with pytest.raises(ValueError, match="classes"):
        make(family, True).fit(X, np.arange(3000))
