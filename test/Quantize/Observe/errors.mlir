// RUN: qopt %s --split-input-file --qopt-insert-observers --verify-diagnostics

!t = tensor<4xf32>

func.func @missing_op(%x: !t) -> !t {
  // expected-error @below {{the result of neg refers to "nowhere", but no op has that name}}
  %a = qopt.elementwise neg %x {qopt.result = #qopt.shared<result of "nowhere">} : (!t) -> !t
  return %a : !t
}

// -----

!t = tensor<4xf32>

func.func @missing_spec(%x: !t) -> !t {
  // expected-note @below {{the result of neg 'p' needs one}}
  %p = qopt.elementwise neg %x {qopt.name = "p"} : (!t) -> !t
  // expected-error @below {{operand 0 of neg refers to a site that has no spec}}
  %a = qopt.elementwise neg %p {qopt.operands = [#qopt.shared<result of "p">]} : (!t) -> !t
  return %a : !t
}

// -----

!t = tensor<4xf32>

func.func @missing_operand(%x: !t) -> !t {
  // expected-error @below {{refers to a site that has no spec}}
  // expected-note @below {{operand 7 of neg needs one}}
  %a = qopt.elementwise neg %x {qopt.result = #qopt.derived<u8, from = [operand 7]>} : (!t) -> !t
  return %a : !t
}

// -----

!t = tensor<4xf32>
#u8 = #qopt.spec<u8>

func.func @ambiguous_name(%x: !t) -> !t {
  // expected-note @below {{the result of neg 'p' is one}}
  %0 = qopt.elementwise neg %x {qopt.name = "p", qopt.result = #u8} : (!t) -> !t
  // expected-note @below {{the result of neg 'p' is one}}
  %1 = qopt.elementwise neg %0 {qopt.name = "p", qopt.result = #u8} : (!t) -> !t
  // expected-error @below {{refers to "p", which names several ops}}
  %2 = qopt.elementwise neg %1 {qopt.result = #qopt.shared<result of "p">} : (!t) -> !t
  return %2 : !t
}

// -----

!t = tensor<4xf32>

func.func @shared_cycle(%x: !t) -> !t {
  // expected-error @below {{the result of neg 'a' is in a cycle of shared specs}}
  %a = qopt.elementwise neg %x {qopt.name = "a", qopt.result = #qopt.shared<result of "b">} : (!t) -> !t
  // expected-note @below {{the result of neg 'b' is in the cycle}}
  %b = qopt.elementwise neg %a {qopt.name = "b", qopt.result = #qopt.shared<result of "c">} : (!t) -> !t
  // expected-note @below {{the result of neg 'c' is in the cycle}}
  %c = qopt.elementwise neg %b {qopt.name = "c", qopt.result = #qopt.shared<result of "a">} : (!t) -> !t
  return %c : !t
}

// -----

!t = tensor<4xf32>

func.func @derived_cycle(%x: !t) -> !t {
  // expected-error @below {{operand 0 of neg has a scale that is derived from itself}}
  %a = qopt.elementwise neg %x {qopt.operands = [#qopt.derived<u8, from = [result]>], qopt.result = #qopt.shared<operand 0>} : (!t) -> !t
  return %a : !t
}

// -----

!t = tensor<4xf32>
#u8 = #qopt.spec<u8>

func.func @two_derived_specs_in_a_group(%x: !t) -> !t {
  // expected-note @below {{the result of neg 'a' has the spec #qopt.derived}}
  %a = qopt.elementwise neg %x {qopt.name = "a", qopt.operands = [#u8], qopt.result = #qopt.derived<u8, from = [operand 0]>} : (!t) -> !t
  // expected-error @below {{is tied into one group with the result of neg 'a', but their specs are incompatible}}
  %b = qopt.elementwise neg %a {qopt.operands = [#qopt.derived<u8, from = [result]>], qopt.result = #u8} : (!t) -> !t
  return %b : !t
}

// -----

!t = tensor<4xf32>

func.func @other_channel_counts(%x: !t, %y: tensor<3xf32>) -> (!t, tensor<3xf32>) {
  // expected-note @below {{the result of neg 'a' has the spec}}
  %a = qopt.elementwise neg %x {qopt.name = "a", qopt.result = #qopt.spec<u8, axis = 0>} : (!t) -> !t
  // expected-error @below {{their specs are incompatible: they have 3 and 4 channels}}
  %b = qopt.elementwise neg %y {qopt.result = #qopt.shared<result of "a">} : (tensor<3xf32>) -> tensor<3xf32>
  return %a, %b : !t, tensor<3xf32>
}

// -----

!t = tensor<4xf32>

func.func @missing_axis(%x: !t) -> !t {
  // expected-error @below {{with no static axis 1}}
  %a = qopt.elementwise neg %x {qopt.result = #qopt.spec<u8, axis = 1>} : (!t) -> !t
  return %a : !t
}

// -----

!t = tensor<4xf32>

func.func @derived_from_channels_without_an_axis(%x: !t) -> !t {
  // expected-error @below {{needs an axis of 4 channels to be derived from operand 0 of neg}}
  %a = qopt.elementwise neg %x {qopt.operands = [#qopt.spec<u8, axis = 0>], qopt.result = #qopt.derived<u8, from = [operand 0]>} : (!t) -> !t
  return %a : !t
}
