"""Saving and loading models."""

import os
from collections.abc import Mapping
from typing import Any

from .. import checks
from .._version import __version__
from ..data import Schema
from ..estimators.base import Classifier, Model
from ..estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
from ..estimators.boosting_cv import GradientBoostingClassifierCV, GradientBoostingRegressorCV
from ..estimators.forest import RandomForestClassifier, RandomForestRegressor
from ..estimators.sized_tree import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from ..estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
from ..tree.folds import DEFAULT_FOLDS
from ..writing import descriptor, open_input, replacing
from . import migration
from .container import Reader, Writer
from .soundness import check_model
from .values import decode, decode_classes, encode, encode_classes

_MODELS: dict[str, type[Model]] = {
    kind.__name__: kind
    for kind in (
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        DecisionTreeClassifierCV,
        DecisionTreeRegressorCV,
        RandomForestClassifier,
        RandomForestRegressor,
        GradientBoostingClassifier,
        GradientBoostingRegressor,
        GradientBoostingClassifierCV,
        GradientBoostingRegressorCV,
    )
}


def _storable(name: str, value: Any) -> Any:
    """A file holds no code or live object. No parameter that is replaced here affects predict."""
    if name == "executor" or (name == "random_state" and not checks.is_integer(value)):
        return None
    if name == "cv" and not (checks.is_integer(value) or isinstance(value, str)):
        return (
            len(value) if hasattr(value, "__len__") else getattr(value, "n_splits", DEFAULT_FOLDS)
        )
    if callable(value):
        return "custom"
    if hasattr(value, "to_dict"):  # a pandas series or frame
        return value.to_dict(*["index"] * (value.ndim == 2))
    return (
        list(value)
        if hasattr(value, "__iter__") and not isinstance(value, str | Mapping)
        else value
    )


def save(model: Model, path: "str | os.PathLike[str]") -> None:
    """Write a fitted model to one file, which this release and every later one can load.

    The file holds no code, so parameters that are live objects are replaced: `executor` and a
    generator as `random_state` by None, a splitter or list as `cv` by a number of folds, and a
    callable `loss` by "custom". Predictions do not depend on them.

    Parameters
    ----------
    model : estimator
        A fitted sapwood model.
    path : str or path-like
        The file to write. An earlier file there stays whole until this one is.

    Notes
    -----
    The file holds column names, levels and class labels. A regression forest's also holds the
    training targets, a weighted forest's the rows' weights, and that of a forest with
    `oob_score=True` or of cross-validated boosting a prediction for each training row.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=2).fit(data, "species")
    >>> sapwood.save(tree, "penguins.sapwood")
    >>> sapwood.export_text(sapwood.load("penguins.sapwood")) == sapwood.export_text(tree)
    True
    """
    name = next((name for name, kind in _MODELS.items() if isinstance(model, kind)), None)
    if name is None:
        raise TypeError(f"save takes a sapwood model and then a path; got {type(model).__name__}.")
    description, writer = model.description_, Writer()
    params = {key: _storable(key, getattr(model, key)) for key in _MODELS[name]().get_params()}
    header = {
        "model": name,
        "written_by": __version__,
        "parameters": {key: encode(value, writer) for key, value in params.items()},
        "schema": description.schema.to_dict(),
        "classes": None if description.classes is None else encode_classes(description.classes),
        "trees": encode(description.trees, writer),
        "fitted": {key: encode(value, writer) for key, value in model.fitted_state().items()},
    }
    with replacing(path) as file:
        writer.write(header, file)


def load(path: "str | os.PathLike[str]") -> Any:
    """Read a model that `save` wrote, in this release or an earlier one.

    The file holds no code, and loading runs none.

    Parameters
    ----------
    path : str or path-like
        The file, a pipe, or a descriptor such as /dev/stdin.

    Returns
    -------
    estimator
        The fitted model, of the sapwood class that was saved.

    Raises
    ------
    ValueError
        If the file is not a sapwood model, is cut or altered, or has a newer format.
    OSError
        If the file cannot be opened.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=2).fit(data, "species")
    >>> sapwood.save(tree, "penguins.sapwood")
    >>> loaded = sapwood.load("penguins.sapwood")
    >>> loaded
    DecisionTreeClassifier(max_depth=2)
    >>> loaded.predict(data)[:2].tolist()
    ['Adelie', 'Adelie']
    """
    try:
        number = descriptor(path)
        source = os.path.expanduser(path) if number is None else number
        with open_input(source) as file:
            reader = Reader(file)
        return _rebuild(reader)
    except ValueError as error:
        cause = str(error)
    except (LookupError, TypeError, AttributeError, ArithmeticError, SyntaxError, RuntimeError):
        cause = "its header is damaged"
    raise ValueError(f"Cannot load {os.fspath(path)}: {cause.rstrip('.')}.")


def _rebuild(reader: Reader) -> Model:
    header = reader.header
    params = {key: decode(entry, reader) for key, entry in header["parameters"].items()}
    if reader.version == 1:
        params = migration.parameters(header["model"], params)
        header["schema"] = migration.schema(header["schema"])
    model = _MODELS[header["model"]]().set_params(**params)
    classes = decode_classes(header["classes"]) if isinstance(model, Classifier) else None
    schema, trees = Schema.from_dict(header["schema"]), decode(header["trees"], reader)
    kept = header["fitted"].keys() & set(model.stored_attributes)
    state = {key: decode(header["fitted"][key], reader) for key in kept}
    model.restore_fit(schema, classes, trees, state)
    check_model(model.description_, model.fitted_state(), model.stored_attributes)
    return model
