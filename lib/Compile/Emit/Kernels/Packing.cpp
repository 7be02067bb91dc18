#include "Compile/Emit/Kernels/Packing.h"

#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Constants.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/Endian.h"

using namespace mlir;

namespace qopt::codegen {

bool needsFlip(const Quantization &codes, bool asSigned) {
  return isUnsigned(codes.type) == asSigned;
}

int32_t getZeroPointAs(const Quantization &codes, bool asSigned,
                       int64_t channel) {
  int32_t shift = (asSigned ? -1 : 1) * (1 << (getBitWidth(codes.type) - 1));
  return codes.getChannel(channel).zeroPoint +
         (needsFlip(codes, asSigned) ? shift : 0);
}

Value emitFlip(Emitter &emitter, Value codes) {
  unsigned bits = getElementType(codes).getIntOrFloatBitWidth();
  return emitter.emit<arith::XOrIOp>(
      codes, emitter.splatInteger(codes.getType(), llvm::minIntN(bits)));
}

void WeightLayout::setCodes(const Quantization &input,
                            const Quantization &weights, bool signedInputs) {
  hasSignedInputs = signedInputs;
  has16BitInput = getBitWidth(input.type) == 16;
  has16BitWeights = getBitWidth(weights.type) == 16;
  flipsInput = needsFlip(input, signedInputs);
  flipsWeights = needsFlip(weights, /*asSigned=*/true);
  inputZeroPoint = getZeroPointAs(input, signedInputs);
  for (int64_t output : llvm::seq(groups * columns))
    weightZeroPoints.push_back(
        getZeroPointAs(weights, /*asSigned=*/true, output));
  if (llvm::count(weightZeroPoints, 0) == std::ssize(weightZeroPoints))
    weightZeroPoints.clear();
}

KGroup WeightLayout::getKGroup(int64_t number) const {
  int64_t size = getKGroupSize();
  if (isSplit())
    return {number * size, 0, std::min(size, run - number * size)};
  int64_t offset = std::max<int64_t>(std::min(number * size, run - size), 0);
  return {offset, number * size - offset, std::min(size, run)};
}

RankedTensorType WeightLayout::getPackedType(MLIRContext *context) const {
  return RankedTensorType::get(
      {batches, countTiles(), getTileWords()},
      getMlirType(context, dot ? ElementType::I32 : ElementType::F32));
}

namespace {

using Quad = std::array<int8_t, 4>;

/// Reads weights where they lie in their source layout.
class WeightReader {
public:
  WeightReader(const WeightLayout &layout, Value weights)
      : layout(layout), bytes(viewConstant(weights, copy)),
        outputs(layout.groups * layout.columns) {}

  int32_t readFloatBits(int64_t batch, int64_t output, int64_t depth) const {
    return llvm::support::endian::read32le(
        &bytes[4 * locate(batch, output, depth)]);
  }

  /// A code of 8 or 16 bits, less its zero point.
  int32_t readCentered(int64_t batch, int64_t output, int64_t depth) const {
    int64_t at = locate(batch, output, depth);
    int32_t flip = layout.flipsWeights ? 0x80 : 0;
    int32_t code =
        layout.has16BitWeights
            ? llvm::SignExtend32<16>(
                  llvm::support::endian::read16le(&bytes[2 * at]) ^ flip << 8)
            : llvm::SignExtend32<8>(bytes[at] ^ flip);
    return code - layout.getWeightZeroPoint(output);
  }

  Quad readQuad(int64_t batch, int64_t output, int64_t tap,
                KGroup kGroup) const {
    const char *first =
        &bytes[locate(batch, output, tap * layout.run + kGroup.offset)];
    int64_t stride = layout.isDepthMajor ? outputs : 1;
    Quad quad{};
    for (int64_t i : llvm::seq(4))
      if (i >= kGroup.first && i < kGroup.end)
        quad[i] = static_cast<int8_t>(first[i * stride] ^
                                      (layout.flipsWeights ? 0x80 : 0));
    return quad;
  }

private:
  int64_t locate(int64_t batch, int64_t output, int64_t depth) const {
    return layout.isDepthMajor
               ? (batch * layout.getDepth() + depth) * outputs + output
               : output * layout.getDepth() + depth;
  }

  const WeightLayout &layout;
  Tensor copy;
  ArrayRef<char> bytes;
  int64_t outputs;
};

class Packer {
public:
  Packer(const WeightLayout &layout, Value weights)
      : layout(layout), reader(layout, weights) {}

  void pack(int32_t *words) const {
    Pieces tiles = layout.tile.cutColumns(layout.columns);
    for (int64_t batch : llvm::seq(layout.batches))
      for (int64_t group : llvm::seq(layout.groups))
        for (int64_t tile : llvm::seq(tiles.count)) {
          int64_t output = group * layout.columns + tiles.getStart(tile);
          if (layout.packsBytes())
            packBytes(batch, output, words);
          else if (layout.isWidened())
            packWidened(batch, output, words);
          else
            packFloats(batch, output, words);
          words += layout.getTileWords();
        }
  }

private:
  static int32_t join(int32_t low, int32_t high) {
    return high << 16 | (low & 0xFFFF);
  }

