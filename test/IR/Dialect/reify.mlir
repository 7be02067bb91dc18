// RUN: qopt %s --resolve-ranked-shaped-type-result-dims --canonicalize | FileCheck %s

// CHECK-LABEL: func @upstream_passes_see_the_sizes
// CHECK-DAG: %[[THREE:.+]] = arith.constant 3 : index
// CHECK: %[[SIZE:.+]] = tensor.dim %arg0
// CHECK-NEXT: %[[PADDED:.+]] = arith.addi %[[SIZE]], %[[THREE]]
// CHECK-NEXT: return %[[PADDED]]
func.func @upstream_passes_see_the_sizes(%x: tensor<?x4xf32>) -> index {
  %last = arith.constant 1 : index
  %padded = qopt.pad %x [1, 0, 2, 0] : tensor<?x4xf32> to tensor<?x4xf32>
  %flipped = qopt.transpose %padded [1, 0] : tensor<?x4xf32> to tensor<4x?xf32>
  %size = tensor.dim %flipped, %last : tensor<4x?xf32>
  return %size : index
}
