// RUN: qopt %s --qopt-fuse=target=generic --verify-diagnostics | FileCheck %s

!in = !quant.uniform<u8:f32, 0.5:3>
!w = !quant.uniform<i8:f32:0, {0.25, 1.0}>
!floats = tensor<1x4x2xf32>
!weight = tensor<2x1x2xf32>
// With a zero point of 0, these codes hold no negative value.
!positive = !quant.uniform<u8:f32, 2.0>
!signed = !quant.uniform<u8:f32, 2.0:128>

// The output's scale is folded into the constants, and its range implies the ReLU.
// CHECK-LABEL: @conv_relu
// CHECK-SAME: (%[[X:[^:]*]]: {{[^%]*}}, %[[W:[^:]*]]:
// CHECK-DAG: %[[M:.*]] = qopt.constant dense<[6.250000e-02, 2.500000e-01]>
// CHECK-DAG: %[[B:.*]] = qopt.constant dense<[3.000000e+00, 4.000000e+00]>
// CHECK: %[[Y:.*]] = qopt.conv %[[X]], %[[W]] {{.*}}qopt.name = "conv"{{.*}} tail(%[[M]], %[[B]])
// CHECK-NEXT: ^bb0(%[[SUM:.*]]: i32, %[[SCALE:.*]]: f32, %[[BIAS:.*]]: f32):
// CHECK-NEXT: %[[REAL:.*]] = qopt.elementwise cast %[[SUM]]
// CHECK-NEXT: %[[STEPS:.*]] = qopt.elementwise fma %[[REAL]], %[[SCALE]], %[[BIAS]]
// CHECK-NEXT: %[[CODE:.*]] = qopt.elementwise encode %[[STEPS]]
// CHECK-NEXT: qopt.yield %[[CODE]]
// CHECK-NEXT: }
// CHECK-NEXT: return %[[Y]]
func.func @conv_relu(%x: tensor<1x4x2x!in>, %w: tensor<2x1x2x!w>) -> tensor<1x4x2x!positive> {
  %input = qopt.dequantize %x : tensor<1x4x2x!in> to !floats
  %weight = qopt.dequantize %w : tensor<2x1x2x!w> to !weight
  %bias = qopt.constant dense<[6.0, 8.0]> : tensor<2xf32>
  %conv = qopt.conv %input, %weight, %bias {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!floats, !weight, tensor<2xf32>) -> !floats loc("conv")
  %relu = qopt.elementwise relu %conv : (!floats) -> !floats
  %y = qopt.quantize %relu : !floats to tensor<1x4x2x!positive>
  return %y : tensor<1x4x2x!positive>
}

// CHECK-LABEL: @relu_that_the_range_does_not_imply
// CHECK-SAME: (%[[X:[^:]*]]: {{[^%]*}}, %[[W:[^:]*]]:
// CHECK: qopt.conv %[[X]], %[[W]]
// CHECK: %[[RELU:.*]] = qopt.elementwise relu %{{.*}} : (f32) -> f32
// CHECK-NEXT: qopt.elementwise encode %[[RELU]]
func.func @relu_that_the_range_does_not_imply(%x: tensor<1x4x2x!in>, %w: tensor<2x1x2x!w>) -> tensor<1x4x2x!signed> {
  %input = qopt.dequantize %x : tensor<1x4x2x!in> to !floats
  %weight = qopt.dequantize %w : tensor<2x1x2x!w> to !weight
  %bias = qopt.constant dense<[6.0, 8.0]> : tensor<2xf32>
  %conv = qopt.conv %input, %weight, %bias {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!floats, !weight, tensor<2xf32>) -> !floats loc("conv")
  %relu = qopt.elementwise relu %conv : (!floats) -> !floats
  %y = qopt.quantize %relu : !floats to tensor<1x4x2x!signed>
  return %y : tensor<1x4x2x!signed>
}

// CHECK-LABEL: @conv_relu_with_a_second_user
// CHECK-SAME: (%[[X:[^:]*]]: {{[^%]*}}, %[[W:[^:]*]]:
// CHECK: %[[CONV:.*]] = qopt.conv %[[X]], %[[W]]
// CHECK-NOT: elementwise relu
// CHECK: qopt.yield
// CHECK: %[[RELU:.*]] = qopt.map {{.*}}tail(%[[CONV]])
// CHECK: qopt.elementwise relu
// CHECK: return %[[RELU]], %[[CONV]]
func.func @conv_relu_with_a_second_user(%x: tensor<1x4x2x!in>, %w: tensor<2x1x2x!w>) -> (!floats, tensor<1x4x2x!signed>) {
  %input = qopt.dequantize %x : tensor<1x4x2x!in> to !floats
  %weight = qopt.dequantize %w : tensor<2x1x2x!w> to !weight
  %bias = qopt.constant dense<[6.0, 8.0]> : tensor<2xf32>
  %conv = qopt.conv %input, %weight, %bias {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!floats, !weight, tensor<2xf32>) -> !floats loc("conv")
  %codes = qopt.quantize %conv : !floats to tensor<1x4x2x!signed>
  %rounded = qopt.dequantize %codes : tensor<1x4x2x!signed> to !floats
  %relu = qopt.elementwise relu %rounded : (!floats) -> !floats
  return %relu, %codes : !floats, tensor<1x4x2x!signed>
}

