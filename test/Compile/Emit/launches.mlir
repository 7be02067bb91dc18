// RUN: qopt %s --split-input-file --verify-diagnostics --qopt-fuse=target=x86-avx2 --qopt-generate-kernels | FileCheck %s

// CHECK-LABEL: func @equal_kernels_are_generated_once
// CHECK: %[[FIRST:.+]] = qopt.launch @kernels::@[[KERNEL:matmul_[0-9]+]](
// CHECK: qopt.launch @kernels::@[[KERNEL]]({{.*}}%[[FIRST]])
// CHECK: func @[[KERNEL]](
// CHECK: math.fma {{.*}} : vector<8xf32>
// CHECK-NOT: func @matmul
func.func @equal_kernels_are_generated_once(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %first = qopt.constant dense<1.5> : tensor<8x8xf32>
  %second = qopt.constant dense<2.5> : tensor<8x8xf32>
  %y = qopt.matmul %x, %first : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  %z = qopt.matmul %y, %second : (tensor<4x8xf32>, tensor<8x8xf32>) -> tensor<4x8xf32>
  return %z : tensor<4x8xf32>
}

// -----

// CHECK-LABEL: func @elementwise_ops_merge_and_reshapes_are_free
// CHECK-NEXT: %[[MAP:.+]] = qopt.launch @kernels::@map_0(%arg0) tasks 1 serial
// CHECK-NEXT: %[[VIEW:.+]] = qopt.reshape %[[MAP]]
// CHECK-NEXT: return %[[VIEW]]
func.func @elementwise_ops_merge_and_reshapes_are_free(%x: tensor<4x8xf32>) -> tensor<32xf32> {
  %a = qopt.elementwise abs %x : (tensor<4x8xf32>) -> tensor<4x8xf32>
  %b = qopt.elementwise sub %a, %x : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
  %c = qopt.reshape %b to [32] : tensor<4x8xf32> to tensor<32xf32>
  return %c : tensor<32xf32>
}

// -----

!input = !quant.uniform<u8:f32, 0.5>
!weight = !quant.uniform<i8:f32, 0.25>

// Two matmuls of one input share its split copy.
// CHECK-LABEL: func @constant_weights_use_bytes
// CHECK-NOT: @widen
// CHECK: qopt.launch @kernels::@split
// CHECK-NOT: qopt.launch @kernels::@split
// CHECK: llvm.x86.avx2.pmadd.ub.sw
func.func @constant_weights_use_bytes(%codes: tensor<16x8x!input>) -> (tensor<16x32xf32>, tensor<16x32xf32>) {
  %first = qopt.constant dense<127> : tensor<8x32xi8> as tensor<8x32x!weight>
  %second = qopt.constant dense<-128> : tensor<8x32xi8> as tensor<8x32x!weight>
  %x = qopt.dequantize %codes : tensor<16x8x!input> to tensor<16x8xf32>
  %v = qopt.dequantize %first : tensor<8x32x!weight> to tensor<8x32xf32>
  %w = qopt.dequantize %second : tensor<8x32x!weight> to tensor<8x32xf32>
  %y = qopt.matmul %x, %v : (tensor<16x8xf32>, tensor<8x32xf32>) -> tensor<16x32xf32>
  %z = qopt.matmul %x, %w : (tensor<16x8xf32>, tensor<8x32xf32>) -> tensor<16x32xf32>
  return %y, %z : tensor<16x32xf32>, tensor<16x32xf32>
}

// -----

!input = !quant.uniform<u8:f32, 0.5:230>
!weight = !quant.uniform<i8:f32, 0.25>

