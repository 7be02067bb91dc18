// RUN: qopt %s --qopt-prepare | FileCheck %s

!image = tensor<1x5x5x2xf32>
!one = tensor<1xf32>

// CHECK-LABEL: @conv_lists_the_padding_before_then_after
// CHECK-NOT: tosa
// CHECK: qopt.conv {{.*}} padding = array<i64: 1, 3, 2, 4>, qopt.name = "stem"
// CHECK-NOT: tosa
func.func @conv_lists_the_padding_before_then_after(%x: !image, %w: tensor<1x1x1x2xf32>, %b: !one) -> tensor<1x8x12x1xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : !one}> : () -> !one
  %0 = tosa.conv2d %x, %w, %b, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 1, 2, 3, 4>, stride = array<i64: 1, 1>}
      : (!image, tensor<1x1x1x2xf32>, !one, !one, !one) -> tensor<1x8x12x1xf32> loc("stem")
  return %0 : tensor<1x8x12x1xf32>
}

// CHECK-LABEL: @depthwise_is_grouped
// CHECK: %[[W:.*]] = qopt.constant {{.*}} : tensor<6x5x5x1xf32>
// CHECK: qopt.conv %{{.*}}, %[[W]], {{.*}} groups = 2
func.func @depthwise_is_grouped(%x: !image, %b: tensor<6xf32>) -> tensor<1x1x1x6xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : !one}> : () -> !one
  %w = "tosa.const"() <{values = dense<1.0> : tensor<5x5x2x3xf32>}> : () -> tensor<5x5x2x3xf32>
  %0 = tosa.depthwise_conv2d %x, %w, %b, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (!image, tensor<5x5x2x3xf32>, tensor<6xf32>, !one, !one) -> tensor<1x1x1x6xf32>
  return %0 : tensor<1x1x1x6xf32>
}

// CHECK-LABEL: @clamp_to_the_largest_float_is_a_relu
// CHECK-NEXT: qopt.elementwise relu
func.func @clamp_to_the_largest_float_is_a_relu(%x: !image) -> !image {
  %0 = tosa.clamp %x {min_val = 0.0 : f32, max_val = 3.40282347E+38 : f32} : (!image) -> !image
  return %0 : !image
}

// CHECK-LABEL: @lower_clamp_is_not
// CHECK-DAG: %[[MIN:.*]] = qopt.constant dense<0.000000e+00>
// CHECK-DAG: %[[MAX:.*]] = qopt.constant dense<6.000000e+00>
// CHECK: qopt.elementwise clamp %{{.*}}, %[[MIN]], %[[MAX]]
func.func @lower_clamp_is_not(%x: !image) -> !image {
  %0 = tosa.clamp %x {min_val = 0.0 : f32, max_val = 6.0 : f32} : (!image) -> !image
  return %0 : !image
}

// CHECK-LABEL: @op_that_ignores_nan_stays
// CHECK-NEXT: tosa.maximum
func.func @op_that_ignores_nan_stays(%x: !image, %y: !image) -> !image {
  %0 = tosa.maximum %x, %y {nan_mode = IGNORE} : (!image, !image) -> !image
  return %0 : !image
}

// CHECK-LABEL: @product_with_a_shift
// CHECK: qopt.elementwise shift_right
func.func @product_with_a_shift(%x: tensor<2xi32>) -> tensor<2xi32> {
  %shift = "tosa.const"() <{values = dense<3> : tensor<1xi8>}> : () -> tensor<1xi8>
  %0 = tosa.mul %x, %x, %shift : (tensor<2xi32>, tensor<2xi32>, tensor<1xi8>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

// CHECK-LABEL: @half_precision_stays
// CHECK-NEXT: tosa.abs
func.func @half_precision_stays(%x: tensor<2xf16>) -> tensor<2xf16> {
  %0 = tosa.abs %x : (tensor<2xf16>) -> tensor<2xf16>
  return %0 : tensor<2xf16>
}
