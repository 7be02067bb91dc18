# RUN: %python %s %t
"""Graphs around the patterns: other users, shared constants, and ops that run on codes."""

import graphs
import harness as h
import numpy as np
from graphs import Graph


def check(g, results, kernels, *flags, decibels=30):
    """Checks the fused ops, and each result against the float graph. Gives the Q/DQ text."""
    model = g.text(*results)
    quantized = graphs.quantize(model, g.data, *flags)
    fused = h.opt(quantized, "--qopt-fuse")
    assert sorted(graphs.kernels(fused)) == sorted(kernels.split()), fused
    outputs = h.run_exactly(quantized, g.data, "--threads", 1)
    outputs = outputs if len(results) > 1 else [outputs]
    for found, (exact, _) in zip(outputs, graphs.evaluate(h.opt(model), g.data), strict=True):
        h.assert_sqnr(found, exact, decibels)
    return quantized


def convolved():
    g = Graph()
    return g, g.conv(g.input(1, 8, 8, 8), name="conv")


@h.case
def a_second_user_reads_the_value_before_the_relu():
    g, y = convolved()
    results = [g.apply("relu", y), g.conv(y)]
    check(g, results, "quantize conv map conv dequantize dequantize")


@h.case
def the_gate_of_a_silu_is_returned():
    g, y = convolved()
    gate = g.apply("sigmoid", y)
    check(g, [g.apply("mul", y, gate), gate], "quantize conv map map dequantize dequantize")


@h.case
def a_sum_is_returned_beside_its_relu():
    g, y = convolved()
    total = g.apply("add", y, g.inputs[0])
    check(g, [g.apply("relu", total), total], "quantize conv map dequantize dequantize")


@h.case
def a_value_is_added_to_itself():
    g, y = convolved()
    check(g, [g.apply("relu", g.apply("add", y, y))], "quantize conv dequantize")


@h.case
def an_add_that_grows_the_result_is_no_epilogue():
    g = Graph()
    y = g.linear(g.input(1, 16))
    check(g, [g.apply("add", y, g.input(9, 16))], "quantize quantize matmul map dequantize")


@h.case
def an_epilogue_that_no_pattern_has_stays_float():
    g, y = convolved()
    quantized = check(g, [g.apply("sin", y)], "quantize conv dequantize elementwise", decibels=25)
    assert "no fusion pattern covers it" in quantized


@h.case
def selection_and_layout_run_on_codes():
    g, y = convolved()
    moved = g.reshape(g.transpose(g.pool("max", y), 0, 2, 1, 3), 4, 32)
    check(g, [g.linear(moved)], "quantize conv pool transpose reshape matmul dequantize")


@h.case
def an_average_gives_codes_to_its_reader():
    g, y = convolved()
    check(g, [g.conv(g.pool("mean", y))], "quantize conv pool conv dequantize")


@h.case
def an_average_is_within_one_code():
    g = Graph()
    x = g.input(1, 8, 8, 8)
    results = {"pool": g.pool("mean", x), "mean": g.reduce("mean", x, [1, 2])}
    results["sum"] = g.reduce("sum", x, [3])
    specs = "{qopt.operands = [#qopt.spec<u8>], qopt.result = #qopt.spec<u8>"
    model = g.text(*results.values()).replace("{window", specs + ", window")
    model = model.replace("] :", f"] {specs}}} :")
    quantized = graphs.quantize(model, g.data)
    kernels = graphs.kernels(h.opt(quantized, "--qopt-fuse"))
    assert sorted(kernels) == ["dequantize"] * 3 + ["pool", "quantize", "reduce", "reduce"]
    graphs.check_literally(quantized, g.data, results)


@h.case
def sigmoid_and_tanh_on_codes():
    g, y = convolved()
    results = {name: g.apply(name, y) for name in ["sigmoid", "tanh"]}
    quantized = check(
        g, results.values(), "quantize conv map map dequantize dequantize", decibels=27
    )
    sigmoid, tanh = graphs.check_literally(quantized, g.data, results)
    assert np.all(sigmoid * 256 % 1 == 0) and np.all(tanh * 128 % 1 == 0)


