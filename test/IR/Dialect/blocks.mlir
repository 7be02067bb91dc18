// RUN: qopt %s --split-input-file --verify-diagnostics --verify-roundtrip | FileCheck %s

// CHECK: #qopt.blocks<dense<-104> : tensor<1x16xi8> as tensor<1x32x!quant.uniform<u4:bf16:{0:1, 1:16}
#weights = #qopt.blocks<dense<0x98> : tensor<1x16xi8> as
    tensor<1x32x!quant.uniform<u4:bf16:{0:1, 1:16}, {{0.5:8, 0.25:7}}>>>

// CHECK: qopt.block_gather #[[WEIGHTS:blocks[0-9]*]][
// CHECK: qopt.round_rows
// CHECK: qopt.block_matmul #[[WEIGHTS]](
func.func @tied(%ids: tensor<?xi64>) -> tensor<?x1xf32> {
  %0 = qopt.block_gather #weights[%ids] : (tensor<?xi64>) -> tensor<?x32xf32>
  %1 = qopt.round_rows %0 : tensor<?x32xf32>
  %2 = qopt.block_matmul #weights(%1) : (tensor<?x32xf32>) -> tensor<?x1xf32>
  return %2 : tensor<?x1xf32>
}

// -----

// expected-error @+1 {{the codes must be 1x16 bytes of i8}}
#short = #qopt.blocks<dense<0> : tensor<1x8xi8> as tensor<1x32x!quant.uniform<u4:f32:{0:1, 1:32}, {{0.5}}>>>

// -----

// expected-error @+1 {{a block is one row of 16, 32, 64, 128 or 256 columns}}
#narrow = #qopt.blocks<dense<0> : tensor<1x4xi8> as tensor<1x8x!quant.uniform<u4:f32:{0:1, 1:8}, {{0.5}}>>>

// -----

#weights = #qopt.blocks<dense<0> : tensor<1x16xi8> as tensor<1x16x!quant.uniform<u8:f32:{0:1, 1:16}, {{0.5}}>>>
func.func @block_matmul_c1(%x: tensor<2x8xf32>) {
  // expected-error @+1 {{(C1) cannot multiply 2x8 by rows of 16}}
  %0 = qopt.block_matmul #weights(%x) : (tensor<2x8xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @attention_c1(%q: tensor<1x2x3x8xf32>, %k: tensor<1x2x5x8xf32>) {
  // expected-error @+1 {{(C1) has queries, keys and values that do not agree}}
  %0 = qopt.attention %q, %k, %k
      : (tensor<1x2x3x8xf32>, tensor<1x2x5x8xf32>, tensor<1x2x5x8xf32>) -> tensor<1x2x3x8xf32>
  return
}

// -----

func.func @append_c2(%past: tensor<2x3xf32>) {
  // expected-error @+1 {{(C2) cannot append along this axis in place}}
  %0 = qopt.append %past, %past axis 1 : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x6xf32>
  return
}
