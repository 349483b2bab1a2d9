"""Each library's way to an ONNX file, and running one. Libraries are imported only on use."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from .job import SAPWOOD

# These only convert; the model is the other library's.
CONVERTS = {"skl2onnx": "scikit-learn", "onnxmltools": "lightgbm"}


def onnx_writer(contender: str, model: Any, X: np.ndarray) -> Callable[[Path], object]:
    """For a classifier, with its probabilities as a plain matrix."""
    library = import_module(contender)
    if contender == SAPWOOD:
        return lambda path: library.export_onnx(model, path)

    def convert() -> Any:
        if contender == "skl2onnx":
            return library.to_onnx(model, X[:1].astype(np.float32), options={"zipmap": False})
        matrix = import_module("onnxmltools.convert.common.data_types").FloatTensorType
        inputs = [("X", matrix([None, X.shape[1]]))]
        return library.convert_lightgbm(model, initial_types=inputs, zipmap=False)

    return lambda path: path.write_bytes(convert().SerializeToString())


def onnx_runner(contender: str, model: Any, path: Path, X: np.ndarray) -> Callable[[], object]:
    """On one thread. The peers' graphs take floats, and ours doubles."""
    runtime = import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(path.read_bytes(), options)
    if contender == SAPWOOD:
        inputs = import_module("sapwood").onnx_inputs(model, X)
    else:
        inputs = {"X": X.astype(np.float32)}
    return lambda: session.run(None, inputs)
