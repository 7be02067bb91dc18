# RUN: %python %s %t
"""16-bit activations: exact sums against NumPy's, and recipes that ask for them."""

import json
import re
from pathlib import Path

import harness as h
import numpy as np
from graph import Graph, convolve


def draw(dtype, *shape):
    """Mostly near the top of the type, so that sums pass 32 bits."""
    limits = np.iinfo(dtype)
    return h.generator().integers(limits.min // 8, limits.max, shape, dtype, endpoint=True)


def recipe(activations):
    path = h.fresh_path(".yaml")
    path.write_text(f"version: 1\nactivations: {activations}\n")
    return path


def network():
    """A float model whose weights round without error, and its samples."""
    g = Graph()

    def weight(*shape, axis):
        codes = h.generator().integers(-127, 128, shape).astype(np.float32)
        np.moveaxis(codes, axis, 0)[(slice(None), *[0] * (len(shape) - 1))] = 127
        return g.constant(codes / 512)

    x = g.input(h.normal(1, 8, 8, 8))
    first = g.conv(x, weight(8, 3, 3, 8, axis=0), padding=(1,) * 4)
    joined = g.concat(3, g.elementwise("add", first, x), x)
    pooled = g.pool("max", g.pad(joined, (0, 1, 1, 0), (0, 1, 1, 0)), (2, 2), (2, 2))
    rows = g.reshape(g.transpose(g.pool("mean", pooled, (2, 2)), 0, 2, 1, 3), 1, 256)
    return g.text(g.matmul(rows, weight(256, 5, axis=1))), h.normal(16, 8, 8, 8)


def find_sums(model):
    """The element type of the input of each fused convolution and matmul."""
    text = h.opt(model, "--qopt-fuse")
    return re.findall(r"qopt\.(?:conv|matmul) .*?} : \(tensor<([^>]*)", text, re.S)


@h.case
def the_sum_is_exact_and_rounded_once():
    g = Graph()

    def steps(array, zero_point, make):
        return g.dequantize(make(array), 1, zero_point), array.astype(np.int64) - zero_point

    results, expected = [], []
    for dtype, zero_point in ((np.int16, 0), (np.int16, -777), (np.uint16, 5)):
        x, left = steps(draw(dtype, 3, 5001), zero_point, g.input)
        for second, make in ((np.int8, g.constant), (dtype, g.input)):
            w, right = steps(draw(second, 5001, 9), 0, make)
            results.append(g.matmul(x, w))
            expected.append(left @ right)
        x, left = steps(draw(dtype, 1, 5, 4, 600), zero_point, g.input)
        w, right = steps(draw(np.uint8, 3, 3, 3, 600), 3, g.constant)
        results.append(g.conv(x, w, padding=(1,) * 4))
        expected.append(convolve(left, right, (1, 1), (1, 1), (1,) * 4))
    assert all(np.abs(sums).max() > 2**31 for sums in expected)
    found = g.run(*results, targets=h.native_targets())
    h.assert_same(found, [sums.astype(np.float32) for sums in expected])


@h.case
def each_recipe_gains_on_eight_bits():
    model, data = network()
    expected = h.run(model, data)
    for settings in (
        "{type: i16}",
        "{type: u16, method: minmax}",
        "{type: i16, method: entropy, scheme: symmetric}",
        "{type: u16, method: percentile, percentile: 100}",
        "{type: i16, dynamic: true}",
        "{type: u16, dynamic: true}",
    ):
        quantized = h.quantize(model, data, "--recipe", recipe(settings))
        h.assert_sqnr(h.run_exactly(quantized, data), expected, 70)
        inputs = find_sums(quantized)
        assert len(inputs) == 2 and all("16:f32" in each for each in inputs), settings
    flags = ["--data", h.data_file(data), "--json"]
    report = json.loads(h.qopt("compare", h.model_file(model), quantized, *flags).stdout)
    assert [layer["sqnr_alone_db"] > 70 for layer in report["layers"]] == [True, True], report


@h.case
def a_dynamic_first_factor_meets_an_8_bit_activation():
    for first, second in (("i16", "i8"), ("u16", "u8")):
        specs = f"#qopt.dynamic<{first}, axes = [2]>, #qopt.dynamic<{second}, axes = [1]>"
        a, b, y = "tensor<2x5x700xf32>", "tensor<2x700x9xf32>", "tensor<2x5x9xf32>"
        model = f"""func.func @main(%a: {a}, %b: {b}) -> {y} {{
          %y = qopt.matmul %a, %b {{qopt.operands = [{specs}]}} : ({a}, {b}) -> {y}
          return %y : {y}
        }}"""
        quantized = h.opt(model, "--qopt-insert-observers", "--qopt-convert")
        assert [f"<{first}:f32" in each for each in find_sums(quantized)] == [True]
        # One outlier would leave 8 bits nothing for the rest of its row.
        left, right = h.normal(2, 5, 700), np.sign(h.normal(2, 700, 9))
        left[..., 0], right[:, 0] = 300, 0
        h.assert_sqnr(h.run_exactly(quantized, [left, right]), left @ right, 45)


@h.case
def training_simulates_them():
    model, data = network()
    flags = ["--data", h.data_file(data), "--recipe", recipe("{type: i16}"), "-o", "out.mlir"]
    h.qopt(
        "train", h.model_file(model), *flags, "--steps", 2, "--learning-rate", 1e-9, "--no-convert"
    )
    assert "#qopt.spec<i16" in Path("out.mlir").read_text()
    h.assert_sqnr(h.run_exactly("out.mlir", data), h.run(model, data), 60)


@h.case
def a_convolution_with_16_bit_weights_runs_in_float_and_says_so():
    g = Graph()
    x = g.dequantize(g.input(draw(np.int16, 1, 3, 3, 4)), 0.5)
    y = g.conv(x, g.dequantize(g.constant(draw(np.int16, 2, 1, 1, 4)), 0.25))
    warning = h.qopt(h.model_file(g.text(y)), "--qopt-fuse").stderr
    assert "runs in float: its weight is not 8-bit codes" in warning, warning
    g.check(y)


h.main()
