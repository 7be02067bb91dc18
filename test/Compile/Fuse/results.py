# RUN: %python %s %t
# A fused op is within one code of its Q/DQ form, evaluated literally by NumPy.
import harness as h
import numpy as np
from graph import Graph, code_type


def codes(g, *shape, scale=0.02, zero_point=120, dtype=np.uint8):
    limits = np.iinfo(dtype)
    integers = h.generator().integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return g.dequantize(g.input(integers), scale, zero_point)


def weight(g, *shape, axis=0):
    stored = g.constant(h.generator().integers(-127, 128, shape, np.int8))
    return g.dequantize(stored, h.generator().uniform(0.001, 0.003, shape[axis]), axis=axis)


def conv(g, x, outputs=5, **window):
    filters = weight(g, outputs, 3, 3, x.array.shape[-1])
    return g.conv(x, filters, g.constant(h.normal(outputs)), padding=(1, 1, 1, 1), **window)


def check(g, *values):
    results = [g.quantize(value, 0.03, 100) for value in values]
    found = g.run(*results)
    for number, array in enumerate(found if len(results) > 1 else [found]):
        error = np.abs(array.astype(int) - results[number].array)
        assert np.ptp(array) > 10, f"result {number} hardly varies"
        # Only a value within float rounding of a tie may differ.
        assert error.max() <= 1 and error.mean() < 0.2, f"result {number} is off by {error.max()}"


@h.case
def convolution_epilogues():
    g = Graph()
    x = codes(g, 1, 4, 5, 3)
    addends = [codes(g, 1, 4, 5, 5), g.input(h.normal(1, 4, 5, 5)), codes(g, 5), codes(g, 4, 1, 1)]
    check(
        g,
        conv(g, x, strides=(2, 1), dilations=(1, 2)),
        g.elementwise("relu", conv(g, x)),
        g.elementwise("clamp", conv(g, x), -0.5, 1),
        g.elementwise("tanh", conv(g, x)),
        *(g.elementwise("relu", g.elementwise("add", each, conv(g, x))) for each in addends),
    )


@h.case
def addend_that_is_larger_than_the_convolution():
    g = Graph()
    check(g, g.elementwise("add", conv(g, codes(g, 1, 4, 5, 3)), codes(g, 2, 4, 5, 5)))


@h.case
def convolution_added_to_itself_and_to_another():
    g = Graph()
    x = codes(g, 1, 4, 5, 3)
    y = conv(g, x)
    check(g, g.elementwise("add", y, y), g.elementwise("add", conv(g, x), conv(g, x)))


@h.case
def second_user_sees_the_value_before_the_relu():
    g = Graph()
    y = conv(g, codes(g, 1, 4, 5, 3))
    check(g, g.elementwise("relu", y), y)


@h.case
def depthwise_and_grouped():
    g = Graph()
    x = codes(g, 1, 5, 5, 6, zero_point=-3, dtype=np.int8)
    check(
        g, *(g.conv(x, weight(g, *shape)) for shape in [(6, 3, 3, 1), (12, 3, 3, 1), (4, 2, 2, 3)])
    )


@h.case
def matmuls():
    g = Graph()
    x = codes(g, 2, 5, 9)
    check(
        g,
        g.matmul(x, weight(g, 9, 7, axis=1), g.input(h.normal(7))),
        g.matmul(x, codes(g, 2, 9, 4, scale=0.003, zero_point=131)),
        g.matmul(x, weight(g, 9, 7, axis=0)),
        g.matmul(x, g.constant(h.normal(9, 7) / 4)),
    )


@h.case
def elementwise_ops():
    g = Graph()
    a, b = codes(g, 4, 9), codes(g, 9, scale=0.01, zero_point=5, dtype=np.int8)
    check(g, g.elementwise("relu", g.elementwise("add", a, b)), g.elementwise("mul", a, b), a)


@h.case
def pools():
    g = Graph()
    x = codes(g, 1, 5, 6, 9)
    window = {"window": (3, 3), "strides": (2, 1), "padding": (1, 1, 0, 1)}
    check(
        g,
        g.pool("max", x, **window),
        g.pool("mean", x, **window),
        g.reduce("mean", x, 1),
        g.reduce("sum", x, 2),
    )


@h.case
def movement():
    g = Graph()
    a, b = codes(g, 3, 4), codes(g, 3, 5, scale=0.005, zero_point=9)
    check(g, g.concat(1, a, b), g.pad(a, (1, 0), (0, 2), 0.7), g.transpose(b, 1, 0))


@h.case
def padding_value_is_not_rounded_to_the_inputs_grid():
    g = Graph()
    x = codes(g, 3, scale=0.01, zero_point=0)
    g.check(g.pad(x, (1,), (0,), -5.0), g.pad(x, (1,), (0,), 0.123), tolerance=0)


@h.case
def upstream_casts_round_and_saturate():
    g = Graph()
    x = g.input(np.float32([0.5, 1.7, 300]))
    rounded = g.cast("quant.qcast", x, x.array, element=code_type("u8", 1))
    g.check(g.cast("quant.dcast", rounded, np.float32([0, 2, 255])), tolerance=0)


@h.case
def rows_of_a_table():
    g = Graph()
    table, indices = weight(g, 6, 4), g.input(np.int64([5, 0, -2]))
    g.check(
        g.op("qopt.gather", [table, indices], table.array[indices.array], "axis 0"), tolerance=0
    )


h.main()
