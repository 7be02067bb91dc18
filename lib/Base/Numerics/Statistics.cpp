#include "qopt/Numerics/Statistics.h"

#include "Base/Numerics/WideVectors.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <limits>

namespace qopt {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr Range nothing = {infinity, -infinity};

bool isEmpty(Range range) { return range.min > range.max; }

void widen(Range &range, Range other) {
  range = {std::min(range.min, other.min), std::max(range.max, other.max)};
}

/// Adding +0 turns -0 into +0, so the order in which zeros came leaves no
/// trace.
Range unifyZeros(Range range) { return {range.min + 0.0F, range.max + 0.0F}; }

/// Widens `range` by the finite values, and returns the number of the others.
uint64_t scanEach(std::span<const float> values, Range &range) {
  uint64_t nonFinite = 0;
  Range found = range;
  for (float value : values) {
    if (std::isfinite(value))
      widen(found, {value, value});
    else
      ++nonFinite;
  }
  range = found;
  return nonFinite;
}

/// Independent lanes let compilers vectorize this without fast-math.
constexpr size_t laneCount = 32;

/// As `scanEach`, for a multiple of `laneCount` values.
[[gnu::always_inline]] inline uint64_t scanLanes(std::span<const float> values,
                                                 Range &range) {
  std::array<float, laneCount> low, high, sum{};
  low.fill(infinity);
  high.fill(-infinity);
  for (size_t start = 0; start < values.size(); start += laneCount)
    for (size_t lane = 0; lane < laneCount; ++lane) {
      float value = values[start + lane];
      low[lane] = low[lane] < value ? low[lane] : value;
      high[lane] = high[lane] > value ? high[lane] : value;
      sum[lane] += value;
    }

  // The sum is finite only if every value is.
  Range found = range;
  float total = 0;
  for (size_t lane = 0; lane < laneCount; ++lane) {
    widen(found, {low[lane], high[lane]});
    total += sum[lane];
  }
  if (!std::isfinite(total))
    return scanEach(values, range);
  range = found;
  return 0;
}

uint64_t scan(std::span<const float> values, Range &range) {
  if (values.size() < 2 * laneCount)
    return scanEach(values, range);
  size_t whole = values.size() - values.size() % laneCount;
  uint64_t nonFinite =
      callWithWideVectors<scanLanes>(values.first(whole), range);
  return nonFinite + scanEach(values.subspan(whole), range);
}

float moveToward(float average, float target, float constant) {
  float moved = average + constant * (target - average);
  // The difference overflows between huge values of opposite signs.
  return std::isfinite(moved) ? moved
                              : (1 - constant) * average + constant * target;
}

/// Takes in the extremes of one batch's channels.
void record(Statistics &statistics, std::span<const Range> batch,
            float constant) {
  if (std::ranges::all_of(batch, isEmpty))
    return;
  bool isAveraging =
      statistics.movingAverage.size() == statistics.extremes.size();
  if (statistics.extremes.size() < batch.size()) {
    statistics.extremes.resize(batch.size(), nothing);
    if (isAveraging)
      statistics.movingAverage.resize(batch.size(), nothing);
  }
  for (size_t channel = 0; channel < batch.size(); ++channel) {
    Range range = unifyZeros(batch[channel]);
    widen(statistics.extremes[channel], range);
    if (!isAveraging || isEmpty(range))
      continue;
    Range &average = statistics.movingAverage[channel];
    average = isEmpty(average)
                  ? range
                  : Range{moveToward(average.min, range.min, constant),
                          moveToward(average.max, range.max, constant)};
  }
}

} // namespace

void Statistics::observe(std::span<const float> batch, ChannelLayout layout,
                         float averagingConstant) {
  if (batch.empty())
    return;
  assert(layout.channels > 0 && layout.innerSize > 0 && "invalid layout");
  if (histogram)
    histogram->add(batch);

  // The common case allocates nothing.
  if (layout.channels == 1) {
    Range range = nothing;
    nonFiniteCount += scan(batch, range);
    record(*this, {&range, 1}, averagingConstant);
    return;
  }
  std::vector<Range> ranges(layout.channels, nothing);
  while (!batch.empty())
    for (Range &range : ranges) {
      size_t size = std::min<size_t>(layout.innerSize, batch.size());
      nonFiniteCount += scan(batch.first(size), range);
      batch = batch.subspan(size);
    }
  record(*this, ranges, averagingConstant);
}

void Statistics::merge(const Statistics &other) {
  bool sawValues = !extremes.empty();
  bool otherSawValues = !other.extremes.empty();

  if (histogram && other.histogram)
    histogram->merge(*other.histogram);
  else if (histogram ? otherSawValues : !sawValues)
    histogram = other.histogram;

  if (!sawValues)
    movingAverage = other.movingAverage;
  else if (otherSawValues)
    movingAverage.clear();

  extremes.resize(std::max(extremes.size(), other.extremes.size()), nothing);
  for (size_t channel = 0; channel < other.extremes.size(); ++channel)
    widen(extremes[channel], other.extremes[channel]);
  for (Range &range : extremes)
    range = unifyZeros(range);
  nonFiniteCount += other.nonFiniteCount;
}

} // namespace qopt
