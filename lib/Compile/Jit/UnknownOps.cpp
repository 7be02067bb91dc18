// Calibration and the check go as far as they can in a model that cannot run
// whole.

#include "Compile/Jit/ForeignOps.h"
#include "Compile/Legalize/Legalize.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace qopt {

/// The first op that nothing can run, in `op` or that itself; or null.
static Operation *findUnknown(Operation *op) {
  auto control = dyn_cast<ControlFlowOpInterface>(op);
  if (!control)
    return codegen::isForeign(op) && !canEvaluate(op) ? op : nullptr;
  for (Block &graph : getGraphs(control))
    for (Operation &inner : graph)
      if (Operation *unknown = findUnknown(&inner))
        return unknown;
  return nullptr;
}

static void replaceOutput(func::FuncOp function, OpOperand &output,
                          Value value) {
  OpBuilder builder(output.getOwner());
  output.set(value ? value
                   : GraphBuilder(builder, function.getLoc()).scalar(0));
  function.setType(builder.getFunctionType(
      function.getArgumentTypes(), output.getOwner()->getOperandTypes()));
  function.removeResultAttr(output.getOperandNumber(), attr::half);
}

/// Erases the unused ops without a kernel too, whatever their effects.
static void eraseUnused(func::FuncOp function,
                        const DenseSet<Operation *> &cut = {}) {
  SmallVector<Operation *> ops = collectOps(function.front());
  for (Operation *op : llvm::reverse(ops))
    if (op->use_empty() &&
        (cut.contains(op) || codegen::isForeign(op) || isOpTriviallyDead(op)))
      op->erase();
}

std::optional<std::string> cutAtUnknownOps(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() ||
      llvm::none_of(function.front(),
                    [](Operation &op) { return findUnknown(&op); }))
    return std::nullopt;
  eraseUnused(function);
  ConstantValues constants(function);
  std::optional<std::string> first;
  DenseSet<Operation *> cut;
  // For each value that cannot be computed, the last floats that can.
  DenseMap<Value, Value> lastKnown;
  for (Operation &op : function.front().without_terminator()) {
    SetVector<Value> reads(op.operand_begin(), op.operand_end());
    getUsedValuesDefinedAbove(op.getRegions(), reads);
    const auto *lost = llvm::find_if(
        reads, [&](Value read) { return lastKnown.contains(read); });
    Operation *unknown = findUnknown(&op);
    if (lost == reads.end() && !unknown)
      continue;
    if (!first)
      first = codegen::describeForeign(unknown);
    const auto *floats = llvm::find_if(reads, [&](Value read) {
      return isFloatTensor(read) && !constants.contains(read);
    });
    Value known = lost != reads.end()     ? lastKnown[*lost]
                  : floats != reads.end() ? *floats
                                          : Value();
    for (Value result : op.getResults())
      lastKnown[result] = known;
    cut.insert(&op);
  }
  for (OpOperand &output : function.front().back().getOpOperands())
    if (auto entry = lastKnown.find(output.get()); entry != lastKnown.end()) {
      replaceOutput(function, output, entry->second);
      function.setResultAttr(
          output.getOperandNumber(), attr::name,
          StringAttr::get(function.getContext(), "the last known values"));
    }
  eraseUnused(function, cut);
  return first;
}

void keepOnlyObserved(func::FuncOp function) {
  if (!function.getBody().hasOneBlock() ||
      llvm::none_of(collectOps(function.front()), codegen::isForeign))
    return;
  for (OpOperand &output : function.front().back().getOpOperands())
    replaceOutput(function, output, {});
  eraseUnused(function);
}

} // namespace qopt
