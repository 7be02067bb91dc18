// RUN: split-file %s %t
// RUN: echo before > %t/out.onnx
// RUN: qopt %t/relu.mlir --qopt-fuse -o %t/fused.mlir
// RUN: not qopt export %t/fused.mlir -o %t/out.onnx 2>&1 | FileCheck %s --check-prefix=FUSED
// RUN: not qopt export %t/observed.mlir -o %t/out.onnx 2>&1 | FileCheck %s --check-prefix=OBSERVED
// RUN: not qopt export %t/foreign.mlir -o %t/out.onnx 2>&1 | FileCheck %s --check-prefix=FOREIGN
// RUN: not qopt export %t/names.mlir -o %t/out.onnx 2>&1 | FileCheck %s --check-prefix=NAMES
// RUN: grep -x before %t/out.onnx

// FUSED: error: ONNX has no form for a fused model
// OBSERVED: error: the model still has observers
// FOREIGN: error: cannot export bufferization.alloc_tensor 'scratch': there is no ONNX form for this op
// NAMES: error: ONNX needs a name of its own for each input and output, but two are called 'x'

//--- relu.mlir
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = qopt.elementwise relu %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

//--- observed.mlir
qopt.observer @obs0 #qopt.spec<u8>
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = qopt.observe %x, @obs0 : tensor<4xf32>
  return %y : tensor<4xf32>
}

//--- foreign.mlir
func.func @main() -> tensor<4xf32> {
  %y = bufferization.alloc_tensor() : tensor<4xf32> loc("scratch")
  return %y : tensor<4xf32>
}

//--- names.mlir
func.func @main(%x: tensor<4xf32> {qopt.name = "x"}) -> (tensor<4xf32> {qopt.name = "x"}) {
  %y = qopt.elementwise relu %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
