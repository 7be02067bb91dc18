// What a program needs to use qopt's passes as its own. docs/embedding.md
// describes it.

#ifndef QOPT_PIPELINES_H
#define QOPT_PIPELINES_H

#include "qopt/Calibration.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace qopt {

/// Adds the qopt dialect, the upstream dialects that it reads and generates,
/// and the interface models for TOSA.
void registerDialects(mlir::DialectRegistry &registry);

/// Makes the passes and `--qopt-quantize` known to pass pipeline parsers. MLIR
/// keeps those names in a global table, so call it before starting threads.
/// Building a pipeline in C++ does not need it.
void registerPasses();

struct QuantizeOptions {
  AnnotatePassOptions annotate;
  CalibratePassOptions calibrate;
  /// In place of `calibrate.data`.
  std::optional<Samples> samples;
  /// Leaves out `--qopt-prepare`, so the result has the model's own ops between
  /// qopt's quantize and dequantize. Nothing is folded, and the refinements
  /// that change weights pass those ops by.
  bool keepsOps = false;
};

/// From a float model to a Q/DQ model: prepare, annotate, insert observers,
/// calibrate and convert.
void buildQuantizePipeline(mlir::OpPassManager &passes,
                           const QuantizeOptions &options);

} // namespace qopt

#endif // QOPT_PIPELINES_H
