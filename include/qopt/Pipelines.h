// What a program needs to use qopt's passes as its own.

#ifndef QOPT_PIPELINES_H
#define QOPT_PIPELINES_H

#include "qopt/Transforms/Passes.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace qopt {

/// Adds the qopt dialect, the upstream dialects that it reads and generates,
/// and the interface models for TOSA.
void registerDialects(mlir::DialectRegistry &registry);

/// Makes the passes and `--qopt-quantize` known to pass pipeline parsers.
void registerPasses();

/// From a float model to a Q/DQ model: prepare, annotate, insert observers,
/// calibrate and convert.
void buildQuantizePipeline(mlir::OpPassManager &passes,
                           const AnnotatePassOptions &annotate,
                           const CalibratePassOptions &calibrate);

} // namespace qopt

#endif // QOPT_PIPELINES_H
