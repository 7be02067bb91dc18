// Any machine generates code for any target, so each one's dot product is
// checked in the assembly, whether or not it runs here.

// DEFINE: %{assemble} = qopt compile %s --emit asm -o - --target

// RUN: %if x86_64 %{ %{assemble} generic | FileCheck %s --check-prefix=GENERIC --implicit-check-not=ymm %}
// RUN: %{assemble} x86-avx2 | FileCheck %s --check-prefix=AVX2
// RUN: %{assemble} x86-avx-vnni | FileCheck %s --check-prefix=AVX-VNNI
// RUN: %{assemble} x86-avx512-vnni | FileCheck %s --check-prefix=AVX512
// RUN: %{assemble} arm-dotprod | FileCheck %s --check-prefix=DOTPROD
// RUN: %{assemble} arm-i8mm | FileCheck %s --check-prefix=I8MM

// RUN: qopt compile %s --emit llvm -o - --target arm-i8mm | FileCheck %s --check-prefix=IR
// IR: target triple = "aarch64
// IR: define hidden void @conv_0(
// IR: call <4 x i32> @llvm.aarch64.neon.usmmla

// RUN: not qopt compile %s --emit asm -o - --target generic,x86-avx2 2>&1 | FileCheck %s --check-prefix=TWO
// TWO: a listing is for one target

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
// I8MM: usmmla v{{[0-9]+}}.4s
func.func @main(%bytes: tensor<1x12x12x64xui8>) -> tensor<1x12x12x64xui8> {
  %codes = qopt.bitcast %bytes : tensor<1x12x12x64xui8> to tensor<1x12x12x64x!input>
  %weight_codes = qopt.constant dense<5> : tensor<64x5x5x64xi8> as tensor<64x5x5x64x!weight>
  %x = qopt.dequantize %codes : tensor<1x12x12x64x!input> to tensor<1x12x12x64xf32>
  %w = qopt.dequantize %weight_codes : tensor<64x5x5x64x!weight> to tensor<64x5x5x64xf32>
  %y = qopt.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, padding = array<i64: 2, 2, 2, 2>}
      : (tensor<1x12x12x64xf32>, tensor<64x5x5x64xf32>) -> tensor<1x12x12x64xf32>
  %q = qopt.quantize %y : tensor<1x12x12x64xf32> to tensor<1x12x12x64x!output>
  %result = qopt.bitcast %q : tensor<1x12x12x64x!output> to tensor<1x12x12x64xui8>
  return %result : tensor<1x12x12x64xui8>
}
