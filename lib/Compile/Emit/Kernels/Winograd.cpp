// The kernel that multiplies transformed patches by transformed weights, and
// transforms the products back. See WinogradPlan.h.
//
// Transformed weights are eight times as large, so they are not stored: each
// task makes its own, a chunk at a time.

#include "Compile/Emit/Kernels/Winograd.h"
#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Kernels/Dot.h"
#include "Compile/Emit/Kernels/Kernels.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

constexpr int64_t taps = WinogradPlan::taps;
constexpr int64_t side = WinogradPlan::inputSide;
constexpr int64_t points = WinogradPlan::points;
constexpr int64_t tileVectors = WinogradPlan::tileVectors;

/// The usual transform, divided by (6, -4, -4, 1, 1, 24) / 24.
Line transformWeights(const Line &g) {
  Wrapping ends = g[0] + g[2];
  Wrapping weighted = g[0] + g[2] * 4;
  Wrapping twice = g[1] + g[1];
  return {g[0], ends + g[1], ends - g[1], weighted + twice, weighted - twice,
          g[2]};
}

/// The usual transform, after multiplying by (6, -4, -4, 1, 1, 24).
Line transformProducts(const Line &m) {
  Wrapping innerSum = (m[1] + m[2]) * 4;
  Wrapping innerDifference = (m[1] - m[2]) * 4;
  Wrapping outerSum = m[3] + m[4];
  Wrapping outerDifference = m[3] - m[4];
  return {m[0] * 6 + (outerSum - innerSum),
          outerDifference * 2 - innerDifference, outerSum * 4 - innerSum,
          (outerDifference + m[5] * 3) * 8 - innerDifference};
}

class ProductKernel {
public:
  ProductKernel(Kernel &kernel, ConvOp op, const WinogradPlan &plan,
                Value transformed, Value packed)
      : kernel(kernel), plan(plan), lanes(kernel.getTarget().lanes),
        width(plan.tile.width), kGroups(plan.getChunkKGroups()),
        weightPointWords(kGroups * width + WinogradPlan::lineWords),
        inputs(kernel.addInput(transformed)), filters(kernel.addInput(packed)),
        weights(kernel.addScratch(ElementType::I32, points * weightPointWords)),
        sums(kernel.addScratch(ElementType::I32,
                               plan.blockPatches * points * width)),
        epilogue(kernel, op, 3) {}

  void emit(const Index &block, const Index &columnTile) {
    int64_t chunks = plan.countChunks();
    Index count = plan.countPatches() % plan.blockPatches == 0
                      ? plan.blockPatches
                      : (block * -plan.blockPatches + plan.countPatches())
                            .min(plan.blockPatches);
    auto addChunk = [&](const Index &chunk, bool isFirst) {
      Pointer source = kernel.materialize(
          filters + (columnTile * chunks + chunk) * getChunkBytes());
      kernel.loop(0, kGroups * tileVectors, [&](const Index &vector) {
        transformFilters(source, vector);
      });
      Pointer patches = kernel.materialize(
          inputs + (block * chunks + chunk) * (points * plan.getPointWords()));
      kernel.loop(0, points, [&](const Index &point) {
        prefetchShare(source + getChunkBytes(), point);
        kernel.loop(0, count / plan.tile.rows, [&](const Index &rowTile) {
          multiply(patches, point, rowTile * plan.tile.rows, isFirst);
        });
      });
    };
    // With one chunk the sums need not be cleared.
    if (chunks > 1)
      kernel.loop(0, count * points, [&](const Index &number) {
        kernel.store(getZeros(width), sums + number * width);
      });
    kernel.loop(0, chunks,
                [&](const Index &chunk) { addChunk(chunk, chunks == 1); });
    Index column =
        plan.tile.cutColumns(plan.output.back()).getStart(columnTile);
    kernel.loop(0, count, [&](const Index &patch) {
      storePatch(kernel.materialize(sums + patch * (points * width)),
                 locatePatch(kernel, plan, block * plan.blockPatches + patch),
                 column);
    });
  }

private:
  int64_t getChunkBytes() const { return kGroups * taps * width * 2; }

  Value getZeros(int64_t count) {
    return kernel.splatInteger(kernel.getVectorType(count, ElementType::I32),
                               0);
  }

  void prefetchShare(const Pointer &chunk, const Index &point) {
    int64_t share = getChunkBytes() / points;
    Pointer first = kernel.materialize(chunk + point * share);
    for (int64_t byte = 0; byte < share; byte += 4 * WinogradPlan::lineWords)
      kernel.prefetch(first + byte);
  }

  /// Fills one vector of each point of `weights`.
  void transformFilters(const Pointer &source, const Index &vector) {
    Pointer bytes = kernel.materialize(source + vector * (taps * 2 * lanes));
    SmallVector<Line, 3> columns;
    for (int64_t x : llvm::seq(3)) {
      Line column;
      for (int64_t y : llvm::seq(3))
        column.emplace_back(
            kernel,
            emitWidenToHalves(
                kernel, kernel.load(bytes + (y * 3 + x) * 2 * lanes, 2 * lanes),
                ElementType::I8));
      columns.push_back(transformWeights(column));
    }
    Pointer target = kernel.materialize(weights + vector * lanes);
    for (int64_t y : llvm::seq(side)) {
      Line row =
          transformWeights({columns[0][y], columns[1][y], columns[2][y]});
      for (int64_t x : llvm::seq(side))
        kernel.store(row[x], target + (y * side + x) * weightPointWords);
    }
  }

