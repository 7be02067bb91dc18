// RUN: qopt %s --qopt-prepare | FileCheck %s

!last = tensor<1x4x2xf32>
!first = tensor<1x2x4xf32>
!weight = tensor<2x1x2xf32>

// CHECK-LABEL: @transposes_cancel_between_convolutions
// CHECK-NEXT: %[[A:.*]] = qopt.conv
// CHECK-NEXT: %[[R:.*]] = qopt.elementwise relu %[[A]] {qopt.name = "relu"}
// CHECK-NEXT: %[[B:.*]] = qopt.conv %[[R]]
// CHECK-NEXT: return %[[B]]
func.func @transposes_cancel_between_convolutions(%x: !last, %w: !weight) -> !last {
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!last, !weight) -> !last
  %1 = qopt.transpose %0 [0, 2, 1] : !last to !first
  %2 = qopt.elementwise relu %1 : (!first) -> !first loc("relu")
  %3 = qopt.transpose %2 [0, 2, 1] : !first to !last
  %4 = qopt.conv %3, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!last, !weight) -> !last
  return %4 : !last
}

// CHECK-LABEL: @transpose_stays_if_sinking_needs_another
// CHECK-NEXT: %[[T:.*]] = qopt.transpose
// CHECK-NEXT: %[[Y:.*]] = qopt.elementwise add %[[T]]
// CHECK-NEXT: return %[[Y]]
func.func @transpose_stays_if_sinking_needs_another(%x: !last, %other: !first) -> !first {
  %0 = qopt.transpose %x [0, 2, 1] : !last to !first
  %1 = qopt.elementwise add %0, %other : (!first, !first) -> !first
  return %1 : !first
}

!u8 = !quant.uniform<u8:f32, 0.5>

// CHECK-LABEL: @transpose_sinks_through_conversions
// CHECK-NEXT: %[[Q:.*]] = qopt.quantize
// CHECK-NEXT: %[[D:.*]] = qopt.dequantize %[[Q]]
// CHECK-NEXT: qopt.transpose %[[D]]
func.func @transpose_sinks_through_conversions(%x: !last) -> !first {
  %0 = qopt.transpose %x [0, 2, 1] : !last to !first
  %1 = qopt.quantize %0 : !first to tensor<1x2x4x!u8>
  %2 = qopt.dequantize %1 : tensor<1x2x4x!u8> to !first
  return %2 : !first
}

!channels = !quant.uniform<u8:f32:1, {0.5, 2.0}>

// CHECK-LABEL: @scales_on_an_axis_stop_a_transpose
// CHECK-NEXT: %[[T:.*]] = qopt.transpose
// CHECK-NEXT: qopt.quantize %[[T]]
func.func @scales_on_an_axis_stop_a_transpose(%x: !last) -> tensor<1x2x4x!channels> {
  %0 = qopt.transpose %x [0, 2, 1] : !last to !first
  %1 = qopt.quantize %0 : !first to tensor<1x2x4x!channels>
  return %1 : tensor<1x2x4x!channels>
}

// CHECK-LABEL: @axes_follow_a_sinking_transpose
// CHECK-NEXT: %[[C:.*]] = qopt.concat {{.*}} axis 2
// CHECK-NEXT: %[[S:.*]] = qopt.slice %[[C]] axis 1 [1, 3]
// CHECK-NEXT: %[[P:.*]] = qopt.pad %[[S]] [0, 0, 1, 0, 2, 0]
// CHECK-NEXT: qopt.transpose %[[P]] [0, 2, 1]
func.func @axes_follow_a_sinking_transpose(%x: !last) -> tensor<1x5x5xf32> {
  %0 = qopt.transpose %x [0, 2, 1] : !last to !first
  %1 = qopt.concat %0, %0 axis 1 : (!first, !first) -> tensor<1x4x4xf32>
  %2 = qopt.slice %1 axis 2 [1, 3] : tensor<1x4x4xf32> to tensor<1x4x3xf32>
  %3 = qopt.pad %2 [0, 1, 0, 0, 0, 2] : tensor<1x4x3xf32> to tensor<1x5x5xf32>
  return %3 : tensor<1x5x5xf32>
}

