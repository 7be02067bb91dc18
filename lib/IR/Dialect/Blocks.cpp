#include "IR/Dialect/Blocks.h"

#include "Base/Support/Limits.h"
#include "Runtime/Half.h"

#include <bit>

using namespace mlir;
using quant::UniformQuantizedSubChannelType;

namespace qopt {

/// The bytes of the elements, of which a splat stores only one.
template <typename T>
static std::vector<T> readRaw(DenseElementsAttr elements) {
  ArrayRef<char> data = elements.getRawData();
  std::vector<T> values(elements.size());
  std::copy_n(data.data(), data.size(),
              reinterpret_cast<char *>(values.data()));
  if (elements.isSplat())
    std::ranges::fill(values, T(values.front()));
  return values;
}

template <typename T>
static DenseElementsAttr createRaw(ArrayRef<int64_t> shape, Type element,
                                   const std::vector<T> &values) {
  return DenseElementsAttr::getFromRawBuffer(
      RankedTensorType::get(shape, element),
      {reinterpret_cast<const char *>(values.data()),
       values.size() * sizeof(T)});
}

static std::vector<float> readFloats(DenseElementsAttr elements) {
  if (elements.getElementType().isF32())
    return readRaw<float>(elements);
  std::vector<float> values(elements.size());
  runtime::widen(runtime::Half::BFloat16, readRaw<uint16_t>(elements).data(),
                 elements.size(), values.data());
  return values;
}

/// In bfloat16, if that holds them all.
static DenseElementsAttr createFloats(Builder &builder, ArrayRef<int64_t> shape,
                                      const std::vector<float> &values) {
  if (llvm::any_of(values, [](float value) {
        return (std::bit_cast<uint32_t>(value) & 0xFFFF) != 0;
      }))
    return createRaw(shape, builder.getF32Type(), values);
  std::vector<uint16_t> halves(values.size());
  runtime::narrow(runtime::Half::BFloat16, values.data(), std::ssize(values),
                  halves.data());
  return createRaw(shape, builder.getBF16Type(), halves);
}

static bool holdsFloats(DenseElementsAttr elements, ArrayRef<int64_t> shape) {
  return elements.getType().getShape() == shape &&
         isa<Float32Type, BFloat16Type>(elements.getElementType());
}

UniformQuantizedSubChannelType BlocksAttr::getQuantizedType() const {
  return cast<UniformQuantizedSubChannelType>(getMatrix().getElementType());
}
int64_t BlocksAttr::getBits() const {
  return getQuantizedType().getStorageTypeIntegralWidth();
}
int64_t BlocksAttr::getBlockSize() const {
  return getQuantizedType().getBlockSizes()[1];
}

LogicalResult BlocksAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 DenseElementsAttr codes,
                                 RankedTensorType matrix,
                                 DenseElementsAttr gains) {
  auto type = dyn_cast<UniformQuantizedSubChannelType>(matrix.getElementType());
  int64_t bits = type ? type.getStorageTypeIntegralWidth() : 0;
  if ((bits != 4 && bits != 8) || type.isSigned() || matrix.getRank() != 2 ||
      llvm::any_of(matrix.getShape(), [](int64_t size) { return size < 1; }))
    return emitError() << "block-wise weights are a static matrix with "
                          "sub-channel elements of u4 or u8";
  int64_t rows = matrix.getDimSize(0), depth = matrix.getDimSize(1);
  ArrayRef<int64_t> block = type.getBlockSizes();
  if (type.getQuantizedDimensions() != ArrayRef{0, 1} || block[0] != 1 ||
      !isBlockSize(block[1]) || depth % block[1] != 0)
    return emitError() << "a block is one row of 16, 32, 64, 128 or 256 "
                          "columns, and a row is whole blocks";
  if (!holdsFloats(type.getScales(), {rows, depth / block[1]}))
    return emitError() << "each block needs a scale of bf16 or f32";
  if (!llvm::all_of(readFloats(type.getScales()), [](float scale) {
        return scale > 0 && std::isfinite(scale);
      }))
    return emitError() << "the scales must be positive and finite";
  Shape bytes = {rows, depth / 8 * bits};
  if (codes.getType() !=
      RankedTensorType::get(bytes, IntegerType::get(matrix.getContext(), 8)))
    return emitError() << "the codes must be " << formatShape(bytes)
                       << " bytes of i8";
  if (gains && !holdsFloats(gains, depth))
    return emitError() << "each column needs a gain of bf16 or f32";
  return success();
}