// Around this zero point, most pairs of codes would have to be split.
// CHECK-LABEL: func @large_codes_are_widened
// CHECK: qopt.launch @kernels::@widen
// CHECK-NOT: llvm.x86.avx2.pmadd.ub.sw
func.func @large_codes_are_widened(%codes: tensor<16x8x!input>) -> tensor<16x32xf32> {
  %weights = qopt.constant dense<65> : tensor<8x32xi8> as tensor<8x32x!weight>
  %x = qopt.dequantize %codes : tensor<16x8x!input> to tensor<16x8xf32>
  %w = qopt.dequantize %weights : tensor<8x32x!weight> to tensor<8x32xf32>
  %y = qopt.matmul %x, %w : (tensor<16x8xf32>, tensor<8x32xf32>) -> tensor<16x32xf32>
  return %y : tensor<16x32xf32>
}

// -----

!input = !quant.uniform<u8:f32, 0.5>
!weight = !quant.uniform<i8:f32, 0.25>

// CHECK-LABEL: func @winograd_keeps_weights_as_bytes
// CHECK: qopt.launch @kernels::@winograd_input
// CHECK: qopt.launch @kernels::@winograd_{{.*}} tensor<4x32x2x9x8x2xi8>
func.func @winograd_keeps_weights_as_bytes(%codes: tensor<1x14x14x64x!input>) -> tensor<1x12x12x64xf32> {
  %weights = qopt.constant dense<3> : tensor<64x3x3x64xi8> as tensor<64x3x3x64x!weight>
  %x = qopt.dequantize %codes : tensor<1x14x14x64x!input> to tensor<1x14x14x64xf32>
  %w = qopt.dequantize %weights : tensor<64x3x3x64x!weight> to tensor<64x3x3x64xf32>
  %y = qopt.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, padding = array<i64: 0, 0, 0, 0>}
      : (tensor<1x14x14x64xf32>, tensor<64x3x3x64xf32>) -> tensor<1x12x12x64xf32>
  return %y : tensor<1x12x12x64xf32>
}

// -----

// Zero times infinity is NaN, so the second convolution must not skip zeros.
// CHECK-LABEL: func @zeros_after_a_relu_are_skipped
// CHECK: qopt.launch @kernels::@sparse_conv
// CHECK-NOT: qopt.launch @kernels::@sparse_conv
// CHECK: qopt.launch @kernels::@conv
func.func @zeros_after_a_relu_are_skipped(%x: tensor<1x40x64xf32>) -> (tensor<1x40x64xf32>, tensor<1x40x64xf32>) {
  %finite = qopt.constant dense<0.5> : tensor<64x1x64xf32>
  %infinite = qopt.constant dense<0x7F800000> : tensor<64x1x64xf32>
  %bias = qopt.constant dense<1.0> : tensor<64xf32>
  %r = qopt.elementwise relu %x : (tensor<1x40x64xf32>) -> tensor<1x40x64xf32>
  %y = qopt.conv %r, %finite, %bias {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>}
      : (tensor<1x40x64xf32>, tensor<64x1x64xf32>, tensor<64xf32>) -> tensor<1x40x64xf32>
  %z = qopt.conv %r, %infinite, %bias {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>}
      : (tensor<1x40x64xf32>, tensor<64x1x64xf32>, tensor<64xf32>) -> tensor<1x40x64xf32>
  return %y, %z : tensor<1x40x64xf32>, tensor<1x40x64xf32>
}

// -----

