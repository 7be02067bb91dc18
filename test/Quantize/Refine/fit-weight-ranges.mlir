// RUN: qopt %s --split-input-file --qopt-fit-weight-ranges | FileCheck %s

// With three codes all five weights round to minus the scale, so the error is
// least at their mean, (25 + 4 * 15) / 5 = 17.

// CHECK-LABEL: qopt.observer @narrowed
// CHECK-SAME: range [-1.700000e+01]
!x = tensor<1x5xf32>
!w = tensor<5x1xf32>
!y = tensor<1x1xf32>
qopt.observer @narrowed #qopt.spec<i8<-1:1>, scheme = symmetric, axis = 1> range [-25.0] to [0.0]
func.func @main(%x: !x) -> !y {
  %w = qopt.constant dense<[[-25.0], [-15.0], [-15.0], [-15.0], [-15.0]]> : !w
  %0 = qopt.observe %w, @narrowed : !w
  %1 = qopt.matmul %x, %0 : (!x, !w) -> !y
  return %1 : !y
}

// -----

// CHECK-LABEL: qopt.observer @on_the_grid
// CHECK-SAME: range [-2.500000e+01]
!x = tensor<1x5xf32>
!w = tensor<5x1xf32>
!y = tensor<1x1xf32>
qopt.observer @on_the_grid #qopt.spec<i8<-1:1>, scheme = symmetric, axis = 1> range [-25.0] to [0.0]
func.func @main(%x: !x) -> !y {
  %w = qopt.constant dense<[[-25.0], [0.0], [-25.0], [0.0], [0.0]]> : !w
  %0 = qopt.observe %w, @on_the_grid : !w
  %1 = qopt.matmul %x, %0 : (!x, !w) -> !y
  return %1 : !y
}

// -----

// CHECK-LABEL: qopt.observer @shared_by_two_weights
// CHECK-SAME: range [-2.500000e+01]
!x = tensor<1x5xf32>
!w = tensor<5x1xf32>
!y = tensor<1x1xf32>
qopt.observer @shared_by_two_weights #qopt.spec<i8<-1:1>, scheme = symmetric, axis = 1> range [-25.0] to [0.0]
func.func @main(%x: !x) -> (!y, !y) {
  %w = qopt.constant dense<[[-25.0], [-15.0], [-15.0], [-15.0], [-15.0]]> : !w
  %0 = qopt.observe %w, @shared_by_two_weights : !w
  %1 = qopt.matmul %x, %0 : (!x, !w) -> !y
  %v = qopt.constant dense<1.0> : !w
  %2 = qopt.observe %v, @shared_by_two_weights : !w
  %3 = qopt.matmul %x, %2 : (!x, !w) -> !y
  return %1, %3 : !y, !y
}
