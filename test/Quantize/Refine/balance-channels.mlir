// RUN: qopt %s --split-input-file --qopt-balance-channels | FileCheck %s

// The second channel is 256 times as wide, and its weight 256 times as small. A
// gain of 1/256 evens out both. The new range is [-1, 1] times a margin of
// 1.4 + 24 / 40.

// CHECK: qopt.observer @[[OWN:x_.*]] #qopt.spec{{.*}} range [-2.000000e+00] to [2.000000e+00]
// CHECK-LABEL: func @uneven
// CHECK: qopt.constant dense<2.560000e+02> : tensor<2x1xf32>
// CHECK: %[[GAINS:.*]] = qopt.constant dense<[1.000000e+00, 3.906250e-03]>
// CHECK: %[[EVEN:.*]] = qopt.elementwise batch_norm %arg0, %[[GAINS]],
// CHECK-NEXT: qopt.observe %[[EVEN]], @[[OWN]]
qopt.observer @x #qopt.spec<u8, method = mse> range [-256.0] to [256.0]
qopt.observer @w #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 1> range [0.0] to [256.0]
func.func @uneven(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %w = qopt.constant dense<[[256.0], [1.0]]> : tensor<2x1xf32>
  %0 = qopt.observe %w, @w : tensor<2x1xf32>
  %1 = qopt.observe %x, @x {qopt.seen = {count = 40, min = array<f32: -1.0, -256.0>,
      max = array<f32: 1.0, 256.0>, mean = array<f32: 0.0, 0.0>}} : tensor<1x2xf32>
  %2 = qopt.matmul %1, %0 : (tensor<1x2xf32>, tensor<2x1xf32>) -> tensor<1x1xf32>
  return %2 : tensor<1x1xf32>
}

// -----

// CHECK-LABEL: func @even
// CHECK: qopt.observe %arg0, @x
qopt.observer @x #qopt.spec<u8, method = mse> range [-256.0] to [256.0]
qopt.observer @w #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 1> range [0.0] to [256.0]
func.func @even(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %w = qopt.constant dense<[[256.0], [256.0]]> : tensor<2x1xf32>
  %0 = qopt.observe %w, @w : tensor<2x1xf32>
  %1 = qopt.observe %x, @x {qopt.seen = {count = 40, min = array<f32: -256.0, -256.0>,
      max = array<f32: 256.0, 256.0>, mean = array<f32: 0.0, 0.0>}} : tensor<1x2xf32>
  %2 = qopt.matmul %1, %0 : (tensor<1x2xf32>, tensor<2x1xf32>) -> tensor<1x1xf32>
  return %2 : tensor<1x1xf32>
}

// -----

// CHECK-LABEL: func @too_few_values
// CHECK: qopt.observe %arg0, @x
qopt.observer @x #qopt.spec<u8, method = mse> range [-256.0] to [256.0]
qopt.observer @w #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 1> range [0.0] to [256.0]
func.func @too_few_values(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %w = qopt.constant dense<[[256.0], [1.0]]> : tensor<2x1xf32>
  %0 = qopt.observe %w, @w : tensor<2x1xf32>
  %1 = qopt.observe %x, @x {qopt.seen = {count = 15, min = array<f32: -1.0, -256.0>,
      max = array<f32: 1.0, 256.0>, mean = array<f32: 0.0, 0.0>}} : tensor<1x2xf32>
  %2 = qopt.matmul %1, %0 : (tensor<1x2xf32>, tensor<2x1xf32>) -> tensor<1x1xf32>
  return %2 : tensor<1x1xf32>
}

// -----

// CHECK-LABEL: func @another_method
// CHECK: qopt.observe %arg0, @x
qopt.observer @x #qopt.spec<u8> range [-256.0] to [256.0]
qopt.observer @w #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 1> range [0.0] to [256.0]
func.func @another_method(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %w = qopt.constant dense<[[256.0], [1.0]]> : tensor<2x1xf32>
  %0 = qopt.observe %w, @w : tensor<2x1xf32>
  %1 = qopt.observe %x, @x {qopt.seen = {count = 40, min = array<f32: -1.0, -256.0>,
      max = array<f32: 1.0, 256.0>, mean = array<f32: 0.0, 0.0>}} : tensor<1x2xf32>
  %2 = qopt.matmul %1, %0 : (tensor<1x2xf32>, tensor<2x1xf32>) -> tensor<1x1xf32>
  return %2 : tensor<1x1xf32>
}
