// JAX writes a scan as a while loop, with a counter that it compares, reads
// rows by and writes rows by. Running the counter alone finds all of that out.

#include "IR/Dialect/Constants.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Interpreter/Interpreter.h"
#include "IR/Rewrite/ControlFlow.h"
#include "IR/Rewrite/Rewriting.h"
#include "IR/Rewrite/SymbolicShapes.h"
#include "Import/Prepare/Structure.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace qopt {
namespace {

constexpr int64_t maxCountedTrips = 1 << 16;
constexpr int64_t maxUnrolledTrips = 256;

/// A state into which each trip scatters one row, and that nothing else reads.
struct Stack {
  size_t state;
  ScatterOp scatter;
};

Value skipReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  return value;
}

class CountedLoop {
public:
  explicit CountedLoop(LoopOp loop) : loop(loop), body(loop.getBody().front()) {
    for (size_t number : llvm::seq(loop.getCarried())) {
      Value start = loop.getInputs()[number];
      if (getRank(start) == 0 && !isFloatTensor(start) &&
          evaluateConstant(start))
        counters.push_back(number);
    }
    do
      findKnownValues();
    while (std::erase_if(counters, [&](size_t number) {
      return !known.contains(body.back().getOperand(number));
    }));
    for (size_t number : llvm::seq(loop.getCarried()))
      if (ScatterOp scatter = findStacking(number))
        stacks.push_back({number, scatter});
  }

  void resolve() {
    std::optional<int64_t> trips = counters.empty() ? std::nullopt : count();
    if (!trips)
      return;
    OpBuilder builder(loop);
    loop.getTripsMutable().assign(
        arith::ConstantIndexOp::create(builder, loop.getLoc(), *trips));
    loop.setHasFlag(false);
    bool readsStackedWeights = llvm::any_of(body, [&](Operation &op) {
      return isa<ConvOp, MatMulOp>(op) && known.contains(op.getOperand(1)) &&
             !evaluateConstant(op.getOperand(1));
    });
    for (const Stack &stack : llvm::reverse(stacks))
      if (getShape(stack.scatter->getResult(0))[0] == *trips)
        collect(stack);
    // Each layer's weights then are constants, with scales of their own.
    if (readsStackedWeights && *trips >= 1 && *trips <= maxUnrolledTrips)
      unroll(loop, *trips);
  }

private:
  void findKnownValues() {
    known.clear();
    for (size_t number : counters)
      known.insert(body.getArgument(number));
    for (Operation &op : body)
      if ((isa<GraphOpInterface>(op) || op.hasTrait<OpTrait::ConstantLike>()) &&
          isPure(&op) && llvm::all_of(op.getOperands(), [&](Value operand) {
            return known.contains(operand);
          }))
        known.insert(op.getResult(0));
  }

  ScatterOp findStacking(size_t number) {
    Value state = body.getArgument(number),
          next = body.back().getOperand(number);
    auto scatter = skipReshapes(next).getDefiningOp<ScatterOp>();
    return scatter && !scatter.getFunction() && state.hasOneUse() &&
                   next.hasOneUse() && scatter->hasOneUse() &&
                   scatter.getInput().hasOneUse() &&
                   skipReshapes(scatter.getInput()) == state &&
                   getTensorType(state).hasStaticShape() &&
                   getRank(state) > 0 &&
                   getShape(state)[0] == getShape(scatter)[0] &&
                   getShape(scatter.getIndices())[0] == 1 &&
                   known.contains(scatter.getIndices())
               ? scatter
               : ScatterOp();
  }

  /// From the counters to their next values, and then each stack's row.
  OwningOpRef<func::FuncOp> buildStep() {
    OpBuilder builder(loop.getContext());
    auto step = func::FuncOp::create(loop.getLoc(), "step",
                                     builder.getFunctionType({}, {}));
    builder.setInsertionPointToEnd(step.addEntryBlock());
    IRMapping copies;
    for (size_t number : counters) {
      Value counter = body.getArgument(number);
      copies.map(counter,
                 step.front().addArgument(counter.getType(), loop.getLoc()));
    }
    for (Operation &op : body.without_terminator())
      if (op.getNumResults() == 1 && known.contains(op.getResult(0)))
        builder.clone(op, copies);
    SmallVector<Value> results;
    for (size_t number : counters)
      results.push_back(copies.lookup(body.back().getOperand(number)));
    for (Stack &stack : stacks)
      results.push_back(copies.lookup(stack.scatter.getIndices()));
    func::ReturnOp::create(builder, loop.getLoc(), results);
    eraseDeadOps(step.front());
    return step;
  }

  /// Also forgets the stacks that are not filled in order.
  std::optional<int64_t> count() {
    std::optional<int64_t> limit = getConstantIntValue(loop.getTrips());
    if (!limit || (loop.getHasFlag() && counters.front() != 0))
      return std::nullopt;
    ScopedDiagnosticHandler silence(loop.getContext(), [](Diagnostic &) {});
    OwningOpRef<func::FuncOp> step = buildStep();
    std::vector<Tensor> state;
    state.reserve(counters.size());
    for (size_t number : counters)
      state.push_back(*evaluateConstant(loop.getInputs()[number]));
    DenseSet<size_t> disordered;
    int64_t trip = 0;
    for (; trip < *limit && (!loop.getHasFlag() || state[0].getBytes()[0]);
         ++trip) {
      FailureOr<std::vector<Tensor>> next = interpret(*step, state);
      if (failed(next) || trip == maxCountedTrips)
        return std::nullopt;
      for (auto [stack, row] :
           llvm::zip_equal(stacks, llvm::drop_begin(*next, counters.size())))
        if (row.getValues<int64_t>()[0] != trip)
          disordered.insert(stack.state);
      state = std::move(*next);
      state.resize(counters.size());
    }
    std::erase_if(stacks, [&](const Stack &stack) {
      return disordered.contains(stack.state);
    });
    return trip;
  }

  /// Makes the stack a result that the loop collects.
  void collect(Stack stack) {
    IRRewriter rewriter(&body.back());
    Shape row(getShape(body.getArgument(stack.state)));
    row[0] = 1;
    Value piece = GraphBuilder(rewriter, loop.getLoc())
                      .reshape(stack.scatter.getUpdates(), row);
    body.back().eraseOperand(stack.state);
    body.back().insertOperands(body.back().getNumOperands(), piece);
    eraseDeadOps(body);
    body.eraseArgument(stack.state);

    SmallVector<Value> inputs(loop.getInputs()), results(loop.getResults());
    inputs.erase(inputs.begin() + stack.state);
    std::rotate(results.begin() + stack.state,
                results.begin() + stack.state + 1, results.end());
    rewriter.setInsertionPoint(loop);
    auto shorter = LoopOp::create(
        rewriter, loop.getLoc(), TypeRange(results), loop.getTrips(), inputs,
        loop.getCarried() - 1, loop.getScanned(), /*hasFlag=*/false);
    shorter.getBody().takeBody(loop.getBody());
    rewriter.replaceAllUsesWith(results, shorter.getResults());
    std::exchange(loop, shorter).erase();
  }

  LoopOp loop;
  Block &body;
  std::vector<size_t> counters;
  std::vector<Stack> stacks;
  /// The values that follow from the counters and from constants.
  DenseSet<Value> known;
};

} // namespace

LogicalResult resolveCounters(func::FuncOp function) {
  if (failed(refineShapes(function)))
    return failure();
  function.walk([](LoopOp loop) { CountedLoop(loop).resolve(); });
  return success();
}

} // namespace qopt
