# RUN: %python %s %t
"""A TOSA model that is annotated, calibrated and converted in place runs in integers."""

import re

import graphs
import harness as h
import numpy as np


def convert_in_place(model, data):
    calibrate = f"--qopt-calibrate=data={h.data_file(data)} threads=1"
    converted = h.opt(model, *graphs.OBSERVE, calibrate, "--qopt-convert")

    def list_ops(text):
        return [op for op in re.findall(r"= (tosa\.\w+)", text) if op != "tosa.const_shape"]

    assert list_ops(converted) == list_ops(h.opt(model))
    return converted


def check(model, data, decibels):
    converted = convert_in_place(model, data)
    fused = graphs.parse(h.opt(converted, "--qopt-fuse"))[0]
    contractions = [op for op in fused if op.mnemonic in ("conv", "matmul")]
    assert contractions and all(": i32" in op.text for op in contractions), converted
    assert "elementwise" not in [op.mnemonic for op in fused]
    h.assert_sqnr(h.run_exactly(converted, data), h.run(model, data), decibels)


def constant(name, array):
    return f'%{name} = "tosa.const"() <{{values = {h.dense(array)}}}> : () -> {h.tensor(array)}'


def layer(op, attributes, weight, result, permutation=None):
    """One op and a clamp. With a permutation, the weight is stored transposed."""
    stored = weight.transpose(np.argsort(permutation)) if permutation else weight
    transpose = (
        f"%w = tosa.transpose %stored {{perms = array<i32: {str(permutation)[1:-1]}>}}"
        f" : ({h.tensor(stored)}) -> {h.tensor(weight)}"
    )
    return f"""
    func.func @main(%x: tensor<1x4x4x4xf32>) -> {result} {{
      {constant("z", np.float32([0]))}
      {constant("b", h.normal(8))}
      {constant("stored" if permutation else "w", stored)}
      {transpose if permutation else ""}
      %0 = tosa.{op} %x, %w, %b, %z, %z {{acc_type = f32, stride = array<i64: 1, 1>, {attributes}}}
          : (tensor<1x4x4x4xf32>, {h.tensor(weight)}, tensor<8xf32>, tensor<1xf32>, tensor<1xf32>)
          -> {result}
      %1 = tosa.clamp %0 {{min_val = 0.0 : f32, max_val = 6.0 : f32}} : ({result}) -> {result}
      return %1 : {result}
    }}"""


WINDOW = "dilation = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>"


@h.case
def a_residual_network():
    [images] = np.load(h.FASHION / "calibration.npz").values()
    check(h.FASHION / "model.mlir", images[:2], 25)


@h.case
def a_weight_behind_a_transpose():
    model = layer("conv2d", WINDOW, h.normal(8, 3, 3, 4) / 3, "tensor<1x4x4x8xf32>", [0, 2, 3, 1])
    check(model, h.normal(2, 4, 4, 4), 30)


@h.case
def a_depthwise_convolution_with_a_multiplier():
    model = layer("depthwise_conv2d", WINDOW, h.normal(3, 3, 4, 2), "tensor<1x4x4x8xf32>")
    check(model, h.normal(2, 4, 4, 4), 30)


@h.case
def a_transposed_convolution():
    padding = "out_pad = array<i64: 0, 0, 0, 0>"
    model = layer("transpose_conv2d", padding, h.normal(8, 3, 3, 4) / 3, "tensor<1x6x6x8xf32>")
    check(model, h.normal(2, 4, 4, 4), 30)


h.main()
