// RUN: qopt %s --split-input-file --verify-diagnostics

// expected-error @+2 {{failed to parse Qopt_PlainSpecAttr parameter 'codes'}}
// expected-error @+1 {{unknown keyword 'u4'}}
module attributes {test.spec = #qopt.spec<u4>} {}

// -----

// expected-error @+2 {{failed to parse Qopt_PlainSpecAttr parameter 'codes'}}
// expected-error @+1 {{the range [1, 9] must hold 0 and another code}}
module attributes {test.spec = #qopt.spec<u8<1:9>>} {}

// -----

// expected-error @+2 {{failed to parse Qopt_PlainSpecAttr parameter 'codes'}}
// expected-error @+1 {{and fit in i8}}
module attributes {test.spec = #qopt.spec<i8<-128:128>>} {}

// -----

// expected-error @+1 {{only a derived spec may be i32}}
module attributes {test.spec = #qopt.spec<i32>} {}

// -----

// expected-error @+1 {{the method 'mse' finds one range for a whole tensor}}
module attributes {test.spec = #qopt.spec<u8, axis = 0, method = mse>} {}

// -----

// expected-error @+1 {{the percentile must be above 50 and at most 100}}
module attributes {test.spec = #qopt.spec<u8, method = percentile, percentile = 0.999>} {}

// -----

// expected-error @+1 {{only a derived spec may be i32}}
module attributes {test.spec = #qopt.fixed<i32, scale = 1.0, zero_point = 0>} {}

// -----

// expected-error @+1 {{the scale must be positive and finite}}
module attributes {test.spec = #qopt.fixed<u8, scale = 0.0, zero_point = 0>} {}

// -----

// expected-error @+1 {{the zero point -1 is not in [0, 255]}}
module attributes {test.spec = #qopt.fixed<u8, scale = 1.0, zero_point = -1>} {}
