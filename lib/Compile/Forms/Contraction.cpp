#include "Compile/Forms/Contraction.h"

#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt::codegen {

DotCost getDotCost(std::optional<DotKind> kind) {
  if (kind == DotKind::SaturatingPairs)
    return {.cycles = 1, .latency = 2, .spareRegisters = 3};
  if (kind == DotKind::Widening)
    return {.cycles = 0.6, .latency = 2, .spareRegisters = 2};
  return {.cycles = 0.5, .latency = 4.5, .spareRegisters = 1};
}

/// Settles how codes are multiplied. `isNarrow` says that a run holds several
/// pixels, as in an image, whose neighbours are often large together.
static void chooseDot(const Unit &unit, Operation *op, bool isNarrow,
                      Contraction &contraction) {
  constexpr int64_t minSplitRun = 8;
  // With so few products for each code, splitting costs more than it saves.
  constexpr int64_t maxUsesToWiden = 24;
  // The copy is larger, and windows address it by 32-bit offsets.
  constexpr int64_t maxSplitElements = INT32_MAX / 4;
  const Target &target = unit.target;
  WeightLayout &layout = contraction.layout;
  if (!holdsCodes(op->getOperand(0)))
    return;
  Quantization input = Quantization::of(op->getOperand(0));
  if (hasLongSum(op)) {
    layout.setCodes(input, Quantization::of(op->getOperand(1)),
                    /*signedInputs=*/true);
    layout.dot = DotKind::Widening;
    contraction.problem.skipsPadding = layout.getHeaderWords() == 0;
    return;
  }
  std::optional<bool> isSigned = target.dot == DotKind::SaturatingPairs
                                     ? chooseSplitSign(input)
                                     : target.hasSignedInputs;
  layout.setCodes(input, Quantization::of(op->getOperand(1)),
                  isSigned.value_or(false));
  layout.dot = target.dot;
  if (layout.isSplit() &&
      (!isSigned || isNarrow ||
       (layout.columns * layout.taps).getTypical() <= maxUsesToWiden ||
       layout.run.getTypical() < minSplitRun || layout.batches != 1 ||
       !isConstant(op->getOperand(1)) || layout.needsInputSums() ||
       unit.countElements(op->getOperand(0)).getTypical() > maxSplitElements))
    layout.dot = DotKind::Widening;
  layout.multipliesMatrices = !target.matrixIntrinsic.empty() &&
                              !layout.needsInputSums() &&
                              layout.run.getTypical() > 4;
  contraction.problem.skipsPadding =
      layout.isWidened() || layout.inputZeroPoint == 0;
}

/// Changes the input's `shape` to the one by which the kernel addresses it.
static void describeInput(Contraction &contraction, Extents &shape) {
  const WeightLayout &layout = contraction.layout;
  if (layout.isSplit()) {
    contraction.split.emplace(layout, multiply(shape) / layout.run);
    shape.back() = layout.groups * contraction.split->getRecordBytes();
  }
  contraction.groupStride = shape.back() / layout.groups;
}

/// Whether the taps along the window's last axis are adjacent in memory, and
/// never on padding, so that they can be read as one.
static bool hasContiguousRows(const WindowAxis &axis) {
  return axis.dilation == 1 && axis.inputDilation == 1 && axis.before <= 0 &&
         axis.after <= 0;
}

static void describe(const Unit &unit, ConvOp op, Contraction &contraction) {
  constexpr int64_t minChannelsToSplit = 16;
  TiledProblem &problem = contraction.problem;
  WeightLayout &layout = contraction.layout;
  Extents shape = unit.getExtents(op.getInput());
  Extents output = unit.getExtents(op);
  Window window = getWindow(op);
  int64_t channels = getShape(op.getWeight()).back();
  layout.groups = problem.groups = op.getGroups();
  layout.columns = problem.columns = output.back() / problem.groups;
  layout.isDepthMajor = !isConstant(op.getWeight());
  shape.back() = channels * layout.groups;

  bool joinsTaps = problem.groups == 1 && window.back().size > 1 &&
                   hasContiguousRows(window.back()) &&
                   (unit.target.dot != DotKind::SaturatingPairs ||
                    hasLongSum(op) || channels < minChannelsToSplit);
  bool isPointwise = llvm::all_of(window, [](const WindowAxis &axis) {
    return axis.size == 1 && axis.stride == 1 && axis.inputDilation == 1 &&
           axis.before == 0 && axis.after == 0;
  });
  layout.run =
      channels * (joinsTaps ? std::exchange(window.back().size, 1) : 1);
  for (const WindowAxis &axis : window)
    layout.taps *= axis.size;

  chooseDot(unit, op, joinsTaps, contraction);
  describeInput(contraction, shape);
  if (isPointwise) {
    problem.rows = multiply(ArrayRef(output).drop_back());
    problem.rowStride = shape.back();
  } else {
    problem.setWindow({window, shape, output});
    contraction.weightBatchStrides = {0};
  }
}

