// The sums of products between the values that a layer's weights multiply,
// gathered exactly.

#ifndef QOPT_BASE_NUMERICS_SECONDMOMENTS_H
#define QOPT_BASE_NUMERICS_SECONDMOMENTS_H

#include "Base/Numerics/ChannelStatistics.h"

namespace qopt {

/// Some neighbouring input channels of one group, at every tap of the window.
/// Products are kept only within a block, so that their number is linear in
/// the layer's depth. Entry `i` is tap `i / channels` of channel
/// `firstChannel + i % channels`.
struct MomentBlock {
  int64_t firstChannel = 0;
  int64_t channels = 0;
  int64_t taps = 0;
  /// Where its lower triangle starts, row by row, among those of the layer.
  int64_t offset = 0;

  int64_t size() const { return channels * taps; }
  int64_t getChannel(int64_t entry) const {
    return firstChannel + entry % channels;
  }
  /// Needs `column <= row`.
  int64_t locate(int64_t row, int64_t column) const {
    return offset + row * (row + 1) / 2 + column;
  }
  int64_t getEnd() const { return locate(size(), 0); }
};

/// `channels` counts those of one group.
std::vector<MomentBlock> splitIntoBlocks(int64_t groups, int64_t channels,
                                         int64_t taps);

/// Adds the block's products to `sums`, which are the whole layer's. `patches`
/// has a pointer for each tap of each output pixel: to the channels that the
/// tap reads, or null on padding.
void addMoments(std::span<const float *const> patches, MomentBlock block,
                std::span<ExactSum> sums);

/// What 1 stands for in such a sum.
inline constexpr double momentUnit = 0x1p-62;

} // namespace qopt

#endif // QOPT_BASE_NUMERICS_SECONDMOMENTS_H
