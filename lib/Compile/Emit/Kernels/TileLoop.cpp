#include "Compile/Emit/Kernels/TileLoop.h"

using namespace mlir;

namespace qopt::codegen {

void TiledProblem::setWindow(const Window &axes, ArrayRef<int64_t> input,
                             ArrayRef<int64_t> output) {
  window.emplace(axes, input, output);
  batches = input.front();
  batchShape = {batches};
  batchStrides = {countElements(input.drop_front())};
  rows = window->countPixels();
  taps = window->countTaps();
}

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
      : kernel(kernel), problem(problem), schedule(schedule),
        shape(schedule.shape), input(input), arithmetic(arithmetic),
        epilogue(epilogue) {
    if (!problem.window)
      return;
    table.emplace(*problem.window, shape.rows, problem.skipsPadding);
    records = kernel.addTable(table->entries);
    if (!problem.window->hasPadding())
      return;
    padding = kernel.addConstant(problem.paddingPixel);
    padding->unit = input.unit;
  }

  void emit() {
    int64_t rowTiles = llvm::divideCeil(problem.rows, shape.rows);
    int64_t columnTiles = shape.cutColumns(problem.columns).count;
    int64_t blocks =
        std::max(llvm::divideCeil(problem.rows, rowsPerTask),
                 llvm::divideCeil(minTasks, problem.batches * problem.groups *
                                                columnTiles));
    int64_t tilesPerBlock = llvm::divideCeil(rowTiles, blocks);
    blocks = llvm::divideCeil(rowTiles, tilesPerBlock);

    Shape order = {problem.batches, blocks, problem.groups * columnTiles};
    if (schedule.columnsOutermost)
      std::rotate(order.begin(), order.end() - 1, order.end());
    int64_t tasks = countElements(order);
    int64_t cycles =
        tasks * tilesPerBlock * problem.taps * schedule.cyclesPerTap;
    kernel.addTasks(tasks, cycles, [&](Index task) {
      SmallVector<Index> indices = kernel.delinearize(task, order);
      if (schedule.columnsOutermost)
        std::rotate(indices.begin(), indices.begin() + 1, indices.end());
      SmallVector<Index> inGroup =
          kernel.delinearize(indices[2], {problem.groups, columnTiles});
      Tile tile{indices[0], inGroup[0], indices[2],
                inGroup[0] * problem.columns +
                    shape.cutColumns(problem.columns).getStart(inGroup[1])};
      Pointer image = kernel.materialize(
          input + emitOffset(kernel, tile.batch, problem.batchShape,
                             problem.batchStrides));
      Index first = indices[1] * tilesPerBlock;
      kernel.loop(
          first, (first + tilesPerBlock).min(rowTiles), [&](Index rowTile) {
            tile.rowTile = rowTile;
            table ? emitWindowTile(tile, image) : emitStridedTile(tile, image);
          });
    });
  }

private:
  void emitStridedTile(const Tile &tile, const Pointer &image) {
    Index first = Pieces(problem.rows, shape.rows).getStart(tile.rowTile);
    Values sums = kernel.loop(
        0, problem.taps, arithmetic.start(tile), [&](Index tap, Values sums) {
          Pointer start = kernel.materialize(image + first * problem.rowStride +
                                             tap * problem.tapStride);
          SmallVector<Pointer> inputs;
          for (int64_t row : llvm::seq(shape.rows))
            inputs.push_back(start + row * problem.rowStride);
          return arithmetic.addTap(tile, tap, inputs, std::move(sums));
        });
    finish(tile, sums, [&](int64_t row) { return first + row; });
  }

  void emitWindowTile(const Tile &tile, const Pointer &image) {
    Pointer head =
        kernel.materialize(records + tile.rowTile * TapTable::HeadSize);
    Pointer record =
        kernel.materialize(records + kernel.loadIndex(head + TapTable::Record));
    Pointer origin = kernel.materialize(
        image + kernel.loadIndex(head + TapTable::FirstOffset));
    bool skips = problem.skipsPadding && padding;
    Index visits = skips ? kernel.loadIndex(record + shape.rows) : problem.taps;
    Values sums = kernel.loop(
        0, visits, arithmetic.start(tile), [&](Index visit, Values sums) {
          Pointer entry =
              kernel.materialize(record + (visit + 1) * (1 + shape.rows));
          SmallVector<Pointer> inputs;
          for (int64_t row : llvm::seq(shape.rows)) {
            Index offset = kernel.loadIndex(entry + (1 + row));
            Pointer pixel = kernel.materialize(origin + offset);
            inputs.push_back(padding ? kernel.select(kernel.isLess(offset, 0),
                                                     *padding, pixel)
                                     : pixel);
          }
          return arithmetic.addTap(tile,
                                   skips ? kernel.loadIndex(entry) : visit,
                                   inputs, std::move(sums));
        });
    Index firstPixel = kernel.loadIndex(head + TapTable::FirstPixel);
    finish(tile, sums, [&](int64_t row) {
      return firstPixel + kernel.loadIndex(record + row);
    });
  }

  void finish(const Tile &tile, ArrayRef<Value> sums,
              function_ref<Index(int64_t)> getPixel) {
    Values finished;
    SmallVector<Index> rows;
    for (int64_t row : llvm::seq(shape.rows)) {
      Index pixel = getPixel(row);
      finished.push_back(arithmetic.finishRow(tile, row, pixel, sums));
      rows.push_back(tile.batch * problem.rows + pixel);
    }
    epilogue.store(finished, rows, tile.column);
  }

  Kernel &kernel;
  const TiledProblem &problem;
  const TileSchedule &schedule;
  TileShape shape;
  Pointer input;
  TileArithmetic &arithmetic;
  EpilogueEmitter &epilogue;
  std::optional<TapTable> table;
  Pointer records;
  std::optional<Pointer> padding;
};

} // namespace

void emitTileLoop(Kernel &kernel, const TiledProblem &problem,
                  const TileSchedule &schedule, const Pointer &input,
                  TileArithmetic &arithmetic, EpilogueEmitter &epilogue) {
  TileLoop(kernel, problem, schedule, input, arithmetic, epilogue).emit();
}

} // namespace qopt::codegen
