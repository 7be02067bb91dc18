// RUN: qopt %s --qopt-fuse=target=generic | FileCheck %s

!fine = !quant.uniform<u8:f32, 0.5:3>
!coarse = !quant.uniform<u8:f32, 2.0>

// CHECK-LABEL: @maximum_runs_on_codes
// CHECK-SAME: (%[[X:[^:]*]]:
// CHECK-NEXT: %[[Y:.*]] = qopt.pool max %[[X]]
// CHECK-NEXT: return %[[Y]]
func.func @maximum_runs_on_codes(%x: tensor<1x5x2x!fine>) -> tensor<1x2x2x!fine> {
  %0 = qopt.dequantize %x : tensor<1x5x2x!fine> to tensor<1x5x2xf32>
  %1 = qopt.pool max %0 {window = array<i64: 4>, strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<1x5x2xf32>) -> tensor<1x2x2xf32>
  %2 = qopt.quantize %1 : tensor<1x2x2xf32> to tensor<1x2x2x!fine>
  return %2 : tensor<1x2x2x!fine>
}

// CHECK-LABEL: @concat_requantizes_only_what_differs
// CHECK-SAME: (%[[A:[^:]*]]: {{[^%]*}}, %[[B:[^:]*]]:
// CHECK-NEXT: %[[D:.*]] = qopt.dequantize %[[A]]
// CHECK-NEXT: %[[Q:.*]] = qopt.quantize %[[D]]
// CHECK-NEXT: %[[Y:.*]] = qopt.concat %[[Q]], %[[B]]
// CHECK-NEXT: return %[[Y]]
func.func @concat_requantizes_only_what_differs(%a: tensor<2x!fine>, %b: tensor<2x!coarse>) -> tensor<4x!coarse> {
  %0 = qopt.dequantize %a : tensor<2x!fine> to tensor<2xf32>
  %1 = qopt.dequantize %b : tensor<2x!coarse> to tensor<2xf32>
  %2 = qopt.concat %0, %1 axis 0 : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  %3 = qopt.quantize %2 : tensor<4xf32> to tensor<4x!coarse>
  return %3 : tensor<4x!coarse>
}

// CHECK-LABEL: @quantize_stays_below_a_value_with_another_user
// CHECK-NEXT: %[[R:.*]] = qopt.reshape
// CHECK-NEXT: qopt.quantize %[[R]]
func.func @quantize_stays_below_a_value_with_another_user(%x: tensor<2x2xf32>) -> (tensor<4xf32>, tensor<4x!fine>) {
  %0 = qopt.reshape %x to [4] : tensor<2x2xf32> to tensor<4xf32>
  %1 = qopt.quantize %0 : tensor<4xf32> to tensor<4x!fine>
  return %0, %1 : tensor<4xf32>, tensor<4x!fine>
}

!rows = !quant.uniform<i8:f32:0, {0.5, 2.0}>

// CHECK-LABEL: @table_is_not_dequantized_whole
// CHECK-NOT: qopt.dequantize
// CHECK: qopt.gather {{.*}} -> tensor<1x3x!quant.uniform<i8:f32, 1.000000e+00>>
func.func @table_is_not_dequantized_whole(%table: tensor<2x3x!rows>, %i: tensor<1xi64>) -> tensor<1x3xf32> {
  %0 = qopt.dequantize %table : tensor<2x3x!rows> to tensor<2x3xf32>
  %1 = qopt.gather %0, %i axis 0 : (tensor<2x3xf32>, tensor<1xi64>) -> tensor<1x3xf32>
  return %1 : tensor<1x3xf32>
}
