// Kernels in which each output channel reads one input channel: depthwise
// convolution, pooling, and reduction over axes other than the last.

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Kernels/Dot.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/LongArithmetic.h"
#include "Compile/Emit/Kernels/Packing.h"
#include "IR/Dialect/Constants.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// `width` is the widest that a tile should be, in elements.
TileSchedule chooseTile(const TiledProblem &problem, int64_t rows,
                        int64_t width) {
  while (width > 8 && problem.columns % width > 0 &&
         problem.columns % (width / 2) == 0)
    width /= 2;
  return {{std::min(problem.rows, rows), std::min(problem.columns, width)},
          false,
          4 * rows};
}

class DepthwiseArithmetic : public TileArithmetic {
public:
  DepthwiseArithmetic(Kernel &kernel, ConvOp op, TileShape shape)
      : kernel(kernel), shape(shape), channels(getShape(op).back()),
        isInteger(holdsCodes(op.getInput())),
        flips(getStorage(op.getInput().getType()) == ElementType::U16),
        sumsDoubles(isInteger &&
                    !fitsAccumulator(op.getReductionDepth(),
                                     Quantization::of(op.getInput()),
                                     Quantization::of(op.getWeight()))) {
    if (isInteger)
      zeroPoint = Quantization::of(op.getInput()).params[0].zeroPoint +
                  (flips ? INT16_MIN : 0);
    weights = kernel.addConstant(isInteger ? packCodes(op) : packFloats(op));
  }

  Values start(const Tile &tile) override {
    if (!isInteger)
      return Values(
          shape.rows,
          kernel.splat(kernel.getVectorType(shape.width, ElementType::F32), 0));
    Value first = kernel.load(weights + tile.column, shape.width);
    if (!sumsDoubles)
      return Values(shape.rows, first);
    return Values(shape.rows, emitZeroPointTerm(kernel, first, zeroPoint));
  }

  Values addTap(const Tile &tile, Index tap, ArrayRef<Pointer> inputs,
                Values sums) override {
    Value factors = kernel.load(
        weights + (tap + isInteger) * channels + tile.column, shape.width);
    for (auto [sum, input] : llvm::zip(sums, inputs)) {
      Value elements = kernel.load(input + tile.column, shape.width);
      sum = isInteger ? addProducts(sum, elements, input.type, factors)
                      : kernel.emit<math::FmaOp>(elements, factors, sum);
    }
    return sums;
  }

  Value finishRow(const Tile &, int64_t row, Index,
                  ArrayRef<Value> sums) override {
    return sums[row];
  }

private:
  /// Whether 32-bit lanes multiply as pairs of 16 bits, which is faster.
  bool multipliesPairs() const {
    const Target &target = kernel.getTarget();
    return !target.pairIntrinsic.empty() && shape.width % target.lanes == 0;
  }

  Value addProducts(Value sum, Value codes, ElementType type, Value factors) {
    if (flips)
      codes = emitFlip(kernel, codes);
    Value products = multiply(
        emitWiden(kernel, codes, flips ? ElementType::I16 : type), factors);
    if (sumsDoubles)
      return kernel.emit<arith::AddFOp>(sum, emitToDoubles(kernel, products));
    return kernel.emit<arith::AddIOp>(sum, products);
  }

  Value multiply(Value codes, Value factors) {
    if (!multipliesPairs())
      return kernel.emit<arith::MulIOp>(codes, factors);
    int64_t lanes = kernel.getTarget().lanes;
    Values products;
    for (int64_t first = 0; first < shape.width; first += lanes) {
      Value lhs = kernel.slice(codes, first, lanes);
      products.push_back(emitPairProducts(kernel, kernel.getTarget(), lhs,
                                          kernel.slice(factors, first, lanes)));
    }
    return kernel.concat(products);
  }

  /// As `[tap][channel]`.
  Tensor packFloats(ConvOp op) const {
    Tensor source = readConstant(op.getWeight());
    int64_t taps = op.getReductionDepth();
    Tensor packed(ElementType::F32, {taps, channels});
    for (auto [i, weight] : llvm::enumerate(source.getValues<float>()))
      packed.getValues<float>()[i % taps * channels + i / taps] = weight;
    return packed;
  }

  /// What each accumulator starts from, then the weights' steps as
  /// `[tap][channel]`. For doubles, the first row holds the sums of the steps.
  Tensor packCodes(ConvOp op) const {
    int64_t taps = op.getReductionDepth();
    Tensor packed(ElementType::I32, {1 + taps, channels});
    MutableArrayRef<int32_t> words = packed.getValues<int32_t>();
    std::vector<int16_t> source = readCenteredWeights(op.getWeight());
    for (auto [i, steps] : llvm::enumerate(source)) {
      int64_t channel = i / taps;
      // This may wrap, as the accumulator may on its way to a sum that fits.
      words[channel] = static_cast<int32_t>(
          words[channel] + int64_t{steps} * (sumsDoubles ? 1 : -zeroPoint));
      words[(1 + i % taps) * channels + channel] =
          multipliesPairs() ? steps & 0xFFFF : steps;
    }
    return packed;
  }

