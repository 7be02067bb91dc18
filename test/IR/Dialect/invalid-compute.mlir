// RUN: qopt %s --split-input-file --verify-diagnostics

func.func @constant_c1() {
  // expected-error @+1 {{(C1) holds 'tensor<2xi32>' for a result of}}
  %0 = qopt.constant dense<1> : tensor<2xi32> as tensor<2x!quant.uniform<i8:f32, 1.0>>
  return
}

// -----

func.func @constant_c2_sparse() {
  // expected-error @+1 {{must hold a dense or a dense_resource value}}
  %0 = qopt.constant sparse<[[0]], [1.0]> : tensor<2xf32>
  return
}

// -----

func.func @constant_c2_string() {
  // expected-error @+1 {{(C2) must hold a number}}
  %0 = qopt.constant "text" : f32
  return
}

// -----

func.func @constant_c2_elided() {
  // expected-error @+1 {{the weights were elided or cut off}}
  %0 = qopt.constant dense_resource<__elided__> : tensor<2xf32>
  return
}

// -----

func.func @constant_c2_short() {
  // expected-error @+1 {{has 4 bytes in the resource 'short'}}
  %0 = qopt.constant dense_resource<short> : tensor<2xf32>
  return
}
{-# dialect_resources: {builtin: {short: "0x040000000000803F"}} #-}

// -----

func.func @elementwise_c1(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C1) needs 2 operands for add}}
  %0 = qopt.elementwise add %x : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @elementwise_c1_none() {
  // expected-error @+1 {{(C1) needs 1 operand}}
  %0 = qopt.elementwise neg : () -> tensor<2xf32>
  return
}

// -----

