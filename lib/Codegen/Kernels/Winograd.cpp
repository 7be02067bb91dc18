// 3x3 convolution of codes by Winograd's F(2x2, 3x3): 16 products in place of
// 36 for each 2x2 patch of output. It pays where the CPU has no dot product of
// bytes, since its factors need 16 bits.
//
// It is exact. The filter's transform is doubled along each axis to keep it in
// integers, so the result is four times the accumulator, and sums that wrap on
// the way there do no harm.

#include "Codegen/Emit/TailEmitter.h"
#include "Codegen/Kernels/Combination.h"
#include "Codegen/Kernels/Dot.h"
#include "Codegen/Kernels/Kernels.h"
#include "Codegen/Kernels/TileLoop.h"
#include "Dialect/Constants.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// A patch of input is 4x4, and so is its transform.
constexpr int64_t points = 16;
constexpr int64_t tileRows = 5;
constexpr int64_t tileVectors = 2;

int64_t countPatches(ConvOp op) {
  ArrayRef<int64_t> output = getShape(op);
  return output[0] * llvm::divideCeil(output[1], 2) *
         llvm::divideCeil(output[2], 2);
}

/// Applies `transform` to each row of a square matrix, then to each column.
template <typename T, typename Transform>
SmallVector<T> transformBothAxes(SmallVector<T> matrix, size_t size,
                                 Transform transform) {
  for (int axis = 0; axis < 2; ++axis) {
    size_t rows = matrix.size() / size;
    SmallVector<T> transposed;
    for (size_t row = 0; row < rows; ++row) {
      SmallVector<T, 4> line =
          transform(ArrayRef(matrix).slice(row * size, size));
      transposed.resize(line.size() * rows);
      for (auto [column, element] : llvm::enumerate(line))
        transposed[column * rows + row] = element;
    }
    matrix = std::move(transposed);
  }
  return matrix;
}

/// For each patch: its first output pixel, and the offsets of its inputs. The
/// last patch along an axis of odd size moves back by one.
std::pair<std::vector<int32_t>, std::vector<int32_t>> mapPatches(ConvOp op) {
  ArrayRef<int64_t> input = getShape(op.getInput());
  ArrayRef<int64_t> output = getShape(op);
  std::vector<int32_t> corners, offsets;
  auto addPatch = [&](int64_t image, int64_t top, int64_t left) {
    corners.push_back((image * output[1] + top) * output[2] + left);
    for (int64_t point : llvm::seq(points)) {
      int64_t y = top + point / 4 - op.getPadding()[0];
      int64_t x = left + point % 4 - op.getPadding()[1];
      bool isInside = y >= 0 && y < input[1] && x >= 0 && x < input[2];
      offsets.push_back(isInside
                            ? ((image * input[1] + y) * input[2] + x) * input[3]
                            : TapMap::padding);
    }
  };
  for (int64_t image : llvm::seq(output[0]))
    for (int64_t y = 0; y < output[1]; y += 2)
      for (int64_t x = 0; x < output[2]; x += 2)
        addPatch(image, std::min(y, output[1] - 2), std::min(x, output[2] - 2));
  return {corners, offsets};
}

/// The transformed input, as pairs of i16 in `[patch][point][channel]`.
Value generateInputTransform(KernelLibrary &library, ConvOp op,
                             ArrayRef<int32_t> offsets) {
  int64_t patches = countPatches(op);
  int64_t channels = getShape(op.getInput()).back();
  Builder builder(op);
  Kernel kernel(library, op,
                RankedTensorType::get({patches, points, channels / 2},
                                      builder.getI32Type()));
  Pointer input = kernel.addInput(op.getInput());
  Pointer table = kernel.addTable(offsets);
  Pointer padding =
      kernel.addConstant(repeat(getZero(op.getInput()), channels));
  TileShape piece{1, 2 * library.getTarget().lanes};
  auto type = VectorType::get(piece.width, builder.getI16Type());
  int32_t zeroPoint = Quantization::of(op.getInput()).params[0].zeroPoint;
  auto subtract = [&](Value lhs, Value rhs) {
    return kernel.emit<arith::SubIOp>(lhs, rhs);
  };

  kernel.addTasks(patches, patches * channels * 2, [&](Index patch) {
    SmallVector<Pointer> pixels;
    for (int64_t point : llvm::seq(points)) {
      Index offset = kernel.loadIndex(table + patch * points + point);
      pixels.push_back(
          kernel.select(kernel.isLess(offset, 0), padding, input + offset));
    }
    Pointer target = kernel.materialize(kernel.getResult() +
                                        patch * (points * channels / 2));
    kernel.loop(0, piece.countColumnTiles(channels), [&](Index number) {
      Index channel = piece.getFirstColumn(number, channels);
      Values codes = llvm::map_to_vector(pixels, [&](const Pointer &pixel) {
        Value bytes = kernel.load(pixel + channel, piece.width);
        return input.type == ElementType::U8
                   ? kernel.emit<arith::ExtUIOp>(type, bytes)
                   : kernel.emit<arith::ExtSIOp>(type, bytes);
      });
      Values transformed = transformBothAxes(
          codes, 4, [&](ArrayRef<Value> d) -> SmallVector<Value, 4> {
            return {subtract(d[0], d[2]),
                    kernel.emit<arith::AddIOp>(d[1], d[2]),
                    subtract(d[2], d[1]), subtract(d[1], d[3])};
          });
      // The zero point cancels everywhere but in the one point that only adds.
      transformed[5] = subtract(
          transformed[5], kernel.splatInteger(type, int64_t{4} * zeroPoint));
      Pointer first = kernel.materialize(target + channel / 2);
      for (auto [point, vector] : llvm::enumerate(transformed))
        kernel.store(vector,
                     first + static_cast<int64_t>(point) * channels / 2);
    });
  });
  return kernel.finish("winograd_input");
}