// CHECK-LABEL: @second_user_of_the_floats
// CHECK-SAME: (%[[X:[^:]*]]: {{[^%]*}}, %[[W:[^:]*]]:
// CHECK: %[[CONV:.*]] = qopt.conv %[[X]], %[[W]]
// CHECK-NOT: elementwise relu
// CHECK: qopt.yield %{{.*}} : f32
// CHECK: %[[RELU:.*]] = qopt.elementwise relu %[[CONV]]
// CHECK: return %[[RELU]], %[[CONV]]
func.func @second_user_of_the_floats(%x: tensor<1x4x2x!in>, %w: tensor<2x1x2x!w>) -> (!floats, !floats) {
  %input = qopt.dequantize %x : tensor<1x4x2x!in> to !floats
  %weight = qopt.dequantize %w : tensor<2x1x2x!w> to !weight
  %bias = qopt.constant dense<[6.0, 8.0]> : tensor<2xf32>
  %conv = qopt.conv %input, %weight, %bias {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!floats, !weight, tensor<2xf32>) -> !floats loc("conv")
  %relu = qopt.elementwise relu %conv : (!floats) -> !floats
  return %relu, %conv : !floats, !floats
}

// CHECK-LABEL: @residual_add
// CHECK-SAME: (%[[X:[^:]*]]: {{[^%]*}}, %[[W:[^:]*]]:
// CHECK: %[[Y:.*]] = qopt.conv %[[X]], %[[W]] {{.*}} tail(%{{.*}}, %{{.*}}, %[[X]])
// CHECK: %[[STEPS:.*]] = qopt.elementwise fma
// CHECK-DAG: %[[SKIP:.*]] = qopt.elementwise decode
// CHECK-DAG: %[[RATIO:.*]] = qopt.constant 2.500000e-01
// CHECK: qopt.elementwise fma %[[SKIP]], %[[RATIO]], %[[STEPS]]
// CHECK: return %[[Y]]
func.func @residual_add(%x: tensor<1x4x2x!in>, %w: tensor<2x1x2x!w>) -> tensor<1x4x2x!signed> {
  %input = qopt.dequantize %x : tensor<1x4x2x!in> to !floats
  %weight = qopt.dequantize %w : tensor<2x1x2x!w> to !weight
  %bias = qopt.constant dense<[6.0, 8.0]> : tensor<2xf32>
  %conv = qopt.conv %input, %weight, %bias {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!floats, !weight, tensor<2xf32>) -> !floats loc("conv")
  %sum = qopt.elementwise add %input, %conv : (!floats, !floats) -> !floats
  %y = qopt.quantize %sum : !floats to tensor<1x4x2x!signed>
  return %y : tensor<1x4x2x!signed>
}

// CHECK-LABEL: @op_outside_the_patterns
// CHECK-SAME: (%[[X:[^:]*]]: {{[^%]*}}, %[[W:[^:]*]]:
// CHECK: %[[CONV:.*]] = qopt.conv %[[X]], %[[W]]
// CHECK-NOT: elementwise sin
// CHECK: qopt.yield %{{.*}} : f32
// CHECK: qopt.elementwise sin %[[CONV]]
func.func @op_outside_the_patterns(%x: tensor<1x4x2x!in>, %w: tensor<2x1x2x!w>) -> !floats {
  %input = qopt.dequantize %x : tensor<1x4x2x!in> to !floats
  %weight = qopt.dequantize %w : tensor<2x1x2x!w> to !weight
  %bias = qopt.constant dense<[6.0, 8.0]> : tensor<2xf32>
  %conv = qopt.conv %input, %weight, %bias {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!floats, !weight, tensor<2xf32>) -> !floats loc("conv")
  %y = qopt.elementwise sin %conv : (!floats) -> !floats
  return %y : !floats
}

// CHECK-LABEL: @scales_along_the_sum_stay_in_float
// CHECK: qopt.matmul {{.*}}qopt.float = "the scales{{.*}} : (tensor<1x4x2xf32>, tensor<2x3xf32>)
func.func @scales_along_the_sum_stay_in_float(%x: tensor<1x4x2x!in>, %w: tensor<2x3x!w>) -> tensor<1x4x3xf32> {
  %input = qopt.dequantize %x : tensor<1x4x2x!in> to !floats
  %weight = qopt.dequantize %w : tensor<2x3x!w> to tensor<2x3xf32>
  // expected-warning @+1 {{runs in float: the scales of its weight vary along axis 0}}
  %y = qopt.matmul %input, %weight : (!floats, tensor<2x3xf32>) -> tensor<1x4x3xf32>
  return %y : tensor<1x4x3xf32>
}

// CHECK-LABEL: @float_conv_takes_an_epilogue_too
// CHECK-NEXT: %[[Y:.*]] = qopt.conv
// CHECK-NEXT: ^bb0(%[[SUM:.*]]: f32):
// CHECK-NEXT: qopt.elementwise relu %[[SUM]]
// CHECK: return %[[Y]]
func.func @float_conv_takes_an_epilogue_too(%x: !floats, %w: !weight) -> !floats {
  %conv = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!floats, !weight) -> !floats
  %relu = qopt.elementwise relu %conv : (!floats) -> !floats
  return %relu : !floats
}

// CHECK-LABEL: @mean_reads_codes
// CHECK-SAME: (%[[X:[^:]*]]:
// CHECK-NEXT: qopt.reduce mean %[[X]] over [1]
// CHECK-NEXT: ^bb0(%[[MEAN:.*]]: f32):
// CHECK-NEXT: %[[SCALE:.*]] = qopt.constant 5.000000e-01
// CHECK-NEXT: qopt.elementwise mul %[[MEAN]], %[[SCALE]]
func.func @mean_reads_codes(%x: tensor<1x4x2x!in>) -> tensor<1x1x2xf32> {
  %input = qopt.dequantize %x : tensor<1x4x2x!in> to !floats
  %y = qopt.reduce mean %input over [1] : (!floats) -> tensor<1x1x2xf32>
  return %y : tensor<1x1x2xf32>
}
