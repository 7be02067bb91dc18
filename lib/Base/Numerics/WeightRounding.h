// Better ways to round weights than to the nearest code of their full range.

#ifndef QOPT_BASE_NUMERICS_WEIGHTROUNDING_H
#define QOPT_BASE_NUMERICS_WEIGHTROUNDING_H

#include "Base/Numerics/ModelScales.h"

#include <array>
#include <functional>
#include <span>
#include <vector>

namespace qopt {

/// Quantizes and dequantizes a finite value, in a form that vectorizes.
class Snapper {
public:
  Snapper(Range range, Grid grid) {
    QParams params = chooseModelQParams(range, grid);
    scale = params.scale;
    inverse = 1 / scale;
    lowest = static_cast<float>(grid.codes.min - params.zeroPoint);
    highest = static_cast<float>(grid.codes.max - params.zeroPoint);
  }

  float operator()(float value) const {
    constexpr float shifter = 0x1.8p23F;
    float scaled = std::min(std::max(value * inverse, lowest), highest);
    return ((scaled + shifter) - shifter) * scale;
  }

private:
  float scale, inverse, lowest, highest;
};

/// The extremes of finite `values`, and 0.
Range findExtremes(std::span<const float> values);

/// The range, up to that of the extremes, at which `weights` round with the
/// least squared error.
Range fitWeightRange(std::span<const float> weights, Grid grid);

/// Rounds the weights of an output one after another, and lets those that are
/// still free make up for the error so far, as GPTQ does.
class FeedbackRounder {
public:
  /// `moments` is the lower triangle of the sums of products of `size` inputs.
  FeedbackRounder(std::span<const float> moments, size_t size);

  void round(std::span<float> weights, Snapper snap) const;

  /// The weights of one input, for several outputs.
  using Lanes = std::array<float, 32>;
  /// The same for those outputs at once. `snap` rounds an input's weights in
  /// place.
  void round(std::span<const Lanes> weights,
             const std::function<void(size_t input, Lanes &)> &snap) const;

private:
  /// The inputs from the weakest to the strongest.
  std::vector<size_t> order;
  /// In that order, L of the moments' factors L D L^T. Empty if there are none.
  std::vector<float> feedback;
};

} // namespace qopt

#endif // QOPT_BASE_NUMERICS_WEIGHTROUNDING_H
