// RUN: qopt %s --qopt-prepare | FileCheck %s

!image = tensor<1x4x2xf32>
!weight = tensor<2x1x2xf32>
!channels = tensor<2xf32>

// CHECK-LABEL: @batch_norm_folds_into_conv
// CHECK-DAG: %[[W:.*]] = qopt.constant dense<{{\[\[\[}}2.000000e+00, 4.000000e+00]], {{\[\[}}9.000000e+00, 1.200000e+01]]]>
// CHECK-DAG: %[[B:.*]] = qopt.constant dense<[1.200000e+01, 2.300000e+01]>
// CHECK: %[[Y:.*]] = qopt.conv %{{.*}}, %[[W]], %[[B]] {{.*}}qopt.name = "conv"
// CHECK-NEXT: return %[[Y]]
func.func @batch_norm_folds_into_conv(%x: !image) -> !image {
  %w = qopt.constant dense<[[[1.0, 2.0]], [[3.0, 4.0]]]> : !weight
  %b = qopt.constant dense<1.0> : !channels
  %scale = qopt.constant dense<[2.0, 3.0]> : !channels
  %shift = qopt.constant dense<[10.0, 20.0]> : !channels
  %0 = qopt.conv %x, %w, %b {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!image, !weight, !channels) -> !image loc("conv")
  %1 = qopt.elementwise batch_norm %0, %scale, %shift : (!image, !channels, !channels) -> !image loc("norm")
  return %1 : !image
}

// CHECK-LABEL: @shift_becomes_the_bias_of_any_matmul
// CHECK: %[[B:.*]] = qopt.constant dense<[-1.000000e+00, -2.000000e+00]>
// CHECK: %[[Y:.*]] = qopt.matmul %{{.*}}, %{{.*}}, %[[B]]
// CHECK-NEXT: return %[[Y]]
func.func @shift_becomes_the_bias_of_any_matmul(%x: !image, %w: tensor<2x2xf32>) -> !image {
  %shift = qopt.constant dense<[1.0, 2.0]> : !channels
  %0 = qopt.matmul %x, %w : (!image, tensor<2x2xf32>) -> !image
  %1 = qopt.elementwise sub %0, %shift : (!image, !channels) -> !image
  return %1 : !image
}

// CHECK-LABEL: @scale_needs_a_constant_weight
// CHECK: %[[Y:.*]] = qopt.matmul
// CHECK-NEXT: qopt.elementwise mul %[[Y]]
func.func @scale_needs_a_constant_weight(%x: !image, %w: tensor<2x2xf32>) -> !image {
  %scale = qopt.constant dense<[2.0, 3.0]> : !channels
  %0 = qopt.matmul %x, %w : (!image, tensor<2x2xf32>) -> !image
  %1 = qopt.elementwise mul %0, %scale : (!image, !channels) -> !image
  return %1 : !image
}

// CHECK-LABEL: @second_user_keeps_the_shift_apart
// CHECK: %[[Y:.*]] = qopt.matmul
// CHECK-NEXT: %[[Z:.*]] = qopt.elementwise add %[[Y]]
// CHECK-NEXT: return %[[Y]], %[[Z]]
func.func @second_user_keeps_the_shift_apart(%x: !image, %w: tensor<2x2xf32>) -> (!image, !image) {
  %shift = qopt.constant dense<[1.0, 2.0]> : !channels
  %0 = qopt.matmul %x, %w : (!image, tensor<2x2xf32>) -> !image
  %1 = qopt.elementwise add %0, %shift : (!image, !channels) -> !image
  return %0, %1 : !image, !image
}

// CHECK-LABEL: @shift_of_rows_is_no_bias
// CHECK: %[[Y:.*]] = qopt.matmul
// CHECK-NEXT: qopt.elementwise add %[[Y]]
func.func @shift_of_rows_is_no_bias(%x: !image, %w: tensor<2x2xf32>) -> !image {
  %shift = qopt.constant dense<[[1.0], [2.0], [3.0], [4.0]]> : tensor<4x1xf32>
  %0 = qopt.matmul %x, %w : (!image, tensor<2x2xf32>) -> !image
  %1 = qopt.elementwise add %0, %shift : (!image, tensor<4x1xf32>) -> !image
  return %1 : !image
}

// CHECK-LABEL: @division_by_zero_stays_out_of_the_weight
// CHECK: %[[Y:.*]] = qopt.matmul
// CHECK-NEXT: qopt.elementwise div %[[Y]]
func.func @division_by_zero_stays_out_of_the_weight(%x: !image) -> !image {
  %w = qopt.constant dense<1.0> : tensor<2x2xf32>
  %divisor = qopt.constant dense<[1.0, 0.0]> : !channels
  %0 = qopt.matmul %x, %w : (!image, tensor<2x2xf32>) -> !image
  %1 = qopt.elementwise div %0, %divisor : (!image, !channels) -> !image
  return %1 : !image
}

!picture = tensor<1x3x3x2xf32>

// CHECK-LABEL: @shift_and_scale_become_one_batch_norm
// CHECK-DAG: %[[SCALE:.*]] = qopt.constant dense<[2.000000e+00, 3.000000e+00]>
// CHECK-DAG: %[[SHIFT:.*]] = qopt.constant dense<[-2.000000e+00, -6.000000e+00]>
// CHECK: %[[Y:.*]] = qopt.elementwise batch_norm %{{.*}}, %[[SCALE]], %[[SHIFT]]
// CHECK-NEXT: return %[[Y]]
func.func @shift_and_scale_become_one_batch_norm(%x: !picture) -> !picture {
  %mean = qopt.constant dense<[1.0, 2.0]> : !channels
  %scale = qopt.constant dense<[2.0, 3.0]> : !channels
  %0 = qopt.elementwise sub %x, %mean : (!picture, !channels) -> !picture
  %1 = qopt.elementwise mul %0, %scale : (!picture, !channels) -> !picture
  return %1 : !picture
}

// CHECK-LABEL: @uniform_constants_are_no_batch_norm
// CHECK: %[[Y:.*]] = qopt.elementwise add
// CHECK-NEXT: qopt.elementwise mul %[[Y]]
func.func @uniform_constants_are_no_batch_norm(%x: !picture) -> !picture {
  %three = qopt.constant dense<3.0> : tensor<f32>
  %0 = qopt.elementwise add %x, %three : (!picture, tensor<f32>) -> !picture
  %1 = qopt.elementwise mul %0, %three : (!picture, tensor<f32>) -> !picture
  return %1 : !picture
}
