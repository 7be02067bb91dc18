#include "Compile/Forms/Channelwise.h"

#include "Compile/Forms/WeightLayout.h"
#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt::codegen {

bool isDepthwise(ConvOp op) {
  ArrayRef<int64_t> weight = getShape(op.getWeight());
  return op.getGroups() > 1 && weight.back() == 1 &&
         std::cmp_equal(weight.front(), op.getGroups());
}

TiledProblem describeChannelwise(const Unit &unit, Operation *op) {
  TiledProblem problem{.isChannelwise = true};
  Extents input = unit.getExtents(op->getOperand(0));
  if (auto reduce = dyn_cast<ReduceOp>(op)) {
    ArrayRef<int64_t> axes = reduce.getAxes();
    ArrayRef shape(input);
    problem.rows = multiply(shape.take_front(axes.front()));
    problem.taps = multiply(shape.slice(axes.front(), axes.size()));
    problem.columns = problem.tapStride =
        multiply(shape.drop_front(axes.back() + 1));
    problem.rowStride = problem.taps * problem.columns;
    return problem;
  }
  Extents output = unit.getExtents(op->getResult(0));
  problem.columns = input.back() = output.back();
  auto conv = dyn_cast<ConvOp>(op);
  problem.setWindow(
      {conv ? getWindow(conv) : getWindow(cast<PoolOp>(op)), input, output});
  return problem;
}

ElementType getCombinedType(Operation *op) {
  Value input = op->getOperand(0);
  if (!holdsCodes(input) ||
      !cast<TailOpInterface>(op).getAccumulatorType().isF32())
    return *getStorage(input.getType());
  auto reduce = dyn_cast<ReduceOp>(op);
  int64_t count =
      multiplySizes(reduce ? getShape(input).slice(reduce.getAxes().front(),
                                                   reduce.getAxes().size())
                           : cast<PoolOp>(op).getWindow());
  bool isLong = holds16BitCodes(input) &&
                (count == anySize || count > INT32_MAX / UINT16_MAX);
  return isLong ? ElementType::I64 : ElementType::I32;
}

DepthwiseLayout::DepthwiseLayout(ConvOp op, const Target &target,
                                 TileShape tile)
    : isInteger(holdsCodes(op.getInput())),
      flips(getStorage(op.getInput().getType()) == ElementType::U16),
      multipliesPairs(!target.pairIntrinsic.empty() &&
                      tile.width % target.lanes == 0) {
  if (!isInteger)
    return;
  Quantization input = Quantization::of(op.getInput());
  sumsDoubles = !fitsAccumulator(op.getReductionDepth(), input,
                                 Quantization::of(op.getWeight()));
  zeroPoint = input.params[0].zeroPoint + (flips ? INT16_MIN : 0);
}

/// Unrolled, a larger window leaves no room for neighbours to share their work.
static bool needsBands(ConvOp op) {
  constexpr int64_t minHeight = 4, minTaps = 40;
  ArrayRef<int64_t> shape = getShape(op.getWeight());
  return shape[1] >= minHeight && op.getReductionDepth() >= minTaps &&
         shape[2] <= InterleavedLayout::maxBandWidth;
}

/// Groups run down the columns. Without bands, a single row that is left over
/// is grouped along its length, where the last group moves back to fit.
static SmallVector<TapGroup> groupTaps(int64_t height, int64_t width,
                                       int64_t terms, bool hasBands) {
  SmallVector<TapGroup> groups;
  for (int64_t y = 0; y < height; y += terms) {
    bool isVertical = hasBands || height - y > 1;
    for (int64_t x = 0; x < width; x += isVertical ? 1 : terms) {
      int64_t start =
          isVertical ? x : std::max<int64_t>(std::min(x, width - terms), 0);
      groups.push_back({y, start, isVertical, x - start,
                        std::min(terms, isVertical ? height - y : width)});
    }
  }
  return groups;
}

bool InterleavedLayout::isPossible(ConvOp op) {
  Window window = getWindow(op);
  return isDepthwise(op) && isConstant(op.getWeight()) &&
         holdsCodes(op.getInput()) && window.size() == 2 &&
         (needsBands(op) || op.getReductionDepth() <= maxTaps) &&
         window[0].inputDilation == 1 && window[1].inputDilation == 1 &&
         std::max(window[1].stride, window[1].dilation) <= maxStep;
}

InterleavedLayout::InterleavedLayout(ConvOp op, const Target &target)
    : lanes(target.lanes), hasBands(needsBands(op)) {
  bool takesBytes =
      target.dot == DotKind::Native && !hasLongSum(op) &&
      llvm::all_of(readCenteredWeights(op.getWeight()), llvm::isInt<8>);
  dot = takesBytes ? DotKind::Native : DotKind::Widening;
  terms = takesBytes ? 4 : 2;
  ArrayRef<int64_t> shape = getShape(op.getWeight());
  channels = {shape[0], terms * lanes};
  groups = groupTaps(shape[1], shape[2], terms, hasBands);
  constexpr int64_t maxDots = 96, maxBandDots = 512;
  // With bands, the sums of all pixels stay in registers.
  widestStrip = std::max<int64_t>(
      hasBands ? std::min(maxBandDots / (terms * shape[2]),
                          (target.registers - terms - 4) / terms)
               : maxDots / (terms * std::ssize(groups)),
      1);
  Quantization codes = Quantization::of(op.getInput());
  bool asSigned =
      takesBytes ? target.hasSignedInputs : codes.type != CodeType::U8;
  flips = needsFlip(codes, asSigned);
  zeroPoint = getZeroPointAs(codes, asSigned);
}

} // namespace qopt::codegen
