"""Building an ONNX graph with NumPy's notation."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..._version import __version__

try:
    import onnx
    from onnx import helper, numpy_helper
except ImportError as error:
    raise ImportError(
        "Export to ONNX needs the onnx package: pip install 'sapwood[onnx]'"
    ) from error

ML = "ai.onnx.ml"
MAX_BYTES = 2**31 - 1  # of a protocol buffer
_OPSETS = {"": 18, ML: 5}
_IR_VERSION = 10  # the first that has those
_OPERATORS = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.true_divide: "Div",
    np.floor_divide: "Div",  # which is the same for integers that are not negative
    np.negative: "Neg",
    np.exp: "Exp",
    np.minimum: "Min",
    np.matmul: "MatMul",
    np.equal: "Equal",
    np.less: "Less",
    np.less_equal: "LessOrEqual",
    np.greater: "Greater",
    np.greater_equal: "GreaterOrEqual",
    np.isnan: "IsNaN",
}
_TESTS = {np.equal, np.less, np.less_equal, np.greater, np.greater_equal, np.isnan}


def check_size(n_bytes: int) -> None:
    """Refuse a model that is known to need this many bytes, if a file cannot hold them."""
    if n_bytes > MAX_BYTES:
        raise ValueError(
            "The model is too large for an ONNX file, which holds at most 2 GB. Use fewer or "
            "smaller trees."
        )


class Value(NDArrayOperatorsMixin):
    """A tensor that the graph computes. Arithmetic on it adds operators to the graph.

    It has as much of an array's interface as the links use, so that their own code writes them.
    """

    def __init__(self, graph: "Graph", name: str, dtype: Any) -> None:
        self.graph, self.name, self.dtype = graph, name, np.dtype(dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Any:
        alike = [one if isinstance(one, Value) else np.asarray(one, self.dtype) for one in operands]
        return self.graph.op(_OPERATORS[ufunc], *alike, dtype=bool if ufunc in _TESTS else None)

    def __array_function__(self, function: Any, _: Any, arguments: Any, __: Any) -> Any:
        if function is np.hstack:
            return self.graph.op("Concat", *arguments[0], axis=1)
        if function is np.ones_like:
            return self.graph.op("Expand", np.ones((), self.dtype), self.shape())
        return NotImplemented

    def shape(self, **axes: int) -> "Value":
        return self.graph.op("Shape", self, dtype=np.int64, **axes)

    def astype(self, dtype: Any) -> "Value":
        return self.graph.op("Cast", self, dtype=dtype, to=_element(dtype))

    def reshape(self, *sizes: "int | Value") -> "Value":
        """A size that is computed has the shape [1]."""
        shape: Any = sizes
        if any(isinstance(size, Value) for size in sizes):
            parts = [size if isinstance(size, Value) else [size] for size in sizes]
            shape = self.graph.op("Concat", *parts, axis=0)
        return self.graph.op("Reshape", self, shape)

    def max(self, axis: int, keepdims: bool = False) -> "Value":
        return self.graph.op("ReduceMax", self, [axis], keepdims=int(keepdims))

    def min(self, axis: int, keepdims: bool = False) -> "Value":
        return self.graph.op("ReduceMin", self, [axis], keepdims=int(keepdims))

    def sum(self, axis: int, keepdims: bool = False) -> "Value":
        return self.graph.op("ReduceSum", self, [axis], keepdims=int(keepdims))

    def where(self, if_true: Any, if_false: Any) -> "Value":
        """Of a test: one of two doubles."""
        return self.graph.op("Where", self, if_true, if_false, dtype=float)

    def pick(self, table: "np.ndarray | Value") -> "Value":
        """Of a vector of indices: those items, or rows, of a table."""
        flat = isinstance(table, np.ndarray) and table.ndim == 1
        return self.graph.op("GatherElements" if flat else "Gather", table, self)


class Ints(NamedTuple):
    """Marks an attribute as a list of integers, none negative, where an array is a tensor."""

    values: np.ndarray

    @property
    def n_bytes(self) -> int:
        """Each takes a tag, and a byte for every seven bits."""
        longer = (np.count_nonzero(self.values >= 1 << bits) for bits in range(7, 35, 7))
        return 2 * len(self.values) + int(sum(longer))


class Graph:
    """A model under construction. Its own tensors have names that none of `taken` can have."""

    def __init__(self, taken: Iterable[str]) -> None:
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        self._model = onnx.ModelProto(
            ir_version=_IR_VERSION,
            opset_import=opsets,
            producer_name="sapwood",
            producer_version=__version__,
        )
        self._scope = self._model.graph
        self._n_bytes = 0  # of the arrays so far
        names = set(taken)
        self._names = (name for number in count() if (name := f"t{number}") not in names)

    def input(self, name: str, dtype: Any, doc: str) -> Value:
        """A column."""
        self._scope.input.append(
            helper.make_tensor_value_info(name, _element(dtype), ["rows"], doc)
        )
        return Value(self, name, dtype)

    def output(self, name: str, value: Value, row_shape: Sequence[int], doc: str) -> None:
        self._scope.node.append(helper.make_node("Identity", [value.name], [name]))
        shape: list[str | int] = ["rows", *row_shape]
        self._scope.output.append(
            helper.make_tensor_value_info(name, _element(value.dtype), shape, doc)
        )

    def constant(self, values: Any) -> Value:
        array, name = np.asarray(values), next(self._names)
        self._count(array.nbytes)
        self._model.graph.initializer.add().CopyFrom(numpy_helper.from_array(array, name))
        return Value(self, name, array.dtype)

    def op(self, kind: str, *inputs: Any, dtype: Any = None, **attributes: Any) -> Value:
        """An operator's result, which has the type of its first input unless `dtype` is given."""
        return self.ops(kind, inputs, [dtype], **attributes)[0]

    def ops(
        self, kind: str, inputs: Sequence[Any], dtypes: Sequence[Any], **attributes: Any
    ) -> list[Value]:
        """An operator with a result for each of `dtypes`. An input of None is left out."""
        given = [
            one if one is None or isinstance(one, Value) else self.constant(one) for one in inputs
        ]
        first = next(one for one in given if one is not None)
        results = [
            Value(self, next(self._names), first.dtype if one is None else one) for one in dtypes
        ]
        node = self._scope.node.add(
            op_type=kind.removeprefix(f"{ML}."),
            domain=ML if kind.startswith(ML) else "",
            input=["" if one is None else one.name for one in given],
            output=[one.name for one in results],
        )
        for name, value in attributes.items():
            if isinstance(value, Ints):
                self._count(value.n_bytes)
                ints = node.attribute.add(name=name, type=onnx.AttributeProto.INTS).ints
                ints.extend(value.values.astype(np.int64, copy=False).tolist())
                continue
            if isinstance(value, np.ndarray):
                self._count(value.nbytes)
                value = numpy_helper.from_array(value)
            node.attribute.add().CopyFrom(helper.make_attribute(name, value))
        return results

    def body(self, build: Callable[..., Sequence[Value]], *inputs: tuple[Any, int]) -> Any:
        """The graph that a loop repeats. Each of its inputs is given as a type and a rank."""
        outer, body = self._scope, onnx.GraphProto(name=next(self._names))
        self._scope = body
        values = [Value(self, next(self._names), dtype) for dtype, _ in inputs]
        for value, (dtype, rank) in zip(values, inputs, strict=True):
            shape = [None] * rank
            body.input.append(helper.make_tensor_value_info(value.name, _element(dtype), shape))
        for value in build(*values):
            name = self.op("Identity", value).name
            body.output.append(helper.make_tensor_value_info(name, _element(value.dtype), None))
        self._scope = outer
        return body

    def to_bytes(self, name: str, metadata: dict[str, str]) -> bytes:
        from google.protobuf.message import EncodeError

        self._model.graph.name = name
        helper.set_model_props(self._model, metadata)
        try:
            content: bytes = self._model.SerializeToString()
        except EncodeError:  # names and levels took it past the limit
            check_size(MAX_BYTES + 1)
        check_size(len(content))
        return content

    def _count(self, n_bytes: int) -> None:
        self._n_bytes += n_bytes
        check_size(self._n_bytes)


def _element(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
