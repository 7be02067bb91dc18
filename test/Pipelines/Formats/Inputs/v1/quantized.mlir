!per_channel = !quant.uniform<i8<-127:127>:f32:0, {0.0078740157186985015,0.0031496062874794006}>
module attributes {qopt.version = 1 : i64} {
  func.func @main(%arg0: tensor<1x4x4x2xf32> {qopt.name = "image"}) -> (tensor<1x4x4x2xf32> {qopt.name = "features"}) {
    %0 = qopt.quantize %arg0 {qopt.sharing = ["obs0", ""]} : tensor<1x4x4x2xf32> to tensor<1x4x4x2x!quant.uniform<u8:f32, 0.018869133666157722:155>>
    %1 = qopt.dequantize %0 : tensor<1x4x4x2x!quant.uniform<u8:f32, 0.018869133666157722:155>> to tensor<1x4x4x2xf32>
    %2 = qopt.constant {qopt.sharing = ["obs1", ""]} dense<[[[[64, -127], [32, 95]]], [[[-95, 32], [64, 127]]]]> : tensor<2x1x2x2xi8> as tensor<2x1x2x2x!per_channel>
    %3 = qopt.dequantize %2 : tensor<2x1x2x2x!per_channel> to tensor<2x1x2x2xf32>
    %4 = qopt.constant dense<[1.000000e-01, -2.000000e-01]> : tensor<2xf32>
    %5 = qopt.conv %1, %3, %4 {dilations = array<i64: 1, 1>, padding = array<i64: 0, 0, 0, 1>, qopt.name = "conv", strides = array<i64: 1, 1>} : (tensor<1x4x4x2xf32>, tensor<2x1x2x2xf32>, tensor<2xf32>) -> tensor<1x4x4x2xf32>
    %6 = qopt.elementwise relu %5 {qopt.name = "relu"} : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %7 = qopt.quantize %6 {qopt.sharing = ["obs2", ""]} : tensor<1x4x4x2xf32> to tensor<1x4x4x2x!quant.uniform<u8:f32, 0.015927424654364586>>
    %8 = qopt.dequantize %7 : tensor<1x4x4x2x!quant.uniform<u8:f32, 0.015927424654364586>> to tensor<1x4x4x2xf32>
    %9 = qopt.elementwise add %8, %1 {qopt.name = "add"} : (tensor<1x4x4x2xf32>, tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32>
    %10 = qopt.quantize %9 {qopt.sharing = ["obs3", ""]} : tensor<1x4x4x2xf32> to tensor<1x4x4x2x!quant.uniform<u8:f32, 0.033424504101276398:82>>
    %11 = qopt.dequantize %10 : tensor<1x4x4x2x!quant.uniform<u8:f32, 0.033424504101276398:82>> to tensor<1x4x4x2xf32>
    return %11 : tensor<1x4x4x2xf32>
  }
}

