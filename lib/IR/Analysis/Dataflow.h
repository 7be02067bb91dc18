// Small facts about a graph that hold for ops of any dialect.

#ifndef QOPT_IR_ANALYSIS_DATAFLOW_H
#define QOPT_IR_ANALYSIS_DATAFLOW_H

#include "qopt/Interfaces/Quantizable.h"

namespace qopt {

/// The op's role, if it has the interface and is not yet fused.
std::optional<Role> getRole(mlir::Operation *op);

/// The data operands of an op that has a role.
llvm::SmallVector<mlir::OpOperand *> getDataOperands(mlir::Operation *op);

template <typename... Ops>
bool containsOp(mlir::Operation *root) {
  auto stopAtOne = [](mlir::Operation *op) {
    return llvm::isa<Ops...>(op) ? mlir::WalkResult::interrupt()
                                 : mlir::WalkResult::advance();
  };
  return root->walk(stopAtOne).wasInterrupted();
}

/// The values that are computed from constants alone.
class ConstantValues {
public:
  explicit ConstantValues(mlir::Operation *root);
  explicit ConstantValues(mlir::Block &graph);
  bool contains(mlir::Value value) const { return values.contains(value); }

private:
  void visit(mlir::Operation *op);

  llvm::DenseSet<mlir::Value> values;
};

/// The function's blocks, and those of any dialect's regions that hold an op
/// with a role.
llvm::SmallVector<mlir::Block *>
collectQuantizableBlocks(mlir::Operation *function);

/// The block's ops with producers first, in an order that depends only on the
/// edges of the graph and not on how it happens to be written down.
llvm::SmallVector<mlir::Operation *> getCanonicalOrder(mlir::Block &block);

} // namespace qopt

#endif // QOPT_IR_ANALYSIS_DATAFLOW_H
