// Finds the cheapest layers to keep in float so that a model meets a budget for
// its accuracy. docs/accuracy.md gives the method.

#ifndef QOPT_ACCURACY_BUDGET_H
#define QOPT_ACCURACY_BUDGET_H

#include "Accuracy/Measure.h"
#include "qopt/Transforms/Passes.h"

namespace qopt {

struct Budget {
  enum class Kind { MinSqnr, MaxDrop };
  Kind kind = Kind::MinSqnr;
  /// In decibels, or in points of accuracy.
  double limit = 0;
};

struct BudgetOptions {
  Budget budget;
  EvaluationOptions evaluation;
  AnnotatePassOptions annotate;
  CalibratePassOptions calibrate;
};

struct BudgetResult {
  mlir::OwningOpRef<mlir::ModuleOp> model;
  /// With the same data, it gives `model` again.
  std::string recipe;
  /// What was chosen and measured, in lines for the user.
  std::string summary;
};

/// Fails, saying how near it came, if only a model with no integer convolution
/// or matmul could meet the budget.
mlir::FailureOr<BudgetResult> quantizeWithin(mlir::ModuleOp floatModel,
                                             const BudgetOptions &options);

} // namespace qopt

#endif // QOPT_ACCURACY_BUDGET_H
