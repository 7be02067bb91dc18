#include "qopt/Numerics/Calibration.h"

#include "Base/Numerics/HistogramKey.h"
#include "Base/Numerics/RangeSearch.h"

#include <cmath>

namespace qopt {
namespace {

bool isComplete(std::span<const Range> ranges) {
  return !ranges.empty() && std::ranges::all_of(ranges, [](Range range) {
    return std::isfinite(range.min) && std::isfinite(range.max) &&
           range.min <= range.max;
  });
}

/// The first bin that cannot be dropped within `allowance`.
template <typename Iterator>
Range findFirstKept(Iterator bin, const Iterator &end, double allowance) {
  for (; bin + 1 != end && static_cast<double>(bin->count) <= allowance; ++bin)
    allowance -= static_cast<double>(bin->count);
  return getBinRange(bin->key);
}

Range trimTails(std::span<const Histogram::Bin> bins, double percentile) {
  double total = 0;
  for (Histogram::Bin bin : bins)
    total += static_cast<double>(bin.count);
  double share = percentile < 100 ? (100 - percentile) / 100 : 0;
  // Less than half from each side, so that the ends cannot cross.
  double allowance = std::min(share * total, (total - 1) / 2);
  return {findFirstKept(bins.begin(), bins.end(), allowance).min,
          findFirstKept(bins.rbegin(), bins.rend(), allowance).max};
}

std::optional<Range> chooseFromHistogram(const Statistics &statistics,
                                         const RangeOptions &options) {
  if (!statistics.histogram)
    return std::nullopt;
  std::vector<Histogram::Bin> bins = statistics.histogram->getBins();
  if (bins.empty())
    return std::nullopt;
  if (options.method == Method::Percentile)
    return trimTails(bins, options.percentile);

  Range extremes = statistics.extremes.front();
  for (Range channel : statistics.extremes)
    extremes = {std::min(extremes.min, channel.min),
                std::max(extremes.max, channel.max)};
  Distribution distribution(bins, extremes);
  if (distribution.getTotal().count == 0 || extremes.min == extremes.max)
    return extremes;
  return options.method == Method::Mse
             ? minimizeSquaredError(distribution, options.grid)
             : minimizeDivergence(distribution, options.grid);
}

} // namespace

std::optional<std::vector<Range>> chooseRanges(const Statistics &statistics,
                                               const RangeOptions &options) {
  if (!isComplete(statistics.extremes))
    return std::nullopt;
  std::vector<Range> ranges = statistics.extremes;
  if (options.method == Method::MinMax)
    return ranges;
  if (options.method == Method::MovingAverage) {
    if (statistics.movingAverage.size() != ranges.size() ||
        !isComplete(statistics.movingAverage))
      return std::nullopt;
    return statistics.movingAverage;
  }
  std::optional<Range> chosen = chooseFromHistogram(statistics, options);
  if (!chosen)
    return std::nullopt;
  for (Range &range : ranges)
    range = cutRange(chosen->min, chosen->max, range);
  return ranges;
}

} // namespace qopt
