// How long work tells its caller where it is, since libraries do not print.

#ifndef QOPT_COMPILE_JIT_PROGRESS_H
#define QOPT_COMPILE_JIT_PROGRESS_H

#include "mlir/IR/Action.h"
#include "mlir/IR/MLIRContext.h"

namespace qopt {

/// Wraps one piece of work of many. Whoever wants to show progress registers an
/// action handler with the context.
class ProgressAction : public mlir::tracing::ActionImpl<ProgressAction> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ProgressAction)
  static constexpr llvm::StringLiteral tag = "qopt-progress";

  ProgressAction(llvm::ArrayRef<mlir::IRUnit> units, llvm::StringRef activity,
                 int64_t done, int64_t total)
      : ActionImpl(units), activity(activity), done(done), total(total) {}

  llvm::StringRef activity;
  int64_t done;
  int64_t total;
};

/// Calls `work` with 0, 1 and so on, each time as an action, until it
/// fails.
inline mlir::LogicalResult
runWithProgress(mlir::MLIRContext *context, llvm::StringRef activity,
                int64_t count,
                llvm::function_ref<mlir::LogicalResult(int64_t)> work) {
  mlir::LogicalResult result = mlir::success();
  for (int64_t number = 0; number < count && succeeded(result); ++number)
    context->executeAction<ProgressAction>([&] { result = work(number); }, {},
                                           activity, number, count);
  return result;
}

} // namespace qopt

#endif // QOPT_COMPILE_JIT_PROGRESS_H
