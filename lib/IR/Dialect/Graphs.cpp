#include "IR/Dialect/Graphs.h"

#include "IR/Dialect/Types.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace qopt {

SmallVector<Block *> collectGraphs(Block &graph) {
  SmallVector<Block *> graphs = {&graph};
  for (size_t next = 0; next < graphs.size(); ++next)
    for (auto op : graphs[next]->getOps<ControlFlowOpInterface>())
      llvm::append_range(graphs, llvm::make_pointer_range(getGraphs(op)));
  return graphs;
}

SmallVector<Operation *> collectOps(Block &graph) {
  SmallVector<Operation *> ops;
  graph.walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    return isa<ControlFlowOpInterface>(op) ? WalkResult::advance()
                                           : WalkResult::skip();
  });
  return ops;
}

bool isScanned(ControlFlowOpInterface op, size_t input) {
  return input >= op.getCarried() && input - op.getCarried() < op.getScanned();
}

Type getArgumentType(ControlFlowOpInterface op, size_t input) {
  Value value = op.getInputs()[input];
  return isScanned(op, input)
             ? getTensorType(value).clone(getShape(value).drop_front())
             : value.getType();
}

RankedTensorType inferResultType(ControlFlowOpInterface op, size_t result) {
  SmallVector<Value, 2> sources;
  for (Block &graph : getGraphs(op))
    sources.push_back(graph.back().getOperand(result));
  bool isState = result < op.getCarried();
  if (isState)
    sources.push_back(op.getInputs()[result]);
  Shape shape(getShape(sources.front()));
  for (auto [size, other] : llvm::zip(shape, getShape(sources.back())))
    if (size != other)
      size = anySize;

  if (auto loop = dyn_cast<LoopOp>(*op); loop && !isState) {
    std::optional<int64_t> trips = getConstantIntValue(loop.getTrips());
    if (!trips || loop.getHasFlag() || shape[0] == anySize ||
        llvm::MulOverflow(shape[0], std::max<int64_t>(*trips, 0), shape[0]))
      shape[0] = anySize;
  }
  return getTensorType(sources.front()).clone(shape);
}

void captureOutsideValues(ControlFlowOpInterface op) {
  SetVector<Value> outside;
  for (Block &graph : getGraphs(op))
    for (Operation &user : graph)
      for (Value operand : user.getOperands())
        if (operand.getParentBlock() != &graph)
          outside.insert(operand);
  for (Value value : outside) {
    for (Block &graph : getGraphs(op))
      value.replaceUsesWithIf(
          graph.addArgument(value.getType(), value.getLoc()),
          [&](OpOperand &use) { return use.getOwner()->getBlock() == &graph; });
    op.getInputsMutable().append(value);
  }
}

ResultRange finishControlFlow(ControlFlowOpInterface op) {
  captureOutsideValues(op);
  for (OpResult result : op->getResults())
    result.setType(inferResultType(op, result.getResultNumber()));
  return op->getResults();
}

} // namespace qopt
