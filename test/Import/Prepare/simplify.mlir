// RUN: qopt %s --qopt-prepare | FileCheck %s

!image = tensor<1x4x2xf32>
!padded = tensor<1x7x2xf32>
!weight = tensor<2x4x2xf32>

// CHECK-LABEL: @conv_absorbs_zeros
// CHECK-NEXT: qopt.conv {{.*}} padding = array<i64: 1, 2>
func.func @conv_absorbs_zeros(%x: !image, %w: !weight) -> !image {
  %0 = qopt.pad %x [0, 1, 0, 0, 2, 0] : !image to !padded
  %1 = qopt.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!padded, !weight) -> !image
  return %1 : !image
}

// CHECK-LABEL: @conv_leaves_other_padding
// CHECK-NEXT: %[[P:.*]] = qopt.pad
// CHECK-NEXT: qopt.conv %[[P]]
func.func @conv_leaves_other_padding(%x: !image, %w: !weight) -> !image {
  %0 = qopt.pad %x [0, 1, 0, 0, 2, 0] {value = 1.0} : !image to !padded
  %1 = qopt.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!padded, !weight) -> !image
  return %1 : !image
}

// CHECK-LABEL: @max_pool_absorbs_the_lowest_float
// CHECK-NEXT: qopt.pool max {{.*}} padding = array<i64: 1, 2>
func.func @max_pool_absorbs_the_lowest_float(%x: !image) -> !image {
  %0 = qopt.pad %x [0, 1, 0, 0, 2, 0] {value = -3.4028234663852886E+38} : !image to !padded
  %1 = qopt.pool max %0 {window = array<i64: 4>, strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!padded) -> !image
  return %1 : !image
}

// CHECK-LABEL: @max_pool_leaves_zeros
// CHECK-NEXT: %[[P:.*]] = qopt.pad
// CHECK-NEXT: qopt.pool max %[[P]]
func.func @max_pool_leaves_zeros(%x: !image) -> !image {
  %0 = qopt.pad %x [0, 1, 0, 0, 2, 0] : !image to !padded
  %1 = qopt.pool max %0 {window = array<i64: 4>, strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!padded) -> !image
  return %1 : !image
}

// CHECK-LABEL: @global_pool_is_a_reduction
// CHECK-NEXT: qopt.reduce mean %{{.*}} over [1]
func.func @global_pool_is_a_reduction(%x: !image) -> tensor<1x1x2xf32> {
  %0 = qopt.pool mean %x {window = array<i64: 4>, strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!image) -> tensor<1x1x2xf32>
  return %0 : tensor<1x1x2xf32>
}

// CHECK-LABEL: @strided_pool_with_one_result_is_not_global
// CHECK-NEXT: qopt.pool mean
func.func @strided_pool_with_one_result_is_not_global(%x: !image) -> tensor<1x1x2xf32> {
  %0 = qopt.pool mean %x {window = array<i64: 3>, strides = array<i64: 3>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!image) -> tensor<1x1x2xf32>
  return %0 : tensor<1x1x2xf32>
}

// CHECK-LABEL: @adjacent_reductions_merge
// CHECK-NEXT: %[[Y:.*]] = qopt.reduce sum %{{.*}} over [1, 2]
// CHECK-NEXT: return %[[Y]]
func.func @adjacent_reductions_merge(%x: !image) -> tensor<1x1x1xf32> {
  %0 = qopt.reduce sum %x over [2] : (!image) -> tensor<1x4x1xf32>
  %1 = qopt.reduce sum %0 over [1] : (tensor<1x4x1xf32>) -> tensor<1x1x1xf32>
  return %1 : tensor<1x1x1xf32>
}

// CHECK-LABEL: @unlike_reductions_stay
// CHECK-NEXT: %[[Y:.*]] = qopt.reduce max
// CHECK-NEXT: qopt.reduce sum %[[Y]]
func.func @unlike_reductions_stay(%x: !image) -> tensor<1x1x1xf32> {
  %0 = qopt.reduce max %x over [2] : (!image) -> tensor<1x4x1xf32>
  %1 = qopt.reduce sum %0 over [1] : (tensor<1x4x1xf32>) -> tensor<1x1x1xf32>
  return %1 : tensor<1x1x1xf32>
}

// CHECK-LABEL: @weight_loses_its_idle_batch_axis
// CHECK: qopt.matmul {{.*}} : (tensor<1x4x2xf32>, tensor<2x2xf32>)
func.func @weight_loses_its_idle_batch_axis(%x: !image) -> !image {
  %w = qopt.constant dense<1.0> : tensor<1x2x2xf32>
  %0 = qopt.matmul %x, %w : (!image, tensor<1x2x2xf32>) -> !image
  return %0 : !image
}

// CHECK-LABEL: @weight_keeps_an_axis_that_sets_the_rank
// CHECK: qopt.matmul {{.*}} : (tensor<4x2xf32>, tensor<1x2x2xf32>)
func.func @weight_keeps_an_axis_that_sets_the_rank(%x: tensor<4x2xf32>) -> !image {
  %w = qopt.constant dense<1.0> : tensor<1x2x2xf32>
  %0 = qopt.matmul %x, %w : (tensor<4x2xf32>, tensor<1x2x2xf32>) -> !image
  return %0 : !image
}

// CHECK-LABEL: @cube_is_two_products
// CHECK-SAME: (%[[X:.*]]: tensor
// CHECK-NEXT: %[[S:.*]] = qopt.elementwise mul %[[X]], %[[X]]
// CHECK-NEXT: qopt.elementwise mul %[[S]], %[[X]]
func.func @cube_is_two_products(%x: !image) -> !image {
  %three = qopt.constant dense<3.0> : tensor<f32>
  %0 = qopt.elementwise pow %x, %three : (!image, tensor<f32>) -> !image
  return %0 : !image
}

// CHECK-LABEL: @other_powers_stay
// CHECK: qopt.elementwise pow
func.func @other_powers_stay(%x: !image) -> !image {
  %exponent = qopt.constant dense<2.5> : tensor<f32>
  %0 = qopt.elementwise pow %x, %exponent : (!image, tensor<f32>) -> !image
  return %0 : !image
}

// CHECK-LABEL: @needless_broadcasts_go
// CHECK-NOT: qopt.broadcast
// CHECK: qopt.elementwise fma {{.*}} : (tensor<1x4x2xf32>, tensor<2xf32>, tensor<f32>)
func.func @needless_broadcasts_go(%x: !image, %row: tensor<2xf32>) -> !image {
  %ones = qopt.constant dense<1.0> : !image
  %rows = qopt.broadcast %row to [1, 4, 2] : tensor<2xf32> to !image
  %0 = qopt.elementwise fma %x, %rows, %ones : (!image, !image, !image) -> !image
  return %0 : !image
}

// CHECK-LABEL: @constant_that_sets_the_shape_stays
// CHECK: qopt.elementwise add {{.*}} : (tensor<2xf32>, tensor<1x4x2xf32>)
func.func @constant_that_sets_the_shape_stays(%row: tensor<2xf32>) -> !image {
  %ones = qopt.constant dense<1.0> : !image
  %0 = qopt.elementwise add %row, %ones : (tensor<2xf32>, !image) -> !image
  return %0 : !image
}
