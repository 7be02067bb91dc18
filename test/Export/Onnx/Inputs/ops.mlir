// Small models that cover each op, for the export and the lowering alike.
// cases.py fills in `random` and `(...)`, and gives each `?` of the arguments
// the next of `sizes`.

// -----
// case: float convolutions
// sizes: 2 5
func.func @main(%x: tensor<?x?x6x4xf32>, %line: tensor<2x7x4xf32>) -> (...) {
  %w = qopt.constant random : tensor<6x3x2x4xf32>
  %b = qopt.constant random : tensor<6xf32>
  %halves = qopt.constant random : tensor<6x3x2x2xf32>
  %each = qopt.constant random : tensor<4x3x3x1xf32>
  %short = qopt.constant random : tensor<6x3x4xf32>
  %plain = qopt.conv %x, %w, %b {strides = array<i64: 2, 1>, dilations = array<i64: 1, 2>,
      padding = array<i64: 1, 0, 2, 1>}
      : (tensor<?x?x6x4xf32>, tensor<6x3x2x4xf32>, tensor<6xf32>) -> tensor<?x?x5x6xf32>
  %cropped = qopt.conv %x, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: -1, 1, 0, -2>}
      : (tensor<?x?x6x4xf32>, tensor<6x3x2x4xf32>) -> tensor<?x?x4x6xf32>
  %grouped = qopt.conv %x, %halves {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 0, 0, 0, 0>, groups = 2}
      : (tensor<?x?x6x4xf32>, tensor<6x3x2x2xf32>) -> tensor<?x?x5x6xf32>
  %depthwise = qopt.conv %x, %each {strides = array<i64: 1, 2>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 1>, groups = 4}
      : (tensor<?x?x6x4xf32>, tensor<4x3x3x1xf32>) -> tensor<?x?x3x4xf32>
  %flat = qopt.conv %line, %short {strides = array<i64: 2>, dilations = array<i64: 1>,
      padding = array<i64: 1, 1>}
      : (tensor<2x7x4xf32>, tensor<6x3x4xf32>) -> tensor<2x4x6xf32>
  %spread = qopt.conv %x, %w, %b {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 3, 0>, input_dilations = array<i64: 2, 2>}
      : (tensor<?x?x6x4xf32>, tensor<6x3x2x4xf32>, tensor<6xf32>) -> tensor<?x?x11x6xf32>
  %spread_groups = qopt.conv %x, %halves {strides = array<i64: 2, 1>, dilations = array<i64: 1, 2>,
      padding = array<i64: 3, -1, 0, 2>, groups = 2, input_dilations = array<i64: 3, 2>}
      : (tensor<?x?x6x4xf32>, tensor<6x3x2x2xf32>) -> tensor<?x?x10x6xf32>
  %spread_each = qopt.conv %x, %each {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 1>, groups = 4, input_dilations = array<i64: 2, 2>}
      : (tensor<?x?x6x4xf32>, tensor<4x3x3x1xf32>) -> tensor<?x?x11x4xf32>
  return %plain, %cropped, %grouped, %depthwise, %flat, %spread, %spread_groups, %spread_each :
      tensor<?x?x5x6xf32>, tensor<?x?x4x6xf32>, tensor<?x?x5x6xf32>, tensor<?x?x3x4xf32>,
      tensor<2x4x6xf32>, tensor<?x?x11x6xf32>, tensor<?x?x10x6xf32>, tensor<?x?x11x4xf32>
}