  Kernel &kernel;
  TileShape shape;
  int64_t channels;
  bool isInteger;
  /// Pairs multiply as signed integers, which u16 codes must become.
  bool flips;
  /// Whether the sum may pass 32 bits.
  bool sumsDoubles;
  int32_t zeroPoint = 0;
  Pointer weights;
};

class CombiningArithmetic : public TileArithmetic {
public:
  CombiningArithmetic(Kernel &kernel, const Combination &combination,
                      const TiledProblem &problem, TileShape shape)
      : kernel(kernel), combination(combination), shape(shape),
        taps(problem.taps) {
    if (!problem.window || !problem.window->hasPadding() ||
        !combination.needsCount())
      return;
    Tensor real(ElementType::F32, problem.rows);
    for (auto [pixel, count] : llvm::enumerate(real.getValues<float>()))
      count =
          taps - llvm::count(problem.window->getTaps(pixel), TapMap::padding);
    counts = kernel.addConstant(real);
  }

  Values start(const Tile &) override {
    return Values(shape.rows, combination.start(kernel, shape.width));
  }

  Values addTap(const Tile &tile, Index, ArrayRef<Pointer> inputs,
                Values sums) override {
    for (auto [sum, input] : llvm::zip(sums, inputs))
      sum = combination.add(kernel, sum,
                            kernel.load(input + tile.column, shape.width));
    return sums;
  }

  Value finishRow(const Tile &, int64_t row, Index pixel,
                  ArrayRef<Value> sums) override {
    return combination.finish(
        kernel, sums[row], taps,
        counts ? kernel.loadBroadcast(*counts + pixel, shape.width) : Value());
  }

private:
  Kernel &kernel;
  const Combination &combination;
  TileShape shape;
  int64_t taps;
  /// For each pixel, how many of its taps are not padding.
  std::optional<Pointer> counts;
};

template <typename Op>
Value generateCombination(KernelLibrary &library, Op op,
                          const TiledProblem &problem,
                          int64_t firstColumnAxis) {
  Kernel kernel(library, op);
  Combination combination(op);
  int64_t width = 8 * library.getTarget().lanes /
                  getByteWidth(combination.getAccumulatorType());
  TileSchedule schedule = chooseTile(problem, 4, width);
  CombiningArithmetic arithmetic(kernel, combination, problem, schedule.shape);
  EpilogueEmitter epilogue(kernel, op, firstColumnAxis);
  emitTileLoop(kernel, problem, schedule, kernel.addInput(op.getInput()),
               arithmetic, epilogue);
  return kernel.finish(op.getQuantKind());
}

template <typename Op>
TiledProblem describeWindow(Op op, const Tensor &padding) {
  TiledProblem problem;
  problem.columns = getShape(op).back();
  problem.setWindow(getWindow(op), getShape(op.getInput()), getShape(op));
  problem.paddingPixel = repeat(padding, problem.columns);
  return problem;
}

} // namespace

bool isDepthwise(ConvOp op) {
  ArrayRef<int64_t> weight = getShape(op.getWeight());
  return op.getGroups() > 1 && weight.back() == 1 &&
         std::cmp_equal(weight.front(), op.getGroups()) &&
         isConstant(op.getWeight());
}

Value generateDepthwise(KernelLibrary &library, ConvOp op) {
  if (Value launch = generateInterleavedDepthwise(library, op))
    return launch;
  TiledProblem problem = describeWindow(op, getZero(op.getInput()));
  const Target &target = library.getTarget();
  TileSchedule schedule =
      chooseTile(problem, target.registers / 8, 4 * target.lanes);
  Kernel kernel(library, op);
  DepthwiseArithmetic arithmetic(kernel, op, schedule.shape);
  EpilogueEmitter epilogue(kernel, op, getRank(op) - 1);
  emitTileLoop(kernel, problem, schedule, kernel.addInput(op.getInput()),
               arithmetic, epilogue);
  return kernel.finish("depthwise",
                       op.getType().getNumElements() * problem.taps);
}

Value generate(KernelLibrary &library, PoolOp op) {
  Tensor padding = Combination(op).getNeutralElement();
  return generateCombination(library, op, describeWindow(op, padding),
                             getRank(op) - 1);
}

Value generateColumnReduction(KernelLibrary &library, ReduceOp op) {
  ArrayRef<int64_t> shape = getShape(op.getInput());
  ArrayRef<int64_t> axes = op.getAxes();
  TiledProblem problem;
  problem.rows = countElements(shape.take_front(axes.front()));
  problem.taps = countElements(shape.slice(axes.front(), axes.size()));
  problem.columns = problem.tapStride =
      countElements(shape.drop_front(axes.back() + 1));
  problem.rowStride = problem.taps * problem.columns;
  return generateCombination(library, op, problem, axes.back() + 1);
}

} // namespace qopt::codegen
