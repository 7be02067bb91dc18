// Convolution and matmul, on floats and on codes: the choice of a dot product
// and a tile, and of the forms in which the kernel reads its factors.

#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Kernels/Dot.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/LongArithmetic.h"
#include "Compile/Emit/Kernels/SplitArithmetic.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/GraphBuilder.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// Each row of a windowed tile needs a pointer in a general register.
constexpr int64_t maxTileRows = 8;
constexpr int64_t maxTileVectors = 8;
/// Fewer weights than this are not worth prefetching.
constexpr int64_t cachedWeights = 32 << 10;
/// What the second-level cache can be counted on to deliver.
constexpr double weightBytesPerCycle = 24;

/// The tile with the fewest cycles for the whole problem, that fits the
/// registers.
TileSchedule chooseTile(const Contraction &contraction, const Target &target) {
  const TiledProblem &problem = contraction.problem;
  const WeightLayout &layout = contraction.layout;
  // One instruction that multiplies pairs and adds has a dot product's latency.
  bool addsPairs = layout.isWidened() && !target.pairDotIntrinsic.empty();
  DotCost cost = getDotCost(addsPairs ? DotKind::Native : layout.dot);
  int64_t sumsRows = layout.needsInputSums();
  bool flips = layout.flipsInput && layout.dot == DotKind::Native;
  TileSchedule best;
  double fewest = INFINITY;
  for (int64_t rows :
       llvm::seq_inclusive<int64_t>(1, std::min(problem.rows, maxTileRows))) {
    int64_t visitedTaps =
        problem.skipsPadding && problem.window
            ? TapTable(*problem.window, rows, true).visitedTaps
            : llvm::divideCeil(problem.rows, rows) * problem.taps;
    for (int64_t vectors : llvm::seq_inclusive<int64_t>(1, maxTileVectors)) {
      int64_t all = vectors + sumsRows;
      // With one row, each vector of weights is used as soon as it is loaded.
      int64_t held = rows == 1 ? 1 : all;
      if (rows * all + held + cost.spareRegisters + flips > target.registers ||
          (vectors - 1) * target.lanes >= problem.columns)
        break;
      TileShape shape{rows, std::min(vectors * target.lanes, problem.columns)};
      double loads = 0.5 * (rows + vectors);
      double streaming = 4.0 * vectors * target.lanes / weightBytesPerCycle;
      double kGroup =
          std::max({rows * all * cost.cycles, loads, streaming, cost.latency}) +
          0.1 * loads + 0.25;
      double tap = layout.countKGroups() * kGroup + rows + 4;
      double cycles =
          shape.cutColumns(problem.columns).count *
          (visitedTaps * tap + llvm::divideCeil(problem.rows, rows) *
                                   (rows * (3.0 * vectors + 1) + 12));
      if (cycles < fewest) {
        fewest = cycles;
        best = {shape, false, static_cast<int64_t>(tap)};
      }
    }
  }
  return best;
}

/// Settles how codes are multiplied. `isNarrow` says that a run holds several
/// pixels, as in an image, whose neighbours are often large together.
template <typename Op>
void chooseDot(Op op, bool isNarrow, Contraction &contraction,
               const Target &target) {
  constexpr int64_t minSplitRun = 8;
  // The copy is larger, and windows address it by 32-bit offsets.
  constexpr int64_t maxSplitElements = INT32_MAX / 4;
  WeightLayout &layout = contraction.layout;
  if (!holdsCodes(op.getInput()))
    return;
  Quantization input = Quantization::of(op.getInput());
  if (hasLongSum(op)) {
    layout.setCodes(input, Quantization::of(op.getWeight()),
                    /*signedInputs=*/true);
    layout.dot = DotKind::Widening;
    contraction.problem.skipsPadding = layout.getHeaderWords() == 0;
    return;
  }
  std::optional<bool> isSigned = target.dot == DotKind::SaturatingPairs
                                     ? chooseSplitSign(input)
                                     : target.hasSignedInputs;
  layout.setCodes(input, Quantization::of(op.getWeight()),
                  isSigned.value_or(false));
  layout.dot = target.dot;
  if (layout.isSplit() &&
      (!isSigned || isNarrow || layout.run < minSplitRun ||
       layout.batches > 1 || !isConstant(contraction.weights) ||
       layout.needsInputSums() ||
       getTensorType(op.getInput()).getNumElements() > maxSplitElements))
    layout.dot = DotKind::Widening;
  contraction.problem.skipsPadding =
      layout.isWidened() || layout.inputZeroPoint == 0;
}

