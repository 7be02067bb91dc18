#include "Compile/Emit/Kernels/LongArithmetic.h"

#include "Compile/Emit/Builder/Functions.h"
#include "IR/Dialect/Types.h"

using namespace mlir;

namespace qopt::codegen {

/// How many pairs of products with any i16 are sure to fit 32 bits, if no
/// weight is larger than `largestWeight`.
static int64_t countBlockKGroups(int64_t largestWeight) {
  return INT32_MAX / (2 * largestWeight * -INT16_MIN);
}

static Value splatDouble(Emitter &emitter, int64_t width, double value) {
  return emitter.emit<arith::ConstantOp>(DenseElementsAttr::get(
      VectorType::get(width, emitter.getF64Type()), value));
}

Value emitZeroPointTerm(Emitter &emitter, Value weightSums, int32_t zeroPoint) {
  Value sums = emitToDoubles(emitter, weightSums);
  return emitter.emit<arith::MulFOp>(
      sums, splatDouble(emitter, getWidth(sums), -zeroPoint));
}

LongArithmetic::LongArithmetic(Kernel &kernel, const Contraction &contraction,
                               Value packed, Operation *op)
    : DotArithmetic(kernel, contraction, packed) {
  Quantization input = Quantization::of(op->getOperand(0));
  Quantization weight = Quantization::of(op->getOperand(1));
  blockKGroups =
      countBlockKGroups(layout.has16BitWeights ? 256 : weight.getMaxCentered());
  if (layout.has16BitWeights || !layout.run.isStatic() ||
      !fitsAccumulator(layout.getDepth().getStatic(), input, weight))
    totals = kernel.addScratch(ElementType::I64,
                               layout.tile.rows * layout.paddedWidth);
}

bool LongArithmetic::countsTaps() const {
  int64_t blockTaps = blockKGroups / layout.countKGroups().getTypical();
  return totals && 1 < blockTaps && blockTaps < layout.taps;
}

Values LongArithmetic::start(const Tile &tile) {
  // Without a header, these are zeros.
  Values sums = DotArithmetic::start(tile);
  bool hasHeader = layout.getHeaderWords() > 0;
  for (auto [number, sum] : llvm::enumerate(sums)) {
    if (totals)
      kernel.store(hasHeader
                       ? emitZeroPointTerm(kernel, sum, layout.inputZeroPoint)
                       : splatDouble(kernel, lanes, 0),
                   *totals + number * lanes);
    if (hasHeader)
      sum = kernel.createOrFold<arith::MulIOp>(
          sum, kernel.splatInteger(sum.getType(),
                                   totals ? 0 : -layout.inputZeroPoint));
  }
  if (countsTaps())
    sums.push_back(kernel.materialize(0));
  return sums;
}

Values LongArithmetic::addTap(const Tile &tile, const Index &tap,
                              ArrayRef<Pointer> pixels, Values sums) {
  Run run = locate(tile, tap, pixels);
  if (!totals)
    return addRest(run, 0, std::move(sums));
  if (countsTaps())
    return addCountedTap(run, std::move(sums));

  Value factor;
  if (layout.has16BitWeights) {
    Value high = splatDouble(kernel, lanes, 256);
    Value low = splatDouble(kernel, lanes, 1);
    factor = kernel.emit<arith::SelectOp>(kernel.isLess(tap, 1), high, low);
  }
  // Blocks of one length, and of an even one, since the k-groups go in twos.
  Extent kGroups = layout.countKGroups().max(1);
  int64_t longest = blockKGroups / 2 * 2;
  int64_t length = llvm::alignTo(kGroups.divideCeil(kGroups.divideCeil(longest))
                                     .getConstant()
                                     .value_or(longest),
                                 2);
  Extent leading = (kGroups - 1) / length;
  sums = kernel.loop(0, leading, sums, [&](const Index &block, Values sums) {
    return endBlock(addKGroups(run, block * length, length, std::move(sums)),
                    factor);
  });
  sums = addRest(run, leading * length, std::move(sums));
  bool goesOn = !factor && (layout.taps == 1 ||
                            layout.taps * kGroups.getStatic() <= blockKGroups);
  return goesOn ? sums : endBlock(std::move(sums), factor);
}

Values LongArithmetic::addCountedTap(const Run &run, Values sums) {
  Index count = Index(kernel, sums.pop_back_val()) + 1;
  sums = addRest(run, 0, std::move(sums));
  auto withCount = [&](Values values, const Index &taps) {
    values.push_back(kernel.materialize(taps));
    return values;
  };
  return kernel.choose(
      kernel.isLess(count, blockKGroups / layout.countKGroups().getStatic()),
      [&] { return withCount(sums, count); },
      [&] { return withCount(endBlock(sums), 0); });
}

Value LongArithmetic::addToTotal(int64_t number, Value sum, Value factor) {
  Value block = emitToDoubles(kernel, sum);
  if (factor)
    block = kernel.emit<arith::MulFOp>(block, factor);
  return kernel.emit<arith::AddFOp>(
      block, kernel.bitcast(kernel.load(*totals + number * lanes, lanes),
                            kernel.getF64Type()));
}

Values LongArithmetic::endBlock(Values sums, Value factor) {
  for (auto [number, sum] : llvm::enumerate(sums)) {
    kernel.store(addToTotal(number, sum, factor), *totals + number * lanes);
    sum = kernel.splatInteger(sum.getType(), 0);
  }
  return sums;
}

Value LongArithmetic::finishRow(const Tile &tile, int64_t row,
                                ArrayRef<Value> sums) {
  if (!totals)
    return DotArithmetic::finishRow(tile, row, sums);
  Values rounded;
  for (int64_t number : llvm::seq(row * vectors, (row + 1) * vectors))
    rounded.push_back(emitRoundedSum(kernel, addToTotal(number, sums[number])));
  return kernel.slice(kernel.concat(rounded), 0, layout.tile.width);
}

} // namespace qopt::codegen
