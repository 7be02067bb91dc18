#include "Compile/Emit/Kernels/TileLoop.h"

#include "Compile/Emit/Kernels/WindowTiles.h"

using namespace mlir;

namespace qopt::codegen {

Tensor repeat(const Tensor &value, int64_t count) {
  Tensor copies(value.getType(), count * countElements(value.getShape()));
  for (char *next = copies.getBytes().data(); count > 0; --count)
    next = llvm::copy(value.getBytes(), next);
  return copies;
}

namespace {

/// A task has about this many rows: few enough that their input stays in the
/// first-level cache, and enough to pay for loading a tile of weights.
constexpr int64_t rowsPerTask = 64;
/// Enough for threads to even out their work.
constexpr int64_t minTasks = 64;

class TileLoop {
public:
  TileLoop(Kernel &kernel, const TiledProblem &problem,
           const TileSchedule &schedule, const Pointer &input,
           TileArithmetic &arithmetic, EpilogueEmitter &epilogue)
      : kernel(kernel), problem(problem), schedule(schedule), input(input),
        arithmetic(arithmetic), epilogue(epilogue) {
    if (!problem.window)
      return;
    windows = WindowTiles::create(kernel, problem, schedule);
    if (!windows->mayMeetPadding())
      return;
    padding = kernel.addConstant(schedule.padding);
    padding->unit = input.unit;
  }

  void emit() {
    int64_t rows = schedule.shape.rows;
    if (windows)
      return addTasks(rows, windows->countTiles());
    kernel.addEither(
        rows == 1 ? 1 : Extent(rows).isAtMost(problem.rows),
        [&] { addTasks(rows, problem.rows.divideCeil(rows)); },
        [&] { addTasks(1, problem.rows); });
  }

private:
  void addTasks(int64_t rows, const Extent &rowTiles) {
    Pieces columns = schedule.shape.cutColumns(problem.columns);
    Extent batches = multiply(problem.batchShape);
    Extent columnTiles = columns.count * problem.groups;
    Extent tilesPerBlock = rowTiles.divideCeil(
        problem.rows.divideCeil(rowsPerTask)
            .max(Extent(minTasks).divideCeil(batches * columnTiles)));

    Extents order = {batches, rowTiles.divideCeil(tilesPerBlock), columnTiles};
    if (schedule.columnsOutermost)
      std::rotate(order.begin(), order.end() - 1, order.end());
    Extent tasks = multiply(order);
    Extent cycles =
        tasks * tilesPerBlock * problem.taps * schedule.cyclesPerTap;
    kernel.addTasks(tasks, cycles, [&](const Index &task) {
      SmallVector<Index> indices = kernel.delinearize(task, order);
      if (schedule.columnsOutermost)
        std::rotate(indices.begin(), indices.begin() + 1, indices.end());
      SmallVector<Index> inGroup =
          kernel.delinearize(indices[2], {problem.groups, columns.count});
      Tile tile{.batch = indices[0],
                .group = inGroup[0],
                .columnTile = indices[2],
                .column =
                    inGroup[0] * problem.columns + columns.getStart(inGroup[1]),
                .rows = rows};
      Pointer image =
          kernel.materialize(input +
                             emitOffset(kernel, tile.batch, problem.batchShape,
                                        problem.batchStrides) +
                             (problem.isChannelwise ? tile.column : 0));
      Index first = indices[1] * tilesPerBlock;
      kernel.loop(first, (first + tilesPerBlock).min(rowTiles),
                  [&](const Index &rowTile) {
                    tile.rowTile = rowTile;
                    windows ? emitWindowTile(tile, image)
                            : emitStridedTile(tile, image);
                  });
    });
  }

  void emitStridedTile(const Tile &tile, const Pointer &image) {
    Index first = Pieces(problem.rows, tile.rows).getStart(tile.rowTile);
    Values sums = kernel.loop(
        0, problem.taps, arithmetic.start(tile),
        [&](const Index &tap, Values sums) {
          Pointer start = kernel.materialize(image + first * problem.rowStride +
                                             tap * problem.tapStride);
          SmallVector<Pointer> inputs;
          for (int64_t row : llvm::seq(tile.rows))
            inputs.push_back(start + problem.rowStride * row);
          return arithmetic.addTap(tile, tap, inputs, std::move(sums));
        });
    finish(tile, sums, [&](int64_t row) { return first + row; });
  }

  void emitWindowTile(Tile tile, const Pointer &image) {
    auto addList = [&](const TapList &list, const Values &sums) {
      Pointer origin = kernel.materialize(image + list.origin);
      return kernel.loop(
          0, list.count, sums, [&](const Index &visit, Values sums) {
            Pointer entry =
                kernel.materialize(list.entries + visit * (1 + tile.rows));
            SmallVector<Pointer> inputs;
            for (int64_t row : llvm::seq(tile.rows)) {
              Index offset = kernel.loadIndex(entry + (1 + row));
              Pointer pixel = kernel.materialize(origin + offset);
              inputs.push_back(padding ? kernel.select(kernel.isLess(offset, 0),
                                                       *padding, pixel)
                                       : pixel);
            }
            return arithmetic.addTap(
                tile, list.isComplete ? visit : kernel.loadIndex(entry), inputs,
                std::move(sums));
          });
    };
    Values sums =
        windows->addTaps(tile.rowTile, arithmetic.start(tile), addList);
    if (schedule.countsTaps && padding)
      tile.locateCount = [&](int64_t row) { return windows->locateCount(row); };
    finish(tile, sums, [&](int64_t row) { return windows->getPixel(row); });
  }

  void finish(const Tile &tile, ArrayRef<Value> sums,
              function_ref<Index(int64_t)> getPixel) {
    Values finished;
    SmallVector<Index> rows;
    for (int64_t row : llvm::seq(tile.rows)) {
      Index pixel = getPixel(row);
      finished.push_back(arithmetic.finishRow(tile, row, sums));
      rows.push_back(tile.batch * problem.rows + pixel);
    }
    epilogue.store(finished, rows, tile.column);
  }

  Kernel &kernel;
  const TiledProblem &problem;
  const TileSchedule &schedule;
  Pointer input;
  TileArithmetic &arithmetic;
  EpilogueEmitter &epilogue;
  std::unique_ptr<WindowTiles> windows;
  std::optional<Pointer> padding;
};

} // namespace

void emitTileLoop(Kernel &kernel, const TiledProblem &problem,
                  const TileSchedule &schedule, const Pointer &input,
                  TileArithmetic &arithmetic, EpilogueEmitter &epilogue) {
  TileLoop(kernel, problem, schedule, input, arithmetic, epilogue).emit();
}

} // namespace qopt::codegen
