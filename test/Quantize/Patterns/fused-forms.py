# RUN: %python %s %t
"""Each built-in pattern becomes one kernel, which gives the numbers of its Q/DQ form."""

import math

import graphs
import harness as h
from graphs import Graph


def sigmoid_by_exp(g, x):
    return g.apply("div", 1, g.apply("add", g.apply("exp", g.apply("neg", x)), 1))


def gelu_by_erf(g, x):
    gate = g.apply("add", g.apply("erf", g.apply("div", x, math.sqrt(2))), 1)
    return g.apply("mul", g.apply("mul", x, gate), 0.5)


def gelu_halved_first(g, x):
    half = g.apply("mul", 0.5, x)
    return g.apply("mul", half, g.apply("add", 1, g.apply("erf", g.apply("mul", x, 0.5**0.5))))


def gelu_by_tanh(g, x):
    cube = g.apply("mul", g.apply("mul", x, x), x)
    inner = g.apply("mul", g.apply("add", x, g.apply("mul", cube, 0.044715)), 0.7978846)
    return g.apply("mul", g.apply("mul", x, 0.5), g.apply("add", g.apply("tanh", inner), 1))


def hard_sigmoid(g, x):
    return g.apply("clamp", g.apply("fma", x, 1 / 6, 0.5), 0, 1)


def hard_swish_by_relu6(g, x):
    return g.apply("div", g.apply("mul", x, g.apply("clamp", g.apply("add", x, 3), 0, 6)), 6)


def leaky_relu_by_select(g, x):
    return g.apply("select", g.apply("less", x, 0), g.apply("mul", x, 0.1), x)


CLAMPS = {
    "none": lambda g, x: x,
    "relu": lambda g, x: g.apply("relu", x),
    "clamp": lambda g, x: g.apply("clamp", x, -0.5, 1.5),
}
ACTIVATIONS = {
    "relu by max": lambda g, x: g.apply("max", x, 0),
    "relu6 by max and min": lambda g, x: g.apply("min", g.apply("max", x, 0), 6),
    "clamp away from zero": lambda g, x: g.apply("clamp", x, 0.5, 1.5),
    "sigmoid": lambda g, x: g.apply("sigmoid", x),
    "sigmoid by exp": sigmoid_by_exp,
    "silu": lambda g, x: g.apply("mul", x, g.apply("sigmoid", x)),
    "silu by exp": lambda g, x: g.apply("mul", sigmoid_by_exp(g, x), x),
    "gelu by erf": gelu_by_erf,
    "gelu halved first": gelu_halved_first,
    "gelu by tanh": gelu_by_tanh,
    "hard sigmoid": hard_sigmoid,
    "hard swish": lambda g, x: g.apply("mul", x, hard_sigmoid(g, x)),
    "hard swish by relu6": hard_swish_by_relu6,
    "leaky relu by select": leaky_relu_by_select,
    "leaky relu by max": lambda g, x: g.apply("max", x, g.apply("mul", x, 0.1)),
}


def image(g):
    return g.input(1, 6, 6, 8)


def rows(g):
    return g.input(12, 20)


def batch_norm(g, x):
    return g.apply("batch_norm", x, g.weight(x.shape[-1]), g.weight(x.shape[-1]))


def check(kernel, head, epilogues=CLAMPS, flags=()):
    """Builds `head` with each epilogue, side by side, and expects one `kernel` for each."""
    g = Graph()
    results = [epilogue(g, head(g)) for epilogue in epilogues.values()]
    quantized = graphs.quantize(g.text(*results), g.data, *flags)
    # Only inputs and results are rounded.
    assert graphs.kernels(quantized).count("quantize") == len(g.inputs) + len(results), quantized
    fused = h.opt(quantized, "--qopt-fuse")
    expected = ["quantize"] * len(g.inputs) + [kernel, "dequantize"] * len(results)
    assert sorted(graphs.kernels(fused)) == sorted(expected), fused
    for op in graphs.parse(fused)[0]:
        assert op.mnemonic != kernel or "!quant.uniform" in op.find(r"\} : \((tensor<[^,]*)"), fused
    return graphs.check_literally(quantized, g.data, epilogues)


