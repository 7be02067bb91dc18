// RUN: qopt %s --qopt-annotate=method=minmax --qopt-insert-observers | FileCheck %s

!image = tensor<1x4x4x8xf32>
!filter = tensor<8x1x1x8xf32>
!bias = tensor<8xf32>
!zero = tensor<1xf32>
!rows = tensor<1x8x8xf32>

// CHECK:       qopt.observer @[[IN:.*]] #qopt.spec<u8>
// CHECK-NEXT:  qopt.observer @[[WEIGHT:.*]] #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 0>
// CHECK-NEXT:  qopt.observer @[[OUT:.*]] #qopt.spec<u8>
// CHECK-NEXT:  func @conv_relu
// CHECK:         %[[X:.*]] = qopt.observe %arg0, @[[IN]]
// CHECK:         %[[BIAS:.*]] = "tosa.const"() <{values = dense<1.0
// CHECK:         %[[W:.*]] = qopt.observe %{{.*}}, @[[WEIGHT]]
// CHECK-NEXT:    %[[CONV:.*]] = tosa.conv2d %[[X]], %[[W]], %[[BIAS]],
// CHECK-NEXT:    %[[RELU:.*]] = tosa.clamp %[[CONV]]
// CHECK-NEXT:    %[[Y:.*]] = qopt.observe %[[RELU]], @[[OUT]]
// CHECK-NEXT:    return %[[Y]]
func.func @conv_relu(%x: !image) -> !image {
  %z = "tosa.const"() <{values = dense<0.0> : !zero}> : () -> !zero
  %b = "tosa.const"() <{values = dense<1.0> : !bias}> : () -> !bias
  %w = "tosa.const"() <{values = dense<0.5> : !filter}> : () -> !filter
  %conv = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (!image, !filter, !bias, !zero, !zero) -> !image
  %relu = tosa.clamp %conv {min_val = 0.0 : f32, max_val = 3.40282347E+38 : f32} : (!image) -> !image
  return %relu : !image
}

// CHECK-LABEL: func @conv_has_a_second_user
// CHECK:         %[[CONV:.*]] = tosa.conv2d
// CHECK-NEXT:    %[[SEEN:.*]] = qopt.observe %[[CONV]], @[[GROUP:obs[0-9]+]]
// CHECK-NEXT:    %[[RELU:.*]] = tosa.clamp %[[SEEN]]
// CHECK-NEXT:    qopt.observe %[[RELU]], @[[GROUP]]
// CHECK-NEXT:    tosa.sin %[[SEEN]]
func.func @conv_has_a_second_user(%x: !image) -> (!image, !image) {
  %z = "tosa.const"() <{values = dense<0.0> : !zero}> : () -> !zero
  %b = "tosa.const"() <{values = dense<1.0> : !bias}> : () -> !bias
  %w = "tosa.const"() <{values = dense<0.5> : !filter}> : () -> !filter
  %conv = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (!image, !filter, !bias, !zero, !zero) -> !image
  %relu = tosa.clamp %conv {min_val = 0.0 : f32, max_val = 3.40282347E+38 : f32} : (!image) -> !image
  %other = tosa.sin %conv : (!image) -> !image
  return %relu, %other : !image, !image
}

// CHECK-LABEL: func @conv_is_returned
// CHECK:         %[[CONV:.*]] = tosa.conv2d
// CHECK-NEXT:    %[[SEEN:.*]] = qopt.observe %[[CONV]]
// CHECK-NEXT:    tosa.clamp %[[SEEN]]
// CHECK:         return %{{.*}}, %[[SEEN]]
func.func @conv_is_returned(%x: !image) -> (!image, !image) {
  %z = "tosa.const"() <{values = dense<0.0> : !zero}> : () -> !zero
  %b = "tosa.const"() <{values = dense<1.0> : !bias}> : () -> !bias
  %w = "tosa.const"() <{values = dense<0.5> : !filter}> : () -> !filter
  %conv = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (!image, !filter, !bias, !zero, !zero) -> !image
  %relu = tosa.clamp %conv {min_val = 0.0 : f32, max_val = 3.40282347E+38 : f32} : (!image) -> !image
  return %relu, %conv : !image, !image
}

// CHECK-LABEL: func @residual_add
// CHECK:         %[[X:.*]] = qopt.observe %arg0
// CHECK:         %[[CONV:.*]] = tosa.conv2d %[[X]]
// CHECK-NEXT:    %[[ADD:.*]] = tosa.add %[[X]], %[[CONV]]
// CHECK-NEXT:    %[[RELU:.*]] = tosa.clamp %[[ADD]]
// CHECK-NEXT:    qopt.observe %[[RELU]]
func.func @residual_add(%x: !image) -> !image {
  %z = "tosa.const"() <{values = dense<0.0> : !zero}> : () -> !zero
  %b = "tosa.const"() <{values = dense<1.0> : !bias}> : () -> !bias
  %w = "tosa.const"() <{values = dense<0.5> : !filter}> : () -> !filter
  %conv = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (!image, !filter, !bias, !zero, !zero) -> !image
  %add = tosa.add %x, %conv : (!image, !image) -> !image
  %relu = tosa.clamp %add {min_val = 0.0 : f32, max_val = 3.40282347E+38 : f32} : (!image) -> !image
  return %relu : !image
}

