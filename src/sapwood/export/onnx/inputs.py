"""The inputs of a model's graph: their names, what they mean, and making them from a table."""

import unicodedata
from typing import Any

import numpy as np

from ...data import Feature, Schema
from ...data.types.levels import LevelIndex
from ...description import FittedModel, describe
from ...docstrings import compose
from ..shared_docs import SHOWING

PREDICTION, PROBABILITIES = "prediction", "probabilities"
_UNITS = {
    "number": "A number",
    "boolean": "0 for false and 1 for true",
    "date": "Days since 1970-01-01",
    "datetime": "Seconds since 1970-01-01 00:00, in UTC if the data has a time zone",
    "time": "Seconds since midnight",
    "duration": "Seconds",
}


def input_names(schema: Schema) -> dict[int, str]:
    """By feature. A graph has no empty name, and none for both an input and an output."""
    names, taken = {}, {"", PREDICTION, PROBABILITIES, *schema.names}
    for index in schema.used:
        name = schema.names[index]
        if name in ("", PREDICTION, PROBABILITIES):
            while name in taken:
                name += "_"
        names[index] = name
    return names


def meaning(feature: Feature) -> str:
    """An input's doc string."""
    if feature.levels:
        return "A level, as text. An empty string or an unseen level is missing."
    return f"{_UNITS[feature.kind]}. NaN is missing."


def spellings(feature: Feature, schema: Schema) -> dict[str, int]:
    """The usual ways to write each level, with the code that `predict` finds for them.

    A graph can only look text up as it stands.
    """
    found = {str(level): code for code, level in enumerate(feature.levels)}
    others = [form for level in feature.levels for form in _forms(level) if form not in found]
    others = [form for form in dict.fromkeys(others) if form not in schema.options.na_values]
    codes = LevelIndex(feature.levels).codes(others)
    found |= {form: code for form, code in zip(others, codes, strict=True) if code >= 0}
    return found | {f" {level}": code for code, level in enumerate(feature.levels)}


def _forms(level: Any) -> list[str]:
    text = str(level)
    forms = [text.lower(), text.upper(), text.title()]
    if isinstance(level, int):
        forms += [f"{level:d}", f"{level:d}.0"]
    elif not text.isascii():
        forms += [unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)]
    return forms


@compose(SHOWING)
def onnx_inputs(model: FittedModel, X: Any) -> dict[str, np.ndarray]:
    """Make the inputs of a model's ONNX graph from a table, reading it as `predict` does.

    Parameters
    ----------
    {model}
    X : path, data frame, Table or array
        Rows in any form that `predict` takes.

    Returns
    -------
    dict of str to ndarray of shape (n_rows,)
        By the name of each input: strings for a column that has levels, and otherwise doubles.

    Examples
    --------
    >>> import sapwood
    >>> data = "examples/loans.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=2).fit(data, "outcome")
    >>> inputs = sapwood.onnx_inputs(tree, data)
    >>> inputs["purpose"][:2].tolist(), inputs["issued"][:2].tolist()
    (['car', 'business'], [19358.0, 19358.0])
    """
    description = describe(model)
    schema, columns = description.schema, description.encode(X)
    inputs = {}
    for index, name in input_names(schema).items():
        values = columns[:, index] if isinstance(columns, np.ndarray) else columns[index]
        if levels := schema.features[index].levels:
            codes = np.where(values >= 0, values, -1).astype(np.intp)
            inputs[name] = np.array([*map(str, levels), ""], object)[codes]
        else:
            inputs[name] = np.array(values, float)
    return inputs
