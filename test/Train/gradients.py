# RUN: %python %s %t
"""Each op's gradient against finite differences, and each op on a batch."""

import json
from pathlib import Path

import harness as h
import numpy as np
from graph import Graph, arrays

STEP = 1 / 64


def spread(g, *shape, lowest=None):
    """An input whose elements are well apart, and apart from 0 and from whole numbers."""
    count = int(np.prod(shape))
    places = h.generator().permutation(count) - (count // 2 if lowest is None else 0)
    return g.input(np.float32((places + 0.5) / 8 + (lowest or 0)).reshape(shape))


def normal(g, *shape):
    return g.input(h.normal(*shape))


def like(g, name, x, suffix=""):
    """An op whose result has the type of its input."""
    result = g._value(x.array)
    g.lines.append(f"{result.name} = {name} {x.name} {suffix} : {x.type}")
    return result


def function(g, name, *operands, dtype=np.float32):
    shape = np.broadcast_shapes(*(operand.array.shape for operand in operands))
    return g.op(f"qopt.elementwise {name}", operands, np.zeros(shape, dtype))


def elementwise(g):
    smooth = ("neg", "exp", "erf", "tanh", "sigmoid", "sin", "cos", "cast")
    for name in (*smooth, "abs", "relu", "floor"):
        yield name, function(g, name, spread(g, 4))
    for name in ("sqrt", "log"):
        yield name, function(g, name, spread(g, 3, lowest=1))
    for name in ("add", "sub", "mul", "div", "pow"):
        yield name, function(g, name, spread(g, 2, 1, lowest=1), spread(g, 3, lowest=1))
    for name in ("min", "max"):
        yield name, function(g, name, spread(g, 4), spread(g, 1, lowest=-1 / 16))
    for name in ("fma", "batch_norm"):
        yield name, function(g, name, normal(g, 2, 3), normal(g, 3), normal(g))
    bounds = spread(g, 1, lowest=-3 / 16), spread(g, 1, lowest=1 / 16)
    yield "clamp", function(g, "clamp", spread(g, 6), *bounds)
    crossed = spread(g, 1, lowest=1), spread(g, 1, lowest=-1)
    yield "clamp with crossed bounds", function(g, "clamp", spread(g, 6), *crossed)
    x = spread(g, 4)
    negative = function(g, "less", x, g.constant(np.float32(0)), dtype=bool)
    yield "select", function(g, "select", negative, x, normal(g, 4))


def contractions(g):
    for name, size, kernel, outputs, window in [
        ("padded", 4, (3, 3, 2), 3, {"padding": (1, 1, 1, 1)}),
        ("strided", 5, (3, 2, 2), 2, {"strides": (2, 3), "padding": (1, 0, 1, 2)}),
        ("strided pointwise", 4, (1, 1, 2), 2, {"strides": (2, 2)}),
        ("dilated", 6, (2, 2, 2), 2, {"strides": (2, 4), "dilations": (2, 1)}),
        ("depthwise", 4, (3, 3, 1), 2, {"strides": (2, 1), "padding": (1, 1, 1, 1)}),
        ("grouped", 3, (2, 2, 1), 4, {}),
    ]:
        x, weight = normal(g, 1, size, size, 2), normal(g, outputs, *kernel)
        yield name, g.conv(x, weight, normal(g, outputs), **window)
    window = arrays(strides=[1], dilations=[1], padding=[1, 2], input_dilations=[2])
    operands = [normal(g, 2, 3, 2), normal(g, 2, 3, 2)]
    yield "transposed", g.op("qopt.conv", operands, np.zeros((2, 6, 2)), f"{{{window}}}")
    yield "linear", g.matmul(normal(g, 2, 2, 3), normal(g, 3, 4), normal(g, 4))
    yield "attention", g.matmul(normal(g, 2, 1, 2, 3), normal(g, 3, 3, 2))
    yield "constant on the left", g.matmul(g.constant(h.normal(2, 3)), normal(g, 3, 2))


def reductions(g):
    for name in ("max", "min", "mean", "sum"):
        window = {"strides": (2, 1), "padding": (1, 1, 1, 0)}
        yield f"{name} pool", g.pool(name, spread(g, 1, 4, 3, 2), (3, 2), **window)
        yield name, g.reduce(name, spread(g, 2, 3, 2), *([1, 2] if name == "sum" else [1]))
    yield "softmax", like(g, "qopt.softmax", normal(g, 2, 4))
    yield "layer norm", like(g, "qopt.layer_norm", spread(g, 2, 8), "{epsilon = 0.1 : f32}")


def movements(g):
    yield "reshape", g.reshape(normal(g, 2, 3), 3, 2)
    yield "transpose", g.transpose(normal(g, 2, 3, 2), 1, 2, 0)
    yield "pad", g.pad(normal(g, 2, 2), (1, 0), (2, 1), 0.5)
    yield "concat", g.concat(1, normal(g, 2, 1), g.constant(h.normal(2, 2)), normal(g, 2, 3))
    zeros = np.zeros((2, 3, 2))
    yield "broadcast", g.cast("qopt.broadcast", normal(g, 3, 1), zeros, "to [2, 3, 2]")
    yield (
        "slice",
        g.cast("qopt.slice", normal(g, 2, 6, 2), zeros, "axis 1 [4, 3] {step = -2 : si64}"),
    )
    indices = np.int64([2, -1, 0])
    for name, table, where in [
        ("gather", normal(g, 2, 3, 2), g.constant(indices)),
        ("gather by input", normal(g, 2, 3, 2), g.input(indices)),
        ("embedding", g.constant(h.normal(2, 3, 2)), g.input(indices)),
    ]:
        yield name, g.op("qopt.gather", [table, where], zeros, "axis 1")


def check_gradients(family):
    g = Graph()
    names, results = zip(*family(g), strict=True)
    model, inputs = g.text(*results), g.data()
    seeds = [h.normal(*result.array.shape) for result in results]
    found = h.run_exactly(h.opt(model, "--qopt-differentiate"), inputs + seeds)[len(results) :]

    # Two samples for each element: one with it raised, and one with it lowered.
    floats = [number for number, x in enumerate(inputs) if x.dtype == np.float32]
    count = sum(inputs[number].size for number in floats)
    samples = [np.stack([x] * 2 * count) for x in inputs]
    row = 0
    for number in floats:
        for element in range(inputs[number].size):
            samples[number].reshape(2 * count, -1)[row : row + 2, element] += [STEP, -STEP]
            row += 2
    outputs = h.run(model, samples, "--reference")
    found = np.concatenate([gradient.ravel() for gradient in found])
    slopes = []
    for output, seed in zip(outputs, seeds, strict=True):
        raised, lowered = np.float64(output).reshape(count, 2, -1).transpose(1, 0, 2)
        slopes.append((raised - lowered) @ seed.ravel() / (2 * STEP))
    # Central differences are off by about STEP squared, and by rounding over STEP.
    for name, slope in zip(names, slopes, strict=True):
        own = slope != 0
        np.testing.assert_allclose(found[own], slope[own], 2e-3, 2e-3, err_msg=name)
    np.testing.assert_allclose(found, sum(slopes), 2e-3, 2e-3)


@h.case
def of_elementwise_ops():
    check_gradients(elementwise)


@h.case
def of_contractions():
    check_gradients(contractions)


@h.case
def of_reductions():
    check_gradients(reductions)


@h.case
def of_movements():
    check_gradients(movements)


@h.case
def a_batch_has_the_mean_loss_of_its_samples():
    g = Graph()
    results = [result for family in (reductions, movements) for _, result in family(g)]
    results += [
        function(g, "fma", normal(g, 2, 1), normal(g), g.constant(h.normal(3, 1, 2))),
        g.matmul(normal(g, 2, 3), normal(g, 2, 3, 2)),
        g.conv(normal(g, 2, 3, 3, 1), normal(g, 2, 2, 2, 1)),
    ]
    joined = g.concat(1, *(g.reshape(result, 1, result.array.size) for result in results))
    model = h.model_file(g.text(g.matmul(joined, g.constant(h.normal(joined.array.size, 3) / 8))))
    data = h.data_file(
        [
            np.stack([np.roll(x, shift) + (x.ndim == 0) * x * shift for shift in range(3)])
            for x in g.data()
        ]
    )
    np.save("labels.npy", [2, 0, 1])
    Path("float.yaml").write_text("version: 1\nrules: [{match: {}, quantize: false}]")
    flags = ("--labels", "labels.npy", "--recipe", "float.yaml", "--json", "-o", "out.mlir")
    loss, *_ = json.loads(h.qopt("train", model, "--data", data, *flags).stdout)["losses"]
    logits = np.float64(h.run(model, data, "--reference"))
    expected = np.log(np.exp(logits).sum(1)) - logits[range(3), [2, 0, 1]]
    np.testing.assert_allclose(loss, expected.mean(), 1e-5)


@h.case
def another_op_on_the_path_is_named():
    g = Graph()
    x = g.input(h.normal(3))
    model = h.model_file(g.text(g.round_trip(x, 0.5), g.elementwise("exp", x)))
    h.fails(model, "--qopt-differentiate", saying="cannot differentiate qopt.dequantize")
    assert "grad_input0" in h.opt(model, "--qopt-differentiate=outputs=1")
    h.fails(model, "--qopt-differentiate=inputs=1", saying="input 1 is no float tensor")


h.main()
