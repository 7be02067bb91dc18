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
using WordTag = hn::Rebind<uint16_t, FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
using Words = hn::Vec<WordTag>;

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

/// `a * b + c` with one rounding, which `MulAdd` does not promise. All lanes
/// of `b` are alike, and those of `c`.
HWY_INLINE Floats fuseMultiplyAdd(Floats a, Floats b, Floats c) {
#if HWY_NATIVE_FMA && HWY_TARGET != HWY_EMU128
  return hn::MulAdd(a, b, c);
#else
  float values[lanes];
  hn::StoreU(a, FloatTag(), values);
  for (float &value : values)
    value = std::fma(value, hn::GetLane(b), hn::GetLane(c));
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

HWY_INLINE Words toWords(Ints x) { return hn::DemoteTo(WordTag(), x); }
HWY_INLINE Ints toInts(Words x) { return hn::PromoteTo(IntTag(), x); }

/// The loops take four vectors at a time, whose codes fill one vector of bytes.
inline constexpr size_t stride = 4 * lanes;

/// Asks early for memory that a loop will reach, since the CPU's own prefetcher
/// stops at each page. The address need not be valid.
template <size_t Bytes>
HWY_INLINE void prefetchAhead(const void *from, size_t distance) {
  for (size_t line = 0; line < Bytes; line += 64)
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the buffer.
    __builtin_prefetch(reinterpret_cast<const void *>(
        reinterpret_cast<uintptr_t>(from) + distance + line));
}

/// Stores codes that have a byte each. The first goes in the lowest bits.
template <int Bits, typename Bytes>
HWY_INLINE void storePacked(Bytes codes, uint8_t *to) {
  hn::Repartition<hwy::UnsignedFromSize<8 / Bits>, hn::DFromV<Bytes>> groupTag;
  hn::Rebind<uint8_t, decltype(groupTag)> packedTag;
  if constexpr (Bits == 8) {
    hn::StoreU(codes, packedTag, to);
  } else {
    auto groups = hn::BitCast(groupTag, codes);
    groups = groups | hn::ShiftRight<8 - Bits>(groups);
    if constexpr (Bits == 2)
      groups = groups | hn::ShiftRight<12>(groups);
    hn::StoreU(hn::TruncateTo(packedTag, groups), packedTag, to);
  }
}

/// Codes of 16 bits are `Words`, and narrower ones are `Ints`, whose top byte
/// is ignored.
template <int Bits, typename Codes>
HWY_INLINE void storeCodes(Codes codes, uint8_t *to) {
  if constexpr (Bits == 16)
    storePacked<8>(hn::BitCast(hn::Repartition<uint8_t, WordTag>(), codes), to);
  else
    storePacked<Bits>(
        hn::DemoteTo(hn::Rebind<uint8_t, IntTag>(), codes & splat(0xFF)), to);
}

template <int Bits, typename Codes>
HWY_INLINE void storeCodes(Codes a, Codes b, Codes c, Codes d, uint8_t *to) {
  if constexpr (Bits == 16) {
    for (Codes codes : {a, b, c, d}) {
      storeCodes<Bits>(codes, to);
      to += 2 * lanes;
    }
  } else {
    // Each lane gets a byte of each vector. Transposing the bytes within
    // 128-bit blocks, and then the lanes across them, puts the codes in order.
    Ints mixed = (a & splat(0xFF)) | hn::ShiftLeft<8>(b) |
                 hn::ShiftLeft<16>(c) | hn::ShiftLeft<24>(d);
    Ints lane = hn::Iota(IntTag(), 0);
    Ints byteOrder = splat(0x0C080400) + (lane & splat(3)) * splat(0x01010101);
    constexpr int blocks = lanes / 4;
    Ints laneOrder = hn::ShiftLeft<2>(lane & splat(blocks - 1)) +
                     hn::ShiftRight<std::countr_zero(lanes / 4)>(lane);
    Ints ordered =
        hn::TableLookupLanes(hn::TableLookupBytes(mixed, byteOrder),
                             hn::IndicesFromVec(IntTag(), laneOrder));
    storePacked<Bits>(hn::BitCast(hn::Repartition<uint8_t, IntTag>(), ordered),
                      to);
  }
}

template <int Bits>
HWY_INLINE auto loadCodes(const uint8_t *from) {
  if constexpr (Bits == 16) {
    return hn::BitCast(WordTag(),
                       hn::LoadU(hn::Repartition<uint8_t, WordTag>(), from));
  } else if constexpr (Bits == 8) {
    return hn::PromoteTo(IntTag(),
                         hn::LoadU(hn::Rebind<uint8_t, IntTag>(), from));
  } else {
    // Every lane gets the word that holds its code, and shifts that down.
    constexpr size_t bytes = lanes * Bits / 8;
    Ints words = splat(static_cast<int32_t>(
        read<hwy::UnsignedFromSize<std::min<size_t>(bytes, 4)>>(from)));
    if constexpr (bytes > 4)
      words =
          hn::ConcatUpperLower(IntTag(), splat(read<int32_t>(from + 4)), words);
    Ints shifts = (hn::Iota(IntTag(), 0) * splat(Bits)) & splat(31);
    hn::RebindToUnsigned<IntTag> unsignedTag;
    return hn::BitCast(IntTag(), hn::BitCast(unsignedTag, words) >>
                                     hn::BitCast(unsignedTag, shifts)) &
           splat((1 << Bits) - 1);
  }
}

/// Stores `toCodes` of `count` values, whose codes must fill whole bytes. It
/// prefetches the values `lookahead` bytes further on.
template <int Bits, typename Function>
HWY_INLINE void encodeValues(const float *values, size_t count, uint8_t *bytes,
                             Function toCodes, size_t lookahead = 2048) {
  auto codesAt = [&](size_t i) {
    return toCodes(hn::LoadU(FloatTag(), values + i));
  };
  size_t i = 0;
  for (; i + stride <= count; i += stride) {
    prefetchAhead<stride * sizeof(float)>(values + i, lookahead);
    prefetchAhead<stride * Bits / 8>(bytes + i * Bits / 8, 512);
    storeCodes<Bits>(codesAt(i), codesAt(i + lanes), codesAt(i + 2 * lanes),
                     codesAt(i + 3 * lanes), bytes + i * Bits / 8);
  }
  for (; i + lanes <= count; i += lanes)
    storeCodes<Bits>(codesAt(i), bytes + i * Bits / 8);
  if (i == count)
    return;
  float rest[lanes] = {};
  uint8_t codes[lanes * Bits / 8];
  std::copy(values + i, values + count, rest);
  storeCodes<Bits>(toCodes(hn::LoadU(FloatTag(), rest)), codes);
  std::copy_n(codes, (count - i) * Bits / 8, bytes + i * Bits / 8);
}

template <int Bits, typename Function>
HWY_INLINE void decodeValues(const uint8_t *bytes, size_t count, float *values,
                             Function toValues) {
  auto decodeVector = [&] {
    hn::StoreU(toValues(loadCodes<Bits>(bytes)), FloatTag(), values);
    values += lanes;
    bytes += lanes * Bits / 8;
    count -= lanes;
  };
  while (count >= stride) {
    prefetchAhead<stride * Bits / 8>(bytes, 1024);
    prefetchAhead<stride * sizeof(float)>(values, 2048);
    for (int vector = 0; vector < 4; ++vector)
      decodeVector();
  }
  while (count >= lanes)
    decodeVector();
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
  size_t i = 0;
  for (; i + stride <= count; i += stride)
    for (size_t vector = 0; vector < 4; ++vector)
      visit(hn::LoadU(FloatTag(), values + i + vector * lanes));
  if (i == count)
    return;
  for (; i + lanes < count; i += lanes)
    visit(hn::LoadU(FloatTag(), values + i));
  visit(hn::LoadU(FloatTag(), values + count - lanes));
}

} // namespace qopt::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif // QOPT_CODEC_LANES_INL_H
