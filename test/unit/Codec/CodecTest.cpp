#include "qopt/Codec.h"
#include "Numerics/Golden.h"

#include <gtest/gtest.h>

#include <cmath>

namespace qopt::codec {
namespace {

using namespace golden;
using Bytes = std::vector<uint8_t>;
using Floats = std::vector<float>;

TEST(Codec, NamesComeBack) {
  EXPECT_EQ(getName(Format::Mx4), "mx4");
  EXPECT_EQ(findFormat("fp8_backward"), Format::Fp8Backward);
  EXPECT_EQ(findFormat("int3"), std::nullopt);
}

TEST(Codec, ABufferOfTheWrongSizeIsLeftAlone) {
  Floats values(8, 1);
  for (size_t size : {23, 25}) {
    Bytes bytes(size, 7);
    std::string message =
        "8 values take 24 bytes in int8, and the buffer has " +
        std::to_string(size);
    EXPECT_EQ(encode(Format::Int8, 4, values, bytes).message, message);
    EXPECT_EQ(decode(Format::Int8, 4, bytes, values).message, message);
    EXPECT_FALSE(MessageCodec{Format::Fp16}.encode(values, bytes).isOk());
    EXPECT_FALSE(MessageCodec{Format::Fp16}.decode(bytes, values).isOk());
    EXPECT_EQ(bytes, Bytes(size, 7));
    EXPECT_EQ(values, Floats(8, 1));
  }
}

TEST(Codec, RowsMustBeWhole) {
  Floats values(6);
  Bytes bytes(6);
  EXPECT_EQ(encode(Format::Int8, 4, values, bytes).message,
            "6 values are not whole rows of 4");
  EXPECT_EQ(encode(Format::Int2, 6, values, bytes).message,
            "a row in int2 needs a multiple of 4 columns, and this has 6");
  EXPECT_EQ(decode(Format::Mx4, 0, bytes, values).message,
            "a row needs at least one column");
  EXPECT_TRUE(encode(Format::Int8, 4, {}, {}).isOk());
}

TEST(Codec, MeasuresARoundTrip) {
  // With a scale of 1, the last two values move by 0.25 and 0.5.
  RoundTripError error;
  ASSERT_TRUE(
      measureError(Format::Int2, 4, Floats{0, 3, 1.25, 2.5}, error).isOk());
  EXPECT_EQ(error.largest, 0.5);
  EXPECT_DOUBLE_EQ(error.rootMeanSquare, std::sqrt(0.3125 / 4));
  EXPECT_DOUBLE_EQ(error.relative, std::sqrt(0.3125 / 16.8125));

  ASSERT_TRUE(measureError(Format::Fp16, 1, Floats{0, 0}, error).isOk());
  EXPECT_EQ(error.relative, 0);
  ASSERT_TRUE(measureError(Format::Fp16, 1, Floats{NAN, 0.1}, error).isOk());
  EXPECT_TRUE(std::isnan(error.largest));
  EXPECT_FALSE(measureError(Format::Int4, 3, Floats(3), error).isOk());
}

TEST(MessageCodec, PaddingDoesNotWidenTheLastRow) {
  MessageCodec codec{Format::Int2};
  Floats values(35, 5);
  values[32] = 100;
  values[33] = 101;
  values[34] = 103;
  Bytes bytes(codec.getEncodedSize(values.size()));
  EXPECT_EQ(bytes.size(), 2 * (8 + 4U));
  Floats decoded(values.size());
  ASSERT_TRUE(codec.encode(values, bytes).isOk());
  ASSERT_TRUE(codec.decode(bytes, decoded).isOk());
  EXPECT_EQ(decoded, values);
}

TEST(MessageCodec, LossScaleSavesSmallValues) {
  auto send = [](MessageCodec codec, float value) {
    Bytes bytes(2);
    EXPECT_TRUE(codec.encode({&value, 1}, bytes).isOk());
    EXPECT_TRUE(codec.decode(bytes, {&value, 1}).isOk());
    return value;
  };
  EXPECT_EQ(send({Format::Fp16}, 0x1p-30), 0);
  EXPECT_EQ(send({Format::Fp16, 1024}, 0x1p-30), 0x1p-30);
}

TEST(MessageCodec, RefusesALossScaleThatCannotWork) {
  EXPECT_EQ((MessageCodec{Format::Int8, 128}.encode({}, {}).message),
            "a loss scale applies to fp16 and bf16, not to int8");
  for (float scale : {0.0F, -1.0F, INFINITY, NAN})
    EXPECT_FALSE((MessageCodec{Format::Fp16, scale}.decode({}, {}).isOk()));
}

TEST(FbgemmQParams, MatchPyTorch) {
  Value file = load("choose_qparams.json");
  ASSERT_GT(getArray(file, "cases").size(), 100U);
  for (const Value &each : getArray(file, "cases")) {
    Floats ends = getFloats(each, "range");
    bool isSymmetric = *get(each, "preserve_sparsity").getAsBoolean();
    SCOPED_TRACE(llvm::formatv("{0}", each).str());
    QParams params;
    ASSERT_TRUE(chooseFbgemmQParams(
                    {ends[0], ends[1]}, getCodes(each),
                    isSymmetric ? Scheme::Symmetric : Scheme::Affine, params)
                    .isOk());
    EXPECT_EQ(params.scale, getFloats(each, "scale")[0]);
    EXPECT_EQ(params.zeroPoint, getFloats(each, "zero_point")[0]);
  }
}

TEST(FbgemmQParams, RefuseWhatHasNoAnswer) {
  QParams params;
  for (Range range : {Range{1, -1}, {0, INFINITY}, {NAN, 1}})
    EXPECT_FALSE(chooseFbgemmQParams(range, {}, Scheme::Affine, params).isOk());
  EXPECT_FALSE(
      chooseFbgemmQParams({0, 1}, {3, 3}, Scheme::Affine, params).isOk());
}

} // namespace
} // namespace qopt::codec
