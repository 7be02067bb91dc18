// RUN: qopt %s --qopt-fuse=target=generic --qopt-generate-kernels --qopt-plan-buffers | FileCheck %s
// RUN: not qopt %s --qopt-plan-buffers 2>&1 | FileCheck %s --check-prefix=EARLY

// EARLY: the module has no kernels; run --qopt-emit-kernels first

// The second factor is packed once for the first two products.
// CHECK: qopt.launch @kernels::@pack_0({{.*}}last_use = 2
// CHECK: qopt.launch @kernels::@matmul_1({{.*}}last_use = 4
// CHECK: qopt.launch @kernels::@matmul_1({{.*}}last_use = 3
// CHECK: qopt.launch @kernels::@pack_0({{.*}}last_use = 4
// CHECK: qopt.launch @kernels::@matmul_1({{.*}}output = 1
!t = tensor<4x4xf32>
func.func @main(%x: !t) -> (!t, tensor<16xf32>) {
  %0 = qopt.matmul %x, %x : (!t, !t) -> !t
  %1 = qopt.matmul %0, %x : (!t, !t) -> !t
  %2 = qopt.matmul %0, %1 : (!t, !t) -> !t
  %view = qopt.reshape %2 to [16] : !t to tensor<16xf32>
  return %x, %view : !t, tensor<16xf32>
}
