// The gradient of a convolution's weight: for each tap, a sum over all pixels
// of the input's channels times the gradient's.
//
// The sum is far too long for its operands to stay in cache. So a task takes a
// chunk of pixels through each of its tiles before it goes on to the next
// chunk, and the tiles' sums wait on the stack in between.

#include "Codegen/Emit/Functions.h"
#include "Codegen/Kernels/TileLoop.h"
#include "Codegen/Kernels/Training.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// The gradients of a chunk fit the first-level cache.
constexpr int64_t pixelsPerChunk = 64;
constexpr int64_t maxTilesPerTask = 16;
/// Enough for threads to even out their work.
constexpr int64_t minTasks = 16;

/// For each chunk of an image and each tap, the pixels whose tap is not on
/// padding, as an offset into the input and one into the gradient.
struct PairTable {
  PairTable(const TapMap &map, int64_t outputs)
      : chunks(llvm::divideCeil(map.countPixels(), pixelsPerChunk)) {
    for (int64_t chunk : llvm::seq(chunks)) {
      for (int64_t tap : llvm::seq(map.countTaps())) {
        for (int64_t pixel :
             llvm::seq(map.countPixels() * chunk / chunks,
                       map.countPixels() * (chunk + 1) / chunks))
          if (int32_t offset = map.getTaps(pixel)[tap];
              offset != TapMap::padding)
            pairs.append({offset, static_cast<int32_t>(pixel * outputs)});
        starts.push_back(pairs.size() / 2);
      }
    }
  }

  int64_t chunks;
  SmallVector<int32_t, 0> pairs;
  SmallVector<int32_t, 0> starts = {0};
};

/// A tile's rows are input channels of one tap, and its columns are outputs.
class WeightGradient {
public:
  WeightGradient(KernelLibrary &library, ConvWeightGradOp op)
      : op(op), kernel(library, op),
        map(getWindow(op), getShape(op.getInput()), getShape(op.getGradient())),
        outputs(getShape(op).front()), inputs(getShape(op).back()),
        isDepthwise(inputs == 1 && std::cmp_equal(outputs, op.getGroups())),
        groups(isDepthwise ? 1 : op.getGroups()), columns(outputs / groups),
        table(map, outputs), shape(chooseTile()),
        tilesPerTap(llvm::divideCeil(inputs, shape.rows)) {}

  Value generate() {
    int64_t tiles = map.countTaps() * tilesPerTap;
    int64_t columnTiles = shape.countColumnTiles(columns);
    int64_t tilesPerTask = std::clamp<int64_t>(
        tiles * groups * columnTiles / minTasks, 4, maxTilesPerTask);
    int64_t blocks = llvm::divideCeil(tiles, tilesPerTask);
    scratch = kernel.addScratch(ElementType::F32,
                                tilesPerTask * shape.rows * shape.width);
    pairs = kernel.addTable(table.pairs);
    starts = kernel.addTable(table.starts);
    int64_t multiplyAdds = op.getType().getNumElements() * map.countPixels() *
                           getShape(op.getInput()).front();
    Shape order = {groups, columnTiles, blocks};
    kernel.addTasks(countElements(order), multiplyAdds / 16, [&](Index task) {
      SmallVector<Index> at = kernel.delinearize(task, order);
      Index column = at[0] * columns + shape.getFirstColumn(at[1], columns);
      emitTask(at[2] * tiles / blocks, (at[2] + 1) * tiles / blocks, column,
               isDepthwise ? column : at[0] * inputs);
    });
    return kernel.finish("conv_weight_grad", multiplyAdds);
  }

private:
  TileShape chooseTile() const {
    const Target &target = kernel.getTarget();
    int64_t width = std::min(columns, target.registers / 8 * target.lanes);
    // The most rows that fit the registers, unless fewer leave less overlap.
    int64_t most = std::min<int64_t>(inputs, 6);
    int64_t rows = most;
    for (int64_t fewer = most - 1; fewer >= 4; --fewer)
      if (llvm::alignTo(inputs, fewer) * 1.05 < llvm::alignTo(inputs, rows))
        rows = fewer;
    return {rows, width};
  }

  Index getFirstRow(Index tile) const {
    return (tile % tilesPerTap * shape.rows).min(inputs - shape.rows);
  }

  void emitTask(Index begin, Index end, Index column, Index channel) {
    auto forEachTile = [&](function_ref<void(Index, Pointer)> body) {
      kernel.loop(begin, end, [&](Index tile) {
        body(tile,
             kernel.materialize(scratch + (tile + begin * -1) *
                                              (shape.rows * shape.width)));
      });
    };
    forEachTile([&](Index, const Pointer &sums) {
      Type type = kernel.getVectorType(shape.width, ElementType::F32);
      for (int64_t row : llvm::seq(shape.rows))
        kernel.store(kernel.splat(type, 0), sums + row * shape.width);
    });
    auto locate = [&](Value tensor, Index image, Index offset) {
      int64_t size = countElements(getShape(tensor).drop_front());
      return kernel.materialize(kernel.addInput(tensor) + image * size +
                                offset);
    };
    kernel.loop(0, getShape(op.getInput()).front(), [&](Index image) {
      Pointer input = locate(op.getInput(), image, channel);
      Pointer gradient = locate(op.getGradient(), image, column);
      kernel.loop(0, table.chunks, [&](Index chunk) {
        forEachTile([&](Index tile, const Pointer &sums) {
          addChunk(starts + (chunk * map.countTaps() + tile / tilesPerTap),
                   kernel.materialize(input + getFirstRow(tile)), gradient,
                   sums);
        });
      });
    });
    forEachTile([&](Index tile, const Pointer &sums) {
      Pointer first = kernel.materialize(
          kernel.getResult() + tile / tilesPerTap * inputs + getFirstRow(tile));
      kernel.loop(0, shape.width, [&](Index lane) {
        Value rows = kernel.loadStrided(sums + lane, shape.rows, shape.width);
        kernel.store(emitCanonical(kernel, rows),
                     first + (column + lane) * (map.countTaps() * inputs));
      });
    });
  }

  void addChunk(const Pointer &bounds, const Pointer &input,
                const Pointer &gradient, const Pointer &stored) {
    Values sums;
    for (int64_t row : llvm::seq(shape.rows))
      sums.push_back(kernel.load(stored + row * shape.width, shape.width));
    Index begin = kernel.loadIndex(bounds);
    sums = kernel.loop(
        begin, kernel.loadIndex(bounds + 1), sums,
        [&](Index pair, Values sums) {
          Pointer entry = kernel.materialize(pairs + pair * 2);
          Pointer pixel = kernel.materialize(input + kernel.loadIndex(entry));
          Value factors =
              kernel.load(gradient + kernel.loadIndex(entry + 1), shape.width);
          for (auto [row, sum] : llvm::enumerate(sums)) {
            Value elements = kernel.loadStrided(pixel + row, shape.width,
                                                isDepthwise ? 1 : 0);
            sum = kernel.emit<math::FmaOp>(elements, factors, sum);
          }
          return sums;
        });
    for (auto [row, sum] : llvm::enumerate(sums))
      kernel.store(sum, stored + row * shape.width);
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
  PairTable table;
  TileShape shape;
  int64_t tilesPerTap;
  Pointer scratch;
  Pointer pairs;
  Pointer starts;
};

} // namespace

Value generate(KernelLibrary &library, ConvWeightGradOp op) {
  return WeightGradient(library, op).generate();
}

} // namespace qopt::codegen