// CHECK-LABEL: func @a_masked_softmax_is_one_kernel
// CHECK-NEXT: %[[ROWS:.+]] = qopt.launch @kernels::@rows_0(%arg0, %arg1) tasks 4
// CHECK-NEXT: return %[[ROWS]]
func.func @a_masked_softmax_is_one_kernel(%x: tensor<4x8xf32>, %mask: tensor<8xf32>) -> tensor<4x8xf32> {
  %masked = qopt.elementwise add %x, %mask : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
  %y = qopt.softmax %masked : tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

// -----

// CHECK-LABEL: func @a_chain_gives_all_that_later_ops_need
// CHECK-NEXT: %[[LARGEST:.+]], %[[NORMAL:.+]] = qopt.launch @kernels::@rows_0(%arg0)
// CHECK-NEXT: return %[[NORMAL]], %[[LARGEST]]
func.func @a_chain_gives_all_that_later_ops_need(%x: tensor<4x8xf32>) -> (tensor<4x8xf32>, tensor<4x1xf32>) {
  %normal = qopt.softmax %x : tensor<4x8xf32>
  %largest = qopt.reduce max %normal over [1] : (tensor<4x8xf32>) -> tensor<4x1xf32>
  return %normal, %largest : tensor<4x8xf32>, tensor<4x1xf32>
}

// -----

// CHECK-LABEL: func @an_epilogue_may_read_a_scalar
// CHECK: qopt.launch @kernels::@avg_pool_0(%arg1, %arg0
func.func @an_epilogue_may_read_a_scalar(%x: tensor<1x4x8xf32>, %shift: tensor<f32>) -> tensor<1x3x8xf32> {
  %y = qopt.pool sum %x {window = array<i64: 2>, strides = array<i64: 1>, dilations = array<i64: 1>,
                         padding = array<i64: 0, 0>} tail(%shift) {
  ^bb0(%sum: f32, %term: f32):
    %shifted = qopt.elementwise add %sum, %term : (f32, f32) -> f32
    qopt.yield %shifted : f32
  } : (tensor<1x4x8xf32>, tensor<f32>) -> tensor<1x3x8xf32>
  return %y : tensor<1x3x8xf32>
}

// -----

// CHECK-LABEL: func @symbolic
// CHECK: %[[ROWS:.+]] = tensor.dim %arg0
// CHECK: qopt.launch @kernels::@rows_0(%arg0) tasks 0 + %{{.*}} shape[%[[ROWS]]]
func.func @symbolic(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %y = qopt.softmax %x : tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}

// -----

func.func @size_that_depends_on_data(%x: tensor<8xf32>, %at: tensor<i64>) -> tensor<2xf32> {
  // expected-error @+1 {{unsupported op 'tensor.extract'}}
  %number = tensor.extract %at[] : tensor<i64>
  %first = arith.index_cast %number : i64 to index
  %y = qopt.slice %x axis 0 [%first, 2] : tensor<8xf32> to tensor<2xf32>
  return %y : tensor<2xf32>
}

// -----

!input = !quant.uniform<i16:f32, 0.5:3>
!weight = !quant.uniform<i8:f32, 0.25>

// CHECK-LABEL: func @sixteen_bits_are_read_where_they_lie
// CHECK-NOT: qopt.launch
// CHECK: qopt.launch @kernels::@matmul_0(
// CHECK-NOT: qopt.launch
// CHECK: llvm.x86.avx2.pmadd.wd
func.func @sixteen_bits_are_read_where_they_lie(%codes: tensor<16x8x!input>) -> tensor<16x8xf32> {
  %weights = qopt.constant dense<65> : tensor<8x8xi8> as tensor<8x8x!weight>
  %x = qopt.dequantize %codes : tensor<16x8x!input> to tensor<16x8xf32>
  %w = qopt.dequantize %weights : tensor<8x8x!weight> to tensor<8x8xf32>
  %y = qopt.matmul %x, %w : (tensor<16x8xf32>, tensor<8x8xf32>) -> tensor<16x8xf32>
  return %y : tensor<16x8xf32>
}

// -----

// CHECK-LABEL: func @a_large_result_of_floats_is_prefetched
// CHECK: func @matmul_0
// CHECK: llvm.intr.prefetch
// CHECK: func @matmul_1
// CHECK-NOT: llvm.intr.prefetch
func.func @a_large_result_of_floats_is_prefetched(%many: tensor<4096x4xf32>, %few: tensor<64x4xf32>)
    -> (tensor<4096x32xf32>, tensor<64x32xf32>) {
  %w = qopt.constant dense<2.0> : tensor<4x32xf32>
  %large = qopt.matmul %many, %w : (tensor<4096x4xf32>, tensor<4x32xf32>) -> tensor<4096x32xf32>
  %small = qopt.matmul %few, %w : (tensor<64x4xf32>, tensor<4x32xf32>) -> tensor<64x32xf32>
  return %large, %small : tensor<4096x32xf32>, tensor<64x32xf32>
}
