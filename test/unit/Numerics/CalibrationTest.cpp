#include "qopt/Numerics/Calibration.h"

#include "Numerics/Golden.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <random>

using namespace qopt;
using namespace qopt::golden;

namespace {

using Values = std::vector<float>;

constexpr std::array histogramMethods = {Method::Percentile, Method::Mse,
                                         Method::Entropy};
constexpr std::array methods = {Method::MinMax, Method::MovingAverage,
                                Method::Percentile, Method::Mse,
                                Method::Entropy};
constexpr Grid symmetric = {{-128, 127}, Scheme::Symmetric};

template <typename Source>
Values draw(size_t count, Source source) {
  std::mt19937 random(3); // NOLINT(bugprone-random-generator-seed)
  Values values(count);
  std::ranges::generate(values, [&] { return source(random); });
  return values;
}

Values drawNormal(size_t count) {
  return draw(count, std::normal_distribution<float>());
}

Range choose(const Values &values, const RangeOptions &options) {
  Statistics statistics{.histogram = Histogram()};
  statistics.observe(values);
  return chooseRanges(statistics, options).value().front();
}

double measureError(const Values &values, QParams params, CodeRange codes) {
  double sum = 0;
  for (float value : values) {
    double error =
        double{value} - dequantize(quantize(value, params, codes), params);
    sum += error * error;
  }
  return sum;
}

double measureError(const Values &values, Range range, Grid grid) {
  return measureError(values, chooseQParams(range, grid), grid.codes);
}

double measureError(const Values &values, Method method, Grid grid) {
  return measureError(values, choose(values, {method, grid}), grid);
}

/// The least error over a lattice of lower and upper ends.
double searchByBruteForce(const Values &values, Grid grid) {
  auto [low, high] = std::ranges::minmax(values);
  double best = INFINITY;
  auto tryRange = [&](Range range) {
    best = std::min(best, measureError(values, range, grid));
  };
  if (grid.scheme == Scheme::Symmetric || low >= 0) {
    for (int i = 1; i <= 100; ++i)
      tryRange({low * i / 100, high * i / 100});
    return best;
  }
  for (int i = 1; i <= 20; ++i)
    for (int j = 1; j <= 20; ++j)
      tryRange({low * i / 20, high * j / 20});
  return best;
}

TEST(ChooseRanges, RefusesWhenSomethingIsMissing) {
  for (Method method : methods) {
    Statistics statistics{.histogram = Histogram()};
    EXPECT_FALSE(chooseRanges(statistics, {method}));
    statistics.observe(Values{NAN, INFINITY}, {2, 1});
    EXPECT_FALSE(chooseRanges(statistics, {method}));
    statistics.observe(Values{1, NAN}, {2, 1});
    EXPECT_FALSE(chooseRanges(statistics, {method}));

    Statistics bare{.extremes = {{0, 1}}};
    EXPECT_EQ(chooseRanges(bare, {method}).has_value(),
              method == Method::MinMax);
    bare.histogram.emplace();
    EXPECT_EQ(chooseRanges(bare, {method}).has_value(),
              method == Method::MinMax);
  }
}

TEST(ChooseRanges, StaysWithinTheExtremes) {
  for (const Values &values :
       {Values{0}, Values{2.5F}, Values{-3, -7}, Values{0, FLT_TRUE_MIN},
        Values{-FLT_MAX, 1e-30F, FLT_MAX}, drawNormal(100)})
    for (Grid grid :
         {Grid{}, symmetric, Grid{{0, 1}}, Grid{{INT32_MIN, INT32_MAX}}})
      for (Method method : histogramMethods) {
        Range range = choose(values, {method, grid});
        EXPECT_GE(range.min, std::ranges::min(values));
        EXPECT_LE(range.min, range.max);
        EXPECT_LE(range.max, std::ranges::max(values));
      }
}

TEST(ChooseRanges, CutsTheTensorsRangeToEachChannel) {
  Statistics statistics{.histogram = Histogram()};
  statistics.observe(Values{-1, 2, 0, 9}, {2, 2});
  EXPECT_EQ(chooseRanges(statistics, {Method::Percentile}),
            statistics.extremes);
}

TEST(ChooseRanges, IgnoresTheOrderOfVeryDifferentBatches) {
  std::vector<Values> batches = {{0, 0}, {0, 1e-30F}, {0, 1e6F}};
  do {
    Statistics statistics{.histogram = Histogram()};
    for (const Values &batch : batches)
      statistics.observe(batch);
    for (Method method : histogramMethods) {
      Range range = chooseRanges(statistics, {method}).value().front();
      EXPECT_EQ(range, choose({0, 0, 0, 0, 1e-30F, 1e6F}, {method}));
      EXPECT_NEAR(range.max, 1e6, 2e3);
    }
  } while (std::ranges::next_permutation(batches).found);
}

TEST(ChooseRanges, KeepsUniformDataWhole) {
  Values values = draw(300000, std::uniform_real_distribution<float>(-8, 2));
  for (Method method : histogramMethods) {
    Range range = choose(values, {method});
    EXPECT_NEAR(range.min, -8, 0.05);
    EXPECT_NEAR(range.max, 2, 0.05);
  }
}

TEST(ChooseRanges, DropsALoneOutlier) {
  Values values = drawNormal(1000000);
  for (float outlier : {100.0F, 1e9F}) {
    values.back() = outlier;
    for (Method method : {Method::Percentile, Method::Entropy})
      for (Grid grid : {Grid{}, symmetric}) {
        Range range = choose(values, {method, grid});
        EXPECT_GT(range.max, 3.5);
        EXPECT_LT(range.max, 8);
      }
  }
}

TEST(Percentile, TrimsEachTail) {
  Values values;
  for (int i = -50; i < 50; ++i)
    values.push_back(i);
  Range range = choose(values, {Method::Percentile, {}, 89.5});
  EXPECT_NEAR(range.min, -40, 0.2);
  EXPECT_NEAR(range.max, 39, 0.2);
  EXPECT_EQ(choose(values, {Method::Percentile, {}, 100}), (Range{-50, 49}));
  range = choose(values, {Method::Percentile, {}, 0});
  EXPECT_NEAR(range.min, -1, 0.01);
  EXPECT_EQ(range.max, 0);
}

TEST(Mse, IsAsGoodAsGolden) {
  Value file = load("histograms.json");
  ASSERT_FALSE(getArray(file, "cases").empty());
  for (const Value &testCase : getArray(file, "cases")) {
    llvm::StringRef input = getString(testCase, "input");
    Values values = getFloats(get(file, "inputs"), input);
    std::erase_if(values, [](float value) { return std::isinf(value); });
    if (values.empty())
      continue;
    const Value &arguments = get(testCase, "args");
    Grid grid;
    if (getString(arguments, "dtype") == "qint8")
      grid = symmetric;
    else if (getString(arguments, "dtype") == "quint4x2")
      grid.codes.max = 15;
    else if (get(arguments, "reduce_range").getAsBoolean().value_or(false))
      grid.codes.max = 127;
    QParams theirs{getFloats(testCase, "scale")[0],
                   static_cast<int32_t>(getFloats(testCase, "zero_point")[0])};
    EXPECT_LE(measureError(values, Method::Mse, grid),
              1.02 * measureError(values, theirs, grid.codes))
        << input.str() << " up to code " << grid.codes.max;
  }
}

void checkAgainstBruteForce(const Values &values, Grid grid) {
  double bound = 1.02 * searchByBruteForce(values, grid);
  EXPECT_LE(measureError(values, Method::Mse, grid), bound);
  EXPECT_GT(measureError(values, Method::MinMax, grid), bound);
}

TEST(Mse, MatchesBruteForceOnHeavyTails) {
  Values student = draw(30000, std::student_t_distribution<float>(4));
  Values skewed = draw(30000, [](std::mt19937 &random) {
    return std::lognormal_distribution<float>(0, 0.7F)(random) - 1;
  });
  for (const Values &values : {student, skewed})
    for (Grid grid : {Grid{{0, 15}}, Grid{{-8, 7}, Scheme::Symmetric}})
      checkAgainstBruteForce(values, grid);

  // At 8 bits, clipping pays only when there are many values.
  Values many = draw(300000, std::student_t_distribution<float>(6));
  checkAgainstBruteForce(many, symmetric);
  checkAgainstBruteForce(many, {});
  for (float &value : many)
    value = std::abs(value);
  checkAgainstBruteForce(many, {});
}

TEST(Mse, ClipsLittleOnAFineGrid) {
  Values values = drawNormal(20000);
  Grid grid{{0, 65535}};
  EXPECT_LE(measureError(values, Method::Mse, grid),
            1.05 * measureError(values, Method::MinMax, grid));
}

TEST(Entropy, ClipsOnlyFarOutliersOnAFineGrid) {
  Values values = drawNormal(400000);
  values[0] = 100;
  Grid grid{{0, 65535}};
  EXPECT_LT(choose(values, {Method::Entropy}).max, 50);
  EXPECT_EQ(choose(values, {Method::Entropy, grid}).max, 100);
  values[0] = 1e6;
  EXPECT_LT(choose(values, {Method::Entropy, grid}).max, 1e5);
}

TEST(Entropy, IsNotMisledBySpikes) {
  Values values = drawNormal(400000);
  for (float &value : values)
    value = std::max(value, 0.0F);
  Range rectified = choose(values, {Method::Entropy});
  EXPECT_EQ(rectified.min, 0);
  EXPECT_GT(rectified.max, 3.5);

  std::erase(values, 0.0F);
  EXPECT_EQ(choose(values, {Method::Entropy}).max, rectified.max);

  // A constant background, then the ceiling of a clamp.
  values.resize(2 * values.size(), 0.1F);
  EXPECT_GT(choose(values, {Method::Entropy}).max, 3);
  for (float &value : values)
    value = std::min(value, 2.1F);
  EXPECT_EQ(choose(values, {Method::Entropy}).max, 2.1F);
}

} // namespace
