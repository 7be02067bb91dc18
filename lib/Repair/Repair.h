// Quantizes a model, checks the result against the float model, and repairs it.
// docs/guides/repair.md describes the three.

#ifndef QOPT_REPAIR_REPAIR_H
#define QOPT_REPAIR_REPAIR_H

#include "Repair/Budget.h"
#include "Repair/Check.h"

namespace qopt {

struct RepairOptions {
  AnnotatePassOptions annotate;
  CalibratePassOptions calibrate;
  /// In place of `calibrate.data`.
  const Samples *samples = nullptr;
  bool repairs = true;
  /// Whether repair may keep a convolution or a matmul in float.
  bool allowsFloat = true;
  /// In place of the floor.
  std::optional<Budget> budget;
  /// Leaves the observers in the model, for training.
  bool keepsObservers = false;
  /// "int8" or "int4" for block-wise weights, or empty.
  std::string weights;
  /// As `--carry` has them.
  std::vector<std::string> carry;
};

struct Outcome {
  /// None if there was no data.
  std::optional<Verdict> verdict;
  /// The lowest SQNR of either kind, before the repair.
  double sqnrBefore = 0;
  /// What the repair added to the recipe.
  std::vector<Rule> changes;
  /// Whole lines of text.
  std::string note, budgetSummary;
  /// As the options have it.
  std::string weights;
};

/// Takes a prepared float model to a Q/DQ model, and warns if that is poor.
/// Every rank must make this call, and each ends with the same model.
mlir::FailureOr<Outcome> quantizeAndRepair(mlir::ModuleOp module,
                                           const RepairOptions &options,
                                           Communicator &ranks);

} // namespace qopt

#endif // QOPT_REPAIR_REPAIR_H
