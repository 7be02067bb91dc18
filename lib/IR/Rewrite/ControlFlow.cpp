#include "IR/Rewrite/ControlFlow.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Rewrite/SymbolicShapes.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace qopt {

Operation *foldBranch(ControlFlowOpInterface op) {
  std::optional<int64_t> condition = getConstantIntValue(op->getOperand(0));
  if (!isa<IfOp>(op) || !condition)
    return nullptr;
  Block &taken = op->getRegion(*condition == 0).front();
  Operation *exit = taken.getTerminator();
  Operation *first =
      exit == &taken.front() ? op->getNextNode() : &taken.front();
  IRRewriter rewriter(op);
  rewriter.inlineBlockBefore(&taken, op, op.getInputs());
  rewriter.replaceOp(op, exit->getOperands());
  rewriter.eraseOp(exit);
  return first;
}

/// Adds the ops that compute `value` to `ops`, producers first. False unless
/// those are a few ops on constants, as for a weight.
static bool findConstantOps(Value value, SetVector<Operation *> &ops,
                            int depth = 0) {
  constexpr int maxDepth = 16;
  Operation *op = value.getDefiningOp();
  if (ops.contains(op))
    return true;
  if (!op || depth == maxDepth || !isMemoryEffectFree(op) ||
      !(isa<GraphOpInterface>(op) || op->hasTrait<OpTrait::ConstantLike>()))
    return false;
  return llvm::all_of(op->getOperands(),
                      [&](Value operand) {
                        return findConstantOps(operand, ops, depth + 1);
                      }) &&
         ops.insert(op);
}

namespace {

/// What a graph can be told of its arguments.
class Knowledge {
public:
  explicit Knowledge(Block &graph)
      : op(getOwner(graph)), constants(graph.getNumArguments()) {
    for (auto [number, argument] : llvm::enumerate(graph.getArguments())) {
      Type given = getArgumentType(op, number);
      Shape &shape = shapes.emplace_back();
      if (auto tensor = dyn_cast<RankedTensorType>(given))
        shape.assign(tensor.getShape());
      if (number < op.getCarried() + op.getScanned() || argument.use_empty() ||
          !findConstantOps(op.getInputs()[number], constants[number]))
        constants[number].clear();
    }
  }

  bool isNewTo(Block &graph) const {
    for (auto [argument, shape, ops] :
         llvm::zip_equal(graph.getArguments(), shapes, constants))
      if (!ops.empty() ||
          (!shape.empty() && !llvm::equal(getShape(argument), shape,
                                          [](int64_t own, int64_t size) {
                                            return own != anySize ||
                                                   size == anySize;
                                          })))
        return true;
    return false;
  }

  void tell(Block &graph) const {
    OpBuilder builder(op);
    builder.setInsertionPointToStart(&graph);
    IRMapping copies;
    for (auto [argument, input, shape, ops] : llvm::zip_equal(
             graph.getArguments(), ControlFlowOpInterface(op).getInputs(),
             shapes, constants)) {
      if (!shape.empty())
        refineType(argument, shape);
      for (Operation *constant : ops)
        if (!copies.contains(constant))
          builder.clone(*constant, copies);
      if (!ops.empty())
        Value(argument).replaceAllUsesWith(copies.lookup(input));
    }
  }

  /// Forgets the sizes of the state that `trial` does not keep, or all of them
  /// if it is null. Says whether there were any.
  bool forgetChangingSizes(Block *trial) {
    bool hasForgotten = false;
    for (size_t number : llvm::seq(op.getCarried()))
      for (auto [axis, size] : llvm::enumerate(shapes[number]))
        if (size != anySize && (!trial || getShape(trial->back().getOperand(
                                              number))[axis] != size)) {
          size = anySize;
          hasForgotten = true;
        }
    return hasForgotten;
  }

private:
  ControlFlowOpInterface op;
  SmallVector<Shape, 0> shapes;
  std::vector<SetVector<Operation *>> constants;
};

} // namespace

