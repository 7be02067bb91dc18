// RUN: qopt %s --split-input-file --verify-diagnostics

func.func @fake_quant_c1(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C1) has no observer @missing}}
  %0 = qopt.fake_quant %x, @missing : tensor<4xf32>
  return
}

// -----

qopt.observer @obs #qopt.spec<i8, axis = 1>
func.func @fake_quant_c2(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C2) has no static axis 1 in 4}}
  %0 = qopt.fake_quant %x, @obs : tensor<4xf32>
  return
}

// -----

func.func @snap_c1(%x: tensor<4xf32>, %s: tensor<3xf32>, %on: tensor<i1>) {
  // expected-error @+1 {{(C1) cannot broadcast 3 to 4}}
  %0 = qopt.snap %x to u8 by %s, %s if %on : (tensor<4xf32>, tensor<3xf32>, tensor<3xf32>, tensor<i1>) -> tensor<4xf32>
  return
}

// -----

func.func @all_reduce_c1(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C1) needs min or max}}
  %0 = qopt.all_reduce sum %x : tensor<4xf32>
  return
}

// -----

!t = tensor<1x4x2xf32>
func.func @conv_weight_grad_c1(%x: !t) {
  // expected-error @+1 {{(C1) has a gradient of 1x4x2, expected 1x2x2}}
  %0 = qopt.conv_weight_grad %x, %x {window = array<i64: 3>, strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!t, !t) -> tensor<2x3x2xf32>
  return
}

// -----

!t = tensor<1x4x2xf32>
func.func @conv_weight_grad_groups(%x: !t) {
  // expected-error @+1 {{(C1) cannot divide the channels into 3 groups}}
  %0 = qopt.conv_weight_grad %x, %x {window = array<i64: 1>, strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>, groups = 3} : (!t, !t) -> tensor<2x1x1xf32>
  return
}

// -----

!t = tensor<1x?x2xf32>
func.func @pool_grad_c1(%x: !t) {
  // expected-error @+1 {{(C1) needs static shapes of one rank}}
  %0 = qopt.pool_grad max %x, %x {window = array<i64: 1>, strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (!t, !t) -> !t
  return
}

// -----

func.func @gather_grad_c1(%g: tensor<3x2xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{(C1) does not find 2 at axis 0 of 3x2}}
  %0 = qopt.gather_grad %g, %i axis 0 size 5 : (tensor<3x2xf32>, tensor<2xi64>) -> tensor<5x2xf32>
  return
}
