#include "qopt/Codec.h"

#include <algorithm>
#include <cmath>

namespace qopt::codec {

/// About the smallest normal fp16, so that a scale survives that cast.
static constexpr float smallestScale = 6.1e-5F;

Status chooseFbgemmQParams(Range range, CodeRange codes, Scheme scheme,
                           QParams &params) {
  if (!std::isfinite(range.min) || !std::isfinite(range.max) ||
      range.min > range.max)
    return {"a range must be finite, with its minimum first"};
  double lowest = codes.min;
  double highest = codes.max;
  double intervals = highest - lowest;
  bool isCentred =
      scheme == Scheme::Symmetric && range.min < 0 && range.max > 0;
  if (intervals < (isCentred ? 2 : 1))
    return {"there are too few codes"};

  float low = std::min(range.min, 0.0F);
  float high = std::max(range.max, 0.0F);
  if (isCentred) {
    auto half = static_cast<float>(std::floor(intervals / 2));
    float spacing = std::max(-low / (half + 1), high / half);
    low = -spacing * (half + 1);
    high = spacing * half;
  }
  auto scale = static_cast<float>((double{high} - low) / intervals);
  if (std::isinf(scale))
    return {"the range is too wide for a float scale"};
  if (std::isinf(1 / scale))
    scale = 0.1F;
  if (scale < smallestScale) {
    low *= smallestScale / scale;
    high *= smallestScale / scale;
    scale = smallestScale;
  }

  // The end with the smaller terms gives the smaller rounding error.
  double scaledLow = low / double{scale};
  double scaledHigh = high / double{scale};
  double zeroPoint =
      isCentred ? (lowest + highest) / 2
      : std::abs(lowest) - scaledLow < std::abs(highest) + scaledHigh
          ? lowest - scaledLow
          : highest - scaledHigh;
  params = {scale, static_cast<int32_t>(
                       std::clamp(std::nearbyint(zeroPoint), lowest, highest))};
  return {};
}

} // namespace qopt::codec
