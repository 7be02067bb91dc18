// RUN: qopt %s --split-input-file --verify-diagnostics --qopt-fuse=target=x86-avx2 --qopt-legalize \
// RUN:   --qopt-select-kernels | FileCheck %s
// RUN: not qopt %s --split-input-file --qopt-fuse=target=x86-avx2 --qopt-legalize --qopt-select-kernels \
// RUN:   --remarks-filter=qopt -o /dev/null 2>&1 | FileCheck %s --check-prefix=REMARK

// REMARK: Selected | Category:qopt | columns=16, form=winograd, op="conv 'dense'"

// Symbolic sizes get the same forms as static ones.
// CHECK-LABEL: func @each_form
// CHECK: qopt.conv {{.*}} #qopt.kernel<winograd, rows = {{[0-9]+}}, columns = 16>
// CHECK: qopt.conv {{.*}} #qopt.kernel<interleaved, rows = {{[0-9]+}}, columns = 16>
// CHECK: qopt.pool {{.*}} #qopt.kernel<channelwise, rows = 4, columns = 16>
!codes = tensor<?x?x?x64x!quant.uniform<u8:f32, 0.5>>
!image = tensor<?x?x?x64xf32>
!weight = !quant.uniform<i8:f32, 0.25>
func.func @each_form(%codes: !codes) -> (!image, !image, tensor<?x?x?x64xf32>) {
  %x = qopt.dequantize %codes : !codes to !image
  %dense_codes = qopt.constant dense<5> : tensor<64x3x3x64xi8> as tensor<64x3x3x64x!weight>
  %dense = qopt.dequantize %dense_codes : tensor<64x3x3x64x!weight> to tensor<64x3x3x64xf32>
  %0 = qopt.conv %x, %dense {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, padding = array<i64: 1, 1, 1, 1>}
      : (!image, tensor<64x3x3x64xf32>) -> !image loc("dense")
  %own_codes = qopt.constant dense<5> : tensor<64x3x3x1xi8> as tensor<64x3x3x1x!weight>
  %own = qopt.dequantize %own_codes : tensor<64x3x3x1x!weight> to tensor<64x3x3x1xf32>
  %1 = qopt.conv %x, %own {groups = 64, strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, padding = array<i64: 1, 1, 1, 1>}
      : (!image, tensor<64x3x3x1xf32>) -> !image
  %2 = qopt.pool max %1 {window = array<i64: 3, 3>, strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>, padding = array<i64: 1, 1, 1, 1>}
      : (!image) -> !image
  return %0, %1, %2 : !image, !image, !image
}

// -----

// CHECK-LABEL: func @a_written_choice_is_kept
// CHECK: #qopt.kernel<direct, rows = 3, columns = 2>
func.func @a_written_choice_is_kept(%x: tensor<16x2xf32>) -> tensor<16x3xf32> {
  %w = qopt.constant dense<[[1.0, 2.0, 4.0], [8.0, 16.0, 32.0]]> : tensor<2x3xf32>
  %y = qopt.matmul %x, %w {qopt.kernel = #qopt.kernel<direct, rows = 3, columns = 2>} : (tensor<16x2xf32>, tensor<2x3xf32>) -> tensor<16x3xf32>
  return %y : tensor<16x3xf32>
}

// -----

func.func @a_tile_wider_than_the_result(%x: tensor<16x2xf32>) -> tensor<16x3xf32> {
  %w = qopt.constant dense<[[1.0, 2.0, 4.0], [8.0, 16.0, 32.0]]> : tensor<2x3xf32>
  // expected-error @+1 {{matmul cannot have #qopt.kernel<direct, columns = 4> on 'x86-avx2'}}
  %y = qopt.matmul %x, %w {qopt.kernel = #qopt.kernel<direct, columns = 4>} : (tensor<16x2xf32>, tensor<2x3xf32>) -> tensor<16x3xf32>
  return %y : tensor<16x3xf32>
}

// -----

func.func @a_form_of_another_op(%x: tensor<16x2xf32>) -> tensor<16x3xf32> {
  %w = qopt.constant dense<[[1.0, 2.0, 4.0], [8.0, 16.0, 32.0]]> : tensor<2x3xf32>
  // expected-error @+1 {{matmul cannot have #qopt.kernel<winograd> on 'x86-avx2'}}
  %y = qopt.matmul %x, %w {qopt.kernel = #qopt.kernel<winograd>} : (tensor<16x2xf32>, tensor<2x3xf32>) -> tensor<16x3xf32>
  return %y : tensor<16x3xf32>
}
