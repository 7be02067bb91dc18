# RUN: %python %s %t
"""Each refinement wins accuracy on a model that needs it, on samples that it did not see."""

import json
from pathlib import Path

import graphs
import harness as h
import numpy as np
from graphs import Graph

COARSE = "weights: {range: [-7, 7]}"


def sqnrs(text, data, name, settings=""):
    """With no refinement, and with this one alone."""
    model, (fit, held) = h.model_file(text), map(h.data_file, np.split(np.float32(data), 2))
    exact = h.run(model, held, "--reference")
    found = []
    for wanted in None, name:
        switches = {each: each == wanted for each in NAMES}
        recipe = graphs.recipe(f"{settings}\nrefine: {json.dumps(switches)}")
        quantized = h.quantize(model, fit, "--recipe", recipe, "--strict", "--no-repair")
        found.append(h.sqnr(h.run(quantized, held, "--reference"), exact))
    return found


NAMES = [
    "unround_scores",
    "choose_ranges",
    "scale_channels",
    "equalize",
    "smooth",
    "balance_channels",
    "fit_weight_ranges",
    "round_weights",
    "correct_bias",
]


def assert_gain(decibels, *arguments):
    before, after = sqnrs(*arguments)
    assert after >= before + decibels, f"from {before:.1f} dB to {after:.1f}"


def linear(g, x, weight):
    return g.op("matmul", [x, g.constant(weight)], (*x.shape[:-1], weight.shape[1]))


