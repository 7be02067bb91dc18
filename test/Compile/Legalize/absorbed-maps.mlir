// RUN: qopt %s --split-input-file --qopt-fuse=target=x86-avx2 --qopt-generate-kernels | FileCheck %s

!t = tensor<8x8xf32>

// The second matmul takes the ops, since only then is the first one's result there.
// CHECK-LABEL: func @a_gate_is_in_the_last_matmul
// CHECK-NOT: @map
// CHECK: %[[UP:.+]] = qopt.launch @kernels::@matmul
// CHECK-NOT: @map
// CHECK: %[[GATED:.+]] = qopt.launch @kernels::@matmul{{.*}}%[[UP]]
// CHECK-NEXT: return %[[GATED]]
func.func @a_gate_is_in_the_last_matmul(%x: !t, %scales: tensor<8xf32>) -> !t {
  %v = qopt.constant dense<1.5> : !t
  %w = qopt.constant dense<2.5> : !t
  %up = qopt.matmul %x, %v : (!t, !t) -> !t
  %gate = qopt.matmul %x, %w : (!t, !t) -> !t
  %scaled = qopt.elementwise mul %gate, %scales : (!t, tensor<8xf32>) -> !t
  %bent = qopt.elementwise tanh %scaled : (!t) -> !t
  %y = qopt.elementwise mul %bent, %up : (!t, !t) -> !t
  return %y : !t
}

// -----

!t = tensor<8x8xf32>

// CHECK-LABEL: func @a_result_with_another_use_is_stored
// CHECK: qopt.launch @kernels::@map
func.func @a_result_with_another_use_is_stored(%x: !t) -> (!t, !t) {
  %sum = qopt.matmul %x, %x : (!t, !t) -> !t
  %y = qopt.elementwise tanh %sum : (!t) -> !t
  return %sum, %y : !t, !t
}

// -----

!t = tensor<8x8xf32>

// CHECK-LABEL: func @a_result_that_is_broadcast_is_stored
// CHECK: qopt.launch @kernels::@map
func.func @a_result_that_is_broadcast_is_stored(%x: !t, %more: tensor<2x8x8xf32>) -> tensor<2x8x8xf32> {
  %sum = qopt.matmul %x, %x : (!t, !t) -> !t
  %y = qopt.elementwise mul %sum, %more : (!t, tensor<2x8x8xf32>) -> tensor<2x8x8xf32>
  return %y : tensor<2x8x8xf32>
}

// -----

// CHECK-LABEL: func @few_columns_would_not_fill_a_vector
// CHECK: qopt.launch @kernels::@map
func.func @few_columns_would_not_fill_a_vector(%x: tensor<8x8xf32>, %w: tensor<8x2xf32>) -> tensor<8x2xf32> {
  %sum = qopt.matmul %x, %w : (tensor<8x8xf32>, tensor<8x2xf32>) -> tensor<8x2xf32>
  %y = qopt.elementwise tanh %sum : (tensor<8x2xf32>) -> tensor<8x2xf32>
  return %y : tensor<8x2xf32>
}