static RankedTensorType
createMatrixType(int64_t bits, int64_t blockSize, DenseElementsAttr scales,
                 const std::vector<uint8_t> &zeroPoints) {
  ArrayRef<int64_t> shape = scales.getType().getShape();
  auto storage = IntegerType::get(scales.getContext(), bits);
  return RankedTensorType::get({shape[0], shape[1] * blockSize},
                               UniformQuantizedSubChannelType::get(
                                   /*flags=*/0, storage,
                                   scales.getElementType(), scales,
                                   createRaw(shape, storage, zeroPoints),
                                   {0, 1}, {1, blockSize}, 0, (1 << bits) - 1));
}

BlocksAttr createBlocks(MLIRContext *context, BlockMatrix matrix) {
  int64_t bytes = matrix.blockSize * matrix.bits / 8;
  for (auto [block, scale] : llvm::enumerate(matrix.scales)) {
    if (scale < 0)
      matrix.mirror(block);
    if (scale > 0)
      continue;
    scale = 1;
    std::fill_n(&matrix.codes[block * bytes], bytes,
                matrix.zeroPoints[block] * (matrix.bits == 4 ? 0x11 : 1));
  }
  Builder builder(context);
  DenseElementsAttr scales =
      createFloats(builder, {matrix.rows, matrix.countBlocks()}, matrix.scales);
  return BlocksAttr::get(
      context,
      createRaw({matrix.rows, matrix.countBlocks() * bytes},
                builder.getI8Type(), matrix.codes),
      createMatrixType(matrix.bits, matrix.blockSize, scales,
                       matrix.zeroPoints),
      matrix.gains.empty() ? DenseElementsAttr()
                           : createFloats(builder, matrix.depth, matrix.gains));
}

std::vector<uint8_t> readZeroPoints(BlocksAttr weights) {
  std::vector<uint8_t> zeroPoints =
      readRaw<uint8_t>(weights.getQuantizedType().getZeroPoints());
  int top = (1 << weights.getBits()) - 1;
  for (uint8_t &zeroPoint : zeroPoints)
    zeroPoint &= top;
  return zeroPoints;
}

std::vector<float> readGains(BlocksAttr weights) {
  return weights.getGains() ? readFloats(weights.getGains())
                            : std::vector<float>();
}

BlockMatrix readBlocks(BlocksAttr weights) {
  BlockMatrix matrix(0, weights.getDepth(), weights.getBits(),
                     weights.getBlockSize());
  matrix.rows = weights.getRows();
  matrix.codes = readRaw<uint8_t>(weights.getCodes());
  matrix.scales = readFloats(weights.getQuantizedType().getScales());
  matrix.zeroPoints = readZeroPoints(weights);
  matrix.gains = readGains(weights);
  return matrix;
}

BlocksAttr getBlocks(Operation *op) {
  if (auto gather = dyn_cast<BlockGatherOp>(op))
    return gather.getWeights();
  auto matmul = dyn_cast<BlockMatMulOp>(op);
  return matmul ? matmul.getWeights() : BlocksAttr();
}

//===----------------------------------------------------------------------===//
// Bytecode
//===----------------------------------------------------------------------===//

