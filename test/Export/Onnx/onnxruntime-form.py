# REQUIRES: onnx
# RUN: env PYTHONPATH=%S/Inputs %python %s %t | FileCheck %s
"""A residual block as ONNX Runtime's quantizer writes it runs in int8, with its own scales."""

import pathlib
import sys

import numpy as np
import onnx
from cases import call, run
from onnx import TensorProto, helper, numpy_helper

folder = pathlib.Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
generator = np.random.default_rng(0)
nodes, constants = [], []


def add(kind, name, *inputs, **attributes):
    names = [x if isinstance(x, str) else f"{name}_{i}" for i, x in enumerate(inputs)]
    for x, own in zip(inputs, names, strict=True):
        if not isinstance(x, str):
            constants.append(numpy_helper.from_array(np.asarray(x), own))
    nodes.append(helper.make_node(kind, names, [name], name, **attributes))
    return name


def rounded(tensor, values, scale, zero_point):
    """A Q/DQ pair, and what it makes of the values."""
    parameters = np.float32(scale), np.uint8(zero_point)
    codes = add("QuantizeLinear", f"{tensor}_q", tensor, *parameters)
    steps = np.clip(np.rint(values / scale), -zero_point, 255 - zero_point)
    return add("DequantizeLinear", f"{tensor}_dq", codes, *parameters), steps * scale


def conv(name, tensor, values, input_scale):
    """Weights have a scale for each channel, and the bias is int32."""
    scales = np.float32([2**-7, 2**-8, 2**-7, 2**-9])
    weight = generator.integers(-127, 128, (4, 4, 1, 1), np.int8)
    bias = generator.integers(-2000, 2000, 4, np.int32)
    zeros = np.zeros(4, np.int8)
    w = add("DequantizeLinear", f"{name}_w", weight, scales, zeros, axis=0)
    b = add("DequantizeLinear", f"{name}_b", bias, scales * np.float32(input_scale), axis=0)
    sums = np.einsum("nihw,oi->nhwo", values, weight[..., 0, 0]) + bias * input_scale
    return add("Conv", name, tensor, w, b), (sums * scales).transpose(0, 3, 1, 2)


# The scales are powers of two, so that every way to compute this is exact.
image = generator.standard_normal((1, 4, 5, 5)).astype(np.float32)
x = rounded("image", image, 2**-5, 114)
hidden = rounded(*conv("first", *x, 2**-5), 2**-6, 0)
branch = rounded(*conv("second", *hidden, 2**-6), 2**-5, 190)
output, expected = rounded(add("Add", "sum", branch[0], x[0]), branch[1] + x[1], 2**-6, 0)

ports = [
    [helper.make_tensor_value_info(n, TensorProto.FLOAT, image.shape)] for n in ("image", output)
]
graph = helper.make_graph(nodes, "block", *ports, constants)
model, again = folder / "model.onnx", folder / "again.onnx"
onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), str(model))

# CHECK: first {{ *}}conv {{ *}}int8
# CHECK: second {{ *}}conv {{ *}}int8
# CHECK: sum {{ *}}add {{ *}}int8
print(call("qopt", "explain", model))

call("qopt", "export", model, "-o", again)
for path in model, again:
    np.testing.assert_array_equal(run(path, [image], folder)[0], expected)