func.func @elementwise_c2_integer(%x: tensor<2xi32>) {
  // expected-error @+1 {{(C2) cannot apply exp to 'i32'}}
  %0 = qopt.elementwise exp %x : (tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @elementwise_c2_mixed(%x: tensor<2xi32>, %w: tensor<2xf32>) {
  // expected-error @+1 {{(C2) cannot apply add to 'i32', 'f32'}}
  %0 = qopt.elementwise add %x, %w : (tensor<2xi32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @elementwise_c2_codes(%x: tensor<2x!quant.uniform<u8:f32, 1.0>>) {
  // expected-error @+1 {{(C2) cannot apply relu}}
  %0 = qopt.elementwise relu %x : (tensor<2x!quant.uniform<u8:f32, 1.0>>) -> tensor<2x!quant.uniform<u8:f32, 1.0>>
  return
}

// -----

func.func @elementwise_c2_result(%x: tensor<2xf32>, %w: tensor<2xf32>) {
  // expected-error @+1 {{(C2) cannot apply less to 'f32', 'f32' for 'f32'}}
  %0 = qopt.elementwise less %x, %w : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @elementwise_c3_shapes(%x: tensor<2xf32>, %w: tensor<3xf32>) {
  // expected-error @+1 {{(C3) cannot broadcast 2 with 3}}
  %0 = qopt.elementwise add %x, %w : (tensor<2xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @elementwise_c3_scalar(%x: f32) {
  // expected-error @+1 {{(C3) mixes tensors and scalars}}
  %0 = qopt.elementwise neg %x : (f32) -> tensor<f32>
  return
}

// -----

func.func @result_shape(%x: tensor<2xf32>) {
  // expected-error @+1 {{has a result of shape 3, expected 2}}
  %0 = qopt.elementwise neg %x : (tensor<2xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @map_c1_no_epilogue() {
  // expected-error @+1 {{(C1) needs an epilogue}}
  %0 = qopt.map : () -> tensor<f32>
  return
}

// -----

func.func @map_c1_shapes(%x: tensor<2xf32>, %w: tensor<3xf32>) {
  // expected-error @+1 {{(C1) cannot broadcast 2 with 3}}
  %0 = qopt.map tail(%x, %w) {
  ^bb0(%a: f32, %b: f32):
    qopt.yield %a : f32
  } : (tensor<2xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @conv_c1(%x: tensor<1x4x2xf32>, %w: tensor<3x2xf32>) {
  // expected-error @+1 {{(C1) needs an input and a weight of one rank}}
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<1x4x2xf32>, tensor<3x2xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @conv_c2_stride(%x: tensor<1x4x2xf32>, %w: tensor<3x1x2xf32>) {
  // expected-error @+1 {{(C2) needs 1 positive window sizes}}
  %0 = qopt.conv %x, %w {strides = array<i64: 0>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<1x4x2xf32>, tensor<3x1x2xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @conv_c2_padding(%x: tensor<1x4x2xf32>, %w: tensor<3x1x2xf32>) {
  // expected-error @+1 {{and 2 paddings}}
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0>} : (tensor<1x4x2xf32>, tensor<3x1x2xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @conv_c2_input_dilation(%x: tensor<1x4x2xf32>, %w: tensor<3x1x2xf32>) {
  // expected-error @+1 {{(C2) needs a positive input dilation}}
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>, input_dilations = array<i64: 0>} : (tensor<1x4x2xf32>, tensor<3x1x2xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @conv_c3(%x: tensor<1x4x2xf32>, %w: tensor<3x3x2xf32>) {
  // expected-error @+1 {{(C3) has a window of 5 on a padded input of 4}}
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 2>, padding = array<i64: 0, 0>} : (tensor<1x4x2xf32>, tensor<3x3x2xf32>) -> tensor<1x1x3xf32>
  return
}

// -----

func.func @conv_c4_groups(%x: tensor<1x4x2xf32>, %w: tensor<3x1x1xf32>) {
  // expected-error @+1 {{(C4) cannot apply a weight of 3x1x1 to 2 channels in 2 groups}}
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>, groups = 2} : (tensor<1x4x2xf32>, tensor<3x1x1xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @conv_c4_symbolic(%x: tensor<1x4x2xf32>, %w: tensor<?x1x2xf32>) {
  // expected-error @+1 {{(C4) cannot apply a weight of ?x1x2}}
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<1x4x2xf32>, tensor<?x1x2xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @conv_c5(%x: tensor<1x4x2xf32>, %w: tensor<3x1x2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{(C5) has a bias of shape 2, expected 3}}
  %0 = qopt.conv %x, %w, %b {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<1x4x2xf32>, tensor<3x1x2xf32>, tensor<2xf32>) -> tensor<1x4x3xf32>
  return
}

// -----

func.func @conv_c6_no_epilogue(%x: tensor<1x4x2x!quant.uniform<u8:f32, 1.0>>, %w: tensor<3x1x2x!quant.uniform<i8:f32, 1.0>>) {
  // expected-error @+1 {{(C6) needs two floats, or 8-bit or 16-bit codes}}
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} : (tensor<1x4x2x!quant.uniform<u8:f32, 1.0>>, tensor<3x1x2x!quant.uniform<i8:f32, 1.0>>) -> tensor<1x4x3xi32>
  return
}

// -----

func.func @conv_c6_16_bit_weights(%x: tensor<1x4x2x!quant.uniform<i16:f32, 1.0>>, %w: tensor<2x1x2x!quant.uniform<i16:f32, 1.0>>) {
  // expected-error @+1 {{(C6) needs 8-bit weights}}
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} tail() {
  ^bb0(%a: f32):
    qopt.yield %a : f32
  } : (tensor<1x4x2x!quant.uniform<i16:f32, 1.0>>, tensor<2x1x2x!quant.uniform<i16:f32, 1.0>>) -> tensor<1x4x2xf32>
  return
}

// -----

func.func @matmul_c7_16_bits(%x: tensor<1x65536x!quant.uniform<i16:f32, 1.0>>, %w: tensor<65536x1x!quant.uniform<i16:f32, 1.0>>) {
  // expected-error @+1 {{(C7) sums 65536 products, which could overflow 48 bits}}
  %0 = qopt.matmul %x, %w tail() {
  ^bb0(%a: f32):
    qopt.yield %a : f32
  } : (tensor<1x65536x!quant.uniform<i16:f32, 1.0>>, tensor<65536x1x!quant.uniform<i16:f32, 1.0>>) -> tensor<1x1xf32>
  return
}

// -----

func.func @conv_c6_axis(%x: tensor<1x4x2x!quant.uniform<u8:f32, 1.0>>, %w: tensor<2x1x2x!quant.uniform<i8:f32:2, {1.0, 2.0}>>) {
  // expected-error @+1 {{(C6) needs 8-bit weights with one scale, or one for each output}}
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} tail() {
  ^bb0(%a: i32):
    qopt.yield %a : i32
  } : (tensor<1x4x2x!quant.uniform<u8:f32, 1.0>>, tensor<2x1x2x!quant.uniform<i8:f32:2, {1.0, 2.0}>>) -> tensor<1x4x2xi32>
  return
}

// -----

func.func @conv_c7(%x: tensor<1x4x20000x!quant.uniform<u8:f32, 1.0>>, %w: tensor<1x4x20000x!quant.uniform<i8:f32, 1.0>>) {
  // expected-error @+1 {{(C7) sums 80000 products}}
  %0 = qopt.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>} tail() {
  ^bb0(%a: i32):
    qopt.yield %a : i32
  } : (tensor<1x4x20000x!quant.uniform<u8:f32, 1.0>>, tensor<1x4x20000x!quant.uniform<i8:f32, 1.0>>) -> tensor<1x1x1xi32>
  return
}

// -----

func.func @matmul_c1(%x: tensor<2x3xf32>, %w: tensor<4x5xf32>) {
  // expected-error @+1 {{(C1) cannot multiply 2x3 by 4x5}}
  %0 = qopt.matmul %x, %w : (tensor<2x3xf32>, tensor<4x5xf32>) -> tensor<2x5xf32>
  return
}

// -----

func.func @matmul_c2(%x: tensor<2x1x1xf32>, %w: tensor<3x1x1xf32>) {
  // expected-error @+1 {{(C2) cannot broadcast the leading axes}}
  %0 = qopt.matmul %x, %w : (tensor<2x1x1xf32>, tensor<3x1x1xf32>) -> tensor<3x1x1xf32>
  return
}

// -----

func.func @matmul_c5(%x: tensor<2x3xf32>, %w: tensor<3x5xf32>, %b: tensor<5xf32>) {
  // expected-error @+1 {{(C5) has both a bias and an epilogue}}
  %0 = qopt.matmul %x, %w, %b tail() {
  ^bb0(%a: f32):
    qopt.yield %a : f32
  } : (tensor<2x3xf32>, tensor<3x5xf32>, tensor<5xf32>) -> tensor<2x5xf32>
  return
}

// -----

func.func @matmul_c6(%x: tensor<2x3x!quant.uniform<u8:f32, 1.0>>, %w: tensor<3x5xf32>) {
  // expected-error @+1 {{(C6) needs two floats, or 8-bit or 16-bit codes}}
  %0 = qopt.matmul %x, %w tail() {
  ^bb0(%a: i32):
    qopt.yield %a : i32
  } : (tensor<2x3x!quant.uniform<u8:f32, 1.0>>, tensor<3x5xf32>) -> tensor<2x5xi32>
  return
}

// -----

func.func @matmul_c7(%x: tensor<1x65794x!quant.uniform<u8:f32, 1.0>>, %w: tensor<65794x1x!quant.uniform<i8:f32, 1.0>>) {
  // expected-error @+1 {{(C7) sums 65794 products}}
  %0 = qopt.matmul %x, %w tail() {
  ^bb0(%a: i32):
    qopt.yield %a : i32
  } : (tensor<1x65794x!quant.uniform<u8:f32, 1.0>>, tensor<65794x1x!quant.uniform<i8:f32, 1.0>>) -> tensor<1x1xi32>
  return
}

// -----

func.func @matmul_c7_symbolic_depth_is_checked_when_known(%x: tensor<1x?x!quant.uniform<u8:f32, 1.0>>, %w: tensor<65794x1x!quant.uniform<i8:f32, 1.0>>) {
  // expected-error @+1 {{(C7) sums 65794 products}}
  %0 = qopt.matmul %x, %w tail() {
  ^bb0(%a: i32):
    qopt.yield %a : i32
  } : (tensor<1x?x!quant.uniform<u8:f32, 1.0>>, tensor<65794x1x!quant.uniform<i8:f32, 1.0>>) -> tensor<1x1xi32>
  return
}

// -----

func.func @pool_c1(%x: tensor<4x2xf32>) {
  // expected-error @+1 {{(C1) needs an input of rank 3 or more}}
  %0 = qopt.pool max %x {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>, window = array<i64: 1>} : (tensor<4x2xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @pool_c2(%x: tensor<1x4x2xf32>) {
  // expected-error @+1 {{(C2) needs 1 positive window sizes}}
  %0 = qopt.pool max %x {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>, window = array<i64: 1, 1>} : (tensor<1x4x2xf32>) -> tensor<1x4x2xf32>
  return
}

// -----

func.func @pool_c3(%x: tensor<1x4x2xf32>) {
  // expected-error @+1 {{(C3) has a window of 5}}
  %0 = qopt.pool max %x {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>, window = array<i64: 5>} : (tensor<1x4x2xf32>) -> tensor<1x1x2xf32>
  return
}

// -----

func.func @pool_c4_integers(%x: tensor<1x4x2xi32>) {
  // expected-error @+1 {{(C4) cannot take the mean of 'i32'}}
  %0 = qopt.pool mean %x {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>, window = array<i64: 1>} : (tensor<1x4x2xi32>) -> tensor<1x4x2xi32>
  return
}

// -----

func.func @pool_c4_no_epilogue(%x: tensor<1x4x2x!quant.uniform<u8:f32, 1.0>>) {
  // expected-error @+1 {{(C4) needs an epilogue to scale a sum of codes}}
  %0 = qopt.pool sum %x {strides = array<i64: 1>, dilations = array<i64: 1>, padding = array<i64: 0, 0>, window = array<i64: 1>} : (tensor<1x4x2x!quant.uniform<u8:f32, 1.0>>) -> tensor<1x4x2xf32>
  return
}

// -----

func.func @reduce_c1_gap(%x: tensor<2x3x4xf32>) {
  // expected-error @+1 {{(C1) needs adjacent axes, in order, below 3}}
  %0 = qopt.reduce sum %x over [0, 2] : (tensor<2x3x4xf32>) -> tensor<1x3x1xf32>
  return
}

// -----

func.func @reduce_c1_missing(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C1) needs adjacent axes, in order, below 1}}
  %0 = qopt.reduce sum %x over [1] : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @reduce_c4_bools(%x: tensor<2xi1>) {
  // expected-error @+1 {{(C4) cannot take the max of 'i1'}}
  %0 = qopt.reduce max %x over [0] : (tensor<2xi1>) -> tensor<1xi1>
  return
}

// -----

func.func @reduce_c4_scales(%x: tensor<2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>) {
  // expected-error @+1 {{(C4) needs 8-bit or 16-bit codes with one scale}}
  %0 = qopt.reduce max %x over [0] : (tensor<2x!quant.uniform<i8:f32:0, {1.0, 2.0}>>) -> tensor<1x!quant.uniform<i8:f32, 1.0>>
  return
}

// -----

func.func @reduce_c4_overflow(%x: tensor<9000000x!quant.uniform<u8:f32, 1.0>>) {
  // expected-error @+1 {{(C4) sums 9000000 codes}}
  %0 = qopt.reduce sum %x over [0] tail() {
  ^bb0(%a: f32):
    qopt.yield %a : f32
  } : (tensor<9000000x!quant.uniform<u8:f32, 1.0>>) -> tensor<1xf32>
  return
}

// -----

func.func @softmax_c1(%x: tensor<f32>) {
  // expected-error @+1 {{(C1) needs an input of rank 1 or more}}
  %0 = qopt.softmax %x : tensor<f32>
  return
}

// -----

func.func @layer_norm_c1(%x: tensor<f32>) {
  // expected-error @+1 {{(C1) needs an input of rank 1 or more}}
  %0 = qopt.layer_norm %x {epsilon = 0.0 : f32} : tensor<f32>
  return
}

// -----

func.func @epilogue_t1(%x: tensor<2xf32>) {
  // expected-error @+1 {{(T1) has epilogue operands but no epilogue}}
  %0 = "qopt.reduce"(%x, %x) <{axes = array<i64: 0>, combiner = 0 : i32}> ({}) : (tensor<2xf32>, tensor<2xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @epilogue_t2(%x: tensor<2xf32>) {
  // expected-error @+1 {{(T2) needs epilogue arguments of types 'f32'}}
  %0 = qopt.reduce sum %x over [0] tail() {
  ^bb0(%a: i32):
    qopt.yield %a : i32
  } : (tensor<2xf32>) -> tensor<1xi32>
  return
}

// -----

func.func @epilogue_t3(%x: tensor<2xf32>) {
  // expected-error @+1 {{(T3) may hold only scalar elementwise ops and constants, not arith.negf}}
  %0 = qopt.reduce sum %x over [0] tail() {
  ^bb0(%a: f32):
    %b = arith.negf %a : f32
    qopt.yield %b : f32
  } : (tensor<2xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @epilogue_t4(%x: tensor<2xf32>) {
  // expected-error @+1 {{(T4) computes 'f32' for a result of 'i32'}}
  %0 = qopt.reduce sum %x over [0] tail() {
  ^bb0(%a: f32):
    qopt.yield %a : f32
  } : (tensor<2xf32>) -> tensor<1xi32>
  return
}

// -----

func.func @epilogue_t5(%x: tensor<2xf32>, %w: tensor<2xf32>) {
  // expected-error @+1 {{(T5) cannot broadcast the epilogue operand 2 to 1}}
  %0 = qopt.reduce sum %x over [0] tail(%w) {
  ^bb0(%a: f32, %b: f32):
    qopt.yield %a : f32
  } : (tensor<2xf32>, tensor<2xf32>) -> tensor<1xf32>
  return
}
