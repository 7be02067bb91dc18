// The bytes of each format, on each Highway target.

#include "Base/Codec/Kernels.h"
#include "Numerics/Golden.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

namespace qopt::codec {
namespace {

using namespace golden;
using Floats = std::vector<float>;

/// NaNs are all alike here; the signs of zeros are not.
std::vector<uint32_t> toBits(const Floats &values) {
  std::vector<uint32_t> bits;
  for (float value : values)
    bits.push_back(std::bit_cast<uint32_t>(std::isnan(value) ? NAN : value));
  return bits;
}

/// From a list of hexadecimal numbers to their bytes in memory.
std::string toMemory(const Array &numbers) {
  std::string bytes;
  for (const Value &number : numbers) {
    std::string digits = llvm::fromHex(*number.getAsString());
    bytes.append(digits.rbegin(), digits.rend());
  }
  return llvm::toHex(bytes, /*LowerCase=*/true);
}

std::string repeat(const std::string &text, int times) {
  return llvm::join(std::vector(times, text), "");
}

/// Takes and gives bytes in hexadecimal. No columns means one row.
struct Converter {
  std::string encode(Format format, const Floats &values, size_t columns = 0,
                     float lossScale = 1) const {
    columns = columns ? columns : values.size();
    size_t rows = values.size() / columns;
    std::vector<uint8_t> bytes(rows * getRowBytes(format, columns) + 1, 0xA5);
    kernels.encode({format, rows, columns, lossScale}, values.data(),
                   bytes.data());
    EXPECT_EQ(bytes.back(), 0xA5) << "wrote past the end";
    bytes.pop_back();
    return llvm::toHex(bytes, /*LowerCase=*/true);
  }

  Floats decode(Format format, const std::string &hex, size_t columns = 1,
                float lossScale = 1) const {
    std::string bytes = llvm::fromHex(hex);
    size_t rows = bytes.size() / getRowBytes(format, columns);
    Floats values(rows * columns + 1, 42);
    kernels.decode({format, rows, columns, lossScale},
                   reinterpret_cast<const uint8_t *>(bytes.data()),
                   values.data());
    EXPECT_EQ(values.back(), 42) << "wrote past the end";
    values.pop_back();
    return values;
  }

