# RUN: env PYTHONPATH=%S/../../Import/Onnx/Inputs:%S/../../Support %python %s %t
"""Rewrites that save work, and must keep the interpreter's bytes."""

import re

import harness as h
import libraries as lib
import numpy as np
from models import Graph
from round_trips import save


def legalize(model):
    h.qopt("import", model, "-o", "imported.mlir")
    return h.opt("imported.mlir", "--qopt-fuse", "--qopt-legalize")


def run_everywhere(model, data):
    found = h.run_exactly(model, data)
    library = lib.compile_model(model, "model")
    # Threads share the trips of a loop evenly, and then run those that are left together.
    for threads in 1, 2, 4:
        h.assert_same(h.run(library, data, "--threads", threads), found)
    return found


def attend(g, x):
    q, k, v = (g.MatMul(x, h.normal(8, 8) / 3) for _ in range(3))
    scores = g.MatMul(q, g.Transpose(k, perm=[0, 2, 1]))
    return g.Add(x, g.MatMul(g.Softmax(scores, axis=-1), v))


@h.case
def a_classifier_computes_one_token_of_its_last_layer():
    for length, index in (24, 0), ("n", 2), ("n", -1):
        g = Graph()
        x = attend(g, g.input("x", [2, length, 8]))
        wide = g.Relu(g.MatMul(x, h.normal(8, 40)))
        model = save(g, g.Gather(wide, index, axis=1))
        for form in model, h.quantize(model, h.normal(4, 2, 24, 8), "--no-repair"):
            text = legalize(form)
            assert "tensor<2x1x40x" in text and not re.search(r"tensor<2x(24|\?)x40x", text), text
            run_everywhere(form, h.normal(2, 24, 8))


@h.case
def rows_that_another_output_needs_are_kept():
    g = Graph()
    wide = g.MatMul(g.input("x", [24, 8]), h.normal(8, 40))
    model = save(g, g.Slice(g.Exp(wide), [3], [5]), g.ReduceSum(wide))
    text = legalize(model)
    assert "tensor<24x40xf32>" in text and "-> tensor<2x40xf32>" in text, text
    run_everywhere(model, h.normal(24, 8))


@h.case
def long_attention_has_no_whole_matrix_of_scores():
    for length, tried in (515, [515]), ("n", [1, 256, 515]):
        g = Graph()
        model = save(g, attend(g, g.input("x", [2, length, 8])))
        for form in model, h.quantize(model, h.normal(2, 2, 515, 8), "--no-repair"):
            text = legalize(form)
            assert "qopt.loop" in text and "515x515" not in text, text
            for tokens in tried:
                run_everywhere(form, h.normal(2, tokens, 8))


@h.case
def long_attention_takes_one_head_at_a_time():
    for batch, length in (1, 515), (2, 515), ("b", "n"):
        g = Graph()
        q, k, v = (g.input(name, [batch, 3, length, 4]) for name in "qkv")
        scores = g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2]))
        model = save(g, g.MatMul(g.Softmax(scores, axis=-1), g.Neg(v)))
        assert legalize(model).count("qopt.loop") == 2
        run_everywhere(model, {name: h.normal(1 + (batch != 1), 3, 515, 4) for name in "qkv"})


@h.case
def a_batch_of_large_images_goes_one_at_a_time():
    g = Graph()
    x = g.Conv(g.input("x", [5, 2, 128, 128]), h.normal(8, 2, 1, 1))
    for _ in range(3):
        wide = g.Relu(g.Conv(x, h.normal(32, 8, 1, 1) / 3))
        x = g.Add(x, g.Conv(wide, h.normal(8, 32, 1, 1) / 6))
    small = g.Conv(x, h.normal(16, 8, 2, 2), strides=[16, 16])
    model = save(g, small)
    data = h.normal(5, 2, 128, 128)
    for form in model, h.quantize(model, data, "--no-repair"):
        text = legalize(form)
        assert "tensor<1x128x128x32x" in text and "tensor<5x128x128x32x" not in text, text
        assert "tensor<1x8x8x16x" not in text, text
        run_everywhere(form, data)


@h.case
def a_transposed_convolution_multiplies_no_gaps():
    cases = [([4], [8], [2, 2]), ([4], [8], [0, 0]), ([3], [7], [1, 3]), ([2, 3], [4, 3], [1] * 4)]
    for strides, window, pads in cases:
        g = Graph()
        x = g.input("x", [1, 5, *("yx"[: len(strides)])])
        weight, bias = h.normal(5, 9, *window), h.normal(9)
        y = g.ConvTranspose(x, weight, bias, strides=strides, pads=pads)
        model = save(
            g, g.Relu(y), g.Add(g.ConvTranspose(x, -weight, bias, strides=strides, pads=pads), y)
        )
        samples = h.normal(4, 1, 5, *[6] * len(strides))
        quantized = h.quantize(model, samples, "--no-repair")
        assert "input_dilations" not in legalize(quantized)
        # Floats cannot take the taps that would fill the window up.
        assert ("input_dilations" in legalize(model)) == (window[0] % strides[0] != 0)
        for form in model, quantized:
            for size in 2, 7:
                run_everywhere(form, h.normal(1, 5, *[size] * len(strides)))


@h.case
def a_large_maximum_goes_along_one_axis_at_a_time():
    g = Graph()
    x = g.input("x", [1, 5, 12, 13])
    model = save(g, g.MaxPool(x, kernel_shape=[5, 7], pads=[2, 3, 1, 0], strides=[1, 2]))
    assert legalize(model).count("qopt.pool") == 2
    # Of equal zeros, the first gives its sign.
    run_everywhere(model, h.normal(1, 5, 12, 13) * np.float32(0))
    run_everywhere(model, h.normal(1, 5, 12, 13))


@h.case
def a_long_concat_is_joined_in_parts():
    g = Graph()
    x = g.input("x", [2, "n"])
    model = save(g, g.Concat(*(g.Add(x, float(number)) for number in range(70)), axis=1))
    assert legalize(model).count("qopt.concat") == 4
    run_everywhere(model, h.normal(2, 3))


h.main()
