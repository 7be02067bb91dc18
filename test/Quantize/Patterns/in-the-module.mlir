// Patterns in `qopt.patterns`, where `addFusionPattern` stores them.

// RUN: qopt %s --split-input-file --verify-diagnostics --qopt-annotate --qopt-insert-observers | FileCheck %s

!t = tensor<8x8xf32>

module attributes {qopt.patterns = {siren = ["linear", "bias?", "sin"]}} {
  // CHECK-LABEL: func @matches
  // CHECK:       %[[PRODUCT:.*]] = qopt.matmul
  // CHECK-NEXT:  %[[SIN:.*]] = qopt.elementwise sin %[[PRODUCT]] :
  // CHECK-NEXT:  qopt.observe %[[SIN]]
  func.func @matches(%x: !t) -> !t {
    %0 = qopt.matmul %x, %x : (!t, !t) -> !t
    %1 = qopt.elementwise sin %0 : (!t) -> !t
    return %1 : !t
  }

  // CHECK-LABEL: func @another_function
  // CHECK:       %[[PRODUCT:.*]] = qopt.matmul
  // CHECK-NEXT:  %[[SEEN:.*]] = qopt.observe %[[PRODUCT]]
  // CHECK-NEXT:  qopt.elementwise cos %[[SEEN]] {qopt.float
  func.func @another_function(%x: !t) -> !t {
    %0 = qopt.matmul %x, %x : (!t, !t) -> !t
    %1 = qopt.elementwise cos %0 : (!t) -> !t
    return %1 : !t
  }

  // CHECK-LABEL: func @an_add_of_a_tensor_is_no_bias
  // CHECK:       %[[SUM:.*]] = qopt.elementwise add
  // CHECK-NEXT:  %[[SEEN:.*]] = qopt.observe %[[SUM]]
  // CHECK-NEXT:  qopt.elementwise sin %[[SEEN]] {qopt.float
  func.func @an_add_of_a_tensor_is_no_bias(%x: !t) -> !t {
    %0 = qopt.matmul %x, %x : (!t, !t) -> !t
    %1 = qopt.elementwise add %0, %x : (!t, !t) -> !t
    %2 = qopt.elementwise sin %1 : (!t) -> !t
    return %2 : !t
  }
}

// -----

// expected-error @below {{the first step of the pattern 'bad' cannot be optional}}
module attributes {qopt.patterns = {bad = ["conv?"]}} {}
