#include "Repair/Candidates.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Ports.h"
#include "IR/Dialect/Types.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace qopt {

static bool readsAny(Operation &op, const DenseSet<Value> &values) {
  return llvm::any_of(op.getOperands(),
                      [&](Value operand) { return values.contains(operand); });
}

/// A detector may choose from one slice of its scores for each class.
static Value skipSlices(Value value) {
  while (isa_and_present<SliceOp, GatherOp, ReshapeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

Candidates::Candidates(ModuleOp module) : context(module.getContext()) {
  if (!containsOp<SuppressOp>(module))
    return;
  FailureOr<func::FuncOp> function = findStraightEntry(module);
  if (failed(function))
    return;
  DenseSet<Value> fromLayers, fromChoice;
  SetVector<Value> candidates;
  for (Operation &op : function->front().without_terminator()) {
    bool isLayer = getRole(&op) == Role::Contraction;
    bool followsLayer = readsAny(op, fromLayers);
    if (readsAny(op, fromChoice) ||
        (followsLayer &&
         (isa<TopKOp, ReadSizeOp>(op) || containsOp<SuppressOp>(&op)))) {
      fromChoice.insert_range(op.getResults());
      for (Value operand : op.getOperands())
        if (isFloatTensor(operand) && fromLayers.contains(operand))
          candidates.insert(skipSlices(operand));
      if (isLayer && laterLayer.empty())
        laterLayer = describe(&op);
    } else if (isLayer || followsLayer) {
      for (Value result : op.getResults())
        if (isa<TensorType>(result.getType()))
          fromLayers.insert(result);
    }
  }
  if (candidates.empty())
    return;
  for (auto [number, output] :
       llvm::enumerate(function->front().back().getOperands()))
    if (fromChoice.contains(output))
      chosen.push_back(number);
  PortAppender ports(*function);
  for (Value value : candidates) {
    Operation *producer = value.getDefiningOp();
    ports.addOutput("candidates " + std::to_string(++added) + " from " +
                        (producer ? getSourceName(producer).str() : "an input"),
                    value);
  }
}

void Candidates::warnOfLaterLayers() const {
  if (added > 0 && !laterLayer.empty())
    emitWarning(UnknownLoc::get(context),
                "the check ends where the model "
                "chooses among its boxes, so it did not judge ")
        << laterLayer << " or the layers after it";
}

void Candidates::removeOutputs(ModuleOp module) const {
  if (added == 0)
    return;
  func::FuncOp function = *findEntry(module);
  size_t kept = function.getNumResults() - added;
  function.front().back().eraseOperands(kept, added);
  llvm::BitVector erased(kept + added);
  erased.set(kept, kept + added);
  std::ignore = function.eraseResults(erased);
}

} // namespace qopt
