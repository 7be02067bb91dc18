// Vectors of floats, and of the codes that stand for them. Highway includes
// this once for each target.

#if defined(QOPT_CODEC_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QOPT_CODEC_LANES_INL_H
#undef QOPT_CODEC_LANES_INL_H
#else
#define QOPT_CODEC_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace qopt::codec::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, 16>;
using IntTag = hn::RebindToSigned<FloatTag>;
using ByteTag = hn::Rebind<uint8_t, FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;

inline constexpr size_t lanes = hn::MaxLanes(FloatTag());
static_assert(lanes >= 4, "a vector of 2-bit codes must fill a byte");
static_assert(std::endian::native == std::endian::little);

inline constexpr int32_t magnitudeMask = 0x7FFFFFFF;
inline constexpr int32_t infinityBits = 0x7F800000;
inline constexpr int32_t nanBits = 0x7FC00000;

HWY_INLINE Floats splat(float value) { return hn::Set(FloatTag(), value); }
HWY_INLINE Ints splat(int32_t value) { return hn::Set(IntTag(), value); }
HWY_INLINE Ints toBits(Floats x) { return hn::BitCast(IntTag(), x); }
HWY_INLINE Floats fromBits(Ints x) { return hn::BitCast(FloatTag(), x); }
HWY_INLINE Floats toFloats(Ints x) { return hn::ConvertTo(FloatTag(), x); }
HWY_INLINE Ints getMagnitude(Floats x) {
  return toBits(x) & splat(magnitudeMask);
}

/// `a * b + c` with one rounding, which `MulAdd` does not promise.
HWY_INLINE Floats fuseMultiplyAdd(Floats a, float b, float c) {
#if HWY_NATIVE_FMA && HWY_TARGET != HWY_EMU128
  return hn::MulAdd(a, splat(b), splat(c));
#else
  float values[lanes];
  hn::StoreU(a, FloatTag(), values);
  for (float &value : values)
    value = std::fma(value, b, c);
  return hn::LoadU(FloatTag(), values);
#endif
}

template <typename T>
HWY_INLINE T read(const uint8_t *from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <typename T>
HWY_INLINE void write(T value, uint8_t *to) {
  std::memcpy(to, &value, sizeof(T));
}

/// Views a byte for each lane as one integer for each `8 / Bits` lanes.
template <int Bits>
using GroupTag = hn::Repartition<hwy::UnsignedFromSize<8 / Bits>, ByteTag>;

/// The first code goes in the lowest bits.
template <int Bits>
HWY_INLINE void storeCodes(Ints codes, uint8_t *to) {
  if constexpr (Bits == 16) {
    hn::Rebind<uint16_t, IntTag> halves;
    hn::Repartition<uint8_t, decltype(halves)> bytes;
    hn::StoreU(hn::BitCast(bytes, hn::DemoteTo(halves, codes)), bytes, to);
  } else if constexpr (Bits == 8) {
    hn::StoreU(hn::DemoteTo(ByteTag(), codes), ByteTag(), to);
  } else {
    auto groups = hn::BitCast(GroupTag<Bits>(), hn::DemoteTo(ByteTag(), codes));
    groups = groups | hn::ShiftRight<8 - Bits>(groups);
    if constexpr (Bits == 2)
      groups = groups | hn::ShiftRight<12>(groups);
    hn::Rebind<uint8_t, GroupTag<Bits>> packed;
    hn::StoreU(hn::TruncateTo(packed, groups), packed, to);
  }
}

template <int Bits>
HWY_INLINE Ints loadCodes(const uint8_t *from) {
  if constexpr (Bits == 16) {
    hn::Rebind<uint16_t, IntTag> halves;
    hn::Repartition<uint8_t, decltype(halves)> bytes;
    return hn::PromoteTo(IntTag(), hn::BitCast(halves, hn::LoadU(bytes, from)));
  } else if constexpr (Bits == 8) {
    return hn::PromoteTo(IntTag(), hn::LoadU(ByteTag(), from));
  } else {
    hn::Rebind<uint8_t, GroupTag<Bits>> packed;
    auto groups = hn::PromoteTo(GroupTag<Bits>(), hn::LoadU(packed, from));
    if constexpr (Bits == 2)
      groups = groups | hn::ShiftLeft<12>(groups);
    groups = groups | hn::ShiftLeft<8 - Bits>(groups);
    return hn::PromoteTo(IntTag(), hn::BitCast(ByteTag(), groups)) &
           splat((1 << Bits) - 1);
  }
}

/// Stores `toCodes` of `count` values, whose codes must fill whole bytes.
template <int Bits, typename Function>
HWY_INLINE void encodeValues(const float *values, size_t count, uint8_t *bytes,
                             Function toCodes) {
  for (; count >= lanes; count -= lanes) {
    storeCodes<Bits>(toCodes(hn::LoadU(FloatTag(), values)), bytes);
    values += lanes;
    bytes += lanes * Bits / 8;
  }
  if (count == 0)
    return;
  float rest[lanes] = {};
  uint8_t codes[lanes * Bits / 8];
  std::copy_n(values, count, rest);
  storeCodes<Bits>(toCodes(hn::LoadU(FloatTag(), rest)), codes);
  std::copy_n(codes, count * Bits / 8, bytes);
}

template <int Bits, typename Function>
HWY_INLINE void decodeValues(const uint8_t *bytes, size_t count, float *values,
                             Function toValues) {
  for (; count >= lanes; count -= lanes) {
    hn::StoreU(toValues(loadCodes<Bits>(bytes)), FloatTag(), values);
    values += lanes;
    bytes += lanes * Bits / 8;
  }
  if (count == 0)
    return;
  uint8_t codes[lanes * Bits / 8] = {};
  float rest[lanes];
  std::copy_n(bytes, (count * Bits + 7) / 8, codes);
  hn::StoreU(toValues(loadCodes<Bits>(codes)), FloatTag(), rest);
  std::copy_n(rest, count, values);
}

/// Shows `visit` each of one or more values, some perhaps twice.
template <typename Function>
HWY_INLINE void visitValues(const float *values, size_t count, Function visit) {
  if (count < lanes) {
    float padded[lanes];
    for (size_t i = 0; i < lanes; ++i)
      padded[i] = values[std::min(i, count - 1)];
    return visit(hn::LoadU(FloatTag(), padded));
  }
  for (size_t i = 0; i + lanes < count; i += lanes)
    visit(hn::LoadU(FloatTag(), values + i));
  visit(hn::LoadU(FloatTag(), values + count - lanes));
}

} // namespace qopt::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // QOPT_CODEC_LANES_INL_H
