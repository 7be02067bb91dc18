// How a library runs passes, so that its user can watch them.

#ifndef QOPT_IR_REWRITE_RUNPASSES_H
#define QOPT_IR_REWRITE_RUNPASSES_H

#include "mlir/IR/Action.h"
#include "mlir/Pass/PassManager.h"

namespace qopt {

/// Wraps a run of `passes`. An action handler of the context may instrument
/// them first.
class PipelineAction : public mlir::tracing::ActionImpl<PipelineAction> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PipelineAction)
  static constexpr llvm::StringLiteral tag = "qopt-pipeline";

  PipelineAction(llvm::ArrayRef<mlir::IRUnit> units, mlir::PassManager &passes)
      : ActionImpl(units), passes(passes) {}

  mlir::PassManager &passes;
};

inline mlir::LogicalResult runPasses(mlir::PassManager &passes,
                                     mlir::Operation *op) {
  mlir::LogicalResult result = mlir::failure();
  op->getContext()->executeAction<PipelineAction>(
      [&] { result = passes.run(op); }, {op}, passes);
  return result;
}

} // namespace qopt

#endif // QOPT_IR_REWRITE_RUNPASSES_H
