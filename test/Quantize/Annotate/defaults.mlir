// RUN: qopt %s --qopt-annotate=method=minmax | FileCheck %s

!t = tensor<8x8xf32>

// CHECK-LABEL: func @inside_a_pattern
// CHECK:      qopt.matmul {{.*}} {qopt.operands = [#qopt.spec<u8>, #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 1>]} :
// CHECK-NEXT: relu %{{.*}} {qopt.result = #qopt.spec<u8>} :
func.func @inside_a_pattern(%x: !t) -> !t {
  %w = qopt.constant dense<0.5> : !t
  %p = qopt.matmul %x, %w : (!t, !t) -> !t
  %y = qopt.elementwise relu %p : (!t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @a_second_activation_is_outside
// CHECK:      tanh {{.*}}qopt.operands = [#qopt.spec<u8>]
func.func @a_second_activation_is_outside(%x: !t) -> !t {
  %w = qopt.constant dense<0.5> : !t
  %p = qopt.matmul %x, %w : (!t, !t) -> !t
  %r = qopt.elementwise relu %p : (!t) -> !t
  %y = qopt.elementwise tanh %r : (!t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @fixed_ranges
// CHECK:      sigmoid {{.*}}qopt.result = #qopt.fixed<u8, scale = 3.906250e-03 : f64, zero_point = 0>
// CHECK-NEXT: tanh {{.*}}qopt.result = #qopt.fixed<u8, scale = 7.812500e-03 : f64, zero_point = 128>
func.func @fixed_ranges(%x: !t) -> (!t, !t) {
  %w = qopt.constant dense<0.5> : !t
  %p = qopt.matmul %x, %w : (!t, !t) -> !t
  %s = qopt.elementwise sigmoid %p : (!t) -> !t
  %t = qopt.elementwise tanh %p : (!t) -> !t
  return %s, %t : !t, !t
}

// CHECK-LABEL: func @a_reader_keeps_a_fixed_range
// CHECK:      sigmoid {{.*}}qopt.result = [[FIXED:#qopt.fixed<[^>]*>]]
// CHECK-NEXT: qopt.matmul {{.*}}qopt.operands = {{\[}}[[FIXED]],
func.func @a_reader_keeps_a_fixed_range(%x: !t) -> !t {
  %w = qopt.constant dense<0.5> : !t
  %p = qopt.matmul %x, %w : (!t, !t) -> !t
  %s = qopt.elementwise sigmoid %p : (!t) -> !t
  %y = qopt.matmul %s, %w : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @softmax_has_no_fixed_range
// CHECK:      qopt.softmax %arg0 {qopt.float = "it needs more than 8 bits"}
// CHECK-NEXT: qopt.matmul {{.*}}qopt.operands = [#qopt.{{spec|dynamic}}<
func.func @softmax_has_no_fixed_range(%x: !t, %v: !t) -> !t {
  %s = qopt.softmax %x : !t
  %y = qopt.matmul %s, %v : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @what_leads_to_softmax_stays_float
// CHECK:      qopt.matmul {{.*}}qopt.operands = [{{.*}}]} :
// CHECK-NEXT: qopt.transpose {{.*}} {qopt.float = "it leads to softmax, which needs more than 8 bits"}
// CHECK-NEXT: add {{.*}} {qopt.float = "it leads to softmax, which needs more than 8 bits"}
func.func @what_leads_to_softmax_stays_float(%x: !t, %mask: !t) -> !t {
  %w = qopt.constant dense<0.5> : !t
  %p = qopt.matmul %x, %w : (!t, !t) -> !t
  %t = qopt.transpose %p [1, 0] : !t to !t
  %m = qopt.elementwise add %t, %mask : (!t, !t) -> !t
  %y = qopt.softmax %m : !t
  return %y : !t
}

// CHECK-LABEL: func @what_leads_to_layer_norm_stays_float
// CHECK:      add {{.*}} {qopt.float = "it leads to layer_norm, which needs more than 8 bits"}
func.func @what_leads_to_layer_norm_stays_float(%a: !t, %b: !t) -> !t {
  %s = qopt.elementwise add %a, %b : (!t, !t) -> !t
  %y = qopt.layer_norm %s {epsilon = 1.0e-5 : f32} : !t
  return %y : !t
}

// CHECK-LABEL: func @arguments_that_meet
// CHECK: add {{.*}} {qopt.operands = [#qopt.spec<u8>, #qopt.spec<u8>], qopt.result = #qopt.spec<u8>}
func.func @arguments_that_meet(%a: !t, %b: !t) -> !t {
  %y = qopt.elementwise add %a, %b : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @an_argument_alone
// CHECK: relu %arg0 {qopt.float = "it reads input 0, which is float"}
func.func @an_argument_alone(%x: !t) -> !t {
  %y = qopt.elementwise relu %x : (!t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @an_elementwise_op_after_a_float_one
// CHECK:      sin {{.*}} {qopt.float = "no fusion pattern covers it"}
// CHECK-NEXT: mul {{.*}} {qopt.float = "it reads the result of sin, which is float"}
func.func @an_elementwise_op_after_a_float_one(%x: !t) -> !t {
  %w = qopt.constant dense<0.5> : !t
  %p = qopt.matmul %x, %w : (!t, !t) -> !t
  %s = qopt.elementwise sin %p : (!t) -> !t
  %y = qopt.elementwise mul %s, %p : (!t, !t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @an_average_has_no_result_spec
// CHECK: qopt.reduce mean {{.*}} {qopt.operands = [#qopt.spec<u8>]} :
func.func @an_average_has_no_result_spec(%x: !t) -> tensor<1x8xf32> {
  %w = qopt.constant dense<0.5> : !t
  %p = qopt.matmul %x, %w : (!t, !t) -> !t
  %y = qopt.reduce mean %p over [0] : (!t) -> tensor<1x8xf32>
  return %y : tensor<1x8xf32>
}

// CHECK-LABEL: func @only_zero_padding_runs_on_codes
// CHECK:      qopt.pad {{.*}} {qopt.operands = [#qopt.spec<u8>], qopt.result = #qopt.shared<operand 0>}
// CHECK-NEXT: qopt.pad {{.*}} {qopt.float =
func.func @only_zero_padding_runs_on_codes(%x: !t) -> (tensor<9x8xf32>, tensor<9x8xf32>) {
  %w = qopt.constant dense<0.5> : !t
  %p = qopt.matmul %x, %w : (!t, !t) -> !t
  %zero = qopt.pad %p [1, 0, 0, 0] : !t to tensor<9x8xf32>
  %other = qopt.pad %p [1, 0, 0, 0] {value = 1.0e3} : !t to tensor<9x8xf32>
  return %zero, %other : tensor<9x8xf32>, tensor<9x8xf32>
}

// CHECK-LABEL: func @an_unknown_op
// CHECK: arith.negf %arg0 {qopt.float = "qopt has no model of this op"}
func.func @an_unknown_op(%x: !t) -> !t {
  %y = arith.negf %x : !t
  return %y : !t
}

// CHECK-LABEL: func @a_sum_that_could_overflow
// CHECK: qopt.matmul {{.*}} {qopt.float = "a sum of 70000 products could overflow the 32-bit accumulator"}
func.func @a_sum_that_could_overflow(%x: tensor<8x70000xf32>) -> !t {
  %w = qopt.constant dense<0.5> : tensor<70000x8xf32>
  %y = qopt.matmul %x, %w : (tensor<8x70000xf32>, tensor<70000x8xf32>) -> !t
  return %y : !t
}

// CHECK-LABEL: func @written_specs_are_kept
// CHECK:      qopt.matmul {{.*}} {qopt.operands = [#qopt.spec<i8, scheme = symmetric>, #qopt.spec<u8>]} :
// CHECK-NEXT: relu {{.*}} {qopt.result = #qopt.fixed<u8, scale = 5.000000e-01 : f64, zero_point = 3>}
func.func @written_specs_are_kept(%x: !t) -> !t {
  %w = qopt.constant dense<0.5> : !t
  %p = qopt.matmul %x, %w {qopt.operands = [#qopt.spec<i8, scheme = symmetric>, #qopt.spec<u8>]} : (!t, !t) -> !t
  %y = qopt.elementwise relu %p {qopt.result = #qopt.fixed<u8, scale = 0.5, zero_point = 3>} : (!t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @a_written_spec_ends_a_pattern
// CHECK:      qopt.matmul {{.*}} qopt.result = #qopt.spec<i8>}
// CHECK-NEXT: relu {{.*}} {qopt.operands = [#qopt.spec<i8>], qopt.result = #qopt.shared<operand 0>}
func.func @a_written_spec_ends_a_pattern(%x: !t) -> !t {
  %w = qopt.constant dense<0.5> : !t
  %p = qopt.matmul %x, %w {qopt.result = #qopt.spec<i8>} : (!t, !t) -> !t
  %y = qopt.elementwise relu %p : (!t) -> !t
  return %y : !t
}

// CHECK-LABEL: func @a_written_reason_keeps_an_op_in_float
// CHECK: qopt.matmul {{.*}} {qopt.float = "too sensitive", qopt.requested} :
func.func @a_written_reason_keeps_an_op_in_float(%x: !t) -> !t {
  %y = qopt.matmul %x, %x {qopt.float = "too sensitive", qopt.requested} : (!t, !t) -> !t
  return %y : !t
}