// CHECK-LABEL: func @silu_reads_its_input_twice
// CHECK:         %[[CONV:.*]] = tosa.conv2d
// CHECK-NEXT:    %[[GATE:.*]] = tosa.sigmoid %[[CONV]]
// CHECK-NEXT:    %[[SILU:.*]] = tosa.mul %[[CONV]], %[[GATE]]
// CHECK-NEXT:    qopt.observe %[[SILU]]
func.func @silu_reads_its_input_twice(%x: !image) -> !image {
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %z = "tosa.const"() <{values = dense<0.0> : !zero}> : () -> !zero
  %b = "tosa.const"() <{values = dense<1.0> : !bias}> : () -> !bias
  %w = "tosa.const"() <{values = dense<0.5> : !filter}> : () -> !filter
  %conv = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (!image, !filter, !bias, !zero, !zero) -> !image
  %gate = tosa.sigmoid %conv : (!image) -> !image
  %silu = tosa.mul %conv, %gate, %shift : (!image, !image, tensor<1xi8>) -> !image
  return %silu : !image
}

// CHECK-LABEL: func @a_gate_on_another_tensor_is_no_silu
// CHECK:         %[[CONV:.*]] = tosa.conv2d
// CHECK-NEXT:    %[[GATE:.*]] = tosa.sigmoid %[[CONV]]
// CHECK-NEXT:    %[[SEEN:.*]] = qopt.observe %[[GATE]]
// CHECK-NEXT:    tosa.mul %{{.*}}, %[[SEEN]]
func.func @a_gate_on_another_tensor_is_no_silu(%x: !image) -> !image {
  %shift = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
  %z = "tosa.const"() <{values = dense<0.0> : !zero}> : () -> !zero
  %b = "tosa.const"() <{values = dense<1.0> : !bias}> : () -> !bias
  %w = "tosa.const"() <{values = dense<0.5> : !filter}> : () -> !filter
  %conv = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (!image, !filter, !bias, !zero, !zero) -> !image
  %gate = tosa.sigmoid %conv : (!image) -> !image
  %y = tosa.mul %x, %gate, %shift : (!image, !image, tensor<1xi8>) -> !image
  return %y : !image
}

// CHECK-LABEL: func @max_pool_passes_its_scale_on
// CHECK:         %[[CONV:.*]] = tosa.conv2d
// CHECK-NEXT:    %[[SEEN:.*]] = qopt.observe %[[CONV]], @[[GROUP:obs[0-9]+]]
// CHECK-NEXT:    %[[POOL:.*]] = tosa.max_pool2d %[[SEEN]]
// CHECK-NEXT:    qopt.observe %[[POOL]], @[[GROUP]]
func.func @max_pool_passes_its_scale_on(%x: !image) -> tensor<1x2x2x8xf32> {
  %z = "tosa.const"() <{values = dense<0.0> : !zero}> : () -> !zero
  %b = "tosa.const"() <{values = dense<1.0> : !bias}> : () -> !bias
  %w = "tosa.const"() <{values = dense<0.5> : !filter}> : () -> !filter
  %conv = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>} : (!image, !filter, !bias, !zero, !zero) -> !image
  %pool = tosa.max_pool2d %conv {kernel = array<i64: 2, 2>, stride = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>} : (!image) -> tensor<1x2x2x8xf32>
  return %pool : tensor<1x2x2x8xf32>
}

// CHECK:       qopt.observer @[[WEIGHT:.*]] #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 2>
// CHECK:       func @matmul_bias_clamp
// CHECK:         %[[BIAS:.*]] = "tosa.const"() <{values = dense<1.0
// CHECK:         %[[W:.*]] = qopt.observe %{{.*}}, @[[WEIGHT]]
// CHECK-NEXT:    %[[PRODUCT:.*]] = tosa.matmul %{{.*}}, %[[W]],
// CHECK-NEXT:    %[[ADD:.*]] = tosa.add %[[PRODUCT]], %[[BIAS]]
// CHECK-NEXT:    %[[CLAMP:.*]] = tosa.clamp %[[ADD]]
// CHECK-NEXT:    qopt.observe %[[CLAMP]]
func.func @matmul_bias_clamp(%x: !rows) -> !rows {
  %z = "tosa.const"() <{values = dense<0.0> : !zero}> : () -> !zero
  %b = "tosa.const"() <{values = dense<1.0> : tensor<1x1x8xf32>}> : () -> tensor<1x1x8xf32>
  %w = "tosa.const"() <{values = dense<0.5> : !rows}> : () -> !rows
  %product = tosa.matmul %x, %w, %z, %z : (!rows, !rows, !zero, !zero) -> !rows
  %add = tosa.add %product, %b : (!rows, tensor<1x1x8xf32>) -> !rows
  %clamp = tosa.clamp %add {min_val = 0.0 : f32, max_val = 6.0 : f32} : (!rows) -> !rows
  return %clamp : !rows
}

// CHECK-LABEL: func @integers_are_not_observed
// CHECK-NEXT:    %[[SUM:.*]] = tosa.add %arg0, %arg1 :
// CHECK-NEXT:    return %[[SUM]]
func.func @integers_are_not_observed(%a: tensor<4xi32>, %b: tensor<4xi32>) -> tensor<4xi32> {
  %sum = tosa.add %a, %b : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %sum : tensor<4xi32>
}
