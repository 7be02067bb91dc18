# RUN: %python %s %t
# Rewritten graphs still compute what NumPy does. `run` prepares a model first.
import harness as h
import numpy as np
from graph import Graph

TO_FIRST, TO_LAST = (0, 3, 1, 2), (0, 2, 3, 1)
LOWEST = float(np.finfo(np.float32).min)


def conv(g, x, outputs, **window):
    weight = g.constant(h.normal(outputs, 3, 3, x.array.shape[-1]))
    return g.conv(x, weight, g.constant(h.normal(outputs)), **window)


def affine_chain(g, x, channels):
    for function in ("sub", "div", "mul", "add"):
        x = g.elementwise(function, x, h.normal(*channels) + 4)
    return g.elementwise("batch_norm", x, h.normal(*channels), h.normal(*channels))


@h.case
def scales_and_shifts():
    g = Graph()
    x = g.input(h.normal(2, 4, 5, 3))
    linear = g.matmul(x, g.constant(h.normal(3, 6)))
    g.check(
        affine_chain(g, conv(g, x, 4), [4]),
        affine_chain(g, linear, [6]),
        affine_chain(g, x, [1, 1, 1, 3]),
        g.elementwise("sub", h.normal(4), conv(g, x, 4)),
        g.elementwise("div", 3, g.elementwise("add", conv(g, x, 4), 100)),
    )


@h.case
def channels_first_block():
    g = Graph()
    x = g.input(h.normal(2, 3, 5, 6))
    padded = g.pad(x, (0, 0, 1, 2), (0, 0, 1, 0))
    y = g.transpose(conv(g, g.transpose(padded, *TO_LAST), 3), *TO_FIRST)
    y = g.elementwise("relu", g.elementwise("add", affine_chain(g, y, [3, 1, 1]), x))
    joined = g.pad(g.concat(1, y, y), (0, 1, 2, 3), (1, 0, 0, 2), 0.5)
    g.check(joined, g.reduce("mean", y, 2, 3), g.reduce("max", y, 1, 2), g.reduce("sum", y, 1))


@h.case
def transposed_operands_that_broadcast():
    g = Graph()
    x = g.transpose(g.input(h.normal(2, 3, 4)), 2, 0, 1)
    others = [
        g.input(h.normal(*shape)) for shape in [(3,), (2, 1), (2, 3), (4, 1, 1), (5, 4, 2, 3)]
    ]
    others += [g.constant(h.normal(2, 3)), g.transpose(g.input(h.normal(1, 3, 4)), 2, 0, 1)]
    g.check(*(g.elementwise("sub", other, x) for other in others))


@h.case
def padding():
    g = Graph()
    x = g.input(h.normal(1, 4, 5, 2) - 3)
    amounts = (0, 1, 0, 0), (0, 1, 2, 0)
    g.check(
        conv(g, g.pad(x, *amounts), 3, strides=(2, 1), padding=(0, 1, 1, 0)),
        conv(g, g.pad(x, *amounts, 1.0), 3),
        g.pool("max", g.pad(x, *amounts, LOWEST), (3, 3)),
        g.pool("max", g.pad(x, *amounts), (3, 3)),
        g.pool("mean", g.pad(x, *amounts), (3, 3)),
    )


@h.case
def max_pool_window_that_holds_only_padding():
    g = Graph()
    padded = g.pad(g.input(h.normal(1, 2, 2, 1)), (0, 2, 0, 0), (0, 0, 0, 0), LOWEST)
    y = g.pool("max", padded, (2, 2))
    h.assert_same(g.run(y), y.array)


@h.case
def padding_before_a_convolution_that_crops():
    g = Graph()
    x = g.input(h.normal(1, 4, 1))
    padded = g.pad(x, (0, 2, 0), (0, 0, 0))
    window = "{strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: -1, -1>}"
    weight = g.constant(np.float32([[[2]]]))
    g.check(g.op("qopt.conv", [padded, weight], 2 * padded.array[:, 1:-1], window))


@h.case
def reductions():
    g = Graph()
    x = g.input(h.normal(2, 3, 4, 5))
    g.check(
        g.reduce("sum", g.reduce("sum", x, 1), 2),
        g.reduce("max", g.reduce("max", x, 2, 3), 1),
        g.elementwise("div", g.reduce("sum", x, 1, 2), 12),
        g.elementwise("mul", 0.25, g.pool("sum", x, (2, 2))),
        g.elementwise("div", g.pool("sum", x, (2, 2), padding=(1, 1, 1, 1)), 4),
        g.pool("mean", x, (3, 4)),
    )


@h.case
def softmax_along_each_axis():
    g = Graph()
    x = g.input(h.normal(2, 3, 4))
    results = []
    for axis in range(3):
        powers = g.elementwise("exp", g.elementwise("sub", x, g.reduce("max", x, axis)))
        results.append(g.elementwise("div", powers, g.reduce("sum", powers, axis)))
    g.check(*results)


@h.case
def layer_norm():
    g = Graph()
    x = g.input(h.normal(2, 3, 7))
    centered = g.elementwise("sub", x, g.reduce("mean", x, 2))
    variance = g.reduce("mean", g.elementwise("pow", centered, 2), 2)
    deviation = g.elementwise("sqrt", g.elementwise("add", variance, 0.125))
    g.check(g.elementwise("div", centered, deviation), g.elementwise("pow", x, 3))


@h.case
def reshapes_around_contractions():
    g = Graph()
    x = g.input(h.normal(1, 4, 5, 6))
    linear = g.reshape(g.matmul(g.reshape(x, 20, 6), g.constant(h.normal(6, 3))), 4, 5, 3)
    g.check(
        g.elementwise("add", linear, h.normal(3)),
        g.elementwise("add", g.reshape(conv(g, x, 4), 6, 4), h.normal(1, 4)),
        g.elementwise("add", g.reshape(conv(g, x, 4), 4, 6), h.normal(6)),
        g.matmul(x, g.constant(h.normal(1, 1, 6, 2))),
    )


@h.case
def moved_weights_keep_their_scales():
    g = Graph()
    codes = g.constant(np.arange(-12, 12, dtype=np.int8).reshape(2, 3, 4))
    weight = g.dequantize(codes, [0.5, 2, 8], [1, 0, -1], axis=1)
    shapes = [(2, 12), (6, 4), (24,), (2, 1, 3, 4), (2, 6, 2), (2, 4, 3)]
    moved = [g.transpose(weight, 1, 2, 0), *(g.reshape(weight, *shape) for shape in shapes)]
    zero = g.input(np.float32(0))
    g.check(*(g.elementwise("add", each, zero) for each in moved), tolerance=0)


h.main()
