// RUN: qopt %s --split-input-file --verify-diagnostics

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C1) needs an axis of its input, and add or mul}}
  %y = qopt.cumulative max %x axis 0 : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @main(%x: tensor<4x2xf32>, %at: tensor<3xi64>) {
  // expected-error @+1 {{(C1) cannot put 4x2 into 4x2 at indices of 3}}
  %y = qopt.scatter %x, %at, %x : (tensor<4x2xf32>, tensor<3xi64>, tensor<4x2xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @main(%x: tensor<4x2xf32>, %at: tensor<4xi64>) {
  // expected-error @+1 {{(C2) combines only by add, mul, min or max}}
  %y = qopt.scatter %x, %at, %x by div : (tensor<4x2xf32>, tensor<4xi64>, tensor<4x2xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C1) needs a count from 0 to the last size of 4}}
  %y = qopt.top_k %x [5] : (tensor<4xf32>) -> tensor<5xi64>
  return
}

// -----

func.func @main(%boxes: tensor<1x5x4xf32>, %eligible: tensor<1x5xi1>, %threshold: tensor<f32>, %limit: tensor<i64>) {
  // expected-error @+1 {{(C1) cannot choose among boxes of 1x5x4 by 1x5}}
  %y = qopt.suppress %boxes, %eligible, %threshold, %limit
      : (tensor<1x5x4xf32>, tensor<1x5xi1>, tensor<f32>, tensor<i64>) -> tensor<1x5xi1>
  return
}

// -----

func.func @main(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C2) cannot apply bit_and}}
  %y = qopt.elementwise bit_and %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}
