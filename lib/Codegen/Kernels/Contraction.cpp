// Convolution and matmul, on floats and on codes. Each step broadcasts a word
// of each row's input, and multiplies it with a few vectors of packed weights.

#include "Codegen/Kernels/Combination.h"
#include "Codegen/Kernels/Dot.h"
#include "Codegen/Kernels/Kernels.h"
#include "Codegen/Kernels/Packing.h"
#include "Dialect/Constants.h"
#include "Dialect/GraphBuilder.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// Past this share of split vectors, widening every byte is the faster way.
constexpr double maxSaturation = 0.25;
/// Each row of a windowed tile needs a pointer in a general register.
constexpr int64_t maxTileRows = 8;
constexpr int64_t maxTileVectors = 8;
/// What the second-level cache can be counted on to deliver.
constexpr double weightBytesPerCycle = 24;

struct Contraction {
  TiledProblem problem;
  WeightLayout layout;
  /// The packed weights of each batch, as `TiledProblem::batchStrides`.
  Shape weightBatchStrides;
  /// How far apart the inputs of two groups are.
  int64_t groupStride = 0;
  /// The weights as `layout` describes them.
  Value weights;
};

/// The tile with the fewest cycles for the whole problem, that fits the
/// registers.
TileSchedule chooseTile(const Contraction &contraction, const Target &target) {
  const TiledProblem &problem = contraction.problem;
  const WeightLayout &layout = contraction.layout;
  DotCost cost = getDotCost(layout.dot);
  int64_t sumsRows = layout.needsInputSums();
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
      if (rows * all + held + cost.spareRegisters + layout.flipsInput >
              target.registers ||
          (vectors - 1) * target.lanes >= problem.columns)
        break;
      TileShape shape{rows, std::min(vectors * target.lanes, problem.columns)};
      double loads = 0.5 * (rows + vectors);
      double streaming = 4.0 * vectors * target.lanes / weightBytesPerCycle;
      double step =
          std::max({rows * all * cost.cycles, loads, streaming, cost.latency}) +
          0.1 * loads + 0.25;
      double tap = layout.countSteps() * step + rows + 4;
      double cycles =
          shape.countColumnTiles(problem.columns) *
          (visitedTaps * tap +
           llvm::divideCeil(problem.rows, rows) * rows * (3.0 * vectors + 2));
      if (cycles < fewest) {
        fewest = cycles;
        best = {shape, false, static_cast<int64_t>(tap)};
      }
    }
  }
  return best;
}

class DotArithmetic : public TileArithmetic {
public:
  DotArithmetic(Kernel &kernel, const Contraction &contraction, Value packed)
      : kernel(kernel), contraction(contraction), layout(contraction.layout),
        lanes(kernel.getTarget().lanes), vectors(layout.paddedWidth / lanes),
        perRow(vectors + layout.needsInputSums()),
        weights(kernel.addInput(packed)) {}

  void setRemainders(Value words, Value starts) {
    remainders = kernel.addInput(words);
    remainderStarts = kernel.addInput(starts);
  }

  Values start(const Tile &tile) override {
    tileNumber = emitOffset(kernel, tile.batch, contraction.problem.batchShape,
                            contraction.weightBatchStrides) *
                     layout.countTiles() +
                 tile.columnTile;
    tileWeights =
        kernel.materialize(weights + tileNumber * layout.getTileWords());
    Type type = kernel.getVectorType(lanes, weights.type);
    Values row(perRow, layout.dot ? kernel.splatInteger(type, 0)
                                  : kernel.splat(type, 0));
    if (layout.packsBytes() && layout.inputZeroPoint != 0)
      for (int64_t vector : llvm::seq(vectors))
        row[vector] = kernel.load(tileWeights + vector * lanes, lanes);
    Values sums;
    for (int64_t left = layout.tile.rows; left > 0; --left)
      llvm::append_range(sums, row);
    return sums;
  }

