// Each pass on statistics that are written by hand.
// RUN: qopt %s --split-input-file --qopt-unround-scores | FileCheck %s --check-prefix=SCORES
// RUN: qopt %s --split-input-file --qopt-scale-channels | FileCheck %s --check-prefix=SCALE
// RUN: qopt %s --split-input-file --qopt-equalize | FileCheck %s --check-prefix=EQUAL
// RUN: qopt %s --split-input-file --qopt-smooth | FileCheck %s --check-prefix=SMOOTH
// RUN: qopt %s --split-input-file --qopt-correct-bias | FileCheck %s --check-prefix=BIAS
// RUN: qopt %s --split-input-file --qopt-round-weights | FileCheck %s --check-prefix=ROUND

// The codes are whole numbers, so both 0.4s round to 0, and the output loses
// 0.4 * 1 + 0.4 * 2 on average. The two inputs move together, so one of those
// weights can round up for the other.

// BIAS-LABEL: func @one_layer
// BIAS: %[[B:.*]] = qopt.constant dense<1.2{{0*[0-9]?}}{{(e\+00)?}}> : tensor<1xf32>
// BIAS: qopt.matmul %{{.*}}, %{{.*}}, %[[B]]
// ROUND-LABEL: func @one_layer
// ROUND: dense<{{\[}}[1.000000e+00], [0.000000e+00], [1.270000e+02]]>
// SCORES-NOT: qopt.observer @y
// SCORES-LABEL: func @one_layer
// SCORES: %[[Y:.*]] = qopt.matmul
// SCORES-NEXT: return %[[Y]]
qopt.observer @x #qopt.spec<u8> range [0.0] to [4.0]
qopt.observer @w #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 1> range [0.0] to [127.0]
qopt.observer @y #qopt.spec<u8> range [0.0] to [4.0]
func.func @one_layer(%x: tensor<1x3xf32>) -> tensor<1x1xf32> {
  %w = qopt.constant dense<[[0.4], [0.4], [127.0]]> : tensor<3x1xf32>
  %0 = qopt.observe %w, @w : tensor<3x1xf32>
  %1 = qopt.observe %x, @x {qopt.seen = {count = 99, min = array<f32: 0.0, 0.0, 0.0>,
      max = array<f32: 4.0, 4.0, 0.0>, mean = array<f32: 1.0, 2.0, 0.0>}} : tensor<1x3xf32>
  %2 = qopt.matmul %1, %0 {qopt.seen = {moments = array<f32: 1.0, 2.0, 4.0, 0.0, 0.0, 0.0>}}
      : (tensor<1x3xf32>, tensor<3x1xf32>) -> tensor<1x1xf32>
  %3 = qopt.observe %2, @y : tensor<1x1xf32>
  return %3 : tensor<1x1xf32>
}

// -----

// The second channel could grow 32 times. It keeps a margin of 2, and takes
// 16^(3/4).

// SCALE-LABEL: func @depthwise
// SCALE: dense<{{\[+}}1.000000e+00]], {{\[+}}8.000000e+00]]]>
// SCALE: dense<{{\[+}}1.000000e+00]], {{\[+}}1.250000e-01]]]>
// SCALE: max = array<f32: 1.600000e+01, 8.000000e+00>
// EQUAL-LABEL: func @depthwise
// EQUAL-COUNT-2: dense<1.000000e+00>
// SCORES-LABEL: func @depthwise
// SCORES: %[[Y:.*]] = qopt.observe %{{.*}}, @y
// SCORES-NEXT: return %[[Y]]
!w = tensor<2x1x1xf32>
!t = tensor<1x8x2xf32>
qopt.observer @a #qopt.spec<i8, scheme = symmetric, axis = 0> range [1.0, 1.0] to [1.0, 1.0]
qopt.observer @b #qopt.spec<i8, scheme = symmetric, axis = 0> range [1.0, 1.0] to [1.0, 1.0]
qopt.observer @h #qopt.spec<u8> range [0.0] to [32.0]
qopt.observer @y #qopt.spec<u8> range [0.0] to [16.0]
func.func @depthwise(%x: tensor<1x8x1xf32>) -> !t {
  %a = qopt.constant dense<1.0> : !w
  %b = qopt.constant dense<1.0> : !w
  %0 = qopt.observe %a, @a : !w
  %1 = qopt.observe %b, @b : !w
  %2 = qopt.conv %x, %0 {strides = array<i64: 1>, dilations = array<i64: 1>,
      padding = array<i64: 0, 0>} : (tensor<1x8x1xf32>, !w) -> !t
  %3 = qopt.elementwise relu %2 : (!t) -> !t
  %4 = qopt.observe %3, @h {qopt.seen = {count = 99, min = array<f32: 0.0, 0.0>,
      max = array<f32: 16.0, 1.0>, mean = array<f32: 0.0, 0.0>}} : !t
  %5 = qopt.conv %4, %1 {strides = array<i64: 1>, dilations = array<i64: 1>,
      padding = array<i64: 0, 0>, groups = 2} : (!t, !w) -> !t
  %6 = qopt.observe %5, @y : !t
  return %6 : !t
}

