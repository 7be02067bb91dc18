#include "qopt/Numerics/Statistics.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <random>

using namespace qopt;

namespace {

using Bins = std::vector<Histogram::Bin>;
using Ranges = std::vector<Range>;

Statistics collect(const std::vector<float> &values,
                   ChannelLayout layout = {}) {
  Statistics statistics{.histogram = Histogram()};
  statistics.observe(values, layout);
  return statistics;
}

Statistics merged(Statistics left, const Statistics &right) {
  left.merge(right);
  return left;
}

TEST(Histogram, ListsFiniteValuesInOrder) {
  EXPECT_EQ(collect({1, -0.0F, NAN, -1, 0, 1.001F, -INFINITY, -2, FLT_TRUE_MIN})
                .histogram->getBins(),
            (Bins{{0x18000, 1},
                  {0x17F00, 1},
                  {Histogram::zeroKey, 2},
                  {0, 1},
                  {0x7F00, 2}}));
}

TEST(Histogram, CountsLongRunsAsItCountsSingleValues) {
  // Magnitudes spread out as the run goes on, so both ends keep moving.
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  std::vector<float> values;
  Histogram expected;
  for (int i = 0; i < 50003; ++i) {
    int reach = i / 2000;
    float value =
        std::ldexp(std::uniform_real_distribution<float>(-1, 2)(random),
                   std::uniform_int_distribution(-reach, reach)(random));
    if (random() % 3 == 0)
      value = std::copysign(0.0F, value);
    if (i % 9973 == 0)
      value = std::array{NAN, FLT_MAX, -INFINITY, -FLT_TRUE_MIN}[i % 4];
    values.push_back(value);
    expected.addBin(
        {value == 0 ? Histogram::zeroKey : std::bit_cast<uint32_t>(value) >> 15,
         1});
  }
  EXPECT_EQ(*collect(values).histogram, expected);
}

TEST(Histogram, IsRebuiltFromItsBins) {
  Histogram original = *collect({FLT_MAX, 0, -FLT_MAX, 3, 3}).histogram;
  Histogram copy;
  EXPECT_NE(copy, original);
  for (Histogram::Bin bin : original.getBins())
    EXPECT_TRUE(copy.addBin(bin));
  for (uint32_t key : {0xFF00U, 0x1FFFFU, Histogram::zeroKey + 1, UINT32_MAX})
    EXPECT_FALSE(copy.addBin({key, 1}));
  EXPECT_EQ(copy, original);
}

TEST(Histogram, GainsNoBinsFromMoreSamples) {
  Histogram histogram;
  for (int i = 0; i < 10000; ++i)
    histogram.add(std::vector{1.0F, 1e6F});
  ASSERT_TRUE(histogram.addBin({0x7F00, uint64_t{1} << 40}));
  ASSERT_EQ(histogram.getBins().size(), 2U);
  EXPECT_EQ(histogram.getBins()[0].count, (uint64_t{1} << 40) + 10000);
}

TEST(Statistics, CountsNonFiniteValues) {
  Statistics statistics = collect({1, 2, NAN, INFINITY, 3});
  EXPECT_EQ(statistics.extremes, (Ranges{{1, 3}}));
  EXPECT_EQ(statistics.nonFiniteCount, 2U);
  EXPECT_TRUE(collect({NAN}).extremes.empty());
}

TEST(Statistics, FindsASpecialValueAtAnyPosition) {
  for (float special : {NAN, -INFINITY, 7.0F})
    for (size_t position = 0; position < 70; ++position) {
      std::vector<float> values(70, 1);
      values[position] = special;
      Statistics statistics = collect(values);
      EXPECT_EQ(statistics.extremes, (Ranges{{1, special == 7 ? 7.0F : 1.0F}}));
      EXPECT_EQ(statistics.nonFiniteCount, special == 7 ? 0U : 1U);
    }
}

TEST(Statistics, IgnoresAnEmptyBatch) {
  Statistics statistics = collect({1, 2});
  statistics.observe({}, {0, 0});
  EXPECT_EQ(statistics, collect({1, 2}));
}

TEST(Statistics, KeepsChannelsApart) {
  Statistics statistics = collect({1, 2, NAN, NAN, -3, 0}, {2, 2});
  EXPECT_EQ(statistics.extremes[0], (Range{-3, 2}));
  EXPECT_GT(statistics.extremes[1].min, statistics.extremes[1].max);
  statistics.observe(std::vector{NAN, 5.0F}, {2, 1});
  EXPECT_EQ(statistics.movingAverage, (Ranges{{-3, 2}, {5, 5}}));
}

TEST(Statistics, AveragesHugeValues) {
  Statistics statistics = collect(std::vector(64, -FLT_MAX));
  statistics.observe(std::vector{FLT_MAX}, {}, 0.5F);
  EXPECT_EQ(statistics.movingAverage, (Ranges{{0, 0}}));
  EXPECT_EQ(statistics.nonFiniteCount, 0U);
}

TEST(Statistics, ForgetsTheSignOfZero) {
  for (const Statistics &statistics :
       {collect({-0.0F, 0}), merged(collect({-0.0F}), collect({0}))}) {
    EXPECT_FALSE(std::signbit(statistics.extremes[0].min));
    EXPECT_FALSE(std::signbit(statistics.extremes[0].max));
  }
}

TEST(Statistics, MergesToTheSameWhateverTheOrderAndBatching) {
  std::mt19937 random(2); // NOLINT(bugprone-random-generator-seed)
  std::vector<float> values = {0, -0.0F, NAN, INFINITY};
  while (values.size() < 5000)
    values.push_back(std::cauchy_distribution<float>()(random));
  Statistics whole = collect(values);
  whole.movingAverage.clear();
  for (int round = 0; round < 10; ++round) {
    std::ranges::shuffle(values, random);
    Statistics sum;
    for (auto next = values.begin(); next != values.end();) {
      auto size = std::min<ptrdiff_t>(random() % 1500, values.end() - next);
      sum.merge(collect({next, next + size}));
      next += size;
    }
    EXPECT_EQ(sum, whole);
  }
}

TEST(Statistics, MergeDropsWhatCoversOnlyPartOfTheData) {
  Statistics full = collect({1, 2});
  EXPECT_EQ(merged(full, {}), full);
  EXPECT_EQ(merged({}, full), full);

  Statistics plain;
  plain.observe(std::vector{3.0F});
  Statistics both = merged(full, plain);
  EXPECT_EQ(both, merged(plain, full));
  EXPECT_FALSE(both.histogram);
  both.observe(std::vector{4.0F});
  EXPECT_TRUE(both.movingAverage.empty());
}

} // namespace
