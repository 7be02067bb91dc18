// Any machine generates code for any target, so each one's dot product is
// checked in the assembly, whether or not it runs here.

// DEFINE: %{target} =
// DEFINE: %{triple} = x86_64
// DEFINE: %{assemble} = qopt %s --qopt-fuse=target=%{target} --qopt-generate-kernels \
// DEFINE:   | sed -n '/module @kernels/,/^  }/p' \
// DEFINE:   | mlir-opt --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm \
// DEFINE:   | mlir-translate --mlir-to-llvmir | llc -mtriple=%{triple}-linux-gnu

// REDEFINE: %{target} = generic
// RUN: %{assemble} | FileCheck %s --check-prefix=GENERIC --implicit-check-not=ymm
// REDEFINE: %{target} = x86-avx2
// RUN: %{assemble} -mattr=+avx2,+fma | FileCheck %s --check-prefix=AVX2
// REDEFINE: %{target} = x86-avx-vnni
// RUN: %{assemble} -mattr=+avx2,+fma,+avxvnni | FileCheck %s --check-prefix=AVX-VNNI
// REDEFINE: %{target} = x86-avx512-vnni
// RUN: %{assemble} -mattr=+avx512bw,+avx512vnni | FileCheck %s --check-prefix=AVX512
// REDEFINE: %{triple} = aarch64
// REDEFINE: %{target} = arm-dotprod
// RUN: %{assemble} -mattr=+dotprod | FileCheck %s --check-prefix=DOTPROD
// REDEFINE: %{target} = arm-i8mm
// RUN: %{assemble} -mattr=+i8mm | FileCheck %s --check-prefix=I8MM

!input = !quant.uniform<u8:f32, 0.5:3>
!weight = !quant.uniform<i8:f32, 0.25>
!output = !quant.uniform<u8:f32, 2.0>

// GENERIC-LABEL: conv_{{[0-9]+}}:
// GENERIC: pmaddwd

// AVX2-LABEL: conv_1:
// AVX2: vpmaddubsw {{.*}}ymm
// AVX2: vpmaddwd {{.*}}ymm

// AVX-VNNI-LABEL: conv_0:
// AVX-VNNI: {vex} vpdpbusd {{.*}}ymm

// AVX512-LABEL: conv_0:
// AVX512: vpdpbusd {{.*}}zmm

// DOTPROD-LABEL: conv_0:
// DOTPROD: {{[^u]}}sdot v{{[0-9]+}}.4s

// I8MM-LABEL: conv_0:
// I8MM: usdot v{{[0-9]+}}.4s
func.func @main(%codes: tensor<1x12x12x64x!input>) -> tensor<1x12x12x64x!output> {
  %weight_codes = qopt.constant dense<5> : tensor<64x5x5x64xi8> as tensor<64x5x5x64x!weight>
  %x = qopt.dequantize %codes : tensor<1x12x12x64x!input> to tensor<1x12x12x64xf32>
  %w = qopt.dequantize %weight_codes : tensor<64x5x5x64x!weight> to tensor<64x5x5x64xf32>
  %y = qopt.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, padding = array<i64: 2, 2, 2, 2>}
      : (tensor<1x12x12x64xf32>, tensor<64x5x5x64xf32>) -> tensor<1x12x12x64xf32>
  %q = qopt.quantize %y : tensor<1x12x12x64xf32> to tensor<1x12x12x64x!output>
  return %q : tensor<1x12x12x64x!output>
}
