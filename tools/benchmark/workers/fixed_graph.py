"""Fixes the inputs of a published ONNX model."""

from collections.abc import Mapping, Sequence

import onnx

# The first in which Q/DQ can have a scale for each channel, as the peers' quantizers need.
MIN_OPSET = 13


def pin(model: onnx.ModelProto, shapes: Mapping[str, Sequence[int]]) -> onnx.ModelProto:
    for value in model.graph.input:
        for dim, size in zip(value.type.tensor_type.shape.dim, shapes[value.name], strict=True):
            dim.dim_value = size
    # What the file says of the other tensors is still in terms of the symbols.
    del model.graph.value_info[:]
    for value in model.graph.output:
        for dim in value.type.tensor_type.shape.dim:
            dim.Clear()
    if next(each.version for each in model.opset_import if not each.domain) < MIN_OPSET:
        model = onnx.version_converter.convert_version(model, MIN_OPSET)
    return onnx.shape_inference.infer_shapes(model, data_prop=True)
