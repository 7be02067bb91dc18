// One row of fp8 or MX4. A row that holds NaN or an infinity decodes
// as NaN throughout. Highway includes this once for each target.

#if defined(QOPT_CODEC_FLOATROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QOPT_CODEC_FLOATROWS_INL_H
#undef QOPT_CODEC_FLOATROWS_INL_H
#else
#define QOPT_CODEC_FLOATROWS_INL_H
#endif

#include "Base/Codec/Casts-inl.h"
#include "Base/Codec/Kernels.h"

HWY_BEFORE_NAMESPACE();
namespace qopt::codec::HWY_NAMESPACE {

/// Gives a float's bits: `infinityBits` or more if a value is not finite.
HWY_INLINE int32_t findLargestMagnitude(const float *values, size_t count) {
  Ints largest = splat(0);
  visitValues(values, count,
              [&](Floats x) { largest = hn::Max(largest, getMagnitude(x)); });
  return hn::GetLane(hn::MaxOfLanes(IntTag(), largest));
}

template <typename Type>
struct Fp8Row {
  static HWY_INLINE void encode(const float *values, size_t columns,
                                uint8_t *row) {
    int32_t largest = findLargestMagnitude(values, columns);
    uint8_t *end = row + hwy::RoundUpTo(columns, 4);
    write(0, end - 4);
    write(0, end + 4);
    if (largest >= infinityBits) {
      std::fill(row, end, 0);
      return write(nanBits, end);
    }
    float multiplier = std::bit_cast<float>(Type::largestBits) /
                       (1e-20F + std::bit_cast<float>(largest));
    castDown<Type>(values, columns, multiplier, row);
    write(multiplier, end);
  }

  static HWY_INLINE void decode(const uint8_t *row, size_t columns,
                                float *values) {
    castUp<Type>(row, columns, read<float>(row + hwy::RoundUpTo(columns, 4)),
                 values);
  }
};

struct Mx4Row {
  using Element = SmallFloat<2, 1, 1>;
  static constexpr uint8_t nanExponent = 255;

  /// Rounds ties away from zero, and saturates at 6.
  static HWY_INLINE Ints encodeElements(Floats x) {
    Ints magnitude = getMagnitude(x);
    auto reaches = [&](float threshold) {
      return hn::IfThenZeroElse(magnitude < toBits(splat(threshold)), splat(1));
    };
    Ints normal = hn::ShiftRight<Element::shift>(
        magnitude + splat((1 << (Element::shift - 1)) - Element::rebias));
    return Element::getSign(x) | hn::IfThenElse(magnitude < toBits(splat(1.0F)),
                                                reaches(0.25F) + reaches(0.75F),
                                                hn::Min(normal, splat(7)));
  }

  static HWY_INLINE void encodeGroup(const float *values, uint8_t *group) {
    int32_t largest = findLargestMagnitude(values, mx4GroupSize);
    uint8_t &exponent = group[mx4GroupBytes - 1];
    if (largest >= infinityBits) {
      std::fill_n(group, mx4GroupBytes, 0);
      exponent = nanExponent;
      return;
    }
    // A significand above 1.75 is nearer to the next power of two than to 1.5.
    exponent = std::clamp(((largest + (1 << 21) - 1) >> 23) - 2, 0, 252);
    Floats inverse = fromBits(splat(getPowerBits(127 - exponent)));
    encodeValues<4>(values, mx4GroupSize, group,
                    [&](Floats x) { return encodeElements(x * inverse); });
  }

  static HWY_INLINE void encode(const float *values, size_t columns,
                                uint8_t *row) {
    for (; columns >= mx4GroupSize; columns -= mx4GroupSize) {
      encodeGroup(values, row);
      values += mx4GroupSize;
      row += mx4GroupBytes;
    }
    if (columns == 0)
      return;
    float padded[mx4GroupSize] = {};
    std::copy_n(values, columns, padded);
    encodeGroup(padded, row);
  }

  static HWY_INLINE void decode(const uint8_t *row, size_t columns,
                                float *values) {
    for (size_t i = 0; i < columns; i += mx4GroupSize, row += mx4GroupBytes) {
      uint8_t exponent = row[mx4GroupBytes - 1];
      // 2^-127 is subnormal.
      Floats scale = fromBits(splat(exponent == nanExponent
                                        ? nanBits
                                        : std::max(exponent << 23, 1 << 22)));
      decodeValues<4>(
          row, std::min(columns - i, mx4GroupSize), values + i,
          [&](Ints codes) { return Element::decode(codes) * scale; });
    }
  }
};

} // namespace qopt::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // QOPT_CODEC_FLOATROWS_INL_H
