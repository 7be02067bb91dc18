// RUN: qopt %s --split-input-file --verify-diagnostics

func.func @reshape_c1(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C1) may have one size of -1}}
  %0 = qopt.reshape %x to [-1, -1] : tensor<4xf32> to tensor<?x?xf32>
  return
}

// -----

func.func @reshape_c3(%x: tensor<0x4xf32>) {
  %0 = qopt.reshape %x to [0, -1] : tensor<0x4xf32> to tensor<0x4xf32>
  // expected-error @+1 {{(C3) cannot tell what -1 stands for in 0x-1}}
  %1 = qopt.reshape %x to [0, -1] : tensor<0x4xf32> to tensor<0x?xf32>
  return
}

// -----

func.func @reshape_c2(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C2) cannot reshape 4 to 3x-1}}
  %0 = qopt.reshape %x to [3, -1] : tensor<4xf32> to tensor<3x?xf32>
  return
}

// -----

func.func @reshape_of_channel_scales(%x: tensor<2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>) {
  // expected-error @+1 {{cannot move codes with a scale for each channel}}
  %0 = qopt.reshape %x to [2] : tensor<2x!quant.uniform<i8:f32:0, {1.0, 2.0}>> to tensor<2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>
  return
}

// -----

func.func @broadcast_c1(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C1) cannot broadcast 2 to 4}}
  %0 = qopt.broadcast %x to [4] : tensor<2xf32> to tensor<4xf32>
  return
}

// -----

func.func @broadcast_past_the_limit(%x: tensor<f32>) {
  // expected-error @+1 {{past the limit of 2^36 elements}}
  %0 = qopt.broadcast %x to [4294967296, 4294967296] : tensor<f32> to tensor<?x?xf32>
  return
}

// -----

func.func @transpose_c1(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{(C1) needs a permutation of 2 axes}}
  %0 = qopt.transpose %x [0, 0] : tensor<2x2xf32> to tensor<2x2xf32>
  return
}

// -----

func.func @pad_c1_negative(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C1) needs 2 amounts, none negative}}
  %0 = qopt.pad %x [-1, 0] : tensor<2xf32> to tensor<1xf32>
  return
}

// -----

func.func @pad_c1_count(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C1) needs 2 amounts}}
  %0 = qopt.pad %x [1] : tensor<2xf32> to tensor<3xf32>
  return
}

// -----

func.func @slice_c1_axis(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C1) has no axis 1 in 2}}
  %0 = qopt.slice %x axis 1 [0, 1] : tensor<2xf32> to tensor<1xf32>
  return
}

// -----

func.func @slice_c1_list(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C1) needs a first index, a count}}
  %0 = qopt.slice %x axis 0 [0] : tensor<2xf32> to tensor<1xf32>
  return
}

// -----

func.func @slice_c2(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C2) cannot take 2 indices from 1 along an axis of 4}}
  %0 = qopt.slice %x axis 0 [1, 2] {step = 3 : si64} : tensor<4xf32> to tensor<2xf32>
  return
}

// -----

func.func @gather_c1(%x: tensor<2xf32>, %w: tensor<1xi64>) {
  // expected-error @+1 {{(C1) has no axis -1 in 2}}
  %0 = qopt.gather %x, %w axis -1 : (tensor<2xf32>, tensor<1xi64>) -> tensor<1xf32>
  return
}

// -----

func.func @concat_c1_axis(%x: tensor<2xf32>, %w: tensor<2xf32>) {
  // expected-error @+1 {{(C1) has no axis 1 in 2}}
  %0 = qopt.concat %x, %w axis 1 : (tensor<2xf32>, tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @concat_c1_shapes(%x: tensor<2x3xf32>, %w: tensor<2x4xf32>) {
  // expected-error @+1 {{(C1) cannot join 2x3 and 2x4 along axis 0}}
  %0 = qopt.concat %x, %w axis 0 : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @iota_c1() {
  // expected-error @+1 {{(C1) needs a first integer and a count of 0 or more}}
  %0 = qopt.iota [0, -2] : tensor<?xi64>
  return
}
