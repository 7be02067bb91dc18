// How long work tells its caller where it is, since libraries do not print.

#ifndef QOPT_EXECUTION_PROGRESS_H
#define QOPT_EXECUTION_PROGRESS_H

#include "mlir/IR/Action.h"

namespace qopt {

/// Wraps one step of many. Whoever wants to show progress registers an action
/// handler with the context.
class ProgressAction : public mlir::tracing::ActionImpl<ProgressAction> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ProgressAction)
  static constexpr llvm::StringLiteral tag = "qopt-progress";

  ProgressAction(llvm::ArrayRef<mlir::IRUnit> units, llvm::StringRef activity,
                 int64_t step, int64_t steps)
      : ActionImpl(units), activity(activity), step(step), steps(steps) {}

  llvm::StringRef activity;
  /// Counts from 0.
  int64_t step;
  int64_t steps;
};

} // namespace qopt

#endif // QOPT_EXECUTION_PROGRESS_H
