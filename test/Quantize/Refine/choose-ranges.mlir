// RUN: qopt %s --split-input-file --qopt-choose-ranges | FileCheck %s

// Each histogram has N values of 1 (key 32512) and one of 510 (key 34814). The
// full range has a scale of 2, so its squared error is N. The clipped one has a
// scale of 1, so its error is that of the outlier, 255^2 = 65025. With a margin
// of 1.2, clipping pays from N = 78030.

// CHECK-LABEL: qopt.observer @clipping_pays
// CHECK-SAME: method = mse>{{.*}} range [0.000000e+00] to [2.550000e+02]
qopt.observer @clipping_pays #qopt.spec<u8, method = mse>
    {qopt.seen = {extremes = array<f32: 1.0, 510.0>, histogram = array<i64: 32512, 80000, 34814, 1>}}
    range [0.0] to [255.0]
func.func @main(%x: tensor<1x4xf32>) -> tensor<1x4xf32> {
  %0 = qopt.observe %x, @clipping_pays : tensor<1x4xf32>
  return %0 : tensor<1x4xf32>
}

// -----

// CHECK-LABEL: qopt.observer @within_the_margin
// CHECK-SAME: #qopt.spec<u8>{{.*}} range [1.000000e+00] to [5.100000e+02]
qopt.observer @within_the_margin #qopt.spec<u8, method = mse>
    {qopt.seen = {extremes = array<f32: 1.0, 510.0>, histogram = array<i64: 32512, 76000, 34814, 1>}}
    range [0.0] to [255.0]
func.func @main(%x: tensor<1x4xf32>) -> tensor<1x4xf32> {
  %0 = qopt.observe %x, @within_the_margin : tensor<1x4xf32>
  return %0 : tensor<1x4xf32>
}

// -----

// CHECK-LABEL: qopt.observer @only_averaged
// CHECK-SAME: #qopt.spec<u8>{{.*}} range [1.000000e+00] to [5.100000e+02]
qopt.observer @only_averaged #qopt.spec<u8, method = mse>
    {qopt.seen = {extremes = array<f32: 1.0, 510.0>, histogram = array<i64: 32512, 80000, 34814, 1>}}
    range [0.0] to [255.0]
func.func @main(%x: tensor<1x4xf32>) -> tensor<1x1xf32> {
  %0 = qopt.observe %x, @only_averaged : tensor<1x4xf32>
  %1 = qopt.reduce mean %0 over [1] : (tensor<1x4xf32>) -> tensor<1x1xf32>
  return %1 : tensor<1x1xf32>
}

// -----

// CHECK-LABEL: qopt.observer @another_method
// CHECK-SAME: method = entropy>{{.*}} range [0.000000e+00] to [2.550000e+02]
qopt.observer @another_method #qopt.spec<u8, method = entropy>
    {qopt.seen = {extremes = array<f32: 1.0, 510.0>, histogram = array<i64: 32512, 76000, 34814, 1>}}
    range [0.0] to [255.0]
func.func @main(%x: tensor<1x4xf32>) -> tensor<1x4xf32> {
  %0 = qopt.observe %x, @another_method : tensor<1x4xf32>
  return %0 : tensor<1x4xf32>
}
