// The searches behind the MSE and entropy methods.
//
// Both need a distribution that is not empty. They use only correctly rounded
// arithmetic and our own logarithm, so every CPU finds the same range.

#ifndef QOPT_BASE_NUMERICS_RANGESEARCH_H
#define QOPT_BASE_NUMERICS_RANGESEARCH_H

#include "Base/Numerics/Distribution.h"

#include <algorithm>

namespace qopt {

/// The sum of squared errors after rounding to `grid`, laid over `range`.
double measureSquaredError(const Distribution &distribution, Range range,
                           Grid grid);

Range minimizeSquaredError(const Distribution &distribution, Grid grid);
Range minimizeDivergence(const Distribution &distribution, Grid grid);

/// Moves both ends of a range into `bounds`.
inline Range cutRange(double min, double max, Range bounds) {
  return {static_cast<float>(std::clamp<double>(min, bounds.min, bounds.max)),
          static_cast<float>(std::clamp<double>(max, bounds.min, bounds.max))};
}

inline Range includeZero(Range range) {
  return {std::min(range.min, 0.0F), std::max(range.max, 0.0F)};
}

inline double getMagnitude(Range range) {
  return std::max(-range.min, range.max);
}

inline double getWidth(Range range) { return double{range.max} - range.min; }

inline double getIntervalCount(CodeRange codes) {
  return std::max(static_cast<double>(codes.max) - codes.min, 1.0);
}

/// Where `isPast` turns true between `low` and `high`, approached from above.
template <typename Predicate>
double bisect(double low, double high, int iterations, Predicate isPast) {
  for (int i = 0; i < iterations; ++i) {
    double middle = (low + high) / 2;
    (isPast(middle) ? high : low) = middle;
  }
  return high;
}

} // namespace qopt

#endif // QOPT_BASE_NUMERICS_RANGESEARCH_H
