// RUN: qopt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{(C1) needs as many minima as maxima}}
qopt.observer @c1_order #qopt.spec<u8> range [2.0] to [1.0]

// -----

// expected-error @+1 {{(C1) needs as many minima as maxima}}
qopt.observer @c1_length #qopt.spec<u8, axis = 0> range [0.0, 0.0] to [1.0]

// -----

// expected-error @+1 {{(C1) needs as many minima as maxima, finite}}
qopt.observer @c1_finite #qopt.spec<u8> range [0.0] to [1.0e39]

// -----

// expected-error @+1 {{(C2) needs sources exactly if its spec is derived}}
qopt.observer @c2 #qopt.derived<i32, from = [operand 0]>

// -----

// expected-error @+1 {{(C3) has no observer @absent}}
qopt.observer @c3 #qopt.derived<i32, from = [operand 0]> from [@absent]

// -----

func.func @observe_c1(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C1) has no observer @observe_c1}}
  %0 = qopt.observe %x, @observe_c1 : tensor<2xf32>
  return
}

// -----

qopt.observer @rows #qopt.spec<u8, axis = 0>
func.func @observe_c2(%x: tensor<?xf32>) {
  // expected-error @+1 {{(C2) has no static axis 0 in ?}}
  %0 = qopt.observe %x, @rows : tensor<?xf32>
  return
}

// -----

func.func @quantize_c1(%x: tensor<?xf32>) {
  // expected-error @+1 {{(C1) has 2 scales for axis 0 of ?}}
  %0 = qopt.quantize %x : tensor<?xf32> to tensor<?x!quant.uniform<i8:f32:0, {1.0, 2.0}>>
  return
}

// -----

func.func @dequantize_c1(%x: tensor<3x!quant.uniform<i8:f32:0, {1.0, 2.0}>>) {
  // expected-error @+1 {{(C1) has 2 scales for axis 0 of 3}}
  %0 = qopt.dequantize %x : tensor<3x!quant.uniform<i8:f32:0, {1.0, 2.0}>> to tensor<3xf32>
  return
}

// -----

func.func @four_bit_codes(%x: tensor<2xf32>) {
  // expected-error @+1 {{uniformly quantized u8, i8, u16, i16 or i32 for f32}}
  %0 = qopt.quantize %x : tensor<2xf32> to tensor<2x!quant.uniform<i4:f32, 1.0>>
  return
}

// -----

func.func @zero_point_outside_its_type(%x: tensor<2xf32>) {
  // expected-error @+1 {{uniformly quantized u8, i8, u16, i16 or i32 for f32}}
  %0 = qopt.quantize %x : tensor<2xf32> to tensor<2x!quant.uniform<u8:f32, 1.0:256>>
  return
}

// -----

func.func @bitcast_c1(%x: tensor<2xi32>) {
  // expected-error @+1 {{(C1) needs integers or codes of one width}}
  %0 = qopt.bitcast %x : tensor<2xi32> to tensor<2x!quant.uniform<u8:f32, 1.0>>
  return
}

// -----

func.func @result_spec(%x: tensor<2xf32>) {
  // expected-error @+1 {{where a spec is expected}}
  %0 = qopt.elementwise neg %x {qopt.result = 1} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @spec_on_integers(%x: tensor<2xi32>) {
  // expected-error @+1 {{which is not a ranked tensor of f32}}
  %0 = qopt.elementwise neg %x {qopt.result = #qopt.spec<u8>} : (tensor<2xi32>) -> tensor<2xi32>
  return
}

// -----

func.func @too_many_specs(%x: tensor<2xf32>) {
  // expected-error @+1 {{needs a list of at most 1 spec}}
  %0 = qopt.elementwise neg %x {qopt.operands = [unit, unit]} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @name(%x: tensor<2xf32>) {
  // expected-error @+1 {{'qopt.name' must be a string}}
  %0 = qopt.elementwise neg %x {qopt.name = 1} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @sharing_flag(%x: tensor<2xf32>) {
  // expected-error @+1 {{must be true or false}}
  %0 = qopt.elementwise neg %x {qopt.allow_implicit_sharing = 0} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @requested(%x: tensor<2xf32>) {
  // expected-error @+1 {{must be a unit attribute}}
  %0 = qopt.elementwise neg %x {qopt.requested = true} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @sharing(%x: tensor<2xf32>) {
  // expected-error @+1 {{must be a list of two strings}}
  %0 = qopt.elementwise neg %x {qopt.sharing = ["obs0"]} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @unknown(%x: tensor<2xf32>) {
  // expected-error @+1 {{unknown attribute 'qopt.label'}}
  %0 = qopt.elementwise neg %x {qopt.label = "a"} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

// expected-error @+1 {{must be a dictionary of lists of strings}}
module attributes {qopt.patterns = {mine = "conv"}} {}

// -----

// expected-error @+1 {{'qopt.version' must be an integer}}
module attributes {qopt.version = "1"} {}
