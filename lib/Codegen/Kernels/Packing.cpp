#include "Codegen/Kernels/Packing.h"

#include "Dialect/Constants.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/Endian.h"

using namespace mlir;

namespace qopt::codegen {

void WeightLayout::setCodes(const Quantization &input,
                            const Quantization &weights, const Target &target) {
  flipsInput = (input.type == CodeType::I8) != target.hasSignedInputs;
  flipsWeights = weights.type == CodeType::U8;
  int32_t inputShift = !flipsInput ? 0 : target.hasSignedInputs ? -128 : 128;
  inputZeroPoint = input.params[0].zeroPoint + inputShift;
  highestInput = std::max(input.codes.max + inputShift, inputZeroPoint);
  for (int64_t output : llvm::seq(groups * columns))
    weightZeroPoints.push_back(weights.getChannel(output).zeroPoint -
                               (flipsWeights ? 128 : 0));
  if (llvm::count(weightZeroPoints, 0) == std::ssize(weightZeroPoints))
    weightZeroPoints.clear();
}

DotStep WeightLayout::getStep(int64_t number) const {
  int64_t size = getStepSize();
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

  Quad readQuad(int64_t batch, int64_t output, int64_t tap,
                DotStep step) const {
    Quad quad{};
    for (int64_t i = step.first; i < step.end; ++i)
      quad[i] = static_cast<int8_t>(
          bytes[locate(batch, output, tap * layout.run + step.offset + i)] ^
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

/// Takes out of `quad` the weights with which a pair could saturate.
Quad splitQuad(Quad &quad, int32_t highestInput) {
  Quad remainder{};
  for (size_t second : {1, 3})
    if (!llvm::isInt<16>((quad[second - 1] + quad[second]) *
                         int64_t{highestInput}))
      std::swap(quad[second], remainder[second]);
  return remainder;
}

/// A constant that the context owns without hashing or copying it.
class Resource {
public:
  explicit Resource(RankedTensorType type)
      : type(type),
        blob(HeapAsmResourceBlob::allocate(
            std::max<int64_t>(4 * type.getNumElements(), 1), /*align=*/64)) {
    std::ranges::fill(blob.getMutableData(), 0);
  }
  int32_t *getWords() {
    return reinterpret_cast<int32_t *>(blob.getMutableData().data());
  }
  TypedAttr finish() {
    if (type.getNumElements() == 0)
      return DenseElementsAttr::getFromRawBuffer(type, {});
    return DenseResourceElementsAttr::get(type, "packed", std::move(blob));
  }

private:
  RankedTensorType type;
  AsmResourceBlob blob;
};

class Packer {
public:
  Packer(const WeightLayout &layout, Value weights, int64_t lanes)
      : layout(layout), reader(layout, weights),
        splitLanes(layout.dot == DotKind::SaturatingPairs ? lanes : 0),
        builder(weights.getContext()) {}

  PackedWeights pack() {
    Resource packed(layout.getPackedType(builder.getContext()));
    int32_t *words = packed.getWords();
    int64_t width = layout.tile.width;
    for (int64_t batch : llvm::seq(layout.batches))
      for (int64_t group : llvm::seq(layout.groups))
        for (int64_t column = 0; column < layout.columns; column += width) {
          int64_t output =
              group * layout.columns + std::min(column, layout.columns - width);
          if (layout.packsBytes())
            packBytes(batch, output, words);
          else if (layout.isWidened())
            packWidened(batch, output, words);
          else
            packFloats(batch, output, words);
          words += layout.getTileWords();
        }
    if (remainders.empty())
      return {packed.finish(), {}, {}};
    return {packed.finish(), builder.getI32TensorAttr(remainders),
            builder.getI32TensorAttr(starts)};
  }

private:
  void packFloats(int64_t batch, int64_t output, int32_t *words) const {
    for (int64_t depth : llvm::seq(layout.getDepth()))
      for (int64_t column : llvm::seq(layout.tile.width))
        words[depth * layout.paddedWidth + column] =
            reader.readFloatBits(batch, output + column, depth);
  }

  void packWidened(int64_t batch, int64_t output, int32_t *words) const {
    for (int64_t tap : llvm::seq(layout.taps)) {
      for (int64_t number : llvm::seq(layout.countSteps())) {
        DotStep step = layout.getStep(number);
        for (int64_t column : llvm::seq(layout.tile.width)) {
          Quad codes = reader.readQuad(batch, output + column, tap, step);
          std::array<int16_t, 2> pair{};
          for (int64_t i = step.first; i < step.end; ++i)
            pair[i] = codes[i] - layout.getWeightZeroPoint(output + column);
          words[column] = llvm::bit_cast<int32_t>(pair);
        }
        words += layout.paddedWidth;
      }
    }
  }

  void packBytes(int64_t batch, int64_t output, int32_t *header) {
    int32_t *words = header + layout.getHeaderWords();
    for (int64_t tap : llvm::seq(layout.taps)) {
      int32_t *tapWords = words;
      for (int64_t number : llvm::seq(layout.countSteps())) {
        DotStep step = layout.getStep(number);
        for (int64_t column : llvm::seq(layout.tile.width)) {
          Quad quad = reader.readQuad(batch, output + column, tap, step);
          header[column] += quad[0] + quad[1] + quad[2] + quad[3];
          words[column] = llvm::bit_cast<int32_t>(quad);
        }
        words += layout.paddedWidth;
      }
      for (int64_t column = 0; splitLanes && column < layout.paddedWidth;
           column += splitLanes)
        splitPairs(tapWords + column);
    }
    // The input's zero point times the sum of the weights' steps, negated.
    for (int64_t column : llvm::seq(layout.tile.width)) {
      int64_t zeroPoint = layout.getWeightZeroPoint(output + column);
      header[column] = static_cast<int32_t>(
          layout.inputZeroPoint *
          (zeroPoint * layout.getDepth() - header[column]));
    }
  }

  /// Splits one vector's worth of columns, over all the steps of a tap.
  void splitPairs(int32_t *words) {
    SmallVector<int32_t, 16> remainder(splitLanes);
    for (int64_t number : llvm::seq(layout.countSteps())) {
      for (int64_t lane : llvm::seq(splitLanes)) {
        auto quad = llvm::bit_cast<Quad>(words[lane]);
        remainder[lane] =
            llvm::bit_cast<int32_t>(splitQuad(quad, layout.highestInput));
        words[lane] = llvm::bit_cast<int32_t>(quad);
      }
      if (llvm::count(remainder, 0) != splitLanes) {
        llvm::append_range(remainders, remainder);
        remainders.push_back(layout.getStep(number).offset);
      }
      words += layout.paddedWidth;
    }
    starts.push_back(remainders.size() / (splitLanes + 1));
  }

  const WeightLayout &layout;
  WeightReader reader;
  int64_t splitLanes;
  Builder builder;
  std::vector<int32_t> remainders;
  std::vector<int32_t> starts = {0};
};

} // namespace

double estimateSaturation(const WeightLayout &layout, Value weights,
                          int64_t lanes) {
  WeightReader reader(layout, weights);
  int64_t steps = layout.countSteps();
  int64_t outputs = layout.groups * layout.columns;
  int64_t vectors = layout.taps * steps * llvm::divideCeil(outputs, lanes);
  // An odd stride does not fall in step with the sizes of layers.
  int64_t stride = vectors / 1024 | 1;
  int64_t sampled = 0;
  int64_t saturating = 0;
  for (int64_t vector = 0; vector < vectors; vector += stride, ++sampled) {
    int64_t first = vector / steps / layout.taps * lanes;
    saturating += llvm::any_of(
        llvm::seq(first, std::min(first + lanes, outputs)),
        [&](int64_t output) {
          Quad quad = reader.readQuad(0, output, vector / steps % layout.taps,
                                      layout.getStep(vector % steps));
          return splitQuad(quad, layout.highestInput) != Quad{};
        });
  }
  return sampled ? static_cast<double>(saturating) / sampled : 0;
}

PackedWeights packWeights(WeightCache &cache, const WeightLayout &layout,
                          Value weights, int64_t lanes) {
  Attribute contents;
  matchPattern(weights, m_Constant(&contents));
  Builder builder(weights.getContext());
  Attribute key = builder.getArrayAttr(
      {contents, TypeAttr::get(weights.getType()),
       builder.getDenseI64ArrayAttr(
           {layout.groups, layout.run, layout.isDepthMajor,
            layout.inputZeroPoint, layout.highestInput, layout.tile.width,
            layout.paddedWidth, lanes,
            layout.dot ? llvm::to_underlying(*layout.dot) : -1})});
  PackedWeights &packed = cache[key];
  if (!packed.tiles)
    packed = Packer(layout, weights, lanes).pack();
  return packed;
}

} // namespace qopt::codegen
