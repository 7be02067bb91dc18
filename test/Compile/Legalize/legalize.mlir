// RUN: qopt %s --split-input-file --qopt-fuse=target=generic --qopt-legalize | FileCheck %s
// RUN: not qopt %s --split-input-file --qopt-fuse=target=generic --qopt-schedule 2>&1 | FileCheck %s --check-prefix=EARLY

// EARLY: softmax has no kernel as it stands; run --qopt-legalize first

// CHECK-LABEL: func @a_softmax_is_spelled_out
// CHECK-NEXT: qopt.reduce max
// CHECK-NEXT: qopt.map
// CHECK: qopt.elementwise exp
// CHECK: qopt.reduce sum
// CHECK-NOT: qopt.softmax
func.func @a_softmax_is_spelled_out(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %y = qopt.softmax %x : tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// -----

// CHECK-LABEL: func @a_size_that_cancels_is_static
// CHECK: qopt.reshape {{.*}} to tensor<?x8xf32>
func.func @a_size_that_cancels_is_static(%x: tensor<?x2x4xf32>) -> tensor<?x?xf32> {
  %first = arith.constant 0 : index
  %rows = tensor.dim %x, %first : tensor<?x2x4xf32>
  %y = qopt.reshape %x to [%rows, -1] : tensor<?x2x4xf32> to tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}

// -----

// Either could have one row, and broadcast to the other.
// CHECK-LABEL: func @an_addend_of_other_rows_runs_apart
// CHECK: %[[PRODUCT:.+]] = qopt.matmul
// CHECK: qopt.map tail(%[[PRODUCT]], %arg2)
!t = tensor<?x8xf32>
func.func @an_addend_of_other_rows_runs_apart(%x: !t, %w: tensor<8x8xf32>, %other: !t) -> !t {
  %product = qopt.matmul %x, %w : (!t, tensor<8x8xf32>) -> !t
  %sum = qopt.elementwise add %product, %other : (!t, !t) -> !t
  return %sum : !t
}

// -----

// CHECK-LABEL: func @an_addend_of_the_same_rows_joins_the_epilogue
// CHECK-NEXT: qopt.matmul %arg0, %arg1 {{.*}}tail(%arg0)
// CHECK-NOT: qopt.map
!t = tensor<?x8xf32>
func.func @an_addend_of_the_same_rows_joins_the_epilogue(%x: !t, %w: tensor<8x8xf32>) -> !t {
  %product = qopt.matmul %x, %w : (!t, tensor<8x8xf32>) -> !t
  %sum = qopt.elementwise add %product, %x : (!t, !t) -> !t
  return %sum : !t
}
