# RUN: %python %s %t
# Each TOSA op computes what the specification says, restated in NumPy.
import math
import re

import harness as h
import numpy as np
from graph import Graph, Value, arrays, convolve, windows


class Tosa(Graph):
    def constant(self, array):
        return self.op('"tosa.const"', [], array, f"() <{{values = {h.dense(array)}}}>")

    def shape(self, *sizes):
        value = Value(f"%shape{len(self.lines)}", f"!tosa.shape<{len(sizes)}>", np.int64(sizes))
        values = f"dense<{list(sizes)}> : tensor<{len(sizes)}xindex>"
        self.lines.append(
            f"{value.name} = tosa.const_shape {{values = {values}}} : () -> {value.type}"
        )
        return value

    def zero(self, dtype=np.float32):
        return self.constant(np.zeros(1, dtype))

    def convolution(self, name, x, weight, bias, expected, **window):
        operands = [x, self.constant(weight), self.constant(bias), self.zero(), self.zero()]
        return self.op(name, operands, expected + bias, f"{{acc_type = f32, {arrays(**window)}}}")


@h.case
def convolutions():
    g = Tosa()
    x, volume = g.input(h.normal(2, 8, 7, 3)), g.input(h.normal(1, 3, 4, 5, 2))
    window = {"stride": (2, 1), "dilation": (1, 2), "pad": (1, 0, 2, 3)}
    geometry = (2, 1), (1, 2), (1, 2, 0, 3)
    full, depthwise, deep = h.normal(5, 3, 2, 3), h.normal(3, 2, 3, 2), h.normal(3, 2, 2, 2, 2)
    taps = windows(x.array, (3, 2), *geometry)
    by_channel = np.einsum("nyxchw,hwcm->nyxcm", taps, depthwise).reshape(2, 4, 10, 6)
    dense = convolve(x.array, full, *geometry)
    g.check(
        g.convolution("tosa.conv2d", x, full, h.normal(5), dense, **window),
        g.convolution("tosa.conv2d", x, full, h.normal(1), dense, **window),
        g.convolution("tosa.depthwise_conv2d", x, depthwise, h.normal(6), by_channel, **window),
        g.convolution(
            "tosa.conv3d",
            volume,
            deep,
            h.normal(3),
            convolve(volume.array, deep, (1, 1, 1), (1, 1, 1), (1, 0, 2, 0, 1, 0)),
            stride=(1, 1, 1),
            dilation=(1, 1, 1),
            pad=(1, 0, 0, 1, 2, 0),
        ),
    )


@h.case
def transposed_convolution():
    g = Tosa()
    x, weight = g.input(h.normal(1, 3, 4, 2)), h.normal(3, 3, 2, 2)
    spread = np.zeros((1, 7, 11, 3))
    for row, column in np.ndindex(3, 2):
        spread[:, row : row + 5 : 2, column : column + 10 : 3] += x.array @ weight[:, row, column].T
    expected = np.pad(spread[:, 1:], [(0, 0), (0, 1), (2, 0), (0, 0)])
    window = {"stride": (2, 3), "out_pad": (-1, 1, 2, 0)}
    g.check(g.convolution("tosa.transpose_conv2d", x, weight, h.normal(3), expected, **window))


@h.case
def batched_matmul():
    g = Tosa()
    a, b = g.input(h.normal(2, 3, 5)), g.input(h.normal(2, 5, 4))
    g.check(g.op("tosa.matmul", [a, b, g.zero(), g.zero()], a.array @ b.array))


@h.case
def pools_ignore_padding():
    g = Tosa()
    x = g.input(h.normal(1, 6, 5, 3) - 3)
    taps = windows(x.array, (3, 2), (2, 1), (1, 1), (1, 0, 0, 1), np.nan)
    window = arrays(kernel=(3, 2), stride=(2, 1), pad=(1, 0, 0, 1))
    zeros = [g.zero(), g.zero()]
    g.check(
        g.op("tosa.max_pool2d", [x], np.nanmax(taps, (4, 5)), f"{{{window}}}"),
        g.op(
            "tosa.avg_pool2d",
            [x, *zeros],
            np.nanmean(taps, (4, 5)),
            f"{{acc_type = f32, {window}}}",
        ),
    )


@h.case
def reductions():
    g = Tosa()
    x = g.input(h.normal(3, 4, 5))
    results = []
    for axis, name in enumerate(["sum", "max", "min"]):
        expected = getattr(np, name)(x.array, axis, keepdims=True)
        results.append(g.op(f"tosa.reduce_{name}", [x], expected, f"{{axis = {axis} : i32}}"))
    g.check(*results)


