#include "Base/Numerics/Distribution.h"

#include "Base/Numerics/HistogramKey.h"

#include <algorithm>
#include <limits>

namespace qopt {
namespace {

/// The position of a bin when all are sorted by value.
uint32_t getRank(uint32_t key) {
  return key & keySignBit ? Histogram::zeroKey - 1 - key : key + keySignBit;
}

} // namespace

Distribution::Distribution(std::span<const Histogram::Bin> bins, Range extremes)
    : extremes(extremes) {
  segments.reserve(bins.size());
  segmentIndices.reserve(Histogram::zeroKey);
  for (Histogram::Bin bin : bins) {
    if (bin.key == Histogram::zeroKey)
      continue;
    segmentIndices.resize(getRank(bin.key) + 1, segments.size());
    Range range = getBinRange(bin.key);
    segments.push_back({{std::clamp(range.min, extremes.min, extremes.max),
                         std::clamp(range.max, extremes.min, extremes.max)},
                        static_cast<double>(bin.count),
                        total});
    total = segments.back().getBelow(std::numeric_limits<double>::infinity());
  }
}

Moments Distribution::Segment::getBelow(double limit) const {
  double low = range.min;
  if (limit <= low)
    return before;
  double high = std::min<double>(limit, range.max);
  double share =
      limit < range.max ? count * (high - low) / (range.max - low) : count;
  return before + Moments{share, share * (low + high) / 2,
                          share * (low * low + low * high + high * high) / 3};
}

Moments Distribution::getBelow(double limit) const {
  if (limit <= extremes.min)
    return {};
  if (limit > extremes.max)
    return total;
  uint32_t rank = getRank(getKey(static_cast<float>(limit)));
  if (rank >= segmentIndices.size())
    return total;
  return segments[segmentIndices[rank]].getBelow(limit);
}

} // namespace qopt
