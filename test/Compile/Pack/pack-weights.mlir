// DEFINE: %{legal} = qopt %s --qopt-fuse=target=generic --qopt-legalize
// RUN: %{legal} --qopt-select-kernels --qopt-pack-weights | FileCheck %s
// RUN: not %{legal} --qopt-pack-weights 2>&1 | FileCheck %s --check-prefix=UNCHOSEN
// RUN: not %{legal} --qopt-select-kernels --qopt-emit-kernels 2>&1 | FileCheck %s --check-prefix=UNPACKED

// UNCHOSEN: has no kernel; run --qopt-select-kernels first
// UNPACKED: has no weights for its kernel; run --qopt-pack-weights first

// Each row is filled up to a vector of four floats.
// CHECK: qopt.packed = dense_resource<packed> : tensor<1x1x8xf32>
// CHECK: packed: "0x040000000000803F00000040000080400000000000000041000080410000004200000000"
func.func @main(%x: tensor<16x2xf32>) -> tensor<16x3xf32> {
  %w = qopt.constant dense<[[1.0, 2.0, 4.0], [8.0, 16.0, 32.0]]> : tensor<2x3xf32>
  %y = qopt.matmul %x, %w : (tensor<16x2xf32>, tensor<2x3xf32>) -> tensor<16x3xf32>
  return %y : tensor<16x3xf32>
}
