// The weights of the forms that only convolutions have.

#include "Compile/Pack/Packers.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt::codegen {

// The channels that the last piece repeats get zeros.
void packWinograd(const WinogradPlan &plan, Value weights, char *bytes) {
  constexpr int64_t taps = WinogradPlan::taps;
  Pieces tiles = plan.tile.cutColumns(plan.output.back());
  int64_t channels = plan.channels.length.getStatic();
  int64_t lanes = plan.channels.width / 2;
  int64_t kGroups = plan.channels.count.getStatic() * lanes;
  int64_t repeated = 2 * kGroups - channels;
  int64_t lastPiece = 2 * kGroups - plan.channels.width;
  std::vector<int16_t> source = readCenteredWeights(weights);
  for (int64_t slot : llvm::seq(tiles.count.getStatic() * plan.tile.width)) {
    int64_t tile = slot / plan.tile.width;
    int64_t column = slot % plan.tile.width;
    int64_t output = tiles.getStart(tile) + column;
    for (int64_t tap : llvm::seq(taps)) {
      char *first =
          bytes + 2 * (tile * kGroups * taps * plan.tile.width +
                       (column / lanes * taps + tap) * lanes + column % lanes);
      const int16_t *filter = &source[(output * taps + tap) * channels];
      for (int64_t channel : llvm::seq(channels)) {
        int64_t at = channel < lastPiece ? channel : channel + repeated;
        first[at / 2 * (2 * taps * plan.tile.width) + at % 2] =
            static_cast<char>(filter[channel]);
      }
    }
  }
}

void packDepthwise(const DepthwiseLayout &layout, Value weights, char *bytes) {
  int64_t channels = getShape(weights).front();
  int64_t taps = countElements(getShape(weights).drop_front());
  auto *words = reinterpret_cast<int32_t *>(bytes);
  if (!layout.isInteger) {
    Tensor storage;
    for (auto [i, weight] : llvm::enumerate(viewFloats(weights, storage)))
      words[i % taps * channels + i / taps] = llvm::bit_cast<int32_t>(weight);
    return;
  }
  std::vector<int16_t> source = readCenteredWeights(weights);
  for (auto [i, weight] : llvm::enumerate(source)) {
    int64_t channel = i / taps;
    // This may wrap, as the accumulator may on its way to a sum that fits.
    words[channel] = static_cast<int32_t>(
        words[channel] +
        int64_t{weight} * (layout.sumsDoubles ? 1 : -layout.zeroPoint));
    words[(1 + i % taps) * channels + channel] =
        layout.multipliesPairs ? weight & 0xFFFF : weight;
  }
}

void packInterleaved(const InterleavedLayout &layout, Value weights,
                     char *bytes) {
  const Pieces &channels = layout.channels;
  int64_t width = getShape(weights)[2];
  int64_t taps = getShape(weights)[1] * width;
  int64_t bits = 32 / layout.terms;
  std::vector<int16_t> source = readCenteredWeights(weights);
  for (int64_t slot : llvm::seq(channels.count.getStatic() * channels.width)) {
    int64_t tile = slot / channels.width;
    int64_t own = slot % channels.width;
    ArrayRef<int16_t> filter =
        ArrayRef(source).slice((channels.getStart(tile) + own) * taps, taps);
    int32_t *word = reinterpret_cast<int32_t *>(bytes) +
                    tile * layout.getTileWords() + layout.getLane(own);
    if (layout.hasHeader())
      *word = -layout.zeroPoint * llvm::sum_of(filter, 0);
    for (auto [number, group] : llvm::enumerate(layout.groups))
      for (int64_t i = group.first; i < group.end; ++i) {
        int64_t tap =
            group.y * width + group.x + i * (group.isVertical ? width : 1);
        word[(layout.hasHeader() + number) * layout.getGroupWords()] |=
            (filter[tap] & llvm::maskTrailingOnes<uint32_t>(bits)) << i * bits;
      }
  }
}

} // namespace qopt::codegen
