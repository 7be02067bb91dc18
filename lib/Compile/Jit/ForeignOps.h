// Ops that have no kernel. The JIT runs them through the caller's evaluator, or
// through upstream's lowering.

#ifndef QOPT_COMPILE_JIT_FOREIGNOPS_H
#define QOPT_COMPILE_JIT_FOREIGNOPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// Whether the JIT has a way to run this op, which has no kernel.
bool canEvaluate(mlir::Operation *op);

/// Its evaluators are set for as long as this lives.
class ForeignOps {
public:
  ForeignOps() = default;
  ForeignOps(const ForeignOps &) = delete;
  ForeignOps &operator=(const ForeignOps &) = delete;
  ~ForeignOps();

  /// Puts `qopt.external` in the place of each op that it can evaluate.
  mlir::LogicalResult takeFrom(mlir::func::FuncOp function);

private:
  void take(mlir::OpResult result);

  /// Each is named after its evaluator.
  std::vector<mlir::OwningOpRef<mlir::func::FuncOp>> outlined;
};

/// Removes from a prepared function the ops that nothing can run, and all that
/// depends on them. Such an output is replaced with the last floats before
/// them. Describes the first such op, or gives nothing if there was none.
std::optional<std::string> cutAtUnknownOps(mlir::func::FuncOp function);

/// Makes the outputs constants if the function has ops without a kernel, so
/// that only those run which its observers need.
void keepOnlyObserved(mlir::func::FuncOp function);

} // namespace qopt

#endif // QOPT_COMPILE_JIT_FOREIGNOPS_H
