#include "qopt/Numerics/Quantize.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace qopt {
namespace {

constexpr float largest = std::numeric_limits<float>::max();

float countIntervals(CodeRange codes) {
  return static_cast<float>(
      std::max<int64_t>(int64_t{codes.max} - codes.min, 1));
}

float makeFinite(float value) {
  return std::isnan(value) ? 0 : std::clamp(value, -largest, largest);
}

/// `(max - min) / intervals`, finite even where the difference is not.
float divideWidth(float min, float max, float intervals) {
  float width = max - min;
  return makeFinite(std::isfinite(width) ? width / intervals
                                         : max / intervals - min / intervals);
}

} // namespace

int32_t encode(float steps, int32_t zeroPoint, CodeRange codes) {
  if (std::isnan(steps))
    return codes.min;
  // A double holds every code exactly, so the sum saturates and never wraps.
  // The shifter rounds as `nearbyint` does, which would be a call on x86-64.
  constexpr double shifter = 0x1.8p52;
  double code = ((steps + shifter) - shifter) + zeroPoint;
  return static_cast<int32_t>(std::clamp<double>(code, codes.min, codes.max));
}

int32_t quantize(float value, QParams params, CodeRange codes) {
  return encode(value * (1 / params.scale), params.zeroPoint, codes);
}

float dequantize(int32_t code, QParams params) {
  return static_cast<float>(int64_t{code} - params.zeroPoint) * params.scale;
}

int32_t requantize(int32_t accumulator, float bias, float inputScale,
                   float weightScale, Granularity weightGranularity,
                   QParams output, CodeRange codes) {
  float product = inputScale * weightScale;
  float scaledBias = weightGranularity == Granularity::Channel
                         ? bias / product
                         : bias * (1 / product);
  float sum = static_cast<float>(accumulator) + scaledBias;
  return encode(sum * (product / output.scale), output.zeroPoint, codes);
}

QParams chooseQParams(Range range, Grid grid, float minScale) {
  float low = std::min(makeFinite(range.min), 0.0F);
  float high = std::max(makeFinite(range.max), 0.0F);
  float intervals = countIntervals(grid.codes);
  // The reciprocal of a subnormal scale can be infinite.
  minScale = std::max(makeFinite(minScale), std::numeric_limits<float>::min());

  if (grid.scheme == Scheme::Symmetric) {
    float scale = makeFinite(std::max(-low, high) / (intervals / 2));
    auto middle = static_cast<int32_t>(
        (int64_t{grid.codes.min} + grid.codes.max + 1) >> 1);
    return {std::max(scale, minScale),
            grid.symmetricZeroPoint.value_or(middle)};
  }
  float scale = std::max(divideWidth(low, high, intervals), minScale);
  return {scale, encode(-low / scale, grid.codes.min, grid.codes)};
}

FloatQParams chooseFloatQParams(Range range, CodeRange codes, float minScale) {
  float low = makeFinite(range.min);
  float scale = divideWidth(low, makeFinite(range.max), countIntervals(codes));
  if (scale <= minScale)
    scale = 1;
  return {scale, static_cast<float>(codes.min) - low / scale};
}

} // namespace qopt