/// Tries what is known on copies of `graph`, and applies as much as holds.
static void specializeGraph(Block &graph) {
  Knowledge knowledge(graph);
  while (knowledge.isNewTo(graph)) {
    Region copy;
    IRMapping mapping;
    graph.getParent()->cloneInto(&copy, mapping);
    Block &trial = copy.front();
    knowledge.tell(trial);
    ScopedDiagnosticHandler silence(graph.getParent()->getContext(),
                                    [](Diagnostic &) {});
    bool isValid = succeeded(refineShapes(trial, Nesting::Shallow)) &&
                   llvm::all_of(trial.without_terminator(), [](Operation &op) {
                     return succeeded(op.getName().verifyInvariants(&op));
                   });
    if (knowledge.forgetChangingSizes(isValid ? &trial : nullptr))
      continue;
    if (isValid)
      knowledge.tell(graph);
    return;
  }
}

static void eraseUnusedInputs(ControlFlowOpInterface op) {
  size_t first = op.getCarried() + op.getScanned();
  for (size_t number = op.getInputs().size(); number-- > first;) {
    if (!llvm::all_of(getGraphs(op), [&](Block &graph) {
          return graph.getArgument(number).use_empty();
        }))
      continue;
    for (Block &graph : getGraphs(op))
      graph.eraseArgument(number);
    op.getInputsMutable().erase(number);
  }
}

LogicalResult refineGraphs(ControlFlowOpInterface op) {
  for (Block &graph : getGraphs(op)) {
    specializeGraph(graph);
    if (failed(refineShapes(graph, Nesting::Deep)))
      return failure();
  }
  eraseUnusedInputs(op);
  return success();
}

void unroll(LoopOp loop, int64_t trips) {
  Block &body = loop.getBody().front();
  IRRewriter rewriter(loop);
  GraphBuilder graph(rewriter, loop.getLoc());
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator()))
    if (llvm::none_of(op.getOperands(), [&](Value operand) {
          return operand.getParentBlock() == &body;
        }))
      op.moveBefore(loop);

  SmallVector<Value> arguments(loop.getInputs());
  SmallVector<SmallVector<Value>> collected(loop.getNumResults());
  for (int64_t trip : llvm::seq(trips)) {
    for (auto [number, input] : llvm::enumerate(loop.getInputs()))
      if (isScanned(loop, number))
        arguments[number] = graph.reshape(
            graph.slice(input, 0, rewriter.getIndexAttr(trip),
                        rewriter.getIndexAttr(1)),
            ArrayRef<OpFoldResult>(graph.getSizes(input)).drop_front());
    IRMapping copies;
    copies.map(body.getArguments(), arguments);
    for (Operation &op : body.without_terminator())
      rewriter.clone(op, copies);
    for (auto [number, value] : llvm::enumerate(body.back().getOperands()))
      if (number < loop.getCarried())
        arguments[number] = copies.lookupOrDefault(value);
      else
        collected[number].push_back(copies.lookupOrDefault(value));
  }
  SmallVector<Value> results;
  for (auto [number, parts] : llvm::enumerate(collected))
    results.push_back(parts.empty()       ? arguments[number]
                      : parts.size() == 1 ? parts[0]
                                          : graph.concat(parts, 0));
  rewriter.replaceOp(loop, results);
}

void unrollLoops(Block &graph, int64_t maxTrips) {
  // Loops that nest could expand without end.
  constexpr size_t maxOps = 1 << 18;
  graph.walk([&](LoopOp loop) {
    int64_t trips = getConstantIntValue(loop.getTrips()).value_or(0);
    bool hasElements = llvm::all_of(
        loop.getInputs().slice(loop.getCarried(), loop.getScanned()),
        [&](Value input) { return getShape(input)[0] == trips; });
    if (trips >= 1 && trips <= maxTrips && hasElements && !loop.getHasFlag() &&
        trips * collectOps(loop.getBody().front()).size() <= maxOps)
      unroll(loop, trips);
  });
}

LogicalResult unrollLoops(ModuleOp module) {
  constexpr int64_t maxTrips = 1024;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (!containsOp<LoopOp>(function))
      continue;
    if (failed(refineShapes(function)))
      return failure();
    unrollLoops(function.front(), maxTrips);
    if (failed(refineShapes(function)))
      return failure();
  }
  return success();
}

} // namespace qopt
