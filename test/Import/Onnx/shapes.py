# RUN: env PYTHONPATH=%S/Inputs %python %s %t | FileCheck %s
"""Shape arithmetic becomes index values, and leaves types as static as can be."""

import numpy as np
from models import case, ones
from onnx import TensorProto


def split_heads(g, x, sizes_from):
    shape = g.Concat(g.size(sizes_from, 0), g.size(sizes_from, 1), [-1, 4], axis=0)
    return g.Reshape(x, shape)


# CHECK-LABEL: == static_shapes_fold
# CHECK-NOT: = qopt.
# CHECK: qopt.reshape %arg0 to [2, 5, 3, 4]
# CHECK-NEXT: return
@case
def static_shapes_fold(g):
    x = g.input("x", [2, 5, 12])
    g.show(split_heads(g, x, x))


# CHECK-LABEL: == symbols_cancel
# CHECK-DAG: %[[BATCH:.*]] = tensor.dim %arg0, %c0
# CHECK-DAG: %[[LENGTH:.*]] = tensor.dim %arg0, %c1
# CHECK-NOT: qopt.iota
# CHECK: qopt.reshape %{{.*}} to [%[[BATCH]], %[[LENGTH]], 3, 4] {{.*}} to tensor<?x?x3x4xf32>
@case
def symbols_cancel(g):
    x = g.input("x", ["batch", "length", 8])
    g.show(split_heads(g, g.Relu(g.MatMul(x, ones(8, 12))), x))


# CHECK-LABEL: == sizes_with_one_name_are_equal
# CHECK: to tensor<?x?x3x4xf32>
@case
def sizes_with_one_name_are_equal(g):
    x = g.input("x", ["batch", "length", 12])
    g.show(split_heads(g, x, g.input("mask", ["batch", "length"])))


# CHECK-LABEL: == other_sizes_are_not
# CHECK: -1, 4] {{.*}} to tensor<?x?x?x4xf32>
@case
def other_sizes_are_not(g):
    x = g.input("x", ["batch", "?", 12])
    g.show(split_heads(g, x, g.input("mask", ["batch", "?"])))


# CHECK-LABEL: == position_table
# CHECK: %[[COUNT:.*]] = arith.minsi %{{.*}}, %c512
# CHECK: qopt.slice %{{.*}} axis 0 [0, %[[COUNT]]]
# CHECK: to tensor<?x?x3x4xf32>
@case
def position_table(g):
    x = g.input("x", ["batch", "length", 12])
    positions = g.Slice(ones(512, 12), [0], g.size(x, 1))
    g.show(split_heads(g, g.Add(x, positions), x))


# CHECK-LABEL: == expand_with_placeholders
# CHECK-NOT: arith.select
# CHECK: qopt.broadcast %{{.*}} to [%dim, 1, 8]
@case
def expand_with_placeholders(g):
    shape = g.Concat(g.size(g.input("x", ["batch", 3]), 0), [-1, -1], axis=0)
    g.show(g.Expand(ones(1, 1, 8), g.Where(g.Equal(shape, -1), 1, shape)))


# CHECK-LABEL: == static_size_of_symbolic_shape
# CHECK-NOT: tensor.dim
# CHECK: qopt.constant dense<6.400000e+01> : tensor<f32>
# CHECK-NEXT: return
@case
def static_size_of_symbolic_shape(g):
    width = g.Gather(g.Shape(g.input("x", ["batch", 64])), -1)
    g.show(g.Cast(width, to=TensorProto.FLOAT))


# CHECK-LABEL: == size_as_data
# CHECK: %[[TWICE:.*]] = arith.muli %dim, %c2
# CHECK: qopt.iota [%[[TWICE]], 1]
@case
def size_as_data(g):
    g.show(g.Mul(g.size(g.input("x", ["batch", 64]), 0), 2))


# CHECK-LABEL: == symbolic_range
# CHECK: %[[RANGE:.*]] = qopt.iota [0, %dim]
# CHECK-NEXT: return %[[RANGE]]
@case
def symbolic_range(g):
    g.show(g.Range(0, g.Size(g.input("x", ["length"], np.int64)), 1))


# CHECK-LABEL: == long_chain_of_constants
# CHECK-NOT: = qopt.
# CHECK: qopt.constant dense<10001>
# CHECK-NEXT: return
@case
def long_chain_of_constants(g):
    size = g.constant([1])
    for _ in range(10000):
        size = g.Add(size, 1)
    g.show(size)
