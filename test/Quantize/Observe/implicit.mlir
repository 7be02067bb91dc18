// RUN: qopt %s --split-input-file --qopt-insert-observers | FileCheck %s

!t = tensor<4xf32>
#u8 = #qopt.spec<u8>

// CHECK-LABEL: func @the_flag_adds_nothing_at_the_ends_of_the_graph
// CHECK-NEXT:  %[[X:.*]] = qopt.observe %arg0
// CHECK-NEXT:  %[[C:.*]] = qopt.constant
// CHECK-NEXT:  %[[SEEN:.*]] = qopt.observe %[[C]]
// CHECK-NEXT:  %[[SUM:.*]] = qopt.elementwise add %[[X]], %[[SEEN]] :
// CHECK-NEXT:  %[[Y:.*]] = qopt.observe %[[SUM]]
// CHECK-NEXT:  return %[[Y]]
func.func @the_flag_adds_nothing_at_the_ends_of_the_graph(%x: !t) -> !t {
  %c = qopt.constant dense<2.0> : !t
  %y = qopt.elementwise add %x, %c {qopt.operands = [#u8, #u8], qopt.result = #u8, qopt.allow_implicit_sharing = false} : (!t, !t) -> !t
  return %y : !t
}

// -----

!t = tensor<4xf32>
#u8 = #qopt.spec<u8>

// CHECK:      qopt.observer @obs0
// CHECK-NEXT: qopt.observer @obs1
// CHECK-NEXT: func @another_scheme_is_incompatible
func.func @another_scheme_is_incompatible(%x: !t) -> !t {
  %p = qopt.elementwise neg %x {qopt.result = #u8} : (!t) -> !t
  %a = qopt.elementwise neg %p {qopt.operands = [#qopt.spec<u8, scheme = symmetric>]} : (!t) -> !t
  return %a : !t
}

// -----

!t = tensor<4xf32>
#u8 = #qopt.spec<u8>

// CHECK:      qopt.observer @obs0
// CHECK-NEXT: qopt.observer @obs1
// CHECK-NEXT: func @another_axis_is_incompatible
func.func @another_axis_is_incompatible(%x: !t) -> !t {
  %p = qopt.elementwise neg %x {qopt.result = #u8} : (!t) -> !t
  %a = qopt.elementwise neg %p {qopt.operands = [#qopt.spec<u8, axis = 0>]} : (!t) -> !t
  return %a : !t
}

// -----

!t = tensor<4xf32>

// CHECK:      qopt.observer @obs0
// CHECK-NEXT: qopt.observer @obs1
// CHECK-NEXT: func @another_fixed_scale_is_incompatible
func.func @another_fixed_scale_is_incompatible(%x: !t) -> !t {
  %p = qopt.elementwise neg %x {qopt.result = #qopt.fixed<u8, scale = 0.5, zero_point = 0>} : (!t) -> !t
  %a = qopt.elementwise neg %p {qopt.operands = [#qopt.fixed<u8, scale = 0.25, zero_point = 0>]} : (!t) -> !t
  return %a : !t
}

// -----

!t = tensor<4xf32>
#u8 = #qopt.spec<u8>

// CHECK:      qopt.observer @obs0 #qopt.spec<u8, method = moving_average>
// CHECK-NEXT: qopt.observer @obs1 #qopt.spec<u8, method = percentile>
// CHECK-NEXT: qopt.observer @obs2 #qopt.spec<u8, method = percentile, percentile = 9.950000e+01
// CHECK-NEXT: qopt.observer @obs3 #qopt.spec<u8, method = mse>
// CHECK-NEXT: qopt.observer @obs4 #qopt.spec<u8, method = entropy>
// CHECK-NEXT: func @ranking
func.func @ranking(%x: !t) -> !t {
  %0 = qopt.elementwise neg %x {qopt.result = #u8} : (!t) -> !t
  %1 = qopt.elementwise neg %0 {qopt.operands = [#qopt.spec<u8, method = moving_average>], qopt.result = #qopt.spec<u8, method = percentile>} : (!t) -> !t
  %2 = qopt.elementwise neg %1 {qopt.operands = [#qopt.spec<u8, method = moving_average>], qopt.result = #qopt.spec<u8, method = percentile, percentile = 99.0>} : (!t) -> !t
  %3 = qopt.elementwise neg %2 {qopt.operands = [#qopt.spec<u8, method = percentile, percentile = 99.5>], qopt.result = #qopt.spec<u8, method = mse>} : (!t) -> !t
  %4 = qopt.elementwise neg %3 {qopt.operands = [#qopt.spec<u8, method = percentile>], qopt.result = #qopt.spec<u8, method = mse>} : (!t) -> !t
  %5 = qopt.elementwise neg %4 {qopt.operands = [#qopt.spec<u8, method = entropy>]} : (!t) -> !t
  return %5 : !t
}