@h.case
def movement():
    g = Tosa()
    a = h.normal(2, 3, 4)
    x, table = g.input(a), g.input(h.normal(1, 5, 2))
    indices = g.input(np.int32([[4, 0, 4]]))
    padded = np.pad(a, [(0, 1), (2, 0), (1, 3)], constant_values=1.5)
    led = np.int32([[-7, 4, 0, 4]])
    g.check(
        g.op("tosa.identity", [x], a),
        g.op("tosa.reshape", [x, g.shape(4, -1)], a.reshape(4, 6)),
        g.op("tosa.transpose", [x], a.transpose(2, 0, 1), "{perms = array<i32: 2, 0, 1>}"),
        g.op("tosa.concat", [x, x], np.concatenate([a, a], 1), "{axis = 1 : i32}"),
        g.op("tosa.pad", [x, g.shape(0, 1, 2, 0, 1, 3), g.constant(np.float32([1.5]))], padded),
        g.op("tosa.pad", [indices, g.shape(0, 0, 1, 0), g.constant(np.int32([-7]))], led),
        g.op("tosa.slice", [x, g.shape(0, 1, 1), g.shape(2, 2, 2)], a[:, 1:, 1:3]),
        g.op("tosa.reverse", [x], a[:, ::-1], "{axis = 1 : i32}"),
        g.op("tosa.tile", [x, g.shape(2, 1, 3)], np.tile(a, (2, 1, 3))),
        g.op("tosa.gather", [table, indices], table.array[:, [4, 0, 4]]),
        tolerance=0,
    )


@h.case
def functions_of_one_float():
    g = Tosa()
    x, positive = g.input(3 * h.normal(19)), g.input(np.abs(h.normal(19)) + 0.1)
    anywhere = {
        name: getattr(np, name) for name in ("abs", "exp", "tanh", "sin", "cos", "floor", "ceil")
    }
    anywhere |= {"erf": np.vectorize(math.erf), "sigmoid": lambda x: 1 / (1 + np.exp(-x))}
    above_zero = {"log": np.log, "reciprocal": np.reciprocal, "rsqrt": lambda x: x**-0.5}
    bounds = "{min_val = -1.0 : f32, max_val = 2.0 : f32}"
    g.check(
        *(g.op(f"tosa.{name}", [x], f(x.array)) for name, f in anywhere.items()),
        *(g.op(f"tosa.{name}", [positive], f(positive.array)) for name, f in above_zero.items()),
        g.op("tosa.negate", [x, g.zero(), g.zero()], -x.array),
        g.op("tosa.clamp", [x], np.clip(x.array, -1, 2), bounds),
    )


@h.case
def functions_of_two_floats():
    g = Tosa()
    x, y = g.input(np.float32([[1], [2], [3.5]])), g.input(np.float32([[-1, 2, 0.5, 4]]))
    names = "add", "maximum", "minimum", "equal", "greater", "greater_equal"
    functions = {name: getattr(np, name) for name in names} | {"sub": np.subtract, "pow": np.power}
    g.check(
        *(g.op(f"tosa.{name}", [x, y], f(x.array, y.array)) for name, f in functions.items()),
        g.op("tosa.mul", [x, y, g.zero(np.int8)], x.array * y.array),
    )


@h.case
def logic():
    g = Tosa()
    p, q = g.input(np.bool_([0, 0, 1, 1])), g.input(np.bool_([0, 1, 0, 1]))
    x, y = g.input(h.normal(4)), g.input(h.normal(1))
    names = "logical_and", "logical_or", "logical_xor"
    g.check(
        *(g.op(f"tosa.{name}", [p, q], getattr(np, name)(p.array, q.array)) for name in names),
        g.op("tosa.logical_not", [p], ~p.array),
        g.op("tosa.select", [p, x, y], np.where(p.array, x.array, y.array)),
    )


@h.case
def casts_round_to_even_and_saturate():
    g = Tosa()
    x, n = g.input(np.float32([0, 0.5, 1.5, -2.7, 300, -300])), g.input(np.int32([-7, 7, 0]))
    g.check(
        g.op("tosa.cast", [x], np.int32([0, 0, 2, -3, 300, -300])),
        g.op("tosa.cast", [x], np.int8([0, 0, 2, -3, 127, -128])),
        g.op("tosa.cast", [n], np.float32([-7, 7, 0])),
        g.op("tosa.cast", [n], np.bool_([1, 1, 0])),
    )


@h.case
def integers():
    g = Tosa()
    n, small = g.input(np.int32([-7, 7, 0])), g.input(np.int8([-100, 3, 100]))
    bounds = "{min_val = -5 : i8, max_val = 50 : i8}"
    g.check(
        g.op("tosa.intdiv", [n, g.constant(np.int32([2]))], np.int32([-3, 3, 0])),
        g.op("tosa.clamp", [small], np.int8([-5, 3, 50]), bounds),
    )


@h.case
def product_of_bytes_is_wide():
    g = Tosa()
    x = g.input(np.int8([-100, 3, 100]))
    g.check(g.op("tosa.mul", [x, x, g.zero(np.int8)], np.int32([10000, 9, 10000])))


@h.case
def unsupported_op_is_named():
    g = Tosa()
    y = g.op("tosa.abs", [g.input(np.float32([1]))], np.float32([1]))
    g.lines[-1] = re.sub(r"tosa.abs (\S+)", r'"npu.abs"(\1)', g.lines[-1])
    g.lines[-1] += ' loc("head/count")'
    h.fails("compile", h.model_file(g.text(y)), "-o", "libx.so", saying=["npu.abs", "head/count"])


h.main()
