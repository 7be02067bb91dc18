// RUN: qopt %s --split-input-file --qopt-convert --verify-diagnostics --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not=qopt.observe --implicit-check-not=qopt.target

qopt.observer @shared #qopt.spec<u8> range [-1.5] to [126.0]

// CHECK-LABEL: @one_observer_gives_one_type
// CHECK-SAME: (%[[A:.*]]: tensor<2xf32>, %[[B:.*]]: tensor<2xf32>)
// CHECK-NEXT: %[[QA:.*]] = qopt.quantize %[[A]] {qopt.sharing = ["shared", "a reason"]} : {{.*}}<u8:f32, 5.000000e-01:3>
// CHECK-NEXT: %[[DA:.*]] = qopt.dequantize %[[QA]]
// CHECK-NEXT: %[[QB:.*]] = qopt.quantize %[[B]] {{.*}}<u8:f32, 5.000000e-01:3>
// CHECK-NEXT: %[[DB:.*]] = qopt.dequantize %[[QB]]
// CHECK-NEXT: return %[[DA]], %[[DB]]
func.func @one_observer_gives_one_type(%a: tensor<2xf32>, %b: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %0 = qopt.observe %a, @shared {why = "a reason"} : tensor<2xf32>
  %1 = qopt.observe %b, @shared : tensor<2xf32>
  return %0, %1 : tensor<2xf32>, tensor<2xf32>
}

// -----

qopt.observer @weight #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 0> range [-63.5, 0.0] to [1.25, 254.0]

// CHECK-LABEL: @constant_is_stored_as_codes
// CHECK-NEXT: %[[W:.*]] = qopt.constant {{.*}} dense<{{\[\[}}-127, 2], [0, 127]]> {{.*}}:f32:0, {5.000000e-01,2.000000e+00}>
// CHECK-NEXT: qopt.dequantize %[[W]]
func.func @constant_is_stored_as_codes() -> tensor<2x2xf32> {
  %w = qopt.constant dense<[[-63.5, 1.25], [0.0, 254.0]]> : tensor<2x2xf32>
  %0 = qopt.observe %w, @weight : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// -----

qopt.observer @fixed #qopt.fixed<u8, scale = 0.25, zero_point = 200>

// CHECK-LABEL: @other_user_keeps_the_floats
// CHECK-NEXT: %[[F:.*]] = qopt.constant dense<1.100000e+00>
// CHECK-NEXT: %[[Q:.*]] = qopt.constant {{.*}} dense<-52> {{.*}}<u8:f32, 2.500000e-01:200>
// CHECK-NEXT: %[[D:.*]] = qopt.dequantize %[[Q]]
// CHECK-NEXT: return %[[F]], %[[D]]
func.func @other_user_keeps_the_floats() -> (tensor<2xf32>, tensor<2xf32>) {
  %c = qopt.constant dense<1.1> : tensor<2xf32>
  %0 = qopt.observe %c, @fixed : tensor<2xf32>
  return %c, %0 : tensor<2xf32>, tensor<2xf32>
}

// -----

qopt.observer @zeros #qopt.spec<u8> range [0.0] to [0.0]

// CHECK-LABEL: @empty_range_has_a_positive_scale
// CHECK-NEXT: qopt.quantize {{.*}}<u8:f32, {{[1-9]\.[0-9]+}}
func.func @empty_range_has_a_positive_scale(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = qopt.observe %x, @zeros : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

qopt.observer @input #qopt.fixed<u8, scale = 0.5, zero_point = 7>
qopt.observer @weight #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 0> range [0.0, 0.0] to [63.5, 254.0]
qopt.observer @bias #qopt.derived<i32, from = [operand 0, operand 1], axis = 0> from [@input, @weight]

// CHECK-LABEL: @derived_scale_is_a_product
// CHECK-NEXT: dense<[12, -3]> {{.*}}<i32:f32:0, {2.500000e-01,1.000000e+00}>
func.func @derived_scale_is_a_product() -> tensor<2xf32> {
  %b = qopt.constant dense<[3.0, -3.0]> : tensor<2xf32>
  %0 = qopt.observe %b, @bias : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @bias_that_overflows_stays_in_float
// CHECK-NEXT: %[[B:.*]] = qopt.constant dense<1.000000e+10>
// CHECK-NEXT: return %[[B]]
func.func @bias_that_overflows_stays_in_float() -> tensor<2xf32> {
  %b = qopt.constant dense<1.0e10> : tensor<2xf32>
  // expected-warning @+1 {{would overflow i32}}
  %0 = qopt.observe %b, @bias : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

qopt.observer @unused #qopt.spec<u8>

func.func @observer_without_a_range(%x: tensor<2xf32> {qopt.name = "image"}) -> tensor<2xf32> {
  // expected-error @+1 {{the observer @unused, for input 'image', saw no data}}
  %0 = qopt.observe %x, @unused : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

// expected-error @+1 {{is derived from itself}}
qopt.observer @a #qopt.derived<i32, from = [operand 0]> from [@b]
qopt.observer @b #qopt.derived<i32, from = [operand 0]> from [@a]

func.func @cycle(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = qopt.observe %x, @a : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

qopt.observer @two #qopt.spec<u8, axis = 0> range [0.0, 0.0] to [1.0, 2.0]

func.func @fewer_ranges_than_channels(%x: tensor<3xf32>) -> tensor<3xf32> {
  // expected-error @+1 {{2 scales}}
  %0 = qopt.observe %x, @two : tensor<3xf32>
  return %0 : tensor<3xf32>
}
