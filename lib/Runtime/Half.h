// Conversions between floats and the 16-bit types in which callers may hold
// them.

#ifndef QOPT_RUNTIME_HALF_H
#define QOPT_RUNTIME_HALF_H

#include <bit>
#include <cstdint>

namespace qopt::runtime {

enum class Half { None, Float16, BFloat16 };

// A library links no compiler runtime, which `_Float16` would call.

inline float widen(Half type, uint16_t half) {
  if (type == Half::BFloat16)
    return std::bit_cast<float>(uint32_t{half} << 16);
  uint32_t sign = (half & 0x8000U) << 16, rest = half & 0x7FFFU;
  uint32_t bits =
      rest < 0x400
          ? std::bit_cast<uint32_t>(static_cast<float>(rest) * 0x1p-24F)
      : rest < 0x7C00 ? (rest << 13) + (112U << 23)
                      : (rest << 13) | 0x7F800000;
  return std::bit_cast<float>(sign | bits);
}

/// Rounds to nearest, ties to even. What is too large becomes infinite.
inline uint16_t narrow(Half type, float value) {
  auto bits = std::bit_cast<uint32_t>(value);
  uint32_t sign = bits >> 16 & 0x8000, rest = bits & 0x7FFFFFFF;
  auto roundOff = [](uint32_t number, uint32_t places) {
    return (number + (1U << (places - 1)) - 1 + (number >> places & 1)) >>
           places;
  };
  if (rest > 0x7F800000)
    return type == Half::BFloat16 ? 0x7FC0 : 0x7E00;
  if (type == Half::BFloat16)
    return roundOff(bits, 16);
  auto magnitude = std::bit_cast<float>(rest);
  if (magnitude >= 0x1p16F)
    return sign | 0x7C00;
  // Beside one half, the last bit of a float is that of a subnormal float16.
  if (magnitude < 0x1p-14F)
    return sign | (std::bit_cast<uint32_t>(magnitude + 0.5F) -
                   std::bit_cast<uint32_t>(0.5F));
  return sign | roundOff(rest - (112U << 23), 13);
}

inline void widen(Half type, const void *halves, int64_t count, void *floats) {
  for (int64_t i = 0; i < count; ++i)
    static_cast<float *>(floats)[i] =
        widen(type, static_cast<const uint16_t *>(halves)[i]);
}

inline void narrow(Half type, const void *floats, int64_t count, void *halves) {
  for (int64_t i = 0; i < count; ++i)
    static_cast<uint16_t *>(halves)[i] =
        narrow(type, static_cast<const float *>(floats)[i]);
}

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_HALF_H