def conv1d(g, x, weight, groups=1, stride=1):
    pad = weight.shape[1] // 2
    attributes = (
        f"{{strides = array<i64: {stride}>, dilations = array<i64: 1>, "
        f"padding = array<i64: {pad}, {pad}>, groups = {groups}}}"
    )
    shape = (x.shape[0], -(-x.shape[1] // stride), len(weight))
    return g.op("conv", [x, g.constant(weight)], shape, attributes)


def uneven(count):
    """Channels from 1 down to 1/100."""
    return np.geomspace(1, 0.01, count)


@h.case
def scores_are_not_rounded():
    g = Graph()
    assert_gain(1.5, g.text(g.linear(g.input(1, 32))), h.normal(200, 32), "unround_scores")


@h.case
def what_is_averaged_is_not_clipped():
    g = Graph()
    mean = g.reduce("mean", g.apply("relu", g.conv(g.input(1, 256, 4), window=1)), [1])
    data = np.tile(h.generator().uniform(-1, 1, (8, 256, 4)), (2, 1, 1))
    assert_gain(1, g.text(mean), data, "choose_ranges", "activations: {range: [0, 15]}")


@h.case
def clipping_stays_where_it_pays():
    g = Graph()
    model, data = g.text(g.linear(g.input(1, 64))), h.normal(400, 64)
    data[0, 0] = 30
    recipe = graphs.recipe("activations: {range: [0, 15]}\nrefine: {choose_ranges: true}")
    passes = [f"--qopt-annotate=recipe={recipe}", "--qopt-insert-observers"]
    module = h.opt(model, *passes, f"--qopt-calibrate=data={h.data_file(data)}")
    assert graphs.ranges(module)[0][1] < 10 and "qopt.seen" not in module, module


@h.case
def a_depthwise_layer_gets_a_scale_for_each_channel():
    g, sizes = Graph(), uneven(16)[:, None, None]
    wide = g.apply("clamp", conv1d(g, g.input(1, 16, 8), h.normal(16, 1, 8) * sizes), 0, 6)
    model = g.text(conv1d(g, wide, h.normal(16, 3, 1) / sizes, groups=16))
    assert_gain(8, model, h.normal(32, 16, 8), "scale_channels")


@h.case
def equalizing_passes_through_a_residual_add():
    g, sizes = Graph(), uneven(16)
    column = sizes[:, None, None]
    stream = g.apply("relu", conv1d(g, g.input(1, 16, 8), h.normal(16, 1, 8) * column))
    branch = conv1d(g, stream, h.normal(16, 3, 1) / 2, groups=16)
    stream = g.apply("relu", g.apply("add", branch, stream))
    model = g.text(conv1d(g, stream, h.normal(16, 1, 16) / sizes))
    assert_gain(7, model, h.normal(32, 16, 8), "equalize")


def normed(residual):
    g, scale = Graph(), np.where(np.arange(32) < 2, 40, 1)
    x = g.input(1, 8, 32)
    norm = g.emit(f"layer_norm {x.name} {{epsilon = 1.0e-5 : f32}} :", x.shape)
    norm = g.apply("add", g.apply("mul", norm, scale), h.normal(32))
    y = linear(g, norm, h.normal(32, 32) / scale[:, None])
    return g.text(g.apply("add", y, g.apply("tanh", norm)) if residual else y)


@h.case
def smoothing_moves_outliers_into_the_weights():
    for residual in False, True:
        assert_gain(8, normed(residual), h.normal(32, 8, 32), "smooth")


@h.case
def coarse_weights_gain_from_clipping():
    g = Graph()
    model = g.text(g.linear(g.input(1, 256), 16))
    assert_gain(0.7, model, h.normal(64, 256), "fit_weight_ranges", COARSE)


def correlated():
    """A strided, grouped convolution whose inputs move together."""
    g = Graph()
    model = g.text(conv1d(g, g.input(1, 16, 16), h.normal(8, 3, 8), groups=2, stride=2))
    return model, h.normal(48, 16, 2) @ h.normal(2, 16) + h.normal(48, 16, 16) / 20


@h.case
def rounding_uses_what_inputs_have_in_common():
    assert_gain(4, *correlated(), "round_weights", COARSE)


@h.case
def the_bias_cancels_the_mean_error():
    g = Graph()
    model = g.text(conv1d(g, g.input(1, 32, 32), h.normal(16, 3, 32)))
    assert_gain(6, model, h.normal(16, 32, 32) + 5, "correct_bias", COARSE)


@h.case
def the_mean_of_padding_does_not_reach_the_bias():
    tokens = h.normal(32, 8, 32)
    tokens[:16, 1:] = 5 * h.normal(32)
    before, after = sqnrs(normed(False), tokens, "correct_bias", COARSE)
    assert after == before


@h.case
def order_threads_and_saving_change_nothing():
    model, data = correlated()
    model, data = h.model_file(model), np.float32(data * np.geomspace(1e-3, 9, 48)[:, None, None])

    def quantize(*flags):
        return h.qopt("quantize", model, "--effort", "high", "-o", "-", *flags).stdout

    whole = quantize("--data", h.data_file(data), "--threads", 1)
    assert whole != h.quantize(model, data).read_text()
    assert quantize("--data", h.data_file(data[::-1].copy()), "--threads", 3) == whole
    quantize("--data", h.data_file(data[:7]), "--save-statistics", "first.json")
    assert quantize("--data", h.data_file(data[7:]), "--statistics", "first.json") == whole
    assert h.quantize(model, data, "--recipe", graphs.recipe("effort: high")).read_text() == whole
    batched = Path(model).read_text().replace("tensor<1x", "tensor<4x")
    model = h.model_file(batched)
    shuffled = h.generator().permutation(data)
    assert quantize("--data", h.data_file(shuffled)) == whole.replace("tensor<1x", "tensor<4x")


@h.case
def a_named_method_gets_no_refinements():
    model, data = correlated()
    plain = h.quantize(model, data, "--recipe", graphs.recipe("refine: false")).read_text()
    assert h.quantize(model, data, "--method", "mse").read_text() == plain
    assert h.quantize(model, data).read_text() != plain


@h.case
def mistakes_are_named():
    model, data = correlated()
    start = ["quantize", h.model_file(model), "-o", "out.mlir"]
    h.quantize(model, data, "--save-statistics", "s.json")
    h.fails(*start, "--statistics", "s.json", "--effort", "high", saying="saved with '--effort")
    recipe = graphs.recipe("refine: {equalise: false}")
    h.fails(*start, "--recipe", recipe, saying="did you mean 'equalize'")


h.main()
