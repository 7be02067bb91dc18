// RUN: qopt %s --qopt-insert-fake-quant --verify-roundtrip | FileCheck %s
// RUN: qopt %s --qopt-insert-fake-quant=learnable | FileCheck %s --check-prefix=LEARN

qopt.observer @a #qopt.spec<u8>
qopt.observer @b #qopt.fixed<u8, scale = 0.5, zero_point = 0>
qopt.observer @c #qopt.derived<i32, from = [operand 0]> from [@a]
qopt.observer @d #qopt.spec<u8, method = mse> range [0.0] to [1.0]

// CHECK-LABEL: func.func @main
// CHECK: qopt.fake_quant %arg0, @a {why = "a reason"}
// CHECK: qopt.transpose
// CHECK-NEXT: qopt.observe %{{.*}}, @a
// CHECK-NEXT: qopt.fake_quant %{{.*}}, @b
// CHECK-NEXT: qopt.elementwise exp
// CHECK-NEXT: qopt.fake_quant %{{.*}}, @b
// CHECK-NEXT: qopt.observe %{{.*}}, @c
// CHECK-NEXT: qopt.fake_quant learnable %{{.*}}, @d

// LEARN: qopt.fake_quant learnable %arg0, @a {scaled_gradient,
// LEARN-NOT: learnable {{.*}}@b
!t = tensor<2x2xf32>
func.func @main(%x: !t) -> !t {
  %0 = qopt.observe %x, @a {why = "a reason"} : !t
  %1 = qopt.transpose %0 [1, 0] : !t to !t
  %2 = qopt.observe %1, @a : !t
  %3 = qopt.observe %2, @b : !t
  %4 = qopt.elementwise exp %3 : (!t) -> !t
  %5 = qopt.observe %4, @b : !t
  %6 = qopt.observe %5, @c : !t
  %7 = qopt.observe %6, @d : !t
  return %7 : !t
}
