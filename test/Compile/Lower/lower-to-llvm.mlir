// RUN: qopt %s --qopt-compile=target=generic | FileCheck %s --implicit-check-not=scf. --implicit-check-not=vector.

// CHECK: func.func @main
// CHECK: cf.assert %{{.*}}, "the inputs' shapes do not fit matmul 'product': its factors differ in depth"
// CHECK: qopt.launch @kernels::@matmul_1
// CHECK: module @kernels
// CHECK: llvm.func @matmul_1(
// CHECK: llvm.intr.fma
!t = tensor<?x?xf32>
func.func @main(%x: !t, %y: !t) -> !t {
  %product = qopt.matmul %x, %y : (!t, !t) -> !t loc("product")
  return %product : !t
}
