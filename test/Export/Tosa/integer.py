# REQUIRES: onnx
# RUN: env LLVM_LIBRARIES=%llvm-libs \
# RUN:   PYTHONPATH=%root/test/Support:%S/../Linalg/Inputs:%S/../Onnx/Inputs %python %s %t
"""Integer TOSA, out and in. Upstream validates it, and runs it through its own lowering."""

import os
import re

import harness as h
import numpy as np
import stock
from decoders import Builder

TO_LINALG = (
    "--pass-pipeline=builtin.module(func.func(tosa-optional-decompositions, tosa-to-linalg-named,"
    "tosa-to-linalg, tosa-to-arith{include-apply-rescale}, tosa-to-tensor, canonicalize))"
)


def run_upstream(text, x):
    bare = re.sub(r' \{qopt\.name = "\w+"\}', "", text)
    bare = re.sub(r"attributes \{tosa.target_env.*>\} ", "", bare)
    lowered = h.call("mlir-opt", h.model_file(bare), TO_LINALG)
    return stock.run_linalg(lowered, [x], os.environ["LLVM_LIBRARIES"])[0]


def check(builder, x, decibels, *flags):
    model, path = builder.save(), h.fresh_path(".mlir")
    summary = h.qopt(
        "quantize", model, "--data", h.data_file(x), "--integer-only", "-o", path, *flags
    )
    codes = h.opt(path, "--qopt-lower-to-tosa")
    assert "xf32>" not in codes and codes.count("qopt.scale") == 2, codes
    floats = h.opt(path, "--qopt-lower-to-tosa=float-io")
    for text in codes, floats:
        h.call("mlir-opt", h.model_file(text), "--tosa-validate=strict-op-spec-alignment")
    found = h.run_exactly(floats, x)
    sqnr = h.sqnr(found, h.run(model, x))
    assert sqnr > decibels, sqnr
    assert abs(sqnr - float(re.search(r"SQNR of 'y': ([\d.]+)", summary.stdout)[1])) < 0.2
    h.assert_same(found[:1], run_upstream(floats, x[:1]))
    return codes


def convolve(b, x, outputs, inputs, size, **options):
    weight = h.normal(outputs, inputs, size, size) / (size * inputs**0.5)
    return b.Conv(x, weight, h.normal(outputs) / 4, **options)


def recipe(text):
    path = h.fresh_path(".yaml")
    path.write_text(f"version: 1\n{text}\n")
    return "--recipe", path


def convolutional_network(stride):
    b = Builder()
    a = b.Relu(convolve(b, b.input("x", [None, 3, 12, 12]), 8, 3, 3, strides=[2, 2], pads=[1] * 4))
    wide = convolve(b, a, 8, 1, 3, group=8, pads=[1] * 4)
    joined = b.Concat(
        b.Add(a, b.HardSwish(wide)), b.Sigmoid(convolve(b, a, 4, 4, 1, group=2)), axis=1
    )
    pooled = b.AveragePool(
        b.MaxPool(joined, kernel_shape=[2, 2]), kernel_shape=[3, 3], pads=[1] * 4
    )
    spread = b.ConvTranspose(pooled, h.normal(12, 4, 3, 3) / 6, strides=[stride] * 2, pads=[1] * 4)
    gated = b.Mul(spread, b.Sigmoid(b.GlobalAveragePool(spread)))
    features = 4 * (4 * stride + 1) ** 2
    b.output("y", b.Gemm(b.Flatten(gated), h.normal(features, 10) / 9, h.normal(10)))
    return b


@h.case
def a_convolutional_network_in_8_and_in_16_bits():
    x, wide = h.normal(24, 3, 12, 12), recipe("activations: {type: i16}")
    assert "tosa.table" in check(convolutional_network(stride=2), x, 30)
    # Upstream cannot lower a strided transposed convolution of 16 bits.
    assert "xi48>" in check(convolutional_network(stride=1), x, 38, *wide)


