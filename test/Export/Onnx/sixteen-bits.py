# REQUIRES: onnx
# RUN: %python %s %t
"""ONNX's QuantizeLinear and DequantizeLinear of 16 bits, on the way in and out."""

import harness as h
import numpy as np
import onnx
from graph import Graph
from onnx import TensorProto, helper, numpy_helper


def write_layer(domain, zero_point, weight):
    """A matmul between Q/DQ pairs. Its zero point is stored as a list, not as bytes."""
    stored = helper.make_tensor(
        "z", numpy_helper.from_array(zero_point).data_type, [], [zero_point]
    )
    arrays = {"s": np.float32(2**-12), "w": weight, "ws": np.float32(2**-7)}
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "s", "z"], ["q"], domain=domain),
        helper.make_node("DequantizeLinear", ["q", "s", "z"], ["dq"], domain=domain),
        helper.make_node("DequantizeLinear", ["w", "ws"], ["dw"], domain=domain),
        helper.make_node("MatMul", ["dq", "dw"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "layer",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [3, len(weight)])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [3, weight.shape[1]])],
        [stored, *(numpy_helper.from_array(np.asarray(x), name) for name, x in arrays.items())],
    )
    opsets = [("", 13), (domain, 1)] if domain else [("", 21)]
    path = h.fresh_path(".onnx")
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid(*x) for x in opsets]), str(path)
    )
    return path


@h.case
def imported_layers_sum_exactly():
    x, weight = 4 * h.normal(3, 700), h.generator().integers(-128, 128, (700, 5), np.int8)
    for domain in ("", "com.microsoft"):
        for zero_point in (np.int16(-300), np.uint16(40000)):
            limits, offset = np.iinfo(zero_point.dtype), int(zero_point)
            steps = np.clip(np.rint(x * 2**12) + offset, limits.min, limits.max) - offset
            expected = np.float32(steps.astype(np.int64) @ weight * 2.0**-19)
            model = write_layer(domain, zero_point, weight)
            h.qopt("export", model, "-o", "again.onnx")
            for path in (model, "again.onnx"):
                h.assert_same(h.run_exactly(path, x), expected)


@h.case
def only_16_bit_codes_need_opset_21():
    for storage, opset, version in (("u8", 19, 9), ("u16", 21, 10), ("i16", 21, 10)):
        g = Graph()
        y = g.round_trip(g.input(h.normal(4)), 0.01, 7, storage)
        h.qopt("export", h.model_file(g.text(y)), "-o", "model.onnx")
        model = onnx.load("model.onnx")
        assert (model.opset_import[0].version, model.ir_version) == (opset, version)


h.main()
