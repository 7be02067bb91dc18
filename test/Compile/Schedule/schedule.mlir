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

// The powers are read twice, so they go through memory.
// CHECK-LABEL: func @symbolic_rows_do_not
// CHECK-COUNT-2: qopt.chain = 1
// CHECK-COUNT-3: qopt.chain = 0
func.func @symbolic_rows_do_not(%x: tensor<8x?xf32>) -> tensor<8x?xf32> {
  %y = qopt.softmax %x : tensor<8x?xf32>
  return %y : tensor<8x?xf32>
}

// -----

// CHECK-LABEL: func @threads_share_a_long_search
// CHECK: qopt.reduce max {{.*}} {qopt.kernel = #qopt.kernel<magnitude>}
func.func @threads_share_a_long_search(%x: tensor<1x9000xf32>) -> tensor<1x1xf32> {
  %magnitudes = qopt.elementwise abs %x : (tensor<1x9000xf32>) -> tensor<1x9000xf32>
  %y = qopt.reduce max %magnitudes over [1] : (tensor<1x9000xf32>) -> tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}