// -----
// case: integer convolutions
// sizes: 2
!u = !quant.uniform<u8:f32, 0.03125:131>
!s = !quant.uniform<i8:f32, 0.03125:-5>
!w = !quant.uniform<i8:f32:0, {0.01, 0.02, 0.005, 0.015}>
!offsets = !quant.uniform<u8:f32:0, {0.01:120, 0.02:130, 0.01:200, 0.02:7}>
func.func @main(%x: tensor<?x5x5x4xf32>) -> (...) {
  %u_codes = qopt.quantize %x : tensor<?x5x5x4xf32> to tensor<?x5x5x4x!u>
  %u = qopt.dequantize %u_codes : tensor<?x5x5x4x!u> to tensor<?x5x5x4xf32>
  %s_codes = qopt.quantize %x : tensor<?x5x5x4xf32> to tensor<?x5x5x4x!s>
  %s = qopt.dequantize %s_codes : tensor<?x5x5x4x!s> to tensor<?x5x5x4xf32>
  %w_codes = qopt.constant random : tensor<4x3x3x4xi8> as tensor<4x3x3x4x!w>
  %w = qopt.dequantize %w_codes : tensor<4x3x3x4x!w> to tensor<4x3x3x4xf32>
  %halves_codes = qopt.constant random : tensor<4x3x3x2xi8> as tensor<4x3x3x2x!offsets>
  %halves = qopt.dequantize %halves_codes : tensor<4x3x3x2x!offsets> to tensor<4x3x3x2xf32>
  %each_codes = qopt.constant random : tensor<4x3x3x1xi8> as tensor<4x3x3x1x!w>
  %each = qopt.dequantize %each_codes : tensor<4x3x3x1x!w> to tensor<4x3x3x1xf32>
  %plain = qopt.conv %u, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 1>}
      : (tensor<?x5x5x4xf32>, tensor<4x3x3x4xf32>) -> tensor<?x5x5x4xf32>
  %grouped = qopt.conv %s, %halves {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 1>, groups = 2}
      : (tensor<?x5x5x4xf32>, tensor<4x3x3x2xf32>) -> tensor<?x5x5x4xf32>
  %depthwise = qopt.conv %u, %each {strides = array<i64: 2, 2>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 1>, groups = 4}
      : (tensor<?x5x5x4xf32>, tensor<4x3x3x1xf32>) -> tensor<?x3x3x4xf32>
  %spread = qopt.conv %u, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 1>, input_dilations = array<i64: 2, 2>}
      : (tensor<?x5x5x4xf32>, tensor<4x3x3x4xf32>) -> tensor<?x9x9x4xf32>
  return %plain, %grouped, %depthwise, %spread : tensor<?x5x5x4xf32>, tensor<?x5x5x4xf32>,
      tensor<?x3x3x4xf32>, tensor<?x9x9x4xf32>
}

// -----
// case: fused patterns
// tolerance: 0.126
!u = !quant.uniform<u8:f32, 0.03125:131>
!w = !quant.uniform<i8:f32:0, {0.01, 0.02, 0.005, 0.015}>
!y = !quant.uniform<u8:f32, 0.125>
!z = !quant.uniform<i8<-127:127>:f32, 0.125>
func.func @main(%x: tensor<1x5x5x4xf32>) -> (...) {
  %u_codes = qopt.quantize %x : tensor<1x5x5x4xf32> to tensor<1x5x5x4x!u>
  %u = qopt.dequantize %u_codes : tensor<1x5x5x4x!u> to tensor<1x5x5x4xf32>
  %w_codes = qopt.constant random : tensor<4x1x1x4xi8> as tensor<4x1x1x4x!w>
  %w = qopt.dequantize %w_codes : tensor<4x1x1x4x!w> to tensor<4x1x1x4xf32>
  %b = qopt.constant random : tensor<4xf32>
  %c = qopt.constant random : tensor<4xf32>
  %main = qopt.conv %u, %w, %b {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 0, 0, 0, 0>}
      : (tensor<1x5x5x4xf32>, tensor<4x1x1x4xf32>, tensor<4xf32>) -> tensor<1x5x5x4xf32>
  %sum = qopt.elementwise add %main, %u
      : (tensor<1x5x5x4xf32>, tensor<1x5x5x4xf32>) -> tensor<1x5x5x4xf32>
  %block = qopt.elementwise relu %sum : (tensor<1x5x5x4xf32>) -> tensor<1x5x5x4xf32>
  %y_codes = qopt.quantize %block : tensor<1x5x5x4xf32> to tensor<1x5x5x4x!y>
  %y = qopt.dequantize %y_codes : tensor<1x5x5x4x!y> to tensor<1x5x5x4xf32>
  %side = qopt.conv %u, %w, %c {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 0, 0, 0, 0>}
      : (tensor<1x5x5x4xf32>, tensor<4x1x1x4xf32>, tensor<4xf32>) -> tensor<1x5x5x4xf32>
  %relu = qopt.elementwise relu %side : (tensor<1x5x5x4xf32>) -> tensor<1x5x5x4xf32>
  %z_codes = qopt.quantize %relu : tensor<1x5x5x4xf32> to tensor<1x5x5x4x!z>
  %z = qopt.dequantize %z_codes : tensor<1x5x5x4x!z> to tensor<1x5x5x4xf32>
  return %y, %z : tensor<1x5x5x4xf32>, tensor<1x5x5x4xf32>
}

