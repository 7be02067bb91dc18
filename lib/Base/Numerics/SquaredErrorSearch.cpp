#include "Base/Numerics/RangeSearch.h"

namespace qopt {
namespace {

/// Codes further than this from zero, which only grids of more than 8 bits
/// have, are taken to round uniformly. This bounds the cost of a candidate.
constexpr int64_t exactCodes = 255;

/// The coarse pass shrinks the range by 1% at a time, down to about 1/20000.
constexpr double coarseRatio = 0.99;
constexpr int coarseTrials = 1000;
/// The fine pass covers 2% on either side of the best size.
constexpr double fineSpacing = 0.0005;
constexpr int fineTrials = 40;

/// The sum of squared errors after quantizing and dequantizing.
double measureError(const Distribution &distribution, QParams params,
                    CodeRange codes) {
  double scale = params.scale;
  int64_t first = int64_t{codes.min} - params.zeroPoint;
  int64_t last = int64_t{codes.max} - params.zeroPoint;
  double error = 0;
  Moments done;
  for (int64_t code = first; code < last; ++code) {
    bool isExact = code == first || std::abs(code) <= exactCodes;
    if (!isExact)
      code = code < 0 ? std::min(-exactCodes, last) - 1 : last - 1;
    Moments below = distribution.getBelow((code + 0.5) * scale);
    Moments cell = below - done;
    error += isExact ? cell.getSquaredDistance(code * scale)
                     : cell.count * scale * scale / 12;
    done = below;
  }
  return error +
         (distribution.getTotal() - done).getSquaredDistance(last * scale);
}

class Search {
public:
  Search(const Distribution &distribution, Grid grid)
      : distribution(distribution), grid(grid),
        full(includeZero(distribution.getExtremes())),
        best(distribution.getExtremes()), bestError(measure(best)) {}

  Range run() {
    double fraction = 1;
    for (int i = 0; i < coarseTrials && tryFraction(fraction); ++i)
      fraction *= coarseRatio;
    double center = bestFraction;
    for (int i = -fineTrials; i <= fineTrials; ++i)
      if (fraction = center * (1 + i * fineSpacing); fraction < 1)
        tryFraction(fraction);
    return best;
  }

private:
  double measure(Range range) const {
    return measureSquaredError(distribution, range, grid);
  }

  /// The start of the window of `width` that clips least: where the values
  /// beyond its two ends pull equally hard.
  double placeWindow(double width) const {
    double lowest = std::max<double>(full.min, -width);
    double highest = std::min(0.0, full.max - width);
    return bisect(lowest, highest, 20, [&](double start) {
      Moments below = distribution.getBelow(start);
      Moments above = distribution.getAbove(start + width);
      return start * below.count - below.sum >
             above.sum - (start + width) * above.count;
    });
  }

  void tryWindow(double start, double width, double fraction) {
    Range range = cutRange(start, start + width, distribution.getExtremes());
    if (double error = measure(range); error < bestError) {
      best = range;
      bestError = error;
      bestFraction = fraction;
    }
  }

  /// Tries a grid `fraction` as wide as the full one. Returns false once
  /// clipping alone costs so much that no narrower grid can win.
  bool tryFraction(double fraction) {
    bool isSymmetric = grid.scheme == Scheme::Symmetric;
    double width =
        fraction * (isSymmetric ? 2 * getMagnitude(full) : getWidth(full));
    double scale = width / getIntervalCount(grid.codes);
    double start = isSymmetric ? -width / 2 : placeWindow(width);
    if (isSymmetric || full.min == 0 || full.max == 0) {
      tryWindow(start, width, fraction);
    } else {
      // Zero must be a code, so try the zero points on both sides.
      for (double shift : {-scale / 2, scale / 2})
        tryWindow(std::max<double>(std::min(start + shift, full.max - width),
                                   full.min),
                  width, fraction);
    }
    double low = start - scale, high = start + width + scale;
    return distribution.getBelow(low).getSquaredDistance(low) +
               distribution.getAbove(high).getSquaredDistance(high) <=
           bestError;
  }

  const Distribution &distribution;
  Grid grid;
  Range full;
  Range best;
  double bestError;
  double bestFraction = 1;
};

} // namespace

double measureSquaredError(const Distribution &distribution, Range range,
                           Grid grid) {
  return measureError(distribution, chooseQParams(range, grid), grid.codes);
}

Range minimizeSquaredError(const Distribution &distribution, Grid grid) {
  return Search(distribution, grid).run();
}

} // namespace qopt