  Kernels kernels;
};

class OnEachTarget : public testing::TestWithParam<size_t>, public Converter {
  void SetUp() override {
    kernels = getAllKernels()[GetParam()];
    if (!kernels.runsHere)
      GTEST_SKIP() << "this CPU cannot run " << kernels.target;
  }
};

INSTANTIATE_TEST_SUITE_P(, OnEachTarget,
                         testing::Range<size_t>(0, getAllKernels().size()),
                         [](const auto &info) {
                           return getAllKernels()[info.param].target;
                         });

TEST_P(OnEachTarget, CastsMatchPyTorch) {
  Value file = load("casts.json");
  int checked = 0;
  for (const Value &each : getArray(file, "cases")) {
    llvm::StringRef type = getString(each, "dtype");
    if (getString(each, "name") != "cast" ||
        (type.starts_with("float8") && getFloats(each, "limit")[0] != 240))
      continue;
    Format format = type == "float16"    ? Format::Fp16
                    : type == "bfloat16" ? Format::Bf16
                                         : Format::Hfp8;
    // HFP8's bias is 8 above that of E4M3.
    float unit = format == Format::Hfp8 ? 0x1p-8F : 1;
    for (auto [x, bits, decoded] :
         llvm::zip_equal(getFloats(each, "x"), getArray(each, "clamped_bits"),
                         getFloats(each, "clamped_decoded"))) {
      if (std::isnan(x))
        continue;
      EXPECT_EQ(encode(format, {x * unit}), toMemory(Array{bits})) << x;
      EXPECT_EQ(toBits(decode(format, toMemory(Array{bits}))),
                toBits({decoded * unit}));
    }
    ++checked;
  }
  EXPECT_EQ(checked, 3);
}

TEST_P(OnEachTarget, NanHasOneCode) {
  float signalling = std::bit_cast<float>(0xFF800001);
  EXPECT_EQ(encode(Format::Fp16, {NAN, signalling}), "007e007e");
  EXPECT_EQ(encode(Format::Bf16, {NAN, signalling}), "c07fc07f");
  EXPECT_EQ(encode(Format::Hfp8, {NAN}), "77");
  EXPECT_EQ(decode(Format::Hfp8, "777fff"), Floats({0.9375, 1.875, -1.875}));
}

TEST_P(OnEachTarget, LossScaleWidensBeforeItUnscales) {
  Value file = load("casts.json");
  int checked = 0;
  for (const Value &each : getArray(file, "cases")) {
    if (getString(each, "name") != "loss_scale")
      continue;
    Format format =
        getString(each, "dtype") == "float16" ? Format::Fp16 : Format::Bf16;
    float scale = getFloats(each, "loss_scale")[0];
    std::string bytes = toMemory(getArray(each, "bits"));
    EXPECT_EQ(encode(format, getFloats(each, "x"), 1, scale), bytes);
    // Dividing in fp16, as PyTorch's vector does, would give 0.
    EXPECT_NEAR(decode(format, bytes, 1, scale)[0], 1e-9, 1e-10);
    ++checked;
  }
  EXPECT_EQ(checked, 4);
}

TEST_P(OnEachTarget, EveryHalfAndEveryTieMatchesLlvm) {
  using llvm::APFloat;
  for (Format format : {Format::Fp16, Format::Bf16}) {
    const auto &type =
        format == Format::Fp16 ? APFloat::IEEEhalf() : APFloat::BFloat();
    std::vector<uint8_t> codes;
    Floats values;
    for (unsigned code = 0; code <= UINT16_MAX; ++code) {
      codes.insert(codes.end(), {uint8_t(code), uint8_t(code >> 8)});
      values.push_back(APFloat(type, llvm::APInt(16, code)).convertToFloat());
    }
    ASSERT_TRUE(toBits(decode(format, llvm::toHex(codes))) == toBits(values));

    Floats nearTies;
    Floats rounded;
    for (unsigned code = 0; code < UINT16_MAX; ++code) {
      float low = values[code];
      float high = values[code + 1];
      if (!std::isfinite(low) || !std::isfinite(high))
        continue;
      float tie = low + (high - low) / 2;
      nearTies.insert(nearTies.end(), {std::nextafter(tie, low), tie,
                                       std::nextafter(tie, high)});
      rounded.insert(rounded.end(), {low, code % 2 ? high : low, high});
    }
    ASSERT_TRUE(toBits(decode(format, encode(format, nearTies))) ==
                toBits(rounded));
  }
}

TEST_P(OnEachTarget, WidensMoreThanTheCacheHoldsAtAnyAlignment) {
  constexpr size_t count = (8 << 20) + 5;
  std::vector<uint16_t> codes(count);
  std::iota(codes.begin(), codes.end(), 0);
  Floats values(count + 2, 42);
  kernels.decode({Format::Bf16, count, 1},
                 reinterpret_cast<const uint8_t *>(codes.data()), &values[1]);
  EXPECT_TRUE(std::equal(codes.begin(), codes.end(), &values[1],
                         [](uint32_t code, float value) {
                           return code << 16 == std::bit_cast<uint32_t>(value);
                         }));
  EXPECT_EQ(values.front(), 42);
  EXPECT_EQ(values.back(), 42);
}

TEST_P(OnEachTarget, RowsOfOneSignKeepTheirRange) {
  // The fifth row starts a second group of rows.
  Floats values = {-4, -1, -2,   -3, 1, 2, 4,  3, -0.0, 0,
                   0,  0,  -0.0, -3, 0, 0, -1, 2, 1,    0};
  EXPECT_EQ(decode(Format::Int2, encode(Format::Int2, values, 4), 4), values);
}

TEST_P(OnEachTarget, IntegerRowsMatchPyTorch) {
  Value file = load("rowwise.json");
  int checked = 0;
  for (const Value &each : getArray(file, "cases")) {
    int64_t bits = *get(each, "bits").getAsInteger();
    if (bits != 8 && getString(each, "name").ends_with("unspecified"))
      continue;
    SCOPED_TRACE(getString(each, "name").str() + ", " + std::to_string(bits));
    Format format = *findFormat("int" + std::to_string(bits));
    size_t columns = getArray(each, "x")[0].getAsArray()->size();
    std::string bytes;
    for (const Value &row : getArray(each, "rows"))
      bytes += *row.getAsString();
    EXPECT_EQ(encode(format, getFloats(each, "x"), columns), bytes);
    EXPECT_EQ(toBits(decode(format, bytes, columns)),
              toBits(getFloats(each, "unpacked")));
    ++checked;
  }
  EXPECT_EQ(checked, 26);
}

TEST_P(OnEachTarget, NarrowRowsSaturateBeyondFp16) {
  std::string bytes = encode(Format::Int4, {-1e5, 0, 65504, 1e7});
  EXPECT_EQ(decode(Format::Int4, bytes, 4),
            Floats({-65504, 0, 65504, 14 * 65504}));
}

TEST_P(OnEachTarget, Fp8Rows) {
  // k = 0.9375 / 3.75 = 1/4. 17/64 is a tie between 16/64 and 18/64, and 2^-17
  // is the smallest subnormal.
  std::string forward = "77e8680100"
                        "000000"
                        "0000803e"
                        "00000000";
  EXPECT_EQ(encode(Format::Fp8, {3.75, -1, 1.0625, 0x1p-15, 0}), forward);
  EXPECT_EQ(decode(Format::Fp8, forward, 5), Floats({3.75, -1, 1, 0x1p-15, 0}));

  // k = 0.875 / 7 = 1/8. 11/64 is a tie between 10/64 and 12/64.
  std::string backward = "fb707201"
                         "0000003e"
                         "00000000";
  EXPECT_EQ(encode(Format::Fp8Backward, {-7, 1, 1.375, 0x1p-29}), backward);
  EXPECT_EQ(decode(Format::Fp8Backward, backward, 4),
            Floats({-7, 1, 1.5, 0x1p-29}));
  EXPECT_EQ(decode(Format::Fp8, encode(Format::Fp8, {0, 0}), 2),
            Floats({0, 0}));
}

TEST_P(OnEachTarget, Mx4RoundsTiesAwayAndSaturates) {
  // The largest is 6.5, so E = 2 and e = 0.
  Floats values = {0.25, 0.75,  1.25, 1.75, 2.5, 3.5,
                   5,    -0.25, 0.24, 4.99, 6.5, -6};
  std::string bytes = "214365"
                      "9760f7" +
                      repeat("00", 10) + "7f";
  EXPECT_EQ(encode(Format::Mx4, values), bytes);
  EXPECT_EQ(decode(Format::Mx4, bytes, 12),
            Floats({0.5, 1, 1.5, 2, 3, 4, 6, -0.5, 0, 4, 6, -6}));
}

TEST_P(OnEachTarget, Mx4Exponents) {
  auto group = [](const char *first, const char *exponent) {
    return first + repeat("00", 15) + exponent;
  };
  EXPECT_EQ(encode(Format::Mx4, {0}), group("00", "00"));
  EXPECT_EQ(encode(Format::Mx4, {1.74}), group("07", "7d"));
  EXPECT_EQ(encode(Format::Mx4, {1.76}), group("06", "7e"));
  EXPECT_EQ(encode(Format::Mx4, {3.4e38}), group("07", "fc"));
  EXPECT_EQ(encode(Format::Mx4, {0x1p-127}), group("02", "00"));
  EXPECT_EQ(decode(Format::Mx4, group("02", "00")), Floats{0x1p-127});

  Floats twoGroups(33);
  twoGroups.front() = 4;
  twoGroups.back() = -1024;
  EXPECT_EQ(encode(Format::Mx4, twoGroups),
            group("06", "7f") + group("0e", "87"));
}

TEST_P(OnEachTarget, OnlyARowThatIsNotFiniteDecodesAsNan) {
  for (Format format : {Format::Int8, Format::Int4, Format::Int2, Format::Fp8,
                        Format::Fp8Backward, Format::Mx4})
    for (float bad : {NAN, -NAN, INFINITY, -INFINITY}) {
      std::string bytes = encode(format, {1, bad, 2, 3, 0, 0, 0, 0}, 4);
      EXPECT_EQ(toBits(decode(format, bytes, 4)),
                toBits({NAN, NAN, NAN, NAN, 0, 0, 0, 0}))
          << getName(format) << ", " << bad;
    }
}

TEST_P(OnEachTarget, AgreesWithThePortableTarget) {
  Converter portable{getAllKernels().back()};
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  auto draw = [&](int row) {
    if (row == 0)
      return std::bit_cast<float>(static_cast<uint32_t>(random()));
    // One row is all zeros, of both signs.
    float unit = row == 1 ? 0 : std::ldexp(1.0F, 17 * row - 190);
    return unit * static_cast<int32_t>(random());
  };
  for (int number = 0; number <= static_cast<int>(Format::Mx4); ++number)
    for (size_t columns = 1; columns <= 70; ++columns) {
      auto format = static_cast<Format>(number);
      if ((format == Format::Int4 || format == Format::Int2) && columns % 4)
        continue;
      SCOPED_TRACE(std::string(getName(format)) + std::to_string(columns));
      Floats values(18 * columns);
      for (auto [i, value] : llvm::enumerate(values))
        value = draw(i / columns);
      std::string bytes = portable.encode(format, values, columns);
      ASSERT_EQ(encode(format, values, columns), bytes);
      ASSERT_EQ(toBits(decode(format, bytes, columns)),
                toBits(portable.decode(format, bytes, columns)));
    }
}

} // namespace
} // namespace qopt::codec
