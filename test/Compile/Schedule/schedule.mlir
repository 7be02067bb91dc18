// RUN: qopt %s --split-input-file --qopt-fuse=target=generic --qopt-legalize --qopt-schedule | FileCheck %s
// RUN: qopt %s --split-input-file --qopt-fuse=target=generic --qopt-legalize --qopt-schedule \
// RUN:   --remarks-filter=qopt -o /dev/null 2>&1 | FileCheck %s --check-prefix=REMARK

// REMARK: Chained | Category:qopt | ops=5

// CHECK-LABEL: func @static_rows_stay_on_the_stack
// CHECK-COUNT-5: qopt.chain = 0
// CHECK-NOT: qopt.chain
func.func @static_rows_stay_on_the_stack(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %y = qopt.softmax %x : tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// -----

// CHECK-LABEL: func @symbolic_rows_are_chained_too
// CHECK-COUNT-5: qopt.chain = 0
func.func @symbolic_rows_are_chained_too(%x: tensor<8x?xf32>) -> tensor<8x?xf32> {
  %y = qopt.softmax %x : tensor<8x?xf32>
  return %y : tensor<8x?xf32>
}

// -----

// The transpose needs the powers before the sum's kernel could give them.
// CHECK-LABEL: func @an_early_user_keeps_its_operand_out
// CHECK-NOT: qopt.chain
func.func @an_early_user_keeps_its_operand_out(%x: tensor<4x8xf32>) -> (tensor<8x4xf32>, tensor<4x1xf32>) {
  %powers = qopt.elementwise exp %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %turned = qopt.transpose %powers [1, 0] : tensor<4x8xf32> to tensor<8x4xf32>
  %sums = qopt.reduce sum %powers over [1] : (tensor<4x8xf32>) -> tensor<4x1xf32>
  return %turned, %sums : tensor<8x4xf32>, tensor<4x1xf32>
}

// -----

// CHECK-LABEL: func @threads_share_a_long_search
// CHECK: qopt.reduce max {{.*}} {qopt.kernel = #qopt.kernel<magnitude>}
func.func @threads_share_a_long_search(%x: tensor<1x9000xf32>) -> tensor<1x1xf32> {
  %magnitudes = qopt.elementwise abs %x : (tensor<1x9000xf32>) -> tensor<1x9000xf32>
  %y = qopt.reduce max %magnitudes over [1] : (tensor<1x9000xf32>) -> tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}
