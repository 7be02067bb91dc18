// RUN: qopt %s --qopt-lower-to-linalg --split-input-file --verify-diagnostics \
// RUN:   | mlir-opt --split-input-file \
// RUN:   | FileCheck %s --implicit-check-not=qopt --implicit-check-not='!quant' --implicit-check-not=ui8

!u = !quant.uniform<u8:f32, 0.5:200>
!w = !quant.uniform<i8:f32, 0.25>

// Unsigned codes become signed ones, and are padded with their zero point.
// CHECK-LABEL: func @conv(%{{.*}}: tensor<?x4x4x2xi8>) -> tensor<?x4x4x3xf32>
// CHECK-DAG:     %[[FILLER:.*]] = arith.constant 72 : i8
// CHECK-DAG:     %[[INPUT_ZERO:.*]] = arith.constant 72 : i32
// CHECK-DAG:     %[[ZERO:.*]] = arith.constant 0 : i32
// CHECK:         arith.xori
// CHECK:         linalg.fill ins(%[[FILLER]] : i8)
// CHECK:         linalg.conv_2d_nhwc_fhwc_q
// CHECK-SAME:      %[[INPUT_ZERO]], %[[ZERO]] : tensor<?x6x6x2xi8>, tensor<3x3x3x2xi8>, i32, i32)
// CHECK-SAME:      -> tensor<?x4x4x3xi32>
func.func @conv(%bytes: tensor<?x4x4x2xui8> {qopt.name = "image"}) -> tensor<?x4x4x3xf32> {
  %codes = qopt.bitcast %bytes : tensor<?x4x4x2xui8> to tensor<?x4x4x2x!u>
  %x = qopt.dequantize %codes : tensor<?x4x4x2x!u> to tensor<?x4x4x2xf32>
  %stored = qopt.constant dense<3> : tensor<3x3x3x2xi8> as tensor<3x3x3x2x!w>
  %w = qopt.dequantize %stored : tensor<3x3x3x2x!w> to tensor<3x3x3x2xf32>
  %y = qopt.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 1>}
      : (tensor<?x4x4x2xf32>, tensor<3x3x3x2xf32>) -> tensor<?x4x4x3xf32>
  return %y : tensor<?x4x4x3xf32>
}

// CHECK-LABEL: func @depthwise
// CHECK:         linalg.depthwise_conv_2d_nhwc_hwc_q {{.*}} -> tensor<1x2x2x2xi32>
func.func @depthwise(%a: tensor<1x4x4x2x!u>, %b: tensor<2x3x3x1x!w>) -> tensor<1x2x2x2xf32> {
  %x = qopt.dequantize %a : tensor<1x4x4x2x!u> to tensor<1x4x4x2xf32>
  %w = qopt.dequantize %b : tensor<2x3x3x1x!w> to tensor<2x3x3x1xf32>
  %y = qopt.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 0, 0, 0, 0>, groups = 2}
      : (tensor<1x4x4x2xf32>, tensor<2x3x3x1xf32>) -> tensor<1x2x2x2xf32>
  return %y : tensor<1x2x2x2xf32>
}

// CHECK-LABEL: func @matmuls
// CHECK:         linalg.quantized_matmul {{.*}} -> tensor<6x5xi32>
// CHECK:         linalg.quantized_batch_matmul {{.*}} -> tensor<2x3x5xi32>
func.func @matmuls(%a: tensor<2x3x4x!u>, %b: tensor<4x5x!w>, %c: tensor<2x4x5x!u>)
    -> (tensor<2x3x5xf32>, tensor<2x3x5xf32>) {
  %x = qopt.dequantize %a : tensor<2x3x4x!u> to tensor<2x3x4xf32>
  %w = qopt.dequantize %b : tensor<4x5x!w> to tensor<4x5xf32>
  %keys = qopt.dequantize %c : tensor<2x4x5x!u> to tensor<2x4x5xf32>
  %y = qopt.matmul %x, %w : (tensor<2x3x4xf32>, tensor<4x5xf32>) -> tensor<2x3x5xf32>
  %z = qopt.matmul %x, %keys : (tensor<2x3x4xf32>, tensor<2x4x5xf32>) -> tensor<2x3x5xf32>
  return %y, %z : tensor<2x3x5xf32>, tensor<2x3x5xf32>
}

// CHECK-LABEL: func @gather
// CHECK:         cf.assert %{{.*}}, "an index of a gather is out of range"
func.func @gather(%table: tensor<4x2xf32>, %rows: tensor<3xi64>) -> tensor<3x2xf32> {
  %y = qopt.gather %table, %rows axis 0 : (tensor<4x2xf32>, tensor<3xi64>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// -----

// A module that is fused already keeps its epilogues, whatever its target.
// CHECK-LABEL: func @fused
// CHECK:         linalg.matmul
// CHECK:         arith.negf
module attributes {qopt.target = "x86-avx2"} {
  func.func @fused(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
    %y = qopt.matmul %x, %x tail() {
    ^bb0(%sum: f32):
      %negated = qopt.elementwise neg %sum : (f32) -> f32
      qopt.yield %negated : f32
    } : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    return %y : tensor<2x2xf32>
  }
}

// -----

// expected-error @below {{the model still has observers}}
module {
  qopt.observer @obs0 #qopt.spec<u8>
}
