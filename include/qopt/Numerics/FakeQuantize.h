// Rounding that stays in float, and its gradients. docs/guides/training.md
// defines them.

#ifndef QOPT_NUMERICS_FAKEQUANTIZE_H
#define QOPT_NUMERICS_FAKEQUANTIZE_H

#include "qopt/Numerics/Statistics.h"

namespace qopt {

/// `dequantize(quantize(value))`, with the zero point first rounded to a code.
/// NaN stays NaN.
float fakeQuantize(float value, FloatQParams params, CodeRange codes);

/// The straight-through slope of `fakeQuantize`: 1 where it does not clamp,
/// and else 0.
float getStraightThroughSlope(float value, FloatQParams params,
                              CodeRange codes);

struct LearnableSlopes {
  float value = 0;
  float scale = 0;
  float zeroPoint = 0;
};

/// The slopes of `fakeQuantize` when its parameters are learned. As in PyTorch,
/// they add the zero point before rounding.
LearnableSlopes getLearnableSlopes(float value, FloatQParams params,
                                   CodeRange codes);

/// What keeps a learned parameter's gradient in proportion to the others.
float getGradientFactor(int64_t elements, CodeRange codes);

/// All that an observer holds during training.
struct ObserverBuffers {
  explicit ObserverBuffers(size_t channels = 1);

  /// If the observer is enabled, takes in the extremes of `batch` and chooses
  /// `params` anew. A range is a moving average if `averagingConstant` is set,
  /// and else holds all that was seen.
  void observe(std::span<const float> batch, int64_t innerSize, Grid grid,
               std::optional<float> averagingConstant);

  bool operator==(const ObserverBuffers &) const = default;

  bool observerEnabled = true;
  bool fakeQuantEnabled = true;
  /// One for each channel. Before any observation, `min > max`.
  std::vector<Range> ranges;
  /// One for each channel. Before any observation, the scale is 1.
  std::vector<FloatQParams> params;
};

} // namespace qopt

#endif // QOPT_NUMERICS_FAKEQUANTIZE_H
