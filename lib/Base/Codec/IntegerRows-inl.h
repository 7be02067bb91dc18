// Rows of 8, 4 or 2-bit integers with a scale and a bias. Highway includes this
// once for each target.

#if defined(QOPT_CODEC_INTEGERROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QOPT_CODEC_INTEGERROWS_INL_H
#undef QOPT_CODEC_INTEGERROWS_INL_H
#else
#define QOPT_CODEC_INTEGERROWS_INL_H
#endif

#include "Base/Codec/Casts-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qopt::codec::HWY_NAMESPACE {

/// Rows are encoded four at a time, so that one vector finds all their scales.
inline constexpr size_t rowsAtOnce = 4;

/// Lane `i` of the result combines all lanes of vector `i`.
template <typename Vector, typename Function>
HWY_INLINE Vector reduceEach(const Vector (&rows)[rowsAtOnce],
                             Function combine) {
  hn::DFromV<Vector> tag;
  auto merge = [&](Vector a, Vector b) {
    return combine(hn::InterleaveLower(tag, a, b),
                   hn::InterleaveUpper(tag, a, b));
  };
  Vector all = merge(merge(rows[0], rows[2]), merge(rows[1], rows[3]));
  if constexpr (hn::MaxLanes(tag) >= 8)
    all = combine(all, hn::SwapAdjacentBlocks(all));
  if constexpr (hn::MaxLanes(tag) == 16)
    all = combine(all, hn::ConcatLowerUpper(tag, all, all));
  return all;
}

/// One lane for each row.
struct RowRanges {
  Floats min;
  Floats max;
};

/// Compares the bits as integers, which unlike floats treat NaN and -0 alike on
/// every target. NaN comes out as an extreme.
HWY_INLINE RowRanges findRanges(const float *values, size_t rows,
                                size_t columns) {
  using Unsigned = hn::RebindToUnsigned<IntTag>;
  auto greatest = [](auto a, auto b) { return hn::Max(a, b); };
  auto least = [](auto a, auto b) { return hn::Min(a, b); };
  // Unsigned, the bits rise from +0 to the most positive, then from -0 to the
  // most negative.
  hn::Vec<Unsigned> firsts[rowsAtOnce];
  hn::Vec<Unsigned> lasts[rowsAtOnce];
  Ints tops[rowsAtOnce];
  for (size_t row = 0; row < rowsAtOnce; ++row) {
    auto first = hn::Set(Unsigned(), UINT32_MAX);
    auto last = hn::Zero(Unsigned());
    Ints top = splat(-1);
    if (row < rows)
      visitValues(values + row * columns, columns, [&](Floats x) {
        first = least(first, hn::BitCast(Unsigned(), x));
        last = greatest(last, hn::BitCast(Unsigned(), x));
        top = greatest(top, toBits(x));
      });
    firsts[row] = first;
    lasts[row] = last;
    tops[row] = top;
  }
  Ints first = hn::BitCast(IntTag(), reduceEach(firsts, least));
  Ints last = hn::BitCast(IntTag(), reduceEach(lasts, greatest));
  Ints top = reduceEach(tops, greatest);
  return {fromBits(hn::IfThenElse(last < splat(0), last, first)),
          fromBits(hn::IfThenElse(top < splat(0), first, top))};
}

/// For values from 0 to 255. The sum's last place is worth 1, so its low
/// bits are the code.
HWY_INLINE Ints roundToCodes(Floats scaled) {
  return toBits(scaled + splat(0x1p23F));
}

template <int Bits>
struct IntegerRows {
  static constexpr float topCode = (1 << Bits) - 1;
  /// How a scale and a bias are stored.
  using Stored = std::conditional_t<Bits == 8, float, uint16_t>;

  /// For each row. The scale of one that is not finite is NaN, and so is its
  /// inverse.
  struct Scales {
    Stored scale[lanes];
    Stored bias[lanes];
    float lowest[lanes];
    float inverse[lanes];
  };

