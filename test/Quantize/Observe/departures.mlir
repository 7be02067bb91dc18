// Where qopt's sharing differs from PyTorch's on purpose.

// RUN: qopt %s --split-input-file --qopt-insert-observers | FileCheck %s

!t = tensor<4xf32>
#u8 = #qopt.spec<u8>

// CHECK-LABEL: func @the_flag_of_a_producer_separates_the_edge
// CHECK:       %[[RESULT:.*]] = qopt.observe %{{.*}}, @obs0
// CHECK-NEXT:  %[[USE:.*]] = qopt.observe %[[RESULT]], @obs1
// CHECK-NEXT:  neg %[[USE]]
func.func @the_flag_of_a_producer_separates_the_edge(%x: !t) -> !t {
  %p = qopt.elementwise neg %x {qopt.result = #u8, qopt.allow_implicit_sharing = false} : (!t) -> !t
  %a = qopt.elementwise neg %p {qopt.operands = [#u8]} : (!t) -> !t
  return %a : !t
}

// -----

!t = tensor<4xf32>
#u8 = #qopt.spec<u8>

// CHECK-LABEL: func @a_sibling_does_not_pull_a_use_back_in
// CHECK:       %[[RESULT:.*]] = qopt.observe %{{.*}}, @obs0
// CHECK-NEXT:  %[[OWN:.*]] = qopt.observe %[[RESULT]], @obs1
// CHECK-NEXT:  neg %[[OWN]]
// CHECK-NEXT:  neg %[[RESULT]]
func.func @a_sibling_does_not_pull_a_use_back_in(%x: !t) -> (!t, !t) {
  %p = qopt.elementwise neg %x {qopt.result = #u8} : (!t) -> !t
  %a = qopt.elementwise neg %p {qopt.operands = [#u8], qopt.allow_implicit_sharing = false} : (!t) -> !t
  %b = qopt.elementwise neg %p {qopt.operands = [#u8]} : (!t) -> !t
  return %a, %b : !t, !t
}

// -----

!t = tensor<4xf32>
#u8 = #qopt.spec<u8>

// CHECK:      qopt.observer @obs0 #qopt.spec<u8, method = mse>
// CHECK-NEXT: func @the_method_is_ranked_and_not_the_first
func.func @the_method_is_ranked_and_not_the_first(%x: !t) -> !t {
  %p = qopt.elementwise neg %x {qopt.result = #u8} : (!t) -> !t
  %a = qopt.elementwise neg %p {qopt.operands = [#qopt.spec<u8, method = mse>]} : (!t) -> !t
  return %a : !t
}

// -----

!t = tensor<4xf32>
#u8 = #qopt.spec<u8>

// CHECK-LABEL: func @a_shared_spec_may_point_forward
// CHECK:       qopt.observe %arg0, @obs0
// CHECK:       qopt.observe %{{.*}}, @obs0
func.func @a_shared_spec_may_point_forward(%x: !t) -> !t {
  %a = qopt.elementwise neg %x {qopt.operands = [#qopt.shared<result>], qopt.result = #u8} : (!t) -> !t
  return %a : !t
}

// -----

!t = tensor<4xf32>
#u8 = #qopt.spec<u8>

// CHECK:      qopt.observer @obs0 #qopt.derived<u8, from = [result]> from [@obs1]
// CHECK-NEXT: qopt.observer @obs1 #qopt.spec<u8>
// CHECK-NEXT: func @a_derived_spec_may_point_forward
func.func @a_derived_spec_may_point_forward(%x: !t) -> !t {
  %a = qopt.elementwise neg %x {qopt.operands = [#qopt.derived<u8, from = [result]>], qopt.result = #u8} : (!t) -> !t
  return %a : !t
}

// -----

!t = tensor<4xf32>
#u8 = #qopt.spec<u8>

// CHECK-LABEL: func @implicit_sharing_may_close_a_loop
// CHECK-NEXT:  %[[X:.*]] = qopt.observe %arg0
// CHECK-NEXT:  neg %[[X]]
// CHECK-NEXT:  neg %[[X]]
func.func @implicit_sharing_may_close_a_loop(%x: !t) -> (!t, !t) {
  %a = qopt.elementwise neg %x {qopt.operands = [#u8]} : (!t) -> !t loc("a")
  %b = qopt.elementwise neg %x {qopt.operands = [#qopt.shared<operand 0 of "a">]} : (!t) -> !t
  return %a, %b : !t, !t
}
