// What `qopt explain` and `qopt compare` say. docs/guides/accuracy.md describes
// it.

#ifndef QOPT_REPORTS_H
#define QOPT_REPORTS_H

#include "qopt/Execution.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

struct Report {
  std::string text;
  std::string json;
  /// A page that needs no other file; empty unless it was asked for.
  std::string html;
};

/// Says what became of each op of a Q/DQ or observed model, and why.
mlir::FailureOr<Report> explainModel(mlir::ModuleOp module);

struct CompareOptions {
  /// Only its data and its options for photos are read.
  CalibratePassOptions samples;
  /// A file with the class of each sample, or empty.
  std::string labels;
  ExecutableOptions engine;
  /// Pairs of ports that are state, each as "OUTPUT=INPUT".
  std::vector<std::string> carry;
  /// Unless it is empty, the report has a page with this title.
  std::string pageTitle;
};

/// Measures what `quantized` lost, and traces that to its layers.
mlir::FailureOr<Report> compareModels(mlir::ModuleOp floatModel,
                                      mlir::ModuleOp quantized,
                                      const CompareOptions &options);

} // namespace qopt

#endif // QOPT_REPORTS_H
