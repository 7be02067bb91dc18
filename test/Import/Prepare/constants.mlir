// RUN: qopt %s --qopt-prepare | FileCheck %s

// CHECK-LABEL: @resource_behind_a_transpose
// CHECK-NEXT: %[[C:.*]] = qopt.constant dense<{{\[\[}}1, 3], [2, 4]]>
// CHECK-NEXT: return %[[C]]
func.func @resource_behind_a_transpose() -> tensor<2x2xi8> {
  %0 = qopt.constant dense_resource<bytes> : tensor<2x2xi8>
  %1 = qopt.transpose %0 [1, 0] : tensor<2x2xi8> to tensor<2x2xi8>
  return %1 : tensor<2x2xi8>
}

// CHECK-LABEL: @large_broadcast_stays
// CHECK: qopt.broadcast
func.func @large_broadcast_stays() -> tensor<100000x2xf32> {
  %0 = qopt.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %1 = qopt.broadcast %0 to [100000, 2] : tensor<2xf32> to tensor<100000x2xf32>
  return %1 : tensor<100000x2xf32>
}

!i8 = !quant.uniform<i8:f32, 0.5>

// CHECK-LABEL: @quantize_folds_and_dequantize_stays
// CHECK-NEXT: %[[C:.*]] = qopt.constant dense<[2, -128]> : tensor<2xi8> as
// CHECK-NEXT: qopt.dequantize %[[C]]
func.func @quantize_folds_and_dequantize_stays() -> tensor<2xf32> {
  %0 = qopt.constant dense<[1.25, -99.0]> : tensor<2xf32>
  %1 = qopt.quantize %0 : tensor<2xf32> to tensor<2x!i8>
  %2 = qopt.dequantize %1 : tensor<2x!i8> to tensor<2xf32>
  return %2 : tensor<2xf32>
}

!rows = !quant.uniform<i8:f32:0, {0.5, 2.0}>

// CHECK-LABEL: @transpose_moves_the_codes
// CHECK-NEXT: %[[C:.*]] = qopt.constant dense<{{\[\[}}1, 3], [2, 4]]> : tensor<2x2xi8> as
// CHECK-NEXT: %[[Y:.*]] = qopt.dequantize %[[C]]
// CHECK-NEXT: return %[[Y]]
func.func @transpose_moves_the_codes() -> tensor<2x2xf32> {
  %0 = qopt.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8> as tensor<2x2x!rows>
  %1 = qopt.dequantize %0 : tensor<2x2x!rows> to tensor<2x2xf32>
  %2 = qopt.transpose %1 [1, 0] : tensor<2x2xf32> to tensor<2x2xf32>
  return %2 : tensor<2x2xf32>
}

// CHECK-LABEL: @slice_within_channels_moves_the_codes
// CHECK-NEXT: %[[C:.*]] = qopt.constant dense<{{\[\[}}2], [4]]> : tensor<2x1xi8> as
// CHECK-NEXT: %[[Y:.*]] = qopt.dequantize %[[C]]
// CHECK-NEXT: return %[[Y]]
func.func @slice_within_channels_moves_the_codes() -> tensor<2x1xf32> {
  %0 = qopt.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8> as tensor<2x2x!rows>
  %1 = qopt.dequantize %0 : tensor<2x2x!rows> to tensor<2x2xf32>
  %2 = qopt.slice %1 axis 1 [1, 1] : tensor<2x2xf32> to tensor<2x1xf32>
  return %2 : tensor<2x1xf32>
}

// CHECK-LABEL: @reshape_that_mixes_channels_stays
// CHECK: %[[Y:.*]] = qopt.dequantize
// CHECK-NEXT: qopt.reshape %[[Y]] to [3, 2]
func.func @reshape_that_mixes_channels_stays() -> tensor<3x2xf32> {
  %0 = qopt.constant dense<1> : tensor<2x3xi8> as tensor<2x3x!rows>
  %1 = qopt.dequantize %0 : tensor<2x3x!rows> to tensor<2x3xf32>
  %2 = qopt.reshape %1 to [3, 2] : tensor<2x3xf32> to tensor<3x2xf32>
  return %2 : tensor<3x2xf32>
}

{-# dialect_resources: {builtin: {bytes: "0x0100000001020304"}} #-}