@h.case
def a_transformer_block_with_a_mask():
    b = Builder()

    def linear(x, inputs, outputs):
        return b.Add(b.MatMul(x, h.normal(inputs, outputs) / inputs**0.5), h.normal(outputs) / 4)

    def split(x, order):
        return b.Transpose(b.Reshape(linear(x, 16, 16), [0, 0, 2, 8]), perm=order)

    x = b.input("x", [None, 6, 16])
    normal = b.LayerNormalization(x, h.normal(16), h.normal(16))
    scores = b.Div(b.MatMul(split(normal, [0, 2, 1, 3]), split(normal, [0, 2, 3, 1])), 8**0.5)
    weights = b.Softmax(b.Add(scores, np.triu(np.full((6, 6), -np.inf), 1)))
    mixed = b.Transpose(b.MatMul(weights, split(normal, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
    x = b.Add(x, linear(b.Reshape(mixed, [0, 0, 16]), 16, 16))
    b.output("y", b.Add(x, linear(b.Gelu(linear(x, 16, 32)), 32, 16)))
    check(b, h.normal(24, 6, 16), 28)


@h.case
def rows_of_any_size_keep_their_precision():
    x = h.normal(16, 4, 700) * np.float32([0.02, 0.2, 1, 4])[:, None]
    for build in (
        lambda b, rows: b.Softmax(rows),
        lambda b, rows: b.LayerNormalization(rows, np.ones(700)),
        lambda b, rows: b.Div(rows, b.Add(b.ReduceMean(b.Abs(rows), [2]), 1.0)),
    ):
        b = Builder()
        b.output("y", build(b, b.input("x", [None, 4, 700])))
        check(b, x, 38)


@h.case
def what_cannot_be_is_named():
    b, data = Builder(), h.data_file(h.normal(8, 4))
    b.output("y", b.CumSum(b.MatMul(b.input("x", [None, 4]), h.normal(4, 4)), 1, name="running"))
    command = "quantize", b.save(), "--data", data, "--integer-only", "-o", "out.mlir"
    h.fails(*command, saying=["no integer TOSA", "running"])
    h.fails(*command, "--dynamic", saying="cannot have dynamic scales")
    b = Builder()
    b.output("y", b.Tanh(b.MatMul(b.input("x", [None, 4]), h.normal(4, 4)), name="curve"))
    h.fails(h.quantize(b.save(), data), "--qopt-lower-to-tosa", saying=["curve", "--integer-only"])


def constant(name, values, element):
    kind = f"tensor<{len(values)}x{element}>"
    return f'%{name} = "tosa.const"() <{{values = dense<{values}> : {kind}}}> : () -> {kind}\n'


@h.case
def what_other_converters_write_gives_upstreams_bytes():
    image, wide = "tensor<1x5x5x2xi8>", "tensor<1x5x5x2xi32>"
    start = constant("a", [-7], "i8") + constant("b", [3], "i8") + constant("none", [0], "i32")
    start += constant("m", [1518500250, 1073741824], "i32") + constant("s", [25, 36], "i8")
    zeros = "tensor<1xi8>, tensor<1xi8>"
    window = "kernel = array<i64: 3, 2>, pad = array<i64: 1, 1, 1, 0>, stride = array<i64: 1, 1>"
    bodies = [
        f"%y = tosa.avg_pool2d %x, %a, %b {{acc_type = i32, {window}}} : ({image}, {zeros})",
        f"%y = tosa.negate %x, %a, %b : ({image}, {zeros})",
        f"%y = tosa.bitwise_not %x : ({image})",
        *(
            f"""%c = "tosa.const"() <{{values = dense<3> : {image}}}> : () -> {image}
            %y = tosa.{name} : ({image}, {image})"""
            for name in (
                "logical_right_shift %x, %c",
                "arithmetic_right_shift %x, %c {round = true}",
            )
        ),
        f"""%w = tosa.cast %x : ({image}) -> {wide}
        %p = tosa.add %w, %w : ({wide}, {wide}) -> {wide}
        %y = tosa.rescale %p, %m, %s, %none, %b {{input_unsigned = false, output_unsigned = false,
            per_channel = true, rounding_mode = DOUBLE_ROUND, scale32 = true}}
            : ({wide}, tensor<2xi32>, tensor<2xi8>, tensor<1xi32>, tensor<1xi8>)""",
    ]
    x = h.generator().integers(-128, 128, (1, 5, 5, 2), np.int8)
    for body in bodies:
        text = f"func.func @main(%x: {image}) -> {image} {{ {start}{body} -> {image}\n"
        text += f"return %y : {image} }}"
        h.assert_same(h.run_exactly(text, x), run_upstream(text, x).view(np.int8), body)


h.main()
