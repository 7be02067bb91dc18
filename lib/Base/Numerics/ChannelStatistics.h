// The extremes and the mean of each channel of a tensor, gathered exactly.

#ifndef QOPT_BASE_NUMERICS_CHANNELSTATISTICS_H
#define QOPT_BASE_NUMERICS_CHANNELSTATISTICS_H

#include "qopt/Numerics/Quantize.h"

#include <cmath>
#include <span>
#include <vector>

namespace qopt {

/// A sum in fixed point and two's complement. Unlike a float it does not depend
/// on the order of its terms, and no data set is large enough to overflow it.
using ExactSum = __uint128_t;

inline double toDouble(ExactSum sum) {
  return static_cast<double>(static_cast<__int128_t>(sum));
}

/// The statistics of one channel's finite values.
struct ChannelStatistics {
  /// Each value is rounded to a multiple of this before it is added.
  static constexpr double unit = 0x1p-24;
  /// Larger magnitudes are left out of the sum.
  static constexpr float limit = 0x1p20F;

  Range extremes = {INFINITY, -INFINITY};
  uint64_t count = 0;
  ExactSum sum = 0;

  void merge(const ChannelStatistics &other);

  /// 0 if the channel saw nothing, or a value beyond the limit.
  double getMean() const;

  bool operator==(const ChannelStatistics &) const = default;
};

/// Each row has one value for each of `channels`.
void observeChannels(std::span<const float> rows,
                     std::span<ChannelStatistics> channels);

} // namespace qopt

#endif // QOPT_BASE_NUMERICS_CHANNELSTATISTICS_H
