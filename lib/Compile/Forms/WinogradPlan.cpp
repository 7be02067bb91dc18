#include "Compile/Forms/WinogradPlan.h"

#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt::codegen {

/// The input transform keeps a patch of all channels on the stack.
static constexpr int64_t maxChannels = 2048;
/// The sums of a block are on the stack too.
static constexpr int64_t maxSumBytes = 160 << 10;
/// The weights of a chunk share the first-level cache with a tile's sums.
static constexpr int64_t maxWeightBytes = 12 << 10;

bool WinogradPlan::hasSuitableShape(const Unit &unit, ConvOp op) {
  if (!isPerTensorByte(op.getInput().getType()) ||
      !isConstant(op.getWeight()) || getRank(op) != 4 || op.getGroups() != 1)
    return false;
  ArrayRef<int64_t> weight = getShape(op.getWeight());
  Extents output = unit.getExtents(op);
  return llvm::all_of(getWindow(op),
                      [](const WindowAxis &axis) {
                        return axis.size == 3 && axis.stride == 1 &&
                               axis.dilation == 1 && axis.inputDilation == 1;
                      }) &&
         weight[3] <= maxChannels &&
         std::min(weight[3], weight[0]) >= tileVectors * unit.target.lanes &&
         output[1].isLess(outputSide) != 1 && output[2].isLess(outputSide) != 1;
}

/// Whether the centered weights fit bytes, and every accumulator 26 bits.
static bool staysExact(ConvOp op) {
  Quantization input = Quantization::of(op.getInput());
  // The bytes of a caller's input may lie outside a narrow range of codes.
  CodeRange codes = getFullRange(input.type);
  int64_t above = codes.max - input.params[0].zeroPoint;
  int64_t below = input.params[0].zeroPoint - codes.min;
  std::vector<int16_t> weights = readCenteredWeights(op.getWeight());
  int64_t depth = op.getReductionDepth();
  for (ArrayRef<int16_t> rest = weights; !rest.empty();
       rest = rest.drop_front(depth)) {
    int32_t positive = 0, negative = 0, outliers = 0;
    for (int16_t weight : rest.take_front(depth)) {
      positive += std::max<int32_t>(weight, 0);
      negative += std::max<int32_t>(-weight, 0);
      outliers += !llvm::isInt<8>(weight);
    }
    if (outliers > 0 ||
        !llvm::isInt<26>(std::max(positive * above + negative * below,
                                  positive * below + negative * above)))
      return false;
  }
  return true;
}

bool WinogradPlan::isPossible(const Unit &unit, ConvOp op) {
  return hasSuitableShape(unit, op) && staysExact(op);
}

WinogradPlan::WinogradPlan(const Unit &unit, ConvOp op, int64_t rows)
    : output(unit.getExtents(op)),
      grid{output[0], output[1].divideCeil(outputSide),
           output[2].divideCeil(outputSide)},
      channels(getShape(op.getWeight()).back(), 2 * unit.target.lanes),
      tile{rows, tileVectors * unit.target.lanes} {
  int64_t patchBytes = 4 * outputSide * inputSide * tile.width;
  int64_t tiles = llvm::divideCeil(multiply(grid).getTypical(), rows);
  int64_t evenBlocks = llvm::divideCeil(tiles, maxSumBytes / patchBytes / rows);
  blockPatches = llvm::divideCeil(tiles, evenBlocks) * rows;
  blocks = multiply(grid).divideCeil(blockPatches);

  int64_t pieceBytes = 4 * inputSide * unit.target.lanes * tile.width;
  chunkPieces = std::max<int64_t>(maxWeightBytes / pieceBytes, 1);
  while (channels.count % chunkPieces != 0)
    --chunkPieces;
}

Shape WinogradPlan::getPackedShape() const {
  int64_t lanes = channels.width / 2;
  return getStaticSizes({tile.cutColumns(output.back()).count,
                         channels.count * lanes, tileVectors, taps, lanes, 2});
}

int64_t WinogradPlan::estimateCycles(const Target &target) const {
  // Those of the transforms, for one vector.
  constexpr double inputCycles = 100, weightCycles = 70, outputCycles = 120;
  double dotCycles =
      getDotCost(target.dot == DotKind::Native ? target.dot : DotKind::Widening)
          .cycles;
  int64_t patches = blocks.getTypical() * blockPatches;
  int64_t vectors =
      tileVectors * tile.cutColumns(output.back()).count.getStatic();
  int64_t pieces = channels.count.getStatic();
  int64_t kGroups = pieces * target.lanes;
  return patches * pieces * inputCycles +
         blocks.getTypical() * vectors * kGroups * weightCycles +
         patches * vectors * (kGroups * points * dotCycles + outputCycles);
}

} // namespace qopt::codegen
