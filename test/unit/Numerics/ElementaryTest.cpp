#include "Base/Numerics/Elementary.h"

#include "Base/Numerics/ElementaryConstants.h"

#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <random>

using namespace qopt;

namespace {

uint32_t getBits(float x) { return std::bit_cast<uint32_t>(x); }

double getUlp(double exact) {
  return std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23);
}

double getOne(double) { return 1; }

/// The largest error, in `getUnit`s, over floats sampled from [low, high].
double measure(float (*function)(float), double (*exact)(double), float low,
               float high, double (*getUnit)(double) = getUlp) {
  double worst = 0;
  for (uint64_t bits = 1; bits <= UINT32_MAX; bits += 4099) {
    float x = std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (std::isnan(x) || x < low || x > high)
      continue;
    double expected = exact(x);
    double error = std::abs(function(x) - expected) / getUnit(expected);
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return worst;
}

TEST(Elementary, MeetsItsErrorBounds) {
  EXPECT_LT(measure(elementary::exp, std::exp, -87.33F, 88.72F), 2);
  EXPECT_LT(measure(elementary::log, std::log, FLT_TRUE_MIN, FLT_MAX), 2);
  EXPECT_LT(measure(elementary::erf, std::erf, -FLT_MAX, FLT_MAX), 2);
  EXPECT_LT(measure(elementary::tanh, std::tanh, -FLT_MAX, FLT_MAX), 2);
  EXPECT_LT(measure(elementary::sin, std::sin, -FLT_MAX, FLT_MAX), 2.5);
  EXPECT_LT(measure(elementary::cos, std::cos, -FLT_MAX, FLT_MAX), 2.5);
}

TEST(Elementary, ExpIsZeroNormalOrInfinite) {
  using elementary::expHighest, elementary::expLowest;
  EXPECT_EQ(elementary::exp(0), 1);
  EXPECT_TRUE(std::isnormal(elementary::exp(expLowest)));
  EXPECT_TRUE(std::isnormal(elementary::exp(expHighest)));
  for (float x :
       {std::nextafter(expLowest, -100.0F), -1e4F, -FLT_MAX, -INFINITY})
    EXPECT_EQ(getBits(elementary::exp(x)), 0U);
  for (float x : {std::nextafter(expHighest, 100.0F), FLT_MAX, INFINITY})
    EXPECT_EQ(elementary::exp(x), INFINITY);
}

TEST(Elementary, LogHandlesTheEndsOfItsDomain) {
  EXPECT_EQ(getBits(elementary::log(1)), 0U);
  EXPECT_EQ(elementary::log(0), -INFINITY);
  EXPECT_EQ(elementary::log(-0.0F), -INFINITY);
  EXPECT_EQ(elementary::log(INFINITY), INFINITY);
  for (float x : {-FLT_TRUE_MIN, -1.0F, -INFINITY})
    EXPECT_TRUE(std::isnan(elementary::log(x)));
}

TEST(Elementary, ErfAndTanhSaturate) {
  for (auto function : {elementary::erf, elementary::tanh})
    for (float x : {10.0F, 1e20F, INFINITY}) {
      EXPECT_EQ(function(x), 1);
      EXPECT_EQ(function(-x), -1);
    }
}

TEST(Elementary, OddFunctionsKeepTheSignOfZero) {
  for (auto function : {elementary::erf, elementary::tanh, elementary::sin})
    for (float zero : {0.0F, -0.0F})
      EXPECT_EQ(getBits(function(zero)), getBits(zero));
}

TEST(Elementary, SinAndCosStayBounded) {
  EXPECT_EQ(elementary::cos(0), 1);
  for (auto function : {elementary::sin, elementary::cos}) {
    EXPECT_LE(
        measure(
            function, [](double) { return 0.0; }, -FLT_MAX, FLT_MAX, getOne),
        1);
    EXPECT_TRUE(std::isnan(function(INFINITY)));
  }
}

TEST(Elementary, NaNIsCanonical) {
  for (auto function : {elementary::exp, elementary::log, elementary::erf,
                        elementary::tanh, elementary::sin, elementary::cos})
    EXPECT_EQ(getBits(function(std::bit_cast<float>(0xFFC01234U))),
              0x7FC00000U);
}

void checkPow(float x, float y) {
  SCOPED_TRACE(testing::Message() << x << " ^ " << y);
  double exact = std::pow(double{x}, double{y});
  auto rounded = static_cast<float>(exact);
  float result = elementary::pow(x, y);
  if (std::isnan(exact))
    EXPECT_EQ(getBits(result), 0x7FC00000U);
  else if (std::isnormal(rounded))
    EXPECT_NEAR(result, exact, 3 * getUlp(exact));
  else if (std::fpclassify(rounded) != FP_SUBNORMAL)
    EXPECT_EQ(getBits(result), getBits(rounded));
}

TEST(Elementary, PowHasTheSpecialCasesOfC) {
  std::vector<float> values;
  for (float value :
       {0.0F, FLT_TRUE_MIN, 0.5F, 1.0F, 2.0F, 2.5F, 3.0F, 4194304.5F,
        8388609.0F, 16777215.0F, 16777218.0F, 1e30F, INFINITY, NAN})
    values.insert(values.end(), {value, -value});
  for (float x : values)
    for (float y : values)
      checkPow(x, y);
}

TEST(Elementary, PowMeetsItsErrorBound) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  std::uniform_real_distribution<float> uniform(-8, 8);
  for (int i = 0; i < 20000; ++i) {
    float x = std::exp(uniform(random));
    checkPow(x, uniform(random));
    checkPow(-x, std::round(uniform(random)));
  }
}

} // namespace