  void multiply(const Pointer &patches, const Index &point,
                const Index &firstPatch, bool isFirst) {
    constexpr int64_t unroll = 4;
    Pointer rows = kernel.materialize(patches + point * plan.getPointWords() +
                                      firstPatch * kGroups);
    Pointer factors = kernel.materialize(weights + point * weightPointWords);
    Pointer own =
        kernel.materialize(sums + (firstPatch * points + point) * width);
    auto locateSum = [&](int64_t number) {
      return own + (number / tileVectors * points * width +
                    number % tileVectors * lanes);
    };
    Values tile;
    for (int64_t number : llvm::seq(plan.tile.rows * tileVectors))
      tile.push_back(isFirst ? getZeros(lanes)
                             : kernel.load(locateSum(number), lanes));
    tile = kernel.loop(
        0, kGroups / unroll, tile, [&](const Index &trip, Values tile) {
          Pointer input = kernel.materialize(rows + trip * unroll);
          Pointer words = kernel.materialize(factors + trip * (unroll * width));
          for (int64_t kGroup : llvm::seq(unroll))
            for (auto [number, sum] : llvm::enumerate(tile)) {
              // Loads that repeat are merged.
              Value pair = kernel.loadBroadcast(
                  input + (number / tileVectors * kGroups + kGroup), lanes);
              Value factor = kernel.load(
                  words + (kGroup * width + number % tileVectors * lanes),
                  lanes);
              sum = emitDot(kernel, kernel.getTarget(), DotKind::Widening, sum,
                            pair, factor);
            }
          return tile;
        });
    for (auto [number, sum] : llvm::enumerate(tile))
      kernel.store(sum, locateSum(number));
  }

  Line transformLine(const Pointer &first, int64_t stride) {
    Line line;
    for (int64_t i : llvm::seq(side))
      line.emplace_back(kernel, kernel.load(first + i * stride, width));
    return transformProducts(line);
  }

  void storePatch(const Pointer &own, const Corner &corner,
                  const Index &column) {
    constexpr int64_t inverseOfNine = 0x38E38E39;
    kernel.loop(0, side, [&](const Index &x) {
      Pointer first = kernel.materialize(own + x * width);
      Line line = transformLine(first, side * width);
      for (auto [y, vector] : llvm::enumerate(line))
        kernel.store(vector, first + y * side * width);
    });
    kernel.loop(
        0, plan.output[1].min(WinogradPlan::outputSide), [&](const Index &y) {
          Index pixel =
              (corner.image * plan.output[1] + corner.y + y) * plan.output[2] +
              corner.x;
          Line line = transformLine(
              kernel.materialize(own + y * (side * width)), width);
          Values accumulators;
          for (Wrapping vector : line) {
            Value scaled = vector * inverseOfNine;
            accumulators.push_back(kernel.emit<arith::ShRSIOp>(
                scaled, kernel.splatInteger(scaled.getType(), 6)));
          }
          // An image that is narrower than a patch stores its last pixel again.
          SmallVector<Index> pixels = {pixel};
          for (int64_t x : llvm::seq<int64_t>(1, WinogradPlan::outputSide)) {
            pixels.push_back(pixel + (plan.output[2] - 1).min(x));
            accumulators[x] = kernel.choose(
                Extent(x).isLess(plan.output[2]),
                [&] { return Values{accumulators[x]}; },
                [&] { return Values{accumulators[x - 1]}; })[0];
          }
          epilogue.store(accumulators, pixels, column);
        });
  }

  Kernel &kernel;
  const WinogradPlan &plan;
  int64_t lanes;
  int64_t width;
  int64_t kGroups;
  int64_t weightPointWords;
  Pointer inputs;
  Pointer filters;
  /// One chunk, transformed, as `[point][kGroup][column]`.
  Pointer weights;
  /// As `[patch][point][column]`.
  Pointer sums;
  EpilogueEmitter epilogue;
};

} // namespace

Value generateWinograd(KernelLibrary &library, ConvOp op, TileShape tile) {
  WinogradPlan plan(library, op, tile.rows);
  Value transformed = generateInputTransform(library, op, plan);
  Kernel kernel(library, op);
  ProductKernel products(kernel, op, plan, transformed,
                         createPackedWeights(op));
  Extents tasks = {plan.blocks, tile.cutColumns(plan.output[3]).count};
  Extent cycles = plan.blocks * (plan.estimateCycles(library.target) /
                                 plan.blocks.getTypical());
  kernel.addTasks(multiply(tasks), cycles, [&](const Index &task) {
    SmallVector<Index> at = kernel.delinearize(task, tasks);
    products.emit(at[0], at[1]);
  });
  return kernel.finish("winograd",
                       library.countElements(op) * op.getReductionDepth());
}

} // namespace qopt::codegen
