// Depthwise convolution of floats whose weights are known only at run time.

#include "Compile/Emit/Builder/Real.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/TileLoop.h"
#include "Compile/Emit/Kernels/Training.h"
#include "IR/Dialect/GraphBuilder.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

class FloatTaps : public TileArithmetic {
public:
  /// `weights` is `[tap][channel]`.
  FloatTaps(Kernel &kernel, Value weights, TileShape shape)
      : kernel(kernel), weights(kernel.addInput(weights)),
        channels(getShape(weights).back()), shape(shape) {}

  Values start(const Tile &) override {
    Type type = kernel.getVectorType(shape.width, ElementType::F32);
    return Values(shape.rows, kernel.splat(type, 0));
  }

  Values addTap(const Tile &tile, Index tap, ArrayRef<Pointer> inputs,
                Values sums) override {
    auto load = [&](const Pointer &pixel) {
      return Real(kernel, kernel.load(pixel + tile.column, shape.width));
    };
    Real factors = load(weights + tap * channels);
    for (auto [sum, input] : llvm::zip(sums, inputs))
      sum = load(input).fma(factors, Real(kernel, sum));
    return sums;
  }

  Value finishRow(const Tile &, int64_t row, Index,
                  ArrayRef<Value> sums) override {
    return sums[row];
  }

private:
  Kernel &kernel;
  Pointer weights;
  int64_t channels;
  TileShape shape;
};

} // namespace

bool isVariableDepthwise(ConvOp op) {
  Value weight = op.getWeight();
  return isFloatTensor(weight) && !isConstant(weight) && op.getGroups() > 1 &&
         getShape(weight).back() == 1 &&
         std::cmp_equal(getShape(weight).front(), op.getGroups());
}

Value generateVariableDepthwise(KernelLibrary &library, ConvOp op) {
  OpBuilder builder(op);
  Value moved = GraphBuilder(builder, op.getLoc())
                    .moveAxis(op.getWeight(), 0, getRank(op) - 1);
  Value weights = generate(library, moved.getDefiningOp<TransposeOp>());

  TiledProblem problem;
  problem.columns = op.getGroups();
  problem.setWindow(getWindow(op), getShape(op.getInput()), getShape(op));
  problem.paddingPixel = Tensor(ElementType::F32, problem.columns);
  const Target &target = library.getTarget();
  TileShape shape{std::min(problem.rows, target.registers / 4),
                  std::min(problem.columns, 2 * target.lanes)};

  Kernel kernel(library, op);
  FloatTaps arithmetic(kernel, weights, shape);
  EpilogueEmitter epilogue(kernel, op, getRank(op) - 1);
  emitTileLoop(kernel, problem, {shape, false, 3 * shape.rows},
               kernel.addInput(op.getInput()), arithmetic, epilogue);
  return kernel.finish("depthwise",
                       op.getType().getNumElements() * problem.taps);
}

} // namespace qopt::codegen
