"""Logging models to MLflow, and loading them from it.

`mlflow.sklearn.log_model` refuses every class that is not scikit-learn's own, unless it may use a
pickle. These functions store sapwood's model file, which holds no code and opens in later releases.
"""

import os
import tempfile
from types import SimpleNamespace
from typing import Any

import mlflow.pyfunc

from . import checks
from ._version import __version__
from .estimators.base import Model
from .storage import load, save

_FILE = "model.sapwood"
_METHODS = "predict", "predict_proba", "decision_function"


def log_model(
    model: Model, name: str = "model", *, pyfunc_predict_fn: str = "predict", **options: Any
) -> Any:
    """Log a fitted model, which MLflow can then load and serve as a `pyfunc` model.

    Parameters
    ----------
    model : estimator
        A fitted sapwood model.
    name : str, default="model"
        Its name in MLflow.
    pyfunc_predict_fn : {"predict", "predict_proba", "decision_function"}, default="predict"
        The method that the `pyfunc` model's `predict` calls.
    **options : dict
        For `mlflow.pyfunc.log_model`, such as `input_example` or `registered_model_name`. The
        `pip_requirements` are this release of sapwood, unless they or a `conda_env` are given.

    Returns
    -------
    mlflow.models.model.ModelInfo
        Its `model_uri` is what `load_model` takes.
    """
    offered = tuple(method for method in _METHODS if hasattr(model, method))
    with tempfile.TemporaryDirectory() as folder:
        save(model, path := os.path.join(folder, _FILE))
        config = {"method": checks.one_of("pyfunc_predict_fn", pyfunc_predict_fn, offered)}
        if (example := options.get("input_example")) is not None and "signature" not in options:
            outputs = getattr(model, pyfunc_predict_fn)(example)
            options["signature"] = mlflow.models.infer_signature(example, outputs)
        if not options.keys() & {"pip_requirements", "conda_env"}:
            more = options.pop("extra_pip_requirements", None) or []
            more = [f"-r {more}"] if isinstance(more, str) else more
            options["pip_requirements"] = [f"sapwood=={__version__}", *more]
        return mlflow.pyfunc.log_model(
            name=name, loader_module=__name__, data_path=path, model_config=config, **options
        )


def load_model(model_uri: str) -> Any:
    """Load a model that `log_model` logged. Nothing in it is run as code.

    Parameters
    ----------
    model_uri : str
        Any that MLflow takes, such as "models:/loans/3".

    Returns
    -------
    estimator
        The fitted sapwood model.
    """
    with tempfile.TemporaryDirectory() as folder:
        root = mlflow.artifacts.download_artifacts(model_uri, dst_path=folder)
        if not os.path.exists(path := os.path.join(root, "data", _FILE)):
            raise ValueError(f"{model_uri} is not a model that sapwood.mlflow.log_model logged.")
        return load(path)


def _load_pyfunc(path: str, model_config: dict[str, str]) -> Any:
    """MLflow calls this, by its name."""
    model = load(path)
    method = checks.one_of("method", model_config["method"], _METHODS)
    return SimpleNamespace(predict=getattr(model, method), get_raw_model=lambda: model)