// -----
// case: 16-bit codes
// sizes: 2
// tolerance: 0.0005
!u = !quant.uniform<u16:f32, 0.000244140625:33001>
!s = !quant.uniform<i16<-9000:9000>:f32, 0.000244140625:-5>
!w = !quant.uniform<i8:f32:0, {0.01, 0.02, 0.005, 0.015}>
!offsets = !quant.uniform<u8:f32:0, {0.01:120, 0.02:130, 0.01:200, 0.02:7}>
func.func @main(%x: tensor<?x4x4x4xf32>) -> (...) {
  %u_codes = qopt.quantize %x : tensor<?x4x4x4xf32> to tensor<?x4x4x4x!u>
  %u = qopt.dequantize %u_codes : tensor<?x4x4x4x!u> to tensor<?x4x4x4xf32>
  %s_codes = qopt.quantize %x : tensor<?x4x4x4xf32> to tensor<?x4x4x4x!s>
  %s = qopt.dequantize %s_codes : tensor<?x4x4x4x!s> to tensor<?x4x4x4xf32>
  %w_codes = qopt.constant random : tensor<4x3x3x4xi8> as tensor<4x3x3x4x!w>
  %w = qopt.dequantize %w_codes : tensor<4x3x3x4x!w> to tensor<4x3x3x4xf32>
  %halves_codes = qopt.constant random : tensor<4x3x3x2xi8> as tensor<4x3x3x2x!offsets>
  %halves = qopt.dequantize %halves_codes : tensor<4x3x3x2x!offsets> to tensor<4x3x3x2xf32>
  %b = qopt.constant random : tensor<4xf32>
  %plain = qopt.conv %u, %w, %b {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 1>}
      : (tensor<?x4x4x4xf32>, tensor<4x3x3x4xf32>, tensor<4xf32>) -> tensor<?x4x4x4xf32>
  %grouped = qopt.conv %s, %halves {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 1>, groups = 2}
      : (tensor<?x4x4x4xf32>, tensor<4x3x3x2xf32>) -> tensor<?x4x4x4xf32>
  %product = qopt.matmul %u, %s : (tensor<?x4x4x4xf32>, tensor<?x4x4x4xf32>) -> tensor<?x4x4x4xf32>
  %mean = qopt.reduce mean %u over [1, 2] : (tensor<?x4x4x4xf32>) -> tensor<?x1x1x4xf32>
  %max = qopt.pool max %s {strides = array<i64: 2, 2>, dilations = array<i64: 1, 1>,
      padding = array<i64: 0, 0, 0, 0>, window = array<i64: 2, 2>}
      : (tensor<?x4x4x4xf32>) -> tensor<?x2x2x4xf32>
  return %plain, %grouped, %product, %mean, %max : tensor<?x4x4x4xf32>, tensor<?x4x4x4xf32>,
      tensor<?x4x4x4xf32>, tensor<?x1x1x4xf32>, tensor<?x2x2x4xf32>
}

// -----
// case: weights far from their bias
!u = !quant.uniform<u8:f32, 0.5:128>
!w = !quant.uniform<i8:f32:0, {1.0e-9, 1.0e-9, 1.0}>
!y = !quant.uniform<u8:f32, 0.125:128>
func.func @main(%x: tensor<1x2x2x4xf32>) -> (...) {
  %u_codes = qopt.quantize %x : tensor<1x2x2x4xf32> to tensor<1x2x2x4x!u>
  %u = qopt.dequantize %u_codes : tensor<1x2x2x4x!u> to tensor<1x2x2x4xf32>
  %w_codes = qopt.constant dense<[[[[100, -90, 5, 7]]], [[[1, 2, 3, 127]]], [[[0, 0, 0, 0]]]]>
      : tensor<3x1x1x4xi8> as tensor<3x1x1x4x!w>
  %w = qopt.dequantize %w_codes : tensor<3x1x1x4x!w> to tensor<3x1x1x4xf32>
  %b = qopt.constant dense<[5.0, -4.5, 0.26]> : tensor<3xf32>
  %conv = qopt.conv %u, %w, %b {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 0, 0, 0, 0>}
      : (tensor<1x2x2x4xf32>, tensor<3x1x1x4xf32>, tensor<3xf32>) -> tensor<1x2x2x3xf32>
  %y_codes = qopt.quantize %conv : tensor<1x2x2x3xf32> to tensor<1x2x2x3x!y>
  %y = qopt.dequantize %y_codes : tensor<1x2x2x3x!y> to tensor<1x2x2x3xf32>
  return %y : tensor<1x2x2x3xf32>
}

