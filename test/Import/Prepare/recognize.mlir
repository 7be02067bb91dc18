// RUN: qopt %s --qopt-prepare | FileCheck %s

!rows = tensor<3x4xf32>
!column = tensor<3x1xf32>

// CHECK-LABEL: @sum_over_its_count_is_a_mean
// CHECK-NEXT: %[[Y:.*]] = qopt.reduce mean
// CHECK-NEXT: return %[[Y]]
func.func @sum_over_its_count_is_a_mean(%x: !rows) -> !column {
  %factor = qopt.constant dense<0.25> : tensor<f32>
  %0 = qopt.reduce sum %x over [1] : (!rows) -> !column
  %1 = qopt.elementwise mul %factor, %0 : (tensor<f32>, !column) -> !column
  return %1 : !column
}

// CHECK-LABEL: @sum_over_another_number_is_not
// CHECK: qopt.reduce sum
// CHECK-NEXT: qopt.elementwise mul
func.func @sum_over_another_number_is_not(%x: !rows) -> !column {
  %factor = qopt.constant dense<0.2> : tensor<f32>
  %0 = qopt.reduce sum %x over [1] : (!rows) -> !column
  %1 = qopt.elementwise mul %factor, %0 : (tensor<f32>, !column) -> !column
  return %1 : !column
}

// CHECK-LABEL: @softmax
// CHECK-SAME: (%[[X:[^:]*]]:
// CHECK-NEXT: %[[Y:.*]] = qopt.softmax %[[X]]
// CHECK-NEXT: return %[[Y]]
func.func @softmax(%x: !rows) -> !rows {
  %max = qopt.reduce max %x over [1] : (!rows) -> !column
  %shifted = qopt.elementwise sub %x, %max : (!rows, !column) -> !rows
  %powers = qopt.elementwise exp %shifted : (!rows) -> !rows
  %sum = qopt.reduce sum %powers over [1] : (!rows) -> !column
  %y = qopt.elementwise div %powers, %sum : (!rows, !column) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @sum_of_other_values_is_no_softmax
// CHECK-SAME: (%[[X:[^:]*]]:
// CHECK-NOT: qopt.softmax
// CHECK: qopt.elementwise div
func.func @sum_of_other_values_is_no_softmax(%x: !rows) -> !rows {
  %max = qopt.reduce max %x over [1] : (!rows) -> !column
  %shifted = qopt.elementwise sub %x, %max : (!rows, !column) -> !rows
  %powers = qopt.elementwise exp %shifted : (!rows) -> !rows
  %sum = qopt.reduce sum %x over [1] : (!rows) -> !column
  %y = qopt.elementwise div %powers, %sum : (!rows, !column) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @layer_norm
// CHECK-SAME: (%[[X:[^:]*]]:
// CHECK-NEXT: %[[Y:.*]] = qopt.layer_norm %[[X]] {epsilon = 1.250000e-01 : f32
// CHECK-NEXT: return %[[Y]]
func.func @layer_norm(%x: !rows) -> !rows {
  %one = qopt.constant dense<1.0> : tensor<f32>
  %epsilon = qopt.constant dense<0.125> : tensor<f32>
  %mean = qopt.reduce mean %x over [1] : (!rows) -> !column
  %centered = qopt.elementwise sub %x, %mean : (!rows, !column) -> !rows
  %squares = qopt.elementwise mul %centered, %centered : (!rows, !rows) -> !rows
  %variance = qopt.reduce mean %squares over [1] : (!rows) -> !column
  %guarded = qopt.elementwise add %variance, %epsilon : (!column, tensor<f32>) -> !column
  %deviation = qopt.elementwise sqrt %guarded : (!column) -> !column
  %inverse = qopt.elementwise div %one, %deviation : (tensor<f32>, !column) -> !column
  %y = qopt.elementwise mul %inverse, %centered : (!column, !rows) -> !rows
  return %y : !rows
}

// CHECK-LABEL: @uncentered_variance_is_no_layer_norm
// CHECK-SAME: (%[[X:[^:]*]]:
// CHECK-NOT: qopt.layer_norm
// CHECK: qopt.elementwise sqrt
func.func @uncentered_variance_is_no_layer_norm(%x: !rows) -> !rows {
  %one = qopt.constant dense<1.0> : tensor<f32>
  %epsilon = qopt.constant dense<0.125> : tensor<f32>
  %mean = qopt.reduce mean %x over [1] : (!rows) -> !column
  %centered = qopt.elementwise sub %x, %mean : (!rows, !column) -> !rows
  %squares = qopt.elementwise mul %x, %x : (!rows, !rows) -> !rows
  %variance = qopt.reduce mean %squares over [1] : (!rows) -> !column
  %guarded = qopt.elementwise add %variance, %epsilon : (!column, tensor<f32>) -> !column
  %deviation = qopt.elementwise sqrt %guarded : (!column) -> !column
  %inverse = qopt.elementwise div %one, %deviation : (tensor<f32>, !column) -> !column
  %y = qopt.elementwise mul %inverse, %centered : (!column, !rows) -> !rows
  return %y : !rows
}
