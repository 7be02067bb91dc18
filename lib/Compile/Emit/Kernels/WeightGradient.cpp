// The gradient of a convolution's weight: for each tap, a sum over all pixels
// of the input's channels times the gradient's.
//
// The sum is far too long for its operands to stay in cache. So a task takes a
// chunk of pixels through each of its tiles before it goes on to the next
// chunk, and the tiles' sums wait on the stack in between.

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Kernels/Dot.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/TileLoop.h"
#include "Compile/Forms/Contraction.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// The gradients of a chunk, in the columns of one task, fill half of the
/// first-level cache.
constexpr int64_t pixelsPerChunk = 64;
constexpr int64_t columnsPerTask = 64;
/// Enough for threads to even out their work.
constexpr int64_t minTasks = 8;

/// Cuts `count` things into parts of nearly one size.
struct Split {
  Split(int64_t count, int64_t most)
      : count(count), most(most), parts(llvm::divideCeil(count, most)) {}

  /// Works on numbers and on values of the generated code alike.
  auto getStart(const auto &part) const { return part * count / parts; }

  int64_t count;
  int64_t most;
  int64_t parts;
};

/// For each chunk of an image and each tap, the pixels whose tap is not on
/// padding, as an offset into the input and one into the chunk's gradients.
struct PairTable {
  PairTable(const TapMap &map, const Split &chunks, int64_t width) {
    for (int64_t chunk : llvm::seq(chunks.parts)) {
      int64_t first = chunks.getStart(chunk);
      for (int64_t tap : llvm::seq(map.countTaps())) {
        for (int64_t pixel : llvm::seq(first, chunks.getStart(chunk + 1)))
          if (int32_t offset = map.getTaps(pixel)[tap];
              offset != TapMap::padding)
            pairs.append(
                {offset, static_cast<int32_t>((pixel - first) * width)});
        starts.push_back(pairs.size() / 2);
      }
    }
  }

  SmallVector<int32_t, 0> pairs;
  SmallVector<int32_t, 0> starts = {0};
};

/// The tile that fits the registers and takes the fewest cycles.
TileShape chooseTile(int64_t rows, int64_t columns, const Target &target) {
  DotCost cost = getDotCost(std::nullopt);
  TileShape best;
  double fewest = INFINITY;
  for (int64_t height :
       llvm::seq_inclusive<int64_t>(1, std::min<int64_t>(rows, 6))) {
    for (int64_t vectors = 1;
         vectors <= 4 &&
         (height + 1) * vectors + cost.spareRegisters <= target.registers;
         ++vectors) {
      TileShape shape{height, std::min(vectors * target.lanes, columns)};
      double pixel = std::max(height * vectors * cost.cycles, cost.latency) + 1;
      double cycles = llvm::divideCeil(rows, height) *
                      shape.cutColumns(columns).count.getStatic() * pixel;
      if (cycles < fewest) {
        fewest = cycles;
        best = shape;
      }
    }
  }
  return best;
}

/// A tile's rows are input channels of one tap, and its columns are outputs.
class WeightGradient {
public:
  WeightGradient(KernelLibrary &library, ConvWeightGradOp op)
      : op(op), kernel(library, op),
        map(getWindow(op), getShape(op.getInput()), getShape(op.getGradient())),
        outputs(getShape(op).front()), inputs(getShape(op).back()),
        isDepthwise(inputs == 1 && std::cmp_equal(outputs, op.getGroups())),
        groups(isDepthwise ? 1 : op.getGroups()), columns(outputs / groups),
        shape(chooseTile(inputs, columns, library.target)),
        tilesPerTap(llvm::divideCeil(inputs, shape.rows)),
        chunks(map.countPixels(), pixelsPerChunk),
        columnTiles(shape.cutColumns(columns).count.getStatic(),
                    llvm::divideCeil(columnsPerTask, shape.width)),
        rowTiles(splitRowTiles()) {}

