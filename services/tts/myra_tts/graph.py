"""Takes a voice's ONNX graph apart, so that a phrase's samples can be made a slice at a time.

The encoder needs the whole phrase. All that follows it is convolutions, in stages that each begin by upsampling, so a
sample depends only on the frames near it. The cuts are found by structure, since node names differ between exports.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import onnx
from onnx import helper


@dataclass(frozen=True)
class StageShape:
    upsampling: int
    # How far to each side, in samples of the stage's output, a cut in its input is felt.
    reach: int


def encoder(model: onnx.ModelProto) -> onnx.ModelProto:
    """From the voice's own inputs to the first stage's input, and the number of frames for each phoneme id."""
    (durations,) = [node.output[0] for node in model.graph.node if node.op_type == "Ceil"]
    return _part(model, model.graph.input, [_upsamplers(model)[0].input[0], durations])


def stages(model: onnx.ModelProto) -> Iterator[tuple[onnx.ModelProto, StageShape]]:
    """Each takes and gives [batch, channels, 1, time]."""
    cuts = [node.input[0] for node in _upsamplers(model)] + [model.graph.output[0].name]
    for upsampler, end in zip(_upsamplers(model), cuts[1:], strict=True):
        start = helper.make_tensor_value_info(upsampler.input[0], onnx.TensorProto.FLOAT, [None, None, 1, None])
        stage = _part(model, [start], [end])
        shape = StageShape(_ints(upsampler, "strides")[0], _reach(stage.graph))
        _make_two_dimensional(stage.graph)
        yield stage, shape


def _upsamplers(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    return [node for node in model.graph.node if node.op_type == "ConvTranspose"]


def _ints(node: onnx.NodeProto, name: str) -> list[int]:
    return [value for attribute in node.attribute if attribute.name == name for value in attribute.ints]


def _part(model: onnx.ModelProto, inputs: Sequence[onnx.ValueInfoProto], outputs: list[str]) -> onnx.ModelProto:
    """`onnx.utils.Extractor` would need shape inference first, which copies the weights twice more."""
    given, needed, nodes = {each.name for each in inputs}, set(outputs), []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            nodes.append(node)
            needed |= set(node.input) - given
    part = onnx.ModelProto(ir_version=model.ir_version, opset_import=model.opset_import)
    part.graph.name = model.graph.name
    part.graph.node.extend(reversed(nodes))
    part.graph.input.extend(inputs)
    part.graph.output.extend(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs)
    part.graph.initializer.extend(weights for weights in model.graph.initializer if weights.name in needed)
    return part


def _reach(graph: onnx.GraphProto) -> int:
    """Each convolution is padded by as much as it looks to one side."""
    reach: dict[str, int] = {}
    for node in graph.node:
        before = max((reach.get(name, 0) for name in node.input), default=0)
        reach |= dict.fromkeys(node.output, before + max(_ints(node, "pads"), default=0))
    return reach[graph.output[0].name]


def _make_two_dimensional(graph: onnx.GraphProto) -> None:
    """ONNX Runtime has its fast convolution kernels only for images, so the sound becomes an image of one row."""
    convolutions = [node for node in graph.node if node.op_type in ("Conv", "ConvTranspose")]
    kernels = {node.input[1] for node in convolutions}
    for weights in graph.initializer:
        if weights.name in kernels:
            weights.dims.insert(2, 1)
    for node in convolutions:
        for attribute in node.attribute:
            if attribute.name == "pads":
                attribute.ints[:] = [0, attribute.ints[0], 0, attribute.ints[1]]
            elif attribute.name in ("kernel_shape", "strides", "dilations"):
                attribute.ints.insert(0, 1)