// -----
// case: matmuls
// sizes: 2 3 4
// tolerance: 0.001
!u = !quant.uniform<u8:f32, 0.03125:131>
!s = !quant.uniform<i8:f32, 0.03125:-5>
!w = !quant.uniform<i8:f32:1, {0.01, 0.02, 0.005, 0.015}>
func.func @main(%x: tensor<?x?x5xf32>, %y: tensor<3x1x5x2xf32>, %rows: tensor<?x5xf32>) -> (...) {
  %f = qopt.constant random : tensor<5x4xf32>
  %b = qopt.constant random : tensor<4xf32>
  %w_codes = qopt.constant random : tensor<5x4xi8> as tensor<5x4x!w>
  %w = qopt.dequantize %w_codes : tensor<5x4x!w> to tensor<5x4xf32>
  %linear = qopt.matmul %rows, %f, %b
      : (tensor<?x5xf32>, tensor<5x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  %stacked = qopt.matmul %x, %f, %b
      : (tensor<?x?x5xf32>, tensor<5x4xf32>, tensor<4xf32>) -> tensor<?x?x4xf32>
  %batched = qopt.matmul %x, %y : (tensor<?x?x5xf32>, tensor<3x1x5x2xf32>) -> tensor<3x?x?x2xf32>
  %qx_codes = qopt.quantize %x : tensor<?x?x5xf32> to tensor<?x?x5x!u>
  %qx = qopt.dequantize %qx_codes : tensor<?x?x5x!u> to tensor<?x?x5xf32>
  %qy_codes = qopt.quantize %y : tensor<3x1x5x2xf32> to tensor<3x1x5x2x!s>
  %qy = qopt.dequantize %qy_codes : tensor<3x1x5x2x!s> to tensor<3x1x5x2xf32>
  %qrows_codes = qopt.quantize %rows : tensor<?x5xf32> to tensor<?x5x!u>
  %qrows = qopt.dequantize %qrows_codes : tensor<?x5x!u> to tensor<?x5xf32>
  %qlinear = qopt.matmul %qrows, %w, %b
      : (tensor<?x5xf32>, tensor<5x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
  %qstacked = qopt.matmul %qx, %w, %b
      : (tensor<?x?x5xf32>, tensor<5x4xf32>, tensor<4xf32>) -> tensor<?x?x4xf32>
  %qbatched = qopt.matmul %qx, %qy
      : (tensor<?x?x5xf32>, tensor<3x1x5x2xf32>) -> tensor<3x?x?x2xf32>
  return %linear, %stacked, %batched, %qlinear, %qstacked, %qbatched : tensor<?x4xf32>,
      tensor<?x?x4xf32>, tensor<3x?x?x2xf32>, tensor<?x4xf32>, tensor<?x?x4xf32>,
      tensor<3x?x?x2xf32>
}

// -----
// case: pools
// sizes: 2 5
!u = !quant.uniform<u8:f32, 0.03125:131>
func.func @main(%x: tensor<?x?x6x3xf32>, %n: tensor<1x7x2xi32>, %bytes: tensor<1x7x2xui8>) -> (...) {
  %u_codes = qopt.quantize %x : tensor<?x?x6x3xf32> to tensor<?x?x6x3x!u>
  %u = qopt.dequantize %u_codes : tensor<?x?x6x3x!u> to tensor<?x?x6x3xf32>
  %max = qopt.pool max %x {strides = array<i64: 2, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 0>, window = array<i64: 3, 2>}
      : (tensor<?x?x6x3xf32>) -> tensor<?x?x6x3xf32>
  %min = qopt.pool min %x {strides = array<i64: 2, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 0>, window = array<i64: 3, 2>}
      : (tensor<?x?x6x3xf32>) -> tensor<?x?x6x3xf32>
  %sum = qopt.pool sum %x {strides = array<i64: 2, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 0>, window = array<i64: 3, 2>}
      : (tensor<?x?x6x3xf32>) -> tensor<?x?x6x3xf32>
  %mean = qopt.pool mean %x {strides = array<i64: 2, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 0>, window = array<i64: 3, 2>}
      : (tensor<?x?x6x3xf32>) -> tensor<?x?x6x3xf32>
  %qmean = qopt.pool mean %u {strides = array<i64: 2, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 1, 1, 0>, window = array<i64: 3, 2>}
      : (tensor<?x?x6x3xf32>) -> tensor<?x?x6x3xf32>
  %dilated = qopt.pool mean %x {strides = array<i64: 1, 1>, dilations = array<i64: 2, 2>,
      padding = array<i64: 2, -1, 0, 1>, window = array<i64: 2, 2>}
      : (tensor<?x?x6x3xf32>) -> tensor<?x?x4x3xf32>
  %integers = qopt.pool max %n {strides = array<i64: 2>, dilations = array<i64: 1>,
      padding = array<i64: 1, 1>, window = array<i64: 3>}
      : (tensor<1x7x2xi32>) -> tensor<1x4x2xi32>
  %unsigned = qopt.pool max %bytes {strides = array<i64: 2>, dilations = array<i64: 1>,
      padding = array<i64: 1, 1>, window = array<i64: 3>}
      : (tensor<1x7x2xui8>) -> tensor<1x4x2xui8>
  return %max, %min, %sum, %mean, %qmean, %dilated, %integers, %unsigned : tensor<?x?x6x3xf32>,
      tensor<?x?x6x3xf32>, tensor<?x?x6x3xf32>, tensor<?x?x6x3xf32>, tensor<?x?x6x3xf32>,
      tensor<?x?x4x3xf32>, tensor<1x4x2xi32>, tensor<1x4x2xui8>
}

// -----
// case: reductions
// sizes: 4 5
!u = !quant.uniform<u8:f32, 0.03125:131>
func.func @main(%x: tensor<2x?x3x?xf32>, %bytes: tensor<3x4xui8>) -> (...) {
  %u_codes = qopt.quantize %x : tensor<2x?x3x?xf32> to tensor<2x?x3x?x!u>
  %u = qopt.dequantize %u_codes : tensor<2x?x3x?x!u> to tensor<2x?x3x?xf32>
  %sum = qopt.reduce sum %x over [3] : (tensor<2x?x3x?xf32>) -> tensor<2x?x3x1xf32>
  %max = qopt.reduce max %x over [0, 1] : (tensor<2x?x3x?xf32>) -> tensor<1x1x3x?xf32>
  %mean = qopt.reduce mean %u over [2, 3] : (tensor<2x?x3x?xf32>) -> tensor<2x?x1x1xf32>
  %min = qopt.reduce min %bytes over [0] : (tensor<3x4xui8>) -> tensor<1x4xui8>
  %wrapped = qopt.reduce sum %bytes over [1] : (tensor<3x4xui8>) -> tensor<3x1xui8>
  %softmax = qopt.softmax %x : tensor<2x?x3x?xf32>
  %norm = qopt.layer_norm %x {epsilon = 0.01 : f32} : tensor<2x?x3x?xf32>
  return %sum, %max, %mean, %min, %wrapped, %softmax, %norm : tensor<2x?x3x1xf32>,
      tensor<1x1x3x?xf32>, tensor<2x?x1x1xf32>, tensor<1x4xui8>, tensor<3x1xui8>,
      tensor<2x?x3x?xf32>, tensor<2x?x3x?xf32>
}

// -----
// case: floats
// sizes: 4 1
func.func @main(%x: tensor<?x3xf32>, %y: tensor<?x3xf32>, %z: tensor<3xf32>) -> (...) {
  %neg = qopt.elementwise neg %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %abs = qopt.elementwise abs %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %exp = qopt.elementwise exp %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %erf = qopt.elementwise erf %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %tanh = qopt.elementwise tanh %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %sigmoid = qopt.elementwise sigmoid %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %sin = qopt.elementwise sin %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %cos = qopt.elementwise cos %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %floor = qopt.elementwise floor %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %ceil = qopt.elementwise ceil %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %round = qopt.elementwise round %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %relu = qopt.elementwise relu %x : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %sqrt = qopt.elementwise sqrt %abs : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %log = qopt.elementwise log %abs : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %add = qopt.elementwise add %y, %x : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  %sub = qopt.elementwise sub %y, %x : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  %mul = qopt.elementwise mul %y, %x : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  %div = qopt.elementwise div %y, %x : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  %min = qopt.elementwise min %y, %x : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  %max = qopt.elementwise max %y, %x : (tensor<?x3xf32>, tensor<?x3xf32>) -> tensor<?x3xf32>
  %pow = qopt.elementwise pow %abs, %z : (tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  %fma = qopt.elementwise fma %x, %y, %z
      : (tensor<?x3xf32>, tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  %batch_norm = qopt.elementwise batch_norm %x, %y, %z
      : (tensor<?x3xf32>, tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  %clamp = qopt.elementwise clamp %x, %y, %z
      : (tensor<?x3xf32>, tensor<?x3xf32>, tensor<3xf32>) -> tensor<?x3xf32>
  %large = qopt.constant dense<200.0> : tensor<f32>
  %scaled = qopt.elementwise mul %x, %large : (tensor<?x3xf32>, tensor<f32>) -> tensor<?x3xf32>
  %saturated = qopt.elementwise cast %scaled : (tensor<?x3xf32>) -> tensor<?x3xui8>
  %truncated = qopt.elementwise cast %scaled : (tensor<?x3xf32>) -> tensor<?x3xi64>
  return %neg, %abs, %exp, %erf, %tanh, %sigmoid, %sin, %cos, %floor, %ceil, %round, %relu, %sqrt,
      %log, %add, %sub, %mul, %div, %min, %max, %pow, %fma, %batch_norm, %clamp, %saturated,
      %truncated : tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>,
      tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>,
      tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>,
      tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>,
      tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>, tensor<?x3xf32>,
      tensor<?x3xui8>, tensor<?x3xi64>
}

// -----
// case: integers and bools
func.func @main(%a: tensor<8xui8>, %b: tensor<8xui8>, %n: tensor<8xi64>, %p: tensor<8xi1>, %q: tensor<8xi1>) -> (...) {
  %add = qopt.elementwise add %a, %b : (tensor<8xui8>, tensor<8xui8>) -> tensor<8xui8>
  %mul = qopt.elementwise mul %a, %b : (tensor<8xui8>, tensor<8xui8>) -> tensor<8xui8>
  %max = qopt.elementwise max %a, %b : (tensor<8xui8>, tensor<8xui8>) -> tensor<8xui8>
  %neg = qopt.elementwise neg %a : (tensor<8xui8>) -> tensor<8xui8>
  %relu = qopt.elementwise relu %n : (tensor<8xi64>) -> tensor<8xi64>
  %less = qopt.elementwise less %a, %b : (tensor<8xui8>, tensor<8xui8>) -> tensor<8xi1>
  %less_equal = qopt.elementwise less_equal %p, %q : (tensor<8xi1>, tensor<8xi1>) -> tensor<8xi1>
  %equal = qopt.elementwise equal %n, %relu : (tensor<8xi64>, tensor<8xi64>) -> tensor<8xi1>
  %and = qopt.elementwise and %p, %q : (tensor<8xi1>, tensor<8xi1>) -> tensor<8xi1>
  %or = qopt.elementwise or %p, %q : (tensor<8xi1>, tensor<8xi1>) -> tensor<8xi1>
  %not = qopt.elementwise not %p : (tensor<8xi1>) -> tensor<8xi1>
  %select = qopt.elementwise select %p, %a, %b
      : (tensor<8xi1>, tensor<8xui8>, tensor<8xui8>) -> tensor<8xui8>
  %real = qopt.elementwise cast %a : (tensor<8xui8>) -> tensor<8xf32>
  %signed = qopt.bitcast %a : tensor<8xui8> to tensor<8xi8>
  return %add, %mul, %max, %neg, %relu, %less, %less_equal, %equal, %and, %or, %not, %select,
      %real, %signed : tensor<8xui8>, tensor<8xui8>, tensor<8xui8>, tensor<8xui8>, tensor<8xi64>,
      tensor<8xi1>, tensor<8xi1>, tensor<8xi1>, tensor<8xi1>, tensor<8xi1>, tensor<8xi1>,
      tensor<8xui8>, tensor<8xf32>, tensor<8xi8>
}

// -----
// case: conversions
!u = !quant.uniform<u8:f32, 0.03125:131>
!w = !quant.uniform<i8:f32:0, {0.01, 0.02, 0.005, 0.015}>
!narrow = !quant.uniform<u8<0:15>:f32, 0.125:4>
!wide = !quant.uniform<i32:f32, 0.001:7>
func.func @main(%x: tensor<4x3xf32>, %bytes: tensor<4x3xui8>) -> (...) {
  %channels_codes = qopt.quantize %x : tensor<4x3xf32> to tensor<4x3x!w>
  %channels = qopt.dequantize %channels_codes : tensor<4x3x!w> to tensor<4x3xf32>
  %narrow_codes = qopt.quantize %x : tensor<4x3xf32> to tensor<4x3x!narrow>
  %narrow = qopt.dequantize %narrow_codes : tensor<4x3x!narrow> to tensor<4x3xf32>
  %wide_codes = qopt.quantize %x : tensor<4x3xf32> to tensor<4x3x!wide>
  %wide = qopt.dequantize %wide_codes : tensor<4x3x!wide> to tensor<4x3xf32>
  %encoded = qopt.elementwise encode %x : (tensor<4x3xf32>) -> tensor<4x3x!u>
  %decoded = qopt.elementwise decode %encoded : (tensor<4x3x!u>) -> tensor<4x3xf32>
  %codes = qopt.bitcast %bytes : tensor<4x3xui8> to tensor<4x3x!u>
  %padded = qopt.pad %codes [1, 0, 0, 1] {value = 0.5} : tensor<4x3x!u> to tensor<5x4x!u>
  %real = qopt.dequantize %padded : tensor<5x4x!u> to tensor<5x4xf32>
  return %channels, %narrow, %wide, %decoded, %real : tensor<4x3xf32>, tensor<4x3xf32>,
      tensor<4x3xf32>, tensor<4x3xf32>, tensor<5x4xf32>
}

// -----
// case: movement
// sizes: 5
func.func @main(%x: tensor<?x4x3xf32>, %indices: tensor<2x2xi32>, %one: tensor<1x1xf32>) -> (...) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?x4x3xf32>
  %last = arith.subi %n, %c1 : index
  %turned = qopt.transpose %x [2, 0, 1] : tensor<?x4x3xf32> to tensor<3x?x4xf32>
  %flat = qopt.reshape %turned to [-1, 2] : tensor<3x?x4xf32> to tensor<?x2xf32>
  %split = qopt.reshape %x to [2, %n, 6] : tensor<?x4x3xf32> to tensor<2x?x6xf32>
  %scalar = qopt.reshape %one to [] : tensor<1x1xf32> to tensor<f32>
  %repeated = qopt.broadcast %one to [%n, 2, 3] : tensor<1x1xf32> to tensor<?x2x3xf32>
  %padded = qopt.pad %turned [0, 1, 2, 1, 0, 0] {value = -1.5}
      : tensor<3x?x4xf32> to tensor<4x?x6xf32>
  %rest = qopt.slice %x axis 0 [1, %last] : tensor<?x4x3xf32> to tensor<?x4x3xf32>
  %odd = qopt.slice %turned axis 2 [1, 2] {step = 2 : si64}
      : tensor<3x?x4xf32> to tensor<3x?x2xf32>
  %mirrored = qopt.slice %x axis 1 [3, 4] {step = -1 : si64}
      : tensor<?x4x3xf32> to tensor<?x4x3xf32>
  %reversed = qopt.slice %x axis 0 [%last, %n] {step = -1 : si64}
      : tensor<?x4x3xf32> to tensor<?x4x3xf32>
  %picked = qopt.gather %x, %indices axis 1
      : (tensor<?x4x3xf32>, tensor<2x2xi32>) -> tensor<?x2x2x3xf32>
  %joined = qopt.concat %x, %rest axis 0
      : (tensor<?x4x3xf32>, tensor<?x4x3xf32>) -> tensor<?x4x3xf32>
  %positions = qopt.iota [2, %n] : tensor<?xi64>
  %size = qopt.iota [%last, 1] : tensor<1xi64>
  return %turned, %flat, %split, %scalar, %repeated, %padded, %rest, %odd, %mirrored, %reversed,
      %picked, %joined, %positions, %size, %x, %size : tensor<3x?x4xf32>, tensor<?x2xf32>,
      tensor<2x?x6xf32>, tensor<f32>, tensor<?x2x3xf32>, tensor<4x?x6xf32>, tensor<?x4x3xf32>,
      tensor<3x?x2xf32>, tensor<?x4x3xf32>, tensor<?x4x3xf32>, tensor<?x2x2x3xf32>,
      tensor<?x4x3xf32>, tensor<?xi64>, tensor<1xi64>, tensor<?x4x3xf32>, tensor<1xi64>
}

// -----
// case: ops between convolutions
func.func @main(%x: tensor<1x4x5x5xf32>, %row: tensor<5x1xf32>) -> (...) {
  %w = qopt.constant random : tensor<4x1x1x4xf32>
  %last = qopt.transpose %x [0, 2, 3, 1] : tensor<1x4x5x5xf32> to tensor<1x5x5x4xf32>
  %conv = qopt.conv %last, %w {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 0, 0, 0, 0>}
      : (tensor<1x5x5x4xf32>, tensor<4x1x1x4xf32>) -> tensor<1x5x5x4xf32>
  %sum = qopt.elementwise add %conv, %row
      : (tensor<1x5x5x4xf32>, tensor<5x1xf32>) -> tensor<1x5x5x4xf32>
  %softmax = qopt.softmax %conv : tensor<1x5x5x4xf32>
  %joined = qopt.concat %conv, %last axis 3
      : (tensor<1x5x5x4xf32>, tensor<1x5x5x4xf32>) -> tensor<1x5x5x8xf32>
  %padded = qopt.pad %conv [0, 1, 0, 2, 0, 0, 3, 0] : tensor<1x5x5x4xf32> to tensor<1x6x8x6xf32>
  %part = qopt.slice %conv axis 3 [1, 2] : tensor<1x5x5x4xf32> to tensor<1x5x5x2xf32>
  %rows = qopt.reduce max %conv over [2, 3] : (tensor<1x5x5x4xf32>) -> tensor<1x5x1x1xf32>
  %flat = qopt.reshape %conv to [25, 4] : tensor<1x5x5x4xf32> to tensor<25x4xf32>
  return %sum, %softmax, %joined, %padded, %part, %rows, %flat : tensor<1x5x5x4xf32>,
      tensor<1x5x5x4xf32>, tensor<1x5x5x8xf32>, tensor<1x6x8x6xf32>, tensor<1x5x5x2xf32>,
      tensor<1x5x1x1xf32>, tensor<25x4xf32>
}

// -----
// case: sums of codes
!u = !quant.uniform<u8:f32, 1.0:131>
!w = !quant.uniform<i8:f32, 1.0:-2>
func.func @main(%x: tensor<1x3x3x2xui8>) -> (...) {
  %codes = qopt.bitcast %x : tensor<1x3x3x2xui8> to tensor<1x3x3x2x!u>
  %filter = qopt.constant random : tensor<4x2x2x2xi8> as tensor<4x2x2x2x!w>
  %matrix = qopt.constant random : tensor<2x4xi8> as tensor<2x4x!w>
  %conv = qopt.conv %codes, %filter {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
      padding = array<i64: 1, 0, 0, 1>} tail() {
  ^bb0(%sum: i32):
    qopt.yield %sum : i32
  } : (tensor<1x3x3x2x!u>, tensor<4x2x2x2x!w>) -> tensor<1x3x3x4xi32>
  %matmul = qopt.matmul %codes, %matrix tail() {
  ^bb0(%sum: i32):
    qopt.yield %sum : i32
  } : (tensor<1x3x3x2x!u>, tensor<2x4x!w>) -> tensor<1x3x3x4xi32>
  return %conv, %matmul : tensor<1x3x3x4xi32>, tensor<1x3x3x4xi32>
}