  void packFloats(int64_t batch, int64_t output, int32_t *words) const {
    for (int64_t depth : llvm::seq(layout.getDepth()))
      for (int64_t column : llvm::seq(layout.tile.width))
        words[depth * layout.paddedWidth + column] =
            reader.readFloatBits(batch, output + column, depth);
  }

  void packWidened(int64_t batch, int64_t output, int32_t *header) const {
    int32_t *words = header + layout.getHeaderWords();
    for (int64_t tap : llvm::seq(layout.taps)) {
      for (int64_t number : llvm::seq(layout.countKGroups())) {
        KGroup kGroup = layout.getKGroup(number);
        for (int64_t column : llvm::seq(layout.tile.width)) {
          std::array<int32_t, 2> pair{};
          for (int64_t i = kGroup.first; i < kGroup.end; ++i)
            pair[i] = reader.readCentered(batch, output + column,
                                          tap * layout.run + kGroup.offset + i);
          if (layout.getHeaderWords() > 0)
            header[column] += pair[0] + pair[1];
          if (!layout.has16BitWeights) {
            words[column] = join(pair[0], pair[1]);
            continue;
          }
          words[column] = join(pair[0] >> 8, pair[1] >> 8);
          words[layout.getTapWords() + column] =
              join(pair[0] & 0xFF, pair[1] & 0xFF);
        }
        words += layout.paddedWidth;
      }
    }
  }

  void packBytes(int64_t batch, int64_t output, int32_t *header) const {
    int32_t *words = header + layout.getHeaderWords();
    uint32_t flip = layout.hasUnsignedWeights() ? 0x80808080 : 0;
    SmallVector<int64_t> sums(layout.tile.width);
    for (int64_t tap : llvm::seq(layout.taps)) {
      for (int64_t number : llvm::seq(layout.countKGroups())) {
        KGroup kGroup = layout.getKGroup(number);
        for (auto [column, sum] : llvm::enumerate(sums)) {
          Quad quad = reader.readQuad(batch, output + column, tap, kGroup);
          sum += quad[0] + quad[1] + quad[2] + quad[3];
          words[column] = llvm::bit_cast<uint32_t>(quad) ^ flip;
        }
        words += layout.paddedWidth;
      }
    }
    if (layout.getHeaderWords() == 0)
      return;
    // The input's zero point times the sum of the centered weights, negated.
    for (auto [column, sum] : llvm::enumerate(sums)) {
      int64_t zeroPoint = layout.getWeightZeroPoint(output + column);
      header[column] = static_cast<int32_t>(
          layout.inputZeroPoint * (zeroPoint * layout.getDepth() - sum));
    }
  }

  const WeightLayout &layout;
  WeightReader reader;
};

/// A constant that the context owns without hashing or copying it.
TypedAttr createResource(RankedTensorType type,
                         function_ref<void(char *)> fill) {
  int64_t bytes = type.getNumElements() * type.getElementTypeBitWidth() / 8;
  if (bytes == 0)
    return DenseElementsAttr::getFromRawBuffer(type, {});
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(bytes, /*align=*/64);
  llvm::fill(blob.getMutableData(), 0);
  fill(blob.getMutableData().data());
  return DenseResourceElementsAttr::get(type, "packed", std::move(blob));
}

} // namespace

Value packOnce(WeightCache &cache, Operation *user, Value weights,
               ArrayRef<int64_t> parameters, RankedTensorType type,
               function_ref<void(char *)> pack) {
  Attribute contents;
  matchPattern(weights, m_Constant(&contents));
  OpBuilder builder(user);
  TypedAttr &packed = cache[builder.getArrayAttr(
      {contents, TypeAttr::get(weights.getType()), TypeAttr::get(type),
       builder.getDenseI64ArrayAttr(parameters)})];
  if (!packed)
    packed = createResource(type, pack);
  return ConstantOp::create(builder, user->getLoc(), packed);
}

Value packWeights(WeightCache &cache, Operation *user,
                  const WeightLayout &layout, Value weights) {
  return packOnce(
      cache, user, weights,
      {layout.groups, layout.run, layout.isDepthMajor, layout.hasSignedInputs,
       layout.inputZeroPoint, layout.tile.width, layout.paddedWidth,
       layout.dot ? llvm::to_underlying(*layout.dot) : -1},
      layout.getPackedType(user->getContext()), [&](char *bytes) {
        Packer(layout, weights).pack(reinterpret_cast<int32_t *>(bytes));
      });
}

std::vector<int16_t> readCenteredWeights(Value weights) {
  Tensor storage;
  ArrayRef<char> bytes = viewConstant(weights, storage);
  Quantization quantization = Quantization::of(weights);
  int64_t depth = countElements(getShape(weights).drop_front());
  uint8_t flip = needsFlip(quantization, /*asSigned=*/false) ? 0x80 : 0;
  std::vector<int16_t> centered(bytes.size());
  for (int64_t output : llvm::seq(getShape(weights).front())) {
    int32_t zeroPoint =
        getZeroPointAs(quantization, /*asSigned=*/false, output);
    for (int64_t i = output * depth; i < (output + 1) * depth; ++i)
      centered[i] = static_cast<uint8_t>(bytes[i] ^ flip) - zeroPoint;
  }
  return centered;
}

} // namespace qopt::codegen