  Value generate() {
    PairTable table(map, chunks, shape.width);
    pairs = kernel.addTable(table.pairs);
    starts = kernel.addTable(table.starts);
    int64_t width = columnTiles.most * shape.width;
    packed = kernel.addScratch(ElementType::F32, pixelsPerChunk * width);
    waiting =
        kernel.addScratch(ElementType::F32, rowTiles.most * shape.rows * width);
    int64_t multiplyAdds = op.getType().getNumElements() * map.countPixels() *
                           getShape(op.getInput()).front();
    Extents order = {groups, columnTiles.parts, rowTiles.parts};
    kernel.addTasks(multiply(order), multiplyAdds / 16, [&](const Index &task) {
      SmallVector<Index> at = kernel.delinearize(task, order);
      group = at[0];
      columnBlock = at[1];
      rowBlock = at[2];
      emitTask();
    });
    return kernel.finish("conv_weight_grad", multiplyAdds);
  }

private:
  /// A task needs enough of them to pay for packing the gradients.
  Split splitRowTiles() const {
    int64_t count = map.countTaps() * tilesPerTap;
    return {count, std::clamp<int64_t>(
                       count * groups * columnTiles.parts / minTasks, 9, 48)};
  }

  Index getFirstRow(const Index &tile) const {
    return (tile % tilesPerTap * shape.rows).min(inputs - shape.rows);
  }

  /// Calls `body(item, place)` for each item of a part, and its place in it.
  void forEach(const Split &split, const Index &part,
               function_ref<void(Index, Index)> body) {
    Index first = split.getStart(part);
    kernel.loop(0, split.getStart(part + 1) + first * -1,
                [&](const Index &place) { body(first + place, place); });
  }

  /// Calls `body(column, place)` with the first column of each of the task's
  /// tiles.
  void forEachColumnTile(function_ref<void(Index, Index)> body) {
    forEach(columnTiles, columnBlock,
            [&](const Index &tile, const Index &place) {
              body(group * columns + shape.cutColumns(columns).getStart(tile),
                   place);
            });
  }

  /// Calls `body(rowTile, column, gradients, sums)` for each of the task's
  /// tiles.
  void forEachTile(function_ref<void(Index, Index, Pointer, Pointer)> body) {
    forEach(rowTiles, rowBlock, [&](const Index &tile, const Index &row) {
      forEachColumnTile([&](const Index &column, const Index &place) {
        Index offset =
            (row * columnTiles.most + place) * (shape.rows * shape.width);
        body(tile, column, getPacked(place),
             kernel.materialize(waiting + offset));
      });
    });
  }

  Pointer getPacked(const Index &place) {
    return kernel.materialize(packed + place * (pixelsPerChunk * shape.width));
  }

  Pointer locate(Value tensor, const Index &image) {
    int64_t size = countElements(getShape(tensor).drop_front());
    return kernel.materialize(kernel.addInput(tensor) + image * size);
  }

  void emitTask() {
    forEachTile([&](const Index &, const Index &, const Pointer &,
                    const Pointer &sums) {
      Type type = kernel.getVectorType(shape.width, ElementType::F32);
      for (int64_t row : llvm::seq(shape.rows))
        kernel.store(kernel.splat(type, 0), sums + row * shape.width);
    });
    kernel.loop(0, getShape(op.getInput()).front(), [&](const Index &image) {
      Pointer input = locate(op.getInput(), image);
      kernel.loop(0, chunks.parts, [&](const Index &chunk) {
        pack(locate(op.getGradient(), image), chunk);
        forEachTile([&](const Index &tile, const Index &column,
                        const Pointer &gradients, const Pointer &sums) {
          Index channel =
              isDepthwise ? column : group * inputs + getFirstRow(tile);
          addChunk(starts + (chunk * map.countTaps() + tile / tilesPerTap),
                   kernel.materialize(input + channel), gradients, sums);
        });
      });
    });
    forEachTile([&](const Index &tile, const Index &column, const Pointer &,
                    const Pointer &sums) {
      Pointer first = kernel.materialize(
          kernel.getResult() + tile / tilesPerTap * inputs + getFirstRow(tile));
      kernel.loop(0, shape.width, [&](const Index &lane) {
        Value rows = kernel.loadStrided(sums + lane, shape.rows, shape.width);
        kernel.store(emitCanonical(kernel, rows),
                     first + (column + lane) * (map.countTaps() * inputs));
      });
    });
  }