static void describe(const Unit &unit, MatMulOp op, Contraction &contraction) {
  TiledProblem &problem = contraction.problem;
  WeightLayout &layout = contraction.layout;
  Extents shape = unit.getExtents(op.getInput());
  Extents weights = unit.getExtents(op.getWeight());
  Extents output = unit.getExtents(op);
  layout.columns = problem.columns = output.pop_back_val();
  weights.pop_back();
  if (Extent depth = weights.pop_back_val(); depth.isStatic())
    shape.back() = depth;
  layout.run = shape.back();
  layout.isDepthMajor = true;
  layout.batches = multiply(weights);

  chooseDot(unit, op, /*isNarrow=*/false, contraction);
  describeInput(contraction, shape);
  problem.rowStride = shape.back();
  problem.taps = layout.countPackedTaps();
  if (layout.batches == 1) {
    problem.rows = multiply(output);
    return;
  }
  problem.rows = output.pop_back_val();
  problem.batchShape = output;
  for (const Extent &stride :
       getBroadcastStrides(ArrayRef(shape).drop_back(2), output))
    problem.batchStrides.push_back(stride * problem.rows * problem.rowStride);
  contraction.weightBatchStrides = getBroadcastStrides(weights, output);
}

Contraction::Contraction(const Unit &unit, Operation *op, TileShape tile)
    : lanes(unit.target.lanes) {
  // Fewer weights than this are not worth prefetching.
  constexpr int64_t cachedWeights = 32 << 10;
  // A loop's last trip left its weights in the second-level cache.
  constexpr int64_t cachedInLoop = 128 << 10;
  if (auto conv = dyn_cast<ConvOp>(op))
    describe(unit, conv, *this);
  else
    describe(unit, cast<MatMulOp>(op), *this);
  layout.tile = tile;
  layout.paddedWidth = llvm::alignTo(tile.width, lanes);
  Value weights = op->getOperand(1);
  prefetches =
      isConstant(weights) &&
      getTensorType(weights).getNumElements() >
          (isa<LoopOp>(op->getParentOp()) ? cachedInLoop : cachedWeights);
  // One instruction that multiplies pairs and adds has a dot product's latency.
  bool addsPairs = layout.isWidened() && !unit.target.pairDotIntrinsic.empty();
  cost = getDotCost(addsPairs ? DotKind::Native : layout.dot);
}

int64_t Contraction::countSums(int64_t rows, int64_t vectors) const {
  return llvm::alignTo(rows, layout.multipliesMatrices ? 2 : 1) *
         (vectors + layout.needsInputSums());
}

double Contraction::estimateCycles(TileShape tile) const {
  // What the second-level cache can be counted on to deliver.
  constexpr double weightBytesPerCycle = 24;
  int64_t vectors = llvm::divideCeil(tile.width, lanes);
  int64_t sums = countSums(tile.rows, vectors);
  int64_t factors = vectors * layout.getColumnWords();
  double loads = 0.5 * (tile.rows + factors);
  double streaming = 4.0 * factors * lanes / weightBytesPerCycle;
  double kGroup =
      std::max({sums * cost.cycles, loads, streaming, cost.latency}) +
      0.1 * loads + 0.25;
  // Signed codes are dense, and one large norm makes a block wide for all rows.
  if (split && split->blocks > 0 && split->isSigned)
    kGroup *= 1 + 0.02 * tile.rows;
  return layout.countKGroups().getTypical() * kGroup + tile.rows + 4;
}

} // namespace qopt::codegen
