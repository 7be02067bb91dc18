// Grows a random graph, a piece at a time. Finite inputs give finite values.
//
// C++ leaves the order of a call's arguments open, so no call here has two that
// roll the dice.

#ifndef QOPT_TEST_GENERATOR_H
#define QOPT_TEST_GENERATOR_H

#include "IR/Dialect/GraphBuilder.h"
#include "RandomModels/RandomModel.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

class Generator {
public:
  Generator(Dice &dice, RandomModel &model);

  void generate();

private:
  using Value = mlir::Value;
  using Sizes = llvm::ArrayRef<int64_t>;

  // Each of these builds on `x`, and gives null if `x` does not suit it.

  // Layers.cpp
  Value convolve(Value x);
  Value invertedResidual(Value x);
  Value linear(Value x);
  Value attend(Value x);
  Value normalize(Value x);
  Value pool(Value x);
  Value reduce(Value x);
  Value activate(Value x);
  Value applyFunction(Value x);
  Value combine(Value x);
  Value select(Value x);

  Window drawWindow(Value x);
  Value addConv(Value x, const Window &window, int64_t outputs, int64_t groups);
  Value addMatMul(Value x, int64_t outputs);
  Value addEpilogue(Value x);
  Value addSoftmax(Value x);
  Value makePositive(Value x);
  Value drawCondition(Value x);

  // Movement.cpp
  Value reshape(Value x);
  Value transpose(Value x);
  Value inOtherLayout(Value x);
  Value pad(Value x);
  Value slice(Value x);
  Value concat(Value x);
  Value broadcast(Value x);
  Value gather(Value x);
  Value embed(Value x);
  Value accumulate(Value x);

  Shape drawPermutation(int64_t rank);
  Value drawIndices(Sizes shape, int64_t limit);
  /// A number, or a `tensor.dim` that holds it.
  GraphBuilder::Size drawSizeOf(Value x, int64_t axis);

  // ControlFlow.cpp
  Value branch(Value x);
  Value repeat(Value x);
  Value scan(Value x);
  Value grow(Value x);
  Value scatter(Value x);
  Value takeLargest(Value x);

  /// A size from 0 to 3, which may depend on an input.
  Value drawCount();
  /// Layers that keep the shape.
  Value transform(Value x);
  using Values = llvm::SmallVector<Value>;
  void fillGraph(mlir::Region &region, mlir::TypeRange arguments,
                 llvm::function_ref<Values(mlir::ValueRange)> build);

  // Generator.cpp
  Value addInput(RandomInput input);
  Value addFloatInput(Sizes shape);
  Shape drawShape();
  int64_t drawChannels();
  /// Values within `spread` of 0, with channels along `axis` that may be dead
  /// or of very different sizes.
  Value drawConstant(Sizes shape, float spread, int64_t axis);
  Value drawWeight(Sizes shape, int64_t depth, int64_t axis);
  /// A value that broadcasts to the shape of `x`.
  Value drawPartner(Value x);
  /// An earlier value for which `suits` holds, or null.
  Value findEarlier(llvm::function_ref<bool(Value)> suits);
  Value apply(Function function, llvm::ArrayRef<Value> operands) {
    return graph.elementwise(function, operands);
  }
  Value apply(Function function, Value x, double number) {
    return apply(function, {x, graph.scalar(number)});
  }
  void addPiece();
  void addOutputs();
  void forgetSizes();

  Dice &dice;
  RandomModel &model;
  mlir::OpBuilder builder;
  GraphBuilder graph;
  mlir::func::FuncOp function;
  /// Whether the model has enough channels for the kernels of large layers.
  bool isWide;
  /// The first input, and the result of each piece.
  llvm::SmallVector<Value> values;
  llvm::SmallVector<Value> weights;
};

} // namespace qopt

#endif // QOPT_TEST_GENERATOR_H
