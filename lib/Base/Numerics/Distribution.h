// A histogram as a density that can be integrated in constant time.

#ifndef QOPT_BASE_NUMERICS_DISTRIBUTION_H
#define QOPT_BASE_NUMERICS_DISTRIBUTION_H

#include "qopt/Numerics/Statistics.h"

#include <vector>

namespace qopt {

/// The sums of 1, x and x^2 over some values.
struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  Moments operator+(const Moments &other) const {
    return {count + other.count, sum + other.sum, squares + other.squares};
  }
  Moments operator-(const Moments &other) const {
    return {count - other.count, sum - other.sum, squares - other.squares};
  }
  /// The sum of (x - point)^2.
  double getSquaredDistance(double point) const {
    return squares - point * (2 * sum - point * count);
  }
};

/// The non-zero values of a histogram, taken as uniform within each bin. Zeros
/// are left out because every grid holds them exactly.
class Distribution {
public:
  Distribution(std::span<const Histogram::Bin> bins, Range extremes);

  Range getExtremes() const { return extremes; }
  Moments getTotal() const { return total; }
  Moments getBelow(double limit) const;
  /// Includes values equal to `limit`.
  Moments getAbove(double limit) const { return total - getBelow(limit); }

private:
  struct Segment {
    Range range;
    double count = 0;
    Moments before;

    /// The moments of all values below `limit`, which lies near this segment.
    Moments getBelow(double limit) const;
  };

  Range extremes;
  Moments total;
  std::vector<Segment> segments;
  /// For each possible bin in order of value, the first segment not below it.
  std::vector<uint32_t> segmentIndices;
};

} // namespace qopt

#endif // QOPT_BASE_NUMERICS_DISTRIBUTION_H