/// The input in the form that the dot product reads.
struct PreparedInput {
  Value tensor;
  /// As `Pointer::unit`.
  int64_t unit = 1;
  std::optional<SplitLayout> split;
};

/// Also sets what `contraction` says of one pixel, and changes the input's
/// `shape` to the one by which the new form is addressed.
template <typename Op>
PreparedInput prepareInput(KernelLibrary &library, Op op,
                           Contraction &contraction, Shape &shape) {
  const WeightLayout &layout = contraction.layout;
  PreparedInput input{op.getInput()};
  contraction.groupStride = shape.back() / layout.groups;
  if (layout.isSplit()) {
    const SplitLayout &split =
        input.split.emplace(layout, countElements(shape) / layout.run);
    input.tensor = generateSplittingKernel(library, op, input.tensor, split,
                                           layout.flipsInput);
    contraction.groupStride = split.getRecordBytes();
    contraction.problem.paddingPixel =
        repeat(split.getPadding(layout.inputZeroPoint), layout.groups);
    shape.back() = layout.groups * split.getRecordBytes();
    return input;
  }
  if (layout.has16BitInput && layout.flipsInput)
    input = {generateFlippingKernel(library, op, input.tensor)};
  else if (layout.isWidened() && !layout.has16BitInput)
    input = {generateWideningKernel(library, op, input.tensor), 2};
  Tensor zero = getZero(input.tensor);
  if (layout.has16BitInput)
    reference::store(zero, 0, {.integer = layout.inputZeroPoint});
  contraction.problem.paddingPixel = repeat(
      zero, input.unit * (shape.back() - contraction.groupStride + layout.run));
  return input;
}

template <typename Op>
Value generateKernel(KernelLibrary &library, WeightCache &cache, Op op,
                     const PreparedInput &input, Contraction &contraction) {
  const Target &target = library.getTarget();
  WeightLayout &layout = contraction.layout;
  Value weights = contraction.weights;
  TileSchedule schedule = chooseTile(contraction, target);
  // Threads that split the columns share the activations; else the weights.
  int64_t weightCount = getTensorType(weights).getNumElements();
  schedule.columnsOutermost =
      layout.batches == 1 &&
      weightCount > getTensorType(op.getInput()).getNumElements() +
                        op.getType().getNumElements() / 2;
  contraction.prefetches = isConstant(weights) && weightCount > cachedWeights;
  layout.tile = schedule.shape;
  layout.paddedWidth = llvm::alignTo(layout.tile.width, target.lanes);
  Value packed = isConstant(weights)
                     ? packWeights(cache, op, layout, weights)
                     : generatePackingKernel(library, op, layout, weights);

  Kernel kernel(library, op);
  std::unique_ptr<DotArithmetic> arithmetic;
  if (input.split)
    arithmetic = std::make_unique<SplitArithmetic>(kernel, contraction, packed,
                                                   *input.split);
  else if (hasLongSum(op))
    arithmetic =
        std::make_unique<LongArithmetic>(kernel, contraction, packed, op);
  else
    arithmetic = std::make_unique<DotArithmetic>(kernel, contraction, packed);
  EpilogueEmitter epilogue(kernel, op, getRank(op) - 1);
  Pointer start = kernel.addInput(input.tensor);
  start.unit = input.unit;
  emitTileLoop(kernel, contraction.problem, schedule, start, *arithmetic,
               epilogue);
  return kernel.finish(op.getQuantKind(),
                       op.getType().getNumElements() * layout.getDepth());
}

