# RUN: env PYTHONPATH=%S/Inputs %python %s %t | FileCheck %s
"""What single operators become, after the folding that `qopt import` does."""

import numpy as np
from models import case, ones, random


# CHECK-LABEL: == names
# CHECK: func.func @main(%{{.*}}: tensor<2xf32> {qopt.name = "x"}
# CHECK-SAME: -> (tensor<2xf32> {qopt.name = "y"})
# CHECK: elementwise relu {{.*}}"block/relu"
# CHECK: elementwise neg {{.*}}"y"
@case
def names(g):
    g.show(*g.Neg(g.Relu(g.input("x", [2]), name="block/relu"), outputs=["y"]))


# CHECK-LABEL: == initializer_among_inputs
# CHECK: func.func @main(%{{[^,]*}}) ->
# CHECK: qopt.constant dense<[1, 2]>
@case
def initializer_among_inputs(g):
    weight = g.input(g.constant([1, 2]), [2], np.int64)
    g.show(g.Add(g.input("x", [2], np.int64), weight))


# CHECK-LABEL: == nothing_dead
# CHECK-NOT: = qopt.
# CHECK: return %arg0
@case
def nothing_dead(g):
    x = g.input("x", [2, 3])
    g.Unknown(g.Exp(x), ones(2, dtype=np.float16))
    g.show(g.Reshape(g.Dropout(g.Identity(x)), g.Shape(x)))


# CHECK-LABEL: == nodes_out_of_order
# CHECK: %[[FIRST:.*]] = qopt.elementwise exp %arg0
# CHECK: qopt.elementwise log %[[FIRST]]
@case
def nodes_out_of_order(g):
    last = g.Log("first")
    g.Exp(g.input("x", [2]), outputs=["first"])
    g.show(last)


# CHECK-LABEL: == conv
# CHECK: %[[W:.*]] = qopt.constant {{.*}} tensor<6x3x2x2xf32>
# CHECK: %[[X:.*]] = qopt.transpose %arg0 [0, 2, 3, 1]
# CHECK: %[[Y:.*]] = qopt.conv %[[X]], %[[W]], %{{.*}} {dilations = array<i64: 1, 2>, groups = 2
# CHECK-SAME: padding = array<i64: 0, 1, 2, 3>{{.*}} strides = array<i64: 2, 1>
# CHECK: qopt.transpose %[[Y]] [0, 3, 1, 2] {{.*}} to tensor<?x6x4x10xf32>
@case
def conv(g):
    x = g.input("x", ["batch", 4, 8, 8])
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [0, 1, 2, 3]}
    g.show(g.Conv(x, ones(6, 2, 3, 2), ones(6), group=2, **window))


# CHECK-LABEL: == gemm_bias
# CHECK: %[[Y:.*]] = qopt.matmul %arg0, %{{[0-9]+}}, %{{.*}} tensor<4xf32>) -> tensor<2x4xf32>
# CHECK-NEXT: return %[[Y]]
@case
def gemm_bias(g):
    g.show(g.Gemm(g.input("x", [2, 3]), ones(4, 3), ones(1, 4), transB=1, alpha=2.0))


# CHECK-LABEL: == gemm_addend_for_each_row
# CHECK: %[[Y:.*]] = qopt.matmul {{.*}} tensor<3x2xf32>) -> tensor<2x2xf32>
# CHECK: qopt.elementwise add %[[Y]]
@case
def gemm_addend_for_each_row(g):
    g.show(g.Gemm(g.input("x", [2, 3]), ones(3, 2), random(2, 1)))


# CHECK-LABEL: == batch_norm
# CHECK: elementwise batch_norm %arg0, {{.*}} tensor<3x1x1xf32>, tensor<3x1x1xf32>)
@case
def batch_norm(g):
    g.show(g.BatchNormalization(g.input("x", [1, 3, 4, 4]), *[random(3)] * 3, ones(3)))


# CHECK-LABEL: == pool_padding_that_counts
# CHECK: qopt.pad {{.*}} to tensor<1x{{2x8|8x2}}xf32>
# CHECK: qopt.pool mean {{.*}}padding = array<i64: 0, 1>
@case
def pool_padding_that_counts(g):
    window = {"kernel_shape": [3], "strides": [2], "pads": [1, 1], "ceil_mode": 1}
    g.show(g.AveragePool(g.input("x", [1, 2, 6]), count_include_pad=1, **window))


# CHECK-LABEL: == clip_without_upper_bound
# CHECK: qopt.elementwise relu %arg0
@case
def clip_without_upper_bound(g):
    g.show(g.Clip(g.input("x", [2]), 0.0))


# CHECK-LABEL: == quantize_and_dequantize
# CHECK: %[[Q:.*]] = qopt.quantize divide %arg0 {{.*}}uniform<u8:f32, 5.000000e-01:200>
# CHECK-NEXT: qopt.dequantize %[[Q]] {{.*}}uniform<u8:f32, 5.000000e-01:200>
@case
def quantize_and_dequantize(g):
    parameters = 0.5, np.uint8(200)
    g.show(g.DequantizeLinear(g.QuantizeLinear(g.input("x", [2]), *parameters), *parameters))


# CHECK-LABEL: == quantized_weight_and_bias
# CHECK-DAG: uniform<i8:f32:0, {5.000000e-01,2.000000e+00}>
# CHECK-DAG: uniform<i32:f32:0, {1.250000e-01,5.000000e-01}>
# CHECK: qopt.dequantize {{.*}} to tensor<2xf32>
# CHECK: qopt.conv
# CHECK: qopt.quantize divide {{.*}}uniform<u8:f32, 4.000000e+00:7>
@case
def quantized_weight_and_bias(g):
    x = g.input("x", [1, 3, 4], np.uint8), 0.25, np.uint8(1)
    weight = ones(2, 3, 1, dtype=np.int8), [0.5, 2.0], np.zeros(2, np.int8)
    g.show(g.QLinearConv(*x, *weight, 4.0, np.uint8(7), ones(2, dtype=np.int32)))


# CHECK-LABEL: == accumulator
# CHECK: qopt.matmul
# CHECK-NEXT: (%[[SUM:.*]]: i32
# CHECK-NEXT: qopt.yield %[[SUM]]
# CHECK-NEXT: uniform<u8:f32, 1.000000e+00:3>{{.*}} -> tensor<2x4xi32>
@case
def accumulator(g):
    x = g.input("x", [2, 3], np.uint8)
    g.show(g.MatMulInteger(x, ones(3, 4, dtype=np.int8), np.uint8(3)))
