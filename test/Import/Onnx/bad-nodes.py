# RUN: env PYTHONPATH=%S/Inputs %python %s %t | FileCheck %s
"""Nodes that are malformed, or that the dialect cannot express."""

import numpy as np
from models import case, ones
from onnx import TensorProto


# CHECK-LABEL: == missing_input
# CHECK: error: {{.*}}model.onnx: Add node 'sum': input 1 is missing
@case
def missing_input(g):
    g.refuse(g.Add(g.input("x", [2, 3]), name="sum"))


# CHECK-LABEL: == gap_among_inputs
# CHECK: input 1 is missing
@case
def gap_among_inputs(g):
    g.refuse(g.Concat(g.input("x", [2, 3]), None, "x", axis=0))


# CHECK-LABEL: == extra_input
# CHECK: there are 2 inputs, but at most 1 are allowed
@case
def extra_input(g):
    g.refuse(g.Relu(g.input("x", [2, 3]), "x"))


# CHECK-LABEL: == extra_output
# CHECK: 'at' is an extra output of its node, which is not supported
@case
def extra_output(g):
    g.refuse(g.Relu(g.input("x", [1, 2, 8]), outputs=["y", "at"])[1])


# CHECK-LABEL: == unknown_attribute
# CHECK: the attribute 'axis' is not supported
@case
def unknown_attribute(g):
    g.refuse(g.Add(g.input("x", [2, 3]), "x", axis=0))


# CHECK-LABEL: == attribute_of_other_type
# CHECK: the attribute 'axis' has the type FLOAT, expected INT
@case
def attribute_of_other_type(g):
    g.refuse(g.Softmax(g.input("x", [2, 3]), axis=1.0))


# CHECK-LABEL: == missing_attribute
# CHECK: the attribute 'to' is missing
@case
def missing_attribute(g):
    g.refuse(g.Cast(g.input("x", [2, 3])))


# CHECK-LABEL: == unknown_choice
# CHECK: the attribute 'approximate' is 'fast', expected one of: none, tanh
@case
def unknown_choice(g):
    g.opset = 20
    g.refuse(g.Gelu(g.input("x", [2, 3]), approximate="fast"))


# CHECK-LABEL: == cast_to_other_type
# CHECK: the element type uint64 is not supported
@case
def cast_to_other_type(g):
    g.refuse(g.Cast(g.input("x", [2, 3]), to=TensorProto.UINT64))


# CHECK-LABEL: == axis_out_of_range
# CHECK: axis -3 is out of range for a rank of 2
@case
def axis_out_of_range(g):
    g.refuse(g.Softmax(g.input("x", [2, 3]), axis=-3))


# CHECK-LABEL: == axis_twice
# CHECK: axis -1 is named twice
@case
def axis_twice(g):
    g.refuse(g.ReduceSum(g.input("x", [2, 3]), [1, -1]))


# CHECK-LABEL: == shapes_disagree
# CHECK: Add node 'v0': {{.*}}cannot broadcast 2x3 with 4
@case
def shapes_disagree(g):
    g.refuse(g.Add(g.input("x", [2, 3]), ones(4)))


# CHECK-LABEL: == result_that_overflows
# CHECK: past the limit of 2^36 elements
@case
def result_that_overflows(g):
    g.refuse(g.ConstantOfShape([2**40, 2**40]))


# CHECK-LABEL: == activation_of_integers
# CHECK: the input must hold floats
@case
def activation_of_integers(g):
    g.refuse(g.LeakyRelu(g.input("x", [2], np.int32)))


# CHECK-LABEL: == rank_from_data
# CHECK: 'shape' must be a short list of int32 or int64, of a static length
@case
def rank_from_data(g):
    g.refuse(g.Reshape(g.input("x", [2, 3]), g.input("shape", ["rank"], np.int64)))


# CHECK-LABEL: == axes_from_data
# CHECK: 'axes' must be a constant, but depends on data
@case
def axes_from_data(g):
    g.refuse(g.Squeeze(g.input("x", [1, 3]), g.input("axes", [1], np.int64)))


