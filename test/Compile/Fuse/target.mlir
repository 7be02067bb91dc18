// Any machine can fuse for any target, which is then recorded and kept.
// RUN: qopt %s --qopt-fuse=target=x86-avx512-vnni -o %t.mlir
// RUN: qopt %t.mlir --qopt-fuse | FileCheck %s --check-prefix=KEPT
// KEPT: module attributes {qopt.target = "x86-avx512-vnni"

// RUN: not qopt %t.mlir --qopt-fuse=target=generic 2>&1 | FileCheck %s --check-prefix=OTHER
// OTHER: the model was fused for the target 'x86-avx512-vnni', not for 'generic'

// What `host` means is settled once.
// RUN: qopt --version > %t.txt
// RUN: qopt %s --qopt-fuse >> %t.txt
// RUN: FileCheck %s --check-prefix=HOST < %t.txt
// HOST: host target [[NAME:.*]]
// HOST: qopt.target = "[[NAME]]"

// RUN: not qopt %s --qopt-fuse=target=z80 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: no target 'z80'; it has host, generic,

// RUN: qopt %t.mlir --qopt-generate-kernels | FileCheck %s --check-prefix=KERNELS
// KERNELS: qopt.launch

// RUN: not qopt %s --qopt-generate-kernels 2>&1 | FileCheck %s --check-prefix=UNFUSED
// UNFUSED: the module has no target; run --qopt-fuse first

func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = qopt.elementwise relu %x : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
