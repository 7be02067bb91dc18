// How a model's observers get from data to scales, in conversion and in
// training alike.

#ifndef QOPT_BASE_NUMERICS_MODELSCALES_H
#define QOPT_BASE_NUMERICS_MODELSCALES_H

#include "qopt/Numerics/Quantize.h"

#include <algorithm>

namespace qopt {

/// Far below any useful range, yet a product of two is still a normal float.
inline constexpr float minModelScale = 0x1p-60F;
/// The scale of a tensor of zeros, and the least that a scale is learned to.
inline constexpr float idleScale = 0x1p-23F;
/// The weight of a new batch in a moving average.
inline constexpr float averagingConstant = 0.01F;

inline QParams chooseModelQParams(Range range, Grid grid) {
  return chooseQParams(range, grid,
                       range == Range() ? idleScale : minModelScale);
}

inline int32_t getMiddleCode(CodeRange codes) {
  return chooseQParams({-1, 1}, {codes, Scheme::Symmetric}).zeroPoint;
}

/// The largest centered code that both signs reach.
inline int32_t countDynamicSteps(CodeRange codes) {
  int32_t middle = getMiddleCode(codes);
  return std::min(codes.max - middle, middle - codes.min);
}

} // namespace qopt

#endif // QOPT_BASE_NUMERICS_MODELSCALES_H
