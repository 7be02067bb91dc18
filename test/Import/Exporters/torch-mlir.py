# RUN: env PYTHONPATH=%root/test/Support:%root/test/Import/Linalg %python %s %t
"""Layers as torch-mlir spells them in Linalg."""

import harness as h
import numpy as np
from Inputs.spelling import Model, prepared_ops, typed, windows


def batch_norm(m, x):
    def per_channel(vector):
        return m.expand(vector, [[0, 1, 2]], (len(vector.array), 1, 1))

    mean, scale, shift = (m.constant(h.normal(x.array.shape[1])) for _ in range(3))
    variance = m.constant(1 + h.normal(x.array.shape[1]) ** 2)
    body = f"""%epsilon = arith.truncf {m.scalar("1.0e-1", "f64")} : f64 to f32
               %sum = arith.addf %x0, %epsilon : f32
               %root = math.sqrt %sum : f32
               %ok = arith.cmpf one, %root, {m.scalar(0)} : f32
               cf.assert %ok, "unimplemented: tensor with zero element"
               %r0 = arith.divf {m.scalar(1)}, %root : f32"""
    inverse = m.map(body, (variance.array + 0.1) ** -0.5, variance)
    for name, vector in [("subf", mean), ("mulf", inverse), ("mulf", scale), ("addf", shift)]:
        x = m.arith(name, x, per_channel(vector))
    return x


def convolution(m, x):
    x, w = m.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), m.constant(h.normal(4, 4, 3, 3) / 6)
    y = np.einsum("nchwyx,fcyx->nfhw", windows(x.array, (3, 3), (1, 1)), w.array)
    b = m.constant(h.normal(4))
    text = f"linalg.broadcast ins({typed(b)}) outs({typed(m.empty(y))}) dimensions = [0, 2, 3]"
    bias = m.op(text, np.zeros_like(y) + b.array[:, None, None])
    return m.named("conv_2d_nchw_fchw", [x, w], bias, y + bias.array, (1, 1))


def reduce(m, x, maps, axes, op="addf"):
    formula, start = (np.sum, 0) if op == "addf" else (np.max, -np.inf)
    y = formula(x.array, axes, keepdims=True)
    body = f"%r0 = arith.{op} %x0, %out0 : {x.element}"
    return m.generic(maps, [x], body, y, [m.fill(start if x.element == "f32" else "0.0", y)])


def divide(m, x, count):
    divisor = m.scalar(float(count), x.element)
    return m.map(f"%r0 = arith.divf %x0, {divisor} : {x.element}", x.array / count, x)


def linear(m, x, w):
    w = m.generic("b a -> a b", [w], "", w.array.T)
    y = x.array @ w.array
    return m.arith("addf", m.named("matmul", [x, w], m.fill(0, y), y), m.constant(h.normal(3)))


def residual_network(m, x):
    y = m.relu(batch_norm(m, convolution(m, x)))
    y = m.relu(m.arith("addf", batch_norm(m, convolution(m, y)), y))
    y = divide(m, reduce(m, y, "a b c d -> a b 0 0", (2, 3)), 36)
    return linear(m, m.collapse(y, [[0], [1, 2, 3]]), m.constant(h.normal(3, 4)))


@h.case
def a_network_loses_its_batch_norms_and_inner_transposes():
    for batch in [1, 5]:
        m = Model(batch=5)
        y = residual_network(m, m.input(h.normal(batch, 4, 6, 6)))
        m.check(y)
        ops = " ".join(prepared_ops(m.text(y)))
        assert ops == "transpose conv relu conv add relu reduce reshape matmul", ops


@h.case
def a_symbolic_batch_survives_quantization():
    m = Model(batch=5)
    x = m.input(h.normal(5, 4, 6, 6))
    y = residual_network(m, x)
    seed = "ml_program.global private mutable @global_seed(dense<0> : tensor<i64>) : tensor<i64>\n"
    quantized = h.quantize(seed + m.text(y), x.array, "--strict")
    assert "ml_program" not in quantized.read_text()
    h.assert_sqnr(h.run_exactly(quantized, x.array[:2]), y.array[:2], 25)


@h.case
def average_pool_is_a_sum_and_a_division_by_the_count():
    for count, ops in [(4, "pool"), (5, "pool div")]:
        m = Model()
        x = m.input(h.normal(1, 2, 4, 6))
        y = windows(x.array, (2, 2), (2, 2)).sum((-2, -1))
        y = m.named("pooling_nchw_sum", [x, m.empty(h.normal(2, 2))], m.fill(0, y), y, (2, 2))
        m.check(divide(m, y, count), ops=ops)


