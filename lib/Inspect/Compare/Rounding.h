// What rounding to codes does to a tensor.

#ifndef QOPT_INSPECT_COMPARE_ROUNDING_H
#define QOPT_INSPECT_COMPARE_ROUNDING_H

#include "qopt/Numerics/Statistics.h"
#include "qopt/Support/Tensor.h"

namespace qopt {

/// The codes of a tensor, with one scale or one for each index along `axis`.
struct CodeGrid {
  CodeRange codes;
  llvm::ArrayRef<QParams> params;
  std::optional<int64_t> axis;

  /// Calls `visit(begin, end, params)` for each run of elements with one scale.
  void
  forEachRun(const Tensor &tensor,
             llvm::function_ref<void(int64_t, int64_t, QParams)> visit) const;
};

/// Counts in equal bins from `span.min` to `span.max`.
struct Bars {
  Range span;
  std::vector<uint64_t> counts;
};

/// Where values fall among their codes before they are rounded.
class CodeTally {
public:
  void add(const Tensor &values, const CodeGrid &grid);
  void merge(const CodeTally &other);

  double getClippedShare() const;
  /// In codes, and spanning at least `codes`.
  Bars getBars(CodeRange codes, int64_t count) const;

private:
  Histogram histogram;
  int64_t seen = 0;
  int64_t clipped = 0;
};

/// Replaces each value with what quantizing and dequantizing would add to it.
void keepRoundingError(Tensor &values, const CodeGrid &grid);

/// The sum of squared errors that dynamic 8-bit scales would make: one for each
/// row, or else one for all of `values`.
double estimateDynamicError(const Tensor &values, bool byRow);

/// How a weight's elements divide among the channels of its op.
struct WeightLayout {
  int64_t outputAxis = 0;
  int64_t inputAxis = 1;
  int64_t groups = 1;
};

/// The share of the noise of rounding `weights` that would be left if all input
/// channels had weights of one size, and inputs as much larger.
double estimateEvenShare(const Tensor &weights, WeightLayout layout);

/// Divides the weights that read each input channel by its gain.
void divideByInputGains(Tensor &weights, llvm::ArrayRef<float> gains,
                        WeightLayout layout);

/// Whether `stored` is too far from `exact` for rounding and clipping alone.
bool isRescaled(const Tensor &exact, const Tensor &stored,
                const CodeGrid &grid);

/// Gives each input and output channel of `exact` the gain that brings it
/// nearest to `stored`. This recovers what equalizing or smoothing did.
void matchChannelGains(Tensor &exact, const Tensor &stored,
                       WeightLayout layout);

} // namespace qopt

#endif // QOPT_INSPECT_COMPARE_ROUNDING_H
