# RUN: env PYTHONPATH=%S/Inputs %python %s %t
"""Results that ONNX's node tests do not cover: symbolic sizes, and integers."""

import numpy as np
from models import Graph, case, random
from onnx import TensorProto

END = 2**63 - 1


def check_lengths(build, compute, lengths=(1, 4, 7)):
    """Runs one model on inputs of `[2, length]`."""
    g = Graph()
    y = build(g, g.input("x", [2, "length"]))
    for length in lengths:
        x = random(2, length)
        g.expect(y, compute(x), x=x)


@case
def slices(_):
    for start, end, step in [(1, END, 2), (-3, -1, 1), (-1, -END, -1), (5, 0, -2)]:
        check_lengths(
            lambda g, x: g.Slice(x, [start], [end], [1], [step]),  # noqa: B023
            lambda x: x[:, start:end:step],  # noqa: B023
            lengths=(2, 7),
        )


@case
def uneven_split(_):
    def build(g, x):
        g.opset = 18
        return g.Split(x, axis=1, num_outputs=2, outputs=["a", "b"])[1]

    check_lengths(build, lambda x: np.array_split(x, 2, axis=1)[1], lengths=(4, 7))


@case
def pads(_):
    for mode in ["edge", "reflect", "wrap"]:
        check_lengths(
            lambda g, x: g.Pad(x, [0, 2, 0, 3], mode=mode),  # noqa: B023
            lambda x: np.pad(x, [(0, 0), (2, 3)], mode),  # noqa: B023
            lengths=(1, 4),
        )


@case
def ceil_mode(_):
    def build(g, x):
        return g.MaxPool(g.Unsqueeze(x, [0]), kernel_shape=[2], strides=[3], ceil_mode=1)

    def compute(x):
        return np.stack([x[:, i : i + 2].max(1) for i in range(0, x.shape[1], 3)], 1)[None]

    check_lengths(build, compute, lengths=(4, 5, 6))


@case
def along_symbolic_axis(_):
    check_lengths(lambda g, x: g.CumSum(x, 1), lambda x: x.cumsum(1))
    check_lengths(lambda g, x: g.ArgMax(x, axis=1, keepdims=0), lambda x: x.argmax(1))
    check_lengths(lambda g, x: g.Trilu(x, 1), lambda x: np.triu(x, 1))
    check_lengths(lambda g, x: g.Tile(x, [2, 3]), lambda x: np.tile(x, [2, 3]))
    check_lengths(lambda g, x: g.Resize(x, None, [1.0, 3.0]), lambda x: x.repeat(3, 1))


@case
def float_range_of_a_size(_):
    def build(g, x):
        return g.Range(1.0, g.Cast(g.Size(x), to=TensorProto.FLOAT), 3.0)

    check_lengths(build, lambda x: np.arange(1, x.size, 3, np.float32))


@case
def expand_goes_both_ways(g):
    y = g.Expand(g.input("x", ["m"]), g.Shape(g.input("other", ["n"])))
    for m, n in [(1, 3), (3, 1)]:
        g.expect(y, np.broadcast_to(random(m), 3), x=random(m), other=random(n))


@case
def grouped_conv_transpose(g):
    x, weight = random(1, 4, 5), random(4, 3, 3)
    expected = np.zeros((1, 6, 11), np.float32)
    for channel, output, position in np.ndindex(4, 3, 5):
        window = expected[0, channel // 2 * 3 + output, 2 * position : 2 * position + 3]
        window += x[0, channel, position] * weight[channel, output]
    y = g.ConvTranspose(g.input("x", [1, 4, "width"]), weight, group=2, strides=[2], pads=[1, 0])
    g.expect(y, expected[..., 1:], x=x)


@case
def old_softmax_flattens(g):
    g.opset = 11
    x = random(2, 3, 4)
    expected = np.exp(x) / np.exp(x).sum((1, 2), keepdims=True)
    g.expect(g.Softmax(g.input("x", x.shape)), expected, x=x)


@case
def exact_integer_power(g):
    base, exponent = np.array([3, -1, -1, 2, 0, 2]), np.array([39, 101, -2, -1, 0, 62])
    y = g.Pow(g.input("x", [6], np.int64), g.input("n", [6], np.int64))
    g.expect(y, np.array([3**39, -1, 1, 0, 1, 2**62]), x=base, n=exponent)


@case
def integer_matmul(g):
    x, weight = np.arange(12).reshape(2, 2, 3) << 30, np.arange(6).reshape(3, 2) - 2
    g.expect(g.MatMul(g.input("x", x.shape, np.int64), weight), x @ weight, x=x)


@case
def matmul_with_computed_zero_point(g):
    x, zero = np.array([[0, 255, 7], [200, 1, 2]], np.uint8), np.array([200, 3], np.uint8)
    weight = np.array([[-128, 127], [5, -6], [7, 8]], np.int8)
    inputs = g.input("x", ["rows", 3], np.uint8), weight, g.input("zero", ["rows"], np.uint8)
    expected = (x.astype(np.int32) - zero[:, None]) @ (weight.astype(np.int32) - [1, -2])
    y = g.MatMulInteger(*inputs, np.array([1, -2], np.int8))
    g.expect(y, expected.astype(np.int32), x=x, zero=zero)


@case
def padded_conv_with_computed_zero_point(g):
    x, zero = np.array([[[10, 20, 30]]], np.uint8), np.array(10, np.uint8)
    inputs = g.input("x", x.shape, np.uint8), np.array([[[1, 2, 3]]], np.int8)
    y = g.ConvInteger(*inputs, g.input("zero", [], np.uint8), pads=[1, 1])
    g.expect(y, np.array([[[30, 80, 50]]], np.int32), x=x, zero=zero)


@case
def dequantize_with_computed_scale(g):
    codes, scale, zero = g.DynamicQuantizeLinear(g.input("x", [3]), outputs=["q", "s", "z"])
    y = g.DequantizeLinear(codes, scale, zero)
    for x, expected in [([-110, 0.9, 400], [-110, 0, 400]), ([0, 0, 0], [0, 0, 0])]:
        g.expect(y, np.float32(expected), x=np.float32(x))
