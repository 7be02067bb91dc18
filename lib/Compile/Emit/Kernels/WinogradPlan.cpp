#include "Compile/Emit/Kernels/WinogradPlan.h"

#include "Compile/Emit/Kernels/Dot.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt::codegen {

/// The input transform keeps a patch of all channels on the stack.
static constexpr int64_t maxChannels = 2048;
/// The sums of a block, and the weights of a chunk, are on the stack too.
static constexpr int64_t maxSumBytes = 120 << 10;
static constexpr int64_t maxWeightBytes = 80 << 10;
/// With one tile of patches, a chunk's weights should never leave the L1 cache.
static constexpr int64_t maxWeightBytesUsedOnce = 20 << 10;

static bool hasSuitableShape(ConvOp op, const Target &target) {
  if (!isPerTensorByte(op.getInput().getType()) ||
      !isConstant(op.getWeight()) || getRank(op) != 4 || op.getGroups() != 1)
    return false;
  int64_t channels = getShape(op.getInput()).back();
  ArrayRef<int64_t> output = getShape(op);
  return llvm::all_of(getWindow(op),
                      [](const WindowAxis &axis) {
                        return axis.size == 3 && axis.stride == 1 &&
                               axis.dilation == 1 && axis.inputDilation == 1;
                      }) &&
         channels <= maxChannels &&
         std::min(channels, output[3]) >=
             WinogradPlan::tileVectors * target.lanes &&
         std::min(output[1], output[2]) >= WinogradPlan::outputSide;
}

/// Whether the weights' steps fit bytes, and every accumulator 26 bits.
static bool staysExact(ConvOp op) {
  Quantization input = Quantization::of(op.getInput());
  // The bytes of a caller's input may lie outside a narrow range of codes.
  CodeRange codes = getFullRange(input.type);
  int64_t above = codes.max - input.params[0].zeroPoint;
  int64_t below = input.params[0].zeroPoint - codes.min;
  std::vector<int16_t> steps = readCenteredWeights(op.getWeight());
  int64_t depth = op.getReductionDepth();
  for (ArrayRef<int16_t> rest = steps; !rest.empty();
       rest = rest.drop_front(depth)) {
    int32_t positive = 0, negative = 0, outliers = 0;
    for (int16_t step : rest.take_front(depth)) {
      positive += std::max<int32_t>(step, 0);
      negative += std::max<int32_t>(-step, 0);
      outliers += !llvm::isInt<8>(step);
    }
    if (outliers > 0 ||
        !llvm::isInt<26>(std::max(positive * above + negative * below,
                                  positive * below + negative * above)))
      return false;
  }
  return true;
}

static void chooseBlocks(WinogradPlan &plan, const Target &target) {
  int64_t patches = countElements(plan.grid);
  int64_t patchBytes = 4 * WinogradPlan::points * plan.tile.width;
  // Fewer rows would not hide the latency of a dot product.
  int64_t fewest = std::min<int64_t>(patches, target.registers > 16 ? 5 : 4);
  int64_t most = target.registers > 16 ? 10 : 6;
  int64_t lowestCost = INT64_MAX;
  for (int64_t rows : llvm::seq_inclusive(fewest, most)) {
    int64_t tiles = llvm::divideCeil(patches, rows);
    int64_t blocks = llvm::divideCeil(tiles, maxSumBytes / patchBytes / rows);
    int64_t blockPatches = llvm::divideCeil(tiles, blocks) * rows;
    // Transforming the weights for a block costs about as much as two patches.
    int64_t cost = blocks * (blockPatches + 2);
    if (cost > lowestCost)
      continue;
    lowestCost = cost;
    plan.tile.rows = rows;
    plan.blocks = blocks;
    plan.blockPatches = blockPatches;
  }
  int64_t limit = plan.blockPatches == plan.tile.rows ? maxWeightBytesUsedOnce
                                                      : maxWeightBytes;
  plan.chunkPieces = std::max<int64_t>(limit / (patchBytes * target.lanes), 1);
  while (plan.channels.count % plan.chunkPieces > 0)
    --plan.chunkPieces;
}

/// In cycles. The constants are those of the transforms, for one vector.
static int64_t estimateCycles(const WinogradPlan &plan, const Target &target) {
  constexpr double inputCycles = 100, weightCycles = 70, outputCycles = 120;
  double dotCycles =
      getDotCost(target.dot == DotKind::Native ? target.dot : DotKind::Widening)
          .cycles;
  int64_t patches = plan.blocks * plan.blockPatches;
  int64_t vectors = WinogradPlan::tileVectors *
                    plan.tile.cutColumns(plan.output.back()).count;
  int64_t steps = plan.channels.count * target.lanes;
  return patches * plan.channels.count * inputCycles +
         plan.blocks * vectors * steps * weightCycles +
         patches * vectors *
             (steps * WinogradPlan::points * dotCycles + outputCycles);
}

std::optional<WinogradPlan> WinogradPlan::make(ConvOp op,
                                               const Target &target) {
  // Without an instruction for pairs, a dot product of bytes is far ahead.
  if (!hasSuitableShape(op, target) ||
      (target.dot == DotKind::Native && target.pairIntrinsic.empty()))
    return std::nullopt;
  WinogradPlan plan;
  plan.output.assign(getShape(op));
  plan.grid = {plan.output[0],
               llvm::divideCeilSigned(plan.output[1], outputSide),
               llvm::divideCeilSigned(plan.output[2], outputSide)};
  plan.channels = {getShape(op.getInput()).back(), 2 * target.lanes};
  plan.tile.width = tileVectors * target.lanes;
  chooseBlocks(plan, target);
  plan.cycles = estimateCycles(plan, target);

  int64_t stepSize = target.dot == DotKind::Widening ? 2 : 4;
  double direct = getDotCost(target.dot).cycles *
                  op.getType().getNumElements() * op.getReductionDepth() /
                  (stepSize * target.lanes);
  // The direct form with a native dot product runs at the peak, and this does
  // not.
  double margin = target.dot == DotKind::Native ? 1.25 : 1;
  if (margin * plan.cycles > direct || !staysExact(op))
    return std::nullopt;
  return plan;
}

WinogradPlan::Corner WinogradPlan::locate(Emitter &emitter, Index patch) const {
  SmallVector<Index> at =
      emitter.delinearize(patch.min(countElements(grid) - 1), grid);
  return {at[0], Pieces(output[1], outputSide).getStart(at[1]),
          Pieces(output[2], outputSide).getStart(at[2])};
}

} // namespace qopt::codegen
