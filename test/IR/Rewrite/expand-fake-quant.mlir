// RUN: qopt %s --split-input-file --qopt-expand-fake-quant --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=qopt.fake_quant

// A fixed spec observes nothing, so its buffers come back as they went in.

// CHECK-LABEL: func @fixed
// CHECK-SAME: %arg1: tensor<i1> {qopt.name = "o.observer_enabled"}
// CHECK-SAME: %arg2: tensor<i1> {qopt.name = "o.fake_quant_enabled"}
// CHECK-SAME: %arg3: tensor<1xf32> {qopt.name = "o.min"}
// CHECK-SAME: %arg4: tensor<1xf32> {qopt.name = "o.max"}
// CHECK-SAME: %arg5: tensor<1xf32> {qopt.name = "o.scale"}
// CHECK-SAME: %arg6: tensor<1xf32> {qopt.name = "o.zero_point"}
// CHECK-NEXT: %[[SCALE:.*]] = qopt.reshape %arg5
// CHECK-NEXT: %[[ZERO:.*]] = qopt.reshape %arg6
// CHECK-NEXT: %[[Y:.*]] = qopt.snap %arg0 to u8 by %[[SCALE]], %[[ZERO]] if %arg2
// CHECK-NEXT: return %[[Y]], %arg3, %arg4, %arg5, %arg6 :
!t = tensor<2x3xf32>
qopt.observer @o #qopt.fixed<u8, scale = 0.5, zero_point = 0>
func.func @fixed(%x: !t) -> !t {
  %0 = qopt.fake_quant %x, @o : !t
  return %0 : !t
}

// -----

// CHECK-LABEL: func @minmax_widens_the_range
// CHECK: qopt.reduce min %arg0 over [0, 1]
// CHECK: %[[LOW:.*]] = qopt.all_reduce min
// CHECK: %[[TAKES:.*]] = qopt.elementwise and %arg1,
// CHECK-NEXT: %[[LOWER:.*]] = qopt.elementwise min %arg3, %[[LOW]]
// CHECK-NEXT: %[[MIN:.*]] = qopt.elementwise select %[[TAKES]], %[[LOWER]], %arg3
// CHECK: %[[Y:.*]] = qopt.snap %arg0
// CHECK-NEXT: return %[[Y]], %[[MIN]],
!t = tensor<2x3xf32>
qopt.observer @o #qopt.spec<u8>
func.func @minmax_widens_the_range(%x: !t) -> !t {
  %0 = qopt.fake_quant %x, @o : !t
  return %0 : !t
}

// -----

// The larger end of a symmetric range gets (127 - -127) / 2 codes.

// CHECK-LABEL: func @a_scale_for_each_channel
// CHECK-SAME: tensor<3xf32> {qopt.name = "o.scale"}
// CHECK: qopt.reduce min %arg0 over [0] :
// CHECK: %[[CODES:.*]] = qopt.constant dense<1.270000e+02>
// CHECK-NEXT: qopt.elementwise div %{{.*}}, %[[CODES]]
!t = tensor<2x3xf32>
qopt.observer @o #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 1>
func.func @a_scale_for_each_channel(%x: !t) -> !t {
  %0 = qopt.fake_quant %x, @o : !t
  return %0 : !t
}

// -----

// CHECK-LABEL: func @an_observe_gets_no_buffers
// CHECK-NOT: %arg1
// CHECK-NEXT: return %arg0 :
!t = tensor<2x3xf32>
qopt.observer @o #qopt.spec<u8>
func.func @an_observe_gets_no_buffers(%x: !t) -> !t {
  %0 = qopt.observe %x, @o : !t
  return %0 : !t
}

// -----

qopt.observer @o #qopt.spec<i8, scheme = symmetric, axis = 0>
func.func @channels_differ(%x: tensor<2xf32>, %y: tensor<3xf32>) -> (tensor<2xf32>, tensor<3xf32>) {
  %0 = qopt.fake_quant %x, @o : tensor<2xf32>
  // expected-error @+1 {{has 3 channels, and another user of its observer 2}}
  %1 = qopt.fake_quant %y, @o : tensor<3xf32>
  return %0, %1 : tensor<2xf32>, tensor<3xf32>
}
