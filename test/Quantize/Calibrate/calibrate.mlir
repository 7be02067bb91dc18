// RUN: %python -c "import numpy; numpy.save('%t.npy', numpy.float32([[-1, 2], [3, 4]]))"
// RUN: qopt %s --split-input-file --qopt-calibrate=data=%t.npy \
// RUN:   | FileCheck %s --implicit-check-not=qopt.seen --implicit-check-not=qopt.refine
// RUN: qopt %s --split-input-file --qopt-calibrate="data=%t.npy refine=false" \
// RUN:   | FileCheck %s --check-prefix=STOP --implicit-check-not=qopt.seen

// CHECK-LABEL: qopt.observer @over_all_samples
// CHECK-SAME: range [-1.000000e+00] to [4.000000e+00]
!t = tensor<1x2xf32>
qopt.observer @over_all_samples #qopt.spec<u8>
func.func @main(%x: !t) -> !t {
  %0 = qopt.observe %x, @over_all_samples : !t
  return %0 : !t
}

// -----

// x lies in [-1, 4], and -x in [-4, 1].

// CHECK-LABEL: qopt.observer @shared
// CHECK-SAME: range [-4.000000e+00] to [4.000000e+00]
!t = tensor<1x2xf32>
qopt.observer @shared #qopt.spec<u8>
func.func @main(%x: !t) -> !t {
  %0 = qopt.observe %x, @shared : !t
  %1 = qopt.elementwise neg %0 : (!t) -> !t
  %2 = qopt.observe %1, @shared : !t
  return %2 : !t
}

// -----

// CHECK-LABEL: qopt.observer @each_column
// CHECK-SAME: range [-5.000000e+00, 6.000000e+00] to [7.000000e+00, 8.000000e+00]
!t = tensor<1x2xf32>
!w = tensor<2x2xf32>
qopt.observer @each_column #qopt.spec<i8, scheme = symmetric, axis = 1>
func.func @main(%x: !t) -> !t {
  %w = qopt.constant dense<[[-5.0, 6.0], [7.0, 8.0]]> : !w
  %0 = qopt.observe %w, @each_column : !w
  %1 = qopt.matmul %x, %0 : (!t, !w) -> !t
  return %1 : !t
}

// -----

// CHECK-LABEL: qopt.observer @fixed
// CHECK-NOT: range
// CHECK: func.func
!t = tensor<1x2xf32>
qopt.observer @fixed #qopt.fixed<u8, scale = 0.5, zero_point = 0>
func.func @main(%x: !t) -> !t {
  %0 = qopt.observe %x, @fixed : !t
  return %0 : !t
}

// -----

// The weight's scale is 1, so 0.25 rounds to 0. It reads the channel whose mean
// is (2 + 4) / 2, so the bias must make up 0.75.

// CHECK-LABEL: func @refined
// CHECK: %[[BIAS:.*]] = qopt.constant dense<7.500000e-01> : tensor<1xf32>
// CHECK: qopt.matmul %{{.*}}, %{{.*}}, %[[BIAS]]
// STOP-LABEL: func @refined
// STOP: qopt.seen = {count = 2 : i64, max = array<f32: 3.000000e+00, 4.000000e+00>,
// STOP-SAME: mean = array<f32: 1.000000e+00, 3.000000e+00>, min = array<f32: -1.000000e+00, 2.000000e+00>}
// STOP-NEXT: qopt.matmul %{{[0-9]+}}, %{{[0-9]+}} :
module attributes {qopt.refine = ["correct_bias"]} {
  qopt.observer @x #qopt.spec<u8>
  qopt.observer @w #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 1>
  func.func @refined(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
    %w = qopt.constant dense<[[127.0], [0.25]]> : tensor<2x1xf32>
    %0 = qopt.observe %w, @w : tensor<2x1xf32>
    %1 = qopt.observe %x, @x : tensor<1x2xf32>
    %2 = qopt.matmul %1, %0 : (tensor<1x2xf32>, tensor<2x1xf32>) -> tensor<1x1xf32>
    return %2 : tensor<1x1xf32>
  }
}
