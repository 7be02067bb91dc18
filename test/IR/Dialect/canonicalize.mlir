// RUN: qopt %s --canonicalize --cse | FileCheck %s

!u8 = !quant.uniform<u8:f32, 0.5:3>

// CHECK-LABEL: @rounding_stays
// CHECK-NEXT: %[[Q:.*]] = qopt.quantize
// CHECK-NEXT: %[[Y:.*]] = qopt.dequantize %[[Q]]
// CHECK-NEXT: return %[[Y]]
func.func @rounding_stays(%x: tensor<2xf32>) -> tensor<2xf32> {
  %q = qopt.quantize %x : tensor<2xf32> to tensor<2x!u8>
  %y = qopt.dequantize %q : tensor<2x!u8> to tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @transposes_compose
// CHECK-SAME: (%[[X:.*]]: tensor
// CHECK-NEXT: %[[Y:.*]] = qopt.transpose %[[X]] [2, 1, 0]
// CHECK-NEXT: return %[[Y]]
func.func @transposes_compose(%x: tensor<2x3x4xf32>) -> tensor<4x3x2xf32> {
  %0 = qopt.transpose %x [1, 2, 0] : tensor<2x3x4xf32> to tensor<3x4x2xf32>
  %1 = qopt.transpose %0 [1, 0, 2] : tensor<3x4x2xf32> to tensor<4x3x2xf32>
  return %1 : tensor<4x3x2xf32>
}

// CHECK-LABEL: @idle_ops_vanish
// CHECK-SAME: (%[[X:.*]]: tensor
// CHECK-NEXT: return %[[X]]
func.func @idle_ops_vanish(%x: tensor<6xi8>) -> tensor<6xi8> {
  %0 = qopt.reshape %x to [2, 3] : tensor<6xi8> to tensor<2x3xi8>
  %1 = qopt.reshape %0 to [6] : tensor<2x3xi8> to tensor<6xi8>
  %2 = qopt.pad %1 [0, 0] : tensor<6xi8> to tensor<6xi8>
  %3 = qopt.broadcast %2 to [6] : tensor<6xi8> to tensor<6xi8>
  %4 = qopt.concat %3 axis 0 : (tensor<6xi8>) -> tensor<6xi8>
  %5 = qopt.bitcast %4 : tensor<6xi8> to tensor<6x!u8>
  %6 = qopt.bitcast %5 : tensor<6x!u8> to tensor<6xi8>
  return %6 : tensor<6xi8>
}

// CHECK-LABEL: @equal_symbolic_types_may_hide_a_change
// CHECK-NEXT: qopt.reshape
// CHECK-NEXT: qopt.pad
func.func @equal_symbolic_types_may_hide_a_change(%x: tensor<?x?xf32>, %n: index) -> tensor<?x?xf32> {
  %0 = qopt.reshape %x to [%n, -1] : tensor<?x?xf32> to tensor<?x?xf32>
  %1 = qopt.pad %0 [1, 0, 0, 0] : tensor<?x?xf32> to tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}
