#include "Base/Numerics/ChannelStatistics.h"

#include "Base/Numerics/WideVectors.h"

#include <algorithm>
#include <array>

namespace qopt {
namespace {

constexpr double unit = ChannelStatistics::unit;

/// So many multiples of the unit, none beyond the limit, add up exactly in a
/// double.
constexpr size_t tileRows = 256;
constexpr size_t tileWidth = 512;

double roundToUnit(double value) {
  constexpr double shifter = 0x1.8p52 * unit;
  return (value + shifter) - shifter;
}

ExactSum countUnits(double sum) { return static_cast<int64_t>(sum / unit); }

bool isWithinLimit(Range range) {
  return std::max(-range.min, range.max) <= ChannelStatistics::limit;
}

void observeOne(float value, ChannelStatistics &channel) {
  Range point = {value, value};
  if (std::isfinite(value))
    channel.merge(
        {point, 1, isWithinLimit(point) ? countUnits(roundToUnit(value)) : 0});
}

struct Tile {
  template <size_t rows>
  [[gnu::always_inline]] void add(const float *values, size_t stride,
                                  size_t width) {
    for (size_t i = 0; i < width; ++i) {
      float least = low[i], greatest = high[i];
      double total = sum[i];
      for (size_t row = 0; row < rows; ++row) {
        float value = values[row * stride + i];
        least = least < value ? least : value;
        greatest = greatest > value ? greatest : value;
        total += roundToUnit(value);
      }
      low[i] = least;
      high[i] = greatest;
      sum[i] = total;
    }
  }

  std::array<float, tileWidth> low, high;
  std::array<double, tileWidth> sum{};
};

[[gnu::always_inline]] inline void
observeTile(const float *values, size_t rows, size_t stride,
            std::span<ChannelStatistics> channels) {
  Tile tile;
  tile.low.fill(INFINITY);
  tile.high.fill(-INFINITY);
  // Row by row, the time would go into storing the running figures.
  constexpr size_t band = 4;
  size_t done = 0;
  for (; done + band <= rows; done += band)
    tile.add<band>(values + done * stride, stride, channels.size());
  for (; done < rows; ++done)
    tile.add<1>(values + done * stride, stride, channels.size());

  for (size_t i = 0; i < channels.size(); ++i) {
    Range range = {tile.low[i], tile.high[i]};
    if (std::isfinite(tile.sum[i]) && isWithinLimit(range))
      channels[i].merge({range, rows, countUnits(tile.sum[i])});
    else
      for (size_t row = 0; row < rows; ++row)
        observeOne(values[row * stride + i], channels[i]);
  }
}

} // namespace

void ChannelStatistics::merge(const ChannelStatistics &other) {
  // Adding +0 turns -0 into +0, so the order of zeros leaves no trace.
  extremes = {std::min(extremes.min, other.extremes.min) + 0.0F,
              std::max(extremes.max, other.extremes.max) + 0.0F};
  count += other.count;
  sum += other.sum;
}

double ChannelStatistics::getMean() const {
  if (count == 0 || !isWithinLimit(extremes))
    return 0;
  return toDouble(sum) * unit / static_cast<double>(count);
}

void observeChannels(std::span<const float> rows,
                     std::span<ChannelStatistics> channels) {
  size_t width = channels.size();
  size_t count = width ? rows.size() / width : 0;
  for (size_t row = 0; row < count; row += tileRows)
    for (size_t first = 0; first < width; first += tileWidth)
      callWithWideVectors<observeTile>(
          &rows[row * width + first], std::min(tileRows, count - row), width,
          channels.subspan(first, std::min(tileWidth, width - first)));
}

} // namespace qopt
