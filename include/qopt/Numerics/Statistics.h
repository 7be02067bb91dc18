// What an observer remembers of a tensor. docs/reference/calibration.md
// describes it.

#ifndef QOPT_NUMERICS_STATISTICS_H
#define QOPT_NUMERICS_STATISTICS_H

#include "qopt/Numerics/Quantize.h"

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace qopt {

/// Counts of finite values in bins that are fixed in advance, so that neither
/// the order of the values nor their batching matters.
class Histogram {
public:
  /// A key is the leading 17 bits of a float: sign, exponent and 8 bits of
  /// mantissa. Exact zeros of either sign have `zeroKey` instead.
  struct Bin {
    uint32_t key = 0;
    uint64_t count = 0;
    bool operator==(const Bin &) const = default;
  };
  static constexpr uint32_t zeroKey = 1U << 17;

  /// Skips NaN and infinities.
  void add(std::span<const float> values);

  /// Returns false, and changes nothing, if no finite value has the key.
  bool addBin(Bin bin);

  void merge(const Histogram &other);

  /// The bins that are not empty, from the lowest values to the highest.
  std::vector<Bin> getBins() const;

  bool operator==(const Histogram &other) const;

private:
  /// The counts of one sign and exponent, allocated on first use.
  uint64_t *getPage(uint32_t page);

  /// For each page, where it ends in `counts`, or 0 if it is not allocated.
  std::vector<uint32_t> pageEnds;
  std::vector<uint64_t> counts;
  uint64_t zeroCount = 0;
};

/// Element `i` of a batch is in channel `(i / innerSize) % channels`.
struct ChannelLayout {
  int64_t channels = 1;
  int64_t innerSize = 1;
};

struct Statistics {
  /// One for each channel, or empty until something finite is seen. A channel
  /// that saw nothing has `min > max`. A zero is always stored as +0.
  std::vector<Range> extremes;
  /// The moving average of each batch's extremes, laid out like `extremes`.
  /// Once `merge` has cleared it, it stays empty.
  std::vector<Range> movingAverage;
  /// Of all channels together. Engage it before observing to collect it.
  std::optional<Histogram> histogram;
  uint64_t nonFiniteCount = 0;

  /// Ignores an empty batch. NaN and infinities are only counted. Both members
  /// of `layout` must be positive unless the batch is empty.
  void observe(std::span<const float> batch, ChannelLayout layout = {},
               float averagingConstant = 0.01F);

  /// Exact, in any order. Drops what would describe only part of the data: the
  /// moving average if both sides saw values, and the histogram if a side saw
  /// values without one.
  void merge(const Statistics &other);

  bool operator==(const Statistics &) const = default;
};

} // namespace qopt

#endif // QOPT_NUMERICS_STATISTICS_H
