#include "IR/Analysis/Dataflow.h"

#include "qopt/Dialect/Qopt.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace qopt {

std::optional<Role> getRole(Operation *op) {
  auto quantizable = dyn_cast_or_null<QuantizableOpInterface>(op);
  if (!quantizable || op->getNumResults() != 1 ||
      !isa<RankedTensorType>(op->getResult(0).getType()))
    return std::nullopt;
  auto fusable = dyn_cast<TailOpInterface>(op);
  if (fusable && !fusable.getTail().empty())
    return std::nullopt;
  return quantizable.getQuantRole();
}

SmallVector<OpOperand *> getDataOperands(Operation *op) {
  return llvm::map_to_vector(
      cast<QuantizableOpInterface>(op).getDataOperands(),
      [&](unsigned number) { return &op->getOpOperand(number); });
}

ConstantValues::ConstantValues(Operation *root) {
  root->walk([&](Operation *op) { visit(op); });
}

ConstantValues::ConstantValues(Block &graph) {
  graph.walk([&](Operation *op) { visit(op); });
}

void ConstantValues::visit(Operation *op) {
  SetVector<Value> reads(op->operand_begin(), op->operand_end());
  if (!op->hasTrait<OpTrait::IsIsolatedFromAbove>())
    getUsedValuesDefinedAbove(op->getRegions(), reads);
  if (!isa<ControlFlowOpInterface>(op) &&
      llvm::all_of(reads, [&](Value read) { return contains(read); }) &&
      isMemoryEffectFree(op))
    values.insert_range(op->getResults());
}

SmallVector<Block *> collectQuantizableBlocks(Operation *function) {
  SetVector<Block *> blocks;
  for (Block &block : function->getRegion(0))
    blocks.insert(&block);
  function->walk([&](Operation *op) {
    if (getRole(op) || isa<ReturnOp>(op))
      blocks.insert(op->getBlock());
  });
  return llvm::to_vector(blocks);
}

SmallVector<Operation *> getCanonicalOrder(Block &block) {
  SmallVector<Operation *> order;
  DenseSet<Operation *> seen;
  // A depth-first walk over operands, from the terminator and then from any op
  // that does not reach it.
  SmallVector<std::pair<Operation *, unsigned>> stack;
  for (Operation &root : llvm::reverse(block)) {
    if (seen.insert(&root).second)
      stack.emplace_back(&root, 0);
    while (!stack.empty()) {
      auto &[op, next] = stack.back();
      if (next == op->getNumOperands()) {
        order.push_back(stack.pop_back_val().first);
        continue;
      }
      Operation *producer = op->getOperand(next++).getDefiningOp();
      if (producer && producer->getBlock() == &block &&
          seen.insert(producer).second)
        stack.emplace_back(producer, 0);
    }
  }
  return order;
}

} // namespace qopt