namespace {

/// Zero points mostly take one of two values, so each is stored as its distance
/// from the lowest, in as few bits as the highest needs.
struct PackedZeroPoints {
  PackedZeroPoints() = default;
  explicit PackedZeroPoints(ArrayRef<uint8_t> zeroPoints)
      : lowest(*llvm::min_element(zeroPoints)),
        width(std::bit_ceil<uint64_t>(
            std::bit_width(*llvm::max_element(zeroPoints) - lowest))),
        bytes(llvm::divideCeil(zeroPoints.size() * width, 8)) {
    for (auto [i, zeroPoint] : llvm::enumerate(zeroPoints))
      bytes[i * width / 8] |= (zeroPoint - lowest) << (i * width % 8);
  }

  std::vector<uint8_t> unpack(size_t count) const {
    std::vector<uint8_t> zeroPoints(count);
    for (auto [i, zeroPoint] : llvm::enumerate(zeroPoints))
      zeroPoint = lowest + ((bytes[i * width / 8] >> (i * width % 8)) &
                            ((1 << width) - 1));
    return zeroPoints;
  }

  uint64_t lowest = 0;
  uint64_t width = 1;
  std::vector<uint8_t> bytes;
};

} // namespace

int64_t countBytes(BlocksAttr weights) {
  int64_t bytes = std::ssize(PackedZeroPoints(readZeroPoints(weights)).bytes);
  for (DenseElementsAttr part :
       {weights.getCodes(), weights.getQuantizedType().getScales(),
        weights.getGains()})
    if (part)
      bytes += part.size() * part.getType().getElementTypeBitWidth() / 8;
  return bytes;
}

void writeBlocks(BlocksAttr weights, DialectBytecodeWriter &writer) {
  PackedZeroPoints zeroPoints(readZeroPoints(weights));
  writer.writeVarInt(weights.getBits());
  writer.writeVarInt(weights.getBlockSize());
  writer.writeAttribute(weights.getCodes());
  writer.writeAttribute(weights.getQuantizedType().getScales());
  writer.writeVarInt(zeroPoints.lowest);
  writer.writeVarInt(zeroPoints.width);
  writer.writeAttribute(createRaw(std::ssize(zeroPoints.bytes),
                                  weights.getCodes().getElementType(),
                                  zeroPoints.bytes));
  writer.writeOptionalAttribute(weights.getGains());
}

BlocksAttr readBlocks(DialectBytecodeReader &reader) {
  uint64_t bits = 0, blockSize = 0;
  DenseElementsAttr codes, scales, packed, gains;
  PackedZeroPoints zeroPoints;
  if (failed(reader.readVarInt(bits)) || failed(reader.readVarInt(blockSize)) ||
      failed(reader.readAttribute(codes)) ||
      failed(reader.readAttribute(scales)) ||
      failed(reader.readVarInt(zeroPoints.lowest)) ||
      failed(reader.readVarInt(zeroPoints.width)) ||
      failed(reader.readAttribute(packed)) ||
      failed(reader.readOptionalAttribute(gains)))
    return {};
  auto emitError = [&] { return reader.emitError(); };
  ArrayRef<int64_t> shape = scales.getType().getShape();
  if ((bits != 4 && bits != 8) || !isBlockSize(blockSize) ||
      shape.size() != 2 || llvm::errorToBool(checkShape(shape)) ||
      scales.empty() || !holdsFloats(scales, shape) ||
      (scales.isSplat() && scales.size() > maxLoadedBytes / 4) ||
      !llvm::is_contained({1U, 2U, 4U, 8U}, zeroPoints.width) ||
      !packed.getElementType().isInteger(8) ||
      std::cmp_not_equal(
          packed.size(),
          llvm::divideCeil(scales.size() * zeroPoints.width, 8))) {
    emitError() << "the block-wise weights are damaged";
    return {};
  }
  zeroPoints.bytes = readRaw<uint8_t>(packed);
  return BlocksAttr::getChecked(
      emitError, reader.getContext(), codes,
      createMatrixType(bits, blockSize, scales,
                       zeroPoints.unpack(scales.size())),
      gains);
}

} // namespace qopt