/// As pairs of i16 in `[column tile][point][channel pair][column]`.
TypedAttr transformWeights(Value weights, int64_t width) {
  Tensor storage;
  ArrayRef<char> bytes = viewConstant(weights, storage);
  Quantization quantization = Quantization::of(weights);
  int64_t outputs = getShape(weights).front();
  int64_t channels = getShape(weights).back();
  int64_t tiles = llvm::divideCeil(outputs, width);
  std::vector<int32_t> words(tiles * points * channels / 2 * width);
  for (int64_t slot : llvm::seq(tiles * width)) {
    int64_t output =
        std::min(slot / width * width, outputs - width) + slot % width;
    for (int64_t channel : llvm::seq(channels)) {
      SmallVector<int32_t> filter;
      for (int64_t tap : llvm::seq(9)) {
        auto byte = static_cast<uint8_t>(
            bytes[(output * 9 + tap) * channels + channel]);
        filter.push_back((quantization.type == CodeType::I8
                              ? llvm::SignExtend32<8>(byte)
                              : byte) -
                         quantization.getChannel(output).zeroPoint);
      }
      filter = transformBothAxes(
          filter, 3, [](ArrayRef<int32_t> g) -> SmallVector<int32_t, 4> {
            return {2 * g[0], g[0] + g[1] + g[2], g[0] - g[1] + g[2], 2 * g[2]};
          });
      for (int64_t point : llvm::seq(points))
        words[((slot / width * points + point) * channels + channel) / 2 *
                  width +
              slot % width] |= (filter[point] & 0xFFFF) << channel % 2 * 16;
    }
  }
  return Builder(weights.getContext()).getI32TensorAttr(words);
}

/// Multiplies each point's inputs by its weights, and transforms the products.
class ProductKernel {
public:
  ProductKernel(KernelLibrary &library, ConvOp op, Value transformed,
                Value packed, ArrayRef<int32_t> cornerTable)
      : kernel(library, op), op(op), lanes(library.getTarget().lanes),
        shape{tileRows, tileVectors * lanes},
        steps(getShape(op.getInput()).back() / 2),
        inputs(kernel.addInput(transformed)), weights(kernel.addInput(packed)),
        corners(kernel.addTable(cornerTable)),
        products(kernel.addScratch(ElementType::I32,
                                   shape.rows * points * shape.width)),
        tail(kernel, op, 3) {}

  Value generate() {
    constexpr int64_t cachedWeightBytes = 256 << 10;
    int64_t patches = countPatches(op);
    int64_t columns = getShape(op).back();
    Shape tasks = {llvm::divideCeilSigned(patches, shape.rows),
                   shape.countColumnTiles(columns)};
    bool columnsOutermost = 4 * points * steps * columns > cachedWeightBytes;
    if (columnsOutermost)
      std::swap(tasks[0], tasks[1]);
    kernel.addTasks(
        countElements(tasks), patches * columns * steps, [&](Index task) {
          SmallVector<Index> at = kernel.delinearize(task, tasks);
          Index patch =
              (at[columnsOutermost] * shape.rows).min(patches - shape.rows);
          Index columnTile = at[!columnsOutermost];
          kernel.loop(0, points,
                      [&](Index point) { multiply(patch, columnTile, point); });
          Index column = shape.getFirstColumn(columnTile, columns);
          kernel.loop(0, shape.rows,
                      [&](Index row) { storePatch(patch, row, column); });
        });
    return kernel.finish("winograd", op.getType().getNumElements() *
                                         op.getReductionDepth());
  }

private:
  void multiply(Index patch, Index columnTile, Index point) {
    Pointer rows =
        kernel.materialize(inputs + (patch * points + point) * steps);
    Pointer factors = kernel.materialize(
        weights + (columnTile * points + point) * (steps * shape.width));
    int64_t unroll = steps % 2 ? 1 : 2;
    Values zeros(
        shape.rows * tileVectors,
        kernel.splatInteger(kernel.getVectorType(lanes, ElementType::I32), 0));
    Values sums =
        kernel.loop(0, steps / unroll, zeros, [&](Index trip, Values sums) {
          Pointer input = kernel.materialize(rows + trip * unroll);
          Pointer words =
              kernel.materialize(factors + trip * (unroll * shape.width));
          for (int64_t step : llvm::seq(unroll))
            for (auto [number, sum] : llvm::enumerate(sums)) {
              auto row = static_cast<int64_t>(number) / tileVectors;
              auto vector = static_cast<int64_t>(number) % tileVectors;
              // LLVM merges the loads that repeat.
              Value pair = kernel.loadBroadcast(
                  input + (row * points * steps + step), lanes);
              sum = emitDot(
                  kernel, kernel.getTarget(), DotKind::Widening, sum, pair,
                  kernel.load(words + (step * shape.width + vector * lanes),
                              lanes));
            }
          return sums;
        });
    for (int64_t row : llvm::seq(shape.rows))
      kernel.store(
          kernel.concat(ArrayRef(sums).slice(row * tileVectors, tileVectors)),
          products + (point + row * points) * shape.width);
  }