@h.case
def an_average_that_leaves_its_padding_out_divides_by_position():
    for most, ops in [(3, "pool"), (2, "pad pool div")]:
        m = Model()
        x = m.pad(m.input(h.normal(1, 2, 4, 5)), [(0, 0), (0, 0), (1, 0), (0, 0)])
        y = windows(x.array, (3, 1), (1, 1)).sum((-2, -1))
        y = m.named("pooling_nchw_sum", [x, m.empty(h.normal(3, 1))], m.fill(0, y), y, (1, 1))
        body = f"""%row = linalg.index 2 : index
                   %i = arith.index_cast %row : index to i64
                   %end = arith.addi %i, {m.scalar(most - 1, "i64")} : i64
                   %n = arith.minsi %end, {m.scalar(most, "i64")} : i64
                   %count = arith.sitofp %n : i64 to f32
                   %r0 = arith.divf %x0, %count : f32"""
        m.check(m.map(body, y.array / np.float32([[most - 1], [most], [most]]), y), ops=ops)


@h.case
def softmax_is_a_chain_of_generics():
    for maps, axis, ops in [("a b -> a 0", 1, "softmax"), ("a b -> 0 b", 0, None)]:
        m = Model(batch=5)
        x = m.input(h.normal(5, 4))
        centered = m.arith("subf", x, reduce(m, x, "a b -> a 0", 1, "maximumf"))
        powers = m.map("%r0 = math.exp %x0 : f32", np.exp(centered.array), centered)
        m.check(m.arith("divf", powers, reduce(m, powers, maps, axis)), ops=ops)


@h.case
def layer_norm_takes_its_variance_in_f64():
    m = Model()
    x = m.input(h.normal(8, 3))
    x = m.generic("b a -> a b", [x], "", x.array.T)

    def mean(x):
        return divide(m, reduce(m, x, "a b -> a 0", 1), 8)

    wide = m.map("%r0 = arith.extf %x0 : f32 to f64", np.float64(x.array), x)
    centered = m.arith("subf", wide, mean(wide))
    variance = mean(m.arith("mulf", centered, centered))
    body = f"""%narrow = arith.truncf %x0 : f64 to f32
               %sum = arith.addf %narrow, {m.scalar(0.01)} : f32
               %r0 = math.rsqrt %sum : f32"""
    inverse = m.map(body, np.float32((variance.array + 0.01) ** -0.5), variance)
    m.check(m.arith("mulf", m.arith("subf", x, mean(x)), inverse), ops="layer_norm")


@h.case
def a_resource_behind_a_reshape_and_a_transpose_is_a_weight():
    m = Model()
    x, w = m.input(h.normal(2, 4)), m.constant(h.normal(12))
    text = m.text(linear(m, x, m.expand(w, [[0, 1]], (3, 4))))
    data = w.array.tobytes().hex()
    resource = text.replace(f'dense<"0x{data}">', "dense_resource<weight>")
    assert resource != text
    blob = f'\n{{-# dialect_resources: {{ builtin: {{ weight: "0x04000000{data}" }} }} #-}}'
    inline, stored = (h.quantize(each, x.array, "--strict") for each in (text, resource + blob))
    assert inline.read_text() == stored.read_text()
    h.fails("import", h.model_file(resource), "-o", "out.mlir", saying="weights were elided")


@h.case
def its_own_dialects_are_refused_with_advice():
    for body, advice in [
        ("%y = tm_tensor.attention ins(%x : tensor<f32>)", "tm_tensor ops"),
        ("%y = torch.aten.relu %x : !torch.vtensor<[],f32>", "'linalg-on-tensors' or 'tosa'"),
    ]:
        model = h.model_file(f"func.func @main(%x: tensor<f32>) {{\n{body}\nreturn }}")
        h.fails("import", model, "-o", "out.mlir", saying=advice)


@h.case
def source_names_are_kept():
    m = Model()
    y = convolution(m, m.input(h.normal(1, 4, 6, 6)))
    m.lines[-1] += ' loc("stem/conv")'
    lines = h.opt(m.text(y), "--qopt-prepare").splitlines()
    assert any("qopt.conv" in line and '"stem/conv"' in line for line in lines), lines


h.main()
