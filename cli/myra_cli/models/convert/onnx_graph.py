"""Writes an ONNX graph operator by operator. Weights go straight to a file beside it, so no model is held in memory."""

import itertools
import mmap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

# A value of the graph by its name, or a constant: an array, or a list of integers.
Operand = str | NDArray[Any] | list[int]
Signature = Mapping[str, tuple[int, Sequence[int | str]]]

_RUNTIME_DOMAIN = "com.microsoft"
_OPSETS = [helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME_DOMAIN, 1)]
_IR_VERSION = 9
# Without VNNI, x86 adds two products of a byte and a weight in 16 bits: 2 * 255 * 64 just fits.
_MAX_WEIGHT = 64
_MAX_ACTIVATION = 127
_TINY = np.array(1e-12, np.float32)


class Graph:
    def __init__(self, weights: BinaryIO) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._names = (f"v{number}" for number in itertools.count())

    def op(self, kind: str, *inputs: Operand, **attributes: Any) -> str:
        return self._node(kind, inputs, 1, attributes)[0]

    def split(self, value: str, parts: int, axis: int = -1) -> list[str]:
        return self._node("Split", [value], parts, {"axis": axis, "num_outputs": parts})

    def output(self, name: str, value: str) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))

    def linear(self, rows: str, weight: NDArray[np.float32], bias: NDArray[np.float32] | None = None) -> str:
        """In int8. Each row has a scale of its own, so its result does not depend on the rows beside it."""
        weight_scales = np.maximum(np.abs(weight).max(axis=1), _TINY) / np.float32(_MAX_WEIGHT)
        columns = np.rint(weight / weight_scales[:, None]).astype(np.int8).T
        peaks = self.op("Max", self.op("ReduceMax", self.op("Abs", rows), [1]), _TINY)
        step, zero = np.array(1 / _MAX_ACTIVATION, np.float32), np.array(_MAX_ACTIVATION + 1, np.uint8)
        quantised = self.op("QuantizeLinear", self.op("Div", rows, peaks), step, zero)
        product = self.op("MatMulIntegerToFloat", quantised, columns, step, weight_scales, zero, domain=_RUNTIME_DOMAIN)
        product = self.op("Mul", product, peaks)
        return product if bias is None else self.op("Add", product, bias)

    def for_each(self, rows: str, lengths: str, build: Callable[[str], str]) -> str:
        """Parts the rows into runs of these lengths, applies what `build` builds to each, and joins the results."""
        # The runtime finds its fast convolutions only for weights that lie in the same graph as their operator.
        outer = self._nodes, self._constants
        self._nodes, self._constants = [], []
        run = next(self._names)
        ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in (run, build(run))]
        body = helper.make_graph(self._nodes, run, ends[0], ends[1], self._constants)
        self._nodes, self._constants = outer
        results = self.op("SequenceMap", self.op("SplitToSequence", rows, lengths), body=body)
        return self.op("ConcatFromSequence", results, axis=0)

    def model(self, inputs: Signature, outputs: Signature) -> onnx.ModelProto:
        ends = [[helper.make_tensor_value_info(name, *each[name]) for name in each] for each in (inputs, outputs)]
        graph = helper.make_graph(self._nodes, "graph", ends[0], ends[1], self._constants)
        return helper.make_model(graph, opset_imports=_OPSETS, ir_version=_IR_VERSION)

    def _node(self, kind: str, inputs: Sequence[Operand], outputs: int, attributes: dict[str, Any]) -> list[str]:
        names = list(itertools.islice(self._names, outputs))
        operands = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in inputs]
        self._nodes.append(helper.make_node(kind, operands, names, **attributes))
        return names

    def _constant(self, array: NDArray[Any]) -> str:
        name = next(self._names)
        if array.nbytes < mmap.PAGESIZE:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        # The runtime maps each weight, and can give its pages back once it has repacked it.
        offset = self._weights.seek(-self._weights.tell() % mmap.PAGESIZE, 1)
        place = {"location": Path(self._weights.name).name, "offset": offset, "length": array.nbytes}
        self._weights.write(array.tobytes())
        self._constants.append(
            TensorProto(
                name=name,
                dims=array.shape,
                data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
                data_location=TensorProto.EXTERNAL,
                external_data=[onnx.StringStringEntryProto(key=key, value=str(place[key])) for key in place],
            )
        )
        return name


@contextmanager
def writing(path: Path, inputs: Signature, outputs: Signature) -> Iterator[Graph]:
    with path.with_suffix(".weights").open("wb") as weights:
        graph = Graph(weights)
        yield graph
    path.write_bytes(graph.model(inputs, outputs).SerializeToString())
