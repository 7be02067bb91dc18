#include "qopt/Numerics/Quantize.h"

#include "Numerics/Golden.h"

#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

using namespace qopt;
using namespace qopt::golden;

namespace {

constexpr CodeRange signedCodes = {-128, 127};

QParams getQParams(const Value &testCase, llvm::StringRef key) {
  std::vector<float> pair = getFloats(testCase, key);
  return {pair[0], static_cast<int32_t>(pair[1])};
}

TEST(Quantize, MatchesGolden) {
  Value file = load("quantize.json");
  ASSERT_FALSE(getArray(file, "cases").empty());
  for (const Value &testCase : getArray(file, "cases")) {
    if (getString(testCase, "name").ends_with("_unspecified"))
      continue;
    QParams params{getFloats(testCase, "scale")[0],
                   static_cast<int32_t>(getFloats(testCase, "zero_point")[0])};
    std::vector<float> codes, restored;
    for (float value : getFloats(testCase, "x")) {
      int32_t code = quantize(value, params, getCodes(testCase));
      codes.push_back(code);
      restored.push_back(dequantize(code, params));
    }
    EXPECT_EQ(codes, getFloats(testCase, "q"));
    EXPECT_EQ(restored, getFloats(testCase, "dequantized"));
  }
}

TEST(Quantize, RoundsTiesToEvenAndSaturates) {
  EXPECT_EQ(quantize(0.5F, {}, {}), 0);
  EXPECT_EQ(quantize(1.5F, {}, {}), 2);
  EXPECT_EQ(quantize(2.5F, {}, {}), 2);
  EXPECT_EQ(quantize(INFINITY, {1, 128}, {}), 255);
  EXPECT_EQ(quantize(-INFINITY, {1, -5}, signedCodes), -128);
  EXPECT_EQ(quantize(NAN, {1, 7}, signedCodes), -128);
  EXPECT_EQ(encode(3e9F, 1, {INT32_MIN, INT32_MAX}), INT32_MAX);
}

TEST(Dequantize, DoesNotWrap) {
  EXPECT_EQ(dequantize(200, {0.5F, 200}), 0);
  EXPECT_EQ(dequantize(INT32_MIN, {1, 1}), -0x1p31F);
}

TEST(Requantize, MatchesGolden) {
  Value file = load("qlinear.json");
  ASSERT_FALSE(getArray(file, "cases").empty());
  for (const Value &testCase : getArray(file, "cases")) {
    QParams input = getQParams(testCase, "x_qparams");
    QParams output = getQParams(testCase, "y_qparams");
    std::vector<float> scales = getFloats(testCase, "w_scale");
    std::vector<float> zeroPoints = getFloats(testCase, "w_zero_point");
    const Array &weights = getArray(testCase, "w");
    std::vector<float> bias = getFloats(testCase, "bias");
    bias.resize(weights.size());
    auto granularity =
        scales.size() == 1 ? Granularity::Tensor : Granularity::Channel;

    std::vector<float> plain, rectified;
    for (const Value &row : getArray(testCase, "x")) {
      std::vector<float> x = toFloats(row);
      for (size_t column = 0; column < weights.size(); ++column) {
        std::vector<float> w = toFloats(weights[column]);
        size_t channel = column % scales.size();
        int32_t sum = 0;
        for (size_t i = 0; i < x.size(); ++i)
          sum += static_cast<int32_t>((x[i] - input.zeroPoint) *
                                      (w[i] - zeroPoints[channel]));
        auto getCode = [&](int32_t lowest) {
          return requantize(sum, bias[column], input.scale, scales[channel],
                            granularity, output, {lowest, 255});
        };
        plain.push_back(getCode(0));
        rectified.push_back(getCode(output.zeroPoint));
      }
    }
    EXPECT_EQ(plain, getFloats(testCase, "y"));
    EXPECT_EQ(rectified, getFloats(testCase, "y_relu"));
  }
}

TEST(Requantize, RoundsOnce) {
  EXPECT_EQ(requantize(7984, 0, 0.00144027039F, 1, Granularity::Tensor, {}, {}),
            11);
}

TEST(Requantize, TakesFullRangeAccumulators) {
  EXPECT_EQ(
      requantize(64 * 255 * 127, 0, 1, 1, Granularity::Tensor, {16384, 0}, {}),
      127);
}

TEST(Requantize, KeepsTheBiasOfTinyAndZeroWeights) {
  QParams output{0.05F, 128};
  for (float weight : {1e-7F, 0.0F}) {
    float scale =
        chooseQParams({-weight, weight}, {signedCodes, Scheme::Symmetric})
            .scale;
    for (float bias : {5.0F, -4.5F, 0.3F}) {
      int32_t code =
          requantize(0, bias, 0.5F, scale, Granularity::Channel, output, {});
      EXPECT_NEAR(dequantize(code, output), bias, 0.025);
    }
  }
}

TEST(Requantize, RectifiesSignedOutput) {
  EXPECT_EQ(requantize(-3, 0, 1, 1, Granularity::Tensor, {}, {0, 127}), 0);
}

TEST(ChooseQParams, CentersSymmetricGrids) {
  auto getZeroPoint = [](CodeRange codes) {
    return chooseQParams({-1, 3}, {codes, Scheme::Symmetric}).zeroPoint;
  };
  EXPECT_EQ(getZeroPoint({0, 255}), 128);
  EXPECT_EQ(getZeroPoint({0, 15}), 8);
  EXPECT_EQ(getZeroPoint({-127, 127}), 0);
  EXPECT_EQ(getZeroPoint(signedCodes), 0);
}

TEST(ChooseQParams, GivesAUsableScaleForAnyRange) {
  EXPECT_FLOAT_EQ(chooseQParams({-3e38F, 3e38F}, {}).scale, 6e38 / 255);
  for (Range range : {Range{-FLT_MAX, FLT_MAX}, Range{-INFINITY, INFINITY},
                      Range{NAN, NAN}, Range{0, 0}, Range{0, 1e-44F}})
    for (CodeRange codes :
         {CodeRange{0, 1}, signedCodes, CodeRange{INT32_MIN, INT32_MAX}})
      for (Scheme scheme : {Scheme::Affine, Scheme::Symmetric}) {
        QParams params = chooseQParams(range, {codes, scheme}, 0);
        EXPECT_TRUE(std::isnormal(params.scale) && params.scale > 0);
        EXPECT_EQ(quantize(0, params, codes), params.zeroPoint);
      }
}

TEST(ChooseFloatQParams, MapsTheMinimumToTheLowestCode) {
  EXPECT_EQ(chooseFloatQParams({1, 511}, signedCodes),
            (FloatQParams{2, -128.5F}));
}

} // namespace