  static HWY_INLINE void chooseScales(RowRanges ranges, Scales &scales) {
    auto [min, max] = ranges;
    Floats nan = fromBits(splat(nanBits));
    if constexpr (Bits == 8) {
      auto isFinite = hn::IsFinite(max - min);
      Floats width = hn::IfThenElse(isFinite, max - min, nan);
      Floats bias = hn::IfThenElseZero(isFinite, min);
      hn::StoreU(width / splat(topCode), FloatTag(), scales.scale);
      hn::StoreU(bias, FloatTag(), scales.bias);
      hn::StoreU(bias, FloatTag(), scales.lowest);
      hn::StoreU(splat(topCode) / (width + splat(1e-8F)), FloatTag(),
                 scales.inverse);
    } else {
      auto isFinite = hn::And(hn::IsFinite(min), hn::IsFinite(max));
      Words bias = Fp16::encode(hn::IfThenElseZero(isFinite, min));
      Floats width = hn::IfThenElse(isFinite, max - Fp16::decode(bias), nan);
      Floats scale = Fp16::decode(Fp16::encode(width / splat(topCode)));
      scale = hn::IfThenElse(scale == splat(0.0F), splat(1.0F), scale);
      hn::StoreU(Fp16::encode(scale), WordTag(), scales.scale);
      hn::StoreU(bias, WordTag(), scales.bias);
      hn::StoreU(Fp16::decode(bias), FloatTag(), scales.lowest);
      hn::StoreU(splat(1.0F) / scale, FloatTag(), scales.inverse);
    }
  }

  static HWY_INLINE void encodeRow(const float *values, size_t columns,
                                   const Scales &scales, size_t lane,
                                   uint8_t *row) {
    Floats lowest = splat(scales.lowest[lane]);
    Floats inverse = splat(scales.inverse[lane]);
    auto toCodes = [&](Floats x) {
      Floats scaled = (x - lowest) * inverse;
      // A scale and a bias in fp16 need not span the row.
      return roundToCodes(
          Bits == 8 ? scaled : hn::Clamp(scaled, splat(0.0F), splat(topCode)));
    };
    uint8_t *end = row + columns * Bits / 8;
    // `findRanges` is one group ahead, and wants the one after that.
    size_t lookahead = 2 * rowsAtOnce * columns * sizeof(float) + 1024;
    if (HWY_UNLIKELY(std::isnan(scales.inverse[lane])))
      std::fill(row, end, 0);
    else
      encodeValues<Bits>(values, columns, row, toCodes, lookahead);
    write(scales.scale[lane], end);
    write(scales.bias[lane], end + sizeof(Stored));
  }

  static HWY_INLINE void encode(const float *values, size_t rows,
                                size_t columns, uint8_t *bytes) {
    // Scales take long to come, so the next group's are started early.
    Scales groups[2];
    auto getScales = [&](size_t row) -> Scales & {
      return groups[row / rowsAtOnce % 2];
    };
    for (size_t next = 0; next < rows + rowsAtOnce; next += rowsAtOnce) {
      if (next < rows)
        chooseScales(findRanges(values + next * columns, rows - next, columns),
                     getScales(next));
      for (size_t row = next - std::min(next, rowsAtOnce);
           row < std::min(next, rows); ++row) {
        encodeRow(values + row * columns, columns, getScales(row),
                  row % rowsAtOnce, bytes);
        bytes += columns * Bits / 8 + 2 * sizeof(Stored);
      }
    }
  }

  static HWY_INLINE Floats readStored(const uint8_t *from) {
    if constexpr (Bits == 8)
      return splat(read<float>(from));
    else
      return Fp16::decode(hn::Set(WordTag(), read<uint16_t>(from)));
  }

  static HWY_INLINE void decode(const uint8_t *row, size_t columns,
                                float *values) {
    const uint8_t *end = row + columns * Bits / 8;
    Floats scale = readStored(end);
    Floats bias = readStored(end + sizeof(Stored));
    decodeValues<Bits>(row, columns, values, [&](Ints codes) {
      return fuseMultiplyAdd(toFloats(codes), scale, bias);
    });
  }
};

} // namespace qopt::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // QOPT_CODEC_INTEGERROWS_INL_H