# CHECK-LABEL: == mask_of_starts_and_ends
# CHECK: cannot reshape 2 to 1
@case
def mask_of_starts_and_ends(g):
    operands = g.input("x", [1, 4, 8]), ones(8, 24), ones(24), np.int32([4, 1])
    g.refuse(g.Attention(*operands, num_heads=2, domain="com.microsoft"))


# CHECK-LABEL: == shape_of_floats
# CHECK: 'shape' must be a list of integers, but is tensor<1xf32>
@case
def shape_of_floats(g):
    g.refuse(g.Reshape(g.input("x", [2, 3]), [6.0]))


# CHECK-LABEL: == pads_of_other_length
# CHECK: 'pads' needs two 32-bit amounts for each of 2 axes
@case
def pads_of_other_length(g):
    g.refuse(g.Pad(g.input("x", [2, 3]), [1, 1]))


# CHECK-LABEL: == conv_of_matrix
# CHECK: input 0 has the shape 2x3, but needs a rank of 3 or more
@case
def conv_of_matrix(g):
    g.refuse(g.Conv(g.input("x", [2, 3]), ones(1, 3)))


# CHECK-LABEL: == conv_stride_of_zero
# CHECK: 'strides' is [0], expected 1 numbers from 1 to 2^24
@case
def conv_stride_of_zero(g):
    g.refuse(g.Conv(g.input("x", [1, 2, 8]), ones(1, 2, 3), strides=[0]))


# CHECK-LABEL: == conv_kernel_disagrees
# CHECK: a weight of 1x2x3 does not fit
@case
def conv_kernel_disagrees(g):
    g.refuse(g.Conv(g.input("x", [1, 2, 8]), ones(1, 2, 3), kernel_shape=[2]))


# CHECK-LABEL: == conv_padding_of_symbolic_size
# CHECK: auto_pad SAME_UPPER with a stride needs static spatial sizes
@case
def conv_padding_of_symbolic_size(g):
    g.refuse(g.Conv(g.input("x", [1, 2, "n"]), ones(1, 2, 3), strides=[2], auto_pad="SAME_UPPER"))


# CHECK-LABEL: == conv_transpose_groups
# CHECK: 2 channels do not divide into 0 groups
@case
def conv_transpose_groups(g):
    g.refuse(g.ConvTranspose(g.input("x", [1, 2, 8]), ones(2, 1, 3), group=0))


# CHECK-LABEL: == conv_transpose_to_shape
# CHECK: 'output_shape' needs static spatial sizes
@case
def conv_transpose_to_shape(g):
    g.refuse(g.ConvTranspose(g.input("x", [1, 2, "n"]), ones(2, 1, 3), output_shape=[9]))


# CHECK-LABEL: == pool_without_window
# CHECK: the attribute 'kernel_shape' is missing
@case
def pool_without_window(g):
    g.refuse(g.MaxPool(g.input("x", [1, 2, 8])))


# CHECK-LABEL: == gemm_of_vector
# CHECK: the second factor must be a matrix, but is 3
@case
def gemm_of_vector(g):
    g.refuse(g.Gemm(g.input("x", [2, 3]), ones(3)))


# CHECK-LABEL: == integer_matmul
# CHECK: cannot multiply 1x2 by 1x2
@case
def integer_matmul(g):
    g.refuse(g.MatMul(g.input("x", [2], np.int32), ones(1, 2, dtype=np.int32)))


# CHECK-LABEL: == batch_norm_in_training
# CHECK: training mode is not supported
@case
def batch_norm_in_training(g):
    g.refuse(g.BatchNormalization(g.input("x", [1, 2, 8]), *[ones(2)] * 4, training_mode=1))


# CHECK-LABEL: == dropout_in_training
# CHECK: training mode is not supported
@case
def dropout_in_training(g):
    g.refuse(g.Dropout(g.input("x", [2, 3]), 0.5, True))


# CHECK-LABEL: == group_norm_groups
# CHECK: 2 channels do not divide into 3 groups
@case
def group_norm_groups(g):
    g.opset = 21
    g.refuse(g.GroupNormalization(g.input("x", [1, 2, 8]), ones(2), ones(2), num_groups=3))


# CHECK-LABEL: == squeeze_of_symbolic_shape
# CHECK: 'axes' is needed for the symbolic shape 1x2x?
@case
def squeeze_of_symbolic_shape(g):
    g.refuse(g.Squeeze(g.input("x", [1, 2, "n"])))


