// From statistics to the range to quantize. docs/reference/calibration.md has
// the methods.

#ifndef QOPT_NUMERICS_CALIBRATION_H
#define QOPT_NUMERICS_CALIBRATION_H

#include "qopt/Numerics/Quantize.h"
#include "qopt/Numerics/Statistics.h"

#include <optional>
#include <vector>

namespace qopt {

/// Percentile, Mse and Entropy need a histogram.
enum class Method { MinMax, MovingAverage, Percentile, Mse, Entropy };

struct RangeOptions {
  Method method = Method::MinMax;
  /// The grid that Mse and Entropy fit.
  Grid grid;
  /// Each tail loses at most `100 - percentile` percent of the values. Clamped
  /// to [50, 100].
  double percentile = 99.999;
};

/// One range for each channel. A histogram method chooses one range for the
/// whole tensor, and cuts it to each channel's extremes.
/// Returns nothing if some channel saw no finite value, or if the statistic
/// that the method needs is absent.
std::optional<std::vector<Range>> chooseRanges(const Statistics &statistics,
                                               const RangeOptions &options);

} // namespace qopt

#endif // QOPT_NUMERICS_CALIBRATION_H