  void storePatch(Index firstPatch, Index row, Index column) {
    Pointer own = kernel.materialize(products + row * (points * shape.width));
    Values sums;
    for (int64_t point : llvm::seq(points))
      sums.push_back(kernel.load(own + point * shape.width, shape.width));
    sums = transformBothAxes(
        sums, 4, [&](ArrayRef<Value> m) -> SmallVector<Value, 4> {
          return {kernel.emit<arith::AddIOp>(
                      kernel.emit<arith::AddIOp>(m[0], m[1]), m[2]),
                  kernel.emit<arith::SubIOp>(
                      kernel.emit<arith::SubIOp>(m[1], m[2]), m[3])};
        });
    Index corner = kernel.loadIndex(corners + firstPatch + row);
    for (int64_t pixel : llvm::seq(4)) {
      Value accumulator = kernel.emit<arith::ShRSIOp>(
          sums[pixel], kernel.splatInteger(sums[pixel].getType(), 2));
      tail.store(accumulator,
                 corner + (pixel / 2 * getShape(op)[2] + pixel % 2), column);
    }
  }

  Kernel kernel;
  ConvOp op;
  int64_t lanes;
  TileShape shape;
  /// Pairs of input channels.
  int64_t steps;
  Pointer inputs;
  Pointer weights;
  Pointer corners;
  /// One tile's sums, as `[row][point][column]`.
  Pointer products;
  TailEmitter tail;
};

} // namespace

bool suitsWinograd(ConvOp op, const Target &target) {
  // With fewer channels the transforms outweigh the products, and with fewer
  // patches so does reading weights that are 3.6 times as large.
  constexpr int64_t minChannels = 32;
  constexpr int64_t minPatches = 32;
  Value input = op.getInput();
  if (target.dot == DotKind::Native || !holdsCodes(input) ||
      !isConstant(op.getWeight()) || getRank(op) != 4 || op.getGroups() != 1 ||
      getTensorType(input).getNumElements() > INT32_MAX ||
      op.getType().getNumElements() > INT32_MAX)
    return false;
  int64_t channels = getShape(input).back();
  ArrayRef<int64_t> output = getShape(op);
  return llvm::all_of(getWindow(op),
                      [](const WindowAxis &axis) {
                        return axis.size == 3 && axis.stride == 1 &&
                               axis.dilation == 1 && axis.inputDilation == 1;
                      }) &&
         channels % 2 == 0 && std::min(channels, output[3]) >= minChannels &&
         std::min(output[1], output[2]) >= 2 &&
         countPatches(op) >= minPatches &&
         fitsAccumulator(4 * op.getReductionDepth(), Quantization::of(input),
                         Quantization::of(op.getWeight()));
}

Value generateWinograd(KernelLibrary &library, WeightCache &cache, ConvOp op) {
  OpBuilder builder(op);
  Value weights = op.getWeight();
  Attribute contents;
  matchPattern(weights, m_Constant(&contents));
  TypedAttr &packed =
      cache[builder.getArrayAttr({contents, TypeAttr::get(weights.getType())})]
          .tiles;
  if (!packed)
    packed = transformWeights(weights, tileVectors * library.getTarget().lanes);
  auto [corners, offsets] = mapPatches(op);
  Value transformed = generateInputTransform(library, op, offsets);
  return ProductKernel(library, op, transformed,
                       ConstantOp::create(builder, op.getLoc(), packed),
                       corners)
      .generate();
}

} // namespace qopt::codegen