// -----

!w = tensor<2x2xf32>
!t = tensor<1x2xf32>
#seen = {count = 99, min = array<f32: 0.0, 0.0>, max = array<f32: 16.0, 1.0>, mean = array<f32: 0.0, 0.0>}
#weight = #qopt.spec<i8, scheme = symmetric, axis = 1>
qopt.observer @a #qopt.spec<i8, scheme = symmetric, axis = 0> range [1.0, 1.0] to [1.0, 1.0]
qopt.observer @b #weight range [1.0, 1.0] to [1.0, 1.0]
qopt.observer @c #qopt.spec<i8, scheme = symmetric, axis = 0> range [1.0, 1.0] to [1.0, 1.0]
qopt.observer @d #weight range [1.0, 1.0] to [1.0, 1.0]
qopt.observer @e #weight range [1.0, 1.0] to [1.0, 1.0]
qopt.observer @f #weight range [1.0, 1.0] to [1.0, 1.0]
qopt.observer @static #qopt.spec<u8> range [0.0] to [32.0]
qopt.observer @rows #qopt.dynamic<u8, axes = [1]>

!d = tensor<2x1x1xf32>
!p = tensor<1x1x2xf32>

// EQUAL-LABEL: func @after_depthwise
// EQUAL: dense<{{\[+}}1.000000e+00]], {{\[+}}4.000000e+00]]]>
// EQUAL: dense<{{\[}}[1.000000e+00, 1.000000e+00], [2.500000e-01, 2.500000e-01]]>
func.func @after_depthwise(%x: !p) -> !p {
  %a = qopt.constant dense<1.0> : !d
  %b = qopt.constant dense<1.0> : !w
  %0 = qopt.observe %a, @a : !d
  %1 = qopt.observe %b, @b : !w
  %2 = qopt.conv %x, %0 {strides = array<i64: 1>, dilations = array<i64: 1>,
      padding = array<i64: 0, 0>, groups = 2} : (!p, !d) -> !p
  %3 = qopt.observe %2, @static {qopt.seen = #seen} : !p
  %4 = qopt.matmul %3, %1 : (!p, !w) -> !p
  return %4 : !p
}

// EQUAL-LABEL: func @also_an_output
// EQUAL: max = array<f32: 1.600000e+01, 1.000000e+00>
func.func @also_an_output(%x: !p) -> (!p, !p) {
  %a = qopt.constant dense<1.0> : !d
  %b = qopt.constant dense<1.0> : !w
  %0 = qopt.observe %a, @c : !d
  %1 = qopt.observe %b, @d : !w
  %2 = qopt.conv %x, %0 {strides = array<i64: 1>, dilations = array<i64: 1>,
      padding = array<i64: 0, 0>, groups = 2} : (!p, !d) -> !p
  %3 = qopt.observe %2, @static {qopt.seen = #seen} : !p
  %4 = qopt.matmul %3, %1 : (!p, !w) -> !p
  return %3, %4 : !p, !p
}

// SMOOTH-LABEL: func @folded
// SMOOTH: dense<[2.000000e+00, 8.000000e+00]>
// SMOOTH: elementwise mul
// SMOOTH-NEXT: qopt.observe
func.func @folded(%x: !t) -> !t {
  %scale = qopt.constant dense<2.0> : tensor<2xf32>
  %w = qopt.constant dense<1.0> : !w
  %0 = qopt.observe %w, @e : !w
  %1 = qopt.elementwise mul %x, %scale : (!t, tensor<2xf32>) -> !t
  %2 = qopt.observe %1, @rows {qopt.seen = #seen} : !t
  %3 = qopt.matmul %2, %0 : (!t, !w) -> !t
  return %3 : !t
}

// SMOOTH-LABEL: func @residual
// SMOOTH: %[[GAINS:.*]] = qopt.constant dense<[1.000000e+00, 4.000000e+00]>
// SMOOTH: qopt.elementwise mul %arg0, %[[GAINS]] {{.*}}"fc/smooth"
// SMOOTH: qopt.elementwise add %{{.*}}, %arg0
func.func @residual(%x: !t) -> !t {
  %w = qopt.constant dense<1.0> : !w
  %0 = qopt.observe %w, @f : !w
  %1 = qopt.observe %x, @rows {qopt.seen = #seen} : !t
  %2 = qopt.matmul %1, %0 : (!t, !w) -> !t loc("fc")
  %3 = qopt.elementwise add %2, %x : (!t, !t) -> !t
  return %3 : !t
}
