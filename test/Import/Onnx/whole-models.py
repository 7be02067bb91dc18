# RUN: env PYTHONPATH=%S/Inputs:%S/../../Support %python %s %t
"""Models with noise or computed sizes, from import to a library and back."""

import harness as h
import numpy as np
from models import Graph
from onnx import TensorProto
from round_trips import run_everywhere, save


@h.case
def a_detector_gives_as_many_boxes_as_it_finds():
    g = Graph()
    boxes, scores = g.input("boxes", [1, "n", 4]), g.input("scores", [1, 2, "n"])
    model = save(g, g.NonMaxSuppression(boxes, scores, [9], [0.5], [0.1]))
    boxes = np.float32([[[0, 0, 2, 2], [2, 2.1, 0, 0], [5, 5, 6, 6]]])
    scores = np.float32([[[0.5, 0.6, 0.7], [0.2, 0, 0]]])
    expected = np.int64([[0, 0, 2], [0, 0, 1], [0, 1, 0]])
    h.assert_same(run_everywhere(model, [boxes, scores]), expected)
    h.assert_same(run_everywhere(model, [boxes, 0 * scores]), expected[:0])


@h.case
def selections_at_symbolic_sizes():
    g = Graph()
    x = g.input("x", [3, "n"])
    values, _ = g.TopK(x, g.Sub(g.size(x, 1), [2]), largest=0, outputs=["values", "places"])
    unique = g.Unique(x, outputs=["unique", "firsts", "inverse", "counts"])
    product = g.ReduceProd(x, axes=[1], keepdims=0)
    model = save(g, values, g.NonZero(x), *unique, product, g.CumSum(x, 1, reverse=1))
    x = np.round(2 * h.normal(3, 11)) + 0
    expected = [np.sort(x)[:, :-2], np.array(np.nonzero(x)), *np.unique(x, True, True, True)]
    expected += [x.prod(1), np.cumsum(x[:, ::-1], 1)[:, ::-1]]
    for found, wanted in zip(run_everywhere(model, x), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


@h.case
def layers_that_decide_a_length_stay_in_float():
    g, w = Graph(), h.normal(2, 16, 16)
    x = g.input("x", [4, 16])
    length = g.Ceil(g.ReduceSum(g.Abs(g.MatMul(x, w[0], name="duration")), keepdims=0))
    frames = g.Mod(g.Range(0, g.Cast(length, to=TensorProto.INT64), 1), 4)
    model = save(g, g.MatMul(g.Gather(x, frames), w[1], name="decoder"))
    data = h.normal(30, 4, 16)
    quantized = h.quantize(model, data)
    rows = {row.split()[0]: row for row in h.qopt("explain", quantized).stdout.splitlines() if row}
    assert "a size is rounded from" in rows["duration"] and "int8" in rows["decoder"]
    h.assert_sqnr(h.run_exactly(quantized, data), h.run(model, data), 30)


@h.case
def an_output_of_another_length_is_compared_all_the_same():
    g = Graph()
    scores = g.Reshape(g.MatMul(g.input("x", [8, 16]), h.normal(16, 64)), [-1])
    model = save(g, g.Compress(scores, g.Greater(scores, 0.0)))
    data = h.data_file(h.normal(20, 8, 16))
    done = h.qopt("quantize", model, "--data", data, "-o", "out.mlir", "--strict")
    assert "warning" in done.stderr
    assert h.run("out.mlir", data).shape != h.run(model, data).shape
    assert "dB" in h.qopt("compare", model, "out.mlir", "--data", data).stdout


@h.case
def a_layer_after_a_selection_is_ranked():
    g = Graph()
    rows = g.MatMul(g.input("x", [200, 16]), h.normal(16, 16))
    chosen = g.Compress(rows, g.Greater(g.Gather(rows, 0, axis=1), 0.0), axis=0)
    model = save(g, g.MatMul(chosen, h.normal(16, 4), name="head"))
    data = h.data_file(h.normal(12, 200, 16))
    quantized = h.quantize(model, data, "--strict")
    assert "head" in h.qopt("compare", model, quantized, "--data", data).stdout


@h.case
def a_detector_is_judged_by_the_boxes_that_it_chooses_from():
    g = Graph()
    x = g.input("x", [1, 400, 16])
    boxes = g.MatMul(x, h.normal(16, 4), name="corners")
    scores = g.Transpose(g.MatMul(x, h.normal(16, 1), name="scores"), perm=[0, 2, 1])
    kept = g.Gather(g.NonMaxSuppression(boxes, scores, [200], [0.9]), 2, axis=1)
    model = save(g, g.Gather(boxes, kept, axis=1))
    data = h.data_file(h.normal(8, 400, 16))
    done = h.qopt("quantize", model, "--data", data, "-o", "int8.mlir")
    said = done.stdout + done.stderr
    assert "in int8: 100" in said and "from corners" in said and "warning" not in said, said
    assert len(h.run_named("int8.mlir", h.normal(1, 400, 16))) == 1


@h.case
def amounts_and_values_from_data():
    g = Graph()
    x, pads, value = g.input("x", ["n"]), g.input("pads", [2], np.int64), g.input("value", [])
    shape = g.Concat(g.Slice(pads, [1], [2]), [1], axis=0)
    grown = g.Resize(x, None, [1.5], mode="linear")
    outputs = g.Pad(x, pads, value), g.Range(0.0, value, 0.5), g.Reshape(x, shape), grown
    data = [np.float32([0, 3, 6, 9]), np.int64([2, -1]), np.array(1.2, np.float32)]
    expected = [1.2, 1.2, 0, 3, 6], [0, 0.5, 1], [[0], [3], [6], [9]], [0, 1.5, 3.5, 5.5, 7.5, 9]
    for found, wanted in zip(run_everywhere(save(g, *outputs), data), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-6)


@h.case
def a_cast_to_double_gets_a_warning():
    g = Graph()
    wide = g.Abs(g.Cast(g.input("x", [1]), to=TensorProto.DOUBLE))
    model = save(g, g.Cast(wide, to=TensorProto.FLOAT))
    assert "computed in float32" in h.qopt("import", model, "-o", "out.mlir").stderr


@h.case
def noise_has_its_distribution_and_repeats():
    g = Graph()
    x = g.input("x", ["n"])
    normals = [g.RandomNormalLike(x, mean=1.0, scale=2.0) for _ in range(2)]
    model = save(g, *normals, g.RandomUniformLike(x, low=-1.0, high=3.0, seed=7.0))
    first, second, uniform = run_everywhere(model, np.zeros(40_000, np.float32))
    np.testing.assert_allclose([first.mean(), first.std()], [1, 2], atol=0.04)
    np.testing.assert_allclose((abs(first - 1) > 4).mean(), 0.0455, atol=0.004)
    np.testing.assert_allclose(np.histogram(uniform, 4, (-1, 3))[0], 10_000, rtol=0.04)
    correlations = np.corrcoef([first, second, uniform, np.roll(first, 1), np.roll(uniform, 1)])
    np.testing.assert_allclose(correlations, np.eye(5), atol=0.02)


@h.case
def a_half_precision_model_keeps_its_ports():
    g, w = Graph(), h.normal(16, 8).astype(np.float16)
    model = save(g, g.MatMul(g.input("x", ["n", 16], np.float16), w), element=TensorProto.FLOAT16)
    x = h.normal(50, 16).astype(np.float16)
    expected = x.astype(np.float64) @ w
    for path, decibels in (model, 65), (h.quantize(model, x), 30):
        found = h.run_exactly(path, x)
        assert found.dtype == np.float16
        h.assert_sqnr(found, expected, decibels)
    run_everywhere(model, x)
    for path in model, h.quantize(model, x):
        assert h.run(path, x, "--outputs", "v0").dtype == np.float16


@h.case
def a_cut_avoids_what_cannot_be_read():
    g = Graph()
    g.Neg(g.Abs(g.input("x", ["n"]), outputs=["size"])[0], outputs=["front"])
    g.Mystery("front", outputs=["back"])
    model = save(g, g.Relu("back"))
    h.fails("bench", model, saying=["Mystery", "can be read with --outputs 'front'"])
    x = np.float32([-1, 2])
    h.assert_same(h.run(model, x, "--outputs", "front"), -abs(x))
    h.assert_same(h.run(model, x, "--inputs", "size", "--outputs", "front"), -x)
    h.fails("bench", model, "--inputs", "back", saying="add --shape")
    h.assert_same(h.run(model, x, "--inputs", "back", "--shape", "back=2"), x.clip(0))
    h.fails("bench", model, "--outputs", "absent", saying="no value has that name")
    h.qopt("import", model, "--outputs", "front", "-o", "front.mlir")
    h.assert_same(h.run("front.mlir", x, "--outputs", "size"), abs(x))
    h.assert_same(h.run("front.mlir", x, "--inputs", "size"), -x)


@h.case
def fused_attention_is_taken_apart():
    g, w, b = Graph(), h.normal(8, 24) / 3, h.normal(24)
    x, mask = g.input("x", [2, "n", 8]), g.input("mask", [2, "n"], np.int32)
    attended = g.Attention(x, w, b, mask, num_heads=2, domain="com.microsoft")
    model = save(g, g.SkipLayerNormalization(attended, x, b[:8], b[16:], domain="com.microsoft"))
    x, mask = h.normal(2, 3, 8), np.int32([[1, 1, 0], [1, 1, 1]])
    q, k, v = (x @ w + b).reshape(2, 3, 3, 2, 4).transpose(2, 0, 3, 1, 4)
    weights = np.exp(q @ k.swapaxes(2, 3) / 2) * mask[:, None, None]
    y = x + (weights / weights.sum(3, keepdims=True) @ v).swapaxes(1, 2).reshape(x.shape)
    y = (y - y.mean(2, keepdims=True)) / y.std(2, keepdims=True)
    h.assert_sqnr(h.run_exactly(model, [x, mask]), y * b[:8] + b[16:], 110)


@h.case
def a_fused_activation_has_attributes_of_its_own():
    g, w, x = Graph(), h.normal(8, 4), h.normal(5, 8)
    fused = {"activation": "Elu", "activation_alpha": 3.0, "domain": "com.microsoft"}
    model = save(g, g.FusedGemm(g.input("x", [5, 8]), w, alpha=0.5, **fused))
    y = x @ w / 2
    h.assert_sqnr(h.run_exactly(model, x), np.where(y > 0, y, 3 * np.expm1(y)), 110)


@h.case
def a_qlinear_operator_rounds_once():
    g, codes = Graph(), h.generator().integers(0, 256, (2, 99), np.uint8)
    x, y = (g.input(name, [99], np.uint8) for name in "xy")
    operands = x, 0.5, np.uint8(100), y, 0.25, np.uint8(7), 1.0, np.uint8(60)
    model = save(g, g.QLinearAdd(*operands, domain="com.microsoft"))
    expected = np.round(0.5 * (codes[0] - 100.0) + 0.25 * (codes[1] - 7.0)) + 60
    h.assert_same(h.run_exactly(model, list(codes)), expected.astype(np.uint8))


@h.case
def trigonometry_and_remainders_hold_over_their_range():
    x = np.exp(np.linspace(-60, 80, 4000)).astype(np.float32)
    x = np.concatenate([x, -x, 1 + x[x < 9], 1 - x[x < 2]])
    names = ["Tan", "Sinh", "Cosh", "Asin", "Acos", "Atan", "Asinh", "Acosh", "Atanh"]
    g = Graph()
    g.input("x", ["n"])
    outputs = [getattr(g, name)("x") for name in names]
    *found, rest = h.run_exactly(save(g, *outputs, g.Mod("x", 0.3, fmod=1)), x)
    np.testing.assert_array_equal(rest, np.fmod(x, np.float32(0.3)))
    for name, values in zip(names, found, strict=True):
        function = getattr(np, "arc" + name[1:] if name[0] == "A" else name.lower())
        with np.errstate(all="ignore"):
            expected = function(x.astype(np.float64)).astype(np.float32)
        np.testing.assert_allclose(values, expected, rtol=1e-6, err_msg=name)


h.main()
