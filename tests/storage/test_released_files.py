"""Files that a release saved must open, whole, in every later one.

Run this file to add the fixtures that the current format lacks. It never replaces any.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import sapwood
from sapwood.storage.container import FORMAT_VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"
PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
FOREST = {"n_estimators": 3, "max_depth": 4, "oob_score": True}
MODELS = {
    "DecisionTreeClassifier": {"missing": "surrogate", "class_weight": {"Adelie": 2}},
    "DecisionTreeRegressor": {"splitter": "oblique", "missing": "impute", "max_depth": 4},
    "DecisionTreeClassifierCV": {},
    "DecisionTreeRegressorCV": {"search": "leaves", "max_depth": 4},
    "RandomForestClassifier": FOREST | {"voting": "hard"},
    "RandomForestRegressor": FOREST,
    "GradientBoostingClassifier": {"n_estimators": 3},
    "GradientBoostingRegressor": {"n_estimators": 4, "loss": "poisson", "n_iter_no_change": 2},
    "GradientBoostingClassifierCV": {"n_estimators": 3, "max_depth": 3},
    "GradientBoostingRegressorCV": {
        "n_estimators": 3,
        "categorical_features": ["flipper_length_mm"],
    },
}
FIRST_FORMAT = {"GradientBoostingClassifierCV": 2, "GradientBoostingRegressorCV": 2}
ADDED_IN_FORMAT_2 = {"RandomForestClassifier": {"class_weight": {"Chinstrap": 30}}}

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DataWarning")


def behaviour(model):
    predict = getattr(model, "predict_proba", model.predict)
    found = {"outputs": predict(PENGUINS)[::23], "importances": model.feature_importances_}
    if hasattr(model, "prune"):
        found["path"] = model.pruning_path().ccp_alphas
        found["mdl_leaves"] = model.prune(ic="mdl").get_n_leaves()
    if hasattr(model, "cv_results_"):
        found |= {name: one for name, one in model.cv_results_.items() if name != "splitter"}
    if hasattr(model, "oob_curve_"):
        found |= {"oob_curve": model.oob_curve_, "bag": model.estimators_samples_[1][:20]}
    if hasattr(model, "predict_quantiles"):
        found["quantiles"] = model.predict_quantiles(PENGUINS, [0.1, 0.9])[::23]
    if hasattr(model, "train_score_"):
        found |= {"train": model.train_score_, "validation": model.validation_score_}
    return {name: np.asarray(values).tolist() for name, values in found.items()}


@pytest.mark.parametrize(
    ("name", "version"),
    [
        (name, version)
        for name in MODELS
        for version in range(FIRST_FORMAT.get(name, 1), FORMAT_VERSION + 1)
    ],
)
def test_a_released_file_behaves_as_when_it_was_saved(name, version):
    model = sapwood.load(FIXTURES / f"format{version}-{name}.sapwood")
    expected = json.loads((FIXTURES / f"format{version}.json").read_text())[name]
    assert type(model).__name__ == name
    assert MODELS[name].items() <= model.get_params().items()
    found = behaviour(model)
    for key, values in expected.items():
        np.testing.assert_allclose(found[key], values, rtol=1e-12, err_msg=key)


def test_a_tree_of_format_1_refits_as_it_was_grown():
    model = sapwood.load(FIXTURES / "format1-DecisionTreeRegressorCV.sapwood")
    before = model.predict(PENGUINS)
    assert model.level_penalty == 0
    np.testing.assert_array_equal(model.fit(PENGUINS, "body_mass_g").predict(PENGUINS), before)


@pytest.mark.filterwarnings("ignore:.*in every bag")
def test_a_forest_of_format_1_takes_a_warm_start_that_cannot_leak():
    model = sapwood.load(FIXTURES / "format1-RandomForestClassifier.sapwood")
    bag = model.set_params(warm_start=True, n_estimators=5).estimators_samples_[2]
    with pytest.raises(ValueError, match="order of its rows"):
        model.fit(PENGUINS, "species")
    model.set_params(oob_score=False).fit(PENGUINS, "species")
    np.testing.assert_array_equal(model.estimators_samples_[2], bag)
    assert len(model.estimators_) == 5


if __name__ == "__main__":
    record = FIXTURES / f"format{FORMAT_VERSION}.json"
    behaviours = json.loads(record.read_text()) if record.exists() else {}
    for name in sorted(MODELS.keys() - behaviours):
        target = "species" if "Classifier" in name else "body_mass_g"
        params = MODELS[name] | ADDED_IN_FORMAT_2.get(name, {})
        model = getattr(sapwood, name)(random_state=0, **params).fit(PENGUINS, target)
        sapwood.save(model, FIXTURES / f"format{FORMAT_VERSION}-{name}.sapwood")
        behaviours[name] = behaviour(model)
    record.write_text(json.dumps(behaviours))
