#include "Base/Numerics/Elementary.h"
#include "Base/Numerics/RangeSearch.h"

#include <array>
#include <limits>

namespace qopt {
namespace {

/// The data is compared with its quantized form at this many parts to a cell.
constexpr int partsPerCell = 4;
/// The histogram resolves no more, so a finer grid is judged as an 8-bit one.
constexpr double mostCells = 255;

/// Divergence ignores how far a value moves, so it needs bounds. Without the
/// first it would clip freely to sharpen a spike. Without the second, a grid so
/// coarse that all the data falls in one part would look perfect.
constexpr double mostClippedShare = 0.001;
constexpr int thresholdCount = 57;
constexpr double thresholdRatio = 1.05; // 16 times over all thresholds.

/// Below this, a count is rounding noise.
constexpr double leastCount = 1e-3;

/// The Kullback-Leibler divergence, times the number of values, between the
/// data clamped to `range` and what `cells` equal cells remember of the data
/// inside it.
double measureDivergence(const Distribution &distribution, Range range,
                         int cells) {
  double partWidth = getWidth(range) / (cells * partsPerCell);
  double clippedBelow = distribution.getBelow(range.min).count;
  // The last part is closed: a spike at the maximum is not clipped.
  double clippedAbove = range.max < distribution.getExtremes().max
                            ? distribution.getAbove(range.max).count
                            : 0;
  double end = distribution.getTotal().count - clippedAbove;
  double done = clippedBelow;
  double divergence = 0;
  for (int cell = 0; cell < cells; ++cell) {
    std::array<double, partsPerCell> parts;
    double cellStart = done;
    for (int part = 0; part < partsPerCell; ++part) {
      int edge = cell * partsPerCell + part + 1;
      double below =
          edge == cells * partsPerCell
              ? end
              : distribution.getBelow(range.min + edge * partWidth).count;
      parts[part] = below - done;
      done = below;
    }
    if (cell == 0)
      parts.front() += clippedBelow;
    if (cell == cells - 1)
      parts.back() += clippedAbove;

    // A cell spreads its count evenly over the parts that hold anything. The
    // floor keeps the cost of clipping into an empty cell finite.
    auto isUsed = [](double count) { return count > leastCount; };
    auto used = std::max<ptrdiff_t>(std::ranges::count_if(parts, isUsed), 1);
    double remembered = std::max((done - cellStart) / used, leastCount);
    for (double count : parts)
      if (isUsed(count))
        divergence +=
            count * elementary::log(static_cast<float>(count / remembered));
  }
  return divergence;
}

/// The least threshold that clips no more than `mostClippedShare`.
double findLowestThreshold(const Distribution &distribution) {
  double allowed = mostClippedShare * distribution.getTotal().count;
  // Enough halvings to get from the largest float to the smallest.
  return bisect(0, getMagnitude(distribution.getExtremes()), 300,
                [&](double threshold) {
                  return distribution.getBelow(-threshold).count +
                             distribution.getAbove(threshold).count <=
                         allowed;
                });
}

} // namespace

Range minimizeDivergence(const Distribution &distribution, Grid grid) {
  Range extremes = distribution.getExtremes();
  Range best = extremes;
  double bestDivergence = std::numeric_limits<double>::infinity();
  double threshold = findLowestThreshold(distribution);
  for (int i = 0; i < thresholdCount; ++i, threshold *= thresholdRatio) {
    Range range = cutRange(-threshold, threshold, extremes);
    Range covered = includeZero(range);
    if (getWidth(covered) == 0)
      continue;
    double cells = std::min(getIntervalCount(grid.codes), mostCells);
    if (grid.scheme == Scheme::Symmetric)
      cells *= getWidth(covered) / (2 * getMagnitude(covered));
    double divergence = measureDivergence(distribution, covered,
                                          std::max(static_cast<int>(cells), 1));
    if (divergence <= bestDivergence) {
      best = range;
      bestDivergence = divergence;
    }
    if (range == extremes)
      break;
  }
  // A finer grid spends its other codes on clipping less.
  double reach = getIntervalCount(grid.codes) / mostCells * getMagnitude(best);
  return getIntervalCount(grid.codes) > mostCells
             ? cutRange(-reach, reach, extremes)
             : best;
}

} // namespace qopt
