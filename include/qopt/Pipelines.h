// What a program needs to use qopt's passes as its own.
// docs/guides/embedding.md describes it.

#ifndef QOPT_PIPELINES_H
#define QOPT_PIPELINES_H

#include "qopt/Calibration.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/PassManager.h"

namespace qopt {

/// Adds the qopt dialect, the upstream dialects that it reads and generates,
/// and the interface models for TOSA and Linalg.
void registerDialects(mlir::DialectRegistry &registry);

/// Makes the passes and `--qopt-quantize` known to pass pipeline parsers. MLIR
/// keeps those names in a global table, so call it before starting threads.
/// Building a pipeline in C++ does not need it.
void registerPasses();

/// How far the pipeline may go when its check finds the result poor.
enum class Repair {
  /// It only warns.
  None,
  /// It keeps no convolution or matmul in float.
  IntegersOnly,
  Full,
};

/// What the check found, after any repair.
struct QuantizeReport {
  struct Output {
    std::string name;
    /// In decibels: as it is, and against what varies in its worst part.
    double sqnr = 0;
    double varyingSqnr = 0;
  };
  /// The float outputs; none if there was no data.
  std::vector<Output> outputs;
  /// The lines that `qopt quantize` prints about the check and the repair.
  std::string summary;
  /// The text of a recipe that gives the same model from the same data.
  std::string recipe;
};

struct QuantizeOptions {
  AnnotatePassOptions annotate;
  CalibratePassOptions calibrate;
  /// In place of `calibrate.data`.
  std::optional<Samples> samples;
  /// Leaves out `--qopt-prepare`, so the result has the model's own ops between
  /// qopt's quantize and dequantize. Nothing is folded, and the refinements
  /// that change weights pass those ops by.
  bool keepsOps = false;
  Repair repair = Repair::Full;
  std::function<void(const QuantizeReport &)> onReport;
  /// A budget, which needs `calibrate.data`: the least SQNR in decibels, or the
  /// most points of accuracy to lose on the classes in the file `labels`.
  std::optional<double> minSqnr;
  std::optional<double> maxDrop;
  std::string labels;
  /// "int8" or "int4" for block-wise weights.
  std::string weights;
  /// Pairs of ports that are state, each as "OUTPUT=INPUT".
  std::vector<std::string> carry;
};

/// From a float model to a Q/DQ model: prepare, annotate, insert observers,
/// calibrate and convert; then, with data, check the result and repair it.
void buildQuantizePipeline(mlir::OpPassManager &passes,
                           const QuantizeOptions &options);

} // namespace qopt

#endif // QOPT_PIPELINES_H
