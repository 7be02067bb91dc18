// A convolution, a ReLU and a residual add, in TOSA.
func.func @main(%image: tensor<1x4x4x2xf32> {qopt.name = "image"}) -> (tensor<1x4x4x2xf32> {qopt.name = "features"}) {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %weight = "tosa.const"() <{values = dense<[[[[0.5, -1.0], [0.25, 0.75]]], [[[-0.3, 0.1], [0.2, 0.4]]]]> : tensor<2x1x2x2xf32>}> : () -> tensor<2x1x2x2xf32> loc("weight")
  %bias = "tosa.const"() <{values = dense<[0.1, -0.2]> : tensor<2xf32>}> : () -> tensor<2xf32> loc("bias")
  %conv = tosa.conv2d %image, %weight, %bias, %zero, %zero {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 1>, stride = array<i64: 1, 1>}
      : (tensor<1x4x4x2xf32>, tensor<2x1x2x2xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x2xf32> loc("conv")
  %relu = tosa.clamp %conv {min_val = 0.0 : f32, max_val = 3.40282347E+38 : f32} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> loc("relu")
  %sum = tosa.add %relu, %image : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> loc("add")
  return %sum : tensor<1x4x4x2xf32>
}
