"""Models in a local MLflow store. docs/deployment.md runs the plainest case."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import sapwood

mlflow = pytest.importorskip("mlflow")
flavour = pytest.importorskip("sapwood.mlflow")
LOANS = pd.read_csv(Path(__file__).parents[2] / "examples" / "loans.csv")[:300]


def test_a_logged_model_is_served_and_comes_back_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mlflow.set_tracking_uri(f"sqlite:///{tmp_path.as_posix()}/mlflow.db")
    model, X = (
        sapwood.DecisionTreeClassifierCV().fit(LOANS, "outcome"),
        LOANS.drop(columns="outcome"),
    )
    with mlflow.start_run(experiment_id=mlflow.create_experiment("loans")):
        logged = flavour.log_model(
            model,
            pyfunc_predict_fn="predict_proba",
            input_example=X[:5],
            registered_model_name="loans",
        )
        other = mlflow.pyfunc.log_model(name="other", loader_module="json", pip_requirements=[])
    assert logged.signature.outputs.inputs[0].shape == (-1, 2)
    assert_array_equal(
        mlflow.pyfunc.load_model(logged.model_uri).predict(X), model.predict_proba(X)
    )
    assert sapwood.export_text(flavour.load_model("models:/loans/1")) == sapwood.export_text(model)
    with pytest.raises(ValueError, match="is not a model that sapwood"):
        flavour.load_model(other.model_uri)
    with pytest.raises(ValueError, match="pyfunc_predict_fn"):
        flavour.log_model(model, pyfunc_predict_fn="decision_function")
