// RUN: qopt %s --verify-roundtrip | FileCheck %s

!u8 = !quant.uniform<u8:f32, 0.5:3>
!w = !quant.uniform<i8<-127:127>:f32:0, {0.5, 0.25}>

// CHECK: ![[W:per_channel]] = !quant.uniform<i8<-127:127>:f32:0, {5.000000e-01,2.500000e-01}>
// CHECK: module attributes {qopt.patterns = {mine = ["conv", "exp?"]}, qopt.target = "generic", qopt.version = 1 : i64}
module attributes {qopt.patterns = {mine = ["conv", "exp?"]}, qopt.target = "generic", qopt.version = 1} {

// CHECK: qopt.observer @plain #qopt.spec<u8>{{$}}
qopt.observer @plain #qopt.spec<u8, scheme = affine, method = minmax>
// CHECK: qopt.observer @channels #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 0, method = moving_average> range [-1.500000e+00, 0.000000e+00] to [4.000000e+00, 0.000000e+00]
qopt.observer @channels #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 0, method = moving_average> range [-1.5, 0.0] to [4.0, 0.0]
// CHECK: qopt.observer @percentile #qopt.spec<u8<0:127>, method = percentile, percentile = 9.950000e+01 : f64>
qopt.observer @percentile #qopt.spec<u8<0:127>, method = percentile, percentile = 99.5>
// CHECK: qopt.observer @mse #qopt.spec<i8, method = mse>
qopt.observer @mse #qopt.spec<i8<-128:127>, method = mse>
// CHECK: qopt.observer @entropy #qopt.spec<u8, method = entropy>
qopt.observer @entropy #qopt.spec<u8, method = entropy>
// CHECK: qopt.observer @fixed #qopt.fixed<u8, scale = 3.906250e-03 : f64, zero_point = 200>
qopt.observer @fixed #qopt.fixed<u8, scale = 0.00390625, zero_point = 200>
// CHECK: qopt.observer @bias #qopt.derived<i32, from = [operand 0, result of "a"], axis = 0> from [@plain, @channels]
qopt.observer @bias #qopt.derived<i32, from = [operand 0, result of "a"], axis = 0> from [@plain, @channels]

// CHECK-LABEL: @constants
func.func @constants() {
  // CHECK: qopt.constant 1.500000e+00 : f32
  %0 = qopt.constant 1.5 : f32
  // CHECK: qopt.constant dense<[true, false]> : tensor<2xi1>
  %1 = qopt.constant dense<[true, false]> : tensor<2xi1>
  // CHECK: qopt.constant dense<[-3, 7]> : tensor<2xi8> as tensor<2x![[W]]>
  %2 = qopt.constant dense<[-3, 7]> : tensor<2xi8> as tensor<2x!w>
  // CHECK: qopt.constant dense_resource<one> : tensor<1xf32>
  %3 = qopt.constant dense_resource<one> : tensor<1xf32>
  return
}

// CHECK-LABEL: @conversions
// CHECK-SAME: (%[[X:.*]]: tensor<2xf32>)
func.func @conversions(%x: tensor<2xf32>) {
  // CHECK: qopt.observe %[[X]], @plain {why = "an input"} : tensor<2xf32>
  %0 = qopt.observe %x, @plain {why = "an input"} : tensor<2xf32>
  // CHECK: %[[Q:.*]] = qopt.quantize %[[X]] {qopt.sharing = ["obs0", ""]} : tensor<2xf32> to tensor<2x!quant.uniform<u8:f32, 5.000000e-01:3>>
  %1 = qopt.quantize %x {qopt.sharing = ["obs0", ""]} : tensor<2xf32> to tensor<2x!u8>
  // CHECK: qopt.quantize divide %[[X]] : tensor<2xf32> to tensor<2x![[W]]>
  %2 = qopt.quantize divide %x : tensor<2xf32> to tensor<2x!w>
  // CHECK: qopt.dequantize %[[Q]] : {{.*}} to tensor<2xf32>
  %3 = qopt.dequantize %1 : tensor<2x!u8> to tensor<2xf32>
  // CHECK: qopt.bitcast %[[Q]] : {{.*}} to tensor<2xui8>
  %4 = qopt.bitcast %1 : tensor<2x!u8> to tensor<2xui8>
  return
}

// CHECK-LABEL: @annotations
func.func @annotations(%x: tensor<2xf32>) {
  // CHECK: {qopt.allow_implicit_sharing = false, qopt.name = "a", qopt.operands = [unit, #qopt.shared<operand 0>], qopt.result = #qopt.shared<operand 1 of "b">}
  %0 = qopt.elementwise add %x, %x {qopt.allow_implicit_sharing = false, qopt.name = "a",
      qopt.operands = [unit, #qopt.shared<operand 0>], qopt.result = #qopt.shared<operand 1 of "b">}
      : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  // CHECK: arith.negf %{{.*}} {qopt.float = "asked", qopt.requested}
  %1 = arith.negf %x {qopt.float = "asked", qopt.requested} : tensor<2xf32>
  return
}

// CHECK-LABEL: @elementwise
func.func @elementwise(%x: f32, %p: i1) {
  // CHECK: qopt.elementwise neg %
  %neg = qopt.elementwise neg %x : (f32) -> f32
  // CHECK: qopt.elementwise abs %
  %abs = qopt.elementwise abs %x : (f32) -> f32
  // CHECK: qopt.elementwise relu %
  %relu = qopt.elementwise relu %x : (f32) -> f32
  // CHECK: qopt.elementwise sqrt %
  %sqrt = qopt.elementwise sqrt %x : (f32) -> f32
  // CHECK: qopt.elementwise exp %
  %exp = qopt.elementwise exp %x : (f32) -> f32
  // CHECK: qopt.elementwise log %
  %log = qopt.elementwise log %x : (f32) -> f32
  // CHECK: qopt.elementwise erf %
  %erf = qopt.elementwise erf %x : (f32) -> f32
  // CHECK: qopt.elementwise tanh %
  %tanh = qopt.elementwise tanh %x : (f32) -> f32
  // CHECK: qopt.elementwise sigmoid %
  %sigmoid = qopt.elementwise sigmoid %x : (f32) -> f32
  // CHECK: qopt.elementwise sin %
  %sin = qopt.elementwise sin %x : (f32) -> f32
  // CHECK: qopt.elementwise cos %
  %cos = qopt.elementwise cos %x : (f32) -> f32
  // CHECK: qopt.elementwise floor %
  %floor = qopt.elementwise floor %x : (f32) -> f32
  // CHECK: qopt.elementwise ceil %
  %ceil = qopt.elementwise ceil %x : (f32) -> f32
  // CHECK: qopt.elementwise round %
  %round = qopt.elementwise round %x : (f32) -> f32
  // CHECK: qopt.elementwise add %
  %add = qopt.elementwise add %x, %x : (f32, f32) -> f32
  // CHECK: qopt.elementwise sub %
  %sub = qopt.elementwise sub %x, %x : (f32, f32) -> f32
  // CHECK: qopt.elementwise mul %
  %mul = qopt.elementwise mul %x, %x : (f32, f32) -> f32
  // CHECK: qopt.elementwise div %
  %div = qopt.elementwise div %x, %x : (f32, f32) -> f32
  // CHECK: qopt.elementwise pow %
  %pow = qopt.elementwise pow %x, %x : (f32, f32) -> f32
  // CHECK: qopt.elementwise min %
  %min = qopt.elementwise min %x, %x : (f32, f32) -> f32
  // CHECK: qopt.elementwise max %
  %max = qopt.elementwise max %x, %x : (f32, f32) -> f32
  // CHECK: qopt.elementwise fma %
  %fma = qopt.elementwise fma %x, %x, %x : (f32, f32, f32) -> f32
  // CHECK: qopt.elementwise batch_norm %
  %batch_norm = qopt.elementwise batch_norm %x, %x, %x : (f32, f32, f32) -> f32
  // CHECK: qopt.elementwise clamp %
  %clamp = qopt.elementwise clamp %x, %x, %x : (f32, f32, f32) -> f32
  // CHECK: qopt.elementwise equal %
  %equal = qopt.elementwise equal %x, %x : (f32, f32) -> i1
  // CHECK: qopt.elementwise less %
  %less = qopt.elementwise less %x, %x : (f32, f32) -> i1
  // CHECK: qopt.elementwise less_equal %
  %less_equal = qopt.elementwise less_equal %x, %x : (f32, f32) -> i1
  // CHECK: qopt.elementwise and %
  %and = qopt.elementwise and %p, %p : (i1, i1) -> i1
  // CHECK: qopt.elementwise or %
  %or = qopt.elementwise or %p, %p : (i1, i1) -> i1
  // CHECK: qopt.elementwise not %
  %not = qopt.elementwise not %p : (i1) -> i1
  // CHECK: qopt.elementwise select
  %select = qopt.elementwise select %p, %x, %x : (i1, f32, f32) -> f32
  // CHECK: qopt.elementwise cast %{{.*}} : (f32) -> i64
  %cast = qopt.elementwise cast %x : (f32) -> i64
  // CHECK: qopt.elementwise encode
  %code = qopt.elementwise encode %x : (f32) -> !u8
  // CHECK: qopt.elementwise decode
  %steps = qopt.elementwise decode %code : (!u8) -> f32
  return
}

// CHECK-LABEL: @contractions
// CHECK-SAME: (%[[X:.*]]: tensor<?x5x4xf32>, %[[F:.*]]: tensor<2x3x2xf32>, %[[M:.*]]: tensor<4x2xf32>, %[[B:.*]]: tensor<2xf32>)
func.func @contractions(%x: tensor<?x5x4xf32>, %f: tensor<2x3x2xf32>, %m: tensor<4x2xf32>, %b: tensor<2xf32>) {
  // CHECK: qopt.conv %[[X]], %[[F]], %[[B]] {dilations = array<i64: 2>, groups = 2 : i64, input_dilations = array<i64: 3>, padding = array<i64: 1, -1>, strides = array<i64: 4>}
  %0 = qopt.conv %x, %f, %b {strides = array<i64: 4>, dilations = array<i64: 2>, padding = array<i64: 1, -1>, groups = 2, input_dilations = array<i64: 3>}
      : (tensor<?x5x4xf32>, tensor<2x3x2xf32>, tensor<2xf32>) -> tensor<?x3x2xf32>
  // CHECK: qopt.matmul %[[X]], %[[M]], %[[B]] :
  %1 = qopt.matmul %x, %m, %b : (tensor<?x5x4xf32>, tensor<4x2xf32>, tensor<2xf32>) -> tensor<?x5x2xf32>
  return
}

// CHECK-LABEL: @epilogues
// CHECK-SAME: (%[[X:[^:]*]]: {{[^%]*}}, %[[F:[^:]*]]: {{[^%]*}}, %[[M:[^:]*]]:
func.func @epilogues(%x: tensor<1x5x4x!u8>, %f: tensor<2x1x4x!w>, %m: tensor<2xf32>) {
  // CHECK: qopt.conv %[[X]], %[[F]] {{.*}} tail(%[[M]]) {
  // CHECK-NEXT: ^bb0(%[[SUM:.*]]: i32, %{{.*}}: f32):
  // CHECK-NEXT: qopt.yield %[[SUM]] : i32
  %0 = qopt.conv %x, %f {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} tail(%m) {
  ^bb0(%sum: i32, %scale: f32):
    qopt.yield %sum : i32
  } : (tensor<1x5x4x!u8>, tensor<2x1x4x!w>, tensor<2xf32>) -> tensor<1x5x2xi32>
  // CHECK: qopt.reduce sum %[[X]] over [1] tail() {
  %1 = qopt.reduce sum %x over [1] tail() {
  ^bb0(%sum: f32):
    qopt.yield %sum : f32
  } : (tensor<1x5x4x!u8>) -> tensor<1x1x4xf32>
  // CHECK: qopt.map tail(%[[M]]) {
  %2 = qopt.map tail(%m) {
  ^bb0(%element: f32):
    qopt.yield %element : f32
  } : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// CHECK-LABEL: @combinations
// CHECK-SAME: (%[[X:.*]]: tensor<1x5x4xf32>)
func.func @combinations(%x: tensor<1x5x4xf32>) {
  // CHECK: qopt.pool max %[[X]] {dilations = array<i64: 1>, padding = array<i64: 1, 0>, strides = array<i64: 2>, window = array<i64: 2>}
  %0 = qopt.pool max %x {window = array<i64: 2>, strides = array<i64: 2>, dilations = array<i64: 1>, padding = array<i64: 1, 0>} : (tensor<1x5x4xf32>) -> tensor<1x3x4xf32>
  // CHECK: qopt.reduce mean %[[X]] over [1, 2] :
  %1 = qopt.reduce mean %x over [1, 2] : (tensor<1x5x4xf32>) -> tensor<1x1x1xf32>
  // CHECK: qopt.reduce min %[[X]] over [0] :
  %2 = qopt.reduce min %x over [0] : (tensor<1x5x4xf32>) -> tensor<1x5x4xf32>
  // CHECK: qopt.softmax %[[X]] : tensor<1x5x4xf32>
  %3 = qopt.softmax %x : tensor<1x5x4xf32>
  // CHECK: qopt.layer_norm %[[X]] {epsilon = 1.250000e-01 : f32} : tensor<1x5x4xf32>
  %4 = qopt.layer_norm %x {epsilon = 0.125 : f32} : tensor<1x5x4xf32>
  return
}

// CHECK-LABEL: @movement
// CHECK-SAME: (%[[X:.*]]: tensor<?x4xf32>, %[[I:.*]]: tensor<3xi32>, %[[N:.*]]: index)
func.func @movement(%x: tensor<?x4xf32>, %i: tensor<3xi32>, %n: index) {
  // CHECK: qopt.reshape %[[X]] to [%[[N]], -1, 2] :
  %0 = qopt.reshape %x to [%n, -1, 2] : tensor<?x4xf32> to tensor<?x?x2xf32>
  // CHECK: qopt.broadcast %[[X]] to [3, %[[N]], 4] :
  %1 = qopt.broadcast %x to [3, %n, 4] : tensor<?x4xf32> to tensor<3x?x4xf32>
  // CHECK: qopt.transpose %[[X]] [1, 0] :
  %2 = qopt.transpose %x [1, 0] : tensor<?x4xf32> to tensor<4x?xf32>
  // CHECK: qopt.pad %[[X]] [0, 1, 0, 2] {value = -1.000000e+00 : f64} :
  %3 = qopt.pad %x [0, 1, 0, 2] {value = -1.0} : tensor<?x4xf32> to tensor<?x7xf32>
  // CHECK: qopt.slice %[[X]] axis 1 [3, %[[N]]] {step = -1 : si64} :
  %4 = qopt.slice %x axis 1 [3, %n] {step = -1 : si64} : tensor<?x4xf32> to tensor<?x?xf32>
  // CHECK: qopt.gather %[[X]], %[[I]] axis 0 :
  %5 = qopt.gather %x, %i axis 0 : (tensor<?x4xf32>, tensor<3xi32>) -> tensor<3x4xf32>
  // CHECK: qopt.concat %[[X]], %[[X]] axis 1 :
  %6 = qopt.concat %x, %x axis 1 : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x8xf32>
  // CHECK: qopt.iota [2, %[[N]]] : tensor<?xi64>
  %7 = qopt.iota [2, %n] : tensor<?xi64>
  return
}

// CHECK-LABEL: @launch
// CHECK-SAME: (%[[X:.*]]: tensor<4xf32>)
func.func @launch(%x: tensor<4xf32>) {
  // CHECK: qopt.launch @kernels::@first(%[[X]]) tasks 4 serial {multiply_adds = 16 : i64} :
  %0 = qopt.launch @kernels::@first(%x) tasks 4 serial {multiply_adds = 16} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

}

// CHECK: one: "0x040000000000803F"
{-# dialect_resources: {builtin: {one: "0x040000000000803F"}} #-}