@h.case
def conv_1d():
    check("conv", lambda g: g.conv(g.input(2, 19, 5), 7))


@h.case
def conv_2d():
    check("conv", lambda g: g.conv(image(g), 17))


@h.case
def conv_3d():
    check("conv", lambda g: g.conv(g.input(1, 3, 4, 5, 3), 6))


@h.case
def linear():
    check("matmul", lambda g: g.linear(rows(g), 9))


@h.case
def linear_with_a_separate_bias():
    check("matmul", lambda g: g.apply("add", g.linear(rows(g), 9, bias=False), g.weight(9)))


@h.case
def product_of_two_activations():
    check("matmul", lambda g: g.op("matmul", [rows(g), g.input(20, 9)], (12, 9)))


@h.case
def lone_batch_norm():
    check("map", lambda g: batch_norm(g, image(g)))


@h.case
def conv_batch_norm():
    check("conv", lambda g: batch_norm(g, g.conv(image(g))))


@h.case
def add():
    check("map", lambda g: g.apply("add", rows(g), rows(g)))


@h.case
def mul_that_broadcasts():
    check("map", lambda g: g.apply("mul", rows(g), g.input(1, 20)))


@h.case
def conv_add():
    check("conv", lambda g: g.apply("add", g.conv(image(g)), image(g)))


@h.case
def linear_add():
    check("matmul", lambda g: g.apply("add", rows(g), g.linear(rows(g))))


@h.case
def activations_after_conv():
    check("conv", lambda g: g.conv(image(g), window=1), ACTIVATIONS)


@h.case
def activations_after_linear_add():
    check("matmul", lambda g: g.apply("add", g.linear(rows(g)), rows(g)), ACTIVATIONS)


@h.case
def activations_after_add():
    check("map", lambda g: g.apply("add", rows(g), rows(g)), ACTIVATIONS)


@h.case
def signed_activations():
    flags = ["--recipe", graphs.recipe("activations: {type: i8}")]
    check("conv", lambda g: g.apply("add", g.conv(image(g)), image(g)), flags=flags)


@h.case
def a_relu_stays_when_the_codes_hold_negative_numbers():
    flags = ["--recipe", graphs.recipe("activations: {type: i8, scheme: symmetric}")]
    _, after_relu, _ = check("conv", lambda g: g.conv(image(g)), flags=flags)
    assert after_relu.min() == 0


@h.case
def narrow_codes_and_affine_weights():
    recipe = "activations: {range: [0, 15]}\nweights: {type: u8, scheme: affine}"
    check("conv", lambda g: g.conv(image(g)), flags=["--recipe", graphs.recipe(recipe)])


@h.case
def weights_with_one_scale():
    recipe = graphs.recipe("weights: {granularity: tensor}")
    check("matmul", lambda g: g.linear(rows(g)), flags=["--recipe", recipe])


def softsign(g, x):
    return g.apply("div", x, g.apply("add", g.apply("abs", x), 1))


@h.case
def a_pattern_from_the_recipe():
    recipe = graphs.recipe(
        "patterns:\n"
        "  - {name: conv-sin, ops: [conv, sin, 'abs|neg?']}\n"
        "  - {name: conv-softsign, ops: [conv, abs, add, div]}"
    )
    epilogues = {
        "sin": lambda g, x: g.apply("sin", x),
        "sin, abs": lambda g, x: g.apply("abs", g.apply("sin", x)),
        "sin, neg": lambda g, x: g.apply("neg", g.apply("sin", x)),
        "softsign": softsign,
    }
    check("conv", lambda g: g.conv(image(g)), epilogues, ["--recipe", recipe])


@h.case
def a_pattern_from_the_recipe_that_starts_elementwise():
    recipe = graphs.recipe("patterns: [{name: phase, ops: [sub, sin]}]")
    epilogues = {"sin": lambda g, x: g.apply("sin", x)}
    check("map", lambda g: g.apply("sub", rows(g), rows(g)), epilogues, ["--recipe", recipe])


h.main()