  Values addTap(const Tile &tile, Index tap, ArrayRef<Pointer> pixels,
                Values sums) override {
    Index groupOffset = tile.group * contraction.groupStride;
    auto inputs = llvm::map_to_vector(pixels, [&](const Pointer &pixel) {
      return kernel.materialize(pixel + groupOffset);
    });
    Pointer tapWeights = kernel.materialize(
        tileWeights + layout.getHeaderWords() + tap * layout.getTapWords());
    int64_t size = layout.getStepSize();
    int64_t whole = layout.countWholeSteps();
    int64_t unroll = whole <= 8 ? std::max<int64_t>(whole, 1) : 2;
    sums = kernel.loop(0, whole / unroll, sums, [&](Index trip, Values sums) {
      Index first = trip * unroll;
      Index offset = first * size;
      Pointer words =
          kernel.materialize(tapWeights + first * layout.paddedWidth);
      for (int64_t i : llvm::seq(unroll))
        addStep(inputs, offset + i * size, {0, 0, size},
                words + i * layout.paddedWidth, sums);
      return sums;
    });
    for (int64_t number :
         llvm::seq(whole - whole % unroll, layout.countSteps())) {
      DotStep step = layout.getStep(number);
      addStep(inputs, step.offset, step,
              tapWeights + number * layout.paddedWidth, sums);
    }
    if (remainders)
      addRemainders(inputs, tap, sums);
    return sums;
  }

  Value finishRow(const Tile &tile, int64_t row, Index,
                  ArrayRef<Value> sums) override {
    ArrayRef<Value> own = sums.slice(row * perRow, perRow);
    int64_t width = layout.tile.width;
    Value result =
        kernel.slice(kernel.concat(own.take_front(vectors)), 0, width);
    if (perRow == vectors)
      return result;
    // Each lane of the extra accumulator holds the sum of the row's inputs.
    if (!zeroPoints)
      zeroPoints = kernel.addTable(layout.weightZeroPoints);
    Shape repeated;
    for (int64_t lane : llvm::seq(width))
      repeated.push_back(lane % lanes);
    Value inputSums = kernel.shuffle(own.back(), repeated);
    return kernel.emit<arith::SubIOp>(
        result, kernel.emit<arith::MulIOp>(
                    inputSums, kernel.load(*zeroPoints + tile.column, width)));
  }

private:
  Value dot(Value sum, Value input, Value factor) {
    return emitDot(kernel, kernel.getTarget(), layout.dot, sum, input, factor);
  }

  /// One word of input, in every lane.
  Value loadInput(const Pointer &input) {
    if (!layout.dot)
      return kernel.loadBroadcast(input, lanes);
    Value words;
    if (layout.run >= layout.getStepSize()) {
      words = kernel.loadBroadcast(kernel.reinterpret(input, ElementType::I32),
                                   lanes);
    } else {
      Value bytes = kernel.load(input, layout.run * input.unit);
      Value zeros =
          kernel.splatInteger(kernel.getVectorType(4, ElementType::I8), 0);
      words = kernel.shuffle(
          kernel.bitcast(kernel.extend(bytes, zeros), kernel.getI32Type()),
          Shape(lanes, 0));
    }
    if (!layout.packsBytes() || !layout.flipsInput)
      return words;
    return kernel.emit<arith::XOrIOp>(
        words, kernel.splatInteger(words.getType(), 0x80808080));
  }

  void addStep(ArrayRef<Pointer> inputs, Index offset, DotStep step,
               const Pointer &words, Values &sums) {
    Values factors;
    for (int64_t vector : llvm::seq(vectors))
      factors.push_back(kernel.load(words + vector * lanes, lanes));
    if (layout.needsInputSums()) {
      int64_t ones = 0;
      for (int64_t i = step.first; i < step.end; ++i)
        ones |= int64_t{1} << 8 * i;
      factors.push_back(kernel.splatInteger(factors[0].getType(), ones));
    }
    for (auto [row, input] : llvm::enumerate(inputs)) {
      Value broadcast = loadInput(input + offset);
      for (auto [sum, factor] :
           llvm::zip(llvm::drop_begin(sums, row * perRow), factors))
        sum = dot(sum, broadcast, factor);
    }
  }

