// How histogram keys relate to values.

#ifndef QOPT_BASE_NUMERICS_HISTOGRAMKEY_H
#define QOPT_BASE_NUMERICS_HISTOGRAMKEY_H

#include "qopt/Numerics/Statistics.h"

#include <bit>

namespace qopt {

/// A key is a float's bits without this many at the low end.
inline constexpr int keyShift = 15;
inline constexpr uint32_t keysPerPowerOfTwo = 1U << (23 - keyShift);
inline constexpr uint32_t keySignBit = 1U << (31 - keyShift);

inline uint32_t getKey(float value) {
  return std::bit_cast<uint32_t>(value) >> keyShift;
}

/// The lowest and the highest float that have `key`.
inline Range getBinRange(uint32_t key) {
  if (key == Histogram::zeroKey)
    return {};
  auto inner = std::bit_cast<float>(key << keyShift);
  auto outer = std::bit_cast<float>(((key + 1) << keyShift) - 1);
  return key & keySignBit ? Range{outer, inner} : Range{inner, outer};
}

} // namespace qopt

#endif // QOPT_BASE_NUMERICS_HISTOGRAMKEY_H
