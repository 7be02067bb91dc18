// RUN: qopt %s --split-input-file --qopt-differentiate --verify-diagnostics | FileCheck %s
// RUN: qopt %s --split-input-file --qopt-differentiate=inputs=0 --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=FIRST

// CHECK-LABEL: func @product
// CHECK-SAME: %[[G:arg2]]: tensor<2xf32> {qopt.name = "grad_y"}
// CHECK-SAME: "grad_a"{{.*}}"grad_b"
// CHECK: %[[Y:.*]] = qopt.elementwise mul %arg0, %arg1
// CHECK-NEXT: %[[DA:.*]] = qopt.elementwise mul %[[G]], %arg1
// CHECK-NEXT: %[[DB:.*]] = qopt.elementwise mul %[[G]], %arg0
// CHECK-NEXT: return %[[Y]], %[[DA]], %[[DB]] :
// FIRST-LABEL: func @product
// FIRST: %[[DA:.*]] = qopt.elementwise mul %arg2, %arg1
// FIRST-NEXT: return %{{[0-9]+}}, %[[DA]] :
!t = tensor<2xf32>
func.func @product(%a: !t {qopt.name = "a"}, %b: !t {qopt.name = "b"}) -> (!t {qopt.name = "y"}) {
  %0 = qopt.elementwise mul %a, %b : (!t, !t) -> !t
  return %0 : !t
}

// -----

// The derivative of x + exp(x) is 1 + exp(x).

// CHECK-LABEL: func @two_uses_add_up
// CHECK: %[[EXP:.*]] = qopt.elementwise exp %arg0
// CHECK: %[[PART:.*]] = qopt.elementwise mul %arg1, %[[EXP]]
// CHECK-NEXT: %[[DX:.*]] = qopt.elementwise add %arg1, %[[PART]]
// CHECK-NEXT: return %{{.*}}, %[[DX]] :
!t = tensor<2xf32>
func.func @two_uses_add_up(%x: !t) -> !t {
  %0 = qopt.elementwise exp %x : (!t) -> !t
  %1 = qopt.elementwise add %x, %0 : (!t, !t) -> !t
  return %1 : !t
}

// -----

// CHECK-LABEL: func @a_broadcast_is_summed
// CHECK: %[[SUM:.*]] = qopt.reduce sum %arg2 over [0]
// CHECK-NEXT: %[[DB:.*]] = qopt.reshape %[[SUM]] to [2]
// CHECK-NEXT: return %{{.*}}, %arg2, %[[DB]] :
!t = tensor<3x2xf32>
func.func @a_broadcast_is_summed(%a: !t, %b: tensor<2xf32>) -> !t {
  %0 = qopt.elementwise add %a, %b : (!t, tensor<2xf32>) -> !t
  return %0 : !t
}

// -----

// CHECK-LABEL: func @rounding_has_no_slope
// CHECK: %[[ZERO:.*]] = qopt.constant dense<0.000000e+00> : tensor<2xf32>
// CHECK-NEXT: return %{{.*}}, %[[ZERO]] :
!t = tensor<2xf32>
func.func @rounding_has_no_slope(%x: !t) -> !t {
  %0 = qopt.elementwise floor %x : (!t) -> !t
  return %0 : !t
}

// -----

// CHECK-LABEL: func @integers_get_no_gradient
// CHECK: return %arg0, %arg1, %arg2 :
func.func @integers_get_no_gradient(%x: tensor<2xf32>, %n: tensor<2xi32>) -> (tensor<2xf32>, tensor<2xi32>) {
  return %x, %n : tensor<2xf32>, tensor<2xi32>
}

// -----

// expected-error @+2 {{input 0 is no float tensor of static shape}}
// expected-error @+1 {{output 0 is no float tensor of static shape}}
func.func @symbolic(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}
