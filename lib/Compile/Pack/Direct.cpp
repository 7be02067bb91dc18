#include "Compile/Pack/Packers.h"
#include "IR/Dialect/Constants.h"

#include "llvm/Support/Endian.h"

using namespace mlir;

namespace qopt::codegen {

namespace {

using Quad = std::array<int8_t, 4>;

/// Reads weights where they lie in their source layout.
class WeightReader {
public:
  WeightReader(const WeightLayout &layout, Value weights)
      : layout(layout), bytes(viewConstant(weights, copy)),
        outputs(layout.groups * layout.columns.getStatic()),
        run(layout.run.getStatic()) {}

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
                const KGroup &kGroup, int64_t word) const {
    const char *first =
        &bytes[locate(batch, output, tap * run + kGroup.offset.getStatic())];
    int64_t stride = layout.isDepthMajor ? outputs : 1;
    Quad quad{};
    for (int64_t i : llvm::seq(4 * word, 4 * word + 4))
      if (i >= kGroup.first && i < kGroup.end.getStatic())
        quad[i % 4] = static_cast<int8_t>(first[i * stride] ^
                                          (layout.flipsWeights ? 0x80 : 0));
    return quad;
  }

private:
  int64_t locate(int64_t batch, int64_t output, int64_t depth) const {
    return layout.isDepthMajor
               ? (batch * layout.taps * run + depth) * outputs + output
               : output * layout.taps * run + depth;
  }

  const WeightLayout &layout;
  Tensor copy;
  ArrayRef<char> bytes;
  int64_t outputs;
  int64_t run;
};

class Packer {
public:
  Packer(const WeightLayout &layout, Value weights)
      : layout(layout), reader(layout, weights) {
    for (int64_t number : llvm::seq(layout.countKGroups().getStatic()))
      kGroups.push_back(layout.getKGroup(number));
  }

  void pack(int32_t *words) const {
    Pieces tiles = layout.tile.cutColumns(layout.columns);
    for (int64_t batch : llvm::seq(layout.batches.getStatic()))
      for (int64_t group : llvm::seq(layout.groups))
        for (int64_t tile : llvm::seq(tiles.count.getStatic())) {
          int64_t output =
              group * layout.columns.getStatic() + tiles.getStart(tile);
          if (layout.packsBytes())
            packBytes(batch, output, words);
          else if (layout.isWidened())
            packWidened(batch, output, words);
          else
            packFloats(batch, output, words);
          words += layout.getTileWords().getStatic();
        }
  }

private:
  static int32_t join(int32_t low, int32_t high) {
    return high << 16 | (low & 0xFFFF);
  }

  void packFloats(int64_t batch, int64_t output, int32_t *words) const {
    for (int64_t depth : llvm::seq(layout.getDepth().getStatic()))
      for (int64_t column : llvm::seq(layout.tile.width))
        words[depth * layout.paddedWidth + column] =
            reader.readFloatBits(batch, output + column, depth);
  }

  void packWidened(int64_t batch, int64_t output, int32_t *header) const {
    int32_t *words = header + layout.getHeaderWords();
    for (int64_t tap : llvm::seq(layout.taps)) {
      for (const KGroup &kGroup : kGroups) {
        for (int64_t column : llvm::seq(layout.tile.width)) {
          std::array<int32_t, 2> pair{};
          for (int64_t i = kGroup.first; i < kGroup.end.getStatic(); ++i)
            pair[i] = reader.readCentered(batch, output + column,
                                          tap * layout.run.getStatic() +
                                              kGroup.offset.getStatic() + i);
          if (layout.getHeaderWords() > 0)
            header[column] += pair[0] + pair[1];
          if (!layout.has16BitWeights) {
            words[column] = join(pair[0], pair[1]);
            continue;
          }
          words[column] = join(pair[0] >> 8, pair[1] >> 8);
          words[kGroups.size() * layout.paddedWidth + column] =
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
      for (const KGroup &kGroup : kGroups) {
        int32_t *next = words;
        for (auto [column, sum] : llvm::enumerate(sums))
          for (int64_t word : llvm::seq(layout.getColumnWords())) {
            Quad quad =
                reader.readQuad(batch, output + column, tap, kGroup, word);
            sum += quad[0] + quad[1] + quad[2] + quad[3];
            *next++ = llvm::bit_cast<uint32_t>(quad) ^ flip;
          }
        words += layout.getKGroupWords();
      }
    }
    if (layout.getHeaderWords() == 0)
      return;
    // The input's zero point times the sum of the centered weights, negated.
    for (auto [column, sum] : llvm::enumerate(sums)) {
      int64_t zeroPoint = layout.getWeightZeroPoint(output + column);
      header[column] = static_cast<int32_t>(
          layout.inputZeroPoint *
          (zeroPoint * layout.getDepth().getStatic() - sum));
    }
  }

  const WeightLayout &layout;
  WeightReader reader;
  std::vector<KGroup> kGroups;
};

} // namespace

void packDirect(const WeightLayout &layout, Value weights, char *bytes) {
  Packer(layout, weights).pack(reinterpret_cast<int32_t *>(bytes));
}

} // namespace qopt::codegen
