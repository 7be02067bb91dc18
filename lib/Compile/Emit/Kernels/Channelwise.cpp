// Kernels in which each output channel reads one input channel: depthwise
// convolution, pooling, and reduction over axes other than the last.

#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Kernels/Dot.h"
#include "Compile/Emit/Kernels/Factors.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/LongArithmetic.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt::codegen {

namespace {

class DepthwiseArithmetic : public TileArithmetic {
public:
  DepthwiseArithmetic(Kernel &kernel, ConvOp op, TileShape shape, Value packed)
      : kernel(kernel), layout(op, kernel.getTarget(), shape),
        width(shape.width), channels(op.getGroups()),
        weights(kernel.addInput(packed)) {}

  Values start(const Tile &tile) override {
    if (!layout.isInteger)
      return Values(
          tile.rows,
          kernel.splat(kernel.getVectorType(width, ElementType::F32), 0));
    Value first = kernel.load(weights + tile.column, width);
    return Values(tile.rows,
                  layout.sumsDoubles
                      ? emitZeroPointTerm(kernel, first, layout.zeroPoint)
                      : first);
  }

  Values addTap(const Tile &tile, const Index &tap, ArrayRef<Pointer> inputs,
                Values sums) override {
    Value factors = kernel.load(
        weights + (tap + layout.isInteger) * channels + tile.column, width);
    for (auto [sum, input] : llvm::zip(sums, inputs)) {
      Value elements = kernel.load(input, width);
      sum = layout.isInteger ? addProducts(sum, elements, input.type, factors)
                             : kernel.emit<math::FmaOp>(elements, factors, sum);
    }
    return sums;
  }

  Value finishRow(const Tile &, int64_t row, ArrayRef<Value> sums) override {
    return sums[row];
  }

private:
  Value addProducts(Value sum, Value codes, ElementType type, Value factors) {
    if (layout.flips)
      codes = emitFlip(kernel, codes);
    Value products = multiply(
        emitWiden(kernel, codes, layout.flips ? ElementType::I16 : type),
        factors);
    if (layout.sumsDoubles)
      return kernel.emit<arith::AddFOp>(sum, emitToDoubles(kernel, products));
    return kernel.emit<arith::AddIOp>(sum, products);
  }

  Value multiply(Value codes, Value factors) {
    if (!layout.multipliesPairs)
      return kernel.emit<arith::MulIOp>(codes, factors);
    int64_t lanes = kernel.getTarget().lanes;
    Values products;
    for (int64_t first = 0; first < width; first += lanes) {
      Value lhs = kernel.slice(codes, first, lanes);
      products.push_back(emitPairProducts(kernel, kernel.getTarget(), lhs,
                                          kernel.slice(factors, first, lanes)));
    }
    return kernel.concat(products);
  }

  Kernel &kernel;
  DepthwiseLayout layout;
  int64_t width;
  int64_t channels;
  Pointer weights;
};

class CombiningArithmetic : public TileArithmetic {
public:
  CombiningArithmetic(Kernel &kernel, const Combination &combination,
                      const TiledProblem &problem, int64_t width)
      : kernel(kernel), combination(combination), problem(problem),
        width(width) {}

  Values start(const Tile &tile) override {
    return Values(tile.rows, combination.start(kernel, width));
  }

  Values addTap(const Tile &, const Index &, ArrayRef<Pointer> inputs,
                Values sums) override {
    for (auto [sum, input] : llvm::zip(sums, inputs))
      sum = combination.add(kernel, sum,
                            kernel.loadAlong(problem.columns, input, width));
    return sums;
  }

  Value finishRow(const Tile &tile, int64_t row,
                  ArrayRef<Value> sums) override {
    return combination.finish(
        kernel, sums[row], problem.taps,
        tile.locateCount ? kernel.loadBroadcast(tile.locateCount(row), width)
                         : Value());
  }

private:
  Kernel &kernel;
  const Combination &combination;
  const TiledProblem &problem;
  int64_t width;
};

} // namespace

Value generateChannelwise(KernelLibrary &library, Operation *op,
                          TileShape tile) {
  TiledProblem problem = describeChannelwise(library, op);
  TileSchedule schedule{.shape = tile, .cyclesPerTap = 4 * tile.rows};
  Value result = op->getResult(0);
  Kernel kernel(library, op);
  auto emit = [&](TileArithmetic &&arithmetic, const Tensor &neutral) {
    auto reduce = dyn_cast<ReduceOp>(op);
    EpilogueEmitter epilogue(kernel, cast<TailOpInterface>(op),
                             reduce ? reduce.getAxes().back() + 1
                                    : getRank(result) - 1);
    schedule.padding = repeat(neutral, tile.width);
    emitTileLoop(kernel, problem, schedule, kernel.addInput(op->getOperand(0)),
                 arithmetic, epilogue);
  };

  if (auto conv = dyn_cast<ConvOp>(op)) {
    Value packed = isConstant(conv.getWeight())
                       ? createPackedWeights(op)
                       : generateDepthMajor(library, conv);
    emit(DepthwiseArithmetic(kernel, conv, tile, packed),
         getZero(conv.getInput()));
    return kernel.finish("depthwise",
                         library.countElements(result) * problem.taps);
  }
  Combination combination(op);
  schedule.countsTaps = combination.needsCount();
  emit(CombiningArithmetic(kernel, combination, problem, tile.width),
       combination.getNeutralElement());
  return kernel.finish(cast<QuantizableOpInterface>(op).getQuantKind());
}

} // namespace qopt::codegen
