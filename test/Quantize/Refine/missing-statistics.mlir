// RUN: rm -rf %t && split-file %s %t
// RUN: %python -c "import numpy; numpy.save('%t/x.npy', numpy.float32([[1, 2], [3, 5]]))"
// DEFINE: %{observe} = qopt %t/float.mlir -o %t/out.mlir --qopt-prepare --qopt-annotate --qopt-insert-observers
// DEFINE: %{quiet} = FileCheck %s --check-prefix=QUIET --allow-empty
// DEFINE: %{warns} = FileCheck %s --implicit-check-not=warning: --check-prefix
// QUIET-NOT: has no statistics

// Calibration removes the statistics when it ends. Two passes need none.
// RUN: %{observe} --qopt-calibrate=data=%t/x.npy --qopt-unround-scores --qopt-choose-ranges \
// RUN:   --qopt-scale-channels --qopt-equalize --qopt-smooth --qopt-balance-channels \
// RUN:   --qopt-fit-weight-ranges --qopt-round-weights --qopt-correct-bias 2>&1 | %{warns}=ALL
// ALL: warning: --qopt-choose-ranges has no statistics
// ALL: warning: --qopt-scale-channels has no statistics
// ALL: warning: --qopt-equalize has no statistics
// ALL: warning: --qopt-smooth has no statistics
// ALL: warning: --qopt-balance-channels has no statistics
// ALL: warning: --qopt-round-weights has no statistics
// ALL: warning: --qopt-correct-bias has no statistics

// The default recipe gathers the channels' means, but no second moments.
// RUN: %{observe} --qopt-calibrate="data=%t/x.npy refine=false" \
// RUN:   --qopt-round-weights --qopt-correct-bias 2>&1 | %{warns}=MOMENTS
// MOMENTS: warning: --qopt-round-weights has no statistics, and does nothing; run it after
// MOMENTS-SAME: --qopt-calibrate="data=FILE refine=false", with 'round_weights' on in the recipe's 'refine'

// With no `mse` observer there is no range to choose.
// RUN: qopt %t/float.mlir -o %t/out.mlir --qopt-choose-ranges 2>&1 | %{quiet}

// The passes that calibration runs itself never warn.
// RUN: qopt %t/float.mlir -o %t/out.mlir --qopt-prepare --qopt-annotate=dynamic \
// RUN:   --qopt-insert-observers --qopt-calibrate 2>&1 | %{quiet}
// RUN: %{observe} --qopt-calibrate="data=%t/x.npy save-statistics=%t/saved.json" 2>&1 | %{quiet}
// RUN: qopt quantize %t/float.mlir -o %t/out.mlir --data %t/x.npy 2>&1 | %{quiet}
// RUN: qopt quantize %t/float.mlir -o %t/out.mlir --statistics %t/saved.json 2>&1 | %{quiet}
// RUN: qopt quantize %t/float.mlir -o %t/out.mlir --dynamic 2>&1 | %{quiet}

//--- float.mlir
func.func @main(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = qopt.constant dense<[[1.0, 0.3], [0.7, 2.0]]> : tensor<2x2xf32>
  %0 = qopt.matmul %x, %w : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  return %0 : tensor<1x2xf32>
}