  /// Adds the few weights that packing took out of their pairs.
  void addRemainders(ArrayRef<Pointer> inputs, Index tap, Values &sums) {
    Pointer starts = kernel.materialize(
        remainderStarts + (tileNumber * layout.taps + tap) * vectors);
    for (int64_t vector : llvm::seq(vectors)) {
      Values column;
      for (int64_t row : llvm::seq(layout.tile.rows))
        column.push_back(sums[row * perRow + vector]);
      Index begin = kernel.loadIndex(starts + vector);
      column = kernel.loop(begin, kernel.loadIndex(starts + (vector + 1)),
                           column, [&](Index number, Values column) {
                             Pointer remainder = kernel.materialize(
                                 *remainders + number * (lanes + 1));
                             Value factor = kernel.load(remainder, lanes);
                             Index offset = kernel.loadIndex(remainder + lanes);
                             for (auto [sum, input] : llvm::zip(column, inputs))
                               sum =
                                   dot(sum, loadInput(input + offset), factor);
                             return column;
                           });
      for (auto [row, sum] : llvm::enumerate(column))
        sums[row * perRow + vector] = sum;
    }
  }

  Kernel &kernel;
  const Contraction &contraction;
  const WeightLayout &layout;
  int64_t lanes;
  int64_t vectors;
  /// One more than `vectors` if the weights have a zero point.
  int64_t perRow;
  Pointer weights;
  std::optional<Pointer> remainders;
  Pointer remainderStarts;
  std::optional<Pointer> zeroPoints;
  Index tileNumber;
  Pointer tileWeights;
};

DotKind chooseDotKind(Contraction &contraction, const Target &target) {
  WeightLayout &layout = contraction.layout;
  layout.dot = target.dot;
  if (target.dot != DotKind::SaturatingPairs)
    return target.dot;
  if (!isConstant(contraction.weights))
    return DotKind::Widening;
  // With few rows the time goes into reading weights, which widening doubles.
  const TiledProblem &problem = contraction.problem;
  bool widens = problem.batches * problem.rows > maxTileRows &&
                estimateSaturation(layout, contraction.weights, target.lanes) >
                    maxSaturation;
  return widens ? DotKind::Widening : target.dot;
}

template <typename Op>
Value generateKernel(KernelLibrary &library, WeightCache &cache, Op op,
                     Contraction contraction) {
  const Target &target = library.getTarget();
  TiledProblem &problem = contraction.problem;
  WeightLayout &layout = contraction.layout;
  Value input = op.getInput();
  Value weights = contraction.weights;
  layout.groups = problem.groups;
  layout.columns = problem.columns;
  layout.taps = problem.taps;
  if (holdsCodes(input)) {
    layout.setCodes(Quantization::of(input), Quantization::of(op.getWeight()),
                    target);
    layout.dot = chooseDotKind(contraction, target);
    problem.skipsPadding = layout.isWidened() || layout.inputZeroPoint == 0;
  }
  if (layout.isWidened())
    input = generateWideningKernel(library, op, input);
  int64_t unit = layout.isWidened() ? 2 : 1;
  problem.paddingPixel = repeat(
      getZero(input),
      unit * ((problem.groups - 1) * contraction.groupStride + layout.run));

  TileSchedule schedule = chooseTile(contraction, target);
  schedule.columnsOutermost =
      layout.batches == 1 && getTensorType(weights).getNumElements() >
                                 getTensorType(op.getInput()).getNumElements();
  layout.tile = schedule.shape;
  layout.paddedWidth = llvm::alignTo(layout.tile.width, target.lanes);

  Kernel kernel(library, op);
  auto materialize = [&](TypedAttr value) -> Value {
    return ConstantOp::create(kernel.getGraphBuilder(), op.getLoc(), value);
  };
  PackedWeights packed;
  if (isConstant(weights))
    packed = packWeights(cache, layout, weights, target.lanes);
  DotArithmetic arithmetic(
      kernel, contraction,
      packed.tiles ? materialize(packed.tiles)
                   : generatePackingKernel(library, op, layout, weights));
  if (packed.remainders) {
    Value remainders = materialize(packed.remainders);
    arithmetic.setRemainders(remainders, materialize(packed.remainderStarts));
  }
  TailEmitter tail(kernel, op, getRank(op) - 1);
  Pointer start = kernel.addInput(input);
  start.unit = unit;
  emitTileLoop(kernel, problem, schedule, start, arithmetic, tail);
  return kernel.finish(op.getQuantKind(),
                       op.getType().getNumElements() * layout.getDepth());
}

