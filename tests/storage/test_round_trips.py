"""A saved or pickled model is the whole model."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn.model_selection import KFold
from storage.zoo import AMOUNTS, CASES, LABELS, WEIGHT, X, fitted, questions

import sapwood


@pytest.fixture(params=["file", "pickle"])
def round_trip(request, tmp_path):
    def round_trip(model):
        if request.param == "pickle":
            return pickle.loads(pickle.dumps(model))
        sapwood.save(model, tmp_path / "model")
        return sapwood.load(tmp_path / "model")

    return round_trip


@pytest.mark.parametrize(("name", "params"), CASES)
def test_every_answer_is_kept(round_trip, name, params):
    model = fitted(name, params)
    twin = round_trip(model)
    assert type(twin) is type(model)
    assert twin.get_params() == model.get_params()
    expected, found = questions(model), questions(twin)
    assert found.keys() == expected.keys()
    for question, ask in expected.items():
        assert_equal(found[question](), ask(), question)


@pytest.mark.parametrize(("name", "params"), CASES[::4])
def test_saving_a_loaded_model_gives_the_same_bytes(tmp_path, name, params):
    sapwood.save(fitted(name, params), tmp_path / "first")
    sapwood.save(sapwood.load(tmp_path / "first"), tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([-3, 2**62]),
        np.array([0, 2**64 - 1], np.uint64),
        np.array([1, 2], np.int8),
        np.array([1, 2], np.float32),
        np.array(["01", "é\n\x1b"]),
        np.array(["a", "b"], object),
        np.array([b"a", b"bc"]),
        np.array(["2024-01-01", "2025-02-03"], "M8[D]"),
    ],
    ids=lambda labels: str(labels.dtype),
)
@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "GradientBoostingClassifier"])
def test_labels_keep_their_type(round_trip, name, labels):
    model = getattr(sapwood, name)().fit([[0], [1]], labels)
    assert_array_equal(
        round_trip(model).predict([[0], [1]]), model.predict([[0], [1]]), strict=True
    )
    assert_array_equal(model.predict([[0], [1]]), labels)


@pytest.mark.parametrize("name", ["DecisionTreeRegressor", "DecisionTreeRegressorCV"])
def test_a_pruned_tree_is_kept(round_trip, name):
    pruned = fitted(name, {"missing": "surrogate"}).prune(n_leaves=4)
    twin = round_trip(pruned)
    assert twin.get_n_leaves() == 4
    assert_array_equal(twin.predict(X), pruned.predict(X))
    assert_equal(dict(twin.pruning_path()), dict(pruned.pruning_path()))


def test_a_loaded_forest_grows_on(round_trip):
    twin = round_trip(fitted("RandomForestRegressor", {"n_estimators": 2, "warm_start": True}))
    twin.set_params(n_estimators=5).fit(X, AMOUNTS, WEIGHT)
    whole = fitted("RandomForestRegressor", {"n_estimators": 5})
    assert_array_equal(twin.predict_quantiles(X, 0.4), whole.predict_quantiles(X, 0.4))


def test_live_objects_among_the_parameters_do_not_stop_a_save(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        models = [
            sapwood.RandomForestRegressor(3, executor=pool, random_state=np.random.RandomState(0)),
            sapwood.DecisionTreeRegressorCV(cv=KFold(3), max_depth=np.int64(3)),
            sapwood.DecisionTreeRegressorCV(cv=KFold(3).split(X)),
            sapwood.DecisionTreeRegressor(categorical_features=X.columns == "count"),
            sapwood.DecisionTreeRegressor(categorical_features=X.columns[2:3]),
            sapwood.GradientBoostingRegressor(n_estimators=3, loss=lambda y, raw: (raw - y, 1)),
        ]
        for model in models:
            sapwood.save(model.fit(X, AMOUNTS), tmp_path / "model")
            assert_array_equal(sapwood.load(tmp_path / "model").predict(X), model.predict(X))
        assert pickle.loads(pickle.dumps(models[0])).executor is None


def test_how_the_training_file_was_written_is_kept(round_trip, tmp_path):
    train, new = tmp_path / "train.csv", tmp_path / "new.csv"
    rows = "Köln;1,5;25/01/2024;1\nBonn;2,5;26/03/2024;2\nKöln;-999;27/01/2024;3\n"
    train.write_text("ort;x;day;y\n" + rows, "cp1252")
    new.write_text("day;x;ort\n01/02/2024;1,500;Köln\n02/01/2024;-999;Bonn\n", "cp1252")
    table = sapwood.read_table(train, encoding="cp1252", na_values=-999)
    schema = round_trip(sapwood.DecisionTreeRegressor().fit(table, "y")).schema_
    assert_equal(schema.encode(new), [[1, 0], [1.5, np.nan], [19754, 19724]])


def test_only_a_fitted_model_is_saved(tmp_path):
    with pytest.raises(ValueError, match="not fitted"):
        sapwood.save(sapwood.RandomForestClassifier(), tmp_path / "model")
    with pytest.raises(TypeError, match="model and then a path"):
        sapwood.save(tmp_path / "model", sapwood.DecisionTreeClassifier().fit(X, LABELS))
    assert not list(tmp_path.iterdir())
