# RUN: env PYTHONPATH=%S/Inputs %python %s %t
"""Results that ONNX's node tests do not cover: symbolic sizes, integers and corners."""

import math
from fractions import Fraction

import numpy as np
from models import FOLDER, MODEL, Graph, case, qopt, random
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


@case
def activations_keep_small_results(_):
    x = np.float32([-80, -30, -17, -12, -3, -0.4, -1e-4, -1e-9, -1e-30, 0, 1e-9, 2, 100])
    exact = np.float64(x)
    softplus = np.logaddexp(0, exact)
    for name, attributes, expected in [
        ("Softplus", {}, softplus),
        ("Mish", {}, exact * np.tanh(softplus)),
        ("Elu", {}, np.where(x < 0, np.expm1(exact), x)),
        ("Celu", {"alpha": 2.0}, np.where(x < 0, 2 * np.expm1(exact / 2), x)),
        ("Selu", {}, 1.050701 * np.where(x < 0, 1.6732632 * np.expm1(exact), x)),
    ]:
        g = Graph()
        g.opset = 18
        y = getattr(g, name)(g.input("x", x.shape), **attributes)
        g.expect(y, np.float32(expected), tolerances={"rtol": 5e-7}, x=x)


@case
def whole_powers_survive_a_cast(g):
    x, e = np.float32([169, 2, 1369]), np.float32([0.5, 15, 0.5])
    y = g.Cast(g.Pow(g.input("x", [3]), g.input("e", [3])), to=TensorProto.INT64)
    g.expect(y, np.int64([13, 32768, 37]), x=x, e=e)


@case
def nearest_takes_the_scale_that_was_meant(_):
    x, half = np.arange(1260, dtype=np.float32), Fraction(1, 2)
    for coordinates, rounding, find in [
        ("asymmetric", "floor", lambda i, scale: math.floor(i / scale)),
        ("asymmetric", "ceil", lambda i, scale: math.ceil(i / scale)),
        ("half_pixel", "round_prefer_floor", lambda i, scale: math.ceil((i + half) / scale - 1)),
        ("half_pixel", "round_prefer_ceil", lambda i, scale: math.floor((i + half) / scale)),
    ]:
        for scale in map(Fraction, ["1/3", "2/3", "7/10", "1/6", "11/10", "4/3"]):
            g = Graph()
            modes = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
            y = g.Resize(g.input("x", x.shape), None, [float(scale)], **modes)
            places = [find(i, scale) for i in range(int(x.size * scale))]
            g.expect(y, x.take(places, mode="clip"), x=x)


@case
def a_crop_that_ends_with_the_input_is_inside(g):
    x = np.arange(101, dtype=np.float32)
    modes = {"coordinate_transformation_mode": "tf_crop_and_resize", "nearest_mode": "floor"}
    y = g.Resize(g.input("x", x.shape), [0.7, 1.0], None, [31], extrapolation_value=-1.0, **modes)
    g.expect(y, x[70:], x=x)


def count_elements(g, x):
    return g.Mul(g.size(x, 0), g.size(x, 1))


@case
def one_input_may_use_a_name_for_two_sizes(g):
    g.expect(count_elements(g, g.input("x", ["size", "size"])), np.int64([32]), x=random(4, 8))


@case
def a_placeholder_ties_no_inputs_together(_):
    for name in "-1", "dynamic", "None", "unk":
        g = Graph()
        counts = [count_elements(g, g.input(each, [name, name])) for each in "xy"]
        g.expect(g.Concat(*counts, axis=0), np.int64([6, 10]), x=random(2, 3), y=random(2, 5))


@case
def a_name_that_is_relied_on_is_checked(g):
    g.input("x", [2, "length"])
    count = count_elements(g, g.input("y", [2, "length"]))
    g.expect(count, np.int64([6]), x=random(2, 3), y=random(2, 3))
    stored, library, data = (FOLDER / name for name in ("m.mlir", "libm.so", "unequal.npz"))
    qopt("import", MODEL, "-o", stored)
    qopt("compile", MODEL, "-o", library)
    np.savez(data, x=random(2, 3), y=random(2, 5))
    saying = "axis 1 of input 'x' and axis 1 of input 'y' are both named 'length'"
    for model in MODEL, stored, library:
        assert saying in qopt("run", model, "--data", data, "-o", FOLDER / "y.npz", status=1)
    pins = "--shape", "x=2x3", "--shape", "y=2x5"
    assert saying in qopt("import", MODEL, *pins, "-o", stored, status=1)


@case
def a_name_that_nothing_relies_on_is_not_checked(g):
    x, y = random(2, 3), random(2, 1)
    g.expect(g.Add(g.input("x", [2, "n"]), g.input("y", [2, "n"])), x + y, x=x, y=y)


@case
def attention_mask_with_one_column(_):
    x = random(1, 2, 3, 4)
    weights = np.exp(x @ x.swapaxes(2, 3) / 2)
    unmasked = weights / weights.sum(3, keepdims=True) @ x
    # Opset 24 pads a short mask, so that only the first key is seen.
    for opset, expected in [(23, unmasked), (24, x[:, :, [0, 0, 0]])]:
        for mask in np.zeros((3, 1), np.float32), np.ones((1, 1, 1, 1), bool):
            g = Graph()
            g.opset = opset
            g.expect(g.Attention(*[g.input("x", x.shape)] * 3, mask), expected, x=x)
