// The kernel that multiplies transformed patches by transformed weights, and
// transforms the products back. See WinogradPlan.h.
//
// Transformed weights are eight times as large, so they are not stored: each
// task makes its own, for one column of points and one chunk of channels at a
// time, so that they never leave the first-level cache.

#include "Compile/Emit/Kernels/Winograd.h"
#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Kernels/Dot.h"
#include "Compile/Emit/Kernels/Kernels.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

constexpr int64_t taps = WinogradPlan::taps;
constexpr int64_t side = WinogradPlan::inputSide;
constexpr int64_t outputSide = WinogradPlan::outputSide;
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
        rows(plan.tile.rows), width(plan.tile.width),
        kGroups(plan.getChunkKGroups()), chunks(plan.countChunks()),
        weightPointWords(kGroups * width + WinogradPlan::lineWords),
        inputs(kernel.addInput(transformed)), filters(kernel.addInput(packed)),
        weights(kernel.addScratch(ElementType::I32, side * weightPointWords)),
        sums(kernel.addScratch(ElementType::I32,
                               (chunks > 1 ? plan.blockPatches : rows) * side *
                                   width)),
        halfway(kernel.addScratch(
            ElementType::I32, plan.blockPatches * outputSide * side * width)),
        epilogue(kernel, op, 3) {}

  void emit(const Index &block, const Index &columnTile) {
    Index count = plan.countPatches() % plan.blockPatches == 0
                      ? plan.blockPatches
                      : (block * -plan.blockPatches + plan.countPatches())
                            .min(plan.blockPatches);
    kernel.loop(0, side, [&](const Index &x) {
      kernel.loop(0, chunks, [&](const Index &chunk) {
        transformFilters(columnTile, x, chunk);
        Pointer patches =
            kernel.materialize(inputs + ((block * side + x) * chunks + chunk) *
                                            plan.getChunkWords());
        kernel.loop(0, count / rows, [&](const Index &rowTile) {
          addChunk(patches, x, chunk, rowTile);
        });
      });
    });
    Index column =
        plan.tile.cutColumns(plan.output.back()).getStart(columnTile);
    kernel.loop(0, count, [&](const Index &patch) {
      storePatch(
          kernel.materialize(halfway + patch * (outputSide * side * width)),
          locatePatch(kernel, plan, block * plan.blockPatches + patch), column);
    });
  }

private:
  /// Fills `weights`, and fetches a share of the next tile's filters.
  void transformFilters(const Index &columnTile, const Index &x,
                        const Index &chunk) {
    int64_t vectors = kGroups * tileVectors, vectorBytes = taps * 2 * lanes;
    Pointer own = filters + columnTile * (chunks * vectors * vectorBytes);
    Pointer source = kernel.materialize(own + chunk * (vectors * vectorBytes));
    Pointer ahead = kernel.materialize(
        own + ((x + side) * chunks + chunk) * (vectors * vectorBytes / side));
    for (int64_t column : llvm::seq(side))
      kernel.branch(kernel.isWithin(x + -column, 1), [&] {
        kernel.loop(0, vectors, [&](const Index &vector) {
          kernel.prefetch(ahead + vector * (vectorBytes / side));
          transformVector(kernel.materialize(source + vector * vectorBytes),
                          column, kernel.materialize(weights + vector * lanes));
        });
      });
  }

  void transformVector(const Pointer &bytes, int64_t x, const Pointer &target) {
    Line column;
    for (int64_t y : llvm::seq(3)) {
      Line row;
      for (int64_t tap : llvm::seq(3 * y, 3 * y + 3))
        row.emplace_back(
            kernel, emitWidenToHalves(
                        kernel, kernel.load(bytes + tap * 2 * lanes, 2 * lanes),
                        ElementType::I8));
      column.push_back(transformWeights(row)[x]);
    }
    column = transformWeights(column);
    for (auto [y, vector] : llvm::enumerate(column))
      kernel.store(vector, target + y * weightPointWords);
  }

  /// After the last chunk, transforms the sums along their column.
  void addChunk(const Pointer &patches, const Index &x, const Index &chunk,
                const Index &rowTile) {
    Pointer own = kernel.materialize(
        sums + rowTile * (chunks > 1 ? side * rows * width : 0));
    kernel.loop(0, side, [&](const Index &y) {
      multiply(
          kernel.materialize(patches + (rowTile * side + y) * (rows * kGroups)),
          kernel.materialize(weights + y * weightPointWords), chunk,
          kernel.materialize(own + y * (rows * width)));
    });
    kernel.branch(kernel.isLess(chunks - 2, chunk), [&] {
      kernel.loop(0, rows, [&](const Index &row) {
        Line line =
            transformLine(kernel.materialize(own + row * width), rows * width);
        Pointer target = kernel.materialize(
            halfway +
            ((rowTile * rows + row) * (outputSide * side) + x) * width);
        for (auto [y, vector] : llvm::enumerate(line))
          kernel.store(vector, target + y * side * width);
      });
    });
  }

  void multiply(const Pointer &patches, const Pointer &factors,
                const Index &chunk, const Pointer &own) {
    constexpr int64_t unroll = 4;
    auto start = [&] {
      return Values(rows * tileVectors,
                    kernel.splatInteger(
                        kernel.getVectorType(lanes, ElementType::I32), 0));
    };
    auto resume = [&] {
      Values tile;
      for (int64_t number : llvm::seq(rows * tileVectors))
        tile.push_back(kernel.load(own + number * lanes, lanes));
      return tile;
    };
    Values tile = kernel.loop(
        0, kGroups / unroll,
        chunks == 1 ? start()
                    : kernel.choose(kernel.isLess(0, chunk), resume, start),
        [&](const Index &trip, Values tile) {
          Pointer input = kernel.materialize(patches + trip * unroll);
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
      kernel.store(sum, own + number * lanes);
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
    kernel.loop(0, plan.output[1].min(outputSide), [&](const Index &y) {
      Index pixel =
          (corner.image * plan.output[1] + corner.y + y) * plan.output[2] +
          corner.x;
      Line line =
          transformLine(kernel.materialize(own + y * (side * width)), width);
      Values accumulators;
      for (Wrapping vector : line) {
        Value scaled = vector * inverseOfNine;
        accumulators.push_back(kernel.emit<arith::ShRSIOp>(
            scaled, kernel.splatInteger(scaled.getType(), 6)));
      }
      // An image that is narrower than a patch stores its last pixel again.
      SmallVector<Index> pixels = {pixel};
      for (int64_t x : llvm::seq<int64_t>(1, outputSide)) {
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
  int64_t rows;
  int64_t width;
  int64_t kGroups;
  int64_t chunks;
  int64_t weightPointWords;
  Pointer inputs;
  Pointer filters;
  /// For one column of points and one chunk, as `[y][kGroup][column]`.
  Pointer weights;
  /// For one column of points, as `[row tile][y][patch][column]`.
  Pointer sums;
  /// The sums with only their columns transformed, as `[patch][y][x][column]`.
  Pointer halfway;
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