@h.case
def what_leads_to_softmax_is_not_rounded():
    g = Graph()
    scores = g.apply("mul", g.linear(g.input(8, 16)), g.input(8, 16))
    quantized = check(g, [g.softmax(scores)], "quantize matmul elementwise softmax")
    assert graphs.kernels(quantized).count("quantize") == 1


def count_float_constants(module, shape):
    ops = graphs.parse(module)[0]
    return sum(op.mnemonic == "constant" and op.type == graphs.tensor(shape) for op in ops)


def tied_weights():
    g = Graph()
    x, weight = g.input(8, 16), g.weight(16, 16)
    first = g.op("matmul", [x, weight], x.shape, name="first")
    return g, weight, first


@h.case
def one_weight_for_two_ops_is_stored_once():
    g, weight, first = tied_weights()
    second = g.op("matmul", [first, weight], first.shape)
    quantized = check(g, [second], "quantize matmul matmul dequantize")
    assert quantized.count("qopt.constant") == 1
    assert count_float_constants(quantized, weight.shape) == 0


@h.case
def one_weight_and_its_transpose_leave_no_float_copy():
    g, weight, first = tied_weights()
    second = g.op("matmul", [first, g.transpose(weight, 1, 0)], first.shape)
    quantized = check(g, [second], "quantize matmul matmul dequantize")
    assert count_float_constants(quantized, weight.shape) == 0


@h.case
def a_float_user_of_a_weight_reads_the_floats_and_is_remarked():
    g, weight, first = tied_weights()
    second = g.op("matmul", [g.input(8, 16), weight], first.shape, name="second")
    model, recipe = g.text(first, second), "rules: [{match: {name: second}, quantize: false}]"
    options = f"data={h.data_file(g.data)} method=minmax recipe={graphs.recipe(recipe)}"
    done = h.qopt(h.model_file(model), f"--qopt-quantize={options}", "--remarks-filter=qopt")
    exact = graphs.evaluate(h.opt(model), g.data)
    outputs = h.run_exactly(done.stdout, g.data)
    h.assert_sqnr(outputs[0], exact[0][0], 30)
    h.assert_sqnr(outputs[1], exact[1][0], 100)
    assert count_float_constants(done.stdout, weight.shape) == 1
    assert "float copy" in done.stderr, done.stderr


@h.case
def ten_thousand_reshapes_are_one_group():
    g = Graph()
    y = g.linear(g.input(4, 8))
    for number in range(10000):
        y = g.reshape(y, *[(4, 8), (2, 16)][number % 2])
    assert len(graphs.observers(h.opt(g.text(y), *graphs.OBSERVE))) == 3


@h.case
def a_diamond_with_a_transpose_on_one_side_ends():
    g = Graph()
    first = g.conv(g.input(1, 4, 4, 8), window=1)
    second = g.conv(g.concat([first, g.input(1, 4, 4, 8)]), 8, window=1)
    total = g.apply("add", g.transpose(second, 0, 2, 1, 3), first)
    model = g.text(total, g.conv(g.concat([first, second]), 8, window=1))
    [prepared] = graphs.opt_each([model], "--qopt-prepare")
    assert graphs.kernels(prepared).count("transpose") == 1


SIGNED = "!quant.uniform<i8:f32, 0.01>"
QDQ = f"""
func.func @main(%x: tensor<2x2xf32>) -> tensor<4xf32> {{
  %q = qopt.quantize %x : tensor<2x2xf32> to tensor<2x2x{SIGNED}>
  %d = qopt.dequantize %q : tensor<2x2x{SIGNED}> to tensor<2x2xf32>
  %y = qopt.reshape %d to [4] : tensor<2x2xf32> to tensor<4xf32>
  return %y : tensor<4xf32>
}}
"""


@h.case
def a_moved_dequantize_keeps_its_sign():
    assert graphs.kernels(h.opt(QDQ, "--qopt-fuse"))[-1] == "dequantize"
    found = h.run_exactly(QDQ, np.float32([[-0.3, 0.3], [-9, 9]]))
    h.assert_same(found, np.float32([-30, 30, -128, 127]) * np.float32(0.01))


@h.case
def rounding_survives_canonicalization():
    found = h.run(h.opt(QDQ, "--canonicalize", "--cse"), np.float32([[0.014, 0.016], [-9, 9]]))
    h.assert_same(found, np.float32([1, 2, -128, 127]) * np.float32(0.01))


h.main()
