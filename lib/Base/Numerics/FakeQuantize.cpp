#include "qopt/Numerics/FakeQuantize.h"

#include "Base/Numerics/ModelScales.h"

#include <cmath>

namespace qopt {

static float clampToCodes(float code, CodeRange codes) {
  return std::clamp(code, static_cast<float>(codes.min),
                    static_cast<float>(codes.max));
}

static float roundZeroPoint(FloatQParams params, CodeRange codes) {
  return clampToCodes(std::nearbyint(params.zeroPoint), codes);
}

static float getUnclampedCode(float value, FloatQParams params,
                              CodeRange codes) {
  return std::nearbyint(value * (1 / params.scale)) +
         roundZeroPoint(params, codes);
}

float fakeQuantize(float value, FloatQParams params, CodeRange codes) {
  float code = clampToCodes(getUnclampedCode(value, params, codes), codes);
  return (code - roundZeroPoint(params, codes)) * params.scale;
}

float getStraightThroughSlope(float value, FloatQParams params,
                              CodeRange codes) {
  float code = getUnclampedCode(value, params, codes);
  return code == clampToCodes(code, codes) ? 1 : 0;
}

LearnableSlopes getLearnableSlopes(float value, FloatQParams params,
                                   CodeRange codes) {
  float zeroPoint = roundZeroPoint(params, codes);
  float scaled = value * (1 / params.scale);
  float code = std::nearbyint(scaled + zeroPoint);
  float clamped = clampToCodes(code, codes);
  if (code == clamped)
    return {.value = 1, .scale = code - zeroPoint - scaled};
  return {.scale = clamped - zeroPoint, .zeroPoint = -params.scale};
}

float getGradientFactor(int64_t elements, CodeRange codes) {
  return static_cast<float>(
      1 / std::sqrt(std::max(static_cast<double>(elements) * codes.max, 1.0)));
}

ObserverBuffers::ObserverBuffers(size_t channels)
    : ranges(channels, {INFINITY, -INFINITY}), params(channels) {}

void ObserverBuffers::observe(std::span<const float> batch, int64_t innerSize,
                              Grid grid,
                              std::optional<float> averagingConstant) {
  if (!observerEnabled)
    return;
  Statistics statistics{.extremes = ranges, .movingAverage = ranges};
  statistics.observe(batch, {std::ssize(ranges), innerSize},
                     averagingConstant.value_or(0));
  ranges = averagingConstant ? statistics.movingAverage : statistics.extremes;
  for (size_t channel = 0; channel < ranges.size(); ++channel) {
    if (ranges[channel].min > ranges[channel].max)
      continue;
    QParams chosen = chooseModelQParams(ranges[channel], grid);
    params[channel] = {chosen.scale, static_cast<float>(chosen.zeroPoint)};
  }
}

} // namespace qopt
