// The back end as one pipeline, which lit tests, the JIT and libraries all run.

#ifndef QOPT_COMPILE_PIPELINE_PASSES_H
#define QOPT_COMPILE_PIPELINE_PASSES_H

#include "Compile/Pack/Pack.h"

#include "mlir/Pass/PassManager.h"

namespace qopt::codegen {

/// What a caller knows that the IR does not.
struct BackEndOptions {
  /// Stands in for the row that the module records.
  const Target *target = nullptr;
  WeightCache *cache = nullptr;
};

/// From a fused module to launches of kernels in the LLVM dialect.
void buildBackEnd(mlir::OpPassManager &passes,
                  const BackEndOptions &options = {});

} // namespace qopt::codegen

#endif // QOPT_COMPILE_PIPELINE_PASSES_H
