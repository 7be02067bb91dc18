// Casts between floats and narrower floats. Highway includes this once for each
// target.

#if defined(QOPT_CODEC_CASTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QOPT_CODEC_CASTS_INL_H
#undef QOPT_CODEC_CASTS_INL_H
#else
#define QOPT_CODEC_CASTS_INL_H
#endif

#include "Base/Codec/Lanes-inl.h"

#include <hwy/cache_control.h>

HWY_BEFORE_NAMESPACE();
namespace qopt::codec::HWY_NAMESPACE {

/// The bits of the float `2^exponent`.
constexpr int32_t getPowerBits(int exponent) { return (exponent + 127) << 23; }

/// Drops the low bits of nonnegative numbers, rounding ties to even.
template <int Shift>
HWY_INLINE Ints shiftRounding(Ints bits) {
  Ints isOdd = hn::ShiftRight<Shift>(bits) & splat(1);
  return hn::ShiftRight<Shift>(bits + isOdd + splat((1 << (Shift - 1)) - 1));
}

/// A small float with subnormals, in which every code is finite.
template <int ExponentBits, int MantissaBits, int Bias>
struct SmallFloat {
  static constexpr int bits = 1 + ExponentBits + MantissaBits;
  static constexpr int shift = 23 - MantissaBits;
  static constexpr int32_t signBit = 1 << (bits - 1);
  static constexpr int32_t rebias = getPowerBits(-Bias);
  static constexpr int subnormalExponent = 1 - Bias - MantissaBits;
  /// Encoding leaves the top exponent unused, as IEEE formats do.
  static constexpr int32_t largestBits =
      ((signBit - (1 << MantissaBits) - 1) << shift) + rebias;

  static HWY_INLINE Ints getSign(Floats x) {
    return hn::ShiftRight<32 - bits>(toBits(x)) & splat(signBit);
  }

  /// NaN becomes the largest magnitude.
  static HWY_INLINE Ints encode(Floats x) {
    Ints magnitude = hn::Min(getMagnitude(x), splat(largestBits));
    // The last place of this float is worth the least subnormal.
    Ints rounder = splat(getPowerBits(subnormalExponent + 23));
    Ints subnormal = toBits(fromBits(magnitude) + fromBits(rounder)) - rounder;
    Ints normal = shiftRounding<shift>(magnitude - splat(rebias));
    return getSign(x) |
           hn::IfThenElse(magnitude < splat(getPowerBits(1 - Bias)), subnormal,
                          normal);
  }

  static HWY_INLINE Floats decode(Ints codes) {
    Ints magnitude = codes & splat(signBit - 1);
    Ints subnormal = toBits(toFloats(magnitude) *
                            fromBits(splat(getPowerBits(subnormalExponent))));
    Ints normal = hn::ShiftLeft<shift>(magnitude) + splat(rebias);
    return fromBits(hn::ShiftLeft<32 - bits>(codes ^ magnitude) |
                    hn::IfThenElse(magnitude < splat(1 << MantissaBits),
                                   subnormal, normal));
  }
};

using Hfp8 = SmallFloat<4, 3, 15>;
using Hfp8Backward = SmallFloat<5, 2, 31>;

HWY_INLINE auto isNan(Floats x) {
  return getMagnitude(x) > splat(infinityBits);
}

/// Highway's own conversion truncates on targets that lack the instruction.
struct Fp16 {
  using Finite = SmallFloat<5, 10, 15>;
  static constexpr int bits = 16;
  static constexpr int32_t infinity = 0x7C00;
  static constexpr int32_t nan = 0x7E00;

#if HWY_TARGET <= HWY_AVX2
  using HalfTag = hn::Rebind<hwy::float16_t, FloatTag>;

  static HWY_INLINE Words encode(Floats x) {
    Floats largest = fromBits(splat(Finite::largestBits));
    Floats clamped = hn::IfThenElse(hn::IsNaN(x), fromBits(splat(nanBits)),
                                    hn::Clamp(x, hn::Neg(largest), largest));
    return hn::BitCast(WordTag(), hn::DemoteTo(HalfTag(), clamped));
  }

  static HWY_INLINE Floats decode(Words codes) {
    return hn::PromoteTo(FloatTag(), hn::BitCast(HalfTag(), codes));
  }
#else
  static HWY_INLINE Words encode(Floats x) {
    return toWords(hn::IfThenElse(isNan(x), splat(nan), Finite::encode(x)));
  }

  static HWY_INLINE Floats decode(Words words) {
    Ints codes = toInts(words);
    Ints magnitude = codes & splat(Finite::signBit - 1);
    return fromBits(
        toBits(Finite::decode(codes)) |
        hn::IfThenElseZero(magnitude > splat(infinity - 1),
                           splat(infinityBits)) |
        hn::IfThenElseZero(magnitude > splat(infinity), splat(nanBits)));
  }
#endif
};

struct Bf16 {
  static constexpr int bits = 16;

  static HWY_INLINE Words encode(Floats x) {
    Ints magnitude = hn::Min(getMagnitude(x), splat(0x7F7F0000));
    Ints sign = hn::ShiftRight<16>(toBits(x)) & splat(0x8000);
    return toWords(hn::IfThenElse(isNan(x), splat(nanBits >> 16),
                                  sign | shiftRounding<16>(magnitude)));
  }

  static HWY_INLINE Floats decode(Words codes) {
    return fromBits(hn::ShiftLeft<16>(toInts(codes)));
  }
};

template <typename Type>
void castDown(const float *values, size_t count, float scale, uint8_t *bytes) {
  if (scale == 1)
    return encodeValues<Type::bits>(values, count, bytes,
                                    [](Floats x) { return Type::encode(x); });
  encodeValues<Type::bits>(values, count, bytes, [&](Floats x) {
    return Type::encode(x * splat(scale));
  });
}

/// As `decodeValues`. A result too large for the cache goes around it, which
/// saves reading the memory that is about to be overwritten.
template <int Bits, typename Function>
HWY_INLINE void widenValues(const uint8_t *bytes, size_t count, float *values,
                            Function toValues) {
  constexpr size_t mostToCache = 8 << 20;
  size_t done = 0;
  if (count > mostToCache) {
    done = -(reinterpret_cast<uintptr_t>(values) / sizeof(float)) % lanes;
    decodeValues<Bits>(bytes, done, values, toValues);
    for (; done + lanes <= count; done += lanes)
      hn::Stream(toValues(loadCodes<Bits>(bytes + done * Bits / 8)), FloatTag(),
                 values + done);
    hwy::FlushStream();
  }
  decodeValues<Bits>(bytes + done * Bits / 8, count - done, values + done,
                     toValues);
}

template <typename Type>
void castUp(const uint8_t *bytes, size_t count, float scale, float *values) {
  if (scale == 1)
    return widenValues<Type::bits>(
        bytes, count, values, [](auto codes) { return Type::decode(codes); });
  widenValues<Type::bits>(bytes, count, values, [&](auto codes) {
    return Type::decode(codes) / splat(scale);
  });
}

} // namespace qopt::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // QOPT_CODEC_CASTS_INL_H