# CHECK-LABEL: == slice_step_of_zero
# CHECK: a step must fit 32 bits, and not be 0
@case
def slice_step_of_zero(g):
    g.refuse(g.Slice(g.input("x", [2, 3]), [0], [2], [0], [0]))


# CHECK-LABEL: == slice_lists_disagree
# CHECK: differ in length
@case
def slice_lists_disagree(g):
    g.refuse(g.Slice(g.input("x", [2, 3]), [0, 0], [2]))


# CHECK-LABEL: == split_leaves_a_rest
# CHECK: the parts do not add up to the size of the axis
@case
def split_leaves_a_rest(g):
    g.refuse(*g.Split(g.input("x", [2, 3]), [1, 1], axis=1, outputs=["a", "b"]))


# CHECK-LABEL: == split_into_other_count
# CHECK: there must be one part for each of the 1 outputs
@case
def split_into_other_count(g):
    g.refuse(g.Split(g.input("x", [2, 3]), [1, 1]))


# CHECK-LABEL: == tile_of_other_rank
# CHECK: 'repeats' needs a number for each axis
@case
def tile_of_other_rank(g):
    g.refuse(g.Tile(g.input("x", [2, 3]), [2]))


# CHECK-LABEL: == range_step_of_zero
# CHECK: 'delta' must not be 0
@case
def range_step_of_zero(g):
    g.refuse(g.Range(0, 5, 0))


# CHECK-LABEL: == range_without_end
# CHECK: the range has no end
@case
def range_without_end(g):
    g.refuse(g.Range(0.5, np.inf, 1.0))


# CHECK-LABEL: == gather_too_deep
# CHECK: cannot index 2x3 by 3 with 0 batch axes
@case
def gather_too_deep(g):
    g.refuse(g.GatherND(g.input("x", [2, 3]), [0, 0, 0]))


# CHECK-LABEL: == resize_without_target
# CHECK: needs either 'scales' or 'sizes'
@case
def resize_without_target(g):
    g.refuse(g.Resize(g.input("x", [2, 3])))


# CHECK-LABEL: == resize_by_negative_scale
# CHECK: cannot resize axis 1 from 3 to -3
@case
def resize_by_negative_scale(g):
    g.refuse(g.Resize(g.input("x", [2, 3]), None, [1.0, -1.0]))


# CHECK-LABEL: == interpolating_integers
# CHECK: only floats can be interpolated
@case
def interpolating_integers(g):
    g.refuse(g.Resize(g.input("x", [2], np.int32), None, [2.0], mode="linear"))


# CHECK-LABEL: == codes_of_other_type
# CHECK: codes must be int8, uint8, int16, uint16 or int32, but are i64
@case
def codes_of_other_type(g):
    g.refuse(g.DequantizeLinear([1], 0.5))


# CHECK-LABEL: == zero_point_of_other_type
# CHECK: a zero point must have the type of its codes, i32
@case
def zero_point_of_other_type(g):
    g.refuse(g.DequantizeLinear(g.input("x", [2], np.int32), 0.5, np.uint8(0)))


# CHECK-LABEL: == weight_zero_point_from_data
# CHECK: the second zero point must be a constant
@case
def weight_zero_point_from_data(g):
    x = g.input("x", [2, 2], np.uint8)
    g.refuse(g.MatMulInteger(x, x, None, g.input("zero", [], np.uint8)))


# CHECK-LABEL: == accumulator_could_overflow
# CHECK: sums 40000 products, which could overflow i32
@case
def accumulator_could_overflow(g):
    x = g.input("x", [40000], np.uint8)
    g.refuse(g.MatMulInteger(x, x))


# CHECK-LABEL: == scatter_out_of_range
# CHECK: index 3 is outside an axis of 3
@case
def scatter_out_of_range(g):
    g.refuse(g.ScatterND(g.input("x", [2, 3]), [[0, 3]], ones(1)))


# CHECK-LABEL: == attention_without_heads
# CHECK: of rank 3 and a positive 'q_num_heads'
@case
def attention_without_heads(g):
    g.opset = 23
    g.refuse(g.Attention(*[g.input("x", [1, 2, 8])] * 3))