  /// Where they lie, pixels are a power of two apart and evict each other.
  void pack(const Pointer &gradients, const Index &chunk) {
    forEach(chunks, chunk, [&](const Index &pixel, const Index &row) {
      forEachColumnTile([&](const Index &column, const Index &place) {
        Pointer source =
            kernel.materialize(gradients + pixel * outputs + column);
        prefetch(source, op.getGradient());
        kernel.store(kernel.load(source, shape.width),
                     getPacked(place) + row * shape.width);
      });
    });
  }

  /// Calls `body(offset, width)` for each register of a tile's row. LLVM would
  /// take apart a wider vector that a loop carries.
  void forEachVector(function_ref<void(int64_t, int64_t)> body) {
    int64_t lanes = kernel.getTarget().lanes;
    for (int64_t offset = 0; offset < shape.width; offset += lanes)
      body(offset, std::min(lanes, shape.width - offset));
  }

  /// Asks for what the next chunk will read in place of `pointer`.
  void prefetch(const Pointer &pointer, Value tensor) {
    kernel.prefetch(pointer + countElements(getShape(tensor).drop_front()) /
                                  chunks.parts);
  }

  Values addPixel(const Pointer &pixel, const Pointer &gradients, Values sums) {
    prefetch(pixel, op.getInput());
    Values factors;
    forEachVector([&](int64_t offset, int64_t width) {
      factors.push_back(kernel.load(gradients + offset, width));
    });
    Value *sum = sums.begin();
    for (int64_t row : llvm::seq(shape.rows)) {
      Value *factor = factors.begin();
      forEachVector([&](int64_t offset, int64_t width) {
        Value elements = isDepthwise ? kernel.load(pixel + offset, width)
                                     : kernel.loadBroadcast(pixel + row, width);
        *sum = kernel.emit<math::FmaOp>(elements, *factor++, *sum);
        ++sum;
      });
    }
    return sums;
  }

  void addChunk(const Pointer &bounds, const Pointer &input,
                const Pointer &gradients, const Pointer &stored) {
    Values sums;
    SmallVector<Pointer> places;
    for (int64_t row : llvm::seq(shape.rows))
      forEachVector([&](int64_t offset, int64_t width) {
        places.push_back(stored + (row * shape.width + offset));
        sums.push_back(kernel.load(places.back(), width));
      });
    Index begin = kernel.loadIndex(bounds);
    sums = kernel.loop(
        begin, kernel.loadIndex(bounds + 1), sums,
        [&](const Index &pair, Values sums) {
          Pointer entry = kernel.materialize(pairs + pair * 2);
          Pointer pixel = kernel.materialize(input + kernel.loadIndex(entry));
          return addPixel(
              pixel,
              kernel.materialize(gradients + kernel.loadIndex(entry + 1)),
              std::move(sums));
        });
    for (auto [sum, place] : llvm::zip(sums, places))
      kernel.store(sum, place);
  }

  ConvWeightGradOp op;
  Kernel kernel;
  TapMap map;
  int64_t outputs;
  /// Of one group.
  int64_t inputs;
  /// Then each column has an input channel of its own, and all are one group.
  bool isDepthwise;
  int64_t groups;
  int64_t columns;
  TileShape shape;
  int64_t tilesPerTap;
  Split chunks;
  Split columnTiles;
  Split rowTiles;

  Pointer pairs;
  Pointer starts;
  Pointer packed;
  Pointer waiting;
  /// Of the task.
  Index group;
  Index columnBlock;
  Index rowBlock;
};

} // namespace

Value generate(KernelLibrary &library, ConvWeightGradOp op) {
  return WeightGradient(library, op).generate();
}

} // namespace qopt::codegen
