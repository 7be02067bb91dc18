// Finds a cheap plan with which a model meets a budget for its accuracy, on
// runs that the search did not see too. docs/guides/repair.md gives the method.

#ifndef QOPT_REPAIR_BUDGET_H
#define QOPT_REPAIR_BUDGET_H

#include "Inspect/Compare/Measure.h"
#include "Repair/Requantizer.h"

namespace qopt {

struct Budget {
  enum class Kind { MinSqnr, MaxDrop };
  Kind kind = Kind::MinSqnr;
  /// In decibels, or in points of accuracy.
  double limit = 0;
  EvaluationOptions evaluation;
};

struct BudgetResult {
  RepairPlan plan;
  /// What was chosen and measured, in lines for the user.
  std::string summary;
};

/// Adds to `start`, if `searches`. Fails, saying how near it came, if only a
/// model with no integer convolution or matmul could meet the budget.
mlir::FailureOr<BudgetResult> meetBudget(Requantizer &requantizer,
                                         const RepairPlan &start,
                                         const Budget &budget, bool searches);

} // namespace qopt

#endif // QOPT_REPAIR_BUDGET_H