/// Whether the taps along the window's last axis are adjacent in memory, and
/// never on padding, so that they can be read as one.
bool hasContiguousRows(const WindowAxis &axis) {
  return axis.dilation == 1 && axis.inputDilation == 1 && axis.before <= 0 &&
         axis.after <= 0;
}

/// Weights that are known only at run time, with the outputs last.
Value generateDepthMajor(KernelLibrary &library, ConvOp op) {
  OpBuilder builder(op);
  GraphBuilder graph(builder, op.getLoc());
  Value weights = op.getWeight();
  // As plain integers, since the scales of the outputs would not survive.
  if (holdsCodes(weights))
    weights = graph.bitcast(weights, builder.getI8Type());
  return generate(library, graph.moveAxis(weights, 0, getRank(weights) - 1)
                               .getDefiningOp<TransposeOp>());
}

} // namespace

Value generateContraction(KernelLibrary &library, WeightCache &cache,
                          ConvOp op) {
  constexpr int64_t minChannelsToSplit = 16;
  const Target &target = library.getTarget();
  Shape shape(getShape(op.getInput()));
  ArrayRef<int64_t> output = getShape(op);
  Window window = getWindow(op);
  Contraction contraction;
  TiledProblem &problem = contraction.problem;
  WeightLayout &layout = contraction.layout;
  layout.groups = problem.groups = op.getGroups();
  layout.columns = problem.columns = output.back() / problem.groups;
  layout.run = shape.back() / problem.groups;
  layout.isDepthMajor = !isConstant(op.getWeight());
  contraction.weights =
      layout.isDepthMajor ? generateDepthMajor(library, op) : op.getWeight();

  bool joinsTaps = problem.groups == 1 && window.back().size > 1 &&
                   hasContiguousRows(window.back()) &&
                   (target.dot != DotKind::SaturatingPairs || hasLongSum(op) ||
                    layout.run < minChannelsToSplit);
  bool isPointwise = llvm::all_of(window, [](const WindowAxis &axis) {
    return axis.size == 1 && axis.stride == 1 && axis.inputDilation == 1 &&
           axis.before == 0 && axis.after == 0;
  });
  if (joinsTaps)
    layout.run *= std::exchange(window.back().size, 1);
  for (const WindowAxis &axis : window)
    layout.taps *= axis.size;
  chooseDot(op, joinsTaps, contraction, target);
  PreparedInput input = prepareInput(library, op, contraction, shape);
  if (isPointwise) {
    problem.rows = countElements(output.drop_back());
    problem.rowStride = shape.back();
  } else {
    problem.setWindow(window, shape, output);
    contraction.weightBatchStrides = {0};
  }
  return generateKernel(library, cache, op, input, contraction);
}

Value generateContraction(KernelLibrary &library, WeightCache &cache,
                          MatMulOp op) {
  Shape shape(getShape(op.getInput()));
  ArrayRef<int64_t> weightBatches = getShape(op.getWeight()).drop_back(2);
  ArrayRef<int64_t> output = getShape(op);
  Contraction contraction;
  TiledProblem &problem = contraction.problem;
  WeightLayout &layout = contraction.layout;
  contraction.weights = op.getWeight();
  layout.columns = problem.columns = output.back();
  layout.run = shape.back();
  layout.isDepthMajor = true;
  layout.batches = countElements(weightBatches);
  chooseDot(op, /*isNarrow=*/false, contraction, library.getTarget());
  PreparedInput input = prepareInput(library, op, contraction, shape);
  problem.rowStride = shape.back();
  problem.taps = layout.countPackedTaps();
  if (layout.batches == 1) {
    problem.rows = countElements(output.drop_back());
    return generateKernel(library, cache, op, input, contraction);
  }
  problem.rows = output.end()[-2];
  problem.batchShape.assign(output.drop_back(2));
  problem.batches = countElements(problem.batchShape);
  problem.batchStrides = getBroadcastStrides(shape, output);
  problem.batchStrides.pop_back_n(2);
  contraction.weightBatchStrides =
      getBroadcastStrides(weightBatches, problem.batchShape);
  return generateKernel(library, cache, op, input, contraction);
}

} // namespace qopt::codegen
