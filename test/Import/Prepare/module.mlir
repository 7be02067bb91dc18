// RUN: qopt %s --split-input-file --qopt-prepare | FileCheck %s

// CHECK: module attributes {qopt.version = 1 : i64}
// CHECK-LABEL: @new_names_avoid_those_in_use
// CHECK-NEXT: {qopt.name = "relu_1"}
// CHECK-NEXT: {qopt.name = "relu_0"}
func.func @new_names_avoid_those_in_use(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = qopt.elementwise relu %x : (tensor<2xf32>) -> tensor<2xf32>
  %1 = qopt.elementwise neg %0 : (tensor<2xf32>) -> tensor<2xf32> loc("relu_0")
  return %1 : tensor<2xf32>
}

// -----

// CHECK-LABEL: @written_specs_are_carried
// CHECK-NEXT: qopt.elementwise abs {{.*}} qopt.result = #qopt.spec<i8>
func.func @written_specs_are_carried(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tosa.abs %x {qopt.result = #qopt.spec<i8>} : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

// CHECK-LABEL: @known_sizes_spread
// CHECK-SAME: -> tensor<3x2xf32>
// CHECK: qopt.reshape {{.*}} to tensor<3x2xf32>
func.func @known_sizes_spread(%x: tensor<2x3xf32>) -> tensor<?x?xf32> {
  %axis = arith.constant 1 : index
  %size = tensor.dim %x, %axis : tensor<2x3xf32>
  %0 = qopt.reshape %x to [%size, -1] : tensor<2x3xf32> to tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: func.func private @declaration
func.func private @declaration(tensor<2xf32>) -> tensor<2xf32>
