# RUN: %python %s %t
# Inputs on which int8 arithmetic is easy to get wrong, each with its right
# result, on the interpreter and on every target that this CPU runs.
import harness as h
import numpy as np
from graph import Graph, code_type


def run(g, *results):
    return g.run(*results, targets=h.native_targets())


def run_quantized(g, result, calibration):
    model = h.quantize(g.text(result), calibration, "--strict")
    return h.run_exactly(model, g.data(), targets=h.native_targets())


def count_integer_contractions(g, result):
    return h.opt(g.text(result), "--qopt-fuse").count(": (i32) -> f32")


def dot(g, activations, weights, scale=1):
    x = g.dequantize(g.input(np.uint8([activations])), 1)
    return g.matmul(
        x, g.dequantize(g.constant(np.int8(weights).reshape(len(activations), -1)), scale)
    )


@h.case
def full_range_products_do_not_saturate():
    g = Graph()
    y = dot(g, [255] * 64, [127, -128] * 64)
    assert count_integer_contractions(g, y) == 1
    h.assert_same(run(g, y), np.float32([[2_072_640, -2_088_960]]))


@h.case
def tiny_weights_keep_a_large_bias():
    g = Graph()
    x = g.input(np.float32([[0, 127.5, 3, 64]]))
    y = g.matmul(x, g.constant(1e-7 * h.normal(4, 2)), g.constant(np.float32([5, -4.5])))
    # One step of an output range of 9.5.
    np.testing.assert_allclose(run_quantized(g, y, g.data()), [[5, -4.5]], atol=9.5 / 255)


@h.case
def deepest_sum_that_fits_is_exact():
    g, depth = Graph(), (2**31 - 1) // (255 * 128)
    y = dot(g, [255] * depth, [-128] * depth)
    assert count_integer_contractions(g, y) == 1
    h.assert_same(run(g, y), np.float32([[-255 * 128 * depth]]))


@h.case
def sum_that_could_overflow_runs_in_float_and_says_why():
    g, depth = Graph(), 70_000
    y = dot(g, [255] * depth, [-128] * depth)
    # Each float32 addition loses at most one part in 2^24 of the total.
    np.testing.assert_allclose(run(g, y), [[-255 * 128 * depth]], rtol=depth * 2**-24)
    assert "could overflow" in h.qopt(h.model_file(g.text(y)), "--qopt-fuse").stderr


@h.case
def strict_refuses_a_sum_that_could_overflow():
    g = Graph()
    y = g.matmul(g.input(np.ones((1, 70_000), np.float32)), g.constant(h.normal(70_000, 1)))
    model, data = h.model_file(g.text(y)), h.data_file(g.data())
    h.fails("quantize", model, "--data", data, "-o", "q.mlir", "--strict", saying="overflow")


@h.case
def all_zero_weight_channel_gives_its_bias():
    g = Graph()
    weight = h.normal(4, 2) * np.float32([1, 0])
    y = g.matmul(g.input(h.normal(8, 4)), g.constant(weight), g.constant(np.float32([0, 0.3])))
    step = np.ptp(y.array) / 255
    np.testing.assert_allclose(run_quantized(g, y, g.data())[:, 1], 0.3, atol=step)


def check_padding_is_real_zero(separate_pad):
    g = Graph()
    x = g.round_trip(g.input(np.zeros((1, 4, 5, 3), np.float32)), 0.1, 77)
    results = []
    for shape in [(3, 3, 3, 3), (3, 3, 3, 1)]:
        weight = g.dequantize(g.constant(h.generator().integers(1, 128, shape, np.int8)), 0.02)
        bias = g.constant(np.float32([0.25, -1, 3]))
        if separate_pad:
            padded = g.round_trip(g.pad(x, (0, 1, 1, 0), (0, 1, 1, 0)), 0.1, 77)
            results.append(g.conv(padded, weight, bias))
        else:
            results.append(g.conv(x, weight, bias, padding=(1, 1, 1, 1)))
    h.assert_same(run(g, *results), [np.tile(bias.array, (1, 4, 5, 1))] * 2)


@h.case
def padding_of_a_convolution_is_real_zero():
    check_padding_is_real_zero(separate_pad=False)


@h.case
def padding_op_is_real_zero():
    check_padding_is_real_zero(separate_pad=True)


@h.case
def quantize_rounds_to_even_and_saturates():
    g = Graph()
    x = g.input(np.float32([0.5, 1.5, 2.5, -0.5, -1.5, np.inf, -np.inf, 3e9, -3e9, np.nan]))
    expected = {
        "u8": np.uint8([0, 2, 2, 0, 0, 255, 0, 255, 0, 0]),
        "i8": np.int8([0, 2, 2, 0, -2, 127, -128, 127, -128, -128]),
        "i8<-127:127>": np.int8([0, 2, 2, 0, -2, 127, -127, 127, -127, -127]),
    }
    results = [
        g.cast("qopt.quantize", x, codes, element=code_type(storage, 1))
        for storage, codes in expected.items()
    ]
    h.assert_same(run(g, *results), list(expected.values()))


@h.case
def quantize_multiplies_unless_told_to_divide():
    g, scale = Graph(), np.float32(0.3)
    x = g.input((np.arange(255, dtype=np.float32) + np.float32(0.5)) * scale)
    multiplied = np.rint(x.array * (np.float32(1) / scale)).astype(np.uint8)
    divided = np.rint(x.array / scale).astype(np.uint8)
    assert (multiplied != divided).any()
    g.check(
        g.cast("qopt.quantize", x, multiplied, element=code_type("u8", scale)),
        g.cast("qopt.quantize divide", x, divided, element=code_type("u8", scale)),
    )


@h.case
def requantizing_rounds_once():
    # 7984 * 0.00144027039 is 11.4991; rounding in two steps gives 12.
    g = Graph()
    y = g.round_trip(dot(g, [250, 234], [31, 1], scale=0.00144027039), 1)
    assert count_integer_contractions(g, y) == 1
    h.assert_same(run(g, y), np.float32([[11]]))


@h.case
def unsigned_zero_point_is_not_sign_extended():
    g = Graph()
    x = g.dequantize(g.input(np.uint8([[200, 201, 0]])), 0.5, 200)
    y = g.matmul(x, g.dequantize(g.constant(np.eye(3, dtype=np.uint8) + 200), 1, 200))
    h.assert_same(run(g, x, y), [np.float32([[0, 0.5, -100]])] * 2)


@h.case
def relu_stays_before_a_signed_output():
    g = Graph()
    x = g.dequantize(g.input(np.uint8([3]).reshape(1, 1, 1, 1)), 1)
    weight = g.dequantize(g.constant(np.int8([-1, 1]).reshape(2, 1, 1, 1)), 1)
    y = g.round_trip(g.elementwise("relu", g.conv(x, weight)), 1, storage="i8")
    h.assert_same(run(g, y).ravel(), np.float32([0, 3]))


@h.case
def sign_survives_a_moved_dequantize():
    g = Graph()
    y = g.reshape(g.dequantize(g.input(np.int8([[-30]])), 0.01), 1)
    h.assert_same(run(g, y), np.float32([-30]) * np.float32(0.01))


h.main()
