"""Writing a model as an ONNX file."""

import os

from ...description import FittedModel, describe
from ...docstrings import compose
from ...writing import replacing
from ..shared_docs import SHOWING


@compose(SHOWING)
def export_onnx(model: FittedModel, path: str | os.PathLike[str]) -> None:
    """Write an ONNX file that gives what `predict` and `predict_proba` give.

    The graph has an input of shape [rows] for each column, under its name: strings for a column
    that has levels, and otherwise doubles. An empty string, an unseen level and NaN are missing.
    `onnx_inputs` makes the inputs from a table. The outputs are `prediction` and, for a
    classifier, `probabilities`.

    Parameters
    ----------
    {model}
    path : str or path
        The file to write. One that exists is replaced only when the new one is whole.

    Raises
    ------
    ImportError
        Without the `onnx` package, which the extra `sapwood[onnx]` installs.
    ValueError
        If the file would pass ONNX's limit of 2 GB.

    Examples
    --------
    >>> import onnxruntime, sapwood
    >>> data = "examples/penguins.csv"
    >>> tree = sapwood.DecisionTreeClassifier(max_depth=2).fit(data, "species")
    >>> sapwood.export_onnx(tree, "penguins.onnx")
    >>> session = onnxruntime.InferenceSession("penguins.onnx")
    >>> species, probabilities = session.run(None, sapwood.onnx_inputs(tree, data))
    >>> species[:2].tolist(), probabilities.shape
    (['Adelie', 'Adelie'], (344, 3))
    """
    description = describe(model)
    from .model import serialize  # which imports onnx

    with replacing(path) as file:
        file.write(serialize(description))