/// Whether the taps along the window's last axis are adjacent in memory, and
/// never on padding, so that they can be read as one.
bool hasContiguousRows(const WindowAxis &axis) {
  return axis.dilation == 1 && axis.inputDilation == 1 && axis.before <= 0 &&
         axis.after <= 0;
}

} // namespace

Value generateContraction(KernelLibrary &library, WeightCache &cache,
                          ConvOp op) {
  ArrayRef<int64_t> input = getShape(op.getInput());
  ArrayRef<int64_t> output = getShape(op);
  Window window = getWindow(op);
  Contraction contraction;
  TiledProblem &problem = contraction.problem;
  WeightLayout &layout = contraction.layout;
  Value &weights = contraction.weights = op.getWeight();
  problem.groups = op.getGroups();
  problem.columns = output.back() / problem.groups;
  layout.run = contraction.groupStride = input.back() / problem.groups;

  if (llvm::all_of(window, [](const WindowAxis &axis) {
        return axis.size == 1 && axis.stride == 1 && axis.inputDilation == 1 &&
               axis.before == 0 && axis.after == 0;
      })) {
    problem.rows = countElements(output.drop_back());
    problem.rowStride = input.back();
  } else {
    if (problem.groups == 1 && hasContiguousRows(window.back()))
      layout.run *= std::exchange(window.back().size, 1);
    problem.setWindow(window, input, output);
    contraction.weightBatchStrides = {0};
  }

  if (!isConstant(op.getWeight())) {
    OpBuilder builder(op);
    GraphBuilder graph(builder, op.getLoc());
    // As plain integers, since the scales of the outputs would not survive.
    if (holdsCodes(weights))
      weights = graph.bitcast(weights, builder.getI8Type());
    auto moved = graph.moveAxis(weights, 0, getRank(weights) - 1)
                     .getDefiningOp<TransposeOp>();
    layout.isDepthMajor = true;
    weights = generate(library, moved);
  }
  return generateKernel(library, cache, op, std::move(contraction));
}

Value generateContraction(KernelLibrary &library, WeightCache &cache,
                          MatMulOp op) {
  ArrayRef<int64_t> input = getShape(op.getInput());
  ArrayRef<int64_t> weightBatches = getShape(op.getWeight()).drop_back(2);
  ArrayRef<int64_t> output = getShape(op);
  Contraction contraction;
  TiledProblem &problem = contraction.problem;
  WeightLayout &layout = contraction.layout;
  contraction.weights = op.getWeight();
  problem.columns = output.back();
  problem.rowStride = layout.run = input.back();
  layout.isDepthMajor = true;
  layout.batches = countElements(weightBatches);
  if (layout.batches == 1) {
    problem.rows = countElements(output.drop_back());
    return generateKernel(library, cache, op, std::move(contraction));
  }
  problem.rows = output.end()[-2];
  problem.batchShape.assign(output.drop_back(2));
  problem.batches = countElements(problem.batchShape);
  problem.batchStrides = getBroadcastStrides(input, output);
  problem.batchStrides.pop_back_n(2);
  contraction.weightBatchStrides =
      getBroadcastStrides(weightBatches, problem.batchShape);
  return generateKernel(library, cache, op, std::move(contraction));
}

} // namespace qopt::codegen
