#include "RandomModels/Meaning.h"

#include "Common/Dice.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Entry.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Interpreter/Interpreter.h"
#include "IR/Rewrite/SymbolicShapes.h"

#include <cmath>

using namespace mlir;

namespace qopt {

/// Adds noise of up to twice `precision` to each float operand.
static void addNoise(func::FuncOp function, float precision, Dice &dice) {
  using enum Function;
  SmallVector<Operation *> ops = collectOps(function.front());
  for (Operation &op : llvm::make_pointee_range(ops)) {
    // With noise no two would be equal, which shows only half of what can be.
    if (getKind(&op) == "equal")
      continue;
    OpBuilder builder(&op);
    GraphBuilder graph(builder, op.getLoc());
    for (OpOperand &use : op.getOpOperands()) {
      Value x = use.get();
      if (!isFloatTensor(x))
        continue;
      Value largest = graph.reduce(Combiner::Max, graph.elementwise(Abs, x),
                                   llvm::to_vector(llvm::seq(getRank(x))));
      Value size = graph.elementwise(Mul, {largest, graph.scalar(precision)});
      // Errors may also be alike, and then a sum does not average them out.
      Value noise = graph.constant(dice.drawTensor(
          ElementType::F32, dice.oneIn(3) || !getTensorType(x).hasStaticShape()
                                ? ArrayRef<int64_t>()
                                : getShape(x)));
      use.set(graph.elementwise(Fma, {noise, size, x}));
    }
  }
}

static FailureOr<std::vector<Tensor>>
evaluate(ModuleOp model, ArrayRef<Tensor> inputs,
         function_ref<void(func::FuncOp)> edit) {
  OwningOpRef<ModuleOp> copy = model.clone();
  func::FuncOp function = *findEntry(*copy);
  auto shapes = llvm::map_to_vector(
      inputs, [](const Tensor &input) { return Shape(input.getShape()); });
  if (failed(specializeShapes(function, shapes)))
    return failure();
  edit(function);
  return interpret(function, inputs, refineAndVerify);
}

FailureOr<std::vector<Tensor>> evaluate(ModuleOp model,
                                        ArrayRef<Tensor> inputs) {
  return evaluate(model, inputs, [](func::FuncOp) {});
}

/// The largest difference between elements.
static float getDistance(const Tensor &lhs, const Tensor &rhs) {
  if (lhs.getType() != ElementType::F32)
    return lhs == rhs ? 0 : 1;
  float distance = 0;
  for (auto [x, y] : llvm::zip(lhs.getValues<float>(), rhs.getValues<float>()))
    if (x != y && !(std::isnan(x) && std::isnan(y)))
      distance =
          std::isnan(x - y) ? INFINITY : std::max(distance, std::abs(x - y));
  return distance;
}

testing::AssertionResult haveSameMeaning(ModuleOp before, ModuleOp after,
                                         ArrayRef<Tensor> inputs,
                                         float precision) {
  constexpr int maxTrials = 64;
  constexpr float margin = 4;
  FailureOr<std::vector<Tensor>> expected = evaluate(before, inputs);
  FailureOr<std::vector<Tensor>> found = evaluate(after, inputs);
  if (failed(expected) || failed(found) || expected->size() != found->size())
    return testing::AssertionFailure() << "the outputs are missing";
  Dice dice(0);
  for (auto [number, want, got] : llvm::enumerate(*expected, *found)) {
    if (want.getType() != got.getType() || want.getShape() != got.getShape())
      return testing::AssertionFailure()
             << "output " << number << " has another type or shape";
    float distance = getDistance(want, got);
    float reach = 0;
    for (int trial = 0; trial < maxTrials && distance > margin * reach;
         ++trial) {
      auto noisy = evaluate(before, inputs, [&](func::FuncOp function) {
        addNoise(function, precision, dice);
      });
      // Noise may push an index out of range.
      if (succeeded(noisy))
        reach = std::max(reach, getDistance(want, (*noisy)[number]));
    }
    if (distance > margin * reach)
      return testing::AssertionFailure()
             << "output " << number << " moved by " << distance
             << ", and noise moves it by " << reach;
  }
  return testing::AssertionSuccess();
}

} // namespace qopt
