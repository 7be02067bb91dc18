#include "Inspect/Compare/Expose.h"

#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"

using namespace mlir;

namespace qopt {

/// Has `value` returned by its own graph, and an empty tensor by any other.
static void returnAlso(ControlFlowOpInterface op, Value value) {
  Shape shape(getShape(value));
  bool needsReshape =
      shape.empty() ||
      (isa<LoopOp>(op) && llvm::is_contained(llvm::drop_begin(shape), anySize));
  std::ranges::replace(shape, anySize, 1);
  if (shape.empty())
    shape.push_back(1);
  for (Block &graph : getGraphs(op)) {
    auto builder = OpBuilder::atBlockTerminator(&graph);
    GraphBuilder built(builder, op.getLoc());
    bool isOwn = value.getParentBlock() == &graph;
    shape[0] = isOwn ? -1 : 0;
    Value returned = value;
    if (!isOwn)
      returned = built.constant(Tensor(*getStorage(value.getType()), shape),
                                getElementType(value));
    else if (needsReshape)
      returned = built.reshape(value, shape);
    graph.back().insertOperands(graph.back().getNumOperands(), returned);
  }
}

/// A copy of `op` that takes its place, with a result for all that it returns.
static Operation *addResults(ControlFlowOpInterface op) {
  SmallVector<Type> types(op->getResultTypes());
  while (types.size() < op->getRegion(0).front().back().getNumOperands())
    types.push_back(inferResultType(op, types.size()));
  OperationState state(op.getLoc(), op->getName(), op->getOperands(), types,
                       op->getAttrDictionary().getValue());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *wider = OpBuilder(op).create(state);
  op->replaceAllUsesWith(wider->getResults().take_front(op->getNumResults()));
  return wider;
}

void expose(Block &graph, MutableArrayRef<Value> values) {
  graph.walk([&](ControlFlowOpInterface op) {
    SmallVector<Value *> inside;
    for (Value &value : values)
      if (value.getParentBlock()->getParentOp() == op) {
        returnAlso(op, value);
        inside.push_back(&value);
      }
    if (inside.empty())
      return;
    Operation *wider = addResults(op);
    for (Value &value : values)
      if (value.getDefiningOp() == op)
        value = wider->getResult(cast<OpResult>(value).getResultNumber());
    for (auto [value, result] :
         llvm::zip_equal(inside, wider->getResults().take_back(inside.size())))
      *value = result;
    op->erase();
  });
}

} // namespace qopt