// CHECK-LABEL: @transpose_ends_as_a_reshape_after_a_reduction
// CHECK-NEXT: %[[R:.*]] = qopt.reduce mean %{{.*}} over [1]
// CHECK-NEXT: qopt.reshape %[[R]] to [1, 2, 1]
func.func @transpose_ends_as_a_reshape_after_a_reduction(%x: !last) -> tensor<1x2x1xf32> {
  %0 = qopt.transpose %x [0, 2, 1] : !last to !first
  %1 = qopt.reduce mean %0 over [2] : (!first) -> tensor<1x2x1xf32>
  return %1 : tensor<1x2x1xf32>
}

// CHECK-LABEL: @reduced_axes_must_stay_adjacent
// CHECK-NEXT: %[[T:.*]] = qopt.transpose
// CHECK-NEXT: qopt.reduce sum %[[T]] over [0, 1]
func.func @reduced_axes_must_stay_adjacent(%x: !last) -> tensor<1x1x4xf32> {
  %0 = qopt.transpose %x [0, 2, 1] : !last to !first
  %1 = qopt.reduce sum %0 over [0, 1] : (!first) -> tensor<1x1x4xf32>
  return %1 : tensor<1x1x4xf32>
}

// CHECK-LABEL: @activation_moves_next_to_its_convolution
// CHECK-NEXT: %[[C:.*]] = qopt.conv
// CHECK-NEXT: %[[R:.*]] = qopt.elementwise relu %[[C]]
// CHECK-NEXT: qopt.reshape %[[R]] to [8]
func.func @activation_moves_next_to_its_convolution(%x: !last, %w: !weight) -> tensor<8xf32> {
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!last, !weight) -> !last
  %1 = qopt.reshape %0 to [8] : !last to tensor<8xf32>
  %2 = qopt.elementwise relu %1 : (tensor<8xf32>) -> tensor<8xf32>
  return %2 : tensor<8xf32>
}

// CHECK-LABEL: @shift_of_other_channels_stays_after_the_reshape
// CHECK: %[[R:.*]] = qopt.reshape
// CHECK-NEXT: qopt.elementwise add %[[R]]
func.func @shift_of_other_channels_stays_after_the_reshape(%x: !last, %w: !weight) -> !first {
  %shift = qopt.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!last, !weight) -> !last
  %1 = qopt.reshape %0 to [1, 2, 4] : !last to !first
  %2 = qopt.elementwise add %1, %shift : (!first, tensor<4xf32>) -> !first
  return %2 : !first
}

// CHECK-LABEL: @reshapes_around_a_linear_layer_cancel
// CHECK-NEXT: %[[Y:.*]] = qopt.matmul
// CHECK-NEXT: return %[[Y]]
func.func @reshapes_around_a_linear_layer_cancel(%x: !last, %w: tensor<2x2xf32>) -> !last {
  %0 = qopt.reshape %x to [4, 2] : !last to tensor<4x2xf32>
  %1 = qopt.matmul %0, %w : (tensor<4x2xf32>, tensor<2x2xf32>) -> tensor<4x2xf32>
  %2 = qopt.reshape %1 to [1, 4, 2] : tensor<4x2xf32> to !last
  return %2 : !last
}

// CHECK-LABEL: @reshape_of_the_columns_stays
// CHECK-NEXT: %[[Y:.*]] = qopt.matmul
// CHECK-NEXT: qopt.reshape %[[Y]]
func.func @reshape_of_the_columns_stays(%x: !last, %w: tensor<2x2xf32>) -> !first {
  %0 = qopt.matmul %x, %w : (!last, tensor<2x2xf32>) -> !last
  %1 = qopt.reshape %0 to [1, 2, 4] : !last to !first
  return %1 : !first
}
